"""Permutation tests between groups of snapshots, which must be exchangeable."""

from itertools import combinations
from math import comb

import numpy as np

from nx_sbm_multi._types import Array

PERMUTATIONS = 1999
# About this many values are held at once.
BATCH_VALUES = 2**24


def relabellings(groups: Array, rng: np.random.Generator) -> Array:
    """Return `groups` and then other orders of it, as rows: all of them, if few."""
    m, ones = len(groups), int(groups.sum())
    if groups.max() == 1 and comb(m, ones) <= PERMUTATIONS:
        every = np.array([np.isin(range(m), x) for x in combinations(range(m), ones)])
        return np.vstack([groups, every[(every != groups).any(axis=1)]])
    return np.vstack([groups, rng.permuted(np.tile(groups, (PERMUTATIONS, 1)), axis=1)])


def _means(orders: Array) -> Array:
    """Return ``orders × groups × m`` weights that turn sums into sums of squares."""
    members = orders[:, None, :] == np.arange(orders.max() + 1)[:, None]
    return members / np.sqrt(members.sum(axis=2, keepdims=True))


def _share_at_least(null: Array, observed: Array) -> Array:
    ranks = np.sort(null).searchsorted(observed - 1e-5 * np.abs(observed))
    return 1 - ranks / len(null)


def overall_p_value(gram: Array, orders: Array) -> float:
    """Return the chance of so large a sum of squares between the groups."""
    means = _means(orders)
    between = ((means @ gram) * means).sum(axis=(1, 2))
    return float(_share_at_least(between, between[:1])[0])


def corrected_p_values(values: Array, orders: Array) -> Array:
    """Test each item of ``m × items × columns``, allowing for all the others.

    Each is compared with the largest statistic of each order (Westfall and Young,
    1993).
    """
    m, count, _ = values.shape
    values = values / (np.abs(values).max() or 1)
    values = (values - values.mean(axis=0)).astype(np.float32)
    totals = np.square(values).sum(axis=(0, 2))
    totals += np.median(totals) / 100 + 1e-30
    means, largest, observed = _means(orders).astype(np.float32), [], None
    for batch in np.array_split(
        means, min(means[:, :, 0].size * values[0].size // BATCH_VALUES + 1, len(means))
    ):
        sums = (batch.reshape(-1, m) @ values.reshape(m, -1)).reshape(
            *batch.shape[:2], count, -1
        )
        shares = np.einsum("ogic,ogic->oi", sums, sums) / totals
        observed = shares[0] if observed is None else observed
        largest.append(shares.max(axis=1))
    assert observed is not None
    return _share_at_least(np.concatenate(largest), observed)
