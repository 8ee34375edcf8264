"""The primitives that a way of holding graphs must supply. Statistics use nothing else."""

import abc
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
    def square(self) -> Array:
        """W² on the device, as int32 (count, N, at least N); the further columns are zero."""

    @abc.abstractmethod
    def centered(self, shift: np.ndarray) -> Array:
        """W - shift with a zero diagonal, on the device, as float64 (count, N, N)."""

    @abc.abstractmethod
    def to_dense(self) -> np.ndarray:
        """W on the host, as uint8 (count, N, N)."""
