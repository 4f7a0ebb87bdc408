"""Memory, growth, the distance from the floor, and the cost of importing."""

import subprocess
import sys
from collections import deque
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

import nx_sbm_multi as sbm
from nx_sbm_multi import limits
from validation.benchmarks.report import (
    duration,
    measure_apart,
    row,
    table,
    target,
    timed,
    traced_peak,
)
from validation.benchmarks.speed import sampled
from validation.benchmarks.survey import CASES
from validation.models import edge_models
from validation.models.planted import DRIFT, many, two

IMPORT = """
import time, networkx, numpy, scipy.sparse.linalg
start = time.perf_counter()
import nx_sbm_multi
print(time.perf_counter() - start)
"""


def seconds_at(n):
    matrices, _ = sampled(n, 2, 0.5, 8, "matrices")
    return timed(partial(sbm.spectral_partition, matrices), 10)[0]


def in_fresh_process(function, *arguments):
    """Return the result of a call, and the peak memory of its process in GiB."""
    _, peak, result = measure_apart(function, *arguments, keep=True)
    return result, peak / 1024


def track_large():
    model = replace(DRIFT, sizes=[50_000] * 2, rates=two(6e-5, 1.5e-5, 20))
    return timed(partial(sbm.track, model.sample(0).matrices), 0.1)[0]


def formula():
    """Set the peak of inference beside what the limit on memory reckons with."""
    table("Peak memory over its formula", "input", "MiB", "share (at most 1)")
    inputs = [
        (case.name, case.sample(10**5)[0], partial(sbm.fit, k=case.k))
        for case in CASES
        if case.m == 2 and case.k_given and case.snr > 2
        if case.form not in ("graphs", "strings")
    ]
    rng = np.random.default_rng(0)
    values = edge_models.correlations(np.arange(1000) % 4, 0.3, 50, 1, rng)
    inputs += [
        ("1,000 communities", many(10**5, 0.3, 0).matrices, sbm.fit),
        ("correlations", values, sbm.fit),
        ("`track`", many(10**4, 0.3, 0, 10, moves=0.02).matrices, sbm.track),
    ]
    for name, matrices, call in inputs:
        snapshots = sbm.Snapshots(matrices)
        nodes, edges = len(snapshots.nodes), snapshots._arrays.n_edges
        if matrices is values:
            edges = nodes**2
        if call is sbm.track:
            nodes, edges = nodes * len(snapshots), edges + nodes * len(snapshots)
        allowed = limits.model_bytes(nodes, edges)
        if 4 < (k := getattr(call, "keywords", {"k": 0})["k"]) <= 16:
            # Messages that list every label have an allowance of their own.
            allowed += 16 * (k - 4) * edges
        share = (peak := traced_peak(partial(call, snapshots))) * 2**20 / allowed
        row(name, f"{peak:.0f}", target(f"formula: {name}", f"{share:.2f}", share <= 1))


def main():
    table("Memory and growth", "measure", "value", "target")
    # First, since a new process inherits the peak memory of its parent.
    seconds, peak = in_fresh_process(track_large)
    cell = target("track memory", f"{peak:.2f} GiB, {duration(seconds)}", peak < 2)
    row("`track`, 10⁵ nodes, 20 snapshots", cell, "2 GiB")
    small, _ = in_fresh_process(seconds_at, 500_000)
    large, peak = in_fresh_process(seconds_at, 5_000_000)
    cell = target("memory at 10⁸", f"{peak:.1f} GiB", peak <= 24)
    row("10⁷ nodes, 10⁸ edges: peak, with the input", cell, "24 GiB")
    cell = target(
        "growth", f"{large / small:.1f}× ({duration(large)})", large <= 20 * small
    )
    row("the same: time over that for 10⁷ edges", cell, "20×")

    matrices, _ = sampled(500_000, 2, 0.5, 8, "matrices")
    edges = sum(matrix.nnz for matrix in matrices) / 2
    # Loading the compiled code is no cost of an edge.
    sbm.fit(sampled(100, 6, 4, 9, "matrices")[0], 2)
    calls = {
        "plain": partial(sbm.spectral_partition, method="plain"),
        "default": sbm.spectral_partition,
        "`fit`": partial(sbm.fit, k=2),
    }
    for name, call in calls.items():
        each = traced_peak(partial(call, matrices)) * 2**20 / edges
        row(
            f"bytes an edge beyond the input, {name}",
            target(name, f"{each:.0f}", each <= 80),
            80,
        )
    for case in CASES[1], CASES[3]:
        given, _ = case.sample(10**6)
        each = (
            traced_peak(partial(sbm.spectral_partition, given))
            * 2**21
            / sum(x.nnz for x in given)
        )
        row(f"the same, default: {case.name}, degree {case.degree}", f"{each:.0f}", "")
    seconds = min(
        float(subprocess.check_output([sys.executable, "-c", IMPORT])) for _ in range(5)
    )
    row(
        "`import nx_sbm_multi`",
        target("import", duration(seconds), seconds <= 0.05),
        "50 ms",
    )

    formula()
    table("Distance from the floor", "input", "floor", "plain", "default")
    summed = sum(matrices)
    graphs, _ = sampled(50_000, 2, 0.5, 8, "graphs")
    neighbours = partial(map, dict.items)
    floors = [
        (
            "matrices, 10⁷ edges",
            "one sparse product",
            matrices,
            partial(summed.dot, np.ones(10**6)),
        ),
        (
            "graphs, 10⁶ edges",
            "one pass over the adjacency",
            graphs,
            lambda: [
                deque(chain.from_iterable(neighbours(dict(g.adjacency()).values())), 0)
                for g in graphs
            ],
        ),
    ]
    for name, floor, given, function in floors:
        unit = timed(function)[0]
        times = (timed(partial(calls[x], given))[0] for x in ("plain", "default"))
        row(name, f"{floor}, {duration(unit)}", *(f"{x / unit:.1f}×" for x in times))
