"""The one way in: any graphs or matrices become numbered snapshots, in one pass."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from functools import partial
from itertools import chain, count
from typing import Any

import networkx as nx
import numpy as np

from nx_sbm_multi._types import Graphs, Node
from nx_sbm_multi.readers.bags import is_bag, map_partitions
from nx_sbm_multi.readers.graphs import attribute_names, read_graph
from nx_sbm_multi.readers.matrices import is_matrix, read_matrix, unstacked
from nx_sbm_multi.snapshots.arrays import Snapshot
from nx_sbm_multi.snapshots.edges import refuse_negative
from nx_sbm_multi.snapshots.nodes import NodeIndex


def read_each(
    graphs: Graphs, index: NodeIndex, weight: Any, signed: bool = True, first: int = 0
) -> Iterator[Snapshot]:
    """Read `graphs` lazily, holding none of them after its turn.

    Errors count the snapshots from `first`.
    """
    if callable(weight):
        raise ValueError("weight must name an edge attribute, or be None")
    if is_bag(graphs):
        return _read_bag(graphs, index, weight)
    if isinstance(graphs, nx.Graph) or is_matrix(graphs):
        graphs = [graphs]
    elif isinstance(graphs, np.ndarray) and graphs.ndim == 3:
        graphs = unstacked(graphs)
    elif isinstance(graphs, Mapping):
        graphs = graphs.values()
    elif isinstance(graphs, str | os.PathLike):
        raise nx.NetworkXError(
            "expected graphs or matrices: read files with read_snapshots()"
        )
    elif not isinstance(graphs, Iterable):
        raise nx.NetworkXError(
            f"expected an iterable of graphs or matrices, not {type(graphs).__name__}"
        )

    names: set[Any] = set()
    heights: set[int] = set()
    weighed = False

    def read(graph: Any, position: int) -> Snapshot:
        nonlocal weighed
        try:
            snapshot = read_one(graph, index, weight)
            if (
                snapshot.sides is not None
                and is_matrix(graph)
                and not hasattr(graph, "columns")
            ):
                heights.add(graph.shape[0])
            if len(heights) > 1:
                raise nx.NetworkXError(
                    "two-mode matrices with no names must have the same rows, "
                    f"but some have {min(heights)} and some {max(heights)}"
                )
            if not signed:
                refuse_negative(snapshot, lambda: list(index.numbers))
        except nx.NetworkXError as error:
            raise nx.NetworkXError(f"snapshot {position}: {error}") from None
        if weight not in (None, "weight", *names) and isinstance(graph, nx.Graph):
            names.update(attribute_names(graph, weight))
            weighed |= bool(len(snapshot.pairs))
        return snapshot

    def check_name() -> Iterator[Snapshot]:
        if weighed and weight not in names:
            listed = ", ".join(sorted(map(repr, names))) or "none"
            raise ValueError(
                f"no edge has the attribute {weight!r}; they have: {listed}"
            )
        yield from ()

    return chain(map(read, graphs, count(first)), check_name())


def _read_bag(bag: Any, index: NodeIndex, weight: Any) -> Iterator[Snapshot]:
    """Convert the graphs of a Dask bag on its workers, so that only arrays travel."""
    for parts, names in map_partitions(
        bag, partial(_read_all, weight=weight)
    ).compute():
        numbers = index.add(names)
        yield from (part.renumbered(numbers) for part in parts)


def _read_all(graphs: Graphs, weight: Any) -> tuple[list[Snapshot], Sequence[Node]]:
    index = NodeIndex()
    return list(read_each(graphs, index, weight)), portable_names(index)


def portable_names(index: NodeIndex) -> Sequence[Node]:
    """Return the names in the order of their numbers, to send to another process."""
    if index.is_range:
        return range(len(index))
    names = list(index.numbers)
    for kind, name in dict(zip(map(type, names), names, strict=True)).items():
        if copy(name) != name:
            raise ValueError(
                f"a copy of a {kind.__name__} node does not equal it, so Dask workers "
                "cannot match nodes: name them by text, numbers or tuples"
            )
    return names


def read_one(graph: Any, index: NodeIndex, weight: Any) -> Snapshot:
    """Read one graph or matrix."""
    if isinstance(graph, nx.Graph):
        return read_graph(graph, index, weight)
    if not is_matrix(graph):
        raise nx.NetworkXError(
            "expected a NetworkX graph, or a SciPy, NumPy or pandas matrix, "
            f"not {type(graph).__name__}"
        )
    return read_matrix(graph, index, weight is not None)


def require_nodes(n_snapshots: int, n_nodes: int) -> None:
    """Raise if there is nothing to partition."""
    if not n_snapshots:
        raise nx.NetworkXPointlessConcept(
            "no snapshots: pass at least one graph (a generator can be read only once)"
        )
    if not n_nodes:
        raise nx.NetworkXPointlessConcept("the snapshots have no nodes")
