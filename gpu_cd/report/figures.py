"""Choosing the figures that a table calls for."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gpu_cd.report import style
from gpu_cd.report.boundaries import boundary_curves
from gpu_cd.report.curves import power_curves
from gpu_cd.report.phase import phase_diagram
from gpu_cd.report.recovery import recovery_plans
from gpu_cd.report.text import caption, kind_of, parameter_columns, spread_out, with_labels
from gpu_cd.store import content_id

MOST_FIGURES = 8  # of each kind
MOST_PANELS = 12
PREFERRED_AXES = ("p1", "n", "p0", "N")

Plan = tuple[dict[str, Any], Callable[[], Figure]]  # what is held fixed, and how to draw the rest


def slices(table: pd.DataFrame, fixed: list[str]) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    for values, rows in table.groupby(fixed, dropna=False):
        pairs = zip(fixed, values, strict=True)
        yield {name: value for name, value in pairs if not np.all(pd.isna(value))}, rows


def _axes_by_merit(table: pd.DataFrame) -> list[str]:
    """Numeric parameters: those with three values or more first, then those with two."""
    model = [name for name in parameter_columns(table)[:-3] if table[name].dtype.kind in "if"]
    order = [*(name for name in PREFERRED_AXES if name in model), *model]
    return sorted(dict.fromkeys(order), key=lambda name: -min(3, table[name].nunique()))


def _power_plans(table: pd.DataFrame, measured: pd.DataFrame | None) -> dict[str, list[Plan]]:
    first, second, *_ = [*_axes_by_merit(table), None]
    panel = second if second and table[second].nunique() > 1 else None
    held = [name for name in parameter_columns(table) if name not in (first, panel)]
    plans: dict[str, list[Plan]] = {"phase": [], "power": []}
    for fixed, rows in slices(table, held):
        if panel and rows[first].nunique() > 1 and rows[panel].nunique() > 1:
            plans["phase"].append(
                (fixed, functools.partial(phase_diagram, rows, panel, first, fixed, measured))
            )
        if panel:
            rows = rows[rows[panel].isin(spread_out(np.sort(rows[panel].unique()), MOST_PANELS))]
        plans["power"].append((fixed, functools.partial(power_curves, rows, first, panel, fixed)))
    return plans


def _boundary_plans(table: pd.DataFrame) -> Iterator[Plan]:
    for _, rows in table.groupby("over"):
        own = rows.drop(columns=rows["over"].iloc[0], errors="ignore")
        x = _axes_by_merit(own)[0]
        held = [name for name in parameter_columns(own) if name != x]
        for fixed, part in slices(own, [*held, "over", "target"]):
            yield fixed, functools.partial(boundary_curves, part, x, fixed)


def _plans(table: pd.DataFrame, measured: pd.DataFrame | None) -> dict[str, list[Plan]]:
    if kind_of(table) == "boundary":
        return {"boundary": list(_boundary_plans(with_labels(table)))}
    if kind_of(table) == "power":
        return _power_plans(with_labels(table), None if measured is None else with_labels(measured))
    plans: dict[str, list[Plan]] = {}
    for kind, fixed, draw in recovery_plans(table):
        plans.setdefault(kind, []).append((fixed, draw))
    return plans


TITLES = {
    "recovery": "Exact recovery with 95% intervals, the finite-N prediction and the limit",
    "threshold": "Exact recovery, with the limit and the finite-N prediction",
    "phase": "Power, with the asymptotic boundaries (grey cells are impossible or not simulated)",
    "boundary": "Measured boundaries with 95% intervals, beside the asymptotic ones",
    "power": "Power with 95% intervals",
}


def draw_figures(
    table: pd.DataFrame, measured: pd.DataFrame | None = None
) -> tuple[list[style.Picture], int]:
    """The pictures, and how many more it would have needed. `measured`: boundaries."""
    pictures, omitted = [], 0
    with matplotlib.rc_context(style.STYLE):
        for kind, plans in _plans(table, measured).items():
            omitted += max(0, len(plans) - MOST_FIGURES)
            for fixed, draw in spread_out(plans, MOST_FIGURES):
                words = [
                    f"{name}={fixed[name]:g}" for name in PREFERRED_AXES[::-1] if name in fixed
                ]
                name = "_".join([kind, *words, content_id(caption(fixed))[:6]])
                pictures.append(style.render(draw(), name, f"{TITLES[kind]}: {caption(fixed)}."))
    return pictures, omitted
