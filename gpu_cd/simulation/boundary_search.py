"""The value of one parameter at which a test reaches a given power.

A bisection with few replicates finds the neighbourhood, and a few cells with all of them bracket
it. The interval holds the values at which the power's own interval holds the target; between two
cells, the power and its limits are interpolated on the probit scale.
"""

import dataclasses
import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from gpu_cd.errors import ImpossibleModel
from gpu_cd.simulation.study import Study
from gpu_cd.simulation.trial import Trial, Unusable

Probe = Callable[[Trial], dict[str, Any] | None]  # a trial's row, if it can be had
CURVES = {"boundary_low": "power_high", "boundary": "power", "boundary_high": "power_low"}
ROUGH = 16  # the bisection has this many times fewer replicates
STEP = 0.5  # the most that neighbouring cells may differ in probit, for interpolation
FINEST = 2.0**-12
BEYOND = dict.fromkeys(CURVES.values(), math.nan)  # a cell that is impossible or out of reach


@dataclass(frozen=True)
class Search:
    """One test's boundary, for one setting of the other parameters. Places run from 0 to 1."""

    powers: Study
    over: str
    target: float
    between: tuple[float, float] | None
    cell: Any
    test: str

    def value(self, place: float) -> float:
        if self.over == "n":
            low, high = self.between or (2, self.cell.N)
            return round(low * (high / low) ** place)
        low, high = self.between or (self.cell.p0, 1)
        return min(high, max(low, float(f"{low + (high - low) * place**2:.8g}")))

    def trial(self, value: float, replicates: int) -> Trial:
        cell = dataclasses.replace(self.cell, **{self.over: value})
        planned = Trial.plan(self.powers, cell, self.test, replicates)
        return dataclasses.replace(planned, measures_size=False)

    def locate(self, probe: Probe) -> dict[str, Any]:
        full, target = self.powers.replicates, self.target
        probed: dict[Any, int] = {}  # graphs, by stream

        @functools.cache
        def row(value: float, replicates: int) -> dict[str, Any]:
            try:
                trial = self.trial(value, replicates)
            except (ImpossibleModel, Unusable):
                return BEYOND
            for key, count in ((value, replicates), ((trial.cell.null, "null"), trial.calibration)):
                probed[key] = max(count, probed.get(key, 0))
            return probe(trial) or BEYOND

        def gap(place: float, curve: str, replicates: int = full) -> float:
            """In probits above the target. NaN beyond the last possible cell."""
            power = np.clip(row(self.value(place), replicates)[curve], 1e-4, 1 - 1e-4)
            return float(special.ndtri(power) - special.ndtri(target))

        def narrow(
            low: float, high: float, curve: str, replicates: int, step: float
        ) -> list[float]:
            """Places on either side of the curve's crossing. The given ends are known to be."""
            while high - low > FINEST and not self._adjacent(low, high):
                ends = [gap(end, curve, replicates) for end in (low, high) if 0 < end < 1]
                if len(ends) == 2 and ends[1] - ends[0] <= step:
                    break
                middle = (low + high) / 2
                low, high = (middle, high) if gap(middle, curve, replicates) < 0 else (low, middle)
            return [low, high]

        places = narrow(0, 1, "power", min(full, max(60, full // ROUGH)), STEP)
        found = {}
        for name, curve in CURVES.items():
            reach = places[-1] - places[0]
            while places[0] > 0 and not gap(places[0], curve) < 0:
                places, reach = [max(0, places[0] - reach), *places], 2 * reach
            while places[-1] < 1 and gap(places[-1], curve) < 0:
                places, reach = [*places, min(1, places[-1] + reach)], 2 * reach
            at = next((k for k in range(1, len(places)) if not gap(places[k], curve) < 0), -1)
            low, high = narrow(places[at - 1], places[at], curve, full, 2 * STEP)
            places = sorted({*places, low, high})
            found[name] = self._crossing(low, high, gap(low, curve), gap(high, curve), name)
        return found | {"graphs": sum(probed.values())}

    def _adjacent(self, low: float, high: float) -> bool:
        return self.over == "n" and self.value(high) - self.value(low) <= 1

    def _crossing(self, low: float, high: float, below: float, above: float, name: str) -> float:
        """Where the target is never reached, only the lower limit is known."""
        start, stop = self.value(low), self.value(high)
        if not above >= 0 or math.isnan(below):
            last = stop if above < 0 else start
            return last if name == "boundary_low" and not math.isnan(below) else math.nan
        value = start if below >= 0 else start + (stop - start) * below / (below - above)
        return math.ceil(value - 1e-9) if self.over == "n" else value
