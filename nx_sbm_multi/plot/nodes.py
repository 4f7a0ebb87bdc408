"""Plots with a place for every node."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from nx_sbm_multi._types import Array, Graphs, Node
from nx_sbm_multi.container import named_arrays
from nx_sbm_multi.plot import style
from nx_sbm_multi.snapshots import pairs as packed
from nx_sbm_multi.snapshots.arrays import SnapshotArrays
lazy from nx_sbm_multi.results import Fit

# A panel has a few hundred pixels a side: more cells than that would be lost.
MAX_CELLS = 300
MAX_VECTOR_MARKERS = 1_000
# Where nodes share cells, this many edges in a cell make blocks show above the noise.
EDGES_PER_CELL = 10
MIN_SHARED_CELLS = 40
# The heaviest cells would otherwise leave all the others pale.
DARKEST_QUANTILE = 0.98
# The area that all the markers share, and the range for one, in square points.
MARKER_INK = 12_000
MARKER_AREAS = (1, 36)
DOUBT_COLOUR = 0.85


def matrix(
    graphs: Graphs,
    labels: Fit | Mapping[Node, int],
    *,
    weight: Any = "weight",
    ax: Any = None,
) -> Any:
    """Draw the averaged adjacency matrix, with the nodes ordered by community.

    `labels` is a `Fit`, whose `hierarchy` orders the communities, or a dict from node
    to community. On a large network each cell is the mean over a run of nodes. Arcs run
    from row to column, and negative weights are blue.
    """
    arrays, nodes, _ = named_arrays(graphs, weight)
    communities = community_numbers(nodes, labels)
    levels = [
        community_numbers(nodes, x) for x in getattr(labels, "hierarchy", [labels])
    ]
    order = np.lexsort(levels[::-1])
    n = len(nodes)
    density = _density(arrays, np.argsort(order))
    ax = style.prepare(ax, "Averaged matrix, by community")
    filled = np.abs(density[density != 0])
    darkest = np.quantile(filled, DARKEST_QUANTILE) if len(filled) else 1
    image = ax.imshow(
        density,
        cmap=style.seaborn().color_palette(
            "vlag" if arrays.is_signed else "rocket_r", as_cmap=True
        ),
        vmin=-darkest * arrays.is_signed,
        vmax=darkest,
        extent=(0, n, n, 0),
        interpolation="nearest",
    )
    ax.figure.colorbar(image, ax=ax, label="mean weight of a pair", extend="max")
    style.frame_groups(ax, communities[order])
    for coarser in (x for x in levels if x.max() < communities.max()):
        style.frame_groups(ax, coarser[order], "0.3")
    ax.set_xticks([])
    ax.set_xlabel(
        f"{n:,} nodes" + "; arcs from row to column" * (arrays.arcs is not None)
    )
    style.name_rows(ax, nodes, order)
    return ax


def community_numbers(nodes: Sequence[Node], labels: Any) -> Array:
    """Return a number for each node's community, from a `Fit` or a dict."""
    labels = labels if isinstance(labels, Mapping) else labels.labels
    try:
        found = list(map(labels.__getitem__, nodes))
    except KeyError as error:
        raise ValueError(
            f"node {error.args[0]!r} has no community: pass the labels of these graphs"
        ) from None
    return np.unique(found, return_inverse=True)[1]


def _density(arrays: SnapshotArrays, places: Array) -> Array:
    """Return the mean weight in each cell of a grid over the nodes at `places`."""
    n = side = len(places)
    if n > MAX_CELLS:
        filled = (2 * arrays.n_edges / EDGES_PER_CELL) ** 0.5
        side = int(np.clip(filled, MIN_SHARED_CELLS, MAX_CELLS))
    cell = places * side // n
    first, second = map(cell.take, packed.unpack(arrays.pairs))
    ahead, back = (arrays.weights,) * 2 if arrays.arcs is None else arrays.arcs.T
    totals = np.bincount(first * side + second, ahead, side * side)
    totals += np.bincount(second * side + first, back, side * side)
    sizes = np.bincount(cell)
    pairs = np.maximum(np.outer(sizes, sizes) - np.diag(sizes), 1)
    return totals.reshape(side, side) / len(arrays) / pairs


def embedding(fit: Fit, *, ax: Any = None) -> Any:
    """Draw the first two coordinates of each node; doubtful nodes fade to grey."""
    ax = style.prepare(ax, "Embedding; grey nodes are doubtful")
    labels = np.array([fit.labels[node] for node in fit.nodes])
    # From 0 for a guess to 1 for certainty.
    sureness = np.clip(fit.k * np.array(list(fit.confidence.values())) - 1, 0, None)
    sureness = np.minimum(sureness / max(fit.k - 1, 1), 1)[:, None] ** 2
    shades = sureness * style.colours(fit.k)[labels] + (1 - sureness) * DOUBT_COLOUR
    # In a fixed shuffle, so that no community is painted over another.
    order = np.random.default_rng(0).permutation(len(labels))
    ax.scatter(
        *fit.embedding[order, :2].T,
        c=np.clip(shades[order], 0, 1),
        s=np.clip(MARKER_INK / len(labels), *MARKER_AREAS),
        linewidths=0,
        rasterized=len(labels) > MAX_VECTOR_MARKERS,
    )
    ax.set(xlabel="first coordinate", ylabel="second coordinate", xticks=[], yticks=[])
    style.community_legend(ax, np.bincount(labels))
    return ax
