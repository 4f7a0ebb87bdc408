"""Exact samples from a stochastic block model, in time linear in the edges."""

from collections.abc import Sequence
from itertools import combinations_with_replacement, product
from typing import Any

import networkx as nx
import numpy as np

from nx_sbm_multi._types import Array, Seed
from nx_sbm_multi.container import Snapshots
from nx_sbm_multi.limits import (
    MAX_EDGES,
    MAX_NODES,
    MAX_SNAPSHOTS,
    refuse_above,
    whole_number,
)
from nx_sbm_multi.snapshots import pairs as packed
from nx_sbm_multi.snapshots.arrays import Snapshot, SnapshotArrays
from nx_sbm_multi.snapshots.edges import listed, paired


def sample_snapshots(
    sizes: Sequence[int],
    p: Any,
    m: int,
    *,
    seed: Seed = 0,
    compact: bool = False,
    directed: bool = False,
) -> tuple[Any, dict[int, int]]:
    """Sample `m` independent snapshots of a stochastic block model.

    Parameters
    ----------
    sizes : sequence of int
        The size of each block. Nodes are ``0..N-1``, block after block.
    p : array_like
        ``k × k`` edge probabilities, or ``m × k × k`` for snapshots
        that differ.
    m : int
        The number of snapshots.
    seed : whatever ``numpy.random.default_rng`` takes
    compact : bool
        Return the same edges as a `Snapshots`, without building NetworkX graphs.
    directed : bool
        Draw each arc by itself: ``p[r][s]`` is its chance from block r to block s.

    Returns
    -------
    graphs : list of networkx.Graph, or Snapshots
    truth : dict
        The block of each node.

    Examples
    --------
    >>> graphs, truth = sample_snapshots([2, 2], [[1, 0], [0, 1]], 3)
    >>> list(graphs[0].edges), truth
    ([(0, 1), (2, 3)], {0: 0, 1: 0, 2: 1, 3: 1})
    """
    arrays = sample_arrays(sizes, p, m, np.random.default_rng(seed), directed)
    truth = dict(enumerate(np.repeat(np.arange(len(sizes)), sizes).tolist()))
    if compact:
        return Snapshots._from_arrays(arrays, range(len(truth)), range(m)), truth
    graphs = [
        nx.empty_graph(len(truth), nx.DiGraph if directed else nx.Graph)
        for _ in range(m)
    ]
    for position, graph in enumerate(graphs):
        first, second = packed.unpack(listed(arrays[position])[0])
        graph.add_edges_from(zip(first.tolist(), second.tolist(), strict=True))
    return graphs, truth


def sample_arrays(
    sizes: Sequence[int],
    p: Any,
    m: int,
    rng: np.random.Generator,
    directed: bool = False,
) -> SnapshotArrays:
    """Sample the snapshots of `sample_snapshots` as bare arrays."""
    sizes = [whole_number("each block size", size, 0) for size in sizes]
    probabilities = _checked_probabilities(p, sizes, whole_number("m", m), directed)
    starts = np.cumsum([0, *sizes])
    everyone = np.arange(starts[-1], dtype=np.int32)
    snapshots = []
    for rates in probabilities:
        parts = [np.empty(0, np.int64)]
        blocks = range(len(sizes))
        for r, s in (
            product(blocks, blocks)
            if directed
            else combinations_with_replacement(blocks, 2)
        ):
            cells = _successes(sizes[r] * sizes[s], rates[r, s], rng)
            first, second = np.divmod(cells, max(sizes[s], 1))
            pairs = packed.pack_ordered(first + starts[r], second + starts[s])
            parts.append(pairs[first < second] if r == s and not directed else pairs)
        pairs, arcs = np.concatenate(parts), None
        if directed:
            pairs, _, arcs = paired(*packed.unpack(pairs), None)
        snapshots.append(Snapshot(pairs, None, everyone, None, arcs))
    return SnapshotArrays.join(snapshots, len(everyone))


def _checked_probabilities(p: Any, sizes: list[int], m: int, directed: bool) -> Array:
    k = len(sizes)
    probabilities = np.asarray(p, np.float64)
    if not k or probabilities.shape not in ((k, k), (m, k, k)):
        raise ValueError(
            f"p must have shape {(k, k)} or {(m, k, k)} for {k} blocks, "
            f"not {probabilities.shape}"
        )
    if not ((probabilities >= 0) & (probabilities <= 1)).all():
        raise ValueError("every probability in p must be between 0 and 1")
    if not directed and not np.allclose(
        probabilities, probabilities.swapaxes(-1, -2), atol=0
    ):
        raise ValueError("p must be symmetric, unless directed=True")
    refuse_above(MAX_NODES, sum(sizes), "nodes", "use smaller blocks")
    refuse_above(MAX_SNAPSHOTS, m, "snapshots", "use a smaller m")
    probabilities = np.broadcast_to(probabilities, (m, k, k))
    expected = int((probabilities @ sizes @ sizes).sum() / (2 - directed))
    refuse_above(MAX_EDGES, expected, "expected edges", "lower p, m or the sizes")
    return probabilities


def _successes(trials: int, probability: float, rng: np.random.Generator) -> Array:
    """Return the positions of the successes among independent Bernoulli trials.

    The gaps between successes are geometric (Batagelj and Brandes, 2005).
    """
    found, last = [np.empty(0, np.int64)], -1
    while probability > 0 and last < trials - 1:
        expected = (trials - 1 - last) * probability
        gaps = rng.geometric(probability, int(expected + 4 * expected**0.5) + 1)
        found.append(last + np.cumsum(np.minimum(gaps, trials + 1)))
        last = found[-1][-1]
    positions = np.concatenate(found)
    return positions[: np.searchsorted(positions, trials)]
