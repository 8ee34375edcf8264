"""A proof that x is the only best bisection. docs/colored.md gives the argument.

Another bisection moves a set of nodes, with indicator y, xᵀy = 0 and at most N/2 members, and loses
2 yᵀ(diag g - S) y, where S_uv = w_uv x_u x_v and g = S 1. The proof bounds that below by a quadratic
form, using only what holds for such y, and shows that the form is positive definite.
"""

import numpy as np

from gpu_cd.backend.threads import checkpoint
from gpu_cd.solvers.bisection.graph import Weighted

CAUTION = (
    1.6,
    2.5,
    1.15,
)  # a node is weak unless its margin is this many times its neighbours' pull


def cost(N: int) -> float:
    """Steps for one attempt: the multiplications of a Cholesky factorisation."""
    return N**3 / 6


def _detach(
    graph: Weighted, s: np.ndarray, margin: np.ndarray, caution: float
) -> tuple[np.ndarray, ...]:
    """Cut weak nodes loose. Returns which are weak, the edges' remaining terms and the margins.

    An edge's term -2 s y_u y_v is at least 0 if s < 0, and otherwise at least -2 s y_u, for either
    end u: the stronger end pays.
    """
    u, v, floor = graph.u, graph.v, np.median(margin) / 4
    weak, kept, left = np.zeros(graph.N, bool), s, margin
    for _ in range(4):
        stiffness = np.maximum(left, floor)
        pull = np.bincount(u, kept**2 / stiffness[v], graph.N) + np.bincount(
            v, kept**2 / stiffness[u], graph.N
        )
        if not (more := ~weak & (left < caution * pull)).any():
            break
        weak |= more
        cut = weak[u] | weak[v]
        owed = 2 * np.maximum(s[cut], 0)
        mine, theirs = np.maximum(margin[u[cut]], 1e-300), np.maximum(margin[v[cut]], 1e-300)
        part = np.where(weak[u[cut]] & weak[v[cut]], mine / (mine + theirs), weak[v[cut]])
        paid = np.bincount(u[cut], owed * part, graph.N) + np.bincount(
            v[cut], owed * (1 - part), graph.N
        )
        kept, left = np.where(cut, 0, s), margin - paid
    return weak, kept, left


def _tilt(margin: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Add λ x, which costs nothing as xᵀy = 0, to even out the two sides' least margins."""
    return margin + x * (margin[x < 0].min() - margin[x > 0].min()) / 2


def _attempt(graph: Weighted, x: np.ndarray, s: np.ndarray, g: np.ndarray, caution: float) -> bool:
    N = graph.N
    weak, kept, margin = _detach(graph, s, _tilt(g, x), caution)
    margin, strong = _tilt(margin, x), 1.0 * ~weak
    if margin.min() <= graph.tie or not strong.any():
        return False
    # At most N/2 strong nodes move, so κ (2 (Σy)² / N - Σy) <= 0 over them: this lifts y = 1.
    deficit = max(0.0, 2 * kept.sum() - margin @ strong) / strong.sum()
    kappa = 2 * deficit + 0.02 * np.median(margin)
    mu = 2 * np.abs(graph.w).sum() * 2 / N**2  # for μ (xᵀy)² = 0, which lifts y = x
    factors = np.array([x * np.sqrt(mu), strong * np.sqrt(2 * kappa / N)])
    form = factors.T @ factors
    form[graph.u, graph.v] -= kept
    form[graph.v, graph.u] -= kept
    rounding = 4 * N * np.finfo(float).eps * (np.abs(margin).sum() + np.trace(form))
    form.ravel()[:: N + 1] += margin - kappa * strong - graph.tie - rounding
    try:
        np.linalg.cholesky(form)
    except np.linalg.LinAlgError:
        return False
    return True


def proves_unique(graph: Weighted, x: np.ndarray, budget: float) -> bool:
    s = graph.agreements(x)
    g = graph.at_nodes(s)
    if _tilt(g, x).min() <= graph.tie:
        return False
    for caution in CAUTION[: int(budget / cost(graph.N))]:
        checkpoint()
        if _attempt(graph, x, s, g, caution):
            return True
    return False
