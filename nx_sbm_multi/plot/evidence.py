"""Plots of what the snapshots contribute."""

from typing import Any

import numpy as np

from nx_sbm_multi._extras import require
from nx_sbm_multi.plot import style
lazy from nx_sbm_multi.results import Fit

# More bars than this are thinner than their gaps, and slow to draw.
MAX_BARS = 100
# By default the curve looks this many times as far as the snapshots at hand.
HORIZON_FACTOR = 3
MIN_HORIZON = 10
CURVE_POINTS = 40


def snapshot_weights(fit: Fit, *, ax: Any = None) -> Any:
    """Draw the weight of each snapshot; below zero, it links across communities."""
    ax = style.prepare(ax, "Weight of each snapshot")
    weights = np.asarray(fit.snapshot_weights)
    colour = style.seaborn().color_palette("rocket")[1]
    if len(weights) <= MAX_BARS:
        ax.bar(range(len(weights)), weights, color=colour)
    else:
        ax.stairs(weights, np.arange(len(weights) + 1) - 0.5, fill=True, color=colour)
    ax.axhline(0, color="black", linewidth=0.8)
    ax.set_ylabel("weight")
    style.time_axis(ax, fit.times)
    return ax


def doubts(fit: Fit, *, ax: Any = None) -> Any:
    """Draw the size of each community, and how many of its labels are likely wrong."""
    ax = style.prepare(ax, "Sizes; black is the share in doubt")
    labels = list(fit.labels.values())
    sizes, sure = (
        np.bincount(labels),
        np.bincount(labels, list(fit.confidence.values())),
    )
    shown = np.arange(min(fit.k, MAX_BARS))
    ax.bar(shown, sizes[shown], color=style.colours(fit.k)[shown])
    ax.bar(shown, (sizes - sure)[shown], color="black")
    ax.xaxis.set_major_locator(
        require("matplotlib.ticker", "plot").MaxNLocator(integer=True, min_n_ticks=1)
    )
    ax.set(
        xlabel="community"
        if fit.k <= MAX_BARS
        else f"the largest of {fit.k:,} communities",
        ylabel="nodes",
    )
    return ax


def error_curve(fit: Fit, *, up_to: int | None = None, ax: Any = None) -> Any:
    """Draw the error expected from 1 to `up_to` snapshots like those of `fit`."""
    ax = style.prepare(ax, "Expected error")
    ax.set(xlabel="number of snapshots", ylabel="nodes mislabelled")
    if not fit.structure_found:
        ax.text(0.5, 0.5, "no communities found", ha="center", transform=ax.transAxes)
        ax.set(xticks=[], yticks=[])
        return ax
    m = len(fit.times)
    last = max(HORIZON_FACTOR * m, MIN_HORIZON) if up_to is None else up_to
    counts = np.unique(np.geomspace(1, last, CURVE_POINTS).round().astype(int)).tolist()
    counts = sorted({*counts, m}) if m <= last else counts
    errors = [fit.predicted_error(count) for count in counts]
    seaborn, ticker = style.seaborn(), require("matplotlib.ticker", "plot")
    line, point = seaborn.color_palette("rocket")[1:4:2]
    seaborn.lineplot(x=counts, y=errors, color=line, label="predicted", ax=ax)
    ax.plot(m, fit.expected_error, "o", color=point, label="this fit", clip_on=False)
    ax.set_ylim(bottom=0)
    ax.xaxis.set_major_locator(ticker.MaxNLocator(integer=True))
    ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")
    ax.legend(frameon=False)
    return ax
