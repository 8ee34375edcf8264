"""Null laws: what turns a statistic into a p-value."""

import abc
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from gpu_cd.errors import InputError
from gpu_cd.inference.anchors import Anchors
from gpu_cd.theory.finite import binomial_critical, binomial_tail

Bound = Literal["value", "lower", "upper"]
ABSOLUTE_TIE = 1e-9
SLACK = 1 + 1e-12  # a p-value that equals the level but for rounding still rejects


def _tail(ascending: np.ndarray, observed: np.ndarray, tolerance: float) -> np.ndarray:
    reach = observed * (1 - tolerance * np.sign(observed)) - ABSOLUTE_TIE
    return (1 + len(ascending) - np.searchsorted(ascending, reach)) / (len(ascending) + 1)


def p_value(observed: Any, nulls: Any, tolerance: float = 1e-9) -> np.ndarray:
    """(1 + #{null >= observed}) / (B + 1). Values within the relative `tolerance` are ties."""
    observed, nulls = np.asarray(observed, float), np.sort(np.asarray(nulls, float), axis=None)
    if np.isnan(observed).any() or np.isnan(nulls).any():
        raise InputError("a p-value cannot be computed from NaN")
    return _tail(nulls, observed, tolerance)


def least_sample(level: float) -> int:
    """The fewest null graphs with which a test at `level` can reject."""
    return math.ceil(1 / (level * SLACK)) - 1


def most_significant(p_values: Sequence[np.ndarray]) -> np.ndarray:
    """For each graph, the index of the least p-value; of equal ones, the last."""
    return len(p_values) - 1 - np.argmin(p_values[::-1], axis=0)


class Law(abc.ABC):
    sample_size: int | None  # None if the law is exact
    exact_values = True  # the null graphs' bounds all coincide

    @abc.abstractmethod
    def p_values(self, observed: np.ndarray, edges: Any, bound: Bound) -> np.ndarray:
        """For graphs with these edge counts, against the given bound of the null graphs."""

    @abc.abstractmethod
    def threshold(self, level: float) -> float:
        """The test rejects above this."""


@dataclass(frozen=True)
class BinomialLaw(Law):
    trials: int
    p: float
    sample_size = None

    def p_values(self, observed: np.ndarray, edges: Any, bound: Bound) -> np.ndarray:
        distinct, where = np.unique(observed, return_inverse=True)
        return binomial_tail(distinct, self.trials, self.p)[where]

    def threshold(self, level: float) -> float:
        return float(binomial_critical(self.trials, self.p, level * SLACK))


class SampledLaw(Law):
    """The statistic on B null graphs. `bounds` is (lower, upper) unless the values are exact."""

    sample_size: int

    def __init__(
        self, value: np.ndarray, tolerance: float, bounds: tuple[np.ndarray, ...] | None = None
    ) -> None:
        ascending = np.sort(value)
        lower, upper = map(np.sort, bounds) if bounds else (ascending, ascending)
        self.sorted = {"value": ascending, "lower": lower, "upper": upper}
        self.sample_size, self.tolerance = len(value), tolerance
        self.exact_values = not bounds

    def p_values(self, observed: np.ndarray, edges: Any, bound: Bound) -> np.ndarray:
        return _tail(self.sorted[bound], observed, self.tolerance)

    def threshold(self, level: float, bound: Bound = "upper") -> float:
        rank = math.floor(level * SLACK * (self.sample_size + 1))
        if rank > self.sample_size:
            return -math.inf
        return float(self.sorted[bound][-rank]) if rank else math.inf


class EstimatedLaw(Law):
    """Each graph against G(N, p̂) at its own density: a blend of the two anchors around it."""

    def __init__(self, anchors: Anchors, laws: Mapping[int, SampledLaw], p0: float) -> None:
        self.anchors, self.laws, self.p0 = anchors, laws, p0
        self.sample_size = next(iter(laws.values())).sample_size
        self.exact_values = all(law.exact_values for law in laws.values())

    def p_values(self, observed: np.ndarray, edges: Any, bound: Bound) -> np.ndarray:
        below, weight = self.anchors.locate(edges)
        blend = np.zeros(len(observed))
        for index in np.unique(below).tolist():
            rows = below == index
            low, high = (self.laws[index + k].p_values(observed[rows], None, bound) for k in (0, 1))
            blend[rows] = low + weight[rows] * (high - low)
        return blend

    def threshold(self, level: float) -> float:
        """For a graph whose density happens to be p0."""
        edges = np.array([self.p0 * self.anchors.pairs])
        (below,), _ = self.anchors.locate(edges)
        values = np.concatenate([self.laws[below + k].sorted["upper"] for k in (0, 1)])
        accepted = self.p_values(values, edges.repeat(len(values)), "upper") > level * SLACK
        return float(values[accepted].max())
