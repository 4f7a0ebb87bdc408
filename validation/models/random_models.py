"""Block models with random parameters, plain or with one complication, and noise."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from nx_sbm_multi import Snapshots
from nx_sbm_multi.snapshots.arrays import Snapshot, SnapshotArrays
from validation.models.planted import pareto_activity, planted

VARIANTS = [
    "plain",
    "hubs",
    "opposed layers",
    "persistence",
    "shifts",
    "turnover",
    "weights",
    "meetings",
]
MAX_NODES = 1200
MIN_SIZE = 8
MAX_CHANCE = 0.9
MAX_INFORMED_ERROR = 0.01


class Draw(NamedTuple):
    snapshots: Snapshots
    truth: np.ndarray
    description: str

    def summed(self):
        """The sum of the snapshots, without their weights."""
        pairs, size = self.snapshots._arrays.pairs, len(self.truth)
        ends = (pairs >> 32).astype(np.int32), pairs.astype(np.int32)
        upper = sp.csr_array((np.ones(len(pairs)), ends), (size, size))
        return upper + upper.T


def log_uniform(rng, low, high, size=None):
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def clear_model(seed, variant="plain"):
    """Draw until a node that knows the rates and all other labels errs by under 1%."""
    rng = np.random.default_rng([seed, VARIANTS.index(variant)])
    while True:
        k, m = round(log_uniform(rng, 2, 40)), round(log_uniform(rng, 1, 30))
        spread = log_uniform(rng, 1, 8) ** rng.uniform(-0.5, 0.5, k)
        sizes = np.maximum(log_uniform(rng, 8, 400) * spread, MIN_SIZE).astype(int)
        inside = log_uniform(rng, 8, 80) / (m * (sizes.min() - 1))
        ratio = log_uniform(rng, 2, 50)
        if sizes.sum() > MAX_NODES or inside > MAX_CHANCE:
            continue
        if m == 1 and variant not in ("plain", "hubs", "weights"):
            continue
        draw, informed = _sampled(sizes, inside, inside / ratio, m, variant, rng)
        if informed < MAX_INFORMED_ERROR:
            return draw


def noise(seed, variant="plain"):
    """Draw one block: a mean degree of 3 to 100 over all snapshots."""
    rng = np.random.default_rng([seed, VARIANTS.index(variant), 1])
    size = round(log_uniform(rng, 30, MAX_NODES))
    m = round(log_uniform(rng, 1 if variant in ("plain", "hubs", "weights") else 2, 30))
    chance = min(log_uniform(rng, 3, 100) / (m * size), MAX_CHANCE)
    return _sampled(np.array([size]), chance, chance, m, variant, rng)[0]


def _sampled(sizes, inside, across, m, variant, rng):
    """Return the snapshots, and the error of the informed node."""
    k, size = len(sizes), int(sizes.sum())
    truth = rng.permutation(np.arange(k).repeat(sizes))
    activity = pareto_activity(size, rng) if variant == "hubs" else np.ones(size)
    present = presence(size, m, variant, rng)
    opposed = rng.permutation(m) % 2 * (variant == "opposed layers")
    rates = planted(k, inside, across)
    # The other layers make up the difference, so that the mean shows nothing.
    rates = [rates, inside + across - rates]
    chances = [x[truth][:, truth] * np.outer(activity, activity) for x in rates]
    kept = rng.uniform(0.3, 0.95) * (variant == "persistence")
    layers = []
    for t in range(m):
        edges = rng.random((size, size), np.float32) < chances[opposed[t]]
        if t and kept:
            edges = np.where(
                rng.random((size, size), np.float32) < kept, layers[-1], edges
            )
        layers.append(np.triu(edges, 1) & np.outer(present[t], present[t]))
    if variant == "meetings":
        group = round(log_uniform(rng, 3, 10))
        layers = [
            as_meetings(x.sum(), group, truth, inside / across, rng) for x in layers
        ]
    tail = rng.uniform(0.5, 3)
    parts = []
    for layer, held in zip(layers, present, strict=True):
        first, second = np.nonzero(layer)
        weights = 1 + rng.pareto(tail, len(first)) if variant == "weights" else None
        nodes = np.flatnonzero(held).astype(np.int32)
        parts.append(Snapshot(first << 32 | second, weights, nodes))
    snapshots = Snapshots._from_arrays(
        SnapshotArrays.join(parts, size), range(size), range(m)
    )
    text = f"{k} blocks of {sizes.min()} to {sizes.max()}, m={m}, p={inside:.3g}"
    text += f" / {across:.3g}"
    if kept:
        layers = [
            layers[0],
            *(b & ~a for a, b in pairwise(layers)),
        ]
    informed = _informed_error(
        layers, truth, present * activity, opposed, variant == "plain"
    )
    return Draw(snapshots, truth, text), informed


def presence(size, m, variant, rng):
    steps = np.arange(m)[:, None]
    if variant == "shifts":
        crews = min(rng.integers(2, 5), m)
        return rng.integers(crews + 1, size=size) != steps % crews
    if variant == "turnover":
        stay = rng.integers(max(m // 4, 2), max(m, 3))
        arrival = rng.integers(1 - stay, m, size=size)
        arrival = arrival.clip(0, m - stay)
        return (steps >= arrival) & (steps < arrival + stay)
    return np.ones((m, size), bool)


def as_meetings(n_edges, group, truth, ratio, rng):
    """Return about `n_edges` as cliques, whose guests favour the host's block."""
    size = len(truth)
    layer = np.zeros((size, size), bool)
    for host in rng.integers(size, size=max(2 * n_edges // (group * (group - 1)), 1)):
        odds = np.log(np.where(truth == truth[host], ratio, 1)) + rng.gumbel(size=size)
        odds[host] = np.inf
        members = np.argpartition(-odds, group)[:group]
        layer[np.ix_(members, members)] = True
    return np.triu(layer, 1)


def _informed_error(layers, truth, exposure, kinds, binary):
    """Classify each node, given all other labels and the rates that they show."""
    members = np.eye(truth.max() + 1)[truth]
    fields = np.log(members.sum(axis=0))
    for kind in np.unique(kinds):
        chosen = np.flatnonzero(kinds == kind)
        total = np.sum([layers[t] for t in chosen], axis=0, dtype=np.float32)
        seen, active = (total + total.T) @ members, exposure[chosen]
        trials = (
            active.T @ (active @ members) - (active**2).sum(axis=0)[:, None] * members
        )
        rates = (members.T @ seen + 0.5) / (members.T @ trials + 1)
        absent = np.log1p(-rates) if binary else -rates
        fields = fields + seen @ np.log(rates) + (trials - binary * seen) @ absent
    return np.mean(fields.argmax(axis=1) != truth)
