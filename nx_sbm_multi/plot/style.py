"""The axes, colours and labels that the plots share."""

from collections.abc import Sequence
from datetime import datetime
from itertools import groupby, pairwise
from numbers import Real
from typing import Any

import numpy as np

from nx_sbm_multi._extras import require
from nx_sbm_multi._types import Array
from nx_sbm_multi._wording import time_texts

# Beyond these, labels and legends crowd out the picture.
MAX_LABEL_CHARACTERS = 20
MAX_LEGEND_ENTRIES = 42
LEGEND_ROWS = 14
MAX_NAMED_NODES = 40
# About this many characters of tick labels fit along an axis without tilting.
AXIS_CHARACTERS = 48
MAX_TIME_TICKS = 8
# A step of this many times the usual one is a gap in time.
GAP = 1.9
MAX_GAPS = 20
# The colour-blind palette without its grey, which stands for doubt.
_DISTINCT_HUES = (0, 1, 2, 4, 3, 9, 5, 8, 6)
# Stepping round the colour wheel by the golden ratio keeps neighbouring ids apart.
_HUE_STEP = 0.618034
_WHEEL = 256


def seaborn() -> Any:
    """Import seaborn."""
    return require("seaborn", "plot")


def new_figure() -> Any:
    """Return an empty pyplot figure."""
    return require("matplotlib.pyplot", "plot").figure(layout="constrained")


def prepare(ax: Any, title: str) -> Any:
    """Return `ax`, or new axes, with a title."""
    despine = seaborn().despine
    ax = new_figure().add_subplot() if ax is None else ax
    ax.set_title(title, loc="left")
    despine(ax=ax)
    return ax


def colours(k: int) -> Array:
    """Return a ``k × 3`` array with the colour of each community."""
    if k <= len(_DISTINCT_HUES):
        return np.array(seaborn().color_palette("colorblind"))[list(_DISTINCT_HUES[:k])]
    # The strong shades of the paired palette, then the pale ones, without greys.
    paired = np.array(seaborn().color_palette("tab20"))
    paired = np.concatenate([paired[::2], paired[1::2]])
    paired = paired[np.ptp(paired, axis=1) > 0]
    if k <= len(paired):
        return paired[:k]
    wheel = np.array(seaborn().color_palette("husl", _WHEEL))
    ids = np.arange(k)
    hues = wheel[(ids * _HUE_STEP % 1 * _WHEEL).astype(int)]
    # Plain, dark and pale in turn, so that like hues differ in lightness.
    scale, white = np.array([[1.0, 0.6, 0.55], [0.0, 0.0, 0.45]])[:, ids % 3, None]
    return hues * scale + white


def community_legend(ax: Any, sizes: Array) -> None:
    """Name the colours of communities of these `sizes`; of very many, the largest."""
    if (k := len(sizes)) < 2:
        return
    shown = np.sort(np.argsort(-sizes, kind="stable")[:MAX_LEGEND_ENTRIES])
    patch, palette = require("matplotlib.patches", "plot").Patch, colours(k)
    ax.legend(
        handles=[patch(color=palette[at], label=str(at)) for at in shown],
        title="community" if k == len(shown) else f"largest of {k:,}",
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        ncols=-(-len(shown) // LEGEND_ROWS),
        fontsize="small",
        handlelength=1,
        handletextpad=0.3,
        columnspacing=0.6,
        labelspacing=0.3,
    )


def frame_groups(ax: Any, labels: Array, colour: Any = None) -> None:
    """Frame each run of `labels` on a diagonal, by default in its usual colour."""
    firsts = np.flatnonzero(np.diff(labels, prepend=-1))
    sizes = np.diff(firsts, append=len(labels))
    ends = np.cumsum(sizes)
    ax.bar(
        ends - sizes,
        sizes,
        width=sizes,
        bottom=ends - sizes,
        align="edge",
        fill=False,
        edgecolor=colour or colours(labels.max() + 1)[labels[firsts]],
        linewidth=1.5 if len(sizes) <= MAX_LEGEND_ENTRIES else 0.5,
        clip_on=False,
    )
    ax.set(xlim=(0, ends[-1]), ylim=(ends[-1], 0))
    seaborn().despine(ax=ax, left=True, bottom=True)


def name_rows(ax: Any, nodes: Sequence[Any], order: Array) -> None:
    """Name the rows, which hold the `nodes` at `order`, if they are few."""
    shown = [nodes[at] for at in order] if len(order) <= MAX_NAMED_NODES else []
    size = "small" if 2 * len(shown) < MAX_NAMED_NODES else "xx-small"
    label_ticks(ax.yaxis, np.arange(len(shown)) + 0.5, shown, fontsize=size)


def name_groups(ax: Any, groups: Sequence[Any]) -> None:
    """Name each run of rows of one group that has room for it."""
    runs = [(name, len(list(run))) for name, run in groupby(groups)]
    sizes = np.array([size for _, size in runs])
    roomy = np.flatnonzero(sizes * MAX_NAMED_NODES >= len(groups))
    middles = sizes.cumsum() - sizes / 2
    label_ticks(ax.yaxis, middles[roomy], [runs[at][0] for at in roomy])


def label_ticks(axis: Any, positions: Any, names: Sequence[Any], **style: Any) -> None:
    """Put the user's `names` on an axis as plain text, never as mathematics or TeX."""
    axis.set_ticks(
        positions, list(map(short, names)), parse_math=False, usetex=False, **style
    )


def short(name: Any) -> str:
    """Return `name` as text that fits beside an axis."""
    text = "".join(c if c.isprintable() or c == "\n" else " " for c in str(name))
    half = MAX_LABEL_CHARACTERS // 2
    return text if len(text) <= 2 * half + 1 else f"{text[:half]}…{text[-half:]}"


def time_gaps(times: Sequence[Any]) -> list[int]:
    """Return the positions of the snapshots that follow a gap in time."""
    if len(times) < 3 or not any(
        all(isinstance(t, x) for t in times) for x in (Real, datetime)
    ):
        return []
    steps = [later - earlier for earlier, later in pairwise(times)]
    usual = sorted(steps)[(len(steps) - 1) // 2]
    gaps = [at for at, step in enumerate(steps, 1) if step > GAP * abs(usual)]
    return sorted(sorted(gaps, key=lambda at: steps[at - 1])[-MAX_GAPS:])


def _short_dates(times: list[datetime]) -> tuple[list[str], str]:
    """Spell only what tells `times` apart; also return the year, if they share it."""
    year = f"{times[0].year}" * (len({t.year for t in times}) == 1)
    days = [t.strftime("%d %b" if year else "%d %b %Y").lstrip("0") for t in times]
    if any(t.hour or t.minute or t.second for t in times):
        clock = "%H:%M:%S" if any(t.second for t in times) else "%H:%M"
        fresh = (f"\n{day}" * (day != last) for last, day in pairwise(["", *days]))
        return [
            t.strftime(clock) + day for t, day in zip(times, fresh, strict=True)
        ], year
    if any(t.day > 1 for t in times):
        return days, year
    if any(t.month > 1 for t in times):
        return [t.strftime("%b" if year else "%b %Y") for t in times], year
    return [str(t.year) for t in times], ""


def time_axis(ax: Any, times: Sequence[Any], every: bool = False) -> None:
    """Label the horizontal axis, on which snapshot ``t`` is at ``t``."""
    stride = 1 if every else -(-len(times) // MAX_TIME_TICKS)
    # Ticks start again after each gap, unless they would touch.
    positions: list[int] = []
    for first, end in pairwise([0, *time_gaps(times), len(times)]):
        if positions and first - positions[-1] < 0.7 * stride:
            positions.pop()
        positions += range(first, end, stride)
    shown = [times[at] for at in positions]
    dated = all(isinstance(t, datetime) for t in shown)
    texts, year = _short_dates(shown) if dated else (time_texts(shown), "")
    widest = max(len(line) for text in texts for line in text.split("\n"))
    crowded = len(texts) * (widest + 1) > AXIS_CHARACTERS * (1 + every)
    tilt = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    label_ticks(ax.xaxis, positions, texts, **tilt)
    ax.set(xlabel=year or "snapshot", xlim=(-0.5, len(times) - 0.5))
