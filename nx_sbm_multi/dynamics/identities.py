"""Ids that last: matching the communities of each grouping to those that came before.

A label of -1 is a node that the grouping lacks.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import scipy.sparse as sp

from nx_sbm_multi._types import Array
from nx_sbm_multi.metrics import best_matching, largest_first

# A community carries on an id if they share this much of the smaller of the two.
MIN_SHARE = 0.4
# Two communities are the same one if they share more than this of each.
SAME = 0.6
# The last grouping counts this much against the whole past, so that groups that mix
# for a while get their own ids back.
RECENT_WEIGHT = 0.5


def overlaps(rows: Array, columns: Array) -> sp.csr_array:
    """Count the nodes that each community of `rows` shares with each of `columns`."""
    both = (rows >= 0) & (columns >= 0)
    shape = rows.max(initial=0) + 1, columns.max(initial=0) + 1
    return sp.csr_array((np.ones(both.sum()), (rows[both], columns[both])), shape)


def counterparts(shared: sp.csr_array) -> tuple[Array, Array]:
    """Return the rows and the columns of `overlaps` that are the same communities."""
    cells, heights, widths = shared.tocoo(), shared.sum(axis=1), shared.sum(axis=0)
    same = cells.data > SAME * np.maximum(heights[cells.row], widths[cells.col])
    return cells.row[same], cells.col[same]


def same_grouping(first: Array, second: Array) -> bool:
    """Tell whether two labelings have the same communities, but for some movers."""
    shared = overlaps(first, second)
    counts = (np.count_nonzero(shared.sum(axis=axis)) for axis in (0, 1))
    return len(counterparts(shared)[0]) == max(counts)


def lasting_ids(
    groupings: Iterable[tuple[Array, float]], k: int | None
) -> Iterator[Array]:
    """Yield ids in place of the labels of each grouping; each has a duration.

    With a `k`, all use the same k ids. Otherwise a community that resembles none
    from the past gets a new one.
    """
    history = recent = None
    for labels, duration in groupings:
        if history is None or recent is None:
            history, ids = sp.csr_array((len(labels), 0)), labels
        else:
            usual = history.multiply(1 / (history.sum(axis=1)[:, None] + 1e-9)).tocsr()
            ids = np.append(_matched(labels, recent, usual, k), -1).take(labels)
        count = max(history.shape[1], ids.max() + 1, k or 1)
        history.resize((len(labels), count))
        recent = _members(ids, count)
        history = history + recent * duration
        yield ids


def _members(labels: Array, count: int) -> sp.csr_array:
    nodes = np.flatnonzero(labels >= 0)
    cells = np.ones(len(nodes)), (nodes, labels[nodes])
    return sp.csr_array(cells, (len(labels), count))


def _matched(
    labels: Array, recent: sp.csr_array, usual: sp.csr_array, k: int | None
) -> Array:
    members, known = _members(labels, labels.max() + 1), recent.shape[1]
    scores = sp.csr_array((members.shape[1], known))
    for past, weight in ((usual, 1.0), (recent, RECENT_WEIGHT)):
        shared = (members.T @ past).tocoo()
        smaller = np.minimum(
            members.sum(axis=0)[shared.row], past.sum(axis=0)[shared.col]
        )
        kept = shared.data * ((shared.data > MIN_SHARE * smaller) | bool(k))
        scores = scores + sp.csr_array((weight * kept, shared.coords), shared.shape)
    # A community that simply carries on keeps its id, whatever came earlier.
    carried = counterparts(shared.tocsr())
    scores = scores + sp.csr_array(
        (np.full(len(carried[0]), 2.0 * len(labels)), carried), shared.shape
    )
    scores.eliminate_zeros()
    ids = best_matching(scores)
    unused = np.setdiff1d(np.arange(k or 0), ids) if k else known + np.arange(len(ids))
    ids[ids < 0] = unused[: np.count_nonzero(ids < 0)]
    return ids


def reunited(labels: Array, first_new: int) -> Array:
    """Join each id from `first_new` on to an earlier one for the same nodes."""
    names = np.append(np.arange(labels.max() + 1), -1)
    steps, nodes = np.nonzero(labels >= 0)
    members, alive = (overlaps(labels[steps, nodes], x) for x in (nodes, steps))
    # Those who belong at half of the steps at which the community is there.
    members = (
        members.multiply(2 / np.maximum(np.diff(alive.indptr), 1)[:, None]) >= 1
    ) * 1.0
    sizes, shared = members.sum(axis=1), sp.tril(members @ members.T, -1).tocoo()
    same = shared.data > SAME * np.maximum(sizes[shared.row], sizes[shared.col])
    for new, old in zip(shared.row[same], shared.col[same], strict=True):
        apart = (
            not alive[[new]]
            .multiply(alive[np.flatnonzero(names == old)].sum(axis=0))
            .sum()
        )
        if new >= first_new and names[new] == new and names[old] == old and apart:
            names[new] = old
    return names.take(labels)


def renewed(labels: Array) -> Array:
    """Give a new id to a community whose members are all new, and stay so."""
    count = next_id = int(labels.max()) + 1
    held = labels >= 0
    first, last = held.argmax(axis=0), len(held) - 1 - held[::-1].argmax(axis=0)
    names, lasts_until = np.arange(count), np.full(count, -1)
    for t, row in enumerate(labels):
        members = row[held[t]]
        reach = np.full(count, -1)
        np.maximum.at(reach, members, last[held[t]])
        veterans = np.bincount(members, first[held[t]] < t, count)
        replaced = (
            (reach >= 0) & (veterans == 0) & (lasts_until >= 0) & (lasts_until < t)
        )
        names[replaced] = next_id + np.arange(replaced.sum())
        next_id += replaced.sum()
        lasts_until = np.maximum(lasts_until, reach)
        row[held[t]] = names[members]
    return labels


def numbered(labels: Array) -> Array:
    """Number the ids in order of appearance, and those that appear together by size."""
    count = int(labels.max()) + 1
    numbers = np.full(count + 1, -1, np.int32)
    for row in labels:
        row = row[row >= 0]
        if (numbers.take(row) < 0).any():
            order = largest_first(row, count)[: len(np.unique(row))]
            new = order[numbers[order] < 0]
            numbers[new] = numbers.max() + 1 + np.arange(len(new))
    return numbers[labels]
