"""Reads one NetworkX graph, with no Python statement run per edge."""

from array import array
from collections.abc import Callable, Iterator
from itertools import chain, compress, repeat
from operator import methodcaller
from typing import Any

import networkx as nx
import numpy as np
import scipy.sparse as sp
lazy from scipy.sparse.csgraph import connected_components

from nx_sbm_multi._types import Array, Node
from nx_sbm_multi.readers.numbering import Numbering
from nx_sbm_multi.snapshots import pairs as packed
from nx_sbm_multi.snapshots.arrays import Snapshot
from nx_sbm_multi.snapshots.edges import bad_weight, check_weights, paired, simplify
from nx_sbm_multi.snapshots.nodes import NodeIndex

# The edges of this many nodes are read together, while they are in the cache.
BATCH = 256


def read_graph(graph: nx.Graph, index: NodeIndex, weight: Any) -> Snapshot:
    """Return the edges and nodes of `graph`, numbered by `index`."""
    names, rows = list(graph._adj), list(graph._adj.values())
    if rows and type(rows[0]) is not dict:
        # The lengths in a filtered view can ignore its filter.
        copied = (lambda x: dict(x.items())) if graph.is_multigraph() else (lambda x: x)
        rows = [{node: copied(data) for node, data in row.items()} for row in rows]
    present = index.add(names)
    if any(graph._node.values()):
        for name, data in graph.nodes(data=True):
            index.attributes.setdefault(name, {}).update(data)
    degrees, target, has_attributes = _scan(
        rows,
        Numbering.of(names, present, index),
        weight is not None and not graph.is_multigraph(),
    )
    source = present.repeat(degrees)

    # An undirected graph lists each edge from both of its ends.
    wanted = source != target if graph.is_directed() else source < target
    positions = np.flatnonzero(wanted)
    source, target = source.take(positions), target.take(positions)

    def edge_at(position: int) -> tuple[Node, Node]:
        known = list(index.numbers)
        return known[source[position]], known[target[position]]

    def simple(weights: Array | None) -> tuple[Array, Array | None, Array | None]:
        if graph.is_directed():
            return paired(source, target, weights)
        return *simplify(packed.pack_ordered(source, target), weights), None

    weights = counts = None
    if graph.is_multigraph():
        bundles = list(compress(_values(rows), wanted.tobytes()))
        pairs, weights, arcs = simple(_bundle_weights(bundles, weight, edge_at))
        every_pair, counts, _ = simple(_bundle_weights(bundles, None, edge_at))
        if counts is not None and len(pairs) < len(every_pair):
            counts = counts[np.isin(every_pair, pairs)]
    else:
        if has_attributes:
            attributes = list(compress(_values(rows), wanted.tobytes()))
            weights = _weights(attributes, weight, edge_at)
        pairs, weights, arcs = simple(weights)
    in_order = arcs is None or (
        not np.logical_and(*arcs.T).any()
        and _follows_order(graph, index, present, source, target)
    )
    return Snapshot(
        pairs, weights, present, counts, arcs, _sides(graph, names), in_order
    )


def _follows_order(
    graph: nx.DiGraph, index: NodeIndex, present: Array, source: Array, target: Array
) -> bool:
    """Tell whether the arcs only list undirected edges, as in ``DiGraph(G.edges)``."""
    ranks = np.zeros(len(index), np.intp)
    ranks[present] = np.arange(len(present))
    ahead = ranks.take(source) < ranks.take(target)
    if ahead.all() or not ahead.any():
        return True

    def is_acyclic(earlier: Array, later: Array) -> bool:
        arcs = sp.csr_array((np.ones(len(later)), (earlier, later)), (len(index),) * 2)
        return bool(connected_components(arcs, connection="strong")[0] == len(index))

    if not is_acyclic(source, target):
        return False
    # Each node's predecessors were then added in that same order.
    rows = [[u for u in row if u != v] for v, row in graph.pred.items()]
    listed = np.fromiter(map(index.numbers.__getitem__, chain.from_iterable(rows)), int)
    together = np.diff(np.arange(len(rows)).repeat(list(map(len, rows)))) == 0
    return is_acyclic(
        np.r_[source, listed[:-1][together]], np.r_[target, listed[1:][together]]
    )


def _sides(graph: nx.Graph, names: list[Node]) -> Array | None:
    """Return the sides that the nodes' ``bipartite`` attribute declares."""
    if not names or "bipartite" not in graph.nodes[names[0]]:
        return None
    values = [graph.nodes[name].get("bipartite") for name in names]
    if set(values) <= {0, 1, None}:
        return np.array([-1 if x is None else x for x in values], np.int8)
    kinds = sorted(set(values) - {None}, key=str)
    if len(kinds) > 2:
        raise nx.NetworkXError(
            f"the nodes' bipartite attribute has over two values: {kinds[:3]}"
        )
    if len(kinds) < 2:
        return None
    return np.array([-1 if x is None else kinds.index(x) for x in values], np.int8)


def attribute_names(graph: nx.Graph, wanted: Any) -> set[Any]:
    """Return the names of the edge attributes, or only `wanted` if some edge has it."""
    names: set[Any] = set()
    for *_, attributes in graph.edges(data=True):
        if wanted in attributes:
            return {wanted}
        names.update(attributes)
    return names


def _values(mappings: list[dict[Any, Any]]) -> Iterator[Any]:
    return chain.from_iterable(map(dict.values, mappings))


def _scan(
    rows: list[Any], numbering: Numbering, attributes: bool
) -> tuple[Array, Array, bool]:
    """Return the degrees, the neighbours, and if some edge has wanted `attributes`."""
    degrees: list[int] = []
    keys, found = array("q"), False
    for start in range(0, len(rows), BATCH):
        batch = rows[start : start + BATCH]
        degrees += map(len, batch)
        neighbours = list(chain.from_iterable(batch))
        keys.frombytes(numbering.keys(neighbours))
        found = found or (attributes and any(_values(batch)))
    return np.array(degrees, np.intp), numbering.numbers(np.asarray(keys)), found


def _weights(
    attributes: list[Any], weight: Any, edge_at: Callable[[int], tuple[Node, Node]]
) -> Array:
    plain = not attributes or type(attributes[0]) is dict
    found = (
        list(map(dict.get, attributes, repeat(weight), repeat(1)))
        if plain
        else list(map(methodcaller("get", weight, 1), attributes))
    )
    # Unlike NumPy, the array module refuses text that looks like a number.
    converted = array("d")
    try:
        converted.extend(found)
    except TypeError, ValueError, OverflowError:
        raise bad_weight(edge_at(len(converted)), found[len(converted)]) from None
    weights = np.frombuffer(converted, np.float64)
    check_weights(weights, edge_at)
    return weights


def _bundle_weights(
    bundles: list[Any], weight: Any, edge_at: Callable[[int], tuple[Node, Node]]
) -> Array:
    """Add up the weights within each bundle of parallel edges."""
    sizes = np.fromiter(map(len, bundles), np.intp, len(bundles))
    if weight is None or not any(_values(bundles)):
        return sizes.astype(np.float64)
    owner = np.arange(len(bundles)).repeat(sizes)
    weights = _weights(list(_values(bundles)), weight, lambda at: edge_at(owner[at]))
    # Lightest first, so that rounding does not depend on the order of insertion.
    order = np.argsort(weights)
    return np.bincount(owner.take(order), weights.take(order), len(bundles))
