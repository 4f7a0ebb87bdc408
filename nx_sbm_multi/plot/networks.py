"""The network itself, drawn community by community."""

from collections.abc import Mapping
from typing import Any

import networkx as nx
import numpy as np
import scipy.sparse as sp

from nx_sbm_multi._extras import require
from nx_sbm_multi._types import Array, Graphs, Node
from nx_sbm_multi.average import average_upper
from nx_sbm_multi.plot import style
from nx_sbm_multi.plot.nodes import MARKER_AREAS, MARKER_INK, community_numbers
lazy from nx_sbm_multi.results import Fit

# More would only blacken the picture.
MAX_NODES = 20_000
MAX_EDGES = 6_000
# Up to this many communities are placed by their ties; more lie in a spiral.
MAX_PLACED = 400
GOLDEN_ANGLE = np.pi * (3 - 5**0.5)
# The space between two communities, as a share of their radii.
MARGIN = 0.35


def network(
    graphs: Graphs,
    fit: Fit | Mapping[Node, int],
    *,
    weight: Any = "weight",
    ax: Any = None,
) -> Any:
    """Draw each community as a disc of its nodes, the busiest in the middle.

    Communities that are closely tied lie near each other. Of a large network, the
    heaviest edges among a sample of the nodes are drawn. Negative edges are red.
    """
    upper, nodes = average_upper(graphs, weight)
    labels, rng = community_numbers(nodes, fit), np.random.default_rng(0)
    sizes, ties = np.bincount(labels), upper.maximum(0)
    members = sp.csr_array((np.ones(len(labels)), (range(len(labels)), labels)))
    centres = _centres(members.T @ ties @ members, np.sqrt(sizes))
    order = np.lexsort((-(ties.sum(axis=0) + ties.sum(axis=1)), labels))
    places = centres[labels] + _spiral(
        order.argsort() - (sizes.cumsum() - sizes)[labels]
    )

    ax = style.prepare(ax, "Network, by community")
    shown, edges = rng.permutation(len(nodes)) < MAX_NODES, upper.tocoo()
    drawn = rng.permutation(np.flatnonzero(shown[edges.row] & shown[edges.col]))
    drawn = drawn[np.argsort(-np.abs(edges.data[drawn]), kind="stable")[:MAX_EDGES]]
    inks = np.where(edges.data[drawn, None] < 0, (0.8, 0.1, 0.1), (0.3, 0.3, 0.3))
    lines = require("matplotlib.collections", "plot").LineCollection(
        places[np.c_[edges.row[drawn], edges.col[drawn]]],
        colors=inks,
        alpha=min(6 / (len(drawn) + 1) ** 0.5, 0.6),
        linewidths=0.6,
        zorder=1,
    )
    ax.add_collection(lines)
    area = np.clip(MARKER_INK / 2 / shown.sum(), *MARKER_AREAS)
    ax.scatter(
        *places[shown].T,
        c=style.colours(len(sizes))[labels[shown]],
        s=area,
        linewidths=0,
        zorder=2,
    )
    for node, place in (
        zip(nodes, places, strict=True) if len(nodes) <= style.MAX_NAMED_NODES else ()
    ):
        ax.annotate(
            style.short(node),
            place,
            (3, 3),
            textcoords="offset points",
            fontsize="x-small",
            parse_math=False,
            usetex=False,
        )
    ax.set(aspect="equal", xticks=[], yticks=[])
    style.seaborn().despine(ax=ax, left=True, bottom=True)
    style.community_legend(ax, sizes)
    return ax


def _spiral(ranks: Array) -> Array:
    """Return points of even density, as the seeds of a sunflower lie."""
    angles = ranks * GOLDEN_ANGLE
    return np.sqrt(ranks + 0.5)[:, None] * np.c_[np.cos(angles), np.sin(angles)]


def _centres(between: sp.csr_array, radii: Array) -> Array:
    """Place discs by springs, then push them apart until they are clear."""
    reach = radii * (1 + MARGIN)
    if len(radii) > MAX_PLACED:
        areas = np.square(reach).cumsum()
        return (
            1.4
            * _spiral(np.arange(len(radii)))
            * np.sqrt(areas / np.arange(1, len(radii) + 1))[:, None]
        )
    closeness = (between + between.T).toarray() / np.square(np.outer(radii, radii))
    np.fill_diagonal(closeness, 0)
    graph = nx.from_numpy_array(closeness / (closeness.max() or 1) + 0.01)
    centres = np.array(list(nx.spring_layout(graph, seed=0).values())) * np.linalg.norm(
        reach
    )
    for _ in range(200):
        gaps = centres[:, None] - centres
        distances = np.linalg.norm(gaps, axis=2) + 1e-9
        overlap = np.maximum(reach[:, None] + reach - distances, 0) / distances
        centres += (gaps * overlap[:, :, None]).sum(axis=1) / 2
    return centres
