"""One test on one cell: a row of the power table, and the series it is made from."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpu_cd.errors import InputError
from gpu_cd.graphs import ErdosRenyi
from gpu_cd.inference.anchors import Anchors
from gpu_cd.inference.laws import least_sample
from gpu_cd.simulation.series import EDGES, Measure, Series, Stream, blocks
from gpu_cd.store import Store

MOST_UNASKED = 20_000  # the calibration sample is raised this far, if need be, without asking
KNOWN = -1  # stands for the anchor when p0 is known


class Unusable(Exception):
    """A test that has no meaning in this study. It is listed as skipped."""


def _calibration_size(study: Any, test: str, level: float) -> int:
    asked, least = study.calibration or study.replicates, least_sample(level)
    if least > asked and (study.calibration or least > MOST_UNASKED):
        raise InputError(
            f"{test} could never reject at level {level:.3g} with {asked} calibration graphs; "
            f"set calibration to at least {least}"
        )
    return max(asked, least)


@dataclass(frozen=True)
class Trial:
    cell: Any
    test: str
    measures: tuple[Measure, ...]
    replicates: int
    calibration: int
    level: float
    seed: int
    p0_known: bool

    @classmethod
    def plan(cls, study: Any, cell: Any, test: str) -> "Trial":
        known = study.p0_known
        if test == "total_degree" and not known:
            raise Unusable("it cannot be calibrated without knowing p0")
        options = {"n": getattr(cell, "n", None), "p0": cell.null.p if known else None}
        measures = (Measure.of(test, cell.N, **options),)
        exact = measures == (EDGES,)
        size = 0 if exact else _calibration_size(study, test, study.level / len(measures))
        return cls(cell, test, measures, study.replicates, size, study.level, study.seed, known)

    @functools.cached_property
    def streams(self) -> tuple[Stream, Stream]:
        """The graphs that measure size, and those that measure power."""
        return Stream(self.cell.null, self.seed), Stream(self.cell, self.seed)

    @functools.cached_property
    def scored(self) -> list[Series]:
        """The series of which `replicates` values are needed."""
        measures = self.measures if self.p0_known else (*self.measures, EDGES)
        return [Series(stream, measure) for stream in self.streams for measure in measures]

    def calibration_streams(self, store: Store, count: int) -> dict[int, Stream]:
        """By anchor. With p0 estimated, they depend on the stored edge counts of `count` graphs."""
        null = self.cell.null
        if self.p0_known:
            return {KNOWN: Stream(null, self.seed, "calibration")}
        anchors = Anchors(null.N)
        needed = anchors.needed(np.array([null.p * anchors.pairs]))
        for stream in self.streams:
            for block in blocks(count):
                needed |= anchors.needed(store.read(Series(stream, EDGES).id, *block).value)
        models = {index: ErdosRenyi(null.N, anchors.density(index)) for index in sorted(needed)}
        return {index: Stream(model, self.seed, "calibration") for index, model in models.items()}

    @property
    def sampled(self) -> list[Measure]:
        """The measures whose null law is simulated."""
        return [measure for measure in self.measures if measure != EDGES]
