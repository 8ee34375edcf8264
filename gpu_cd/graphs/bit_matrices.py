"""Graphs held as bit-packed adjacency matrices."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gpu_cd.backend.device import Device
from gpu_cd.backend.dialect import LANES, Array
from gpu_cd.graphs.layout import Layout
from gpu_cd.kernels import bernoulli, common_neighbours, degrees, lanczos, packing, planting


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

    def square(self) -> Array:
        return common_neighbours.square(self.device, self.bits, self.N)

    def centered(self, shift: np.ndarray) -> Array:
        return packing.centered_matrices(self.device, self.bits, self.N, shift)

    def to_dense(self) -> np.ndarray:
        return packing.unpack(self.device.to_host(self.bits), self.N)
