"""The optimal test of (6): the likelihood ratio, averaged over every community."""

import math
from typing import Any

import numpy as np
from scipy import special

from gpu_cd.backend.threads import checkpoint
from gpu_cd.errors import InputError, TooLarge
from gpu_cd.graphs import GraphBatch
from gpu_cd.graphs.batch import pair_count
from gpu_cd.solvers.outcome import Outcome, Solved, Window
from gpu_cd.solvers.subsets import MOST_STEPS, edge_histogram, enumeration_steps
from gpu_cd.statistics.searching import Search
from gpu_cd.statistics.statistic import null_density


def check(N: int, n: int, p0: float | None, **_: Any) -> None:
    if p0 in (0, 1):
        raise InputError(f"likelihood_ratio needs 0 < p0 < 1, not {p0}")
    if enumeration_steps(N, n) > MOST_STEPS or N > 5000:
        raise TooLarge(
            f"likelihood_ratio cannot enumerate the communities of n={n} among N={N} nodes; "
            "it reaches n=12 at N=30, 6 at N=70 and 4 at N=280"
        )


def likelihood_ratio(
    graphs: GraphBatch, n: int, p1: float, p0: float | None = None, background: float | None = None
) -> Search:
    """L itself, whose null mean is 1. `background` is the alternative's p0', if it is not p0."""
    dense, totals, densities = graphs.layout.to_dense(), graphs.edges, null_density(graphs, p0)
    inner, pairs = pair_count(n), pair_count(graphs.N)

    def log_chance(edges: Any, among: int, p: float) -> Any:
        return special.xlogy(edges, p) + special.xlog1py(among - edges, -p)

    def search(index: int, window: Window) -> Solved:
        checkpoint()
        counts, total, p = edge_histogram(dense[index], n), totals[index], densities[index]
        (inside,) = counts.nonzero()
        outside = log_chance(total - inside, pairs - inner, p if background is None else background)
        logs = log_chance(inside, inner, p1) + outside - log_chance(total, pairs, p)
        with np.errstate(over="ignore"):
            value = float(np.exp(logs + np.log(counts[inside] / math.comb(graphs.N, n))).sum())
        return Solved(*2 * [Outcome(value, value, None, True)])

    return search
