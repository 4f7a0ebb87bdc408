"""Rows counted by snapshot and pair: the same steps here and on Dask workers."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np

from nx_sbm_multi._types import Array, Node
from nx_sbm_multi.limits import MAX_EDGES, MAX_NODES, refuse_above
from nx_sbm_multi.readers.labels import sided_names
from nx_sbm_multi.readers.tables.arrow import (
    encode,
    first_misfit,
    is_text,
    pa,
    seconds,
    try_cast,
)
from nx_sbm_multi.readers.tables.rows import Column, Rows
from nx_sbm_multi.readers.tables.times import Clock
from nx_sbm_multi.snapshots import pairs as packed
from nx_sbm_multi.snapshots.arrays import Snapshot, SnapshotArrays, join_weights
from nx_sbm_multi.snapshots.edges import paired, simplify
from nx_sbm_multi.snapshots.nodes import canonical_order
from nx_sbm_multi.snapshots.sums import gathered

# Rows wait to be summed until they number this many (about 200 MB), and twice the
# sum so far: memory follows the distinct edges, and summing stays linear.
MIN_BACKLOG = 2**24

Named = tuple[SnapshotArrays, Sequence[Node], Sequence[Any]]
Grouped = tuple[Array, Array | None, Array]
"""Pairs, their weights, and the row at which each snapshot starts."""
_NOBODY = np.empty(0, np.int32)


class Tally(NamedTuple):
    """Weighted arcs in snapshots; loops and zero weights stay to mark presence."""

    names: Any
    """The node names that `pairs` index: an Arrow array or a list."""
    labels: list[Any]
    """The snapshot labels that `slots` index."""
    slots: Array
    pairs: Array
    weights: Array | None


def no_rows(labels: list[Any]) -> Tally:
    """Return the tally of snapshots that hold nothing."""
    return Tally([], labels, _NOBODY, np.empty(0, np.int64), None)


def tally_rows(rows: Rows, clock: Clock, label: Any = 0) -> Tally:
    """Number the nodes and snapshots of `rows`; with no time, all go under `label`."""
    if not len(rows["source"].values):
        return no_rows([] if clock.axis else [label])
    (source, target), names = _numbered([rows["source"].values, rows["target"].values])
    if clock.axis is None:
        slots, labels = np.zeros(len(source), np.int32), [label]
    else:
        slots, labels = clock.read(rows[clock.axis])
        slots = slots.astype(np.min_scalar_type(len(labels)))
        clock.check(list(dict.fromkeys(labels)))
    weights = _weights(rows["weight"]) if "weight" in rows else None
    if "sign" in rows:
        weights = _signs(rows["sign"]) * (1 if weights is None else np.abs(weights))
    return Tally(names, labels, slots, packed.pack_ordered(source, target), weights)


def _signs(column: Column) -> Array:
    if not is_text(column.values) or column.all_match(r"\d$"):
        return np.sign(_weights(column))
    negative, positive = (
        column.matches(f"(?i)^({x}(itive|ative)?)$") for x in ("-|neg", r"\+|pos")
    )
    column.refuse(~(negative | positive), "is not a sign: write 1 or -1")
    return positive * 2.0 - 1


def _weights(column: Column) -> Array:
    values, problem = column.values, "is not a weight: write a number like 1234.5"
    if pa.types.is_duration(values.type):
        numbers = seconds(values)
    elif pa.types.is_integer(values.type):
        numbers = values.cast(pa.float64(), safe=False)
    elif (numbers := try_cast(values, pa.float64())) is None:
        values = column.with_points().values
        if (numbers := try_cast(values, pa.float64())) is None:
            raise column.error(first_misfit(values, pa.float64()), problem)
    weights = numbers.to_numpy()
    column.refuse(
        ~np.isfinite(weights), "is not a weight: weights must be finite numbers"
    )
    return weights


def _numbered(groups: list[Any]) -> tuple[list[Array], Any]:
    """Number the values of several arrays or lists together, by first appearance."""
    filled = [group for group in groups if len(group)]
    kinds = {getattr(group, "type", None) for group in filled}
    if len(kinds) == 1 and None not in kinds:
        codes, distinct = encode(pa.concat_arrays(filled))
    else:
        _refuse_text_with_numbers([g for g in filled if not isinstance(g, list)])
        numbers: dict[Any, int] = {}
        values = (value for group in filled for value in _as_list(group))
        codes = np.fromiter((numbers.setdefault(v, len(numbers)) for v in values), "i4")
        distinct = list(numbers)
    return np.split(codes, np.cumsum(list(map(len, groups[:-1])), dtype=int)), distinct


def _refuse_text_with_numbers(arrays: list[Any]) -> None:
    examples = {is_text(array): array[0].as_py() for array in arrays}
    if len(examples) > 1:
        raise ValueError(
            f"one node column holds text ({examples[True]!r}) and another does not "
            f"({examples[False]!r}), so no name would match: give them one type"
        )


def _as_list(values: Any) -> list[Any]:
    return values if isinstance(values, list) else values.to_pylist()


def combine(parts: Iterable[Tally], clock: Clock) -> Tally:
    """Return one tally of `parts` that has each pair of a snapshot once."""
    parts = list(parts)
    node_numbers, names = _numbered([part.names for part in parts])
    slot_numbers, labels = _numbered([part.labels for part in parts])
    clock.check(labels)
    rows = _by_snapshot(
        parts,
        [(x, x) for x in node_numbers],
        slot_numbers,
        len(labels),
        packed.pack_ordered,
    )
    sums = list(_summed(rows))
    slots = np.arange(len(labels), dtype=np.int32).repeat([len(x.pairs) for x in sums])
    arrays = SnapshotArrays.join(sums, len(names))
    return Tally(names, labels, slots, arrays.pairs, arrays.weights)


def _by_snapshot(
    parts: list[Tally],
    node_numbers: list[tuple[Array, Array]],
    slot_numbers: list[Array],
    count: int,
    pack: Any,
) -> Grouped:
    """Lay the rows of `parts`, which this empties, in `count` snapshots end to end."""
    weights = join_weights([Snapshot(p.pairs, p.weights, _NOBODY) for p in parts])
    end = sum(len(part.pairs) for part in parts)
    # The narrowest type, since NumPy sorts 16-bit keys by radix, in linear time.
    slots, pairs = np.empty(end, np.min_scalar_type(count)), np.empty(end, np.int64)
    while parts:
        part = parts.pop()
        span = slice(end - len(part.pairs), end)
        slots[span] = slot_numbers[len(parts)].take(part.slots)
        pairs[span] = pack(
            *map(
                np.take,
                node_numbers[len(parts)],
                packed.unpack(part.pairs),
                strict=True,
            )
        )
        end = span.start
    if (slots[1:] < slots[:-1]).any():
        order = np.argsort(slots, kind="stable")
        slots, pairs = slots.take(order), pairs.take(order)
        weights = None if weights is None else weights.take(order)
    return pairs, weights, slots.searchsorted(np.arange(count + 1, dtype=slots.dtype))


def _summed(rows: Grouped) -> Iterator[Snapshot]:
    """Add up the repeats in each snapshot."""
    pairs, weights, starts = rows
    n_edges = 0
    for start, stop in pairwise(starts.tolist()):
        merged, sums = packed.merge(
            pairs[start:stop], None if weights is None else weights[start:stop]
        )
        n_edges += len(merged)
        refuse_above(MAX_EDGES, n_edges, "edges", "use a wider window or fewer rows")
        # Written over the rows, to save a copy.
        pairs[start : start + len(merged)] = merged
        yield Snapshot(
            pairs[start : start + len(merged)],
            None if (sums == 1).all() else sums,
            _NOBODY,
        )


def gather(tallies: Iterable[Tally], clock: Clock) -> list[Tally]:
    """Collect `tallies`, summing on the way whenever enough rows wait."""
    labels: set[Any] = set()

    def checked(tally: Tally) -> Tally:
        if clock.axis and not labels.issuperset(tally.labels):
            labels.update(tally.labels)
            clock.check(list(labels))
        return tally

    summed = partial(combine, clock=clock)
    return gathered(
        map(checked, tallies), lambda x: len(x.pairs), summed, MIN_BACKLOG, 1
    )


def finish(parts: list[Tally], clock: Clock, directed: bool, bipartite: bool) -> Named:
    """Return the arrays, sorted node names and labels of `parts`, which it empties."""
    if not any(len(part.pairs) for part in parts):
        raise ValueError("the table has no rows of edges")
    numbers, distinct = _numbered([part.names for part in parts])
    refuse_above(MAX_NODES, len(distinct), "nodes", "analyse a part of the network")
    names = _as_list(distinct)
    # Accents can be stored in two ways, which name one node.
    if any(isinstance(x, str) and not x.isascii() for x in names):
        (alike,), names = _numbered(
            [[normalize("NFC", x) if isinstance(x, str) else x for x in names]]
        )
        numbers = list(map(alike.take, numbers))
    tables, sides = np.tile(np.arange(len(names)), (2, 1)), None
    if bipartite:
        used = np.zeros(tables.shape, bool)
        for part, own in zip(parts, numbers, strict=True):
            used[[[0], [1]], own.take(packed.unpack(part.pairs))] = True
        first, second = sided_names(
            *([names[at] for at in np.flatnonzero(x)] for x in used)
        )
        names, tables = first + second, used.cumsum().reshape(2, -1) - 1
    order = canonical_order(names)
    (sources, targets), nodes = _sorted(list(tables), order, names)
    if bipartite:
        sides = (np.array(order) >= len(first)).astype(np.int8)
    slot_numbers, labels = _numbered([part.labels for part in parts])
    slot_numbers, times = _sorted(slot_numbers, *clock.in_order(labels))
    directed &= not bipartite
    ends = [(sources.take(x), targets.take(x)) for x in numbers]
    rows = _by_snapshot(
        parts,
        ends,
        slot_numbers,
        len(times),
        packed.pack_ordered if directed else packed.pack,
    )
    tidied = (_tidied(x, directed) for x in _summed(rows))
    arrays = (
        SnapshotArrays.join(list(tidied), len(nodes))
        if directed
        else _over(rows, tidied, len(nodes))
    )
    return replace(arrays, sides=sides), nodes, times


def _over(rows: Grouped, parts: Iterable[Snapshot], n_nodes: int) -> SnapshotArrays:
    """Join the `parts` that `rows` add up to, writing over those to save a copy."""
    pairs, weights, _ = rows
    offsets, present, weighted = [0], [], False
    weights = np.empty(len(pairs)) if weights is None else weights
    for part in parts:
        span = slice(offsets[-1], offsets[-1] + len(part.pairs))
        pairs[span], weights[span] = (
            part.pairs,
            1 if part.weights is None else part.weights,
        )
        weighted |= part.weights is not None
        offsets.append(span.stop)
        present.append(part.present)
    # A view would keep all the rows alive.
    end, spare = offsets[-1], 2 * offsets[-1] < len(pairs) or None
    pairs, weights = (np.array(x[:end], copy=spare) for x in (pairs, weights))
    return SnapshotArrays(
        n_nodes, pairs, weights if weighted else None, np.array(offsets), tuple(present)
    )


def _sorted(
    numbers: list[Array], order: list[int], values: list[Any]
) -> tuple[list[Array], tuple[Any, ...]]:
    places = np.argsort(order).astype(np.int32)
    return list(map(places.take, numbers)), tuple(map(values.__getitem__, order))


def _tidied(summed: Snapshot, directed: bool) -> Snapshot:
    """Note who was present, and drop the pairs that are no edges."""
    pairs, weights = summed.pairs, summed.weights
    first, second = packed.unpack(pairs)
    ends = np.sort(np.concatenate([first[packed.run_starts(first)], second]))
    present = ends[packed.run_starts(ends)]
    if directed:
        pairs, weights, arcs = paired(first, second, weights)
        return Snapshot(pairs, weights, present, None, arcs)
    if not (kept := first != second).all():
        pairs, weights = pairs[kept], None if weights is None else weights[kept]
    return Snapshot(*simplify(pairs, weights), present)
