"""From a graph's neighbours to their numbers, the costliest step of reading it.

A look-up in a large dictionary waits for memory several times over. So each neighbour
only yields an integer key, and NumPy looks up all the keys at once.
"""

import struct
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from nx_sbm_multi._types import Array
from nx_sbm_multi.snapshots.nodes import NodeIndex

# Integer names index a table if it has at most this many slots for each node.
MAX_TABLE_SLOTS = 16
# A dictionary of fewer nodes stays in the processor's cache.
MIN_HASHED_NODES = 2048
# 2⁶⁴ over the golden ratio spreads any run of hashes (Knuth, TAOCP 6.4).
_SPREAD = np.uint64(0x9E3779B97F4A7C15)


class Numbering(NamedTuple):
    """The quickest way from the names of one graph's nodes to their numbers."""

    key: Callable[[Any], int] | None
    """A distinct integer for each name; None if the name is one."""
    numbers: Callable[[Array], Array]
    """The node numbers of an array of keys."""

    @classmethod
    def of(cls, names: list[Any], numbers: Array, index: NodeIndex) -> Numbering:
        """Choose the keys for `names`, which have `numbers` in `index`."""
        kinds = set(map(type, names))
        if names and all(issubclass(kind, int | np.integer) for kind in kinds):
            lowest, highest = int(min(names)), int(max(names))
            if lowest >= 0 and highest < MAX_TABLE_SLOTS * len(names):
                table = np.empty(highest + 1, np.int32)
                table[np.fromiter(names, np.intp, len(names))] = numbers
                return cls(None, table.take)
        if len(names) >= MIN_HASHED_NODES:
            # A neighbour equals some node, so a hash that one node alone has names it.
            hashes = np.fromiter(map(hash, names), np.int64, len(names))
            if np.diff(np.sort(hashes)).all():
                return cls(hash, partial(_look_up, hashes, numbers))
        return cls(index.numbers.__getitem__, lambda keys: keys.astype(np.int32))

    def keys(self, names: list[Any]) -> bytes:
        """Return the keys of `names`, as 64-bit integers."""
        keys = map(self.key, names) if self.key else names
        return struct.pack(f"{len(names)}q", *keys)


def _look_up(hashes: Array, numbers: Array, wanted: Array) -> Array:
    """Return the number of each of `wanted`, which are among the distinct `hashes`."""
    bits = len(hashes).bit_length() + 2

    def slots(values: Array) -> Array:
        return (values.view(np.uint64) * _SPREAD >> (64 - bits)).view(np.int64)

    own, table = slots(hashes), np.empty(1 << bits, np.int32)
    table[own] = numbers
    table[own[table.take(own) != numbers]] = -1
    found = table.take(slots(wanted))
    # Nodes that share a slot are few, and found by bisection.
    shared = np.flatnonzero(table.take(own) < 0)
    shared = shared[np.argsort(hashes.take(shared))]
    left = np.flatnonzero(found < 0)
    places = hashes.take(shared).searchsorted(wanted.take(left))
    found[left] = numbers.take(shared).take(places)
    return found
