"""A weighted graph, and what single swaps say about a bisection."""

from typing import NamedTuple

import numpy as np


class Weighted(NamedTuple):
    N: int
    u: np.ndarray
    v: np.ndarray
    w: np.ndarray
    tie: float  # scores this close are equal

    def agreements(self, x: np.ndarray) -> np.ndarray:
        """Each edge's term of the score."""
        return self.w * x[self.u] * x[self.v]

    def score(self, x: np.ndarray) -> float:
        return float(self.agreements(x).sum())

    def at_nodes(self, values: np.ndarray) -> np.ndarray:
        """For each node, the sum of its edges' values."""
        return np.bincount(self.u, values, self.N) + np.bincount(self.v, values, self.N)

    def dense(self) -> np.ndarray:
        A = np.zeros((self.N, self.N))
        A[self.u, self.v] = A[self.v, self.u] = self.w
        return A


def has_rival_swap(graph: Weighted, x: np.ndarray) -> bool:
    """Whether swapping some u and v is no worse: g_u + g_v + 2 A_uv <= 0, with g = x ∘ A x."""
    if graph.N == 2:  # that swap only renames the sides
        return False
    g = graph.at_nodes(graph.agreements(x))
    across = x[graph.u] != x[graph.v]
    u, v = graph.u[across], graph.v[across]
    joined = g[u] + g[v]
    if (joined + 2 * graph.w[across] <= graph.tie).any():
        return True
    pairs = np.searchsorted(np.sort(g[x < 0]), graph.tie - g[x > 0], side="right").sum()
    return bool(pairs > (joined <= graph.tie).sum())  # then one of them is not an edge
