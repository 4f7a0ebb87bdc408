"""Several plots of one result on one figure."""

from typing import Any

from nx_sbm_multi._types import Array, Graphs
from nx_sbm_multi.plot import style
from nx_sbm_multi.plot.comparisons import distances
from nx_sbm_multi.plot.evidence import doubts, error_curve, snapshot_weights
from nx_sbm_multi.plot.networks import network
from nx_sbm_multi.plot.nodes import embedding, matrix
from nx_sbm_multi.plot.timelines import flow, membership

FIT_INCHES = (10, 7.5)
TIMELINE_INCHES = (10, 10)


def overview(graphs: Graphs, result: Any, *, figure: Any = None) -> Array:
    """Draw every plot of a result for `graphs`, and return their axes."""
    figure = style.new_figure() if figure is None else figure
    if hasattr(result, "distances"):
        axes = figure.subplots(squeeze=False)
        distances(result, ax=axes[0, 0])
        return axes
    if hasattr(result, "change_points"):
        figure.set_size_inches(TIMELINE_INCHES)
        axes = figure.subplots(2, squeeze=False)
        membership(result, ax=axes[0, 0])
        flow(result, ax=axes[1, 0])
        return axes
    figure.set_size_inches(FIT_INCHES)
    axes = figure.subplots(2, 2, height_ratios=(3, 2))
    matrix(graphs, result, ax=axes[0, 0])
    # Two coordinates show up to three communities, and equal bars show nothing.
    if result.k <= 3:
        embedding(result, ax=axes[0, 1])
    else:
        network(graphs, result, ax=axes[0, 1])
    weights = result.snapshot_weights
    (snapshot_weights if weights.min() < weights.max() else doubts)(
        result, ax=axes[1, 0]
    )
    error_curve(result, ax=axes[1, 1])
    return axes
