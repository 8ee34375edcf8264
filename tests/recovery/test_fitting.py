import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy import linalg

import gpu_cd as cd
from tests.examples import Z, shared_file, special_graphs


def wrong(sides, truth):
    return min((sides != truth).sum(), (sides == truth).sum())


@pytest.mark.parametrize(
    "alpha, beta", [([8, 1], [1, 8]), ([1], [12]), ([9], [0]), ([6, 1, 2], [1, 6, 2])]
)
def test_the_sides_and_rates_are_found_without_being_given(alpha, beta):
    graphs = cd.ColoredSBM(300, alpha, beta).sample(3)
    found = cd.recover(graphs)
    assert [wrong(*pair) for pair in zip(found.sides, graphs.truth, strict=True)] == [0, 0, 0]
    assert found.placed.all() and not found.certified.any()
    for fitted, true in ((found.alpha, alpha), (found.beta, beta)):  # the counts are near Poisson
        assert (abs(fitted - true) <= Z * np.sqrt(np.array(true) * 4 / (299 * np.log(300)))).all()
    assert found.divergence == pytest.approx(cd.theory.divergence(alpha, beta), rel=0.25)


def test_unequal_sides_with_hubs():
    random = np.random.default_rng(0)
    truth, weights = np.arange(600) < 150, random.pareto(1.5, 600).clip(0, 20) + 1
    chances = np.outer(weights, weights) * np.where(truth[:, None] == truth, 0.012, 0.001)
    upper = np.triu(random.random((600, 600)) < chances, 1)
    W = (upper | upper.T) * 1
    plain = np.linalg.eigh(W - W.mean())[1][:, -1] > 0
    assert wrong(cd.recover(W).sides[0], truth) < min(15, wrong(plain, truth))


def test_nodes_that_the_data_cannot_place_are_marked():
    clique = special_graphs(6)["complete"]
    W = linalg.block_diag(clique, clique, [[0]], [[0]], [[0, 1], [1, 0]])
    W[12, [0, 6]] = W[[0, 6], 12] = 1  # as close to one side as to the other
    found = cd.recover(W)
    assert wrong(found.sides[0, :12], np.arange(12) < 6) == 0
    assert np.flatnonzero(~found.placed[0]).tolist() == [13, 14, 15]
    assert np.flatnonzero(found.confidence[0] < 0.75).tolist() == [12, 13, 14, 15]


@pytest.mark.parametrize("N", [1, 2, 3, 9])
def test_degenerate_graphs_get_an_answer(N):
    for name, W in special_graphs(N).items():
        found = cd.recover(W)
        assert found.sides.shape == found.confidence.shape == (1, N)
        assert found.placed.any() == W.any()
        if N == 9 and name in ("bipartite", "two cliques"):
            assert wrong(found.sides[0], np.arange(9) < 4) == 0


def test_political_blogs_and_the_karate_club():
    path = shared_file("networks/polblogs.gml")
    found, truth = cd.recover(path), np.array(re.findall(r"value (\d)", path.read_text())) == "1"
    placed = found.placed[0]
    assert placed.sum() == 1222 and wrong(found.sides[0][placed], truth[placed]) <= 60
    club = np.isin(range(1, 35), [*range(1, 10), 11, 12, 13, 14, 17, 18, 20, 22])
    assert wrong(cd.recover(shared_file("networks/karate.gml")).sides[0], club) <= 2


def test_the_command(cli, tmp_path):
    graphs = cd.ColoredSBM(60, [8, 1], [1, 8]).sample(1)
    W, side = graphs.to_dense()[0], {f"n{k}" for k in np.flatnonzero(graphs.truth[0])}
    rows = [
        (f"n{u}", f"n{v}", ["red", "blue"][W[u, v] - 1], 3 - 2 * int(W[u, v]))
        for u, v in np.argwhere(np.triu(W))
    ]
    pd.DataFrame(rows, columns=["source", "target", "kind", "weight"]).to_csv("g.csv", index=False)
    np.save("g.npy", W)
    for certified, *options in (
        (False, "--color", "kind"),
        (False, "--signed"),
        (True, "--signed", "--alpha", "8,1", "--beta", "1", "8"),
        (True, "--color", "kind", "--alpha", "red=8,blue=1", "--beta", "blue=8,red=1"),
    ):
        record = json.loads(cli("recover", "g.csv", *options, "--json")[1])
        assert side in map(set, record["sides"]) and record["certified"] == certified
    assert json.loads(cli("recover", "g.npy", "--alpha", "8,1", "--beta", "1,8", "--json")[1])[
        "certified"
    ]
    status, out, _ = cli(
        "recover", "g.csv", "--signed", "--nodes", 61, "--csv", "s.csv", "--html", "s.html"
    )
    assert status == 0 and "Estimated divergence" in out and "Unplaced" in out
    assert "(isolated 1),unplaced" in (tmp_path / "s.csv").read_text()
    assert "<img" in (tmp_path / "s.html").read_text()
    for cause, *options in (
        ("both --alpha and --beta", "--alpha", "3"),
        ("name one of kind, weight", "--alpha", "8,1", "--beta", "1,8"),
        ("the edges have 2 colors", "--signed", "--alpha", "8", "--beta", "1"),
        ("no rate for the color 'blue'", "--color", "kind", "--alpha", "red=8", "--beta", "red=1"),
        ("two equal sides", "--nodes", 61, "--alpha", "8", "--beta", "1"),
    ):
        status, _, err = cli("recover", "g.csv", *options)
        assert status == 2 and cause in err
