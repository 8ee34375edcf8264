"""Graphs held as bit-packed adjacency matrices."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from gpu_cd.backend.device import Device
from gpu_cd.backend.dialect import LANES, Array
from gpu_cd.graphs.layout import Layout
from gpu_cd.kernels import bernoulli, common_neighbours, degrees, lanczos, packing, planting, tabu


@dataclass(frozen=True, eq=False)
class BitMatrices(Layout):
    device: Device
    N: int
    bits: Array  # as kernels/bernoulli.py describes

    @staticmethod
    def bytes_per_graph(N: int) -> int:
        return 4 * LANES * bernoulli.word_count(N) ** 2

    @classmethod
    def bernoulli(
        cls, device: Device, N: int, p: float, key: np.uint64, start: int, count: int
    ) -> Self:
        return cls(device, N, bernoulli.sample_bits(device, N, p, key, start, count))

    @classmethod
    def from_dense(cls, device: Device, dense: np.ndarray) -> Self:
        return cls(device, dense.shape[1], device.xp.asarray(packing.pack(dense)))

    def overlay(self, small: Self, members: Array) -> Self:
        """Add the edges of `small`, whose node k is members[k]. Consumes this object."""
        planting.overlay(self.device, self.bits, small.bits, members)
        return self

    def __len__(self) -> int:
        return len(self.bits)

    @property
    def nbytes(self) -> int:
        return len(self) * self.bytes_per_graph(self.N)

    def take(self, rows: slice | np.ndarray) -> Self:
        chosen = rows if isinstance(rows, slice) else self.device.xp.asarray(rows)
        return type(self)(self.device, self.N, self.bits[chosen])

    def degree_sums(self) -> np.ndarray:
        return degrees.degree_sums(self.device, self.bits)

    def triangles(self) -> np.ndarray:
        return common_neighbours.triangles(self.device, self.bits)

    def top_eigenvalue(
        self, shift: np.ndarray | None, max_degree: np.ndarray, tolerance: float
    ) -> np.ndarray:
        return lanczos.top_eigenvalue(self.device, self.bits, self.N, shift, max_degree, tolerance)

    def _rows(self) -> Array:
        return packing.bit_rows(self.device, self.bits, self.N)

    def dense_sets(self, n: int, moves: int, ceiling: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return tabu.tabu_search(self.device, self._rows(), n, moves, ceiling)

    def bit_rows(self) -> np.ndarray:
        return self.device.to_host(self._rows())

    def neighbour_lists(self) -> Callable[[int], tuple[np.ndarray, np.ndarray]]:
        rows = self.bit_rows()
        return lambda index: packing.neighbour_lists(rows[index])

    def square(self) -> Array:
        return common_neighbours.square(self.device, self.bits, self.N)

    def centered(self, shift: np.ndarray) -> Array:
        return packing.centered_matrices(self.device, self.bits, self.N, shift)

    def to_dense(self) -> np.ndarray:
        return packing.unpack(self.device.to_host(self.bits), self.N)
