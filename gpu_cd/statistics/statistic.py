"""What a statistic is, and what it returns."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpu_cd.graphs import GraphBatch


@dataclass(frozen=True, eq=False)
class Result:
    """One entry for each graph. The statistic lies in [lower, upper]; `value` is attained."""

    value: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    members: np.ndarray | None = None  # (count, N) bool, from statistics that find a set

    @classmethod
    def exact(cls, value: np.ndarray, members: np.ndarray | None = None) -> "Result":
        return cls(value, value.copy(), value.copy(), members)


@dataclass(frozen=True)
class Statistic:
    """A named function of a batch, whose large values speak for a community.

    The function's further parameters are its options; sweeps supply `n`, `p0` and `p1`. It returns
    a Result, or an array of exact values. If the statistic `searches`, the function does only the
    batch's work on the device, and returns a `Search` for the CPU to run on each graph.
    """

    name: str
    function: Callable[..., Any]
    tolerance: float = 1e-9  # values this close, relative to their size, are ties
    version: int = 1  # raise it when values change, so that stores do not mix old and new
    searches: bool = False
    bytes_per_pair: float = 0  # memory for each graph of a batch, over N²
    check: Callable[..., None] | None = None  # of (N, **options): refuses what it cannot do

    @functools.cached_property
    def options(self) -> dict[str, Any]:
        """The options' defaults; `inspect.Parameter.empty` where one is required."""
        _, *parameters = inspect.signature(self.function).parameters.values()
        return {parameter.name: parameter.default for parameter in parameters}

    @property
    def required(self) -> list[str]:
        return [key for key, value in self.options.items() if value is inspect.Parameter.empty]

    def __call__(self, graphs: GraphBatch, **options: Any) -> Result:
        """For a statistic that does not search."""
        found = self.function(graphs, **options)
        return found if isinstance(found, Result) else Result.exact(np.asarray(found))


def null_density(graphs: GraphBatch, p0: float | None) -> np.ndarray:
    """p0 for each graph: as given, or else its own density."""
    return graphs.density if p0 is None else np.full(len(graphs), p0)
