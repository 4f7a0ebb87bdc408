"""Whether expected errors and forecasts hold on real networks, and `compare`."""

from functools import partial
from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd

import nx_sbm_multi as sbm
from validation.benchmarks.report import each, row, table, target, timed
from validation.models.planted import two_populations

NETWORKS = [
    "primary_school",
    "high_school_2013",
    "workplace_2013",
    "hospital",
    "aucs",
    "polblogs",
    "email_eu_core",
    "enron",
]
RUNS = 100


def difference(first, second):
    shared = {
        node: label for node, label in first.labels.items() if node in second.labels
    }
    return sbm.error_rate(shared, second.labels)


def checks(snapshots):
    """Return (text, met) for the seeds, the two halves, and each forecast."""
    fits, m = [sbm.fit(snapshots, seed=seed) for seed in range(3)], len(snapshots)
    apart, own = (
        np.mean([difference(*x) for x in combinations(fits, 2)]),
        fits[0].expected_error,
    )
    cells = [(f"{own:.3f}", True), (f"{apart:.3f}", apart <= 2 * own + 0.01)]
    if m < 4:
        return cells
    halves = [sbm.fit(snapshots[start::2]) for start in (0, 1)]
    apart, both = difference(*halves), sum(x.expected_error for x in halves)
    cells.append(
        (
            f"{apart:.3f} / {both:.3f}",
            apart <= 1.5 * both + 0.03 and both <= 3 * apart + 0.1,
        )
    )
    rng = np.random.default_rng(0)
    for count in (max(round(m / x), 1) for x in (8, 4, 2)):
        subsets = (
            snapshots[np.sort(rng.choice(m, count, replace=False))] for _ in range(10)
        )
        shown = np.mean(
            [
                difference(sbm.fit(x, min(fits[0].k, len(x.nodes))), fits[0])
                for x in subsets
            ]
        )
        forecast = fits[0].predicted_error(count)
        cells.append(
            (f"{shown:.3f} / {forecast:.3f}", abs(forecast - shown) <= shown / 2 + 0.03)
        )
    return cells


def real(data):
    table(
        "Trust, k not given; cells are measured / predicted",
        *(
            "network",
            "expected error",
            "two seeds",
            "odd and even",
            "1/8",
            "1/4",
            "1/2",
        ),
    )
    inputs = {x: sbm.read_snapshots(data / x / "edges.csv.gz") for x in NETWORKS}
    for name, cells in zip(inputs, each(checks, inputs.values()), strict=True):
        row(
            name,
            *(target(f"trust: {name}", *cell) for cell in cells),
            *[""] * (6 - len(cells)),
        )


def ring():
    table("A small-world ring, k = 2", "two seeds differ", "expected error")
    fits = [
        sbm.fit(nx.watts_strogatz_graph(2000, 10, 0.1, 0), 2, seed=x) for x in range(4)
    ]
    apart, own = (
        np.mean([difference(*x) for x in combinations(fits, 2)]),
        fits[0].expected_error,
    )
    row(f"{apart:.3f}", target("trust: ring", f"{own:.3f}", apart <= 2 * own + 0.01))


def outcomes(seed):
    clusters = sbm.compare(two_populations(10, 0.2, seed)).clusters
    groups = [0] * 6 + [1] * 6
    return (
        sbm.error_rate(np.arange(20) // 10, clusters),
        not any(sbm.compare(two_populations(10, 0, seed)).clusters),
        *(
            sbm.compare(two_populations(6, x, seed), groups).p_value < 0.05
            for x in (0, 0.1)
        ),
    )


def populations():
    table(f"Two populations, {RUNS} runs", "task", "result", "target")
    found = np.mean(each(outcomes, range(1000, 1000 + RUNS)), axis=0)
    tasks = {
        "10 + 10 snapshots, 20% moved: error of `clusters`": (0, 0.02),
        "none moved: one cluster": (0.95, 1),
        "6 + 6, none moved: p < 0.05": (0, 0.07),
        "6 + 6, 10% moved: p < 0.05": (0.9, 1),
    }
    for (task, (low, high)), value in zip(tasks.items(), found, strict=True):
        row(task, target(task, f"{value:.2f}", low <= value <= high), low or high)


def mice(folder):
    table(
        "Mice",
        "error of `clusters` (target 0)",
        "time over `fit` (5)",
        "halves differ",
        "expected error",
    )
    subjects = sbm.read_snapshots(folder / "edges.csv.gz")
    genotypes = dict(pd.read_csv(folder / "snapshots.csv").iloc[:, :2].to_numpy())
    (slow, found), (base, fitted) = (
        timed(partial(x, subjects), 0.1) for x in (sbm.compare, sbm.fit)
    )
    error = sbm.error_rate([genotypes[x] for x in subjects.times], found.clusters)
    row(
        target("genotypes", f"{error:.3f}", error == 0),
        target("compare time", f"{slow / base:.1f}×", slow <= 5 * base),
        f"{difference(sbm.fit(subjects[::2]), sbm.fit(subjects[1::2])):.3f}",
        target(
            "trust: mice", f"{fitted.expected_error:.3f}", fitted.expected_error <= 0.04
        ),
    )


def main(data):
    populations()
    ring()
    if data:
        real(data)
        mice(data / "mice")
