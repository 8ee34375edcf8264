"""The semidefinite relaxation of the best bisection, through CVXPY."""

import numpy as np

from gpu_cd.solvers.bisection.graph import Weighted
from gpu_cd.solvers.sdp import with_cvxpy

MOST_NODES = 500


def rounded_relaxation(graph: Weighted) -> np.ndarray:
    """The top eigenvector of the solution, split at its median."""
    import cvxpy as cp

    A = graph.dense()
    with with_cvxpy.ONE_AT_A_TIME:
        X = cp.Variable(A.shape, PSD=True)
        score = cp.sum(cp.multiply(A / (np.abs(A).max() or 1), X))
        with_cvxpy.run(
            cp.Problem(cp.Maximize(score), [cp.diag(X) == 1, cp.sum(X) == 0]), "scs", 1e-3
        )
    ranks = np.linalg.eigh(X.value)[1][:, -1].argsort().argsort()
    return np.where(ranks < graph.N // 2, -1.0, 1.0)
