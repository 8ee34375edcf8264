"""Proofs of bounds, in float64, that trust nothing about where their input came from.

For any symmetric U with zero diagonal and |U_ij| <= ρ, SDP_n(B) <= λmax(B - U) + (n - 1) ρ.
"""

from typing import Any

import numpy as np

from gpu_cd.backend.native import native
from gpu_cd.solvers.definite import is_definite

EPSILON = float(np.finfo(float).eps)


def _slack(B: Any, offset: float, U: Any, rho: float, level: float, out: Any) -> float:
    """The upper triangle of level · I - (B - U), with U clipped to ±ρ. Returns |diagonal|₁."""
    size = 0.0
    for i in range(len(out)):
        row, own, target = B[i, i + 1 :], U[i, i + 1 :], out[i, i + 1 :]
        for j in range(len(row)):
            target[j] = max(-rho, min(np.float64(own[j]), rho)) - (row[j] - offset)
        out[i, i] = level - B[i, i]
        size += abs(out[i, i])
    return size


def _attained(B: Any, offset: float, n: int, factor: Any) -> float:
    """<B, Z> for Z = factor factorᵀ, normalised and mixed with one node to meet the ℓ1 limit."""
    nodes = np.flatnonzero((factor * factor).sum(axis=1))
    best_node = np.float64(np.diag(B).max())
    if len(nodes) == 0:
        return best_node
    rows = factor[nodes]
    Z = rows @ rows.T
    value, norm, trace = 0.0, 0.0, 0.0
    for i in range(len(nodes)):
        row = B[nodes[i]]
        for j in range(i):
            value += 2 * (row[nodes[j]] - offset) * Z[i, j]
            norm += 2 * abs(Z[i, j])
        value, trace = value + row[nodes[i]] * Z[i, i], trace + Z[i, i]
    kept = min(1.0, (n - 1) * trace / norm) if norm > 0 else 1.0
    return kept * value / trace + (1 - kept) * best_node


def support(factor: np.ndarray, least: float = 1e-6) -> np.ndarray:
    """The nodes whose diagonal entry of Z is more than `least` times the largest."""
    mass = (factor**2).sum(axis=1)
    return mass > least * mass.max()


class Problem:
    """B, held exactly: whole numbers in float32, less `offset` off the diagonal."""

    def __init__(self, counts: np.ndarray, offset: float, n: int) -> None:
        self.counts, self.offset, self.n, self.N = counts, offset, n, len(counts)
        self._buffer: np.ndarray | None = None

    def attained(self, factor: np.ndarray) -> float:
        value = native(_attained, allocates=True)(self.counts, self.offset, self.n, factor)
        return value - 4 * self.N * EPSILON * abs(value)

    def _slack(self, U: np.ndarray, rho: float, level: float) -> tuple[np.ndarray, float]:
        """Also a margin that covers the rounding of a factorisation (Higham, Theorem 10.5)."""
        if self._buffer is None:
            self._buffer = np.zeros((self.N, self.N))
        size = native(_slack, allocates=True)(self.counts, self.offset, U, rho, level, self._buffer)
        return self._buffer, 2 * (self.N + 2) * EPSILON * (size + self.N * rho)

    def proves(self, U: np.ndarray, rho: float, bound: float) -> bool:
        """Whether (U, ρ) shows that the optimum is at most `bound`: a Cholesky factor exists."""
        slack, margin = self._slack(U, rho, bound - (self.n - 1) * rho)
        slack.ravel()[:: self.N + 1] -= margin
        return is_definite(slack)

    def bound(self, U: np.ndarray, rho: float) -> float:
        """The best upper bound that (U, ρ) gives."""
        slack, margin = self._slack(U, rho, 0.0)
        spectrum = np.linalg.eigvalsh(slack, "U")
        margin += 2 * self.N * EPSILON * np.abs(spectrum).max()
        return float(margin - spectrum[0] + (self.n - 1) * rho)
