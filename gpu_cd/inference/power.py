"""Size, power and risk, tallied block by block so that memory does not grow with the replicates.

A test is one or more statistics, each with its null law. It rejects when any of the m p-values is
at most level / m (Bonferroni).
"""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from scipy import special

from gpu_cd.inference.intervals import NOMINAL, level_cuts, power_interval
from gpu_cd.inference.laws import SLACK, Bound, Law, most_significant

# The p-value cuts among which `min_risk` chooses, from "never reject" to "always".
RISK_CUTS = np.concatenate([[-1], special.expit(np.linspace(-18, 7, 1000)), [1]])


class Observed(Protocol):
    """A statistic on consecutive graphs. `lower is upper` if the values are exact."""

    value: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    columns: dict[str, np.ndarray]  # may hold the "overlap" of a found set with the planted one


def _rejections(cuts: Sequence[np.ndarray], p_values: Sequence[np.ndarray]) -> np.ndarray:
    """How many graphs some statistic rejects, at each of the statistics' ascending cuts."""
    first = [np.searchsorted(c * SLACK, p) for c, p in zip(cuts, p_values, strict=True)]
    return np.bincount(np.minimum.reduce(first), minlength=len(cuts[0]) + 1)[:-1].cumsum()


def _overlap(observed: Sequence[Observed], p_values: Sequence[np.ndarray]) -> float:
    """Summed over the graphs, each by its most significant set. NaN if no statistic finds one."""
    having = [k for k, seen in enumerate(observed) if "overlap" in seen.columns]
    if not having:
        return np.nan
    chosen = most_significant([p_values[k] for k in having])
    overlaps = np.array([observed[k].columns["overlap"] for k in having])
    return float(overlaps[chosen, np.arange(len(chosen))].sum())


class Tally:
    """Rejections among the graphs of one stream."""

    def __init__(self, laws: Sequence[Law], level: float) -> None:
        self._laws = laws
        self._cuts = [level_cuts(level / len(laws), law.sample_size) for law in laws]
        self.count, self.overlap = 0, 0.0
        self.sure = np.zeros(len(self._cuts[0]), int)
        self.possible = np.zeros_like(self.sure)
        self.halves = np.zeros((2, len(RISK_CUTS)), int)  # even and odd replicates

    def add(self, observed: Sequence[Observed], edges: Any = None) -> None:
        def p_values(own: Bound, null: Bound) -> list[np.ndarray]:
            pairs = zip(self._laws, observed, strict=True)
            return [law.p_values(getattr(seen, own), edges, null) for law, seen in pairs]

        plain = p_values("value", "value")
        if all(seen.lower is seen.upper for seen in observed) and all(
            law.exact_values for law in self._laws
        ):
            sure = possible = _rejections(self._cuts, plain)
        else:
            sure = _rejections(self._cuts, p_values("lower", "upper"))
            possible = _rejections(self._cuts, p_values("upper", "lower"))
        self.sure += sure
        self.possible += possible
        self.overlap += _overlap(observed, plain)
        least = np.minimum.reduce(plain)
        for offset in (0, 1):
            self.halves[(self.count + offset) % 2] += _rejections([RISK_CUTS], [least[offset::2]])
        self.count += len(least)

    @property
    def rate(self) -> float:
        """The fraction that the bounds prove rejected."""
        return float(self.sure[NOMINAL] / self.count)

    def power(self) -> dict[str, float]:
        low, high = power_interval(self.sure, self.possible, self.count)
        return {"power": self.rate, "power_low": low, "power_high": high}

    @property
    def undecided(self) -> float:
        return float((self.possible[NOMINAL] - self.sure[NOMINAL]) / self.count)


def min_risk(null: Tally, alternative: Tally) -> float:
    """The risk at the best threshold: chosen on one half of the graphs, scored on the other."""
    if null.count < 2:
        return float("nan")
    gain = alternative.halves - null.halves
    scored = 0
    for half in (0, 1):
        best = np.flatnonzero(gain[half] == gain[half].max())
        scored += gain[1 - half, best[len(best) // 2]]
    return float(1 - scored / null.count)


def summarize(null: Tally, alternative: Tally) -> dict[str, float]:
    """The measured columns of a power table, from two streams of equal length."""
    return {
        "size": null.rate,
        **alternative.power(),
        "risk": null.rate + 1 - alternative.rate,
        "min_risk": min_risk(null, alternative),
        "undecided": alternative.undecided,
        "undecided_null": null.undecided,
        "overlap": alternative.overlap / alternative.count,
    }
