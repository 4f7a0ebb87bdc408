"""One contract over every way of getting a partition."""

import os
import subprocess
import sys
import weakref

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp

import nx_sbm_multi as sbm
from tests.examples import CLIQUES, barbells, shuffled, two_blocks


def streamed(graphs, k=2, **options):
    stream = sbm.Stream(k, **options)
    for graph in graphs:
        labels = stream.update(graph)
        del graph
    return labels


def tracked(graphs, k=2, **options):
    labels = sbm.track(graphs, k, **options).labels
    return {node: label for snapshot in labels for node, label in snapshot.items()}


METHODS = {
    "auto": sbm.spectral_partition,
    "plain": lambda *args, **kw: sbm.spectral_partition(*args, method="plain", **kw),
    "fit": lambda graphs, k=2, **options: sbm.fit(graphs, k, **options).labels,
    "track": tracked,
    "stream": streamed,
}
any_structure = pytest.mark.filterwarnings("ignore::nx_sbm_multi.NoStructureWarning")


@pytest.fixture(params=METHODS)
def partition(request):
    return METHODS[request.param]


@pytest.fixture(params=[name for name in METHODS if name != "plain"])
def robust(request):
    """The methods that do not insist on equal halves."""
    return METHODS[request.param]


def test_insertion_order_changes_nothing(partition):
    graphs, truth = two_blocks()
    rng = np.random.default_rng(0)
    labels = partition([shuffled(graph, rng) for graph in graphs])
    assert labels == partition(graphs) == truth


@any_structure
def test_insertion_order_does_not_break_ties(partition):
    rng = np.random.default_rng(0)
    found = [partition([shuffled(nx.cycle_graph(12), rng)]) for _ in range(5)]
    assert all(labels == found[0] for labels in found)


def test_every_process_agrees():
    program = """if True:
        import hashlib, networkx as nx, numpy as np, nx_sbm_multi as sbm
        graphs, _ = sbm.sample_snapshots([700] * 3, 1e-3 + 2.5e-3 * np.eye(3), 4)
        named = [nx.relabel_nodes(graph, "n{}".format) for graph in graphs]
        views = [graph.subgraph(set(list(graph)[::3])) for graph in named]
        p = 2e-5 + 8e-5 * np.eye(2)
        large, _ = sbm.sample_snapshots([50_000] * 2, p, 4, compact=True)
        results = [sbm.fit(named).labels, sbm.track(named, 3).labels]
        for graphs in (views, large):
            results.append(sbm.spectral_partition(graphs))
            results.append(sbm.spectral_partition(graphs, method="plain"))
        print(hashlib.sha256(repr(results).encode()).hexdigest())
    """
    digests = {
        subprocess.check_output(
            [sys.executable, "-W", "ignore", "-c", program],
            env=os.environ | {"PYTHONHASHSEED": value, "OPENBLAS_NUM_THREADS": value},
        )
        for value in "123"
    }
    assert len(digests) == 1


def test_node_sets_may_differ(partition):
    graphs = barbells()
    graphs[0].remove_node(0)
    graphs[2].remove_node(11)
    assert sbm.error_rate(CLIQUES, partition(graphs)) == 0


def test_any_hashable_is_a_name(partition):
    names = [(0, 1), (0, "a"), frozenset({1, 2}), object(), 1, "1"]
    names += [2.5, frozenset({3}), b"x", object(), -7, "007"]
    labels = partition(
        [nx.relabel_nodes(g, dict(enumerate(names))) for g in barbells()]
    )
    assert set(labels) == set(names)
    assert sbm.error_rate([set(names[:6]), set(names[6:])], labels) == 0


def test_a_lone_node_leaves_the_rest_alone(partition):
    graphs = barbells()
    graphs[1].add_node(12)
    labels = partition(graphs)
    assert sbm.error_rate(CLIQUES, labels) == 0
    assert labels[12] in (0, 1)


def test_a_detached_edge_is_no_community(robust):
    graphs, truth = two_blocks()
    for graph in graphs:
        graph.add_edge(60, 61)
    assert sbm.error_rate(truth, robust(graphs)) == 0


@pytest.mark.parametrize("size", [6, 150])
def test_equal_components_are_told_apart(partition, size):
    graph = nx.barbell_graph(size, 0)
    graph.remove_edge(size - 1, size)
    assert partition([graph] * 3) == {node: node // size for node in graph}


@any_structure
@pytest.mark.parametrize(
    "graph",
    [
        nx.Graph([(0, 1), (0, 2), (0, 3), (3, 4), (3, 5)]),
        nx.path_graph(2),
        nx.complete_graph(12),
        nx.complete_graph(130),
        nx.star_graph(11),
        nx.star_graph(400),
        nx.random_regular_graph(5, 12, seed=0),
        nx.random_regular_graph(5, 300, seed=0),
    ],
    ids=str,
)
def test_degenerate_spectra_get_an_answer(partition, graph):
    labels = partition([graph])
    assert set(labels) == set(graph)
    assert set(labels.values()) == {0, 1}


@pytest.mark.parametrize("name", ["auto", "plain", "fit", "track"])
def test_nothing_to_partition_is_an_error(name):
    with pytest.raises(nx.NetworkXPointlessConcept, match="no snapshots"):
        METHODS[name]([])
    with pytest.raises(nx.NetworkXPointlessConcept, match="no nodes"):
        METHODS[name]([nx.Graph()])
    with pytest.raises(ValueError, match="k=13"):
        METHODS[name](barbells(), 13)


@pytest.mark.parametrize("k", [0, -1, 2.5, "2", True])
def test_k_must_be_a_whole_number(partition, k):
    with pytest.raises(ValueError, match="k must be a whole number"):
        partition(barbells(), k)


def test_no_edges_is_no_structure(partition):
    with pytest.warns(sbm.NoStructureWarning):
        assert set(partition([nx.empty_graph(5)] * 2)) == set(range(5))


@pytest.mark.parametrize("empty", [nx.Graph(), nx.empty_graph(12)], ids=str)
def test_an_empty_snapshot_is_harmless(partition, empty):
    assert partition([*barbells(), empty]) == CLIQUES


def with_wide_indices(dense):
    matrix = sp.csr_array(dense)
    matrix.indices = matrix.indices.astype(np.int64)
    matrix.indptr = matrix.indptr.astype(np.int64)
    return matrix


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint8, int, np.float32, float])
@pytest.mark.parametrize(
    "container",
    [
        sp.csr_array,
        sp.csr_matrix,
        sp.csc_array,
        sp.coo_array,
        np.array,
        with_wide_indices,
    ],
)
def test_number_types(container, dtype):
    dense = nx.to_numpy_array(barbells()[0])
    matrix = container(dense.astype(dtype))
    for method in METHODS.values():
        assert method([matrix] * 3) == CLIQUES
    assert np.array_equal(sbm.average_adjacency([matrix] * 300)[0].toarray(), dense)


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph])
@pytest.mark.parametrize("bad", [float("nan"), float("inf"), "2", None])
def test_a_bad_weight_is_named(partition, kind, bad):
    graphs = [kind(graph) for graph in barbells()]
    graphs[1].add_edge(2, 9, weight=bad)
    with pytest.raises(nx.NetworkXError, match=r"snapshot 1: edge \(2, 9\) has weight"):
        partition(graphs)
    assert partition(graphs, weight=None) == CLIQUES


@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
def test_weights_alone_can_show_communities(partition, scale):
    graph = nx.complete_graph(8)
    for u, v, data in graph.edges(data=True):
        data["calls"] = scale * (0.1 if (u + v) % 2 else 10)
    assert partition([graph], weight="calls") == {node: node % 2 for node in graph}


@pytest.mark.parametrize(
    "convert",
    [
        lambda graph: nx.DiGraph(list(graph.edges)),
        nx.MultiGraph,
        nx.MultiDiGraph,
        lambda graph: nx.compose(graph, nx.path_graph(20)).subgraph(range(12)),
        lambda graph: nx.MultiDiGraph(graph).to_undirected(as_view=True),
        nx.freeze,
    ],
)
def test_graph_classes(partition, convert):
    assert partition([convert(graph) for graph in barbells()]) == CLIQUES


def test_a_generator_is_read_one_graph_at_a_time(partition):
    alive = []

    def fresh():
        assert not any(reference() for reference in alive[-2:])
        graph = nx.barbell_graph(6, 0)
        graph.__dict__.pop("edges", None)
        alive.append(weakref.ref(graph))
        return graph

    copies = 50 if partition is streamed else 1000
    assert partition(fresh() for _ in range(copies)) == CLIQUES
    assert len(alive) == copies


def test_inputs_and_global_random_state_are_left_alone(partition):
    graphs, _ = two_blocks()
    repeated = sp.coo_array(([1, 1, 0], ([1, 1, 2], [0, 0, 3])), shape=(60, 60))
    before = [nx.to_dict_of_dicts(graph.copy()) for graph in graphs]
    state = np.random.get_bit_generator().state["state"]["pos"]
    partition([*graphs, repeated], seed=np.int64(3))
    assert [nx.to_dict_of_dicts(graph) for graph in graphs] == before
    assert repeated.data.tolist() == [1, 1, 0]
    assert np.random.get_bit_generator().state["state"]["pos"] == state
