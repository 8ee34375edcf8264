"""p-values of one statistic, and of several together, from a network and its null graphs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpu_cd.inference.laws import Law, p_value
from gpu_cd.inference.tests import Measure


@dataclass(frozen=True, eq=False)
class Evidence:
    """A statistic's bounds on the network, at index 0, and on each null graph."""

    measure: Measure
    lower: np.ndarray
    upper: np.ndarray
    members: np.ndarray | None  # (N,) bool, in the network
    law: Law | None = None  # the exact null law, if there is one
    margin: float = 0  # by which the network's value must beat a null graph's

    def _discounted(self, values: np.ndarray) -> np.ndarray:
        return np.r_[values[0] - self.margin, values[1:]]

    @cached_property
    def exact(self) -> bool:
        return np.array_equal(self.lower, self.upper)

    @cached_property
    def constant(self) -> bool:
        return bool(p_value(self.lower.max(), self.upper, self.measure.statistic.tolerance) == 1)

    @cached_property
    def p_values(self) -> np.ndarray:
        """Of each graph against all the others. Bounds are taken at their least favourable."""
        if self.law:
            return self.law.p_values(self.lower, None, "upper")
        count = len(self.lower)
        lower, upper = map(self._discounted, (self.lower, self.upper))
        with_itself = p_value(lower, upper, self.measure.statistic.tolerance)
        return (np.rint(with_itself * (count + 1)) - 1) / count

    @cached_property
    def scores(self) -> np.ndarray:
        """In standard deviations. They only break ties between equal p-values."""
        values = np.clip(self._discounted(self.lower), -1e100, 1e100)
        if self.constant:
            return np.zeros(len(values))
        return np.round((values - values.mean()) / (values.std() or 1), 6)


def strongest(parts: Sequence[Evidence]) -> Evidence:
    return min(parts, key=lambda part: (part.p_values[0], -part.scores[0]))


def corrected(parts: Sequence[Evidence], family: Sequence[Evidence]) -> float:
    """The p-value of the strongest of `parts`, allowing for every statistic in `family`.

    It is the share of graphs on which some statistic is as significant (Westfall and Young), which
    is exact for exchangeable graphs. Where some values are only bounded, it is Bonferroni's.
    """
    best = strongest(parts)
    p, score = float(best.p_values[0]), best.scores[0]
    if len(family) == 1 or not all(each.exact for each in family):
        return min(1.0, len(family) * p)
    as_strong = [
        (each.p_values < p) | ((each.p_values == p) & (each.scores >= score)) for each in family
    ]
    return max(p, float(np.any(as_strong, axis=0).mean()))
