import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm, poisson

import nx_sbm_multi as sbm
from nx_sbm_multi import theory

OF_A_MODEL = [
    theory.snr,
    theory.noise_norm,
    theory.subspace_angle,
    theory.expected_error,
    theory.error_bound,
]


def sampled_error(n, a, b, m, seeds):
    p = np.array([[a, b], [b, a]]) / n
    errors = []
    for seed in range(seeds):
        graphs, truth = sbm.sample_snapshots([n, n], p, m, seed=seed, compact=True)
        labels = sbm.spectral_partition(graphs, method="plain")
        errors.append(sbm.error_rate(truth, labels))
    return np.mean(errors)


@pytest.mark.parametrize("model", [(10**6, 2000, 1900, 2), (10**6, 10**5, 99_000, 1)])
def test_large_dense_models_follow_random_matrix_theory(model):
    n, a, b, m = model
    v = a * (1 - a / n) + b * (1 - b / n)
    snr = m * (a - b) ** 2 / v
    expected = [snr, 2 * (v / m) ** 0.5, snr**-0.5, norm.sf((snr - 1) ** 0.5)]
    assert [f(*model) for f in OF_A_MODEL[:4]] == pytest.approx(expected, rel=0.005)


@pytest.mark.parametrize(("a", "b"), [(5, 0), (12, 0), (9, 1), (40, 5)])
def test_error_is_above_that_of_a_node_which_knows_the_other_labels(a, b):
    lead = poisson(a, max(b, 1e-12))
    assert theory.expected_error(10**5, a, b, 1) > lead.cdf(-1) + lead.pmf(0) / 2


@pytest.mark.parametrize(
    ("n", "a", "b", "error", "seeds"),
    [(100, 6, 4, 0.05, 60), (5000, 0.75, 0.15, 0.25, 3), (1000, 0.5, 0, 0.02, 5)],
)
def test_the_snapshots_needed_reach_the_error(n, a, b, error, seeds):
    m = theory.snapshots_needed(n, a, b, error)
    assert sampled_error(n, a, b, m, seeds) <= error
    assert sampled_error(n, a, b, m // 2, seeds) > error


@settings(deadline=None, derandomize=True, max_examples=60)
@given(
    st.integers(1, 10**7), st.floats(1e-7, 1), st.floats(0, 0.99), st.floats(1e-9, 0.49)
)
def test_snapshots_needed_is_the_least_that_suffices(n, p, ratio, error):
    model = n, n * p, n * p * ratio
    m = theory.snapshots_needed(*model, error)
    assert theory.expected_error(*model, m) <= error
    assert m == 1 or theory.expected_error(*model, m - 1) > error
    assert all(f(*model, m) >= 0 for f in OF_A_MODEL)


def test_thresholds_match_their_sparse_forms():
    n = 10**8
    assert theory.detection_threshold(n, 4, 1) == pytest.approx(5 / 9)
    assert theory.exact_recovery_threshold(n, 4, 1) == pytest.approx(math.log(2 * n))


def test_extreme_models():
    assert [f(10, 10, 0, 1) for f in OF_A_MODEL[:4]] == [math.inf, 0, 0, 0]
    assert theory.expected_error(10, 3, 3, 9) == theory.error_bound(10, 0, 0, 9) == 0.5
    with pytest.raises(ValueError, match="no number of snapshots"):
        theory.snapshots_needed(10, 3, 3, 0.1)


@pytest.mark.parametrize("function", OF_A_MODEL)
@pytest.mark.parametrize(
    ("model", "message"),
    [
        ((0, 6, 4, 1), "n must"),
        ((100, 6, 4, 1.5), "m must"),
        ((5, 6, 4, 1), "a must be between"),
        ((100, 6, math.nan, 1), "b must be between"),
        ((100, "6", 4, 1), "a must be a number"),
        ((100, 4, 6, 1), "at least b"),
    ],
)
def test_bad_models_are_refused(function, model, message):
    with pytest.raises(ValueError, match=message):
        function(*model)


@pytest.mark.parametrize("error", [0, -0.1, 0.6, math.nan, None])
def test_bad_errors_are_refused(error):
    with pytest.raises(ValueError, match="error must"):
        theory.snapshots_needed(100, 6, 4, error)


@pytest.mark.parametrize(("a", "b", "m"), [(4, 1, 6), (900, 700, 3), (0.5, 0, 20)])
def test_default_error_nears_the_informed_vote(a, b, m):
    own, other, votes = poisson(m * a), poisson(m * b), np.arange(5000)
    informed = other.pmf(votes) @ (own.cdf(votes) - own.pmf(votes) / 2)
    assert 0.99 * informed <= theory.default_error(1000, a, b, m) <= 1.1 * informed
    assert theory.default_snapshots_needed(1000, a, b, 1.1 * informed) == m
