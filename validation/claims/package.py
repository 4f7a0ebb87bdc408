"""The package's own promises: those of `theory`, and of the default method."""

import numpy as np

from nx_sbm_multi import theory
from validation.claims.theorems import detectable
from validation.instruments.bootstrap import cell_means, slope
from validation.instruments.finding import estimated, observed
from validation.instruments.model import predicted


def norm_predicted(samples):
    """`theory.noise_norm` is within 5% of the mean."""
    return _within_5_percent(samples, "noise_norm", theory.noise_norm)


def angle_predicted(samples):
    """`theory.subspace_angle` is within 5% of the mean."""
    return _within_5_percent(samples, "subspace_angle", theory.subspace_angle)


def error_predicted(samples):
    """`theory.expected_error` is within 15% + 0.001 of the mean."""
    mean, forecast = _mean_and_forecast(samples, "error", theory.expected_error)
    worst = (np.abs(forecast - mean) / (0.15 * mean + 0.001)).max()
    return observed("largest gap in γ / (15% + 0.001)", worst, most=1)


def error_reached(samples):
    """The mean error is at most the one in the column `promised`."""
    ratios = cell_means(samples, "error")[1] / cell_means(samples, "promised")[1]
    return observed("largest mean γ / promised γ", ratios[0].max(), most=1)


def error_missed(samples):
    """The mean error is above the one in the column `promised`."""
    ratios = cell_means(samples, "error")[1] / cell_means(samples, "promised")[1]
    return observed("smallest mean γ / promised γ", ratios[0].min(), least=1)


def default_exponent(samples):
    """The default method's error falls with m at least as fast as the plain one's."""
    cells, plain = cell_means(samples, "error")
    _, default = cell_means(samples, "default")
    ratio = slope(cells.m, np.log(default)) / slope(cells.m, np.log(plain))
    return estimated("default exponent / plain exponent", ratio, least=1)


def _within_5_percent(samples, column, function):
    mean, forecast = _mean_and_forecast(samples, column, function)
    worst = np.abs(forecast / mean - 1).max()
    return observed(f"largest relative gap in {column}", worst, most=0.05)


def _mean_and_forecast(samples, column, function):
    cells, means = cell_means(detectable(samples), column)
    return means[0], predicted(function, cells)
