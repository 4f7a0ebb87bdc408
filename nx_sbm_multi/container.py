"""`Snapshots`: the arrays together with their node names and times."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import networkx as nx
import numpy as np

from nx_sbm_multi._types import Graphs, Node
from nx_sbm_multi.limits import MAX_EDGES, MAX_SNAPSHOTS, refuse_above
from nx_sbm_multi.readers.convert import read_each, require_nodes
from nx_sbm_multi.readers.matrices import is_matrix
from nx_sbm_multi.snapshots import pairs as packed
from nx_sbm_multi.snapshots.arrays import SnapshotArrays
from nx_sbm_multi.snapshots.edges import listed, run_one_way
from nx_sbm_multi.snapshots.nodes import NodeIndex
from nx_sbm_multi.snapshots.stack import Stack
lazy from nx_sbm_multi.readers.tables.frames import read_frame


class Snapshots:
    """Snapshots of one network in compact, immutable form: convert once, use often.

    Parameters
    ----------
    graphs : iterable of graphs or matrices, or one of them
        Read once, so a generator will do. The keys of a dict become `times`.
    weight : str or None
        The edge attribute that holds weights. Missing means 1; None ignores them.

    Examples
    --------
    >>> import networkx as nx
    >>> days = Snapshots([nx.path_graph("abc"), nx.path_graph("bcd")])
    >>> len(days), days.nodes, days[1:].nodes
    (2, ('a', 'b', 'c', 'd'), ('b', 'c', 'd'))
    """

    __slots__ = ("_arrays", "_attributes", "_nodes", "_times", "_weight")
    _arrays: SnapshotArrays
    _attributes: dict[Node, dict[Any, Any]]
    """Those of the nodes that have any; a later snapshot's replace an earlier one's."""
    _nodes: Sequence[Node]
    _times: Sequence[Any]
    _weight: Any

    def __init__(self, graphs: Graphs, *, weight: Any = "weight") -> None:
        if isinstance(graphs, Snapshots):
            self._fill(
                graphs._weighted_by(weight), graphs._nodes, graphs._times, weight
            )
            self._attributes = graphs._attributes
        else:
            self._read(graphs, weight)

    @classmethod
    def _numbered_from(cls, first: int, graphs: Graphs, weight: Any) -> Self:
        """Read `graphs`, counting them from `first` in errors."""
        if isinstance(graphs, Snapshots):
            return cls(graphs, weight=weight)
        snapshots = cls.__new__(cls)
        snapshots._read(graphs, weight, first)
        return snapshots

    def _read(self, graphs: Graphs, weight: Any, first: int = 0) -> None:
        index = NodeIndex()
        parts, n_edges = [], 0
        for part in read_each(graphs, index, weight, first=first):
            parts.append(part)
            n_edges += len(part.pairs)
            refuse_above(MAX_SNAPSHOTS, len(parts), "snapshots", "use wider windows")
            refuse_above(MAX_EDGES, n_edges, "edges", "use fewer snapshots")
        require_nodes(len(parts), 1)
        arrays = Stack.join(parts, len(index))
        nodes, places = index.sorted()
        if places is not None:
            arrays = arrays.renumbered(places, len(nodes))
        # Arcs that only follow the order of the nodes, as listed or sorted, carry none.
        if arrays.arcs is not None and (
            all(part.in_order for part in parts) or run_one_way(arrays.arcs)
        ):
            arrays = replace(arrays, arcs=None)
        keyed = isinstance(graphs, Mapping) and not is_matrix(graphs)
        times = tuple(graphs) if keyed else range(len(arrays))
        self._fill(arrays, nodes, times, weight)
        self._attributes = index.attributes

    @classmethod
    def from_edgelist(
        cls,
        frame: Any,
        *,
        source: Any = ...,
        target: Any = ...,
        time: Any = ...,
        layer: Any = ...,
        weight: Any = ...,
        window: Any = None,
        time_format: str | None = None,
        directed: bool = False,
        bipartite: bool = False,
    ) -> Self:
        """Read a pandas, Polars, Arrow or Dask table with one row for each contact.

        Rows of one pair in one snapshot add up. Needs the ``tables`` extra.

        Parameters
        ----------
        frame : table
        source, target, time, layer, weight : column names, optional
            Found by their usual names unless given; None uses no such column.
            A `layer` column takes the place of `time`, and needs no order.
        window, time_format, directed, bipartite : optional
            As in `read_snapshots`.

        Examples
        --------
        >>> import pandas as pd
        >>> calls = pd.DataFrame({"at": [5, 7, 61], "a": [1, 2, 2], "b": [2, 1, 3]})
        >>> Snapshots.from_edgelist(calls, source="a", target="b", time="at", window=60)
        <Snapshots: 2 snapshots, 3 nodes, 2 edges>
        """
        roles = ("source", "target", "time", "layer", "weight")
        names = zip(roles, (source, target, time, layer, weight), strict=True)
        columns = {role: name for role, name in names if name is not ...}
        return cls._from_arrays(
            *read_frame(frame, columns, (window, time_format, directed, bipartite))
        )

    def _fill(
        self,
        arrays: SnapshotArrays,
        nodes: Sequence[Node],
        times: Sequence[Any],
        weight: Any,
    ) -> None:
        self._arrays, self._nodes = arrays, nodes
        self._times, self._weight, self._attributes = times, weight, {}

    @classmethod
    def _from_arrays(
        cls,
        arrays: SnapshotArrays,
        nodes: Sequence[Node],
        times: Sequence[Any],
        weight: Any = "weight",
    ) -> Self:
        """Wrap trusted arrays; `nodes` is a tuple or range in canonical order."""
        snapshots = cls.__new__(cls)
        snapshots._fill(arrays, nodes, times, weight)
        return snapshots

    def _weighted_by(self, weight: Any) -> SnapshotArrays:
        if weight is None:
            counts, arcs = self._arrays.counts, self._arrays.arcs
            if arcs is not None:
                arcs = (arcs != 0) * np.c_[1.0 if counts is None else counts]
            return replace(self._arrays, weights=counts, arcs=arcs)
        if weight not in ("weight", self._weight):
            raise ValueError(
                f"these Snapshots were read with weight={self._weight!r} and keep no "
                f"other attribute: build them with weight={weight!r}"
            )
        return self._arrays

    @property
    def nodes(self) -> tuple[Node, ...]:
        """Every node of any snapshot, sorted where the names allow."""
        self._nodes = tuple(self._nodes)
        return self._nodes

    @property
    def times(self) -> tuple[Any, ...]:
        """The label of each snapshot: its time, layer or position."""
        return tuple(self._times)

    def __len__(self) -> int:
        return len(self._arrays)

    def __getitem__(self, key: Any) -> Self:
        """Select snapshots by a position, a slice, a list of them or a Boolean mask.

        The result has only their nodes.
        """
        if np.ndim(key):
            positions = np.arange(len(self))[list(key)].tolist()
        else:
            chosen = range(len(self))[key]
            positions = list(chosen) if isinstance(chosen, range) else [chosen]
        arrays, kept = self._arrays.select(positions).compacted()
        nodes = self._nodes
        if len(kept) < len(nodes):
            nodes = tuple(map(nodes.__getitem__, kept.tolist()))
        times = tuple(map(self._times.__getitem__, positions))
        selected = self._from_arrays(arrays, nodes, times, self._weight)
        selected._attributes = self._attributes
        return selected

    def __iter__(self) -> Iterator[Self]:
        return map(self.__getitem__, range(len(self)))

    def to_networkx(self) -> list[nx.Graph]:
        """Return one weighted graph for each snapshot; DiGraphs if they are directed.

        Nodes keep their attributes, and those of two modes have ``bipartite``.
        """
        name, graphs = self._nodes.__getitem__, []
        for position in range(len(self)):
            snapshot = self._arrays[position]
            present, sides = snapshot.present, snapshot.sides
            pairs, weights = packed.merge(*listed(snapshot))
            first, second = (map(name, ends.tolist()) for ends in packed.unpack(pairs))
            graph = nx.Graph() if snapshot.arcs is None else nx.DiGraph()
            graph.add_nodes_from(map(name, np.sort(present).tolist()))
            if self._attributes:
                nx.set_node_attributes(graph, self._attributes)
            if sides is not None:
                known = zip(
                    present[sides >= 0].tolist(),
                    sides[sides >= 0].tolist(),
                    strict=True,
                )
                graph.add_nodes_from((name(at), {"bipartite": x}) for at, x in known)
            edges = zip(first, second, weights.tolist(), strict=True)
            graph.add_weighted_edges_from(edges)
            graphs.append(graph)
        return graphs

    def __repr__(self) -> str:
        return (
            f"<Snapshots: {len(self):,} snapshots, {len(self._nodes):,} nodes, "
            f"{self._arrays.n_edges:,} edges>"
        )


def named_arrays(
    graphs: Graphs, weight: Any, directed: bool | None = None
) -> tuple[SnapshotArrays, Sequence[Node], Sequence[Any]]:
    """Convert any input to arrays, node names and times; it must have nodes."""
    snapshots = Snapshots(graphs, weight=weight)
    require_nodes(len(snapshots), len(snapshots._nodes))
    return directed_as(snapshots._arrays, directed), snapshots._nodes, snapshots._times


def directed_as(arrays: SnapshotArrays, directed: bool | None) -> SnapshotArrays:
    """Drop the direction if `directed` is False."""
    if directed not in (None, True, False):
        raise ValueError(f"directed must be None, True or False, not {directed!r}")
    kept = directed is None or directed or arrays.arcs is None
    return arrays if kept else replace(arrays, arcs=None)
