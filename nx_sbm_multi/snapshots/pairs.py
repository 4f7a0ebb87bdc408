"""Unordered node pairs, each packed in one int64 so that a plain sort groups them."""

import numpy as np
import scipy.sparse as sp

from nx_sbm_multi._types import Array


def pack_ordered(first: Array, second: Array) -> Array:
    """Pack two arrays of node numbers, keeping their order."""
    pairs = first.astype(np.int64)
    pairs <<= 32
    pairs |= second
    return pairs


def pack(source: Array, target: Array) -> Array:
    """Pack two arrays of node numbers, smaller number first."""
    return pack_ordered(np.minimum(source, target), np.maximum(source, target))


def unpack(pairs: Array) -> tuple[Array, Array]:
    """Return the first and the second node of each pair, as int32."""
    first = np.empty(len(pairs), np.int32)
    np.right_shift(pairs, 32, out=first, casting="unsafe")
    return first, pairs.astype(np.int32)


def renumber(pairs: Array, numbers: Array) -> Array:
    """Return the pairs with node ``i`` replaced by ``numbers[i]``."""
    first, second = unpack(pairs)
    return pack(numbers.take(first), numbers.take(second))


def touched(pairs: Array, n_nodes: int) -> Array:
    """Mark the nodes that are in some pair."""
    marks, ends = np.zeros(n_nodes, bool), pairs.view(np.int32)
    # In parts, since most networks have shown all their nodes well before the end.
    step = 8 * n_nodes + 4096
    for start in range(0, len(ends), step):
        marks[ends[start : start + step]] = True
        if marks.all():
            break
    return marks


def run_starts(ordered: Array) -> Array:
    """Mark the first element of each run of equal values."""
    starts = np.empty(len(ordered), bool)
    starts[:1] = True
    np.not_equal(ordered[1:], ordered[:-1], out=starts[1:])
    return starts


def sorting_order(pairs: Array) -> Array:
    """Return the stable argsort of `pairs`."""
    # Sorting values is several times as fast as argsort, so where there is room
    # each position rides in the low bits of its pair.
    first, second = unpack(pairs)
    width = int(second.max(initial=0)) + 1
    position_bits = len(pairs).bit_length()
    if ((int(first.max(initial=0)) + 1) * width).bit_length() + position_bits > 64:
        return np.argsort(pairs, kind="stable")
    keys = first.astype(np.int64)
    keys *= width
    keys += second
    keys <<= position_bits
    keys |= np.arange(len(pairs))
    keys.view(np.uint64).sort()
    keys &= (1 << position_bits) - 1
    return keys


def merge(
    pairs: Array, weights: Array | None, combine: np.ufunc = np.add
) -> tuple[Array, Array]:
    """Sort the pairs, and combine the weights of equal ones (None means all 1)."""
    if weights is None:
        pairs = np.sort(pairs)
    else:
        order = sorting_order(pairs)
        pairs, weights = pairs.take(order), weights.take(order)
    starts = run_starts(pairs)
    merged = pairs[starts]
    values = np.ones(len(merged)) if weights is None else weights[starts]
    # The i-th repeat has i repeats before it, which gives its place among the merged.
    repeats = np.flatnonzero(~starts)
    places = repeats - np.arange(1, len(repeats) + 1)
    combine.at(values, places, 1.0 if weights is None else weights.take(repeats))
    return merged, values


def upper_triangle(pairs: Array, values: Array, n_nodes: int) -> sp.csr_array:
    """Build the upper triangle of an adjacency matrix from sorted, distinct pairs."""
    first, second = unpack(pairs)
    row_starts = np.zeros(n_nodes + 1, np.int32)
    np.cumsum(np.bincount(first, minlength=n_nodes), out=row_starts[1:])
    return sp.csr_array((values, second, row_starts), shape=(n_nodes, n_nodes))
