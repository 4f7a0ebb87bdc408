"""The paper's theorems. Here x is m(a − b)²/(a + b).

Each constant and range is the large-graph prediction with a margin; none is fitted.
"""

import numpy as np

from nx_sbm_multi import theory
from nx_sbm_multi.theory.plain import BOUND_CONSTANT
from validation.instruments.bootstrap import CELL, cell_means, slope
from validation.instruments.finding import estimated, observed
from validation.instruments.model import predicted, strength

NORM_CONSTANT = 2.5
# Below this snr, γ is near 1/2 and the angles are near 1, so no law can show.
MIN_SNR = 2
# With fewer wrong nodes to be expected in a cell, the log of their share is unsteady.
MIN_WRONG_NODES = 100


def scaled_norm(samples):
    """Return ‖M‖ / √((a + b)/m)."""
    return samples.noise_norm / np.sqrt((samples.a + samples.b) / samples.m)


def detectable(samples):
    """Keep the cells that are clear of the detection threshold."""
    return samples[predicted(theory.snr, samples) >= MIN_SNR]


def measurable(samples):
    """Keep the cells in which the mean γ can be measured on a log scale.

    The choice uses n, a, b, m and the seed count alone. Choosing by the measured γ,
    or dropping samples with γ = 0, would keep the unlucky ones and flatten the slope.
    """
    samples = detectable(samples)
    nodes = 2 * samples.n * samples.groupby(CELL).seed.transform("size")
    return samples[nodes * predicted(theory.expected_error, samples) >= MIN_WRONG_NODES]


def norm_bound(samples):
    """Theorem 9: ‖M‖ ≤ C √((a + b)/m). Predicted: C = 2."""
    worst = scaled_norm(samples).max()
    return observed("largest ‖M‖ / √((a+b)/m)", worst, most=NORM_CONSTANT)


def norm_in_m(samples):
    """Theorem 9 is sharp in m."""
    draws = _exponent(samples, "noise_norm", "m", ["n", "a", "b"])
    return estimated("exponent of m in ‖M‖", draws, -0.55, -0.45)


def norm_in_degree(samples):
    """Theorem 9 is sharp in a + b."""
    draws = _exponent(samples, "noise_norm", "a + b", ["n", "m"])
    return estimated("exponent of a+b in ‖M‖", draws, 0.45, 0.55)


def subspace_bound(samples):
    """Theorem 10: sin∠(W, W_E) ≤ C / √x. Predicted: C = 1."""
    worst = (samples.subspace_angle * strength(samples) ** 0.5).max()
    return observed("largest sin∠(W,W_E) √x", worst, most=1.75)


def subspace_in_m(samples):
    """Theorem 10 is sharp in m."""
    draws = _exponent(detectable(samples), "subspace_angle", "m", ["n", "a", "b"])
    return estimated("exponent of m in sin∠(W,W_E)", draws, -0.55, -0.45)


def subspace_in_strength(samples):
    """Theorem 10 is sharp in a and b."""
    x = "m * (a - b)**2 / (a + b)"
    draws = _exponent(detectable(samples), "subspace_angle", x, ["n"])
    return estimated("exponent of x in sin∠(W,W_E)", draws, -0.55, -0.45)


def vector_bound(samples):
    """Theorem 11: sin∠(u2, v2) ≤ C / x^(1/4). Predicted: C = 1, met at x = 1."""
    worst = (samples.vector_angle * strength(samples) ** 0.25).max()
    return observed("largest sin∠(u2,v2) x^(1/4)", worst, most=1.35)


def vector_in_m(samples):
    """Theorem 11 is loose: the exponent is −1/2, not −1/4."""
    draws = _exponent(detectable(samples), "vector_angle", "m", ["n", "a", "b"])
    return estimated("exponent of m in sin∠(u2,v2)", draws, -0.55, -0.45)


def angle_error_bound(samples):
    """Theorem 7: sin∠(u2, v2) ≥ C / log(2/γ)^(1/4), which says nothing if γ = 0."""
    wrong = samples[samples.error > 0]
    least = (wrong.vector_angle * np.log(2 / wrong.error) ** 0.25).min()
    return observed("smallest sin∠(u2,v2) log(2/γ)^(1/4)", least, least=0.25)


def angle_in_error(samples):
    """Theorem 7's exponent is not −1/4, so its C falls as γ does.

    Predicted: −0.8 over the γ that can be measured, tending to −1/2.
    """
    samples = measurable(samples)
    logs = np.log(np.log(2 / cell_means(samples, "error")[1]))
    logs -= logs.mean(axis=1, keepdims=True)
    angles = np.log(cell_means(samples, "vector_angle")[1])
    draws = (logs * angles).sum(axis=1) / (logs**2).sum(axis=1)
    return estimated("exponent of log(2/γ) in sin∠(u2,v2)", draws, -1, -0.5)


def error_bound(samples):
    """Theorem 3: γ ≤ 2 exp(−x/C). Predicted: C = 2, and more where 1/n is coarse."""
    wrong = samples[samples.error > 0]
    worst = (strength(wrong) / np.log(2 / wrong.error)).max()
    return observed("largest x / log(2/γ)", worst, most=BOUND_CONSTANT)


def error_slope(samples):
    """Theorem 3 is sharp. Predicted: a slope of 0.6 here, tending to 1/2."""
    return estimated("slope of log(2/γ) in x", slope(*error_curve(samples)), 0.5, 0.75)


def error_straight(samples):
    """log(2/γ) is linear in x. Predicted: 0.9, as the slope eases toward 1/2."""
    x, draws = error_curve(samples)
    low = (x <= x.median()).to_numpy()
    ratio = slope(x[~low], draws[:, ~low]) / slope(x[low], draws[:, low])
    return estimated("slope at high x over slope at low x", ratio, 0.7, 1.3)


def error_one_curve(samples):
    """Cells of different n, a, b and m fall on one line."""
    x, draws = error_curve(samples)
    line = np.polynomial.Polynomial.fit(x, draws[0], 1)
    worst = np.abs(draws[0] / line(x) - 1).max()
    return observed("largest relative gap from one line", worst, most=0.1)


def error_curve(samples):
    """Return x for each measurable cell, and draws of log(2 / mean γ)."""
    cells, errors = cell_means(measurable(samples), "error")
    return strength(cells), np.log(2 / errors)


def _exponent(samples, column, variable, fixed):
    """Return draws of the log-log slope in `variable`, holding `fixed` columns."""
    cells, means = cell_means(samples, column)
    groups = [cells[name] for name in fixed]
    return slope(np.log(cells.eval(variable)), np.log(means), groups)
