"""Trials: each samples one cell, and returns what it measured."""

import numpy as np

from nx_sbm_multi import error_rate, spectral_partition
from nx_sbm_multi.average import average_upper
from nx_sbm_multi.metrics import label_error
from nx_sbm_multi.spectral.plain import plain_partition, top_eigenspace
from validation.instruments import chin_rao_vu
from validation.instruments.quantities import noise_norm, recovery

# The published limit, 20 times the mean degree, is met by no sampled node; this one is.
TIGHT_TRIM = 2.5


def mean_matrix(cell, rng):
    """Sample a cell, and return the upper triangle of its mean adjacency matrix."""
    return average_upper(cell.sample(rng), None)[0]


def plain(cell, rng, matrix=mean_matrix):
    """Measure ‖M‖, both angles and γ of the paper's algorithm."""
    upper = matrix(cell, rng)
    norm = noise_norm(cell, upper, rng)
    return {"noise_norm": norm, **recovery(cell, top_eigenspace(upper, rng))}


def plain_error(cell, rng, matrix=mean_matrix, eigenspace=top_eigenspace):
    """Measure the angles and γ, and save the cost of ‖M‖."""
    return recovery(cell, eigenspace(matrix(cell, rng), rng))


def norm(cell, rng, trim=np.inf):
    """Measure ‖M‖, without the nodes of over `trim` times the mean degree."""
    upper = mean_matrix(cell, rng)
    kept = chin_rao_vu.degrees(upper) <= trim * (cell.a + cell.b)
    return {"noise_norm": noise_norm(cell, upper, rng, kept)}


def informed(cell, rng, matrix=mean_matrix):
    """Label each node by the true labels of its neighbours: no method does better."""
    labels = chin_rao_vu.majority(matrix(cell, rng), cell.blocks, rng)
    return {"error": np.mean(labels != cell.blocks)}


def isolated(cell, rng, matrix=mean_matrix):
    """Measure γ, and the part of it that falls on nodes with no edge."""
    upper = matrix(cell, rng)
    wrong = plain_partition(upper, rng) != cell.blocks
    if wrong.mean() > 0.5:
        wrong = ~wrong
    alone = chin_rao_vu.degrees(upper) == 0
    return {"error": wrong.mean(), "isolated_error": np.mean(wrong & alone)}


def predecessor(
    cell, rng, matrix=mean_matrix, trim=TIGHT_TRIM, vote=chin_rao_vu.majority
):
    """On one graph, measure the plain method, Chin, Rao and Vu's, and each extra step.

    `trimmed` and `corrected` add one step to the plain method, and use every edge.
    """
    upper = matrix(cell, rng)
    degree = cell.a + cell.b
    labels = plain_partition(upper, rng)
    found = {
        "error": labels,
        "published": chin_rao_vu.partition(upper, degree, rng),
        "trimmed": plain_partition(chin_rao_vu.trim(upper, trim * degree), rng),
        "corrected": vote(upper, labels, rng),
    }
    return {name: label_error(cell.blocks, labels) for name, labels in found.items()}


def default_and_plain(cell, rng, seen=None):
    """Measure both methods on one sample; the default gets `seen` snapshots."""
    snapshots = cell.sample(rng)
    truth = dict(enumerate(cell.blocks.tolist()))
    return {
        "error": error_rate(truth, spectral_partition(snapshots, method="plain")),
        "default": error_rate(truth, spectral_partition(snapshots[:seen])),
    }
