"""What the plain method achieves in the paper's model, without sampling it.

There are two blocks of `n` nodes each and `m` independent snapshots. A pair is an
edge with probability ``a/n`` inside a block and ``b/n`` across, ``0 ≤ b ≤ a ≤ n``.
The notation is that of Dharmawan and Chin (arXiv:2606.24141). Below,
``v = a(1 − a/n) + b(1 − b/n)``, and ``d = m(a + b)`` is the summed degree.

The leading terms are those of random matrix theory (Nadakuditi and Newman,
arXiv:1205.1813), which need a large `d` and a large `n`. The corrections for small
ones are fitted to samples; docs/validation.md tests them on other samples.
Nothing here applies to unequal blocks, uneven degrees or dependent snapshots.
"""

import math
from bisect import bisect_left
from collections.abc import Callable
from numbers import Real

import numpy as np
from scipy.special import betainc, betaincc, gammainc, gdtrib, ndtr, ndtri

from nx_sbm_multi.limits import whole_number

CHANCE = 0.5
# Theorem 3's C: the smallest whole number that covers every sample of the paper's grid.
BOUND_CONSTANT = 3.0

# Fitted: uneven degrees add this over d to the squared angle, as a share of it.
DEGREE_NOISE = 2.0
# Fitted: in a small graph the signal itself varies, which costs this over √n of z.
SIZE_LOSS = 0.1
# Fitted: ‖M‖ falls short of the spectrum's edge by this share over (2n)^(2/3).
EDGE_SHORTFALL = 0.8
# Fitted: a hub needs this many edges more than it takes to tie with the signal.
HUB_SLACK = 2.5

# Above this mean degree, no node of any graph has twice the mean.
MAX_HUB_DEGREE = 100
# Edge counts with a wider spread than this are as good as normal.
MAX_EXACT_SPREAD = 100
# Beyond this a float no longer tells one snapshot count from the next.
MAX_COUNT = 2**53


def snr(n: int, a: float, b: float, m: int) -> float:
    """Return the signal-to-noise ratio ``m(a − b)² / v``.

    It is defined for every model. Below 1, no method beats a guess in a large graph.

    Examples
    --------
    >>> round(snr(100, 6, 4, 9), 2)
    3.8
    """
    n, a, b, m = checked_model(n, a, b, m)
    if a == b:
        return 0.0
    variance = _variance(n, a, b)
    return m * (a - b) * ((a - b) / variance) if variance else math.inf


def noise_norm(n: int, a: float, b: float, m: int) -> float:
    """Return the mean of ``‖M‖``, for ``M = A − E[A]`` (Theorem 9).

    This is ``2√(v/m)`` once `d` is well above ``log n``. Below that, the node of
    highest degree sets the norm (Alt, Ducatez and Knowles, arXiv:1905.03243), which
    then grows with `n`. Applies from ``n = 50`` and ``d = 4``, for ``a ≤ n/2``.

    Examples
    --------
    >>> round(noise_norm(1000, 60, 40, 4), 1)
    9.7
    """
    n, a, b, m = checked_model(n, a, b, m)
    variance = m * _variance(n, a, b)
    if not variance:
        return 0.0
    edge = 2 + 1 / max(m * (a + b), 1)
    edge *= 1 - EDGE_SHORTFALL * (2 * n) ** (-2 / 3)
    norm = edge * math.sqrt(variance)
    # The degree that one node in 2n reaches, where degrees are Poisson.
    hub = gdtrib(1, 1 / (2 * n), variance) if variance < MAX_HUB_DEGREE else 0
    if hub > 2 * variance:
        norm = max(norm, hub / math.sqrt(hub - variance))
    return float(norm / m)


def subspace_angle(n: int, a: float, b: float, m: int) -> float:
    """Return the mean of ``sin∠(W, W_E)``, and of ``sin∠(u2, v2)`` (Theorems 10, 11).

    This is ``1/√snr`` for a large `d`, and more for a small one. It is 1 below the
    detection threshold and where hubs capture the eigenvectors. Applies from
    ``snr = 2`` and ``n = 50``; below those it is a rough guide.

    Examples
    --------
    >>> round(subspace_angle(1000, 60, 40, 4), 2)
    0.24
    """
    n, a, b, m = checked_model(n, a, b, m)
    sine = math.sqrt(_squared_sine(n, a, b, m))
    return sine + _hub_risk(n, a, b, m) * (1 - sine)


def expected_error(n: int, a: float, b: float, m: int) -> float:
    """Return the mean share of nodes that the plain method mislabels.

    For a large `d` and `n` this is ``Φ(−√(snr − 1))``. Elsewhere it also counts nodes
    with few or no edges, and the risk that a hub captures the eigenvectors. It
    applies to every model and leans high: most where ``snr < 2``, where ``b`` is far
    below ``a``, or where under one node is expected to be wrong. The default method
    does better. One sample can be worse than the mean: see `error_bound`.

    Examples
    --------
    >>> round(expected_error(100, 6, 4, 9), 2)
    0.05

    The same snr at a low degree, with enough nodes for hubs, is no better than a guess:

    >>> round(expected_error(10**6, 2.2, 0.1, 1), 2)
    0.5
    """
    n, a, b, m = checked_model(n, a, b, m)
    cosine = math.sqrt(1 - _squared_sine(n, a, b, m))
    if not cosine:
        return CHANCE
    # The eigenvector weighs a node's neighbours by noisy labels, and so keeps only
    # this share of the margin that their true labels would give.
    kept = cosine * (1 - SIZE_LOSS / math.sqrt(n))
    error = float(ndtr(-kept * _informed_margin(n, a, b, m)))
    return error + _hub_risk(n, a, b, m) * (CHANCE - error)


def snapshots_needed(n: int, a: float, b: float, error: float) -> int:
    """Return the fewest snapshots whose `expected_error` is at most `error`.

    It applies to every model with ``a > b``, sparse ones too.

    Examples
    --------
    >>> snapshots_needed(100, 6, 4, 0.01)
    16
    """
    return fewest_snapshots(lambda m: expected_error(n, a, b, m), a, b, error)


def fewest_snapshots(
    predict: Callable[[int], float], a: float, b: float, error: float
) -> int:
    """Return the least m at which `predict`, which falls, is at most `error`."""
    if not 0 < real("error", error) <= CHANCE:
        raise ValueError(
            f"error must be above 0 and at most 0.5, which is a guess, not {error!r}"
        )

    def enough(m: int) -> bool:
        return predict(m) <= error

    most = 1
    while not enough(most):
        most *= 2
        if most > MAX_COUNT:
            raise ValueError(
                f"no number of snapshots reaches an error of {error!r} with a={a!r} "
                f"and b={b!r}: a must be clearly above b"
            )
    return bisect_left(range(most), True, most // 2 + 1, key=enough)


def error_bound(n: int, a: float, b: float, m: int) -> float:
    """Return Theorem 3's bound ``2 exp(−m(a − b)² / (C(a + b)))``, with ``C = 3``.

    It bounds the error of nearly every sample, not only the mean. The theorem needs
    a large degree; where hubs make `expected_error` the larger, that is returned.
    A value of 0.5 promises nothing.

    Examples
    --------
    >>> round(error_bound(1000, 60, 40, 4), 3)
    0.01
    """
    n, a, b, m = checked_model(n, a, b, m)
    if a == b:
        return CHANCE
    bound = 2 * math.exp(-m * (a - b) ** 2 / (BOUND_CONSTANT * (a + b)))
    return min(max(bound, expected_error(n, a, b, m)), CHANCE)


def detection_threshold(n: int, a: float, b: float) -> float:
    """Return the `m` at which ``snr = 1``, below which no method beats a guess.

    The threshold is sharp only as `n` grows. The plain method reaches it at a large
    `d`, but not at a small one: plan with `snapshots_needed`.

    Examples
    --------
    >>> round(detection_threshold(100, 6, 4), 2)
    2.37
    """
    ratio = snr(n, a, b, 1)
    return 1 / ratio if ratio else math.inf


def exact_recovery_threshold(n: int, a: float, b: float) -> float:
    """Return the `m` above which every node can be labelled right.

    For sparse snapshots it solves ``m(√a − √b)² = log 2n`` (Abbe, Bandeira and Hall,
    "Exact recovery in the stochastic block model"); this form holds for dense ones
    too. It is sharp only as `n` grows: at the threshold some samples still fail.

    Examples
    --------
    >>> round(exact_recovery_threshold(1000, 60, 40), 1)
    3.6
    """
    n, a, b, _ = checked_model(n, a, b)
    p, q = a / n, b / n
    distance = (p**0.5 - q**0.5) ** 2 + ((1 - p) ** 0.5 - (1 - q) ** 0.5) ** 2
    if distance >= 2:
        return 0.0
    exponent = -2 * n * math.log1p(-distance / 2)
    return math.log(2 * n) / exponent if exponent else math.inf


def _variance(n: int, a: float, b: float) -> float:
    return a * (1 - a / n) + b * (1 - b / n)


def _squared_sine(n: int, a: float, b: float, m: int) -> float:
    """Return sin²∠(u2, v2) for a sample in which no hub captures v2."""
    ratio = snr(n, a, b, m)
    if ratio <= 1:
        return 1.0
    return min((1 + DEGREE_NOISE / (m * (a + b))) / ratio, 1.0)


def _hub_risk(n: int, a: float, b: float, m: int) -> float:
    """Return the chance that some node's own eigenvalue displaces the signal's.

    A node of degree k has the eigenvalue k/√(k − d), and the signal s = m(a − b) has
    s + d/s. They tie at k = d + s², which is d(1 + snr).
    """
    degree = m * (a + b)
    reach = gammainc(degree * (1 + snr(n, a, b, m)) + HUB_SLACK, degree)
    return -math.expm1(-2 * n * reach)


def _informed_margin(n: int, a: float, b: float, m: int) -> float:
    """Return z such that a node which knows all other labels errs with chance Φ(−z).

    It errs if it has more edges across than inside, and half the time on a tie, as
    when it has none. The counts are binomial; as they grow, z tends to √snr.
    """
    p, q, trials = a / n, b / n, m * n
    both, neither = math.sqrt(p * q), math.sqrt((1 - p) * (1 - q))
    if not both + neither:
        return math.inf
    # Where the two counts do meet, they meet near this rate.
    rate = both / (both + neither)
    spread = math.sqrt(trials * rate * (1 - rate))
    if spread > MAX_EXACT_SPREAD:
        return math.sqrt(snr(n, a, b, m))
    reach = math.ceil(8 * spread) + 10
    counts = round(trials * rate) + np.arange(-reach, reach + 1.0)
    counts = counts[(counts >= 0) & (counts <= trials)]
    # P(across > k) and P(inside ≤ k), for each k in counts and the one before them.
    after = np.append(counts[0], counts + 1)
    across_above = betainc(after, trials - after + 1, q)
    inside_within = betaincc(after, trials - after + 1, p)
    if after[0] == 0:
        across_above[0], inside_within[0] = 1, 0
    if after[-1] > trials:
        across_above[-1], inside_within[-1] = 0, 1
    error = -np.diff(across_above) @ (inside_within[:-1] + inside_within[1:]) / 2
    return float(-ndtri(error))


def checked_model(
    n: int, a: float, b: float, m: int = 1
) -> tuple[int, float, float, int]:
    """Return the parameters, or raise if they are no model."""
    n, m = whole_number("n", n), whole_number("m", m)
    a, b = real("a", a), real("b", b)
    for name, count in ("n", n), ("m", m):
        if count > MAX_COUNT:
            raise ValueError(f"{name} must be at most 2**53")
    for name, rate in ("a", a), ("b", b):
        if not 0 <= rate <= n:
            raise ValueError(
                f"{name} must be between 0 and n={n}, since {name}/n is a "
                f"probability, not {rate!r}"
            )
    if a < b:
        raise ValueError(
            f"a={a!r} must be at least b={b!r}: these formulas are for blocks "
            "that are denser inside than across"
        )
    return n, a, b, m


def real(name: str, value: object) -> float:
    """Return `value` as a float, or raise if it is no number."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise ValueError(f"{name} must be a number, not {value!r}")
    return float(value)
