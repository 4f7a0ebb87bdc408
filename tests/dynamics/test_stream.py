import pickle
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

import nx_sbm_multi as sbm
from tests.examples import CLIQUES, barbells, cliques_of
from validation.models.planted import DRIFT, PLANTED


def replay(matrices, **options):
    """Return the labels after each update, as an m × N array."""
    stream = sbm.Stream(**options)
    return np.array([list(stream.update(matrix).values()) for matrix in matrices])


@pytest.mark.filterwarnings("ignore::nx_sbm_multi.NoStructureWarning")
@pytest.mark.parametrize(
    "model",
    [
        replace(PLANTED["sparse"], rates=PLANTED["sparse"].rates * 2),
        replace(PLANTED["five"], rates=PLANTED["five"].rates),
        replace(DRIFT, moves=0, persistence=0.8),
    ],
    ids=["sparse", "five", "persistent"],
)
def test_keeping_everything_is_as_good_as_fit(model):
    sample = model.sample(0)
    streamed = sbm.error_rate(sample.labels[0], replay(sample.matrices, k=model.k)[-1])
    fitted = sbm.error_rate(sample.truth, sbm.fit(sample.matrices, model.k).labels)
    assert streamed <= 1.1 * fitted + 0.005


@pytest.mark.parametrize("moves", [0.02, {8: 0.3}])
def test_forgetting_follows_change_under_the_same_ids(moves):
    sample = replace(DRIFT, moves=moves).sample(0)
    settled = [5, 6, 7, 12, 13, 19]
    truth = sample.labels[settled].ravel()
    forgetting = sbm.error_rate(
        truth, replay(sample.matrices, half_life=2)[settled].ravel()
    )
    keeping = sbm.error_rate(truth, replay(sample.matrices)[settled].ravel())
    assert forgetting < 0.04 < keeping


def test_a_full_regrouping_is_found():
    stream = sbm.Stream(half_life=2)
    for graph in barbells(20) + [cliques_of(range(0, 12, 2), range(1, 12, 2))] * 6:
        labels = stream.update(graph)
    assert sbm.error_rate([node % 2 for node in range(12)], labels) == 0


def test_ids_stay_when_newcomers_make_the_other_community_larger():
    stream = sbm.Stream()
    assert stream.update(nx.Graph()) == {}
    assert stream.update(barbells()[0]) == CLIQUES
    labels = stream.update(cliques_of([*range(8, 12), *"abcdef"]))
    assert labels == CLIQUES | dict.fromkeys("abcdef", 1)


def test_a_rejected_snapshot_changes_nothing():
    stream = sbm.Stream(half_life=3)
    stream.update(barbells()[0])
    before = pickle.dumps(stream)
    for bad in (nx.Graph([("new", 0, {"weight": np.nan})]), barbells(2), "graph"):
        with pytest.raises((nx.NetworkXError, ValueError)):
            stream.update(bad)
        assert pickle.dumps(stream) == before


def test_memory_is_flat_even_as_nodes_turn_over():
    stream, sizes = sbm.Stream(half_life=2), []
    for t in range(1000, 1200):
        nodes = range(2 * t, 2 * t + 40)
        labels = stream.update(cliques_of(nodes[::2], nodes[1::2]))
        assert all(label == node % 2 for node, label in labels.items())
        sizes.append(len(pickle.dumps(stream)))
    assert sizes[-1] < 1.02 * sizes[30]


@pytest.mark.parametrize("half_life", [0, -1, "3", float("nan")])
def test_half_life_must_be_positive(half_life):
    with pytest.raises(ValueError, match="half_life"):
        sbm.Stream(half_life=half_life)


def test_k_may_change_and_no_id_is_reused():
    two = cliques_of(range(20), range(20, 32))
    three = cliques_of(range(12), range(12, 20), range(20, 32))
    stream, seen = sbm.Stream(None, half_life=1), []
    for graph in (two, three, two, three):
        for _ in range(8):
            labels = stream.update(graph)
        seen.append([labels[node] for node in (0, 12, 20)])
        assert stream.structure_found
        assert min(stream.confidence[node] for node in graph) > 0.9
    assert seen == [[0, 0, 1], [0, 2, 1], [0, 0, 1], [0, 3, 1]]


def test_noise_is_one_community():
    stream = sbm.Stream(None)
    for seed in range(6):
        labels = stream.update(nx.gnp_random_graph(150, 0.04, seed=seed))
    assert (set(labels.values()), stream.structure_found) == ({0}, False)


@pytest.mark.filterwarnings("ignore::nx_sbm_multi.NoStructureWarning")
def test_confidence_is_calibrated():
    sample, stream = PLANTED["sparse"].sample(0), sbm.Stream()
    for matrix in sample.matrices:
        error = sbm.error_rate(sample.truth, stream.update(matrix))
    expected = 1 - np.mean(list(stream.confidence.values()))
    assert expected == pytest.approx(error, rel=0.15)


def test_labels_whose_evidence_has_faded_are_a_guess():
    stream = sbm.Stream(None, half_life=0.1)
    stream.update(nx.barbell_graph(8, 0))
    assert len(set(stream.update(nx.empty_graph(16)).values())) == 2
    assert set(stream.confidence.values()) == {0.5}
