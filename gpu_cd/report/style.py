"""The look that all figures share."""

import io
import math
import re
from typing import Any, NamedTuple

import numpy as np
from matplotlib import ticker
from matplotlib.figure import Figure

from gpu_cd.report.text import caption

STYLE: Any = {
    "font.family": "STIXGeneral",
    "mathtext.fontset": "stix",
    "font.size": 10,
    "axes.titlesize": 10,
    "axes.linewidth": 0.6,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "savefig.dpi": 200,
}
# Okabe and Ito's colours, which stay distinct under colour blindness.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
MARKERS = "osD^v<>PX"
SYMBOLS = {"N": "nodes $N$", "n": "community size $n$", "p0": "$p_0$", "p1": "$p_1$"}
PANEL_WIDTH, PANEL_HEIGHT = 2.15, 1.85  # inches


class Picture(NamedTuple):
    name: str
    caption: str
    png: bytes
    pdf: bytes


def _greek(text: str) -> str:
    return re.sub(r"\b(alpha|beta)_(\d+)", r"$\\\1_{\2}$", text)


def in_symbols(settings: dict[str, Any]) -> str:
    words = caption({name: value for name, value in settings.items() if name != "seed"})
    for plain, symbol in (("p0", "$p_0$"), ("p1", "$p_1$"), ("N =", "$N$ ="), ("n =", "$n$ =")):
        words = f" {words}".replace(f" {plain}", f" {symbol}")[1:]
    return _greek(words)


def panels(
    count: int, title: str, legend_rows: int, right: float = 0.1, between: float = 0.24
) -> tuple[Figure, list[Any]]:
    """A figure of `count` axes, with room for a legend below and `right` inches beside them.

    The margins are fixed: a layout engine would take longer than the drawing.
    """
    columns = count if count <= 3 else 2 if count == 4 else 3 if count <= 9 else 4
    rows, scale = math.ceil(count / columns), 1.9 if count == 1 else 1.3 if count == 2 else 1
    left, bottom, top = 0.65, 0.62 + 0.2 * legend_rows, 0.62
    width = left + right + columns * PANEL_WIDTH * scale
    height = bottom + top + rows * PANEL_HEIGHT * scale
    figure = Figure(figsize=(width, height))
    figure.suptitle(title, y=1 - 0.1 / height, fontsize=11)
    margins = {"left": left / width, "right": 1 - right / width, "wspace": 0.1, "hspace": between}
    margins |= {"bottom": bottom / height, "top": 1 - top / height}
    grid = figure.add_gridspec(rows, columns, **margins)  # type: ignore[arg-type]
    axes = [figure.add_subplot(grid[divmod(index, columns)]) for index in range(count)]
    for index, each in enumerate(axes):
        each.tick_params(labelleft=index % columns == 0, labelbottom=index + columns >= count)
    return figure, axes


def label(axes: Any, x: str, y: str) -> None:
    """Name the axes that show tick labels."""
    if axes.xaxis.get_tick_params()["labelbottom"]:
        axes.set_xlabel(_greek(SYMBOLS.get(x, x)))
    if axes.yaxis.get_tick_params()["labelleft"]:
        axes.set_ylabel(_greek(SYMBOLS.get(y, y)))


def is_geometric(values: np.ndarray) -> bool:
    """Whether ascending values are more evenly spaced on a logarithmic axis."""
    if len(values) < 3 or values[0] <= 0:
        return False
    linear, logarithmic = np.diff(values), np.diff(np.log(values))
    return logarithmic.std() / logarithmic.mean() < linear.std() / linear.mean()


def scale_axis(axes: Any, which: str, values: np.ndarray) -> None:
    axis = getattr(axes, f"{which}axis")
    if is_geometric(values):
        axes.set(**{f"{which}scale": "log"})
        axis.set_major_locator(ticker.FixedLocator(values.tolist(), nbins=5))
        axis.set_minor_locator(ticker.NullLocator())
    else:
        axis.set_major_locator(
            ticker.MaxNLocator(5, integer=values.dtype.kind == "i", steps=[1, 2, 5])
        )
    axis.set_major_formatter(ticker.FormatStrFormatter("%.6g"))


def line_look(index: int) -> dict[str, Any]:
    """Once the colors run out, lines are dashed."""
    turn, color = divmod(index, len(COLORS))
    look = {"color": COLORS[color], "marker": MARKERS[index % len(MARKERS)], "ms": 3}
    return look | ({"ls": ("--", ":", "-.")[(turn - 1) % 3]} if turn else {})


def error_bars(rows: Any, column: str) -> np.ndarray:
    """From a column's `_low` and `_high`, as matplotlib wants them."""
    return np.abs(
        rows[[f"{column}_low", f"{column}_high"]].to_numpy(float).T - rows[column].to_numpy(float)
    )


def render(figure: Figure, name: str, text: str) -> Picture:
    png, pdf = io.BytesIO(), io.BytesIO()
    figure.savefig(png, format="png", pil_kwargs={"compress_level": 4})
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return Picture(name, text, png.getvalue(), pdf.getvalue())
