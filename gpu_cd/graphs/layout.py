"""The primitives that a way of holding graphs must supply. Statistics use nothing else."""

import abc
from collections.abc import Callable
from typing import Self

import numpy as np

from gpu_cd.backend.device import Device
from gpu_cd.backend.dialect import Array


class Layout(abc.ABC):
    """Simple undirected graphs on N nodes each. Per-graph results are host arrays."""

    device: Device
    N: int

    @abc.abstractmethod
    def __len__(self) -> int: ...

    @property
    @abc.abstractmethod
    def nbytes(self) -> int: ...

    def bytes_each(self, per_pair: float = 0) -> int:
        """For one graph, and work on it that takes `per_pair` times N² more."""
        return self.nbytes // max(1, len(self)) + 256 + int(per_pair * self.N**2)

    @abc.abstractmethod
    def take(self, rows: slice | np.ndarray) -> Self:
        """Some of the graphs."""

    @abc.abstractmethod
    def degree_sums(self) -> np.ndarray:
        """The sum, sum of squares and maximum of the degrees: int64 (3, count)."""

    @abc.abstractmethod
    def triangles(self) -> np.ndarray: ...

    @abc.abstractmethod
    def top_eigenvalue(
        self, shift: np.ndarray | None, max_degree: np.ndarray, tolerance: float
    ) -> np.ndarray:
        """Lanczos on W - shift: Ritz value, residual and rounding allowance, (3, count)."""

    @abc.abstractmethod
    def dense_sets(self, n: int, moves: int, ceiling: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The edges and members of the best n-set that the tabu search finds in each graph."""

    @abc.abstractmethod
    def bit_rows(self) -> np.ndarray:
        """W on the host, as uint32 (count, N, words): bit b of word w is node 32 w + b."""

    @abc.abstractmethod
    def neighbour_lists(self) -> Callable[[int], tuple[np.ndarray, np.ndarray]]:
        """A function of a graph's index: where its nodes' lists start, and the ascending lists."""

    @abc.abstractmethod
    def square(self) -> Array:
        """W² on the device, as int32 (count, N, at least N); the further columns are zero."""

    @abc.abstractmethod
    def centered(self, shift: np.ndarray) -> Array:
        """W - shift with a zero diagonal, on the device, as float64 (count, N, N)."""

    @abc.abstractmethod
    def to_dense(self) -> np.ndarray:
        """W on the host, as uint8 (count, N, N)."""
