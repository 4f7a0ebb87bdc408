"""Whole calls against the fastest thing that users write today."""

from functools import partial

import networkx as nx
import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import eigsh

import nx_sbm_multi as sbm
from nx_sbm_multi.spectral import plain
from validation.benchmarks import peers
from validation.benchmarks.report import duration, row, table, target, timed
from validation.models.planted import planted

# n, a, b, m, the form of the input, and the speed-ups for plain and default to reach.
ROWS = [
    (100, 6, 4, 9, "graphs", 2.5, 1),
    (1_000, 60, 40, 5, "graphs", 10, 6),
    (50_000, 2, 0.5, 8, "graphs", 8, 6),
    (50_000, 2, 0.5, 8, "string nodes", 4, 3),
    (500_000, 2, 0.5, 8, "matrices", 2, 2),
]


def sampled(n, a, b, m, form, seed=0):
    """Return snapshots in the form asked for, and the true labels in node order."""
    graphs, truth = sbm.sample_snapshots(
        [n, n], planted(2, a / n, b / n), m, seed=seed, compact=form == "matrices"
    )
    if form == "matrices":
        graphs = [sbm.average_adjacency(snapshot)[0] for snapshot in graphs]
    if form == "string nodes":
        graphs = [nx.relabel_nodes(graph, "node{}".format) for graph in graphs]
        truth = {f"node{node}": label for node, label in truth.items()}
    return graphs, truth


def mean_errors(model, form, baseline, method):
    """Return both errors on small inputs, where one sample says little."""
    errors = [0.0, 0.0]
    for seed in range(100):
        graphs, truth = sampled(*model, form, seed)
        errors[0] += sbm.error_rate(truth, baseline(graphs)) / 100
        errors[1] += (
            sbm.error_rate(truth, sbm.spectral_partition(graphs, method=method)) / 100
        )
    return errors


def eigensolver():
    """Set our solver beside ARPACK, given float32 and the same looser tolerance."""
    table("The eigensolver, top two vectors", "nodes", "`eigsh`", "ours", "speed-up")
    for n, a, b, m in ((100, 6, 4, 9), (5_000, 2, 0.5, 8), (500_000, 2, 0.5, 8)):
        mean = sum(sampled(n, a, b, m, "matrices")[0]).astype("float32")
        small = 2 * n <= plain.SMALL_INPUT_NODES
        tolerance = (
            plain.SMALL_INPUT_TOLERANCE if small else plain.LARGE_INPUT_TOLERANCE
        )
        slow, _ = timed(partial(eigsh, mean, 2, which="LA", tol=tolerance))
        upper = sp.triu(mean, format="csr")
        fast, _ = timed(partial(plain.top_eigenspace, upper, np.random.default_rng(0)))
        row(f"{2 * n:,}", duration(slow), duration(fast), f"{slow / fast:.1f}×")


def main():
    eigensolver()
    table(
        "Speed",
        *("input", "method", "baseline", "ours", "speed-up", "target"),
        *("baseline's error", "our error"),
    )
    for *model, form, plain_bar, default_bar in ROWS:
        graphs, truth = sampled(*model, form)
        name = "{}: n={:,}, a={}, b={}, m={}".format(form, *model)
        baselines = {}
        for method, bar in (("plain", plain_bar), ("auto", default_bar)):
            peer = (
                peers.scikit_network
                if (method, form) == ("auto", "matrices")
                else peers.recipe
            )
            if peer not in baselines:
                baselines[peer] = timed(partial(peer, graphs))
            slow, theirs = baselines[peer]
            fast, ours = timed(
                partial(sbm.spectral_partition, graphs, method=method), 4
            )
            errors = (
                sbm.error_rate(list(truth.values()), theirs),
                sbm.error_rate(truth, ours),
            )
            if model[0] <= 100:
                errors = mean_errors(model, form, peer, method)
            no_worse = round(errors[1], 4) <= round(errors[0], 4)
            row(
                name,
                method,
                duration(slow),
                duration(fast),
                target(f"{name}, {method}", f"{slow / fast:.1f}×", slow / fast >= bar),
                f"{bar}×",
                f"{errors[0]:.4f}",
                target(f"{name}, {method}: error", f"{errors[1]:.4f}", no_worse),
            )
