"""What no method can beat, and when every node is recovered."""

import numpy as np

from validation.instruments.bootstrap import CELL, cell_means
from validation.instruments.finding import estimated, observed
from validation.instruments.model import strength


def lower_bound(samples):
    """Zhang and Zhou: a mean error of γ takes x > c log(1/γ), whatever the method.

    Predicted: c = 0.77 at x = 2, rising toward 2. It cannot hold as x nears 0, where
    a guess still gives γ = 1/2.
    """
    cells, errors = cell_means(samples, "error")
    with np.errstate(divide="ignore"):
        ratios = strength(cells).to_numpy() / np.log(1 / errors)
    return estimated("smallest x / log(1/γ)", ratios.min(axis=1), least=0.5)


def mostly_exact(samples):
    """Above the exact-recovery threshold, no node is wrong."""
    return observed("smallest share with γ = 0", _exact(samples).min(), least=0.95)


def seldom_exact(samples):
    """Below it, some node is."""
    return observed("largest share with γ = 0", _exact(samples).max(), most=0.2)


def isolated_floor(samples):
    """A share exp(−m(a + b)) of nodes has no edge, so γ is at least half of that."""
    ratios = _over_floor(samples, "error").min(axis=1)
    return estimated("smallest γ / floor", ratios, least=1)


def isolated_are_guesses(samples):
    """The floor is what the isolated nodes cost."""
    ratios = _over_floor(samples, "isolated_error").mean(axis=1)
    return estimated("error on isolated nodes / floor", ratios, 0.9, 1.1)


def _exact(samples):
    return samples.assign(exact=samples.error == 0).groupby(CELL).exact.mean()


def _over_floor(samples, column):
    cells, means = cell_means(samples, column)
    return means / (np.exp(-cells.m * (cells.a + cells.b)) / 2).to_numpy()
