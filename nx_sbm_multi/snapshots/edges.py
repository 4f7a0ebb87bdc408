"""What an edge means, whatever it was read from: weight, sign, direction and loops."""

from collections.abc import Callable, Sequence

import networkx as nx
import numpy as np

from nx_sbm_multi._types import Array, Node
from nx_sbm_multi.snapshots import pairs as packed
from nx_sbm_multi.snapshots.arrays import Snapshot

# Opposite entries that differ by less than this share of the largest are the same.
ROUNDING = 1e-6


def bad_weight(edge: tuple[object, object], value: object) -> nx.NetworkXError:
    """Return the error for an edge whose weight cannot be used."""
    return nx.NetworkXError(
        f"edge {edge!r} has weight {value!r}; weights must be finite numbers. "
        "Correct it, or pass weight=None to ignore weights"
    )


def check_weights(
    weights: Array, edge_at: Callable[[int], tuple[object, object]]
) -> None:
    """Raise if a weight is NaN or infinite."""
    if not (finite := np.isfinite(weights)).all():
        position = int(np.argmin(finite))
        raise bad_weight(edge_at(position), weights[position].item())


def refuse_negative(snapshot: Snapshot, names: Callable[[], Sequence[Node]]) -> None:
    """Raise if `snapshot` has a negative weight; `names` gives its nodes by number."""
    if snapshot.weights is not None and (negative := snapshot.weights < 0).any():
        at = int(negative.argmax())
        edge = tuple(names()[end[0]] for end in packed.unpack(snapshot.pairs[[at]]))
        raise nx.NetworkXError(
            f"edge {edge!r} has weight {snapshot.weights[at].item()!r}, and "
            'method="plain" takes no negative weights: use the default method'
        )


def heavier(first: Array, second: Array) -> Array:
    """Return the weights of larger magnitude; of two that cancel, the positive one."""
    high, low = np.maximum(first, second), np.minimum(first, second)
    return np.where(high >= -low, high, low)


def run_one_way(arcs: Array) -> bool:
    """Tell whether all arcs run from the lower node number, or all to it."""
    return not all(column.any() for column in arcs.T)


def listed(snapshot: Snapshot) -> tuple[Array, Array | None]:
    """Return the packed edges and their weights: each arc, if there is a direction."""
    pairs, arcs = snapshot.pairs, snapshot.arcs
    if arcs is None:
        return pairs, snapshot.weights
    opposite = packed.pack_ordered(*packed.unpack(pairs)[::-1])
    return np.c_[pairs, opposite][arcs != 0], arcs[arcs != 0]


def simplify(pairs: Array, weights: Array | None) -> tuple[Array, Array | None]:
    """Drop the pairs of weight 0, and the weights if all are 1."""
    if weights is None or (weights == 1).all():
        return pairs, None
    if not weights.all():
        return simplify(pairs[weights != 0], weights[weights != 0])
    return pairs, weights.astype(np.float64, copy=False)


def paired(
    source: Array, target: Array, weights: Array | None
) -> tuple[Array, Array | None, Array | None]:
    """Turn distinct arcs into the `pairs`, `weights` and `arcs` of a `Snapshot`.

    A pair weighs as its heavier arc, not their sum, so that a symmetric matrix, a
    graph and that graph's ``to_directed()`` all mean the same.
    """
    if weights is not None and (weights == 1).all():
        weights = None

    def sorted_arcs(chosen: Array) -> tuple[Array, Array | None]:
        positions = np.flatnonzero(chosen)
        pairs = packed.pack(source.take(positions), target.take(positions))
        values = None if weights is None else weights.take(positions)
        if (pairs[1:] > pairs[:-1]).all():
            return pairs, values
        if values is None:
            return np.sort(pairs), None
        order = packed.sorting_order(pairs)
        return pairs.take(order), values.take(order)

    pairs, ahead = sorted_arcs(source < target)
    opposite, back = sorted_arcs(source > target)
    if np.array_equal(pairs, opposite):
        if ahead is None or back is None or np.array_equal(ahead, back):
            return *simplify(pairs, ahead), None
        ahead, back = ahead.astype(float), back.astype(float)
        if np.abs(ahead - back).max() <= ROUNDING * np.abs(ahead).max():
            return *simplify(pairs, heavier(ahead, back)), None
    either = np.concatenate([pairs, opposite])
    order = np.argsort(either, kind="stable")
    starts = packed.run_starts(either.take(order))
    arcs = np.zeros((np.count_nonzero(starts), 2))
    values = 1 if ahead is None or back is None else np.r_[ahead, back].take(order)
    arcs.ravel()[2 * (starts.cumsum() - 1) + (order >= len(pairs))] = values
    pairs, weights = either.take(order[starts]), heavier(*arcs.T)
    arcs = arcs if weights.all() else arcs[weights != 0]
    return *simplify(pairs, weights), None if np.array_equal(*arcs.T) else arcs
