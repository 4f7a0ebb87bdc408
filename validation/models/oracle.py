"""The statistical limit: belief propagation that knows the true rates and labels.

It shares no code with the package, and uses the exact likelihood of each pair.
"""

import numpy as np
import scipy.sparse as sp
from scipy.special import softmax

from nx_sbm_multi import error_rate

SWEEPS = 60
# Up to here every pair is a factor; beyond, absent edges are a mean field.
MAX_DENSE_NODES = 500


def _propagate(first, second, factors, beliefs, external):
    sender, receiver = np.r_[first, second], np.r_[second, first]
    factors = np.concatenate([factors, factors])
    collect = sp.csr_array(
        (np.ones(len(sender)), (receiver, np.arange(len(sender)))),
        (len(beliefs), len(sender)),
    )
    cavities = beliefs[sender]
    for _ in range(SWEEPS):
        messages = np.log(np.einsum("ers,es->er", factors, cavities))
        fields = collect @ messages
        # The mean field and the beliefs depend on each other: settle them first.
        field = external(beliefs)
        for _ in range(8):
            field = 0.8 * field + 0.2 * external(softmax(fields + field, axis=1))
        beliefs = softmax(fields + field, axis=1)
        back = np.roll(messages, len(first), axis=0)
        cavities = softmax((fields + field)[sender] - back, axis=1)
    return beliefs


def static_limit(model, sample):
    """Return the error of the oracle on a sample whose nodes do not move."""
    labels, activity = sample.labels[0], sample.activity
    rates = np.array(model.rates)
    prior = np.log(model.sizes)
    dense = len(labels) <= MAX_DENSE_NODES
    if dense:
        first, second = np.triu_indices(len(labels), 1)
    else:
        first, second = sp.triu(sum(sample.matrices)).nonzero()
    seen = np.array([matrix[first, second] for matrix in sample.matrices]).T
    logs = np.einsum("et,trs->ers", seen, np.log(rates))
    if dense:
        logs += np.einsum("et,trs->ers", 1 - seen, np.log1p(-rates))

    def external(beliefs):
        if dense:
            return prior
        return prior - np.outer(activity, rates.sum(axis=0) @ (activity @ beliefs))

    factors = np.exp(logs - logs.max(axis=(1, 2), keepdims=True))
    beliefs = _propagate(first, second, factors, np.eye(model.k)[labels], external)
    return error_rate(labels, beliefs.argmax(axis=1))


def dynamic_limit(model, sample):
    """Return the error of the oracle over all nodes and snapshots."""
    (m, size), k = sample.labels.shape, model.k
    if not model.moves:
        return static_limit(model, sample)
    rates = np.array(model.rates)
    first, second = sp.triu(sp.block_diag(sample.matrices)).nonzero()
    earlier = np.arange((m - 1) * size)
    step = np.where(np.eye(k), 1 - model.moves, model.moves / (k - 1))
    factors = np.concatenate(
        [rates[first // size], np.tile(step, (len(earlier), 1, 1))]
    )

    def external(beliefs):
        masses = beliefs.reshape(m, size, k).sum(axis=1)
        return -np.einsum("trs,ts->tr", rates, masses).repeat(size, axis=0)

    labels = sample.labels.ravel()
    beliefs = _propagate(
        np.r_[first, earlier],
        np.r_[second, earlier + size],
        factors,
        np.eye(k)[labels],
        external,
    )
    return error_rate(labels, beliefs.argmax(axis=1))
