"""What a user would write without gpu_cd. Each takes a Given, and gives the calls to time."""

import functools
import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import LinearOperator, eigsh

from experiments.benchmarks.timing import optional

Calls = dict[str, Callable[[], Any]]
DENSE = 4000  # nodes, beyond which nobody would use a dense matrix


class Given:
    """One graph in each library's own form. Making those is left out of the timing."""

    def __init__(self, graphs: Any, n: int) -> None:
        starts, neighbours = graphs.layout.neighbour_lists()(0)
        self.N, self.n, self.p = graphs.N, n, float(graphs.density[0])
        ones = np.ones(len(neighbours), np.float32)
        self.S = sparse.csr_array((ones, neighbours, starts.astype(np.int32)), (self.N, self.N))
        self.ends = np.array(sparse.tril(self.S).nonzero())

    @functools.cached_property
    def W(self) -> np.ndarray:
        return self.S.toarray()

    @functools.cached_property
    def igraph(self) -> Any:
        return optional("igraph").Graph(self.N, self.ends.T)

    @functools.cached_property
    def networkit(self) -> Any:
        return optional("networkit").GraphFromCoo(tuple(self.ends.astype(np.uint64)), self.N)

    def usable(self, calls: Calls) -> Calls:
        def missing(name: str) -> bool:
            library = name.split()[0].lower()
            absent = library in ("igraph", "networkit", "networkx") and not optional(library)
            return absent or (library == "dense" and self.N > DENSE)

        return {name: call for name, call in calls.items() if not missing(name)}


def degrees(g: Given) -> Calls:
    """From an edge list or a matrix. A finished CSR matrix would hold the degrees already."""
    return {
        "NumPy bincount": lambda: np.bincount(g.ends.ravel(), minlength=g.N).var(),
        "dense NumPy": lambda: g.W.sum(axis=1).var(),
    }


def eigenvalue(g: Given, centred: bool) -> Calls:
    shift = np.float32(g.p * centred)
    operator = LinearOperator(
        g.S.shape, lambda x: g.S @ x - shift * (x.sum() - x), dtype=np.float32
    )
    solve = functools.partial(eigsh, k=1, which="LA", tol=1e-5, return_eigenvectors=False)
    return {"sparse eigsh": lambda: solve(operator), "dense eigsh": lambda: solve(g.W - shift)}


def triangles(g: Given) -> Calls:
    def with_networkit() -> Any:
        return optional("networkit").globals.ClusteringCoefficient.exactGlobal(g.networkit)

    return {
        "dense BLAS": lambda: np.vdot(g.W @ g.W.T, g.W),
        "igraph": lambda: g.igraph.transitivity_undirected(),
        "NetworKit": with_networkit,
    }


def sgnq(g: Given) -> Calls:
    def dense() -> Any:
        eta = g.W.sum(axis=1) / np.sqrt(g.W.sum())
        A = g.W - np.outer(eta, eta)
        np.fill_diagonal(A, 0)
        square = A @ A.T
        return np.vdot(square, square) - 2 * (square.diagonal() ** 2).sum() + np.vdot(A * A, A * A)

    return {"dense BLAS": dense, "SciPy's sparse W² alone": lambda: g.S @ g.S}


def tabu(g: Given) -> Calls:
    """As many swaps as search_scan makes."""

    def search() -> int:
        W, random = g.W.astype(np.int32), np.random.default_rng(0)
        inside, until = random.permutation(g.N) < g.n, np.zeros(g.N, int)
        links, best = W[inside].sum(axis=0), 0
        for move in range(min(max(6000, 16 * g.N * g.n), 300_000)):
            added = np.where(inside | (until > move), -1, links).argmax()
            links += W[added]
            dropped = np.where(inside, links, g.N).argmin()
            links -= W[dropped]
            inside[added], inside[dropped], until[dropped] = True, False, move + 5
            best = max(best, links @ inside)
        return best // 2

    return {"dense NumPy tabu search": search}


def components(g: Given) -> Calls:
    def with_networkit() -> Any:
        return optional("networkit").components.ConnectedComponents(g.networkit).run()

    return {
        "SciPy": lambda: np.bincount(
            csgraph.connected_components(g.S, connection="strong")[1]
        ).max(),
        "igraph": lambda: max(g.igraph.connected_components().sizes()),
        "NetworKit": with_networkit,
    }


def densest(g: Given) -> Calls:
    networkx = optional("networkx")
    graph = networkx and networkx.from_edgelist(g.ends.T.tolist())
    return {
        "NetworkX, one greedy pass": lambda: networkx.approximation.densest_subgraph(
            graph, 1, method="greedy++"
        )
    }


def likelihood_ratio(g: Given) -> Calls:
    """The table of sets is made once, outside the timing."""
    sets = np.fromiter(
        itertools.combinations(range(g.N), g.n), (np.int16, g.n), math.comb(g.N, g.n)
    )
    pairs = np.array([sets[:, a] * g.N + sets[:, b] for a in range(g.n) for b in range(a)], np.intp)
    flat = g.W.astype(np.uint8).ravel()
    return {"NumPy enumeration": lambda: np.bincount(flat[pairs].sum(axis=0, dtype=np.uint8))}


def communities(g: Given) -> Calls:
    """Another objective, but the search that a user would reach for."""
    return {"igraph Leiden": lambda: g.igraph.community_leiden("modularity")}


STATISTICS: dict[str, Callable[[Given], Calls]] = {
    **dict.fromkeys(("total_degree", "max_degree", "degree_variance"), degrees),
    "w2_top": functools.partial(eigenvalue, centred=False),
    "spectral": functools.partial(eigenvalue, centred=True),
    **dict.fromkeys(("triangles", "signed_triangles"), triangles),
    "sgnq": sgnq,
    "search_scan": tabu,
    "corrected_scan": communities,
    "largest_component": components,
    "clique_number": lambda g: {"igraph": lambda: g.igraph.clique_number()},
    **dict.fromkeys(("densest_subgraph", "densest_at_least"), densest),
    "likelihood_ratio": likelihood_ratio,
}
