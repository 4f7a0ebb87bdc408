"""Snapshots as bare arrays: what the layers that know no node names work on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nx_sbm_multi._types import Array
from nx_sbm_multi.snapshots import pairs as packed

_EDGE_COLUMNS = "pairs", "weights", "counts", "arcs"


class Snapshot(NamedTuple):
    """One snapshot, on numbered nodes."""

    pairs: Array
    """Packed pairs: distinct, without loops, in any order."""
    weights: Array | None
    """Float64 other than 0, one for each pair; None if all are 1."""
    present: Array
    """The numbers of the nodes that the snapshot held, in any order."""
    counts: Array | None = None
    """The parallel edges of each pair, its weight if weights are ignored; None if 1."""
    arcs: Array | None = None
    """``pairs × 2`` weights: from the lower number, and to it. None if undirected."""
    sides: Array | None = None
    """In a two-mode snapshot, 0 or 1 for each node that is `present`; -1 if unknown."""
    in_order: bool = True
    """Whether the arcs, if any, only follow the order in which nodes were listed."""

    def renumbered(self, numbers: Array) -> Snapshot:
        """Return the snapshot with node ``i`` replaced by ``numbers[i]``."""
        return self._replace(
            pairs=packed.renumber(self.pairs, numbers),
            present=numbers.take(self.present),
            arcs=_turned(self.arcs, self.pairs, numbers),
        )


def _turned(arcs: Array | None, pairs: Array, numbers: Array) -> Array | None:
    """Swap the two arcs of each pair whose ends change order under new `numbers`."""
    if arcs is None:
        return None
    swapped = np.greater(*map(numbers.take, packed.unpack(pairs)))
    return np.where(swapped[:, None], arcs[:, ::-1], arcs)


def _join_arcs(parts: Sequence[Snapshot]) -> Array | None:
    if all(part.arcs is None for part in parts):
        return None
    both = (
        np.ones((len(x.pairs), 2)) * np.c_[1 if x.weights is None else x.weights]
        for x in parts
    )
    return np.concatenate(
        [y if x.arcs is None else x.arcs for x, y in zip(parts, both, strict=True)]
    )


def _join_sides(parts: Sequence[Snapshot], n_nodes: int) -> Array | None:
    """Return the side of each node; None if the snapshots give none, or disagree."""
    declared = [(x.present, x.sides) for x in parts if x.sides is not None]
    if not declared:
        return None
    sides = np.full(n_nodes, -1, np.int8)
    for present, given in declared:
        known = sides.take(present)
        if (known + given == 1).any():
            return None
        sides[present] = np.maximum(known, given)
    return sides


def join_weights(parts: Sequence[Snapshot]) -> Array | None:
    """Concatenate the weights of `parts`; None if all are 1."""
    if all(part.weights is None for part in parts):
        return None
    return np.concatenate(
        [np.ones(len(p.pairs)) if p.weights is None else p.weights for p in parts]
    )


@dataclass(frozen=True, eq=False)
class SnapshotArrays:
    """Snapshots end to end: snapshot ``t`` owns ``offsets[t]:offsets[t + 1]``.

    The fields mean what they do in `Snapshot`.
    """

    n_nodes: int
    pairs: Array
    weights: Array | None
    offsets: Array
    present: tuple[Array, ...]
    counts: Array | None = None
    arcs: Array | None = None
    sides: Array | None = None
    """One for each node."""

    def __post_init__(self) -> None:
        for array in (self.pairs, self.weights, self.offsets, self.counts, self.arcs):
            if array is not None:
                array.flags.writeable = False

    @classmethod
    def join(cls, parts: Sequence[Snapshot], n_nodes: int) -> SnapshotArrays:
        """Lay `parts` end to end."""
        return cls(
            n_nodes,
            np.concatenate([np.empty(0, np.int64), *(part.pairs for part in parts)]),
            join_weights(parts),
            np.cumsum([0, *(len(part.pairs) for part in parts)]),
            tuple(part.present for part in parts),
            join_weights([part._replace(weights=part.counts) for part in parts]),
            _join_arcs(parts),
            _join_sides(parts, n_nodes),
        )

    def __len__(self) -> int:
        return len(self.present)

    def __getitem__(self, index: int) -> Snapshot:
        span = slice(self.offsets[index], self.offsets[index + 1])
        columns = self.weights, self.counts, self.arcs
        weights, counts, arcs = (None if x is None else x[span] for x in columns)
        present = self.present[index]
        sides = None if self.sides is None else self.sides.take(present)
        return Snapshot(self.pairs[span], weights, present, counts, arcs, sides)

    @property
    def signs(self) -> Array | None:
        """1 or -1 for each edge; None if all are positive."""
        return (
            np.sign(self.weights)
            if self.weights is not None and self.is_signed
            else None
        )

    @cached_property
    def is_signed(self) -> bool:
        """Whether some weight is negative."""
        return self.weights is not None and bool(self.weights.min(initial=0) < 0)

    @property
    def n_edges(self) -> int:
        """The number of edges in all the snapshots."""
        return int(self.offsets[-1])

    @property
    def edge_counts(self) -> Array:
        """The number of edges in each snapshot."""
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def edge_snapshots(self) -> Array:
        """The position of each edge's snapshot."""
        return np.arange(len(self)).repeat(self.edge_counts)

    def select(self, indices: Sequence[int]) -> SnapshotArrays:
        """Return the snapshots at `indices`, on the same node numbers."""
        parts = [self[index]._replace(sides=None) for index in indices]
        selected = self.join(parts, self.n_nodes)
        return selected if self.sides is None else replace(selected, sides=self.sides)

    def filtered(self, kept: Array) -> SnapshotArrays:
        """Return the snapshots with only the edges that `kept` marks."""
        columns = {name: getattr(self, name) for name in _EDGE_COLUMNS}
        places = np.flatnonzero(kept)
        return replace(
            self,
            offsets=places.searchsorted(self.offsets),
            **{
                name: x.take(places, axis=0)
                for name, x in columns.items()
                if x is not None
            },
        )

    def renumbered(self, numbers: Array, n_nodes: int) -> SnapshotArrays:
        """Return the snapshots with node ``i`` replaced by ``numbers[i]``."""
        # Snapshots that hold the same nodes share one array, and still do after.
        shared = {id(present): present for present in self.present}
        mapped = {key: numbers.take(present) for key, present in shared.items()}
        sides = None
        if self.sides is not None:
            sides = np.full(n_nodes, -1, np.int8)
            for key, present in shared.items():
                sides[mapped[key]] = self.sides.take(present)
        return replace(
            self,
            n_nodes=n_nodes,
            arcs=_turned(self.arcs, self.pairs, numbers),
            sides=sides,
            pairs=packed.renumber(self.pairs, numbers),
            present=tuple(mapped[id(present)] for present in self.present),
        )

    def without_isolates(self) -> tuple[SnapshotArrays, Array]:
        """Drop the nodes that have no edge; also return which have one."""
        active = packed.touched(self.pairs, self.n_nodes)
        if active.all():
            return self, active
        shared = {id(present): present for present in self.present}
        kept = {key: present[active[present]] for key, present in shared.items()}
        linked = replace(self, present=tuple(kept[id(x)] for x in self.present))
        numbers = np.cumsum(active, dtype=np.int32) - 1
        return linked.renumbered(numbers, int(active.sum())), active

    def compacted(self) -> tuple[SnapshotArrays, Array]:
        """Drop the nodes that no snapshot holds; also return the others."""
        held = np.zeros(self.n_nodes, bool)
        for present in {id(present): present for present in self.present}.values():
            held[present] = True
        kept = np.flatnonzero(held)
        if len(kept) == self.n_nodes:
            return self, kept
        return self.renumbered(np.cumsum(held, dtype=np.int32) - 1, len(kept)), kept
