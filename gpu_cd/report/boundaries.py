"""Measured boundaries against another parameter, beside the theory's."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gpu_cd.report import phase, style


def boundary_curves(rows: pd.DataFrame, x: str, fixed: dict[str, Any]) -> Figure:
    over, tests = fixed["over"], list(rows["test"].unique())
    shown = {name: value for name, value in fixed.items() if name not in ("over", "target")}
    title = f"Power {fixed['target']:g}: {style.in_symbols(shown)}"
    figure, (axes,) = style.panels(1, title, len(tests) // 2 + 3)
    handles = {}
    for index, test in enumerate(tests):
        line = rows[rows["test"] == test].sort_values(x)
        look = style.line_look(index) | {"elinewidth": 0.7}
        handles[test] = axes.errorbar(
            line[x], line["boundary"], style.error_bars(line, "boundary"), **look
        )
    across, found = (
        np.sort(rows[x].unique()),
        rows[["boundary_low", "boundary_high"]].stack().dropna(),
    )
    style.scale_axis(axes, "x", across)
    if len(found) and len(across) > 1:
        least = fixed.get("p0", 0) if over == "p1" else 1
        up = np.array(
            [max(least, found.min() / 2), min(1 if over == "p1" else np.inf, 1.2 * found.max())]
        )
        mesh = phase.fine_mesh(across, up)
        handles |= phase.draw_boundaries(axes, tests, mesh, fixed | {x: mesh[0], over: mesh[1]})
    axes.spines[["top", "right"]].set_visible(False)
    style.label(axes, x, over)
    figure.legend(handles.values(), handles, loc="lower center", ncols=2, fontsize=8)
    return figure
