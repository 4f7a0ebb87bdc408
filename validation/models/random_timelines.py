"""Timelines with random parameters: drift, jumps, regimes that return, and noise."""

from typing import NamedTuple

import numpy as np
lazy from scipy.optimize import linear_sum_assignment

import nx_sbm_multi as sbm
from nx_sbm_multi.snapshots.arrays import Snapshot, SnapshotArrays
from validation.models.random_models import (
    MAX_CHANCE,
    MAX_INFORMED_ERROR,
    as_meetings,
    log_uniform,
    presence,
)

CHANGES = ["none", "none", "drift", "drift", "jumps", "jumps", "returns"]
NUISANCES = ["none", "none", "none", "turnover", "persistence", "meetings"]
MAX_NODES = 800
MIN_SIZE = 12


class TimelineDraw(NamedTuple):
    snapshots: sbm.Snapshots
    truth: np.ndarray
    """m × N, and -1 where a node is absent."""
    regimes: np.ndarray
    """Ids mean the same only within a regime."""
    change: str
    description: str

    def right(self, labels):
        """Mark the right labels, under the best matching within each regime."""
        marks = np.zeros(labels.shape, bool)
        for regime in np.unique(self.regimes):
            cells = (self.regimes == regime)[:, None] & (self.truth >= 0)
            shared = np.zeros((labels.max() + 1, self.truth.max() + 1))
            np.add.at(shared, (labels[cells], self.truth[cells]), 1)
            names = np.full(len(shared), -1)
            rows, columns = linear_sum_assignment(shared, maximize=True)
            names[rows] = columns
            marks[cells] = names[labels[cells]] == self.truth[cells]
        return marks

    def is_real(self, move, right):
        """Tell whether a reported move took place at that snapshot."""
        now, node = move.snapshot, move.node
        before = np.flatnonzero(self.truth[:now, node] >= 0)[-1]
        if self.regimes[before] != self.regimes[now]:
            return right[before, node] and right[now, node]
        return self.truth[before, node] != self.truth[now, node]


def clear_timeline(seed):
    """Draw until a node that knows the rates and all other labels errs by under 1%."""
    rng = np.random.default_rng([seed, 2])
    change, nuisance = rng.choice(CHANGES), rng.choice(NUISANCES)
    while True:
        k, m = round(log_uniform(rng, 2, 25)), round(log_uniform(rng, 6, 30))
        spread = log_uniform(rng, 1, 4) ** rng.uniform(-0.5, 0.5, k)
        sizes = np.maximum(log_uniform(rng, 12, 200) * spread, MIN_SIZE).astype(int)
        inside = log_uniform(rng, 2, 20) / (sizes.min() - 1)
        ratio = log_uniform(rng, 3, 50)
        if sizes.sum() > MAX_NODES or inside > MAX_CHANCE:
            continue
        truth, regimes = _history(sizes, m, change, rng)
        truth[~presence(sizes.sum(), m, nuisance, rng)] = -1
        layers, fresh = _layers(truth, inside, ratio, nuisance, rng)
        if _informed_error(fresh, truth, regimes) < MAX_INFORMED_ERROR:
            break
    parts = []
    for layer, labels in zip(layers, truth, strict=True):
        first, second = np.nonzero(layer)
        held = np.flatnonzero(labels >= 0).astype(np.int32)
        parts.append(Snapshot(first << 32 | second, None, held))
    size = truth.shape[1]
    arrays = SnapshotArrays.join(parts, size)
    text = f"{change}, {nuisance}: {k} blocks of {sizes.min()} to {sizes.max()}, m={m}"
    text += f", p={inside:.3g} / {inside / ratio:.3g}"
    snapshots = sbm.Snapshots._from_arrays(arrays, range(size), range(m))
    return TimelineDraw(snapshots, truth, regimes, change, text)


def _history(sizes, m, change, rng):
    """Return the ``m × N`` labels, and the regime of each snapshot."""
    labels = rng.permutation(np.arange(len(sizes)).repeat(sizes))
    if change == "returns":
        groupings = [labels, _jumped(labels, rng), _jumped(labels, rng)]
        regimes = np.arange(m) // rng.integers(1, m // 3 + 1) % rng.integers(2, 4)
        return np.array(groupings)[regimes], regimes
    jumps = rng.choice(np.arange(2, m - 1), rng.integers(1, 3), replace=False)
    starts = np.isin(np.arange(m), jumps) & (change == "jumps")
    rate = log_uniform(rng, 0.001, 0.04) * (change == "drift")
    history = [labels]
    for is_start in starts[1:]:
        labels = _jumped(labels, rng) if is_start else _redrawn(labels, rate, rng)
        history.append(labels)
    return np.array(history), starts.cumsum()


def _redrawn(labels, share, rng):
    moving = rng.random(len(labels)) < share
    return np.where(moving, rng.choice(labels, len(labels)), labels)


def _jumped(labels, rng):
    """Split the largest community, merge two, move many nodes, or regroup them all."""
    sizes, kind = np.bincount(labels), rng.integers(4)
    if kind == 0 and sizes.max() >= 2 * MIN_SIZE:
        leaving = (labels == sizes.argmax()) & (rng.random(len(labels)) < 0.45)
        return np.where(leaving, len(sizes), labels)
    if kind == 1 and np.count_nonzero(sizes) > 2:
        first, second = rng.choice(np.flatnonzero(sizes), 2, replace=False)
        return np.where(labels == first, second, labels)
    if kind == 2:
        return _redrawn(labels, rng.uniform(0.2, 0.6), rng)
    return rng.permutation(labels)


def _layers(truth, inside, ratio, nuisance, rng):
    """Return each snapshot's upper triangle, and the edges that are new in it."""
    kept = rng.uniform(0.3, 0.9) * (nuisance == "persistence")
    group, layers, fresh = round(log_uniform(rng, 3, 8)), [], []
    for labels in truth:
        chances = np.where(labels[:, None] == labels, inside, inside / ratio)
        edges = np.triu(rng.random(chances.shape, np.float32) < chances, 1)
        edges &= np.outer(labels >= 0, labels >= 0)
        if nuisance == "meetings":
            edges = as_meetings(edges.sum(), group, labels, ratio, rng)
        if layers and kept:
            edges = np.where(
                rng.random(edges.shape, np.float32) < kept, layers[-1], edges
            )
        fresh.append(edges & ~layers[-1] if layers and kept else edges)
        layers.append(edges)
    return layers, fresh


def _informed_error(layers, truth, regimes):
    """Smooth each node's labels, given all the others and how often they move."""
    members = np.eye(truth.max() + 2)[truth][:, :, :-1]
    likelihoods = []
    for layer, held, labels in zip(layers, members, truth, strict=True):
        seen = (layer | layer.T).astype(np.float32) @ held
        trials = held.sum(axis=0) - held
        own = (seen * held).sum(), (trials * held).sum()
        inside = (own[0] + 0.5) / (own[1] + 1)
        across = (seen.sum() - own[0] + 0.5) / (trials[labels >= 0].sum() - own[1] + 1)
        fields = seen * np.log(inside / across) - trials * (inside - across)
        fields = np.exp(fields - fields.max(axis=1, keepdims=True)) + 1e-30
        likelihoods.append(np.where(labels[:, None] < 0, 1, fields))
    sizes = members.sum(axis=1) + 1e-9
    steps = np.einsum("tnr,tns->trs", members[:-1], members[1:])
    ordinary = np.diff(regimes) == 0
    steps[ordinary] = steps[ordinary].sum(axis=0)
    steps += 1e-3 * sizes[1:, None] / sizes[1:, None].sum(axis=2, keepdims=True)
    steps /= steps.sum(axis=2, keepdims=True)

    def normalised(values):
        return values / values.sum(axis=1, keepdims=True)

    forward = [normalised(likelihoods[0] * sizes[0])]
    for step, likelihood in zip(steps, likelihoods[1:], strict=True):
        forward.append(normalised(forward[-1] @ step * likelihood))
    backward, guesses = np.ones_like(forward[0]), []
    for t in reversed(range(len(truth))):
        guesses.append((forward[t] * backward).argmax(axis=1))
        backward = normalised(backward * likelihoods[t] @ steps[t - 1].T)
    return np.mean((np.array(guesses[::-1]) != truth)[truth >= 0])
