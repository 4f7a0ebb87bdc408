"""The likeliest path through a few states, when each switch has a cost."""

import numpy as np

from nx_sbm_multi._types import Array


def switch_costs(weights: Array) -> Array:
    """Return the nats that place a switch at each step, given its weight of edges.

    A change is likeliest where most is new, which decides where steps only repeat.
    """
    return np.log(weights.sum() / weights)


def likeliest_paths(likelihoods: Array, costs: Array) -> Array:
    """Return ``m × paths`` states for ``m × paths × states`` log-likelihoods.

    This is Viterbi's algorithm; a switch into step ``t`` costs ``costs[t]``.
    """
    best = likelihoods.astype(float)
    for t in range(1, len(best)):
        switched = best[t - 1].max(axis=1, keepdims=True) - costs[t]
        best[t] += np.maximum(best[t - 1], switched)
    states, paths = best.argmax(axis=2), np.arange(best.shape[1])
    for t in range(len(best) - 1, 0, -1):
        stays = best[t - 1, paths, states[t]] >= best[t - 1].max(axis=1) - costs[t]
        states[t - 1, stays] = states[t, stays]
    return states


def path_costs(states: Array, costs: Array) -> Array:
    """Return the nats that name each path, and that it is not constant."""
    return costs[1:] @ (states[1:] != states[:-1]) + np.log(len(states))
