"""The estimators. None of them sees the truth."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpu_cd.backend.threads import ONE_BLAS_THREAD
from gpu_cd.errors import InputError, TooLarge, flag, unknown, whole_number
from gpu_cd.graphs import ColoredSBM, GraphBatch, as_batch
from gpu_cd.kernels.bisection import bisect
from gpu_cd.recovery import weights
from gpu_cd.solvers.bisection import certificate, relaxation
from gpu_cd.solvers.bisection.exact import Optimum, best_bisection
from gpu_cd.solvers.bisection.graph import Weighted
from gpu_cd.solvers.outcome import Window
from gpu_cd.statistics.searching import Searches, one_ahead

ESTIMATORS = {
    "ml": weights.exact,
    "ml_asymptotic": weights.asymptotic,
    "color_blind": weights.color_blind,
    "sdp": weights.exact,
}
BUDGET = 4 * 10**9  # steps for each graph: seconds of branching, or a certificate to N = 2,200
SMALL = 64  # nodes, up to which branch and bound is used


@dataclass(frozen=True, eq=False)
class Recovery:
    sides: np.ndarray  # (count, N) bool; node 0 is on the true side
    certified: (
        np.ndarray
    )  # (count,) bool: proven to be a best bisection for the estimator's weights
    unique: np.ndarray  # (count,) bool: and proven to be the only one


def check(N: int, estimator: Any, **_: Any) -> None:
    if not isinstance(estimator, str) or estimator not in ESTIMATORS:
        raise unknown("estimator", estimator, ESTIMATORS)
    if estimator == "sdp" and N > relaxation.MOST_NODES:
        raise TooLarge(
            f"the sdp estimator takes up to {relaxation.MOST_NODES} nodes, not {N}; use ml"
        )


class Estimates:
    """One estimator on one batch. Making it does the device's work; the rest is for each graph."""

    def __init__(self, graphs: GraphBatch, model: ColoredSBM, estimator: str, budget: int) -> None:
        self._N, self._estimator, self.budget = graphs.N, estimator, budget
        self._weights = ESTIMATORS[estimator](model.probabilities)
        self._device, self._colored = graphs.layout.device, graphs.colored_edges()
        if self._colored.highest > len(model.alpha):
            raise InputError(
                f"the graph has color {self._colored.highest}, "
                f"but alpha has {len(model.alpha)} entries"
            )
        bounded = self._weights.bounded()
        noise = float(np.sqrt(graphs.N / 2 * model.probabilities.sum(axis=0) @ bounded[1:] ** 2))
        self.sides = bisect(self._device, *self._colored[:2], graphs.N, bounded, noise)

    def weighted(self) -> Callable[[int], Weighted]:
        on_host = self._colored.on_host(self._device)
        return lambda index: self._weights.apply(self._N, *on_host(index))

    @property
    def needs_cpu(self) -> bool:
        return self._N <= SMALL or self._estimator == "sdp"

    def finish(self, index: int, graph: Weighted) -> Optimum:
        """The estimate, with whatever finding it has proved."""
        if self._estimator == "sdp":
            return Optimum(relaxation.rounded_relaxation(graph), False, False)
        x = np.where(self.sides[index], 1.0, -1.0)
        return (
            best_bisection(graph, x, self.budget) if self._N <= SMALL else Optimum(x, False, False)
        )


def recover(
    graphs: Any,
    alpha: Any,
    beta: Any,
    estimator: str = "ml",
    *,
    certify: bool = True,
    budget: int = BUDGET,
) -> Recovery:
    """Split each graph into two equal communities, given the model's `alpha` and `beta`."""
    batch, certify = as_batch(graphs), flag("certify", certify)
    model, budget = ColoredSBM(batch.N, alpha, beta), whole_number("budget", budget, 1)
    check(batch.N, estimator)
    certify &= budget >= 2 * certificate.cost(batch.N)
    sides, (certified, unique) = (
        np.empty((len(batch), batch.N), bool),
        np.zeros((2, len(batch)), bool),
    )

    def start(rows: slice, piece: GraphBatch) -> tuple[slice, Searches]:
        estimates = Estimates(piece, model, estimator, budget)
        sides[rows], count = estimates.sides, len(piece) if certify or estimates.needs_cpu else 0
        weighted = estimates.weighted() if count else None

        def solve(index: int, _: Window) -> Any:
            graph = weighted(index)  # type: ignore[misc]
            with ONE_BLAS_THREAD:
                found = estimates.finish(index, graph)
                if (
                    certify
                    and not found.proven
                    and certificate.proves_unique(graph, found.x, budget)
                ):
                    return Optimum(found.x, True, True)
            return found

        return rows, Searches(solve, [Window()] * count)

    pieces = batch.pieces(batch.layout.bytes_each(), "recovery")
    with contextlib.closing(one_ahead(start(*piece) for piece in pieces)) as done:  # type: ignore[type-var]
        for rows, optima in done:
            for index, (x, *proofs) in enumerate(optima, rows.start):
                sides[index], (certified[index], unique[index]) = x > 0, proofs
    return Recovery(sides == sides[:, :1], certified, unique)
