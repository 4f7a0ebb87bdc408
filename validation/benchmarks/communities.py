"""Many communities beside Leiden, the threshold, and the cost of starting up."""

import os
import subprocess
import sys
import tempfile
from functools import partial

import networkx as nx
import numpy as np

import nx_sbm_multi as sbm
from validation.benchmarks import peers
from validation.benchmarks.report import (
    duration,
    each,
    row,
    table,
    target,
    timed,
    traced_peak,
)
from validation.models.oracle import static_limit
from validation.models.planted import PLANTED, many

# Nodes, mixing, seeds, the error to reach and the speed-up over Leiden.
ROWS = [
    (10**4, 0.3, 5, 0.006, 1),
    (10**4, 0.6, 5, 0.062, 1),
    (10**4, 0.7, 5, 0.170, None),
    (10**5, 0.3, 2, 0.005, 2),
    (10**5, 0.6, 2, 0.058, 1),
    (10**6, 0.3, 1, 0.005, 2),
]
FIRST_SEED = 1000
MAX_INFOMAP_NODES = 10**5
FIRST_CALL = """
import time, networkx as nx, nx_sbm_multi as sbm
graphs = [nx.relaxed_caveman_graph(30, 10, 0.2, seed=seed) for seed in range(3)]
times = []
for _ in range(2):
    start = time.perf_counter()
    sbm.fit(graphs)
    times.append(time.perf_counter() - start)
print(times[0] - times[1])
"""


def many_row(size, mixing, seeds, most_error, least_ratio):
    name, methods = f"{size:,}, {mixing}", [peers.leiden, peers.plm, peers.infomap]
    methods = methods[: 3 if size <= MAX_INFOMAP_NODES else 2]
    measured, counts = [], []
    for seed in range(FIRST_SEED, FIRST_SEED + seeds):
        sample = many(size, mixing, seed)
        runs = [timed(partial(x, sample.matrices), 0.5) for x in (*methods, sbm.fit)]
        seconds, result = runs.pop()
        runs.append((seconds, result.labels))
        measured.append([(sbm.error_rate(sample.truth, x), t) for t, x in runs])
        counts.append((sample.labels.max() + 1, result.k, result.expected_error))
    *theirs, (error, seconds) = np.mean(measured, axis=0)
    true_k, k, expected = np.mean(counts, axis=0)
    ratio, calibrated = (
        theirs[0][1] / seconds,
        abs(expected - error) <= error / 5 + 0.005,
    )
    row(
        name,
        f"{true_k:,.0f}, {k:,.0f}",
        *(f"{x:.3f}, {duration(t)}" for x, t in theirs),
        *[""] * (3 - len(theirs)),
        target(
            f"many {name}", f"{error:.3f}, {duration(seconds)}", error <= most_error
        ),
        target(f"many {name}: expected error", f"{expected:.3f}", calibrated),
        target(f"many {name}: speed", f"{ratio:.2f}×", ratio >= (least_ratio or 0)),
        f"{most_error:.3f}" + f", {least_ratio}×" * bool(least_ratio),
    )


def start_up():
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        command = [sys.executable, "-c", FIRST_CALL]
        first, *later = (
            float(subprocess.check_output(command, env=environment)) for _ in range(4)
        )
    for name, seconds, bar in (("ever", first, 10), ("in a process", min(later), 0.8)):
        name = f"added to the first call {name}"
        row(name, target(name, duration(seconds), seconds <= bar), f"{bar} s")


def near_limit(seed):
    sample = (model := PLANTED["threshold"]).sample(seed)
    result = sbm.fit(sample.matrices, 2)
    error = sbm.error_rate(sample.truth, result.labels)
    return error <= static_limit(model, sample) + 0.04, result.converged


def threshold():
    seeds = range(FIRST_SEED, FIRST_SEED + 100)
    near, converged = np.sum(each(near_limit, seeds), axis=0)
    for name, count, bar in (
        ("within 0.04 of the limit", near, 98),
        ("converged", converged, 90),
    ):
        name = f"`threshold`, of 100 runs: {name}"
        row(name, target(name, count, count >= bar), bar)


def main():
    sbm.fit(many(1000, 0.3, 0).matrices)
    table(
        "Many communities",
        *("nodes, mixing", "k, found", "Leiden", "PLM", "Infomap", "default"),
        *("expected error", "speed-up over Leiden", "target"),
    )
    for arguments in ROWS:
        many_row(*arguments)
    table("Start-up, the threshold and growth", "measure", "value", "target")
    start_up()
    threshold()
    peak = traced_peak(partial(sbm.fit, many(10**6, 0.3, FIRST_SEED).matrices)) / 1024
    name = "10⁶ nodes in 10⁴ communities, beyond the input"
    row(name, target(name, f"{peak:.2f} GiB", peak <= 2), "2 GiB")
    rings = (nx.watts_strogatz_graph(n, 10, 0.1, seed=0) for n in (10**4, 10**5))
    small, large = (timed(partial(sbm.fit, sbm.Snapshots(x)))[0] for x in rings)
    name = "a small-world ring: time for 10⁵ nodes over 10⁴"
    row(name, target(name, f"{large / small:.1f}×", large <= 20 * small), "20×")
