"""The top Ritz pair of a Lanczos recurrence.

T has diagonal alpha[0..k) and off-diagonal beta[0..k-1); beta[k-1] couples it to the next vector.
"""

from gpu_cd.backend.dialect import Array, root

HUGE = 1e60


def _solve_upwards(
    alpha: Array, beta: Array, k: int, theta: float
) -> tuple[float, float, float, float]:
    """Solve (T - theta) s = 0 from the last row up, the stable direction for a converged vector.

    Returns the first row's misfit, which is a multiple of T's characteristic polynomial, its two
    derivatives, and the squared residual norm of s as a Ritz vector.
    """
    s, ds, dds = 1.0, 0.0, 0.0
    below, dbelow, ddbelow = 0.0, 0.0, 0.0  # beta[j] * s[j + 1]
    last, norm = beta[k - 1], 0.0
    for j in range(k - 1, -1, -1):
        norm += s * s
        gap = theta - alpha[j]
        f, df, ddf = gap * s - below, gap * ds + s - dbelow, gap * dds + 2.0 * ds - ddbelow
        link = beta[j - 1] if j > 0 else 1.0
        shrink = 1.0 / HUGE if norm > HUGE * HUGE else 1.0
        below, dbelow, ddbelow = link * shrink * s, link * shrink * ds, link * shrink * dds
        factor = shrink / link
        s, ds, dds = f * factor, df * factor, ddf * factor
        last, norm = last * shrink, norm * shrink * shrink
    return s, ds, dds, (s * s + last * last) / norm


def top_ritz_pair(alpha: Array, beta: Array, k: int, ceiling: float) -> tuple[float, float]:
    """T's largest eigenvalue and its residual norm, by Laguerre's method from `ceiling`."""
    theta = ceiling
    f, df, ddf, residual = _solve_upwards(alpha, beta, k, theta)
    for _ in range(100):
        if f <= 0.0:
            break
        g = df / f
        step = k / (g + root(max(0.0, (k - 1) * ((k - 1) * g * g - k * ddf / f))))
        if not step > 1e-15 * ceiling:
            break
        theta -= step
        f, df, ddf, residual = _solve_upwards(alpha, beta, k, theta)
    return theta, root(residual)
