from collections import Counter

import numpy as np
import pytest

from nx_sbm_multi.limits import MAX_NODES
from nx_sbm_multi.snapshots import pairs as packed
from nx_sbm_multi.snapshots.arrays import Snapshot, SnapshotArrays


@pytest.mark.parametrize("n_nodes", [50, 3_000_000, MAX_NODES])
def test_pairs_are_counted_and_sorted_at_any_size(n_nodes):
    rng = np.random.default_rng(0)
    nodes = np.linspace(0, n_nodes - 1, 40).astype(np.int32)
    everything = packed.pack(*nodes[np.array(np.triu_indices(40, 1))])
    parts = [Snapshot(rng.permutation(everything)[:500], None, nodes) for _ in range(5)]
    arrays = SnapshotArrays.join(parts, n_nodes)
    pairs, counts = packed.merge(arrays.pairs, None)
    counted = dict(zip(pairs.tolist(), counts.tolist(), strict=True))
    assert counted == Counter(arrays.pairs.tolist())
    order = packed.sorting_order(arrays.pairs)
    assert np.array_equal(order, np.argsort(arrays.pairs, kind="stable"))
