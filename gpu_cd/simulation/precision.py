"""Sampling a row until its interval is narrow enough."""

import dataclasses
import math
from typing import Any

MOST_GROWTH = 8
MOST_REPLICATES = 50  # over precision²: about three times what a test at level 0.05 needs
RUNGS = 4  # counts are rounded up to so many for each doubling, so that rows share their graphs


def grown(trial: Any, row: dict[str, Any], precision: float | None) -> Any:
    """The trial at its next replicate count, or None if this `row` of it is the last.

    The counts follow from the stored values alone, so a resumed run and a report retrace them.
    """
    low, high = (row[f"{trial.rate}_{end}"] for end in ("low", "high"))
    if precision is None or high - low <= precision:
        return None
    hopeless = trial.rate == "power" and row["undecided"] >= precision  # it widens the interval
    if hopeless or trial.replicates >= MOST_REPLICATES / precision**2:
        return None
    wanted = trial.replicates * min(MOST_GROWTH, 1.05 * ((high - low) / precision) ** 2)
    return with_replicates(trial, math.ceil(2 ** (math.ceil(RUNGS * math.log2(wanted)) / RUNGS)))


def with_replicates(trial: Any, count: int) -> Any:
    """A sampled threshold gets at least as many null graphs."""
    more = {"calibration": max(count, trial.calibration)} if trial.calibration else {}
    return dataclasses.replace(trial, replicates=count, **more)
