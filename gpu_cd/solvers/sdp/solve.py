"""The solver: a rank-one guess, then ADMM until the proven bounds meet."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpu_cd.backend.native import native
from gpu_cd.backend.threads import checkpoint
from gpu_cd.solvers.outcome import Outcome, Solved, Window
from gpu_cd.solvers.sdp import rank_one
from gpu_cd.solvers.sdp.admm import Admm
from gpu_cd.solvers.sdp.certificate import Problem, support

CHECK_EVERY = 5
FIRST_PHASE = 20
ESTIMATE_FROM = 150  # with more nodes, a failed proof costs more than an estimate


class Phase(NamedTuple):
    floor: float
    penalty: float
    depth: int


OPENING = [Phase(0.1, 1, 3), Phase(0.03, 0.3, 3), Phase(0.01, 0.1, 3)]
CLOSING = [Phase(0.003, 0.3, 4), Phase(0.003, 0.05, 4)]
# With a zero diagonal the optimum is often of high rank, and needs a heavier penalty.
HOLLOW = [Phase(0.1, 6, 3), Phase(0.03, 5, 3)]


class _Solver:
    def __init__(self, problem: Problem, tol: float) -> None:
        self.problem, self.tol = problem, tol
        counts, offset, n, N = problem.counts, problem.offset, problem.n, problem.N
        diagonal = counts.diagonal().copy()
        self.B = B = counts - np.float32(offset) if offset else counts
        np.fill_diagonal(B, 0)
        widest = max(counts.max(initial=0) - offset, offset) if N > 1 else 0.0
        np.fill_diagonal(B, diagonal)
        self.hollow = not diagonal.any()
        degrees = counts.sum(axis=1) if self.hollow else diagonal
        self.shift = math.sqrt(max(1, degrees.mean() * (1 - offset))) if self.hollow else 0.0
        starts = np.argsort(-degrees, kind="stable")[: rank_one.STARTS]
        self.lower, self.members = float(diagonal.max()), np.arange(N) == starts[0]
        self.upper = self.lower + (n - 1) * float(widest)
        if self.lower < self.upper:
            best = native(rank_one.best_vector, allocates=True)
            self.x, self.rho = best(B, n, self.shift, starts)
            self._offer(self.x[:, None])

    def _offer(self, factor: np.ndarray) -> None:
        if (value := self.problem.attained(factor)) > self.lower:
            self.lower, self.members = value, support(factor)

    @property
    def goal(self) -> float:
        return self.lower + 0.999 * self.tol * abs(self.lower) + 1e-10

    def outcome(self, spent: bool = False) -> Outcome:
        return Outcome(self.lower, self.upper, self.members, spent or self.upper <= self.goal)

    def _climb_from(self, factor: np.ndarray) -> None:
        if factor.size:
            x = np.abs(factor[:, 0])
            native(rank_one.climb, allocates=True)(self.B, self.problem.n, self.shift, x, 100, 1e-8)
            self._offer(x[:, None])

    def duals(self, iterations: int) -> Iterator[tuple[np.ndarray, float, float]]:
        """Ever better (U, ρ), each with a value below which it cannot prove a bound."""
        n = self.problem.n
        U = native(rank_one.dual_guess, allocates=True)(self.B, self.x, self.rho)
        yield U, self.rho, -math.inf
        admm, done = Admm(self.B, n, self.x, U, self.rho, self.lower - (n - 1) * self.rho), 0
        opening, closing = ([], HOLLOW) if self.hollow else (OPENING, CLOSING)
        for phase in itertools.chain(opening, itertools.cycle(closing)):
            admm.tune(phase.floor, phase.penalty * max(n * admm.rho, self.lower / 10, 1e-3))
            end = max(FIRST_PHASE, 1.5 * done)
            while done < end:
                if done >= iterations:
                    return
                checkpoint()
                admm.run(min(CHECK_EVERY, iterations - done), phase.depth)
                done += CHECK_EVERY
                self._offer(admm.factor * admm.active[:, None])
                large = self.problem.N >= ESTIMATE_FROM
                yield admm.U, admm.rho, admm.estimate() * (1 - 1e-5) if large else -math.inf
            self._climb_from(admm.factor)

    def prove(self, bound: float, U: np.ndarray, rho: float, least: float) -> None:
        if least <= bound < self.upper and self.problem.proves(U, rho, bound):
            self.upper = bound


def solve_sdp(problem: Problem, tol: float, iterations: int, window: Window) -> Solved:
    """The iterates do not depend on the window, which says only when to stop."""
    solver = _Solver(problem, tol)
    duals, dual = solver.duals(iterations), None
    if solver.hollow and not solver.outcome().finished:  # rank one alone would be a poor answer
        for dual in itertools.islice(duals, 1 + FIRST_PHASE // CHECK_EVERY):
            solver.prove(solver.goal, *dual)
            if solver.outcome().finished:
                break
    first = solver.outcome()
    while not (solver.outcome().finished or window.decides(solver.lower, solver.upper)):
        if (following := next(duals, None)) is None:
            U, rho, _ = dual  # type: ignore[misc]
            solver.upper = min(solver.upper, problem.bound(U, rho), problem.bound(U, 0.0))
            return Solved(first, solver.outcome(spent=True))
        dual = following
        solver.prove(max(solver.goal, window.low), *dual)
    return Solved(first, solver.outcome())
