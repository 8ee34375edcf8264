"""ADMM in float32 on Z = D X D, where the diagonal D weighs the nodes that matter.

The state is one matrix, A = Y + Û. Y is its projection on the trace and ℓ1 constraints, and Û the
scaled dual variable. Each iteration takes X, the positive part of Y - Û + D B D / σ, and adds a
multiple of X - Y to A. Nothing here is trusted: certificate.py checks what it suggests.
"""

import math
from typing import Any

import numpy as np

from gpu_cd.backend.native import native

RELAXATION = np.float32(1.7)
SPARE = 4  # eigenvectors followed beyond the positive ones
ZERO = np.float32(0)


def _project(A: Any, d: Any, n: int, guess: float) -> tuple[float, float]:
    """The multipliers: off the diagonal Û = clip(A, ±t d_i d_j), and on it Û = μ d_i²."""
    t = guess
    for _ in range(30):  # Newton's method on a convex, falling function
        norm, slope = 0.0, 0.0
        for i in range(len(A)):
            row, cut, part, weight = A[i], np.float32(t * d[i]), ZERO, ZERO
            for j in range(len(A)):
                over = abs(row[j]) - cut * d[j]
                counted = d[j] * np.float32(np.int32(over > 0))
                part, weight = part + counted * over, weight + counted * d[j]
            own = abs(row[i]) - cut * d[i]  # the diagonal does not count
            norm += d[i] * (part - d[i] * max(own, ZERO))
            slope += d[i] * d[i] * (weight - d[i] * d[i] * (own > 0))
        excess = norm - (n - 1)
        if t == 0 and excess <= 0:
            break
        t = max(0.0, t + excess / slope) if slope > 1e-6 else 0.0
        if abs(excess) <= 0.02 * (n - 1):
            break
    trace, length = 0.0, 0.0
    for i in range(len(A)):
        trace, length = trace + d[i] * d[i] * A[i, i], length + d[i] ** 4
    return t, (trace - 1) / length


def _reflect(A: Any, B: Any, d: Any, sigma: float, t: float, mu: float, M: Any) -> None:
    """M = Y - Û + D B D / σ, and A loses its multiple of Y."""
    for i in range(len(A)):
        row, own, out, diagonal = A[i], B[i], M[i], A[i, i]
        cut, gain = np.float32(t * d[i]), np.float32(d[i] / sigma)
        for j in range(len(A)):
            dual = max(-cut * d[j], min(row[j], cut * d[j]))
            out[j] = row[j] - dual - dual + gain * d[j] * own[j]
            row[j] -= RELAXATION * (row[j] - dual)
        shift = mu * d[i] * d[i]
        out[i] = diagonal - 2 * shift + gain * d[i] * own[i]
        row[i] = diagonal - RELAXATION * (diagonal - shift)


def _orthonormalize(Q: Any, first: int, last: int) -> None:
    """Rows first..last against all before them. A row with nothing new becomes zero."""
    for i in range(first, last):
        row, length = Q[i], ZERO
        for x in row:
            length += x * x
        for _ in range(2):
            for j in range(i):
                other, dot = Q[j], ZERO
                for k in range(len(row)):
                    dot += row[k] * other[k]
                for k in range(len(row)):
                    row[k] -= dot * other[k]
            before, length = length, ZERO
            for x in row:
                length += x * x
            scale = np.float32(1 / math.sqrt(length)) if length > 1e-12 * before + 1e-30 else ZERO
            for k in range(len(row)):
                row[k] *= scale
            if length > 0.01 * before:
                break
            length = np.float32(1)


def _leading_pairs(M: Any, vectors: Any, depth: int) -> tuple[Any, Any]:
    """M's top eigenvalues and eigenvectors (rows), from one block Krylov pass on the last ones."""
    width = len(vectors)
    if 3 * depth * width > 2 * len(M):
        values, basis = np.linalg.eigh(M)
        kept = min(len(M), (values > 0).sum() + SPARE)
        return values[::-1][:kept].copy(), np.ascontiguousarray(basis.T[::-1][:kept])
    Q = np.empty((depth * width, len(M)), np.float32)
    images = np.empty_like(Q)
    for first in range(0, depth * width, width):
        Q[first : first + width] = images[first - width : first] if first else vectors
        _orthonormalize(Q, first, first + width)
        np.dot(Q[first : first + width], M, images[first : first + width])
    values, basis = np.linalg.eigh(Q @ images.T)
    kept = min(len(Q), (values > 0).sum() + SPARE)
    return values[::-1][:kept].copy(), np.ascontiguousarray(basis.T[::-1][:kept]) @ Q


def _iterate(
    A: Any,
    B: Any,
    M: Any,
    d: Any,
    n: int,
    sigma: float,
    t: float,
    vectors: Any,
    depth: int,
    count: int,
) -> tuple[float, float, Any, Any]:
    """Returns t, μ, the followed eigenvectors, and F with X = Fᵀ F."""
    t, mu = _project(A, d, n, t)
    factor = vectors
    for _ in range(count):
        _reflect(A, B, d, sigma, t, mu, M)
        values, vectors = _leading_pairs(M, vectors, depth)
        rank = (values > 0).sum()
        factor = vectors[:rank] * np.sqrt(values[:rank]).reshape(-1, 1)
        if rank > 4:
            np.dot(factor.T, factor, M)
            for i in range(len(A)):
                for j in range(len(A)):
                    A[i, j] += RELAXATION * M[i, j]
        else:
            for i in range(len(A)):
                row = A[i]
                for k in range(rank):
                    part, weight = factor[k], RELAXATION * factor[k, i]
                    for j in range(len(A)):
                        row[j] += weight * part[j]
        t, mu = _project(A, d, n, t)
    return t, mu, vectors, factor


def _unscale(A: Any, d: Any, sigma: float, t: float, U: Any) -> Any:
    """Fills U off the diagonal. Returns which nodes have an entry of Y off the diagonal."""
    inverse, cap, active = np.float32(1) / d, np.float32(sigma * t), np.empty(len(A), np.bool_)
    for i in range(len(A)):
        row, out, gain, beyond = A[i], U[i], np.float32(sigma * inverse[i]), 0
        for j in range(len(A)):
            entry = row[j] * gain * inverse[j]
            out[j] = max(-cap, min(entry, cap))
            beyond += abs(entry) > cap
        active[i] = beyond > (abs(row[i] * gain * inverse[i]) > cap)
    return active


def _rescale(
    A: Any, U: Any, level: float, old: Any, old_sigma: float, d: Any, sigma: float
) -> None:
    """The same Y and U in a new scale. U's diagonal is `level`."""
    ratio = old / d
    for i in range(len(A)):
        row, own = A[i], U[i]
        own[i] = level
        before, after = np.float32(old[i] / old_sigma), np.float32(d[i] / sigma)
        for j in range(len(A)):
            row[j] = (row[j] - own[j] * before * old[j]) * ratio[i] * ratio[j] + own[j] * after * d[
                j
            ]


class Admm:
    """Starts from Z = x xᵀ and the dual point (U, ρ), where B - U should top out at `level`."""

    def __init__(
        self, B: np.ndarray, n: int, x: np.ndarray, U: np.ndarray, rho: float, level: float
    ) -> None:
        N, single = len(B), x.astype(np.float32)
        self.B, self.n, self.U, self.rho, self._level = B, n, U, rho, level
        self._A, self._M = np.outer(single, single), np.empty_like(B)
        self._d, self._sigma = np.ones(N, np.float32), math.inf
        self.factor = x[:, None]  # Z is near factor factorᵀ
        self._vectors = np.zeros((min(N, 1 + SPARE), N), np.float32)
        rivals = np.argsort(np.where(x > 0, 0, -B.diagonal()), kind="stable")[
            : len(self._vectors) - 1
        ]
        self._vectors[0], self._vectors[range(1, len(self._vectors)), rivals] = single, 1

    def tune(self, floor: float, sigma: float) -> None:
        """Weigh node i by (Z_ii + floor / n)^¼, and set the penalty."""
        mass = (self.factor**2).sum(axis=1)
        mass = mass / mass.sum() if mass.any() else np.full(len(mass), 1 / len(mass))
        d = (mass + floor / self.n) ** 0.25
        d = (d / math.sqrt(d**2 @ mass)).astype(np.float32)
        native(_rescale, allocates=True)(
            self._A, self.U, self._level, self._d, self._sigma, d, sigma
        )
        self._vectors *= self._d / d
        self._d, self._sigma = d, sigma

    def run(self, count: int, depth: int) -> None:
        d, sigma = self._d, self._sigma
        t, mu, self._vectors, factor = native(_iterate, allocates=True)(
            self._A,
            self.B,
            self._M,
            d,
            self.n,
            sigma,
            self.rho / sigma,
            self._vectors,
            depth,
            count,
        )
        self.active = native(_unscale, allocates=True)(self._A, d, sigma, t, self.U)
        self.rho, self._level = sigma * t, sigma * mu
        self.factor = np.ascontiguousarray((factor * d).T, float)

    def estimate(self) -> float:
        """About the bound that (U, ρ) gives, from below: it says when a proof may succeed."""
        np.subtract(self.B, self.U, out=self._M)
        np.fill_diagonal(self._M, self.B.diagonal())
        values, _ = native(_leading_pairs, allocates=True)(self._M, self._vectors[:3] * self._d, 3)
        return float(values[0] + (self.n - 1) * self.rho)
