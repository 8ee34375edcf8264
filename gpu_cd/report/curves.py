"""Power against one parameter."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gpu_cd.report import style


def power_curves(rows: pd.DataFrame, x: str, panel: str | None, fixed: dict[str, Any]) -> Figure:
    """A line for each test with its 95% interval, and a panel for each value of `panel`."""
    tests, positions = list(rows["test"].unique()), np.sort(rows[x].unique())
    groups = list(rows.groupby(panel)) if panel else [(None, rows)]
    per_row = 2 if len(groups) == 1 else 3
    figure, all_axes = style.panels(len(groups), style.in_symbols(fixed), len(tests) // per_row + 1)
    handles = {}
    for axes, (value, group) in zip(all_axes, groups, strict=True):
        for test, line in group.sort_values(x).groupby("test", sort=False):
            look = style.line_look(tests.index(test))
            color = look["color"]
            at, low, high = line[x], line["power_low"], line["power_high"]
            if len(line) > 1:
                axes.fill_between(at, low, high, color=color, alpha=0.2, linewidth=0)
            else:
                axes.vlines(at, low, high, color=color)
            (handles[test],) = axes.plot(at, line["power"], **look)
        level = axes.axhline(fixed["level"], color="0.4", linewidth=0.7, linestyle=":")
        axes.set(ylim=(-0.02, 1.02), title=style.in_symbols({panel: value}) if panel else "")
        axes.update_datalim([(positions[0], 0), (positions[-1], 1)])
        axes.spines[["top", "right"]].set_visible(False)
        style.scale_axis(axes, "x", positions)
        style.label(axes, x, "power")
    lines = [*(handles[test] for test in tests), level]
    figure.legend(lines, [*tests, "level"], loc="lower center", ncols=per_row)
    return figure
