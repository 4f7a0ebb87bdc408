"""Every function through every interface, beside the fastest peer."""

import subprocess
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import networkx as nx
import numpy as np
import pandas as pd
import scipy.sparse as sp

import nx_sbm_multi as sbm
from validation.benchmarks import peers
from validation.benchmarks.report import duration, row, table, target, timed
from validation.models.planted import Model, planted

SIZES = (200, 10_000, 1_000_000)
EQUAL_BLOCKS = [
    (240, 8, False, 1),
    (12_000, 12, False, 2),
    (12_000, 60, True, 1),
    (300_000, 30, True, 2),
]
# Speed has a target against the peers whose error is within this of ours.
CLOSE_ERROR = 0.02
# Most peers take minutes beyond this.
MAX_LOUVAIN_NODES = 10_000
MAX_FUNCTION_NODES = 100_000


@dataclass(frozen=True)
class Case:
    """A planted model: its summed degree, and its signal over the threshold."""

    name: str
    k: int = 2
    m: int = 2
    degree: float = 20
    snr: float = 7
    weighted: bool = False
    form: str = "matrices"
    k_given: bool = True

    def sample(self, size):
        contrast = (self.snr / self.degree) ** 0.5
        across = self.degree * (1 - contrast) / size / self.m
        inside = min(1, across + self.degree * contrast * self.k / size / self.m)
        snapshots, truth = sbm.sample_snapshots(
            [size // self.k] * self.k,
            planted(self.k, inside, across),
            self.m,
            compact=True,
        )
        # Sorted blocks would flatter every cache.
        rng = np.random.default_rng(0)
        names = rng.permutation(size).astype(np.int32)
        matrices, labels = [], np.array(list(truth.values()))[names.argsort()]
        for snapshot in snapshots:
            first, second = names[
                np.array(sp.triu(sbm.average_adjacency(snapshot)[0]).nonzero())
            ]
            values = (
                rng.lognormal(size=len(first)) if self.weighted else np.ones(len(first))
            )
            if self.form == "signed":
                odds = np.where(labels[first] == labels[second], 0.15, 0.85)
                values[rng.random(len(first)) < odds] *= -1
            if self.form == "directed":
                turned = rng.random(len(first)) < 0.5
                first, second = np.where(turned, [second, first], [first, second])
            upper = sp.csr_array((values, (first, second)), (size, size))
            matrices.append(upper if self.form == "directed" else upper + upper.T)
        return matrices, labels


CASES = [
    Case("k=2"),
    Case("k=2, weighted", weighted=True),
    Case("k=2, 500 snapshots", m=500),
    Case("k=2, near the threshold", degree=6, snr=1.5),
    Case("k=10", k=10),
    Case("k=10, near the threshold", k=10, degree=6, snr=1.5),
    Case("k=50", k=50),
    Case("k=None, 2 blocks", k_given=False),
    Case("k=None, 10 blocks", k=10, k_given=False),
    Case("k=2, directed", form="directed"),
    Case("k=2, signed", form="signed"),
    Case("k=2, graphs", form="graphs", degree=10),
    Case("k=2, weighted, string nodes", form="strings", degree=10, weighted=True),
]


def against_peers(case, size):
    graphs, truth = case.sample(size)
    if case.form in ("graphs", "strings"):
        graphs = list(map(nx.from_scipy_sparse_array, graphs))
    if case.form == "strings":
        graphs = [nx.relabel_nodes(graph, "{:07}".format) for graph in graphs]
    # The peers take neither direction nor signs, and are spared the time to drop them.
    theirs = graphs
    if case.form in ("directed", "signed"):
        theirs = [x.maximum(x.T).maximum(0) for x in graphs]
    rivals = {"PLM": peers.plm}
    if size > MAX_LOUVAIN_NODES and case.k_given and case.k == 2:
        # It takes several times as long as the recipe, and breaks the blocks up.
        rivals = {}
    if size <= MAX_LOUVAIN_NODES:
        rivals |= {
            "Louvain": peers.louvain,
            "Leiden": peers.leiden,
            "Infomap": peers.infomap,
        }
    if size <= SIZES[0]:
        rivals["NetworkX"] = peers.networkx_louvain
    if case.k_given:
        rivals["recipe"] = partial(peers.recipe, k=case.k)
        if size <= MAX_LOUVAIN_NODES:
            rivals["scikit-network"] = partial(peers.scikit_network, k=case.k)
    results = {name: timed(partial(peer, theirs), 0.3) for name, peer in rivals.items()}
    function = partial(sbm.spectral_partition, k=case.k) if case.k_given else sbm.fit
    fast, ours = timed(partial(function, graphs), 0.5)
    error = sbm.error_rate(
        truth, list((ours if case.k_given else ours.labels).values())
    )
    errors = {name: sbm.error_rate(truth, list(x)) for name, (_, x) in results.items()}
    close = [name for name in results if errors[name] <= error + CLOSE_ERROR]
    peer = min(close or results, key=lambda name: results[name][0])
    ratio, bar = results[peer][0] / fast, bool(close) * (1 + (size >= 10_000))
    row(
        *(
            f"{size:,}",
            case.name,
            duration(fast),
            f"{peer}, {duration(results[peer][0])}",
        ),
        target(f"survey: {size}, {case.name}", f"{ratio:.2g}×", ratio >= bar),
        *(f"{bar}×" * bool(bar), f"{error:.3f}", f"{errors[peer]:.3f}"),
    )


def equal_blocks():
    table(
        "Equal blocks: mean degree 16, 70% inside",
        "nodes, k",
        "Louvain",
        "ours",
        "speed-up",
        "target",
        "our error",
        "its error",
    )
    for size, k, given, bar in EQUAL_BLOCKS:
        inside, across = 0.7 * 8 / (size / k), 0.3 * 8 / (size - size / k)
        sample = Model([size // k] * k, [planted(k, inside, across)] * 2).sample(0)
        slow, theirs = timed(partial(peers.louvain, sample.matrices), 1)
        fast, ours = timed(partial(sbm.fit, sample.matrices, k if given else None), 1)
        name = f"{size:,}, {k}" + " (given)" * given
        ratio = target(
            f"equal blocks: {name}", f"{slow / fast:.2g}×", slow >= bar * fast
        )
        errors = (
            f"{sbm.error_rate(sample.truth, x):.3f}" for x in (ours.labels, theirs)
        )
        row(name, duration(slow), duration(fast), ratio, f"{bar}×", *errors)


def functions(size, folder):
    """Return the time of each public function on one input of 8 snapshots."""
    matrices, truth = Case("", m=8).sample(size)
    snapshots = sbm.Snapshots(matrices)
    ends = [np.transpose(sp.triu(matrix).nonzero()) for matrix in matrices]
    frame = pd.DataFrame(np.concatenate(ends), columns=["source", "target"])
    frame["time"] = np.repeat(range(8), list(map(len, ends)))
    frame.to_csv(path := Path(folder, "log.csv"), index=False)
    result, stream = sbm.fit(snapshots, 2), sbm.Stream()
    for matrix in matrices[:-1]:
        stream.update(matrix)
    command = [sys.executable, "-m", "nx_sbm_multi", "partition", path, "--k", "2"]
    calls = {
        "`sample_snapshots`, compact": partial(
            sbm.sample_snapshots, [size], [[2.5 / size]], 8, compact=True
        ),
        "`Snapshots`, matrices": partial(sbm.Snapshots, matrices),
        "`Snapshots.from_edgelist`": partial(sbm.Snapshots.from_edgelist, frame),
        "`read_snapshots`, CSV": partial(sbm.read_snapshots, path),
        "`average_adjacency`": partial(sbm.average_adjacency, snapshots),
        "`spectral_partition`, plain": partial(
            sbm.spectral_partition, snapshots, method="plain"
        ),
        "`spectral_partition`": partial(sbm.spectral_partition, snapshots),
        "`fit`, k=2": partial(sbm.fit, snapshots, 2),
        "`fit`": partial(sbm.fit, snapshots),
        "`Fit.snapshots_needed`": partial(result.snapshots_needed, 1e-3),
        "`track`, k=2": partial(sbm.track, snapshots, 2),
        "`compare`, k=2": partial(sbm.compare, snapshots, k=2),
        "`overlapping_communities`, k=2": partial(
            sbm.overlapping_communities, snapshots, 2
        ),
        "`Stream.update`": partial(stream.update, matrices[-1]),
        "`error_rate`": partial(sbm.error_rate, truth, result.labels),
        "`nx-sbm-multi partition --k 2`": partial(
            subprocess.run, command, capture_output=True, check=True
        ),
    }
    return {name: timed(call, 0.2, most=3)[0] for name, call in calls.items()}


def main(sizes=SIZES):
    equal_blocks()
    table(
        "Against the fastest peer",
        *(
            "nodes",
            "case",
            "ours",
            "fastest peer as accurate, if any",
            "speed-up",
            "target",
            "our error",
            "its error",
        ),
    )
    for size in sizes:
        for case in CASES:
            # Near the threshold no peer is as accurate, so one large size will do.
            if size <= MAX_LOUVAIN_NODES or case.snr > 2:
                against_peers(case, size)
    sizes = [min(size, MAX_FUNCTION_NODES) for size in sizes]
    table("Each function, 8 snapshots", "call", *(f"{size:,} nodes" for size in sizes))
    with TemporaryDirectory() as folder:
        columns = [functions(size, folder) for size in sizes]
    for name in columns[0]:
        row(name, *(duration(column[name]) for column in columns))
