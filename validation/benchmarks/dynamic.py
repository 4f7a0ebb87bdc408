"""Tracking, change points and streams."""

import gc
import time
import tracemalloc
from dataclasses import replace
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
from validation.models.oracle import dynamic_limit
from validation.models.planted import DRIFT, many, planted

STILL = replace(DRIFT, moves=0)
MOVING = {
    "0.02 a step": DRIFT,
    "0": STILL,
    "0.005": replace(DRIFT, moves=0.005),
    "0.1": replace(DRIFT, moves=0.1),
    "0.02, k = 4": replace(
        DRIFT, sizes=[500] * 4, rates=[planted(4, 3e-3, 7.5e-4)] * 20
    ),
}
SWINGING = [rates * (0.5 + t // 3 % 2) for t, rates in enumerate(DRIFT.rates)]
FIRST_SEED = 1000
RUNS = 40


def error_of(sample, labels):
    return sbm.error_rate(sample.labels.ravel(), labels.ravel())


def drift():
    table(
        "Drift",
        "rate of change",
        "k given",
        "k chosen",
        "limit",
        "target",
        "expected error",
    )
    for name, model in MOVING.items():
        drawn = [model.sample(FIRST_SEED + seed) for seed in range(3)]
        limit = np.mean([dynamic_limit(model, sample) for sample in drawn])
        bar, cells = 0.014 if model is DRIFT else 1.2 * limit + 0.005, []
        for k in (model.k, None):
            found = [sbm.track(sample.matrices, k) for sample in drawn]
            error = np.mean(
                list(map(error_of, drawn, (x.label_matrix for x in found), strict=True))
            )
            cells.append(target(f"drift {name}, k={k}", f"{error:.4f}", error <= bar))
        expected = np.mean([timeline.expected_error for timeline in found])
        row(name, *cells, f"{limit:.4f}", f"{bar:.4f}", f"{expected:.4f}")


def against_leiden():
    table("Drift, from graphs", "method", "error", "time", "speed-up (target 20)")
    sample = DRIFT.sample(FIRST_SEED)
    slow, labels = timed(partial(peers.leiden_temporal, peers.igraphs(sample.matrices)))
    row("leidenalg, temporal", f"{error_of(sample, labels):.3f}", duration(slow), "")
    graphs = list(map(nx.from_scipy_sparse_array, sample.matrices))
    for k in (2, None):
        fast, timeline = timed(partial(sbm.track, graphs, k))
        ratio = target(f"track speed, k={k}", f"{slow / fast:.0f}×", slow / fast >= 20)
        error = error_of(sample, timeline.label_matrix)
        row(f"`track(graphs, {k})`", f"{error:.3f}", duration(fast), ratio)


def many_communities():
    table("Many communities over time", "method", "nodes", "error", "time", "target")
    small, large = (
        many(n, 0.3, FIRST_SEED, 10, 6, (30, 300), 0.02) for n in (3000, 10**5)
    )
    slow, labels = timed(partial(peers.leiden_temporal, peers.igraphs(small.matrices)))
    row("leidenalg", "3,000", f"{error_of(small, labels):.3f}", duration(slow), "")
    limit, rule = slow / 30, "1/30 of leidenalg's"
    for sample in (small, large):
        seconds, timeline = timed(partial(sbm.track, sample.matrices))
        error, name = error_of(sample, timeline.label_matrix), "many over time"
        row(
            *("`track`", f"{len(timeline.nodes):,}"),
            target(name, f"{error:.3f}", error <= 0.005),
            target(name, duration(seconds), seconds <= limit),
            f"0.005; {duration(limit)}, {rule}",
        )
        limit, rule = 50 * seconds, "50 times the row above"


def finds_changes(draw):
    seed, model = draw
    return sbm.track(model.sample(seed).matrices).change_points == list(
        model.moves or []
    )


def change_points():
    table(
        f"Change points, {RUNS} runs a row, k chosen", "data", "exactly right", "target"
    )
    steps = np.random.default_rng(0).integers(2, 19, RUNS).tolist()
    cases = {
        "30% regroup at once": ([replace(DRIFT, moves={t: 0.3}) for t in steps], 0.9),
        "no change": ([STILL] * RUNS, 0.95),
        "no change, edges persist": ([replace(STILL, persistence=0.8)] * RUNS, 0.95),
        "no change, density swings threefold": (
            [replace(STILL, rates=SWINGING)] * RUNS,
            0.95,
        ),
    }
    for name, (models, bar) in cases.items():
        right = np.mean(each(finds_changes, enumerate(models, FIRST_SEED)))
        row(name, target(name, f"{right:.0%}", right >= bar), f"{bar:.0%}")


def growth():
    table("Growth of `track` on drift", "snapshots", "time", "peak MiB")
    costs = []
    for repeats in (1, 10):
        sample = replace(DRIFT, rates=DRIFT.rates * repeats).sample(FIRST_SEED)
        run = partial(sbm.track, sample.matrices, 2)
        costs.append(np.array([timed(run)[0], traced_peak(run)]))
        row(20 * repeats, duration(costs[-1][0]), f"{costs[-1][1]:.1f}")
    ratios = costs[1] / costs[0]
    row(
        "ratio (at most 15)",
        *(target("track growth", f"{x:.1f}", x <= 15) for x in ratios),
    )


def stream():
    table("Stream", "measure", "value", "target")
    for name, model, half_life in (("no change", STILL, None), ("drift", DRIFT, 3)):
        graphs = list(
            map(nx.from_scipy_sparse_array, model.sample(FIRST_SEED).matrices)
        )
        times = []
        for _ in range(5):
            follower = sbm.Stream(half_life=half_life)
            for graph in graphs:
                start = time.perf_counter()
                follower.update(graph)
            times.append(time.perf_counter() - start)
        ratio = timed(partial(sbm.fit, graphs, 2))[0] / min(times)
        cell = target(
            f"stream, {name}", f"{ratio:.1f}× ({duration(min(times))})", ratio >= 5
        )
        row(
            f"20th update against a new `fit`: {name}, half-life {half_life}",
            cell,
            "5×",
        )

    matrices = replace(DRIFT, rates=DRIFT.rates * 50).sample(FIRST_SEED).matrices
    follower, held = sbm.Stream(half_life=3), []
    tracemalloc.start()
    for stretch in (matrices[:100], matrices[100:]):
        for matrix in stretch:
            follower.update(matrix)
        # Python's own lists of free tuples are not the stream's.
        gc.collect()
        held.append(tracemalloc.get_traced_memory()[0] / 2**20)
    tracemalloc.stop()
    cell = f"{held[0]:.2f} and {held[-1]:.2f} MiB"
    met = held[-1] <= 1.1 * held[0]
    row(
        "memory after 100 and 1,000 updates", target("stream memory", cell, met), "flat"
    )


def main():
    drift()
    against_leiden()
    many_communities()
    change_points()
    growth()
    stream()
