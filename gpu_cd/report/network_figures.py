"""Figures of one network: its null distributions, and its adjacency matrix in order."""

from typing import Any

import matplotlib
import numpy as np
from matplotlib import colors, ticker
from matplotlib.figure import Figure

from gpu_cd.detection import Detection
from gpu_cd.graphs.network import Network
from gpu_cd.report import style

MOST_PIXELS = 400
MARK = style.COLORS[1]


def _histogram(axes: Any, observed: float, nulls: np.ndarray) -> None:
    finite = nulls[np.isfinite(nulls)] if np.isfinite(nulls).any() else np.zeros(1)
    low, high = finite.min(), finite.max()
    whole = not (finite % 1).any() and high - low < 40
    bins = np.arange(low - 0.5, high + 1) if whole else 30 if high - low > 1e-6 * abs(high) else 1
    axes.hist(finite, bins, color=style.COLORS[0], alpha=0.75)
    reach = 3 * max(high - low, 1 if whole else 1e-6)
    if low - reach <= observed <= high + reach:
        axes.axvline(observed, color=MARK)
    else:  # drawn to scale, the null graphs would be a sliver
        text = (
            f"{observed:.4g} $\\rightarrow$" if observed > high else f"$\\leftarrow$ {observed:.4g}"
        )
        axes.text(0.98, 0.88, text, color=MARK, ha="right", transform=axes.transAxes)
    axes.xaxis.set_major_locator(ticker.MaxNLocator(4, integer=whole))
    axes.set(yticks=[], ylim=(0, 1.2 * axes.get_ylim()[1]))
    axes.tick_params(labelbottom=True)
    axes.spines[["top", "right", "left"]].set_visible(False)


@matplotlib.rc_context(style.STYLE)
def null_distributions(found: Detection) -> style.Picture:
    figure, all_axes = style.panels(len(found.rows), "", 0, between=0.45)
    for axes, row, part in zip(all_axes, found.rows, found.shown.values(), strict=True):
        _histogram(axes, row["statistic"], part.lower[1:])
        size = dict(part.measure.options).get("n")
        axes.set_title(
            f"{row['test']}{f', $n$ = {size}' if size else ''}: $p$ = {row['p_value']:.3g}"
        )
    text = f"Each statistic on {found.replicates} null graphs, and in orange on the network."
    return style.render(figure, "nulls", text)


def _matrix(axes: Any, ends: np.ndarray, size: int, cut: int) -> None:
    """The first `size` nodes. Past a few hundred, a pixel counts the edges of several."""
    u, v = ends[:, (ends < size).all(axis=0)]
    counts = np.histogram2d(u, v, min(size, MOST_PIXELS), 2 * [(0, size)])[0]
    counts = np.ma.masked_equal(counts + counts.T, 0)
    most = counts.filled(1).max()
    shades = colors.LogNorm(1 / max(most, 2), most)
    axes.imshow(counts, "Greys", shades, extent=(0, size, size, 0), interpolation="nearest")
    if 0 < cut < size:
        axes.axhline(cut, color=MARK, linewidth=0.8)
        axes.axvline(cut, color=MARK, linewidth=0.8)


@matplotlib.rc_context(style.STYLE)
def ordered_adjacency(network: Network, groups: np.ndarray, first: str) -> style.Picture:
    """By ascending group, and within one by descending degree. A line closes group 0."""
    N, cut = network.num_nodes, int((groups == 0).sum())
    order = np.lexsort((-np.bincount(network.edges.ravel(), minlength=N), groups))
    sizes = [N, 3 * cut] if 0 < 8 * cut < N else [N]
    figure = Figure(figsize=(4.2 * len(sizes), 4.2), layout="constrained")
    for axes, size in zip(figure.subplots(1, len(sizes), squeeze=False)[0], sizes, strict=True):
        _matrix(axes, np.argsort(order)[network.edges], size, cut)
        axes.set_title(f"all {N:,} nodes" if size == N else f"the first {size:,}")
    return style.render(
        figure, "adjacency", f"The adjacency matrix, with {first} first, by degree."
    )
