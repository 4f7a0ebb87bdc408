"""Direction, signs, two modes and real values: error beside a peer, and time."""

from dataclasses import replace
from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.sparse.linalg import eigsh, svds
from sklearn.mixture import GaussianMixture

import nx_sbm_multi as sbm
from validation.benchmarks.peers import clustered, scikit_network
from validation.benchmarks.report import duration, row, table, target, timed
from validation.models import edge_models
from validation.models.planted import planted


def total(matrices):
    return sum(matrix.astype(float) for matrix in matrices)


def hermitian(matrices, k):
    vectors = eigsh(1j * (total(matrices) - total(matrices).T), k // 2, which="LA")[1]
    return clustered(np.c_[vectors.real, vectors.imag], k)


def signed_spectral(matrices, k):
    return clustered(eigsh(total(matrices), k - 1, which="LA")[1], k)


def centred_spectral(matrices, k):
    mean = total(matrices)
    np.fill_diagonal(mean, np.median(mean))
    mean -= mean.mean(axis=0)
    mean -= mean.mean(axis=1, keepdims=True)
    return clustered(np.linalg.eigh(mean)[1][:, 1 - k :], k)


def embedded_mixture(graph, k, dimensions):
    left, values, right = svds(
        sp.csr_array(np.log1p(nx.to_numpy_array(graph))), dimensions
    )
    points = np.c_[left, right.T] * np.tile(values, 2) ** 0.5
    return dict(
        zip(
            graph,
            GaussianMixture(k, n_init=5, random_state=0).fit_predict(points),
            strict=True,
        )
    )


PEERS = {
    "directed": ("Hermitian spectral", hermitian, 0.035),
    "signed": ("signed spectral", signed_spectral, 0.035),
    "two-mode": ("scikit-network", lambda x, k: scikit_network([total(x)], k), 0.03),
    "correlations": ("centred spectral", centred_spectral, 0.02),
}


def errors(data):
    table("Kinds of edges", "model", "peer, given k", "its error", "ours", "target")
    for kind, (name, peer, bar) in PEERS.items():
        found = []
        for seed in range(1000, 1010):
            matrices, truth = edge_models.fixed_model(kind, seed)
            results = peer(matrices, truth.max() + 1), sbm.fit(matrices).labels
            found.append([sbm.error_rate(truth, labels) for labels in results])
        theirs, ours = np.mean(found, axis=0)
        row(kind, name, f"{theirs:.3f}", target(kind, f"{ours:.3f}", ours <= bar), bar)
    if data and (folder := data / "drosophila_right").is_dir():
        (graph,) = sbm.read_snapshots(
            folder / "edges.csv.gz", directed=True
        ).to_networkx()
        truth = dict(pd.read_csv(folder / "labels.csv", dtype=str).to_numpy())
        theirs = min(
            sbm.error_rate(truth, embedded_mixture(graph, 4, d)) for d in range(1, 7)
        )
        ours = sbm.error_rate(truth, sbm.fit(graph, 4).labels)
        cells = f"{theirs:.3f}", target("drosophila", f"{ours:.3f}", ours <= 0.12)
        row("drosophila_right, k = 4", "SVD and a mixture, at its best", *cells, 0.12)


def times():
    table(
        "Time over that of undirected edges (target 2)",
        "nodes",
        "undirected",
        "directed",
        "cyclic",
        "signed",
        "two-mode",
    )
    rng = np.random.default_rng(0)
    for n in (500, 10_000):
        rates = planted(4, 4 / n, 0.6 / n)
        sample = partial(sbm.sample_snapshots, [n] * 4, m=3, compact=True)
        plain, double = (sample(x)[0]._arrays for x in (rates, 2 * rates))
        inside = (plain.pairs >> 32) // n == (plain.pairs & 0xFFFFFFFF) // n
        signs = np.where(inside ^ (rng.random(len(inside)) < 0.1), 1.0, -1.0)
        arrays = (
            plain,
            *(
                sample(x / 2, directed=True)[0]._arrays
                for x in (rates, np.roll(rates, 1, 1))
            ),
            replace(plain, weights=signs),
            double.filtered(((double.pairs >> 32) + double.pairs) % 2 == 1),
        )
        inputs = (sbm.Snapshots._from_arrays(x, range(4 * n), range(3)) for x in arrays)
        base, *others = (timed(partial(sbm.fit, x))[0] for x in inputs)
        ratios = (
            target("time by kind", f"{x / base:.1f}×", x <= 2 * base) for x in others
        )
        row(f"{4 * n:,}", duration(base), *ratios)
    table(
        "200 dense matrices of 400 nodes", "mean and eigh", "fit", "ratio (target 10)"
    )
    stack = np.array(edge_models.correlations(np.arange(400) % 4, 0.3, 100, 200, rng))
    base, ours = (
        timed(lambda: np.linalg.eigh(stack.mean(axis=0)))[0],
        timed(partial(sbm.fit, stack))[0],
    )
    row(
        duration(base),
        duration(ours),
        target("dense time", f"{ours / base:.1f}×", ours <= 10 * base),
    )


def votes(folder):
    table(
        "UN votes: the first year in France's community",
        "country",
        "year (1988 to 1992)",
    )
    years = {}
    for year, rows in pd.read_csv(folder / "edges.csv.gz").groupby("snapshot"):
        cast = rows.pivot(index="target", columns="source", values="weight").fillna(0)
        years[year] = cast.loc[:, cast.std() > 0].corr()
    timeline = sbm.track(years)
    for country in ("Hungary", "Poland"):
        west = [x[country] == x["France"] for x in timeline.labels]
        year = timeline.times[int(np.argmax(west))]
        row(country, target("UN votes", year, 1988 < year <= 1992))


def main(data):
    errors(data)
    times()
    if data and (data / "un_votes").is_dir():
        votes(data / "un_votes")
