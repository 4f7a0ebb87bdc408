from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

import nx_sbm_multi as sbm
from tests.examples import CLIQUES, barbells, cliques_of
from validation.models.oracle import dynamic_limit
from validation.models.planted import DRIFT, planted

ABSENT = -1


def sampled(*regimes, each=6, size=60):
    """Return graphs and truth: a regime gives the community of each group of nodes."""
    rng = np.random.default_rng(0)
    truth = np.repeat(np.repeat(regimes, size, axis=1), each, axis=0)
    graphs = []
    for labels in truth:
        chances = planted(labels.max() + 1, 0.2, 0.015)[labels][:, labels]
        graph = nx.Graph(np.triu(rng.random(chances.shape) < chances, 1))
        graphs.append(graph.subgraph(np.flatnonzero(labels != ABSENT).tolist()).copy())
    return graphs, truth


def error_of(timeline, truth):
    assert np.array_equal(timeline.label_matrix == ABSENT, truth == ABSENT)
    return sbm.error_rate(
        truth[truth != ABSENT], timeline.label_matrix[truth != ABSENT]
    )


@pytest.mark.parametrize("k", [2, None])
@pytest.mark.parametrize("rate", [0.005, 0.02, 0.1])
def test_drift_is_followed_at_the_limit(rate, k):
    model = replace(DRIFT, moves=rate)
    sample = model.sample(1002)
    timeline = sbm.track(sample.matrices, k)
    error = error_of(timeline, sample.labels)
    assert error <= 1.1 * dynamic_limit(model, sample) + 0.001
    assert timeline.expected_error == pytest.approx(error, rel=0.2)
    assert (timeline.k, timeline.change_points) == (2, [])
    true_moves = np.count_nonzero(np.diff(sample.labels, axis=0))
    assert 0.7 * true_moves < len(timeline.moves) <= true_moves


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"persistence": 0.8},
        {"rates": [rates * (0.5 + t // 3 % 2) for t, rates in enumerate(DRIFT.rates)]},
    ],
    ids=["steady", "persistent", "swinging density"],
)
def test_without_change_track_equals_fit(changes):
    matrices = replace(DRIFT, moves=0, **changes).sample(0).matrices
    timeline = sbm.track(matrices, 2)
    assert timeline.labels == [sbm.fit(matrices, 2).labels] * 20
    assert (timeline.moves, timeline.change_points) == ([], [])


@pytest.mark.parametrize("steps", [[1], [9], [5, 18]])
def test_change_points_are_exact(steps):
    sample = replace(DRIFT, moves=dict.fromkeys(steps, 0.3)).sample(0)
    timeline = sbm.track(sample.matrices, 2)
    assert timeline.change_points == steps
    assert error_of(timeline, sample.labels) < 0.015


@pytest.mark.parametrize("k", [2, None])
def test_an_idle_node_does_not_move(k):
    graphs = barbells()
    graphs[1].remove_edges_from(list(graphs[1].edges(3)))
    timeline = sbm.track(graphs, k)
    assert timeline.labels == [CLIQUES] * 3
    assert (timeline.moves, timeline.change_points) == ([], [])


@pytest.mark.parametrize("k", [2, None])
@pytest.mark.parametrize("gap", [0, 2])
def test_regrouping(k, gap):
    before = cliques_of(range(6), range(6, 12))
    after = cliques_of(range(0, 12, 2), range(1, 12, 2))
    timeline = sbm.track([before] * 4 + [nx.empty_graph(12)] * gap + [after] * 4, k)
    assert timeline.change_points == [4 + gap]
    assert timeline.labels[: 4 + gap] == [CLIQUES] * (4 + gap)
    assert sbm.error_rate([node % 2 for node in range(12)], timeline.labels[-1]) == 0
    assert len(timeline.moves) == 6
    for snapshot, node, source, target in timeline.moves:
        assert (source, target) == (CLIQUES[node], timeline.labels[snapshot][node])


@pytest.mark.parametrize(
    ("regimes", "change_points"),
    [
        pytest.param([[0, 0, 0, 1], [0, 0, 2, 1]], [6], id="split"),
        pytest.param([[0, 0, 2, 1], [0, 0, 0, 1]], [6], id="merge"),
        pytest.param([[0, 1, ABSENT], [0, 1, 2]], [], id="birth"),
        pytest.param([[0, 1, 2], [0, 1, ABSENT]], [], id="death"),
        pytest.param([[0, 1, 2, ABSENT], [0, 1, ABSENT, 3]], [], id="replacement"),
        pytest.param([[0, 0, 0], [0, 0, 1]], [6], id="first structure"),
        pytest.param([[0, 0, 1, 2], [0, 0, 0, 2], [0, 0, 1, 2]], [6, 12], id="break"),
    ],
)
def test_ids_last_as_long_as_their_communities(regimes, change_points):
    graphs, truth = sampled(*regimes)
    timeline = sbm.track(graphs)
    assert error_of(timeline, truth) < 0.005
    assert (timeline.k, timeline.change_points) == (truth.max() + 1, change_points)


def test_thin_snapshots_are_pooled():
    graphs, _ = sampled([0, 0, 1, 1], [0, 1, 0, 1], size=25)
    rng = np.random.default_rng(0)
    parts = [np.array_split(rng.permutation(list(g.edges)), 100) for g in graphs]
    timeline = sbm.track(
        [nx.Graph(edges.tolist()) for day in parts for edges in day], 2
    )
    assert timeline.change_points == [pytest.approx(600, abs=10)]
    for day, group in ((timeline.labels[:590], 50), (timeline.labels[610:], 25)):
        pairs = [(node // group % 2, label) for x in day for node, label in x.items()]
        assert sbm.error_rate(*zip(*pairs, strict=True)) < 0.01


def test_the_table_lists_the_nodes_that_are_present():
    graphs, _ = sampled([0, 1, ABSENT], [0, 1, 2], each=2)
    timeline = sbm.track(dict(zip("abcd", graphs, strict=True)))
    assert [set(labels) for labels in timeline.confidence] == [set(g) for g in graphs]
    table = timeline.to_pandas().set_index(["snapshot", "node"])
    assert table.community["b"].to_dict() == timeline.labels[1]
    assert table.confidence["d"].to_dict() == timeline.confidence[3]
