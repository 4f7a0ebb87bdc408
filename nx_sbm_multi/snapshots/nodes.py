"""Numbers for node names, and an order that does not depend on insertion."""

from collections.abc import Sequence
from itertools import count, filterfalse, islice
from numbers import Real
from operator import lt
from typing import Any

import numpy as np

from nx_sbm_multi._types import Array, Node
from nx_sbm_multi.limits import MAX_NODES, refuse_above


def _structural_key(node: Any) -> tuple[str, Any]:
    """Order names of mixed types; those with no order of their own tie."""
    if isinstance(node, str):
        return "str", node
    if isinstance(node, Real):
        return "number", node
    if isinstance(node, tuple):
        return "tuple", [_structural_key(part) for part in node]
    if isinstance(node, frozenset):
        return "frozenset", sorted(map(_structural_key, node))
    return f"type {type(node).__qualname__}", 0


def canonical_order(names: Sequence[Any]) -> list[int]:
    """Return the positions of `names` in sorted order, as far as they have one."""
    positions = range(len(names))
    try:
        order = sorted(positions, key=names.__getitem__)
        ordered = list(map(names.__getitem__, order))
        # Sets sort without an error, but only partly.
        if all(map(lt, ordered, islice(ordered, 1, None), strict=False)):
            return order
    except TypeError:
        pass
    return sorted(positions, key=list(map(_structural_key, names)).__getitem__)


class NodeIndex:
    """Numbers nodes in the order in which they first appear."""

    def __init__(self) -> None:
        # Matrices name their nodes 0..N-1, which needs no dictionary.
        self._range = range(0)
        self._numbers: dict[Node, int] = {}
        self._last: tuple[Sequence[Node], Array] = ([], np.empty(0, np.int32))
        self.attributes: dict[Node, dict[Any, Any]] = {}

    def __len__(self) -> int:
        return max(len(self._range), len(self._numbers))

    @property
    def is_range(self) -> bool:
        """Whether only matrices were seen, so that each node is its own number."""
        return not self._numbers

    @property
    def numbers(self) -> dict[Node, int]:
        """The number of each node seen so far."""
        if len(self._numbers) < len(self._range):
            self._numbers = dict(zip(self._range, self._range, strict=True))
        return self._numbers

    def copy(self) -> NodeIndex:
        """Return an index that can grow without changing this one."""
        other = NodeIndex()
        other._range, other._last = self._range, self._last
        other._numbers = self._numbers.copy()
        return other

    def add(self, names: Sequence[Node]) -> Array:
        """Return the numbers of `names`, which are distinct, numbering new ones."""
        if names == self._last[0]:
            return self._last[1]
        refuse_above(MAX_NODES, len(names), "nodes", "analyse a part of the network")
        if isinstance(names, range) and self.is_range:
            self._range = max(self._range, names, key=len)
            found = np.arange(len(names), dtype=np.int32)
        else:
            numbers = self.numbers
            unseen = list(filterfalse(numbers.__contains__, names))
            numbers.update(zip(unseen, count(len(numbers))))
            found = np.fromiter(map(numbers.__getitem__, names), np.int32, len(names))
        self._last = names, found
        return found

    def sorted(self) -> tuple[Sequence[Node], Array | None]:
        """Return the names in canonical order, and each number's place in it.

        The places are None if the numbers are in that order already.
        """
        if self.is_range:
            return self._range, None
        names = list(self._numbers)
        order = canonical_order(names)
        if order == list(range(len(names))):
            return tuple(names), None
        places = np.empty(len(names), np.int32)
        places[order] = np.arange(len(names))
        return tuple(map(names.__getitem__, order)), places
