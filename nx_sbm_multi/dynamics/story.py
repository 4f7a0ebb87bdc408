"""What ``m × N`` labels tell: change points, regimes and the events of communities.

A label of -1 is a node that is absent.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from nx_sbm_multi._types import Array
from nx_sbm_multi.dynamics.identities import overlaps, same_grouping

# An abrupt step is a change point if, beyond the usual rate, it moves this share of all
# nodes, or this share of one community.
MIN_SHARE_MOVED = 0.05
MIN_COMMUNITY_MOVED = 0.25
# One node is a move and no more, however small its community.
MIN_NODES_MOVED = 1.5
# A grouping is compared with this many of the regimes before it, the latest first.
MAX_RECALLED = 64


class Event(NamedTuple):
    """A change in which communities there are, at the first snapshot that shows it."""

    snapshot: int
    kind: Literal["birth", "death", "split", "merge"]
    sources: tuple[int, ...]
    targets: tuple[int, ...]


def with_past(labels: Array) -> Iterator[tuple[Array, Array]]:
    """Yield each node's last label before each step, and the step's labels."""
    last = np.full(labels.shape[1], -1)
    for row in labels:
        yield last, row
        last = np.where(row >= 0, row, last)


def moved_share(before: Array, after: Array) -> float:
    """Return the share of the nodes with both labels whose labels differ."""
    both = (before >= 0) & (after >= 0)
    return float((before != after)[both].sum() / max(both.sum(), 1))


def regroups(before: Array, after: Array, rate: float) -> bool:
    """Tell whether enough nodes move, beyond `rate`, to make another grouping."""
    both = (before >= 0) & (after >= 0)
    sizes = np.bincount(before[both])
    moved = np.bincount(before[both], (before != after)[both]) - rate * sizes
    return bool(
        moved.sum() > max(MIN_SHARE_MOVED * sizes.sum(), MIN_NODES_MOVED)
        or (moved > np.maximum(MIN_COMMUNITY_MOVED * sizes, MIN_NODES_MOVED)).any()
    )


def regimes(labels: Array, sudden: Array, parts: Array, rate: float) -> Array:
    """Number the steps, so that a `sudden` regrouping starts or resumes a regime.

    Steps with one number in `parts` were fitted together.
    """
    numbers, current = np.zeros(len(labels), np.intp), 0
    # For each regime, the latest last: its part, its last step and its labels then.
    past: dict[int, tuple[int, int, Array]] = {}
    for t, (before, row) in enumerate(with_past(labels)):
        if t and sudden[t] and regroups(before, row, rate):
            past.pop(current, None)
            past[current] = parts[t - 1], t - 1, before
            step = moved_share(before, row)
            resumed = [
                (moved_share(old, row), number)
                for number, (part, then, old) in list(past.items())[-MAX_RECALLED:-1]
                if part == parts[t] != parts[t - 1]
                or _returns(old, row, step, rate * (t - then))
            ]
            current = min(resumed)[1] if resumed else len(past)
        numbers[t] = current
    return numbers


def _returns(old: Array, new: Array, step: float, drift: float) -> bool:
    """Tell whether a `step` that moved this share of the nodes went back to `old`."""
    near = moved_share(old, new) - drift < step / 2
    return near and same_grouping(old, new) and not regroups(old, new, drift)


def events(labels: Array) -> list[Event]:
    """Return the births, deaths, splits and merges, in time order."""
    count = int(labels.max()) + 1
    last_seen = np.zeros(count, np.intp)
    for t, row in enumerate(labels):
        last_seen[row[row >= 0]] = t
    found: list[Event] = []
    usual = np.zeros(count)
    for t, (before, row) in enumerate(with_past(labels)):
        sizes = np.bincount(row[row >= 0], minlength=count)
        if not sizes.any():
            continue
        # Members that return to a community that has ended take no part in events.
        before = np.where(usual.take(before) > 0, before, -1)
        stayed = np.bincount(before[(before >= 0) & (row >= 0)], minlength=count)
        # A community whose members are only away has not ended.
        left = (stayed > MIN_COMMUNITY_MOVED * usual) | (last_seen < t)
        ended, begun = (usual > 0) & (sizes == 0) & left, (usual == 0) & (sizes > 0)
        if usual.any() and (ended | begun).any():
            found += _step_events(t, before, row, ended, begun)
        usual = np.where(sizes > 0, sizes, usual * ~ended)
    return found


def _step_events(
    t: int, before: Array, after: Array, ended: Array, begun: Array
) -> Iterator[Event]:
    flows = overlaps(before, after).tocoo()
    mostly_to = 2 * flows.data > flows.sum(axis=1)[flows.row]
    # Newcomers, and members back from an absence, count half.
    arrivals = flows.sum(axis=0)[flows.col] + np.bincount(after[after >= 0])[flows.col]
    mostly_from = 4 * flows.data > arrivals
    told: set[int] = set()
    same = flows.row == flows.col
    for kind, major, ones, others, changed in (
        ("split", mostly_from & begun[flows.col], flows.row, flows.col, begun),
        ("merge", mostly_to & ended[flows.row], flows.col, flows.row, ended),
    ):
        for one in np.unique(ones[major]).tolist():
            several = tuple(sorted(others[(major | same) & (ones == one)].tolist()))
            if len(several) > 1:
                told.update([one], (x for x in several if changed[x]))
                yield (
                    Event(t, "split", (one,), several)
                    if kind == "split"
                    else Event(t, "merge", several, (one,))
                )
    for community in sorted(set(np.flatnonzero(ended).tolist()) - told):
        yield Event(t, "death", (community,), ())
    for community in sorted(set(np.flatnonzero(begun).tolist()) - told):
        yield Event(t, "birth", (), (community,))
