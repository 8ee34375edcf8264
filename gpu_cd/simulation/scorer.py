"""What making a table's rows from a store involves, for either kind of trial."""

import abc
from collections.abc import Callable, Hashable, Iterable
from typing import Any

from gpu_cd.simulation.precision import grown
from gpu_cd.store import Store


class Scorer(abc.ABC):
    def __init__(self, store: Store) -> None:
        self.store = store
        self.complete = True  # every trial that was looked at had all its replicates

    @abc.abstractmethod
    def finished_part(self, trial: Any) -> Any:
        """The trial itself, or cut down to the replicates that are stored, or None."""

    @abc.abstractmethod
    def row(self, trial: Any) -> dict[str, Any]: ...

    def _reached(self, trial: Any, precision: float | None) -> Any:
        """As far along the stopping rule as the store goes."""
        part = None
        while trial:
            part = self.finished_part(trial) or part
            self.complete &= part is trial
            trial = part is trial and precision and grown(trial, self.row(trial), precision)
        return part

    def best(self, studies: Iterable[Any], identity: Callable[[Any], Hashable]) -> list[Any]:
        """A trial for each row that has values. Of equal rows, the best-sampled one is kept."""
        best: dict[Hashable, Any] = {}
        for study in studies:
            for trial in filter(None, (self._reached(t, study.precision) for t in study.trials)):
                rival = best.setdefault(key := identity(trial), trial)
                if rival is not trial:
                    best[key] = max(rival, trial, key=lambda t: (t.replicates, t.calibration))
        return list(best.values())
