"""What users run today. Each takes graphs or matrices, and returns labels."""

import networkx as nx
import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import eigsh
from sklearn.cluster import KMeans
from sknetwork.clustering import Louvain
from sknetwork.embedding import Spectral
lazy import igraph
lazy import leidenalg
lazy import networkit
lazy from infomap import Infomap


def summed(graphs):
    if not isinstance(graphs[0], nx.Graph):
        return sum(graphs)
    nodes = list(graphs[0])
    return sum(nx.to_scipy_sparse_array(graph, nodes, dtype=float) for graph in graphs)


def clustered(points, k):
    return KMeans(k, n_init=1, random_state=0).fit_predict(points)


def recipe(graphs, k=2):
    """Sum the snapshots and call ARPACK; halve at the median, or run k-means."""
    vectors = eigsh(summed(graphs), k, which="LA")[1]
    return vectors[:, 0] > np.median(vectors[:, 0]) if k == 2 else clustered(vectors, k)


def scikit_network(graphs, k=2):
    """Regularised spectral embedding of the sum."""
    points = Spectral(k - 1, regularization=1).fit_transform(
        sp.csr_matrix(summed(graphs))
    )
    return points[:, 0] > 0 if k == 2 else clustered(points, k)


def louvain(graphs):
    """scikit-network's compiled Louvain on the sum; it chooses k itself."""
    return Louvain(random_state=0).fit_predict(sp.csr_matrix(summed(graphs)))


def networkx_louvain(graphs):
    """NetworkX's Louvain on the sum."""
    found = nx.community.louvain_communities(
        nx.from_scipy_sparse_array(summed(graphs)), seed=0
    )
    labels = {node: label for label, nodes in enumerate(found) for node in nodes}
    return list(map(labels.get, range(len(labels))))


def leiden(matrices):
    """igraph's Leiden on the sum: modularity, two iterations."""
    upper = sp.triu(summed(matrices))
    # Lists of Python ints are the quickest way into igraph.
    edges = zip(upper.row.tolist(), upper.col.tolist(), strict=True)
    graph = igraph.Graph(upper.shape[0], list(edges))
    weights = upper.data.tolist()
    return graph.community_leiden("modularity", weights, n_iterations=2).membership


def plm(matrices):
    """NetworKit's parallel Louvain on the sum."""
    upper = sp.triu(summed(matrices))
    ends = upper.row.astype(np.uint64), upper.col.astype(np.uint64)
    graph = networkit.GraphFromCoo((upper.data, ends), upper.shape[0], weighted=True)
    return networkit.community.PLM(graph).run().getPartition().getVector()


def infomap(matrices):
    """Two-level Infomap on the sum."""
    upper = sp.triu(summed(matrices))
    method = Infomap(two_level=True, silent=True, seed=1)
    method.add_links(np.column_stack([upper.row, upper.col, upper.data]))
    modules = method.run().modules()
    return [modules.get(node, 0) for node in range(upper.shape[0])]


def igraphs(matrices):
    graphs = []
    for matrix in matrices:
        graphs.append(
            igraph.Graph(matrix.shape[0], np.transpose(sp.triu(matrix).nonzero()))
        )
        graphs[-1].vs["id"] = range(matrix.shape[0])
    return graphs


def leiden_temporal(graphs):
    """Multislice modularity with its defaults, on the result of `igraphs`."""
    kind = leidenalg.ModularityVertexPartition
    return np.array(leidenalg.find_partition_temporal(graphs, kind, seed=0)[0])
