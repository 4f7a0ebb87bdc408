"""The side claims: that trimming and correction are not needed."""

import numpy as np

from validation.claims.theorems import NORM_CONSTANT, scaled_norm
from validation.instruments.bootstrap import cell_means, slope
from validation.instruments.finding import estimated, observed

# A smaller exponent moves ‖M‖ by about 1% for ten times the nodes.
FLAT = 0.005


def no_worse_than(rival, samples):
    """In every cell, the plain method errs no more than `rival`."""
    worst = _ratios(samples, "error", rival).max(axis=1)
    return estimated(f"largest plain γ / {rival} γ", worst, most=1)


def beaten_by(rival, samples):
    """In every cell, `rival` errs less than the plain method."""
    worst = _ratios(samples, rival, "error").max(axis=1)
    return estimated(f"largest {rival} γ / plain γ", worst, most=1)


def norm_flat_in_n(samples):
    """With no trimming, ‖M‖ does not grow with n."""
    return estimated("exponent of n in ‖M‖", _growth(samples), -FLAT, FLAT)


def norm_grows_with_n(samples):
    """At a low degree it does grow, so no one constant bounds it."""
    return estimated("exponent of n in ‖M‖", _growth(samples), least=FLAT)


def norm_breaks_bound(samples):
    """It passes the constant that serves at a high degree."""
    worst = scaled_norm(samples).max()
    return observed("largest ‖M‖ / √((a+b)/m)", worst, least=NORM_CONSTANT)


def _ratios(samples, above, below):
    return cell_means(samples, above)[1] / cell_means(samples, below)[1]


def _growth(samples):
    cells, norms = cell_means(samples, "noise_norm")
    return slope(np.log(cells.n), np.log(norms))
