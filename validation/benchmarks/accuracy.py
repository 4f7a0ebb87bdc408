"""Error, choice of k and calibration on planted models and on noise."""

from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

import nx_sbm_multi as sbm
from validation.benchmarks import peers
from validation.benchmarks.report import each, row, table, target
from validation.models.oracle import static_limit
from validation.models.planted import MIXTURES, PLANTED, Model

# The limits that the targets were set from; the mixtures use the ones measured here.
STATED_LIMITS = dict(
    zip(PLANTED, [0.127, 0.173, 0.280, 0.008, 0.065, 0.017, 0.026, 0.011], strict=True)
)
MAY_FALL_BACK = ("paper", "threshold")
FIRST_SEED = 1000


def mean_of(measure, name, model):
    seeds = range(FIRST_SEED, FIRST_SEED + (200 if name == "paper" else 10))
    return np.mean(each(partial(measure, model), seeds), axis=0)


def errors(model, seed):
    """Return the error of the default method given k, and the one that it expects."""
    sample = model.sample(seed)
    result = sbm.fit(sample.matrices, model.k)
    return sbm.error_rate(sample.truth, result.labels), result.expected_error


def others(model, seed):
    """Return the limit, two rivals' errors, and whether k is right, 1 or too large."""
    sample, k = model.sample(seed), model.k
    found = (
        sbm.spectral_partition(sample.matrices, method="plain"),
        peers.scikit_network(sample.matrices, k),
    )
    chosen = sbm.fit(sample.matrices).k
    rivals = (sbm.error_rate(sample.truth, labels) for labels in found)
    return static_limit(model, sample), *rivals, chosen == k, chosen == 1, chosen > k


def calibration(name, model, title):
    """Return the mean error, and the cell that sets the expected error beside it."""
    error, expected = mean_of(errors, name, model)
    met = abs(expected - error) <= 0.2 * error + 0.005
    return error, target(f"{title}: expected error", f"{expected:.3f}", met)


def planted_row(name, model):
    limit, plain, peer, right, none, more = mean_of(others, name, model)
    bar = 1.1 * STATED_LIMITS.get(name, limit) + 0.005
    error, expected = calibration(name, model, name)
    allowed = right + none * (name in MAY_FALL_BACK)
    row(
        name,
        f"{plain:.3f}" if model.k == 2 else "n/a",
        f"{peer:.3f}",
        target(f"{name}: error", f"{error:.3f}", error <= bar),
        f"{limit:.3f}",
        f"{bar:.3f}",
        expected,
        target(f"{name}: k", f"{right:.0%}", round(allowed, 6) >= 0.9),
        f"{more:.0%}",
    )


def finds_nothing(drawn):
    return sbm.fit(drawn).k == 1, not sbm.fit(drawn, 2).structure_found


def main():
    table(
        "Planted models",
        *("model", "plain", "scikit-network", "default", "limit", "target"),
        *("expected error", "right k", "too many"),
    )
    for name, model in (PLANTED | MIXTURES).items():
        planted_row(name, model)

    table("Each edge persists with probability 0.8", "model", "error", "expected error")
    for name, model in PLANTED.items():
        lasting = replace(model, persistence=0.8)
        error, expected = calibration(name, lasting, f"{name}, persistent")
        row(name, f"{error:.3f}", expected)

    table(
        "Noise, 120 runs a row",
        "degrees",
        "edges",
        "k = 1 (target 95%)",
        "warned at k = 2",
    )
    edges = {"independent": 0, "persistent": 0.8, "copied": 1}
    shapes = [(60, 0.2, 4), (300, 0.03, 10), (2000, 1e-3, 6)]
    for hubs, (kind, kept) in product((False, True), edges.items()):
        models = [Model([size], [[[p]]] * m, hubs, kept) for size, p, m in shapes]
        drawn = [
            x.sample(FIRST_SEED + seed).matrices for x in models for seed in range(40)
        ]
        ones, warned = np.mean(each(finds_nothing, drawn), axis=0)
        degrees = "heavy-tailed" if hubs else "even"
        cell = target(f"noise: {degrees}, {kind}", f"{ones:.0%}", ones >= 0.95)
        row(degrees, kind, cell, f"{warned:.0%}")
