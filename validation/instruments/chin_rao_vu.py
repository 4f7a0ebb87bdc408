"""The algorithm of Chin, Rao and Vu (arXiv:1501.05021), which the paper simplifies.

Every graph here is the upper triangle of one adjacency matrix.
"""

import numpy as np
import scipy.sparse as sp

from nx_sbm_multi.spectral.operators import symmetric
from nx_sbm_multi.spectral.plain import plain_partition

PUBLISHED_TRIM = 20


def partition(upper, degree, rng):
    """Split by the trimmed red half of the edges, then correct by the blue half.

    `degree` is a + b, which the algorithm must be told.
    """
    red = _keep_edges(upper, rng.random(upper.nnz) < 0.5)
    labels = plain_partition(trim(red, PUBLISHED_TRIM * degree), rng)
    return correct(upper - red, labels, degree / 4)


def trim(upper, limit):
    """Remove the edges of every node whose degree is over `limit`."""
    kept = degrees(upper) <= limit
    first, second = upper.tocoo().coords
    return _keep_edges(upper, kept[first] & kept[second])


def correct(upper, labels, limit):
    """Move each node that has at least `limit` neighbours on the other side."""
    in_zero, in_one = _neighbours_by_side(upper, labels)
    across = np.where(labels, in_zero, in_one)
    return np.where(across >= limit, 1 - labels, labels)


def majority(upper, labels, rng):
    """Put each node on the side of most of its neighbours; a coin settles a tie."""
    in_zero, in_one = _neighbours_by_side(upper, labels)
    coins = rng.integers(2, size=len(labels))
    return np.where(np.isclose(in_zero, in_one), coins, in_one > in_zero)


def degrees(upper):
    """Return the weighted degree of each node."""
    return upper.sum(axis=0) + upper.sum(axis=1)


def _neighbours_by_side(upper, labels):
    return symmetric(upper)(np.array([1 - labels, labels], np.float64))


def _keep_edges(upper, chosen):
    kept = sp.csr_array(upper, copy=True)
    kept.data *= chosen
    kept.eliminate_zeros()
    return kept
