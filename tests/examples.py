"""Graphs for tests, made without the product's sampler, and the suite's false-alarm rate."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import strategies as st
from scipy import stats

FALSE_ALARM = 1e-4  # of each statistical assertion, were its seed chosen afresh
Z = stats.norm.isf(FALSE_ALARM / 2)
ROOT = Path(__file__).parents[1]


def shared_file(name):
    path = ROOT.parent / "shared" / name
    if not path.exists():
        pytest.skip("the public networks are not here")
    return path


def plausible(successes, trials, p):
    return stats.binomtest(int(successes), int(trials), p).pvalue > FALSE_ALARM


def random_graph(N, p, seed):
    upper = np.triu(np.random.default_rng(seed).random((N, N)) < p, 1)
    return (upper | upper.T).astype(int)


def from_edges(N, edges):
    W = np.zeros((N, N), int)
    for u, v in edges:
        W[u, v] = W[v, u] = 1
    return W


def special_graphs(N):
    nodes = np.arange(N)
    half, complete = nodes < N // 2, 1 - np.eye(N, dtype=int)
    return {
        "empty": 0 * complete,
        "complete": complete,
        "star": from_edges(N, [(0, v) for v in range(1, N)]),
        "path": from_edges(N, [(v - 1, v) for v in range(1, N)]),
        "cycle": from_edges(N, [(v - 1, v) for v in range(N)]) * complete,
        "bipartite": (half[:, None] != half).astype(int),
        "two cliques": (half[:, None] == half) * complete,
    }


def graphs(sizes):
    densities = st.sampled_from([0, 0.02, 0.1, 0.3, 0.5, 0.8, 0.97, 1])
    return st.builds(random_graph, sizes, densities, st.integers(0, 2**32))


def reference(name):
    """The cases in tests/reference, each with its adjacency matrix as "W"."""
    cases = json.loads((ROOT / "tests" / "reference" / name).read_text())
    return [
        pytest.param(case | {"W": from_edges(case["N"], case["edges"])}, id=case["name"])
        for case in cases
    ]


def chung_lu(N, mean_degree, seed, n=0, p1=0):
    """Degrees with a power-law tail of exponent 2.3. The first n nodes get density p1 or more."""
    random = np.random.default_rng(seed)
    weights = random.permutation((np.arange(N) + 3.0) ** (-1 / 1.3))
    chances = np.outer(weights, weights) * mean_degree * N / weights.sum() ** 2
    chances[:n, :n] = np.maximum(chances[:n, :n], p1)
    upper = np.triu(random.random((N, N)) < chances, 1)
    return (upper | upper.T).astype(int)
