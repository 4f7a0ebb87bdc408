"""Deliberate faults. Each check must fail on at least one of them."""

import numpy as np
import scipy.sparse as sp

from nx_sbm_multi.average import average_upper
from nx_sbm_multi.metrics import label_error
from nx_sbm_multi.spectral.eigen import top_eigenpairs
from nx_sbm_multi.spectral.operators import symmetric
from validation.instruments import chin_rao_vu, trials
from validation.instruments.trials import mean_matrix

CUT_SHARE = 0.04


def copies(cell, rng):
    """Average m copies of one snapshot."""
    snapshot = mean_matrix(cell._replace(m=1), rng)
    return average_upper([snapshot] * cell.m, None)[0]


def summed(cell, rng):
    """Take the sum of the snapshots in place of their mean."""
    return cell.m * mean_matrix(cell, rng)


def extra_snapshots(cell, rng):
    """Use four times as many snapshots as the cell has."""
    return mean_matrix(cell._replace(m=4 * cell.m), rng)


def one_hub(cell, rng):
    """Join the first node to a fifth of each block."""
    upper = mean_matrix(cell, rng)
    star = np.zeros((1, 2 * cell.n))
    star[0, 1::5] = 1
    return sp.vstack([sp.csr_array(star), upper[1:]], format="csr")


def cut_off(cell, rng):
    """Remove the edges of a fixed share of the nodes, which puts a floor under γ."""
    kept = sp.diags_array((rng.random(2 * cell.n) >= CUT_SHARE).astype(np.float64))
    return sp.csr_array(kept @ mean_matrix(cell, rng) @ kept)


def wrong_eigenvector(upper, rng):
    """Take the third eigenvector in place of the second."""
    _, vectors = top_eigenpairs(symmetric(upper), upper.shape[0], 3, rng, tolerance=0.1)
    return vectors[[0, 2]]


def wrong_split(cell, rng):
    """Find v2 as usual, but split the nodes at random."""
    shuffled = rng.permutation(cell.blocks)
    error = label_error(cell.blocks, shuffled)
    return {**trials.plain_error(cell, rng), "error": error}


def blind_correction(cell, rng):
    """Correct by the neighbours' majority, but from shuffled labels."""

    def vote(upper, labels, rng):
        return chin_rao_vu.majority(upper, rng.permutation(labels), rng)

    return trials.predecessor(cell, rng, vote=vote)


def trimmed_at_the_mean(cell, rng):
    """Trim every node of more than the mean degree, and so most of the signal."""
    return trials.predecessor(cell, rng, trim=1)


def default_on_half(cell, rng):
    """Give the default method only the first half of the snapshots, and one more."""
    return trials.default_and_plain(cell, rng, seen=cell.m // 2 + 1)
