"""The same program through CVXPY. Its answer goes through the same proofs as our own solver's."""

import logging
import threading
import warnings
from typing import Any

import numpy as np

from gpu_cd.errors import SolverError
from gpu_cd.solvers.outcome import Outcome
from gpu_cd.solvers.sdp.certificate import Problem, support

SOLVERS = {"scs": ("eps_abs", "eps_rel"), "clarabel": ("tol_gap_abs", "tol_gap_rel", "tol_feas")}
log = logging.getLogger(__name__)
ONE_AT_A_TIME = threading.Lock()  # CVXPY keeps global state


def formulate(B: np.ndarray, n: int) -> tuple[Any, Any, float]:
    """The program, Z and B's scale. Scaling B and summing one triangle make SCS much faster."""
    import cvxpy as cp

    Z, scale = cp.Variable(B.shape, symmetric=True), float(np.abs(B).max()) or 1.0
    limits = [Z >> 0, 2 * cp.norm1(cp.upper_tri(Z)) <= n - 1, cp.trace(Z) == 1]
    return cp.Problem(cp.Maximize(cp.sum(cp.multiply(B / scale, Z))), limits), Z, scale


def run(program: Any, solver: str, accuracy: float) -> None:
    import cvxpy as cp

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the proven gap says more than "may be inaccurate"
            program.solve(solver.upper(), **dict.fromkeys(SOLVERS[solver], accuracy))
    except cp.SolverError as error:
        raise SolverError(f"{solver} failed: {error}") from error
    if program.status not in cp.settings.SOLUTION_PRESENT:
        raise SolverError(f"{solver} ended with the status {program.status!r}")


def solve_with_cvxpy(problem: Problem, tol: float, solver: str) -> Outcome:
    B = problem.counts.astype(float) - problem.offset * (1 - np.eye(problem.N))
    if problem.n == 1:  # the feasible set has no interior, and the answer is on the diagonal
        best = B.diagonal().argmax()
        return Outcome(B[best, best], B[best, best], np.arange(problem.N) == best, True)
    with ONE_AT_A_TIME:
        program, Z, scale = formulate(B, problem.n)
        for accuracy in (tol / 10, tol / 100, tol / 1000):
            run(program, solver, accuracy)
            values, vectors = np.linalg.eigh(Z.value)
            factor = np.ascontiguousarray(vectors * np.sqrt(np.maximum(values, 0)))
            slack, rho = (scale * limit.dual_value for limit in program.constraints[:2])
            lower, upper = problem.attained(factor), problem.bound(slack + B, max(0.0, float(rho)))
            if upper - lower <= tol * abs(lower) + 1e-9:
                break
        else:
            log.warning(
                "%s proved only %.6g <= SDP <= %.6g, short of tol=%g", solver, lower, upper, tol
            )
    return Outcome(lower, upper, support(factor, 1e-3), True)
