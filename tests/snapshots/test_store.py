import pickle
import tracemalloc

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

import nx_sbm_multi as sbm

NAMES = st.sampled_from([0, 1, 2, 7, 10**12, -3, "a", "b", "1", (0, 1)])
EDGES = st.lists(st.tuples(NAMES, NAMES, st.none() | st.floats(0, 100)), min_size=1)
CLASSES = st.sampled_from([nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])


def build(kind, edges):
    return kind([(u, v, {} if w is None else {"weight": w}) for u, v, w in edges])


@given(
    st.lists(st.builds(build, CLASSES, EDGES), min_size=1),
    st.sampled_from(["weight", None]),
)
def test_the_average_equals_that_of_networkx(graphs, weight):
    mean, nodes = sbm.average_adjacency(graphs, weight=weight)
    assert set(nodes) == set().union(*graphs)
    expected = np.zeros(mean.shape)
    for graph in graphs:
        padded = graph.copy()
        padded.add_nodes_from(nodes)
        matrix = nx.to_numpy_array(padded, nodes, weight=weight)
        expected += np.maximum(matrix, matrix.T) / len(graphs)
    np.fill_diagonal(expected, 0)
    assert isinstance(mean, sp.csr_array)
    assert np.allclose(mean.toarray(), expected)
    stored, same_nodes = sbm.average_adjacency(sbm.Snapshots(graphs, weight=weight))
    assert same_nodes == nodes
    assert np.allclose(stored.toarray(), expected)


def test_matrices_and_graphs_match_by_name():
    graph = nx.Graph([("x", 2), (2, 0)])
    arcs = np.array([[5, 3, 0], [1, 0, 0], [0, 4, 0]])
    mean, nodes = sbm.average_adjacency([graph, arcs, np.ones((2, 2))])
    assert nodes == [0, 1, 2, "x"]
    assert np.allclose(
        np.triu(3 * mean.toarray()), [[0, 4, 1, 0], [0, 0, 4, 0], [0, 0, 0, 1], [0] * 4]
    )


def test_repeated_entries_of_a_matrix_add_up():
    ones = np.ones(300, np.uint8)
    mean, _ = sbm.average_adjacency(sp.coo_array((ones, (0 * ones, ones)), (2, 2)))
    assert mean.toarray().tolist() == [[0, 300], [300, 0]]


def test_averaging_takes_no_more_memory_for_more_snapshots():
    matrix = nx.to_scipy_sparse_array(nx.gnm_random_graph(2000, 10_000, seed=0))

    def peak(m):
        tracemalloc.start()
        mean, _ = sbm.average_adjacency(matrix for _ in range(m))
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert (mean != matrix).nnz == 0
        return size

    assert peak(400) < 1.2 * peak(40)


def test_slices_keep_their_own_nodes_edges_and_times():
    days = {"mon": nx.path_graph("abc"), "tue": nx.Graph([("c", "d", {"weight": 2.5})])}
    days["wed"] = nx.empty_graph("z")
    snapshots = pickle.loads(pickle.dumps(sbm.Snapshots(days)))
    assert (len(snapshots), snapshots.nodes) == (3, tuple("abcdz"))
    assert (snapshots[:0:-1].times, snapshots[1:].nodes) == (
        ("wed", "tue"),
        tuple("cdz"),
    )
    (tuesday,) = snapshots[-2].to_networkx()
    assert nx.utils.graphs_equal(tuesday, days["tue"])
    with pytest.raises(IndexError):
        snapshots[3]
    with pytest.raises(AttributeError):
        snapshots.nodes = ()


def test_later_edits_of_the_input_do_not_reach_snapshots():
    matrix = sp.csr_array(np.array([[0, 2.0], [2.0, 0]]))
    snapshots = sbm.Snapshots(matrix)
    matrix.data[:] = 9
    assert sbm.average_adjacency(snapshots)[0][0, 1] == 2
    assert sbm.average_adjacency(snapshots, weight=None)[0][0, 1] == 1
    with pytest.raises(ValueError, match="weight='calls'"):
        sbm.average_adjacency(snapshots, weight="calls")


@pytest.mark.parametrize(
    ("graphs", "message"),
    [
        ([np.eye(2), np.ones((2, 3))], r"snapshot 1: .* square"),
        ([np.eye(2, dtype=complex)], "real numbers"),
        ([np.array([[0, np.inf], [0, 0]])], r"edge \(0, 1\) has weight inf"),
        ([nx.path_graph(2), None], "snapshot 1: .* not NoneType"),
        ("edges.csv", "read_snapshots"),
        (3, "iterable"),
    ],
)
def test_bad_input_is_named(graphs, message):
    with pytest.raises(nx.NetworkXError, match=message):
        sbm.Snapshots(graphs)


def test_a_list_or_a_mask_selects_snapshots():
    snapshots = sbm.Snapshots(
        dict(zip("abc", map(nx.path_graph, (2, 3, 4)), strict=True))
    )
    assert snapshots[[2, 0]].times == ("c", "a")
    assert snapshots[np.array([True, True, False])].nodes == (0, 1, 2)


@pytest.mark.parametrize("form", [sp.csr_array, sp.csc_array])
@pytest.mark.parametrize("change", [0, 1e-3, 1, -1])
def test_one_arc_makes_a_large_sparse_matrix_directed(form, change):
    upper = np.triu(np.random.default_rng(0).random((400, 400)) < 0.2, 1) * 1.0
    upper[3, 7] = 1
    matrix = upper + upper.T
    matrix[7, 3] += change
    matrix[2, 1] = matrix[1, 2] = 5
    (graph,) = sbm.Snapshots(form(matrix)).to_networkx()
    assert graph.is_directed() == bool(change)
    np.testing.assert_array_equal(nx.to_numpy_array(graph), matrix)
