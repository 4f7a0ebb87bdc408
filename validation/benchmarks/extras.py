"""Known labels, features, levels and overlap."""

from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.special import entr

import nx_sbm_multi as sbm
from validation.benchmarks.report import duration, row, table, target, timed
from validation.models import planted as models

SEEDS = range(1000, 1003)


def overlapping_nmi(truth, communities):
    """McDaid, Greene and Hurley (arXiv:1110.2515), over the larger entropy."""
    size = len(truth)
    found = np.array([np.isin(range(size), list(x)) for x in communities]).T
    both, one, other = (
        truth.T * 1.0 @ found,
        truth.sum(axis=0)[:, None],
        found.sum(axis=0),
    )
    a, b, c, d = (
        entr(x / size)
        for x in (size - one - other + both, other - both, one - both, both)
    )
    first, second = (entr(x / size) + entr(1 - x / size) for x in (one, other))
    shared = np.where(a + d >= b + c, first + second - a - b - c - d, 0)
    return (
        (shared.max(axis=0).sum() + shared.max(axis=1).sum())
        / 2
        / max(first.sum(), second.sum())
    )


def cora(folder):
    table("cora_ml, k = 7: error on the other nodes", "given", "error", "target")
    graph = nx.from_pandas_edgelist(
        pd.read_csv(folder / "edges.csv.gz"), create_using=nx.DiGraph
    )
    truth, words = (
        pd.read_csv(folder / "labels.csv", index_col=0).label,
        sp.load_npz(folder / "features.npz"),
    )
    for name, count, features, bar in (
        ("20 known nodes a class", 20, None, 0.25),
        ("those, and the words", 20, words, 0.16),
        ("the words", 0, words, 0.28),
    ):
        errors = []
        for seed in SEEDS:
            known = truth.groupby(truth).sample(count, random_state=seed)
            labels = sbm.fit(graph, 7, known=known, features=features, seed=seed).labels
            errors.append(sbm.error_rate(truth.drop(known.index).to_dict(), labels))
        row(
            name,
            target(f"cora: {name}", f"{np.mean(errors):.3f}", np.mean(errors) <= bar),
            bar,
        )


def facebook(data):
    scores = []
    for folder in sorted(data.glob("facebook_*")):
        graph = nx.from_pandas_edgelist(pd.read_csv(folder / "edges.csv.gz"))
        circles = pd.read_csv(folder / "labels.csv")
        truth = np.zeros((max(graph) + 1, circles.label.max() + 1), bool)
        truth[circles.node, circles.label] = True
        scores.append(
            overlapping_nmi(truth, sbm.overlapping_communities(graph, truth.shape[1]))
        )
    mean = np.mean(scores)
    row(
        "Facebook circles, given k: overlapping NMI",
        target("facebook", f"{mean:.3f}", mean >= 0.42),
        0.42,
    )


def school(folder):
    classes = dict(pd.read_csv(folder / "labels.csv", dtype=str).to_numpy())
    classes = {node: name for node, name in classes.items() if name[0].isdigit()}
    levels = sbm.fit(sbm.read_snapshots(folder / "edges.csv.gz")).hierarchy
    frame = pd.DataFrame(dict(enumerate(levels))).loc[list(classes)]
    usual = frame.groupby(classes).agg(lambda x: x.mode()[0])
    paired = (usual.groupby(lambda name: name[0]).nunique() == 1).all() & (
        usual.nunique() > 1
    )
    met = paired.any() and min(sbm.error_rate(classes, x) for x in levels) < 0.02
    sizes = ", ".join(str(len(set(x.values()))) for x in levels)
    row(
        "primary_school: communities at each level",
        target("school levels", sizes, met),
        "grades, classes",
    )


def structure(data):
    table("Levels and overlap", "measure", "value", "target")
    worst = 0
    for sample in map(models.nested, SEEDS):
        levels, blocks = sbm.fit(sample.matrices).hierarchy, sample.labels[0]
        worst = max(
            worst,
            len(levels) != 2,
            *map(sbm.error_rate, (blocks // 4, blocks), levels, strict=False),
        )
    row(
        "nested: worst error of exactly two levels",
        target("nested", f"{worst:.3f}", worst <= 0.01),
        0.01,
    )
    score = np.mean(
        [
            overlapping_nmi(truth, sbm.overlapping_communities(x))
            for x, truth in map(models.overlapping, SEEDS)
        ]
    )
    row("overlapping: NMI", target("overlapping", f"{score:.3f}", score >= 0.97), 0.97)
    flat = [
        models.Model(
            [60 + 20 * (x % 3)] * (2 + x % 11),
            [models.planted(2 + x % 11, 0.06, 0.002 + 0.002 * (x % 4))] * 4,
        )
        .sample(x)
        .matrices
        for x in range(60)
    ]
    single = np.mean([len(sbm.fit(x).hierarchy) == 1 for x in flat])
    row(
        "60 flat models: one level",
        target("flat levels", f"{single:.0%}", single >= 0.95),
        "95%",
    )
    flat += [model.sample(1000).matrices for model in models.PLANTED.values()]
    counts = (
        np.bincount(
            [node for members in sbm.overlapping_communities(x) for node in members]
        )
        for x in flat
    )
    most = max(np.mean(x > 1) for x in counts)
    row(
        "those and the planted ones: most nodes in two",
        target("flat overlap", f"{most:.1%}", most <= 0.01),
        "1%",
    )
    if data:
        school(data / "primary_school")
        facebook(data)


def noise_features(size, rng):
    return pd.DataFrame(
        {"kind": rng.choice(list("abcde"), size), "age": rng.normal(size=size)}
    )


def no_harm():
    table(
        "Rise in error (target 0.005)",
        "model",
        "random features",
        "five known nodes a block",
    )
    for name, model in models.PLANTED.items():
        errors = []
        for seed in range(1000, 1030 if name == "paper" else 1002):
            sample, rng = model.sample(seed), np.random.default_rng(seed)
            known = pd.Series(sample.truth).groupby(sample.labels[0]).head(5)
            options = (
                {},
                {"features": noise_features(len(sample.truth), rng)},
                {"known": known},
            )
            errors.append(
                [
                    sbm.error_rate(
                        sample.truth, sbm.fit(sample.matrices, model.k, **x).labels
                    )
                    for x in options
                ]
            )
        plain, *others = np.mean(errors, axis=0)
        row(
            name,
            *(
                target(f"no harm: {name}", f"{x - plain:+.3f}", x - plain <= 0.005)
                for x in others
            ),
        )


def times():
    table(
        "10⁵ nodes: time over `fit` (target 5)",
        "k",
        "fit",
        "known",
        "features",
        "hierarchy",
        "overlap",
    )
    for sample in (
        models.Model([10_000] * 10, [models.planted(10, 3e-4, 1e-5)] * 4).sample(0),
        models.many(10**5, 0.3, 0),
    ):
        truth, rng = sample.labels[0], np.random.default_rng(0)
        features = noise_features(len(truth), rng).assign(
            hint=truth % 5 + rng.normal(size=len(truth))
        )
        fit = partial(sbm.fit, sample.matrices)
        base, *others = (
            timed(x, 0.1)[0]
            for x in (
                fit,
                partial(fit, known=dict(enumerate(truth[:100]))),
                partial(fit, features=features),
                lambda fit=fit: fit().hierarchy,
                partial(sbm.overlapping_communities, sample.matrices),
            )
        )
        row(
            truth.max() + 1,
            duration(base),
            *(
                target("time of extras", f"{x / base:.1f}×", x <= 5 * base)
                for x in others
            ),
        )


def main(data):
    if data:
        cora(data / "cora_ml")
    structure(data)
    no_harm()
    times()
