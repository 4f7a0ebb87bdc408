"""Snapshots that all have the same pairs, as a stack of full matrices has."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nx_sbm_multi._types import Array
from nx_sbm_multi.snapshots.arrays import Snapshot, SnapshotArrays


class Stack(SnapshotArrays):
    """Keeps the pairs once, and lays the snapshots end to end only if asked to."""

    parts: Sequence[Snapshot] = ()

    @classmethod
    def join(cls, parts: Sequence[Snapshot], n_nodes: int) -> SnapshotArrays:
        """Return a stack if `parts` share one array of pairs, on all the nodes."""
        full = (
            len(parts) > 1 and len(parts[0].pairs) == n_nodes * (n_nodes - 1) // 2 > 0
        )
        if not (
            full
            and all(x.pairs is parts[0].pairs and x.weights is not None for x in parts)
        ):
            return SnapshotArrays.join(parts, n_nodes)
        stack = object.__new__(cls)
        vars(stack).update(
            n_nodes=n_nodes,
            offsets=np.arange(len(parts) + 1) * len(parts[0].pairs),
            present=tuple(part.present for part in parts),
            parts=parts,
        )
        return stack

    def __getattr__(self, name: str) -> Any:
        if name not in ("pairs", "weights"):
            raise AttributeError(name)
        joined = np.concatenate([getattr(part, name) for part in self.parts])
        joined.flags.writeable = False
        return vars(self).setdefault(name, joined)

    def __getitem__(self, index: int) -> Snapshot:
        return self.parts[index] if self.parts else super().__getitem__(index)

    def without_isolates(self) -> tuple[SnapshotArrays, Array]:
        """Return all the nodes, since each has an edge."""
        return (
            (self, np.ones(self.n_nodes, bool))
            if self.parts
            else super().without_isolates()
        )
