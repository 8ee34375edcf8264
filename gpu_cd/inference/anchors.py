"""The densities at which null graphs are sampled when p0 is estimated.

Graphs of near-equal density share nulls. The anchors are evenly spaced in arcsin √p, where the
standard deviation of p̂ is the same everywhere, at most one standard deviation apart.
"""

import math

import numpy as np

from gpu_cd.graphs.batch import pair_count


class Anchors:
    def __init__(self, N: int) -> None:
        self.pairs = max(1, pair_count(N))
        self.last = math.ceil(math.pi * math.sqrt(self.pairs))
        self.step = math.pi / 2 / self.last

    def density(self, index: int) -> float:
        """Rounded, so that the last digits of a machine's sine do not choose the graphs."""
        exact = math.sin(index * self.step) ** 2
        return float(f"{exact:.11e}")

    def locate(self, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The anchor just below each graph's density, and the weight of the next one."""
        density = edges / self.pairs
        below = np.minimum(np.arcsin(np.sqrt(density)) // self.step, self.last - 1).astype(int)
        low, high = np.sin(below * self.step) ** 2, np.sin((below + 1) * self.step) ** 2
        return below, np.clip((density - low) / (high - low), 0, 1)

    def needed(self, edges: np.ndarray) -> set[int]:
        below = np.unique(self.locate(edges)[0])
        return {*below.tolist(), *(below + 1).tolist()}
