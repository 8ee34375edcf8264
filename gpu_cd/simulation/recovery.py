"""A recovery study: estimators on colored graphs, and its table."""

import dataclasses
import functools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpu_cd.errors import InputError, TooLarge, whole_number
from gpu_cd.graphs import ColoredSBM
from gpu_cd.inference.intervals import lower_limit
from gpu_cd.inference.tests import Measure
from gpu_cd.recovery import estimators as recovering
from gpu_cd.recovery.scoring import RECOVERY
from gpu_cd.simulation.series import Series, Stream, blocks
from gpu_cd.simulation.study import Described, axis
from gpu_cd.store import Store
from gpu_cd.theory import colored

DEFAULT_ESTIMATORS = ("ml", "ml_asymptotic", "color_blind")
COLUMNS = [
    *("N", "alpha", "beta", "divergence", "estimator", "replicates", "exact_recovery"),
    *("exact_recovery_low", "exact_recovery_high", "accuracy", "undecided"),
    *("optimum_low", "optimum_high", "predicted", "seed", "budget"),
]


class Attempt(NamedTuple):
    """One estimator on one cell: a row of the table."""

    cell: ColoredSBM
    estimator: str
    seed: int
    budget: int

    @property
    def series(self) -> Series:
        options = {"alpha": self.cell.alpha, "beta": self.cell.beta}
        options |= {"estimator": self.estimator, "budget": self.budget}  # type: ignore[dict-item]
        return Series(Stream(self.cell, self.seed), Measure(RECOVERY, tuple(options.items())))


@dataclass(frozen=True)
class RecoveryStudy(Described):
    cells: tuple[ColoredSBM, ...]
    estimators: tuple[str, ...]
    replicates: int
    seed: int
    budget: int

    @classmethod
    def checked(
        cls, cells: Iterable[Any], estimators: Any, replicates: int, seed: int, budget: int | None
    ) -> "RecoveryStudy":
        cells, names = tuple(dict.fromkeys(cells)), axis("estimators", estimators)
        for cell in cells:
            if not isinstance(cell, ColoredSBM):
                raise InputError(f"a recovery study needs a ColoredSBM, not {cell!r}")
        for name in names:
            recovering.check(2, name)
        budget = recovering.BUDGET if budget is None else whole_number("budget", budget, 1)
        counts = whole_number("replicates", replicates, 1), whole_number("seed", seed), budget
        return cls(cells, tuple(dict.fromkeys(names)), *counts)

    @functools.cached_property
    def _plan(self) -> tuple[list[Any], list[str]]:
        trials, skipped = [], []
        for cell in self.cells:
            for name in self.estimators:
                try:
                    recovering.check(cell.N, name)
                    trials.append(Attempt(cell, name, self.seed, self.budget))
                except TooLarge as error:
                    skipped.append(f"{name}: {error}")
        return trials, list(dict.fromkeys(skipped))


def _row(store: Store, attempt: Attempt, count: int, predicted: float) -> dict[str, Any]:
    totals, series = np.zeros(4), attempt.series.id
    for block in blocks(count):
        seen = store.read(series, *block)
        totals += (seen.value == 1).sum(), seen.value.sum(), seen.lower.sum(), seen.upper.sum()
    low, miss = lower_limit(np.array([totals[0], count - totals[0]]), count, 0.025)
    rate, accuracy, proven, possible = totals / count
    bounded, cell = attempt.estimator == "ml", attempt.cell
    return {
        **cell.parameters,
        **attempt._asdict(),
        "divergence": float(colored.divergence(cell.alpha, cell.beta)),
        "replicates": count,
        "exact_recovery": rate,
        "exact_recovery_low": low,
        "exact_recovery_high": 1 - miss,
        "accuracy": accuracy,
        "undecided": (totals[3] - totals[2]) / count if bounded else 0.0,
        "optimum_low": proven if bounded else np.nan,
        "optimum_high": possible if bounded else np.nan,
        "predicted": predicted,
    }


def recovery_table(store: Store, studies: Iterable[RecoveryStudy]) -> pd.DataFrame:
    counts: dict[Attempt, int] = {}
    for study in sorted(studies, key=lambda study: (-len(study.estimators), study.estimators)):
        for attempt in study.trials:
            stored = store.available(attempt.series.id, study.replicates)
            counts[attempt] = max(stored, counts.get(attempt, 0))
    predict = functools.cache(colored.predicted_recovery)
    order = sorted(
        counts, key=lambda each: (dataclasses.astuple(each.cell), each.seed, each.budget)
    )
    rows = [_row(store, each, counts[each], predict(each.cell)) for each in order if counts[each]]
    return pd.DataFrame(rows, columns=COLUMNS)
