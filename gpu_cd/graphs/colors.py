"""Edges with their colors. They stand beside a batch's layout, which ignores color."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from gpu_cd.backend.device import Device
from gpu_cd.backend.dialect import Array
from gpu_cd.graphs.edge_lists import EdgeLists
from gpu_cd.kernels.edge_lists import Edges

MOST_COLORS = 255


class ColoredEdges(NamedTuple):
    edges: Edges
    colors: Array  # int16 for each slot of `edges`
    highest: int  # colors are 1..highest

    @classmethod
    def from_host(
        cls, device: Device, N: int, graphs: Sequence[np.ndarray], colors: Sequence[np.ndarray]
    ) -> "ColoredEdges":
        edges = EdgeLists.from_edges(device, N, graphs).edges
        padded = np.zeros((len(graphs), edges.ends.shape[2]), np.int16)
        for row, own in zip(padded, colors, strict=True):
            row[: len(own)] = own
        return cls(edges, device.xp.asarray(padded), int(padded.max(initial=1)))

    def take(self, rows: slice | Array) -> "ColoredEdges":
        return ColoredEdges(
            Edges(*(array[rows] for array in self.edges)), self.colors[rows], self.highest
        )

    def on_host(self, device: Device) -> Callable[[int], tuple[np.ndarray, ...]]:
        """A function of a graph's index: its edges' two ends and their colors."""
        ends, used, colors = map(device.to_host, (*self.edges, self.colors))

        def graph(index: int) -> tuple[np.ndarray, ...]:
            u, v = ends[index, :, : used[index]]
            real = np.flatnonzero(u != v)
            return u[real], v[real], colors[index, real]

        return graph
