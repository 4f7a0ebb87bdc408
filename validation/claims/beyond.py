"""The paper's open questions: does the default method reach the known limits?

Each control gives the method half, or several times, the snapshots that it is said to
have.
"""

import warnings
from functools import partial
from math import ceil, inf, log

import numpy as np
import pandas as pd

import nx_sbm_multi as sbm
from nx_sbm_multi import theory
from validation.instruments.bootstrap import cell_means, slope
from validation.instruments.finding import estimated
from validation.instruments.laboratory import Check, Experiment
from validation.instruments.model import Cell, predicted
from validation.models.planted import Model, planted

PERSISTENCE = 0.6
KEEP = 0.95
# A guess agrees with this much of the truth, beyond chance, at these sizes.
GUESS = 0.05


def default(
    cell, rng, k=2, given=1.0, sizes=None, opposed=False, persistence=0.0, keep=None
):
    """Measure the default method, on `given` times the cell's snapshots."""
    rates, m = planted(k, cell.a, cell.b) / cell.n, ceil(given * cell.m)
    layers = [rates[::-1] if opposed and t % 2 else rates for t in range(m)]
    if keep:
        # Drift has no snapshots to spare, so the control is given other rates.
        layers = [given * rates] * cell.m
    blocks = [round(x * cell.n) for x in sizes or [1] * k]
    model = Model(blocks, layers, persistence=persistence, moves=(1 - (keep or 1)) / 2)
    sample = model.sample(rng)
    with warnings.catch_warnings(action="ignore", category=sbm.NoStructureWarning):
        if keep:
            found = sbm.track(sample.matrices, k).label_matrix
            error = np.mean(
                list(map(sbm.error_rate, sample.labels, found, strict=True))
            )
        else:
            error = sbm.error_rate(
                sample.truth, sbm.spectral_partition(sample.matrices, k)
            )
    return {"error": error, "overlap": 1 - error / (1 - 1 / k), "exact": error == 0}


def mean_within(column, least, most, samples):
    """The mean of a column is in a range."""
    return estimated(
        f"mean {column}", cell_means(samples, column)[1][:, 0], least, most
    )


def exponent(persistence, samples):
    """The log of the error falls with m as `theory.error_exponent` says.

    At finite m a factor of about 1/√x steepens it.
    """
    cells, errors = cell_means(samples, "error")
    limit = predicted(partial(theory.error_exponent, persistence=persistence), cells)
    ratio = slope(pd.Series(limit), -np.log(errors))
    return estimated("exponent / best exponent", ratio, 0.9, 1.4)


def forecast(samples):
    """`theory.default_error` is right, or leans high by under a half."""
    cells, errors = cell_means(samples, "error")
    ratio = (errors / predicted(theory.default_error, cells)).mean(axis=1)
    return estimated("γ / default_error", ratio, 2 / 3, 1.1)


def check(claim, measure, design, control, trial=default):
    name = "too few snapshots" if control < 1 else "extra snapshots"
    faulty = Experiment(partial(trial, given=control), design)
    return Check(claim, measure, Experiment(trial, design), {name: faulty})


def at_ratio(ratio, k, m, seeds):
    """Return the cell, with a = 5b, that has this `theory.detectability`."""
    b = ratio / theory.detectability(1000, 5, 1, m, k)
    return {Cell(6000 // k, 5 * b, b, m): seeds}


def at_exponent(share):
    """Return the cell whose exponent is this share of that for exact recovery."""
    return {Cell(1000, *(x * share * log(2000) / 4 for x in (4, 1)), 4): 80}


def drifting(ratio):
    b = ratio / theory.drift_detectability(1000, 5, 1, KEEP)
    return {Cell(1000, 5 * b, b, 30): 3}


DETECTS = partial(mean_within, "overlap", 2 * GUESS, inf)
GUESSES = partial(mean_within, "overlap", -inf, 2 * GUESS)
# The few errors at the larger m hold most of the slope's variance.
GROWING = {Cell(3000, 3, 0.6, 2): 6, Cell(3000, 3, 0.6, 6): 36}
LASTING = {Cell(3000, 3, 0.6, 4): 6, Cell(3000, 3, 0.6, 12): 30}
BEST = partial(exponent, 0.0)

CHECKS = [
    *(
        each
        for k, trial in ((k, partial(default, k=k)) for k in (2, 3, 4))
        for each in (
            check(
                f"Detection at 1.5, k = {k}",
                DETECTS,
                at_ratio(1.5, k, 2, 6),
                0.5,
                trial,
            ),
            check(
                f"No detection at 0.7, k = {k}",
                GUESSES,
                at_ratio(0.7, k, 2, 24 // k),
                3,
                trial,
            ),
        )
    ),
    check("Best exponent", BEST, GROWING, 0.5),
    check(
        "Best exponent, blocks 2:1",
        BEST,
        GROWING,
        0.5,
        partial(default, sizes=(4 / 3, 2 / 3)),
    ),
    check(
        "Best exponent, opposed snapshots",
        BEST,
        GROWING,
        0.5,
        partial(default, opposed=True),
    ),
    check(
        "Best exponent, persistent edges",
        partial(exponent, PERSISTENCE),
        LASTING,
        0.5,
        partial(default, persistence=PERSISTENCE),
    ),
    check("default_error", forecast, {Cell(3000, 3, 0.6, m): 10 for m in (2, 3)}, 0.5),
    check(
        "Exact recovery at 1.3",
        partial(mean_within, "exact", 0.6, inf),
        at_exponent(1.3),
        0.5,
    ),
    check(
        "No exact recovery at 0.5",
        partial(mean_within, "exact", -inf, 0.4),
        at_exponent(0.5),
        3,
    ),
    check(
        "Detection under drift at 4",
        DETECTS,
        drifting(4),
        0.15,
        partial(default, keep=KEEP),
    ),
    check(
        "No detection under drift at 0.5",
        GUESSES,
        drifting(0.5),
        8,
        partial(default, keep=KEEP),
    ),
]
