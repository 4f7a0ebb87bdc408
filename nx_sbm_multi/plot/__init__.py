"""Pictures of results; needs the ``plot`` extra.

Each function draws on `ax`, or on a new figure, and returns the axes.
"""

from nx_sbm_multi.plot.comparisons import distances
from nx_sbm_multi.plot.evidence import doubts, error_curve, snapshot_weights
from nx_sbm_multi.plot.networks import network
from nx_sbm_multi.plot.nodes import embedding, matrix
from nx_sbm_multi.plot.panels import overview
from nx_sbm_multi.plot.timelines import flow, membership

__all__ = [
    "distances",
    "doubts",
    "embedding",
    "error_curve",
    "flow",
    "matrix",
    "membership",
    "network",
    "overview",
    "snapshot_weights",
]
