"""Lower bounds from Z = x xᵀ, and the dual point that would prove such an x optimal."""

import math
from typing import Any

import numpy as np

STARTS = 10  # nodes of highest degree, besides the uniform vector
SCREEN_STEPS, FINALISTS, POLISH_STEPS = 8, 3, 300


def _threshold(y: Any, n: int, guess: float) -> float:
    """The least τ >= 0 at which (y - τ)₊ has an ℓ1 norm within √n times its ℓ2 norm."""
    low, high, tau = 0.0, y.max(), guess
    for _ in range(100):
        count, total, squares = 0, 0.0, 0.0
        for i in range(len(y)):
            part = max(y[i] - tau, 0.0)
            count, total, squares = count + (part > 0), total + part, squares + part * part
        excess = total * total - n * squares
        if abs(excess) <= 1e-11 * total * total and count > 0 or (tau == 0 and excess <= 0):
            return tau
        if excess > 0:
            low = tau
        else:
            high = tau
        step = high
        if count > n:  # the exact answer, if the support stays as it is
            spread = max(0.0, count * squares - total * total)
            step = max(0.0, tau + (total - math.sqrt(n * spread / (count - n))) / count)
        tau = step if low < step < high or (step == 0 and low == 0) else (low + high) / 2
        if count <= n and low == 0 and high < 1e-3 * y.max():
            tau = 0.0
    return high if high < y.max() else low


def _multiply(B: Any, x: Any, shift: float, y: Any) -> float:
    """y = (B + shift) x, by the rows where x is not zero. Returns xᵀ B x."""
    for j in range(len(x)):
        y[j] = 0.0
    for i in range(len(x)):
        if x[i] != 0:
            row, weight = B[i], x[i]
            for j in range(len(x)):
                y[j] += weight * row[j]
    value = 0.0
    for j in range(len(x)):
        value += x[j] * y[j]
        y[j] = (y[j] + shift * x[j]) * (1 + 1e-9 * j / len(x))  # which also breaks ties
    return value


def climb(B: Any, n: int, shift: float, x: Any, steps: int, gain: float) -> tuple[float, float]:
    """Repeat x ← (B x - τ)₊, normalised, while it gains. Returns xᵀ B x and τ / |x|₁."""
    y, tau = np.empty(len(x)), 0.0
    _multiply(B, x, shift, y)
    value, rho = -np.inf, 0.0
    for _ in range(steps):
        if y.max() <= 0:
            break
        tau = _threshold(y, n, tau if tau < y.max() else 0.0)
        total, squares = 0.0, 0.0
        for j in range(len(x)):
            x[j] = max(y[j] - tau, 0.0)
            total, squares = total + x[j], squares + x[j] * x[j]
        x /= math.sqrt(squares)
        previous, value, rho = value, _multiply(B, x, shift, y), tau * math.sqrt(squares) / total
        if value - previous <= gain * abs(value):
            break
    return value, rho


def best_vector(B: Any, n: int, shift: float, starts: Any) -> tuple[Any, float]:
    """The best x from the uniform vector and from each of the nodes `starts`, and its ρ."""
    trials, values = np.zeros((len(starts) + 1, len(B))), np.empty(len(starts) + 1)
    trials[-1] = 1 / math.sqrt(len(B))
    for k in range(len(trials)):
        if k < len(starts):
            trials[k, starts[k]] = 1.0
        values[k] = climb(B, n, shift, trials[k], SCREEN_STEPS, 1e-4)[0]
    best, best_value = 0, -np.inf
    for _ in range(FINALISTS):
        chosen = int(values.argmax())
        values[chosen] = -np.inf
        value = climb(B, n, shift, trials[chosen], 4 * SCREEN_STEPS, 1e-5)[0]
        if value > best_value:
            best, best_value = chosen, value
    x = trials[best].copy()
    return x, climb(B, n, shift, x, POLISH_STEPS, 1e-9)[1]


def _balance(row: Any, support: Any, x: Any, rho: float, U: Any) -> None:
    """U_j = min(B_j + μ x_j, ρ) on the support, with μ making (B - U) x zero in this row."""
    mu = 0.0
    for _ in range(20):
        excess, slope = 0.0, 0.0
        for k in range(len(support)):
            lifted = row[support[k]] + mu * x[k]
            excess += (row[support[k]] - min(lifted, rho)) * x[k]
            slope += x[k] * x[k] * (lifted < rho)
        if excess <= 1e-6 * rho or slope == 0:
            break
        mu += excess / slope
    for k in range(len(support)):
        U[support[k]] = max(-rho, min(row[support[k]] + mu * x[k], rho))


def dual_guess(B: Any, x: Any, rho: float) -> Any:
    """A U that makes x an eigenvector of B - U, and leaves little of B elsewhere."""
    N, support, outside = len(B), np.flatnonzero(x), (x == 0).astype(np.float32)
    delta, cap = np.float32(0), np.float32(rho)
    for _ in range(3):  # Newton's method, for max(B - ρ, -δ) to sum to zero outside the support
        total, slope = 0.0, 0.0
        for i in range(N):
            if outside[i]:
                row, part, count = B[i], np.float32(0), np.float32(0)
                for j in range(i):
                    part += outside[j] * max(row[j] - cap, -delta)
                    count += outside[j] * np.float32(row[j] - cap < -delta)
                total, slope = total + float(part), slope + float(count)
        if slope > 0:
            delta = np.float32(delta + total / slope)
    U, weights = np.empty((N, N), np.float32), x[support]
    for i in range(N):
        row, out = B[i], U[i]
        for j in range(N):
            out[j] = max(-cap, min(row[j] + delta + delta, cap)) if outside[i] else cap
        if outside[i]:
            _balance(row, support, weights, rho, out)
    for member in support:
        for j in range(N):
            U[member, j] = U[j, member] if outside[j] else cap
    return U
