"""Dask against the local path, on worker processes on the loopback address."""

import logging
import os
from pathlib import Path

import dask.bag as db
import dask.dataframe as dd
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import nx_sbm_multi as sbm

WORKERS = 2
WORKER_BYTES = 500 * 2**20


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=WORKERS,
            threads_per_worker=1,
            memory_limit=WORKER_BYTES,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def contents(snapshots):
    return snapshots.nodes, snapshots.times, [g.adj for g in snapshots.to_networkx()]


def log_maker(rows):
    # Defined inside, so that it travels to the workers by value.
    def make(seed):
        rng = np.random.default_rng(seed)
        time, source, target, weight = rng.integers(0, [100, 40, 40, 5], (rows, 4)).T
        return pd.DataFrame(
            {
                "time": time + 30 * (seed % 5),
                "u": source + seed % 7,
                "v": target,
                "w": weight,
            }
        )

    return make


def dying_once(function, marker):
    """Wrap `function` so that the first worker to be given 5 dies on the spot."""

    def wrapped(number):
        if number == 5 and not Path(marker).exists():
            Path(marker).touch()
            os._exit(1)
        return function(number)

    return wrapped


def test_a_frame_with_text_dates_and_empty_partitions(client):
    frame = log_maker(500)(0).astype({"u": str, "v": str})
    frame["time"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(frame["time"], "h")
    spread = dd.from_pandas(frame, npartitions=9)
    found = sbm.Snapshots.from_edgelist(
        spread.loc[:200].repartition(npartitions=4), window="1D"
    )
    assert contents(found) == contents(
        sbm.Snapshots.from_edgelist(frame[:201], window="1D")
    )
    frame["kept"] = frame.index > 300
    spread = dd.from_pandas(frame, npartitions=9)
    found = sbm.Snapshots.from_edgelist(spread[spread["kept"]], window="1D")
    assert contents(found) == contents(
        sbm.Snapshots.from_edgelist(frame[301:], window="1D")
    )


def test_a_bad_row_is_located(client):
    frame = pd.DataFrame({"u": [1, 2, 3, 4], "v": 0, "w": [1, 1, 1, float("inf")]})
    with pytest.raises(ValueError, match=r"partition 1, row 1 .* 'w'"):
        sbm.Snapshots.from_edgelist(dd.from_pandas(frame, npartitions=2))


def test_a_log_larger_than_the_workers_memory(client):
    make, count = log_maker(250_000), 160
    assert count * make(0).memory_usage().sum() > 1.2 * WORKERS * WORKER_BYTES
    workers = set(client.nthreads())
    log = dd.from_map(make, range(count), meta=make(0)[:0])
    found = sbm.Snapshots.from_edgelist(log, window=50)
    assert set(client.nthreads()) == workers
    shape = (5, 46, 46)
    totals = np.zeros(np.prod(shape))
    for part in map(make, range(count)):
        cells = np.ravel_multi_index((part["time"] // 50, part["u"], part["v"]), shape)
        totals += np.bincount(cells, part["w"], len(totals))
    assert found.times == (0, 50, 100, 150, 200)
    for graph, arcs in zip(found.to_networkx(), totals.reshape(shape), strict=True):
        expected = (arcs + arcs.T) * (1 - np.eye(46))
        graph.add_nodes_from(range(46))
        assert np.array_equal(nx.to_numpy_array(graph, range(46)), expected)


@pytest.mark.parametrize("kind", ["names", "matrices"])
def test_a_bag_of_graphs(client, kind):
    graphs, _ = sbm.sample_snapshots([20, 20], [[0.3, 0.1], [0.1, 0.3]], 11)
    if kind == "matrices":
        graphs = list(map(nx.to_scipy_sparse_array, graphs))
    else:
        graphs = [
            nx.relabel_nodes(graph.subgraph(range(11 - t, 40)), lambda v: ("n", str(v)))
            for t, graph in enumerate(graphs)
        ]
    bag = db.concat(
        [db.from_sequence(graphs, npartitions=6), db.range(1, 1).filter(bool)]
    )
    (mean, nodes), (local_mean, local_nodes) = map(sbm.average_adjacency, (bag, graphs))
    assert nodes == local_nodes
    assert np.array_equal(mean.toarray(), local_mean.toarray())
    assert contents(sbm.Snapshots(bag)) == contents(sbm.Snapshots(graphs))
    for method in ("plain", "auto"):
        local = sbm.spectral_partition(graphs, method=method)
        assert sbm.spectral_partition(bag, method=method) == local


@pytest.mark.parametrize("convert", [sbm.average_adjacency, sbm.Snapshots])
def test_bad_bags(client, convert):
    graphs = [nx.path_graph(3), nx.Graph([(0, 1, {"weight": float("inf")})])]
    with pytest.raises(nx.NetworkXError, match=r"partition 1, snapshot 0: edge \(0, 1"):
        convert(db.from_sequence(graphs, npartitions=2))
    with pytest.raises(ValueError, match="cannot match nodes"):
        convert(db.from_sequence([nx.Graph([(object(), 1)])]))
    with pytest.raises(nx.NetworkXPointlessConcept):
        convert(db.range(1, 1).filter(bool))


def test_a_worker_dies_while_reading_a_frame(client, tmp_path):
    make, marker = log_maker(300), tmp_path / "died"
    log = dd.from_map(dying_once(make, marker), range(12), meta=make(0)[:0])
    found = sbm.Snapshots.from_edgelist(log, window=20)
    assert marker.exists()
    local = sbm.Snapshots.from_edgelist(pd.concat(map(make, range(12))), window=20)
    assert contents(found) == contents(local)


def test_a_worker_dies_while_summing_a_bag(client, tmp_path):
    def make(seed):
        return nx.gnp_random_graph(20 + seed, 0.3, seed)

    marker = tmp_path / "died"
    mean, _ = sbm.average_adjacency(db.range(12, 12).map(dying_once(make, marker)))
    assert marker.exists()
    local, _ = sbm.average_adjacency(map(make, range(12)))
    assert np.array_equal(mean.toarray(), local.toarray())
