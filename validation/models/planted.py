"""Planted models for tests and benchmarks: hubs, persistent edges, moving nodes."""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
import scipy.sparse as sp


def planted(k, inside, across):
    """Return the k × k matrix with `inside` on its diagonal and `across` elsewhere."""
    return np.full((k, k), float(across)) + (inside - across) * np.eye(k)


def pareto_activity(size, rng):
    """Pareto(1.6) from 1, capped at 60, scaled to mean 1."""
    activity = np.minimum(1 + rng.pareto(1.6, size), 60)
    return activity / activity.mean()


def sample_pairs(labels, rates, activity, rng):
    """Return the pairs (as i·N + j, i < j) of one graph with p = θi θj rates[r, s]."""
    size = len(labels)
    # Nodes within a factor of two in activity share a bound, then pairs are thinned.
    cells = labels * 64 + np.log2(activity / activity.min()).astype(int)
    groups = [np.flatnonzero(cells == cell) for cell in np.unique(cells)]
    found = []
    for left, right in combinations_with_replacement(groups, 2):
        rate = rates[labels[left[0]], labels[right[0]]]
        bound = min(1.0, rate * activity[left].max() * activity[right].max())
        trials = len(left) * len(right)
        hits = rng.choice(trials, rng.binomial(trials, bound), replace=False)
        i, j = left[hits // len(right)], right[hits % len(right)]
        keep = rng.random(len(i)) * bound < rate * activity[i] * activity[j]
        if left is right:
            keep &= i < j
        found.append((np.minimum(i, j) * size + np.maximum(i, j))[keep])
    return np.concatenate(found)


def to_matrix(pairs, size):
    """Return the symmetric adjacency matrix of `pairs`."""
    ends = np.array(np.divmod(pairs, size), np.int32)
    upper = sp.csr_array((np.ones(len(pairs)), tuple(ends)), (size, size))
    return upper + upper.T


@dataclass(frozen=True)
class Sample:
    """Snapshots, and the truth behind them."""

    matrices: list
    labels: np.ndarray
    """m × N: the block of each node in each snapshot."""
    activity: np.ndarray

    @property
    def truth(self):
        return dict(enumerate(self.labels[0].tolist()))


@dataclass(frozen=True)
class Model:
    """A block model with one matrix of probabilities for each snapshot."""

    sizes: list
    rates: list
    hubs: bool = False
    persistence: float = 0.0
    """The chance that a pair keeps its state from the snapshot before."""
    moves: float | dict = 0.0
    """The chance that a node changes block at each step, or at the steps given."""

    @property
    def k(self):
        return len(self.sizes)

    def sample(self, seed):
        rng = np.random.default_rng(seed)
        labels = rng.permutation(np.repeat(np.arange(self.k), self.sizes))
        size = len(labels)
        activity = pareto_activity(size, rng) if self.hubs else np.ones(size)
        matrices, history, before = [], [], None
        for t, rates in enumerate(self.rates):
            chance = (
                self.moves.get(t, 0) if isinstance(self.moves, dict) else self.moves
            )
            if t and chance:
                jumps = rng.integers(1, self.k, size) * (rng.random(size) < chance)
                labels = (labels + jumps) % self.k
            pairs = sample_pairs(labels, np.asarray(rates), activity, rng)
            if before is not None and self.persistence:
                either = np.union1d(before, pairs)
                keeps = rng.random(len(either)) < self.persistence
                pairs = either[
                    np.where(keeps, np.isin(either, before), np.isin(either, pairs))
                ]
            matrices.append(to_matrix(pairs, size))
            history.append(labels)
            before = pairs
        return Sample(matrices, np.array(history), activity)


def many(size, mixing, seed, m=4, degree=4, sizes=(15, 300), moves=0.0):
    """Sample many communities of log-uniform sizes, with Pareto(2) activities.

    An edge picks one end by activity, and the other by activity in the same community
    or, with chance `mixing`, anywhere. At each step a share `moves` of the nodes take
    a random node's community.
    """
    rng = np.random.default_rng(seed)
    counts = np.exp(rng.uniform(*np.log(sizes), size // sizes[0] + 1)).astype(int)
    counts = counts[: counts.cumsum().searchsorted(size)]
    counts[-1] += size - counts.sum()
    labels = rng.permutation(np.arange(len(counts)).repeat(counts))
    activity = np.minimum(1 + rng.pareto(2, size), 8)
    matrices, history = [], []
    for t in range(m):
        if t and moves:
            moving = rng.random(size) < moves
            labels = np.where(moving, rng.choice(labels, size), labels)
        order = labels.argsort(kind="stable")
        reach = np.append(0, activity[order].cumsum())
        bounds = reach[labels[order].searchsorted(np.arange(len(counts) + 1))]

        def pick(points, order=order, reach=reach):
            return order[(reach.searchsorted(points, "right") - 1).clip(0, size - 1)]

        spots, others, anywhere = rng.random((3, size * degree // 2))
        first = pick(spots * reach[-1])
        low, high = bounds[labels[first]], bounds[labels[first] + 1]
        points = np.where(
            anywhere < mixing, others * reach[-1], low + others * (high - low)
        )
        second = pick(points)
        pairs = np.minimum(first, second) * size + np.maximum(first, second)
        matrices.append(to_matrix(np.unique(pairs[first != second]), size))
        history.append(labels)
    return Sample(matrices, np.array(history), activity)


def two_populations(each, moved, seed):
    """Three blocks of 100; in the later snapshots, a share sit elsewhere."""
    rng, labels = np.random.default_rng(seed), np.arange(300) % 3
    others = (
        labels + rng.integers(1, 3, 300) * (rng.permutation(300) < 300 * moved)
    ) % 3
    rates, activity = planted(3, 0.04, 0.01), np.ones(300)
    return [
        to_matrix(sample_pairs(x, rates, activity, rng), 300)
        for x in [labels] * each + [others] * each
    ]


def nested(seed):
    """Three groups of four blocks of 60; the labels are those of the blocks."""
    groups = np.kron(planted(3, 0.012, 0.001), np.ones((4, 4)))
    return Model([60] * 12, [groups + 0.048 * np.eye(12)] * 4).sample(seed)


def overlapping(seed):
    """1,000 nodes in ten communities, a quarter in two; and the ``N × 10`` truth."""
    rng, members = np.random.default_rng(seed), np.eye(10)[np.arange(1000) % 10]
    members[range(250), (np.arange(250) + rng.integers(1, 10, 250)) % 10] = 1
    chances = 0.001 + 0.04 * members @ members.T
    uppers = (
        sp.csr_array(np.triu(rng.random(chances.shape) < chances, 1)) for _ in range(4)
    )
    return [upper + upper.T for upper in uppers], members > 0


def two(inside, across, m):
    return [planted(2, inside, across)] * m


PLANTED = {
    "paper": Model([100, 100], two(0.06, 0.04, 5)),
    "sparse": Model([5000, 5000], two(1.5e-4, 3e-5, 4)),
    "threshold": Model([10000, 10000], two(6.5e-5, 1.5e-5, 4)),
    "unequal": Model([3200, 800], two(1.2e-3, 2.4e-4, 4)),
    "hubs": Model([2500, 2500], two(8e-4, 2e-4, 4), hubs=True),
    "five": Model([1000] * 5, [planted(5, 1.6e-3, 2e-4)] * 5),
    "junk": Model([2000, 2000], two(2e-3, 5e-4, 2) + two(2.5e-3, 2.5e-3, 6)),
    "mixed": Model([2000, 2000], two(1.25e-3, 5e-4, 4) + two(5e-4, 1.25e-3, 4)),
}

_ROWS = np.kron(planted(2, 2e-3, 5e-4), np.ones((2, 2)))
_COLUMNS = np.kron(np.ones((2, 2)), planted(2, 2e-3, 5e-4))
MIXTURES = {
    "hubs, unequal, junk": Model(
        [2800, 1200], two(2e-3, 4e-4, 2) + two(1.5e-3, 1.5e-3, 4), hubs=True
    ),
    "three unequal, opposite layers": Model(
        [1500, 1000, 500],
        [planted(3, 2.4e-3, 6e-4)] * 3 + [planted(3, 4e-4, 1.6e-3)] * 3,
    ),
    "four, each layer shows two": Model([1000] * 4, [_ROWS] * 2 + [_COLUMNS] * 2),
    "disassortative hubs, 200 thin": Model(
        [1200] * 3, [planted(3, 4e-6, 2.4e-5)] * 200, hubs=True
    ),
}

DRIFT = Model([1000, 1000], two(3e-3, 7.5e-4, 20), moves=0.02)
