"""What the best method, and so the default one, achieves on `k` blocks of `n` nodes.

Snapshots are sparse. With `persistence`, a pair keeps its state from one snapshot to
the next with that chance, and is otherwise drawn anew.
"""

import math

import numpy as np
from scipy.special import pdtr

from nx_sbm_multi.limits import whole_number
from nx_sbm_multi.theory.plain import checked_model, fewest_snapshots, real

FIXED_POINT_ROUNDS = 40
QUADRATURE_POINTS = 2000


def detectability(n: int, a: float, b: float, m: int, k: int = 2) -> float:
    """Return ``m(a − b)² / (a + (k − 1)b)``.

    Efficient methods beat a guess above 1 (Decelle et al., arXiv:1109.3041). For
    ``k = 2`` none does below it (Mossel, Neeman and Sly, arXiv:1202.1499).

    Examples
    --------
    >>> detectability(1000, 3, 1, 2)
    2.0
    """
    n, a, b, m = checked_model(n, a, b, m)
    return m * (a - b) ** 2 / (a + (whole_number("k", k, 2) - 1) * b) if a else 0.0


def drift_detectability(n: int, a: float, b: float, keep: float) -> float:
    """Return the same for two blocks in a long timeline, whose labels drift.

    A node keeps its label with chance `keep` at each step, and otherwise draws either
    one (Ghasemian et al., arXiv:1506.06179).
    """
    keep = _share("keep", keep)
    return detectability(n, a, b, 1) * (1 + keep**2) / (1 - keep**2)


def error_exponent(
    n: int, a: float, b: float, m: int, persistence: float = 0.0
) -> float:
    """Return the `x` for which the least error is about ``exp(−x)``.

    It is ``m(√a − √b)²`` (Zhang and Zhou, arXiv:1507.05313), where only new edges count
    (Avrachenkov, Dreveton and Leskelä, arXiv:2008.04790). The exponents of snapshots
    that differ add up. Every node is right once it passes the log of their number.

    Examples
    --------
    >>> error_exponent(1000, 4, 1, 5), error_exponent(1000, 4, 1, 5, persistence=0.5)
    (5.0, 3.0)
    """
    n, a, b, m = checked_model(n, a, b, m)
    return _fresh(m, persistence) * (math.sqrt(a) - math.sqrt(b)) ** 2


def default_error(
    n: int, a: float, b: float, m: int, k: int = 2, persistence: float = 0.0
) -> float:
    """Return the mean share of nodes that the default method mislabels, given `k`.

    It is the error of a vote among neighbours who err as often themselves. That leans
    high, most near the threshold and in dense snapshots.

    Examples
    --------
    >>> round(default_error(1000, 1.6, 0.2, 5, k=5), 2)
    0.02
    """
    n, a, b, m = checked_model(n, a, b, m)
    k, count, error = whole_number("k", k, 2), _fresh(m, persistence), 0.0
    for _ in range(FIXED_POINT_ROUNDS):
        gap = (a - b) * error
        error = _outvoted(count * (a - gap), count * (b + gap / (k - 1)), k)
    return error


def default_snapshots_needed(
    n: int, a: float, b: float, error: float, k: int = 2, persistence: float = 0.0
) -> int:
    """Return the fewest snapshots whose `default_error` is at most `error`."""
    return fewest_snapshots(
        lambda m: default_error(n, a, b, m, k, persistence), a, b, error
    )


def _outvoted(own: float, other: float, k: int) -> float:
    """Return the chance that one of k - 1 Poisson counts beats another, or draws."""
    if own <= other:
        return 1 - 1 / k
    reach = 10 * own**0.5 + 10
    step = max(int((own - other + 2 * reach) / QUADRATURE_POINTS), 1)
    counts = np.arange(max(int(other - reach), 0), own + reach, step, dtype=float)

    def below(mean: float, shift: int) -> np.ndarray:
        return np.where(counts < shift, 0, pdtr(np.maximum(counts - shift, 0), mean))

    low, high = below(other, 1), below(other, 0)
    wins = np.mean([low**x * high ** (k - 1 - x) for x in range(k)], axis=0)
    return float((below(own, 0) - below(own, step)) @ (1 - wins))


def _fresh(m: int, persistence: float) -> float:
    return 1 + (m - 1) * (1 - _share("persistence", persistence))


def _share(name: str, value: float) -> float:
    if not 0 <= real(name, value) < 1:
        raise ValueError(f"{name} must be at least 0 and below 1, not {value!r}")
    return float(value)
