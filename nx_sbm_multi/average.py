"""The mean adjacency matrix, in memory that does not grow with the snapshot count."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from nx_sbm_multi._types import Array, Graphs, Node
from nx_sbm_multi.container import Snapshots, named_arrays
from nx_sbm_multi.readers.bags import is_bag, map_partitions, tree_reduce
from nx_sbm_multi.readers.convert import portable_names, read_each, require_nodes
from nx_sbm_multi.snapshots import pairs as packed
from nx_sbm_multi.snapshots.arrays import Snapshot, join_weights
from nx_sbm_multi.snapshots.edges import refuse_negative
from nx_sbm_multi.snapshots.nodes import NodeIndex
from nx_sbm_multi.snapshots.sums import gathered

# Snapshots wait to be merged until they hold this many times the pairs of the
# running sum, or of one snapshot: memory stays bounded and merging stays linear.
BACKLOG_FACTOR = 8
MIN_BACKLOG = 32_768
# What a waiting snapshot costs beyond its edges, in pairs.
SNAPSHOT_OVERHEAD = 512

NamedSum = tuple[Array, Array, int, Sequence[Node]]
"""A `running_sum` with its node names, as Dask workers pass it on."""


def average_adjacency(
    graphs: Graphs, *, weight: Any = "weight"
) -> tuple[sp.csr_array, list[Node]]:
    """Return the mean adjacency matrix of the snapshots, and its node order.

    The matrix is symmetric and its diagonal is empty: self-loops are dropped,
    and of two opposite arcs the heavier counts. A Dask bag of graphs is summed
    on its workers.

    Examples
    --------
    >>> import networkx as nx
    >>> mean, nodes = average_adjacency([nx.path_graph("abc"), nx.path_graph("ab")])
    >>> nodes
    ['a', 'b', 'c']
    >>> mean.toarray()
    array([[0. , 1. , 0. ],
           [1. , 0. , 0.5],
           [0. , 0.5, 0. ]])
    """
    upper, nodes = average_upper(graphs, weight)
    return upper + upper.T, list(nodes)


def average_upper(
    graphs: Graphs, weight: Any, signed: bool = True
) -> tuple[sp.csr_array, Sequence[Node]]:
    """Return the upper triangle of the mean adjacency matrix, and its node order."""
    if isinstance(graphs, Snapshots):
        arrays, nodes, _ = named_arrays(graphs, weight)
        n_snapshots = len(arrays)
        for t in range(n_snapshots if arrays.is_signed and not signed else 0):
            refuse_negative(arrays[t], lambda: nodes)
        pairs, totals, _ = running_sum(arrays[t] for t in range(n_snapshots))
    else:
        index = NodeIndex()
        if is_bag(graphs):
            sums = map_partitions(
                graphs, partial(_sum_graphs, weight=weight, signed=signed)
            )
            pairs, totals, n_snapshots, names = tree_reduce(sums, _add_sums)
            index.add(names)
        else:
            pairs, totals, n_snapshots = running_sum(
                read_each(graphs, index, weight, signed)
            )
        require_nodes(n_snapshots, len(index))
        nodes, places = index.sorted()
        if places is not None:
            pairs, totals = packed.merge(packed.renumber(pairs, places), totals)
    totals /= n_snapshots
    return packed.upper_triangle(pairs, totals, len(nodes)), nodes


def _sum_graphs(graphs: Graphs, weight: Any, signed: bool) -> NamedSum:
    index = NodeIndex()
    return *running_sum(read_each(graphs, index, weight, signed)), portable_names(index)


def _add_sums(sums: Iterable[NamedSum]) -> NamedSum:
    index, parts, n_snapshots = NodeIndex(), [], 0
    for pairs, totals, count, names in sums:
        numbers = index.add(names)
        parts.append(Snapshot(packed.renumber(pairs, numbers), totals, numbers))
        n_snapshots += count
    pairs, totals, _ = running_sum(parts)
    return pairs, totals, n_snapshots, portable_names(index)


def running_sum(snapshots: Iterable[Snapshot]) -> tuple[Array, Array, int]:
    """Return the sorted, distinct pairs, their total weights and the snapshot count."""
    nobody, n_snapshots = np.empty(0, np.int32), 0

    def counted(snapshot: Snapshot) -> Snapshot:
        nonlocal n_snapshots
        n_snapshots += 1
        return Snapshot(snapshot.pairs, snapshot.weights, nobody)

    def merged(waiting: list[Snapshot]) -> Snapshot:
        pairs = np.concatenate([np.empty(0, np.int64), *(x.pairs for x in waiting)])
        return Snapshot(*packed.merge(pairs, join_weights(waiting)), nobody)

    def size(snapshot: Snapshot) -> int:
        return len(snapshot.pairs) + SNAPSHOT_OVERHEAD

    total = merged(
        gathered(map(counted, snapshots), size, merged, MIN_BACKLOG, BACKLOG_FACTOR)
    )
    assert total.weights is not None
    return total.pairs, total.weights, n_snapshots
