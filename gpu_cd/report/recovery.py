"""Figures of exact recovery."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gpu_cd.report import phase, style
from gpu_cd.theory import colored

LIMIT = "#E41A1C", "dashed"
LIMIT_LABEL = r"$\Sigma_i\,(\sqrt{\alpha_i}-\sqrt{\beta_i})^2=2$"


def recovery_curves(rows: pd.DataFrame) -> Figure:
    """A panel for each estimator and a color for each N. Lines are the finite-N prediction."""
    groups, sizes = list(rows.groupby("estimator", sort=False)), np.sort(rows["N"].unique())
    figure, all_axes = style.panels(len(groups), "Exact recovery", 1 + (len(sizes) + 1) // 3)
    handles = {}
    for axes, (estimator, group) in zip(all_axes, groups, strict=True):
        for N, line in group.sort_values("divergence").groupby("N"):
            look = style.line_look(int(np.searchsorted(sizes, N)))
            at, color = line["divergence"], look["color"]
            axes.vlines(at, line["exact_recovery_low"], line["exact_recovery_high"], color, lw=0.6)
            (handles[f"$N$ = {N}"],) = axes.plot(at, line["exact_recovery"], **look | {"ls": ""})
            if estimator != "color_blind":
                axes.plot(at, line["predicted"], color=color, linewidth=0.8)
        limit = axes.axvline(colored.LIMIT, color=LIMIT[0], linestyle=LIMIT[1], linewidth=1)
        axes.set(ylim=(-0.02, 1.02), title=estimator)
        axes.spines[["top", "right"]].set_visible(False)
        style.label(axes, "divergence", "exact recovery")
    handles |= {"finite-$N$ prediction": Line2D([], [], color="0.3", lw=0.8), "limit": limit}
    figure.legend(handles.values(), handles, loc="lower center", ncols=3)
    return figure


@np.errstate(invalid="ignore")
def recovery_phase(rows: pd.DataFrame, x: str, y: str, fixed: dict[str, Any]) -> Figure:
    groups = list(rows.groupby("estimator", sort=False))
    figure, all_axes = style.panels(
        len(groups), style.in_symbols(fixed) or "Exact recovery", 2, 0.8
    )
    axis_values = {name: np.sort(rows[name].unique()) for name in (x, y)}
    mesh = phase.fine_mesh(*map(phase.cell_edges, axis_values.values()))
    at = {name: np.full(mesh[0].shape, rows[name].iloc[0]) for name in _rate_columns(rows)}
    at |= {x: mesh[0], y: mesh[1]}
    rates = (
        [at[name] for name in _rate_columns(rows) if kind in name] for kind in ("alpha", "beta")
    )
    divergence = at["divergence"] if "divergence" in at else colored.divergence(*rates)
    for axes, (estimator, group) in zip(all_axes, groups, strict=True):
        image = phase.heat_map(axes, group, "exact_recovery", axis_values)
        axes.set_title(estimator)
        predicted = group.pivot_table("predicted", y, x).reindex(
            index=axis_values[y], columns=axis_values[x]
        )
        cells = np.meshgrid(*axis_values.values())
        handles = {
            LIMIT_LABEL: phase.draw_contour(axes, mesh, divergence, colored.LIMIT, *LIMIT),
            "finite-$N$ prediction of 1/2": phase.draw_contour(
                axes, cells, predicted, 0.5, "black", "solid"
            ),
        }
    phase.add_color_bar(figure, all_axes, image, "exact recovery")
    if drawn := {text: handle for text, handle in handles.items() if handle}:
        figure.legend(drawn.values(), drawn, loc="lower center", ncols=2)
    return figure


def _rate_columns(rows: pd.DataFrame) -> list[str]:
    return [name for name in rows if name.startswith(("alpha_", "beta_"))]


def recovery_plans(table: pd.DataFrame) -> Iterator[tuple[str, dict[str, Any], Any]]:
    """(kind, what is held fixed, how to draw it), for each number of colors."""
    for (colors, seed), rows in table.groupby([table["alpha"].map(len), "seed"]):
        shared = {"colors": colors, "seed": seed}
        yield "recovery", shared, functools.partial(recovery_curves, rows)
        rows = rows.assign(
            **{
                f"{kind}_{i + 1}": rows[kind].str[i]
                for kind in ("alpha", "beta")
                for i in range(colors)
            }
        )
        varying = [name for name in _rate_columns(rows) if rows[name].nunique() > 1]
        if (
            len(varying) == 2 and len(rows.groupby(varying)) > rows[varying].nunique().max()
        ):  # a grid
            for N, own in rows.groupby("N"):
                held = {
                    name: own[name].iloc[0] for name in _rate_columns(own) if name not in varying
                }
                if own[varying].nunique().min() > 1:
                    fixed = {"N": N, **(held if colors <= 3 else {})}
                    yield (
                        "threshold",
                        shared | fixed,
                        functools.partial(recovery_phase, own, varying[0], varying[1], fixed),
                    )
        elif rows[["divergence", "N"]].nunique().min() > 1:
            yield (
                "threshold",
                shared,
                functools.partial(recovery_phase, rows, "divergence", "N", {}),
            )
