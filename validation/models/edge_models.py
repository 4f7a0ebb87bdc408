"""Planted models with direction, signs, two modes or real values: fixed, and random."""

import numpy as np
import scipy.sparse as sp

from validation.models.planted import planted
from validation.models.random_models import (
    MAX_CHANCE,
    MAX_INFORMED_ERROR,
    MAX_NODES,
    log_uniform,
)

KINDS = ["directed", "signed", "two-mode", "correlations"]


def _edges(rows, columns, rates, rng):
    return rng.random((len(rows), len(columns)), np.float32) < rates[rows][:, columns]


def directed(truth, rates, m, rng):
    """Each arc by itself, at ``rates[sender's block, receiver's block]``."""
    loops = np.eye(len(truth), dtype=bool)
    return [sp.csr_array(_edges(truth, truth, rates, rng) & ~loops) for _ in range(m)]


def signed(truth, rates, positive, m, rng):
    """Ties at `rates`, each positive with a chance given by `positive`."""
    layers = (
        np.triu(_edges(truth, truth, rates, rng), 1)
        * (2 * _edges(truth, truth, positive, rng).astype(np.int8) - 1)
        for _ in range(m)
    )
    return [sp.csr_array(upper + upper.T) for upper in layers]


def two_mode(truth, sides, rates, m, rng):
    """Square matrices, which do not say who is on which side."""
    across = sides[:, None] > sides
    layers = (_edges(truth, truth, rates, rng) & across for _ in range(m))
    return [sp.csr_array(layer | layer.T) for layer in layers]


def correlations(truth, strength, length, m, rng, loadings=1.0):
    """Series of a global signal, `strength` times their block's, and noise."""

    def series():
        shared, own = (
            rng.normal(size=length),
            rng.normal(size=(truth.max() + 1, length)),
        )
        noise = rng.normal(size=(len(truth), length))
        return np.c_[loadings] * shared + strength * own[truth] + noise

    return [np.corrcoef(series()) for _ in range(m)]


def fixed_model(name, seed):
    """Return the matrices and the labels of a model that has a target."""
    rng = np.random.default_rng(seed)
    sizes = {"two-mode": [500] * 4, "correlations": [80, 60, 40, 20]}.get(
        name, [500] * 3
    )
    order = rng.permutation(sum(sizes))
    truth = np.arange(len(sizes)).repeat(sizes)[order]
    if name == "directed":
        rates = np.array([np.roll([0.002, 0.0034, 0.0006], r) for r in range(3)])
        return directed(truth, rates, 3, rng), truth
    if name == "signed":
        return signed(
            truth, np.full((3, 3), 0.003), planted(3, 0.85, 0.15), 3, rng
        ), truth
    if name == "two-mode":
        return two_mode(
            truth, order % 500 >= 300, planted(4, 0.012, 0.002), 3, rng
        ), truth
    return correlations(truth, 0.3, 30, 8, rng), truth


def clear_model(seed, kind):
    """Draw until a node that knows the rates and all other labels errs by under 1%."""
    rng = np.random.default_rng([seed, 3, KINDS.index(kind)])
    while True:
        k, m = round(log_uniform(rng, 2, 12)), round(log_uniform(rng, 1, 12))
        spread = log_uniform(rng, 1, 4) ** rng.uniform(-0.5, 0.5, k)
        sizes = np.maximum(log_uniform(rng, 16, 300) * spread, 16).astype(int)
        inside = log_uniform(rng, 8, 80) / (m * sizes.min())
        if (
            sizes.sum() <= MAX_NODES / (1 + 2 * (kind == "correlations"))
            and inside <= MAX_CHANCE
        ):
            truth = rng.permutation(np.arange(k).repeat(sizes))
            matrices = _sampled(kind, truth, inside, log_uniform(rng, 2, 50), m, rng)
            if _informed_error(matrices, truth, kind) < MAX_INFORMED_ERROR:
                return matrices, truth


def noise(seed, kind):
    """Draw one block: a mean degree of 3 to 100 over all snapshots."""
    rng = np.random.default_rng([seed, 4, KINDS.index(kind)])
    size, m = round(log_uniform(rng, 30, 600)), round(log_uniform(rng, 1, 12))
    chance = min(log_uniform(rng, 3, 100) / (m * size), MAX_CHANCE)
    return _sampled(kind, np.zeros(size, int), chance, 1, m, rng)


def _sampled(kind, truth, inside, ratio, m, rng):
    k = truth.max() + 1
    rates = planted(k, inside, inside / ratio)
    if kind == "directed":
        # Arcs stay in their block, or run to the next, or both.
        if k > 2 and rng.random() < 0.5:
            rates = np.maximum(np.roll(rates, 1, axis=1), rates * rng.random())
        return directed(truth, rates, m, rng)
    if kind == "signed":
        # Balanced or not, and with or without more ties inside.
        flips = rng.uniform(0, 0.3)
        positive = planted(
            k,
            *rng.permutation([1 - flips, flips])
            if rng.random() < 0.2
            else (1 - flips, flips),
        )
        rates = rates if rng.random() < 0.5 else np.full((k, k), inside)
        return signed(truth, rates, positive, m, rng)
    if kind == "two-mode":
        sides = rng.random(len(truth)) < rng.uniform(0.25, 0.75)
        return two_mode(truth, sides, np.minimum(2 * rates, MAX_CHANCE), m, rng)
    loadings = rng.uniform(0, 1.5) * (
        1 + rng.uniform(0, 0.4) * rng.uniform(-1, 1, len(truth))
    )
    strength, length = (
        log_uniform(rng, 0.2, 1.5) * (k > 1),
        round(log_uniform(rng, 20, 300)),
    )
    return correlations(truth, strength, length, m, rng, loadings)


def _informed_error(matrices, truth, kind):
    """Classify each node, given all other labels and the rates that they show."""
    members = np.eye(truth.max() + 1)[truth]
    trials, fields = members.sum(axis=0) - members, np.log(members.sum(axis=0))
    if kind == "correlations":
        total = np.mean(matrices, axis=0) * (1 - np.eye(len(truth)))
        means = total @ members / trials
        means -= means.mean(axis=1, keepdims=True)
        centres = members.T @ means / members.sum(axis=0)[:, None]
        distances = np.square(means[:, None] - centres) @ members.sum(axis=0)
        return np.mean(distances.argmin(axis=1) != truth)
    totals = [sum((x * sign > 0) * 1.0 for x in matrices) for sign in (1, -1)]
    for total in totals + [totals[0].T] * (kind == "directed"):
        seen = total @ members
        rates = (members.T @ seen + 1e-3) / (members.T @ trials)
        fields = fields + seen @ np.log(rates).T - trials @ rates.T
    return np.mean(fields.argmax(axis=1) != truth)
