"""Comparing partitions."""

from collections.abc import Collection, Mapping, Set
from typing import Any

import numpy as np
import scipy.sparse as sp
lazy from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from nx_sbm_multi._types import Array


def error_rate(truth: Any, labels: Any) -> float:
    """Return the share of nodes mislabelled under the best matching of communities.

    Each argument is a dict from node to label, a list of sets of nodes, or a
    sequence with the label of node ``i`` at position ``i``. The nodes of `truth`
    are scored, and each needs a label.

    Examples
    --------
    >>> error_rate({"a": 0, "b": 0, "c": 1, "d": 1}, {"a": 7, "b": 7, "c": 7, "d": 3})
    0.25
    """
    if not (isinstance(truth, Mapping) or isinstance(labels, Mapping)):
        truth, labels = list(truth), list(labels)
        if len(truth) != len(labels) and not _has_sets(truth + labels):
            raise ValueError(f"truth has {len(truth)} labels, but labels {len(labels)}")
    truth, labels = _by_node(truth), _by_node(labels)
    if not truth:
        raise ValueError("truth is empty, so there is no node to score")
    try:
        found = list(map(labels.__getitem__, truth))
    except KeyError as error:
        raise ValueError(
            f"node {error.args[0]!r} is in truth but has no label"
        ) from None
    return label_error(_numbered(truth.values()), _numbered(found))


def label_error(truth: Array, labels: Array) -> float:
    """Return `error_rate` for two arrays of small, non-negative integers."""
    overlap = sp.coo_array((np.ones(len(truth)), (truth, labels))).tocsr()
    columns = best_matching(overlap)
    rows = np.flatnonzero(columns >= 0)
    return float((len(truth) - overlap[rows, columns[rows]].sum()) / len(truth))


def best_matching(overlap: sp.csr_array) -> Array:
    """Return the column for each row that maximises the total of `overlap`; or -1."""
    # One spare column for each row lets it go unmatched; the shift of 1 keeps those
    # columns in the sparse matrix.
    (height, width), ends = overlap.shape, overlap.indptr[1:]
    values = np.insert(overlap.data + 1.0, ends, 1)
    places = np.insert(overlap.indices, ends, width + np.arange(height))
    starts = overlap.indptr + np.arange(height + 1)
    padded = sp.csr_array((values, places, starts), (height, width + height))
    columns = min_weight_full_bipartite_matching(padded, maximize=True)[1]
    return np.where(columns < width, columns, -1)


def largest_first(labels: Array, k: int) -> Array:
    """Return the communities by falling size, and equal ones by their first member."""
    first = np.full(k, len(labels))
    np.minimum.at(first, labels, np.arange(len(labels)))
    return np.lexsort((first, -np.bincount(labels, minlength=k)))


def _has_sets(items: list[Any]) -> bool:
    return bool(items) and isinstance(items[0], Set)


def _by_node(partition: Any) -> Mapping[Any, Any]:
    if isinstance(partition, Mapping):
        return partition
    items = list(partition)
    if _has_sets(items):
        return {node: label for label, nodes in enumerate(items) for node in nodes}
    return dict(enumerate(items))


def _numbered(labels: Collection[Any]) -> Array:
    numbers = {label: number for number, label in enumerate(dict.fromkeys(labels))}
    return np.fromiter(map(numbers.__getitem__, labels), np.intp, len(labels))
