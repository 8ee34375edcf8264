import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats
from scipy.sparse.linalg import eigsh

import gpu_cd as cd
from gpu_cd.graphs.edge_lists import EdgeLists
from gpu_cd.statistics import spectra
from tests.examples import FALSE_ALARM, plausible, special_graphs
from tests.layouts import LAYOUTS, forced

probabilities = st.floats(0, 0.03) | st.floats(0, 1)


def as_scipy(graphs):
    starts, neighbours = graphs.layout.neighbour_lists()(0)
    return sparse.csr_array((np.ones(len(neighbours)), neighbours, starts), (graphs.N, graphs.N))


@given(st.integers(1, 400), probabilities, probabilities, st.integers(1, 300), st.data())
def test_both_layouts_give_the_same_graphs_and_the_same_search(N, a, b, moves, data):
    n = data.draw(st.integers(1, N))
    found = []
    for layout in LAYOUTS:
        with forced(layout):
            graphs = cd.PlantedSubgraph(N, n, min(a, b), max(a, b)).sample(2, seed=moves)
        search = cd.compute("search_scan", graphs, n=min(n, 12), moves=moves)
        lists = graphs.layout.neighbour_lists()(1)
        found.append(
            [graphs.to_dense(), graphs.truth, graphs.edges, search.value, search.members, *lists]
        )
    assert all(map(np.array_equal, *found))
    W, S = found[0][0][0], found[0][4][0]
    assert S.sum() == min(n, 12) and W[np.ix_(S, S)].sum() == 2 * found[0][3][0]


def test_both_layouts_give_the_same_table(device):
    tests, tables = ["max_degree", "spectral", "sgnq", "clique_number", "triangles"], []
    for layout, where in zip(LAYOUTS, ("cpu", device), strict=True):
        with forced(layout):
            tables.append(cd.power(cd.PlantedSubgraph(60, 8, 0.03, 0.7), tests, 20, device=where))
    pd.testing.assert_frame_equal(*tables, rtol=1e-5)


def test_ten_million_nodes_overflow_nothing():
    N, p = 10**7, 4e-9
    graphs = cd.ErdosRenyi(N, p).sample(1)
    assert plausible(graphs.edges[0], N * (N - 1) // 2, p)
    u, v = sparse.tril(as_scipy(graphs)).nonzero()
    pair_numbers = u.astype(np.int64) * (u - 1) // 2 + v
    assert stats.kstest(pair_numbers / (N * (N - 1) // 2), "uniform").pvalue > FALSE_ALARM


def test_the_smallest_probabilities_are_met():
    """At p = 1e-17, 2·10⁹ nodes have 20 edges. The edge list alone is cheap enough to make."""
    from gpu_cd.backend.cpu import CPU
    from gpu_cd.kernels.edge_lists import sample_edges

    N, count = 2 * 10**9, 3000
    ends, used = sample_edges(CPU, N, 1e-17, np.uint64(1), 0, count)
    found = ((ends[:, 0] != ends[:, 1]) & (np.arange(ends.shape[2]) < used[:, None])).sum()
    mean = count * 1e-17 * N * (N - 1) / 2
    assert (
        stats.poisson.ppf(FALSE_ALARM / 2, mean) < found < stats.poisson.isf(FALSE_ALARM / 2, mean)
    )


def test_a_large_graph_against_other_libraries_without_a_dense_matrix():
    igraph = pytest.importorskip("igraph")
    graphs = cd.PlantedSubgraph(40_000, 30, 1e-4, 1).sample(1)
    assert isinstance(graphs.layout, EdgeLists)
    W = as_scipy(graphs)
    peer = igraph.Graph(40_000, np.transpose(sparse.tril(W).nonzero()))
    expected = {
        "max_degree": peer.maxdegree(),
        "triangles": len(peer.list_triangles()),
        "largest_component": max(peer.connected_components().sizes()),
        "w2_top": eigsh(W, 1)[0][0] ** 2,
        "clique_number": 30,
        "search_scan": 435,
        "densest_subgraph": 14.5,
    }
    for measured in (False, True):  # the first round compiles
        tracemalloc.start()
        for graph in (graphs, W) if measured else ():
            found = {name: cd.compute(name, graph, n=30).value[0] for name in expected}
            assert found == pytest.approx(expected, rel=1e-5)
            assert cd.compute("sgnq", graph).value > 100
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        [cd.compute(name, graphs, n=30) for name in (*expected, "sgnq")]
    assert peak < 40_000**2 / 8 / 5
    np.testing.assert_allclose(cd.w2_spectrum(graphs, 3)[0], np.sort(eigsh(W, 3)[0] ** 2)[::-1])


def test_hubs(device):
    W = special_graphs(200)["two cliques"] | special_graphs(200)["star"][::-1, ::-1]
    with forced(EdgeLists):
        graphs = cd.GraphBatch.from_dense(W, device)
    assert cd.compute("triangles", graphs).value == np.trace(W @ W @ W) // 6
    assert np.array_equal(as_scipy(graphs).indices, W.nonzero()[1])


def test_triangles_beside_a_hub_in_the_middle_take_no_quadratic_time():
    N, hub = 10**6, 10**6 // 2
    rim = np.delete(np.arange(N), hub)
    ends = np.r_[rim, rim[1:]], np.r_[np.full(N - 1, hub), rim[:-1]]
    fan = sparse.coo_array((np.ones(2 * N - 3), ends), (N, N))
    assert cd.compute("triangles", fan + fan.T).value == N - 2


def test_repeated_eigenvalues_are_all_found():
    pieces = [special_graphs(k)["complete"] for k in (6, 6, 6, 6, 5, 5, *[2] * 1100)]
    found = cd.w2_spectrum(sparse.block_diag(pieces), k=8)[0]
    np.testing.assert_allclose(found, [25, 25, 25, 25, 16, 16, 1, 1], rtol=1e-7)
    assert not cd.w2_spectrum(cd.ErdosRenyi(3000, 0).sample(1), k=3).any()


def test_the_float64_fallback_needs_no_dense_matrix(monkeypatch):
    graphs = cd.ErdosRenyi(4000, 0.001).sample(1)
    expected = cd.compute("spectral", graphs).value
    monkeypatch.setattr(spectra, "all_eigenvalues", None)
    monkeypatch.setattr(spectra, "RESIDUAL", 0.1)
    assert cd.compute("spectral", graphs).value == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    "call, memory",
    [
        (lambda graphs: graphs.to_dense(), "9.3 GiB"),
        (cd.w2, "37.3 GiB"),
        (cd.w2_spectrum, "223.5 GiB"),
        (lambda graphs: cd.compute("relaxed_scan", graphs, n=5), "484.3 GiB"),
        (lambda graphs: cd.compute("scan", graphs, n=5), "7.0 GiB"),
    ],
)
def test_dense_work_is_refused_with_the_memory_it_would_take(call, memory):
    with pytest.raises(cd.TooLarge, match=f"stop at N=16384.*{memory}"):
        call(cd.ErdosRenyi(10**5, 1e-6).sample(1))
