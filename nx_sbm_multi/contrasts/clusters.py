"""Kinds of snapshot, and odd ones, from the inner products of their profiles.

Differences alone make no kinds: days can differ along a continuum. Kinds are clusters
in the leading eigenvectors, tighter than those that random directions would give.
"""

from collections.abc import Iterator

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from nx_sbm_multi._types import Array
from nx_sbm_multi.metrics import largest_first

MAX_CLUSTERS = 10
NULL_DRAWS = 40
# Tightness, or an outlier's distance, counts from this many standard deviations.
DEVIATIONS = 5.0
# By chance a squared distance varies by this much, in the units of `Profiles.grams`.
DISTANCE_NOISE = 4.0
# Too few snapshots for the test are parted by a gap of this factor.
WIDE_GAP = 4.0
# The standard deviation of a normal law, over its median absolute deviation.
MAD_SCALE = 1.4826


def squared_distances(gram: Array) -> Array:
    """Return the squared distances that go with the inner products `gram`."""
    squares = np.maximum(gram.diagonal() + gram.diagonal()[:, None] - gram - gram.T, 0)
    return (squares + squares.T) / 2


def outliers(squares: Array) -> Array:
    """Mark the snapshots that are unusually far from even their nearest."""
    if len(squares) < 3:
        return np.zeros(len(squares), bool)
    nearest = np.sort(squares, axis=1)[:, 1]
    usual = np.median(nearest)
    spread = max(
        MAD_SCALE * np.median(np.abs(nearest - usual)), DISTANCE_NOISE, usual / 10
    )
    return nearest > usual + DEVIATIONS * spread


def clusters(
    parts: Array, odd: Array, freedom: Array, rng: np.random.Generator
) -> Array:
    """Number the kinds, largest first; an `odd` snapshot joins its nearest.

    `parts` are the squared distances by each part of the profiles. One part alone may
    show kinds that the other's variation hides.
    """
    usual, roots = np.flatnonzero(~odd), np.sqrt(freedom)
    inner, found, lead = parts[:, usual][:, :, usual], None, DEVIATIONS
    for chosen in ([0, 1], [0], [1]) if len(usual) > 1 else ():
        for score, labels in _candidates(inner[chosen].sum(axis=0), roots[chosen], rng):
            if score > lead:
                found, lead = labels, score
    found = _gapped(inner.sum(axis=0), roots) if found is None else found
    labels = found.take(parts.sum(axis=0)[:, usual].argmin(axis=1))
    labels[usual] = found
    return largest_first(labels, labels.max() + 1).argsort().take(labels)


def _noise(squares: Array, roots: Array) -> float:
    """Return the variance over chance's: dense ties have less, gatherings more."""
    return float(np.median(np.sort(squares, axis=1)[:, 1]) / (2 * roots.sum()))


def _candidates(
    squares: Array, roots: Array, rng: np.random.Generator
) -> Iterator[tuple[float, Array]]:
    """Yield clusterings, each after how many deviations it is tighter than chance."""
    m, centred = len(squares), squares - squares.mean(axis=0)
    values, vectors = np.linalg.eigh(
        (centred.mean(axis=1, keepdims=True) - centred) / 2
    )
    # The edge of the Marchenko-Pastur law.
    edge = _noise(squares, roots) * ((m**0.5 + roots) ** 2 / roots).sum() + 1e-6
    for count in range(2, min(np.sum(values > edge) + 1, MAX_CLUSTERS, m // 2) + 1):
        labels, spread = _tightest(vectors[:, 1 - count :], count)
        null = [
            _tightest(rng.normal(size=(m, count - 1)), count)[1]
            for _ in range(NULL_DRAWS)
        ]
        yield float((np.mean(null) - spread) / np.std(null)), labels


def _gapped(squares: Array, roots: Array) -> Array:
    """Return the clusters that a wide gap parts, if there is one."""
    m, alike = len(squares), np.zeros(len(squares), np.intp)
    if m < 2:
        return alike
    excess = np.maximum(squares - 2 * min(_noise(squares, roots), 1) * roots.sum(), 0)
    tree = linkage(squareform(excess, checks=False), "single")
    heights = np.maximum(np.append(0, tree[:, 2]), DEVIATIONS * DISTANCE_NOISE)
    gaps = heights[1:] / heights[:-1]
    # Where every snapshot stands alone, only two are surely two kinds.
    gaps[: m // 2 * (m > 2)] = 0
    return (
        fcluster(tree, heights[gaps.argmax()], "distance") - 1
        if gaps.max() > WIDE_GAP
        else alike
    )


def _tightest(points: Array, count: int) -> tuple[Array, float]:
    """Cluster the whitened `points`; also return the log of the variance left."""
    points = np.linalg.qr(points - points.mean(axis=0))[0]
    tree = linkage(points, "ward")
    within = np.square(tree[: len(points) - count, 2]).sum() / 2
    return fcluster(tree, count, "maxclust") - 1, float(np.log(within + 1e-12))
