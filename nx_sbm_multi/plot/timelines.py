"""Plots of communities over time."""

from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp

from nx_sbm_multi._extras import require
from nx_sbm_multi._types import Array, Node
from nx_sbm_multi.dynamics.identities import overlaps
from nx_sbm_multi.plot import style
lazy from nx_sbm_multi.results import Timeline

# A panel has a few hundred pixels a side: more bands than this would be lost.
MAX_BANDS = 1_000
MAX_STAGES = 12
MAX_RIBBONS = 400
# As shares of a stage: the width of its bars, and the height left between them.
BAR_WIDTH = 0.16
SPACING = 0.2
# A bar of this share of the height has room for its id.
MIN_LABELLED = 0.022


def membership(
    timeline: Timeline,
    *,
    order: Iterable[Node] | Mapping[Node, Any] | None = None,
    ax: Any = None,
) -> Any:
    """Draw each node's community over time, with a line at each change point.

    A node is white where it is absent. `order` lists the nodes to draw, from the top,
    or is a dict that gives each a group to sort by. By default, like histories lie
    together. A large network is drawn from evenly spaced nodes.
    """
    ax = style.prepare(ax, "Membership over time")
    labels = timeline.label_matrix
    rows, groups = _rows(timeline, order)
    m, n = len(labels), len(rows)
    shown = labels[np.ix_(_spread(m), rows[_spread(n)])]
    palette = np.vstack([style.colours(timeline.k), np.ones(3)])
    extent = -0.5, m - 0.5, n, 0
    ax.imshow(palette[shown.T], aspect="auto", extent=extent, interpolation="nearest")
    for point in timeline.change_points:
        ax.axvline(point - 0.5, color="black", linestyle="--", linewidth=0.8)
    gaps = style.time_gaps(timeline.times)
    for gap in gaps:
        width = max(m / 200, 0.06)
        ax.axvspan(gap - 0.5 - width, gap - 0.5 + width, color="0.25", zorder=3)
    notes = ["dashes: change points"] * bool(timeline.change_points)
    notes += ["dark bars: gaps in time"] * bool(gaps)
    ax.set_title("; ".join(notes), loc="right", fontsize="small")
    ax.set_ylabel(f"{n:,} nodes")
    if groups is not None and n > style.MAX_NAMED_NODES:
        style.name_groups(ax, groups)
    else:
        style.name_rows(ax, timeline.nodes, rows)
    style.time_axis(ax, timeline.times)
    style.community_legend(ax, np.bincount(labels[labels >= 0]))
    return ax


def _rows(timeline: Timeline, order: Any) -> tuple[Array, list[Any] | None]:
    """Return the numbers of the nodes to draw, and the user's group for each."""
    rows, nodes = _by_history(timeline.label_matrix), timeline.nodes
    if order is None:
        return rows, None
    if isinstance(order, Mapping):
        chosen = [at for at in rows.tolist() if nodes[at] in order]
        chosen.sort(key=lambda at: order[nodes[at]])
        groups = [order[nodes[at]] for at in chosen]
    else:
        numbers = dict(zip(nodes, range(len(nodes)), strict=True))
        chosen, groups = [numbers[x] for x in order if x in numbers], None
    if not chosen:
        raise ValueError(f"order names none of the nodes, such as {nodes[0]!r}")
    return np.array(chosen), groups


def _spread(count: int) -> Array:
    shown = min(count, MAX_BANDS)
    return (2 * np.arange(shown) + 1) * count // (2 * shown)


def _by_history(labels: Array) -> Array:
    """Order the nodes by usual, first and last community, and time of leaving."""
    present, nodes = labels >= 0, np.arange(labels.shape[1])
    first = labels[present.argmax(axis=0), nodes]
    left = (present & (labels != first)).argmax(axis=0)
    keys = -present.sum(axis=0), left, _latest(labels), first, _usual(labels)
    return np.lexsort(keys)


def _latest(labels: Array) -> Array:
    return labels[::-1][(labels >= 0)[::-1].argmax(axis=0), np.arange(labels.shape[1])]


def _usual(labels: Array) -> Array:
    nodes = np.broadcast_to(np.arange(labels.shape[1]), labels.shape)
    counts = overlaps(nodes.ravel(), labels.ravel())
    return np.where((labels >= 0).any(axis=0), counts.argmax(axis=1), -1)


def flow(timeline: Timeline, *, ax: Any = None) -> Any:
    """Draw an alluvial diagram: a bar for each community, and ribbons for its members.

    A long timeline is drawn in stages, which begin at its strongest change points and
    are otherwise of even length. A node stands where it spent most of a stage.
    """
    ax = style.prepare(ax, "Flow between communities")
    starts, k = _stage_starts(timeline), timeline.k
    stages = list(map(_usual, np.split(timeline.label_matrix, starts[1:])))
    flows = [overlaps(*pair) for pair in pairwise(stages)]
    order = _neighbourly(flows, k)
    sizes = np.array([np.bincount(x[x >= 0], minlength=k) for x in stages])
    gap = SPACING * sizes.sum(axis=1).max() / np.count_nonzero(sizes, axis=1).max()
    heights = (sizes + gap * (sizes > 0))[:, order]
    tops = (heights.cumsum(axis=1) - heights)[:, order.argsort()]
    colours, bottom = style.colours(k), heights.sum(axis=1).max()
    for stage, counts in enumerate(flows):
        ax.add_collection(
            _ribbons(stage, counts, tops[stage], tops[stage + 1], colours)
        )
    columns, ids = np.nonzero(sizes)
    bars = columns, sizes[columns, ids], BAR_WIDTH, tops[columns, ids]
    ax.bar(*bars, color=colours[ids], zorder=2)
    for x, community in np.argwhere(sizes > MIN_LABELLED * bottom).tolist():
        middle = tops[x, community] + sizes[x, community] / 2
        ink = "white" if colours[community] @ (0.3, 0.59, 0.11) < 0.55 else "black"
        place: dict[str, Any] = {"ha": "center", "va": "center_baseline"}
        ax.text(x, middle, community, color=ink, fontsize="x-small", **place)
    style.time_axis(ax, [timeline.times[t] for t in starts], every=True)
    ax.set(ylim=(bottom, -gap), yticks=[], ylabel=f"{len(timeline.nodes):,} nodes")
    if len(starts) < len(timeline.times):
        year = ax.get_xlabel() if ax.get_xlabel().isdigit() else ""
        ax.set_xlabel(f"start of each stage {year}".rstrip())
    style.seaborn().despine(ax=ax, left=True)
    return ax


def _stage_starts(timeline: Timeline) -> list[int]:
    m, strongest = len(timeline.times), np.argsort(timeline.change_strengths)[::-1]
    starts = {0, *(timeline.change_points[at] for at in strongest[: MAX_STAGES - 1])}
    while len(starts) < min(m, MAX_STAGES):
        first, end = max(pairwise([*sorted(starts), m]), key=lambda x: x[1] - x[0])
        starts.add((first + end) // 2)
    return sorted(starts)


def _neighbourly(flows: list[sp.csr_array], k: int) -> Array:
    """Order the communities so that those that trade most members lie together."""
    chains = {community: [community] for community in range(k)}
    total = sp.csr_array((k, k))
    for counts in flows:
        counts.resize((k, k))
        total += counts + counts.T
    cells = sp.triu(total, 1).tocoo()
    for at in np.argsort(-cells.data, kind="stable")[:MAX_RIBBONS]:
        first, second = chains[cells.row[at]], chains[cells.col[at]]
        if first is not second:
            first += second
            chains.update(dict.fromkeys(second, first))
    return np.array(list(dict.fromkeys(x for c in chains.values() for x in c)))


def _ribbons(
    stage: int, counts: sp.csr_array, tops: Array, next_tops: Array, colours: Array
) -> Any:
    """Return the bands from one stage to the next, stacked so that few cross."""
    cells = counts.tocoo()
    largest = np.argsort(-cells.data, kind="stable")[:MAX_RIBBONS]
    sources, targets, widths = (x[largest] for x in (*cells.coords, cells.data))

    def stacked(own: Array, own_tops: Array, far: Array) -> Array:
        order = np.lexsort((far, own))
        above = np.empty(len(order))
        above[order] = widths[order].cumsum() - widths[order]
        return own_tops[own] + above - above[order][own[order].searchsorted(own)]

    left = stacked(sources, tops, next_tops[targets])[:, None]
    right = stacked(targets, next_tops, tops[sources])[:, None]
    along = np.linspace(0, 1, 24)
    upper = left + (right - left) * along**2 * (3 - 2 * along)
    x = stage + BAR_WIDTH / 2 + (1 - BAR_WIDTH) * np.r_[along, along[::-1]]
    y = np.hstack([upper, upper[:, ::-1] + widths[:, None]])
    shades = np.column_stack([colours[sources], np.where(sources == targets, 0.3, 0.7)])
    polygons = np.dstack([np.broadcast_to(x, y.shape), y])
    collections = require("matplotlib.collections", "plot")
    return collections.PolyCollection(polygons, facecolors=shades, linewidths=0)
