"""Large graphs, whose nodes are numbered by their hashes, against NetworkX."""

import networkx as nx
import numpy as np
import pytest

import nx_sbm_multi as sbm
from nx_sbm_multi.readers.numbering import MIN_HASHED_NODES

SIZE = 2 * MIN_HASHED_NODES
NAMINGS = {
    "text": "node {}".format,
    "tuples": lambda i: divmod(i, 50),
    "far apart": lambda i: i << 70,
    "mixed": lambda i: [i, str(i), i + 0.5, np.int64(i)][i % 4],
    # Python gives -1 and -2 one hash.
    "equal hashes": lambda i: -i,
}


@pytest.mark.parametrize("kind", [nx.Graph, nx.MultiGraph])
@pytest.mark.parametrize("name", NAMINGS.values(), ids=NAMINGS)
def test_any_names_give_the_mean_that_networkx_gives(name, kind):
    rng, graphs = np.random.default_rng(0), []
    for size in (SIZE, SIZE - 500):
        # Each mention of a node is a new object, and each graph has its own order.
        graphs.append(kind())
        graphs[-1].add_weighted_edges_from(
            (name(u), name(v), u + v)
            for u, v in rng.integers(size, size=(4 * size, 2)).tolist()
            if u != v
        )
    mean, nodes = sbm.average_adjacency(graphs)
    for graph in graphs:
        graph.add_nodes_from(nodes)
    expected = sum(nx.to_scipy_sparse_array(graph, nodes) for graph in graphs) / 2
    assert (mean != expected).nnz == 0
