"""Each file format against its library's bare reader, which builds no snapshots."""

import json
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import networkx as nx
import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse as sp

import nx_sbm_multi as sbm
from validation.benchmarks.report import duration, row, table, timed


def main():
    table(
        "File formats: 1,000 nodes, 20,000 edges",
        "format",
        "bare reader",
        "ours",
        "ratio",
    )
    graph = nx.relabel_nodes(nx.gnm_random_graph(1000, 20_000, seed=0), "v{}".format)
    dense, frame = nx.to_pandas_adjacency(graph), nx.to_pandas_edgelist(graph)
    sparse, days = sp.csr_array(dense.to_numpy()), frame.assign(day=frame.index % 10)
    dynamic = graph.copy()
    nx.set_edge_attributes(
        dynamic,
        {x: {"start": at % 9, "end": at % 9 + 1} for at, x in enumerate(graph.edges)},
    )
    links = {"nodes": [{"id": x} for x in graph], "edges": frame.to_dict("records")}
    konect = "% sym unweighted\n" + frame.to_csv(sep=" ", header=False, index=False)
    formats = {
        "matrix.csv": (dense.to_csv, partial(pd.read_csv, index_col=0)),
        "matrix.npy": (lambda x: np.save(x, dense.to_numpy()), np.load),
        "matrix.npz": (lambda x: sp.save_npz(x, sparse), sp.load_npz),
        "matrix.mat": (lambda x: scipy.io.savemat(x, {"A": sparse}), scipy.io.loadmat),
        "matrix.mtx": (lambda x: scipy.io.mmwrite(x, sparse), scipy.io.mmread),
        "graph.net": (partial(nx.write_pajek, graph), nx.read_pajek),
        "graph.json": (
            lambda x: x.write_text(json.dumps(links)),
            lambda x: nx.node_link_graph(json.loads(x.read_text()), edges="edges"),
        ),
        "dynamic.gexf": (partial(nx.write_gexf, dynamic), nx.read_gexf),
        "log.xlsx": (days.to_excel, pd.read_excel),
        "out.konect": (
            lambda x: x.write_text(konect),
            partial(pd.read_csv, sep=" ", skiprows=1),
        ),
        "partitioned": (
            partial(days.to_parquet, partition_cols=["day"]),
            pd.read_parquet,
        ),
        "log.csv.tar.gz": (days.to_csv, pd.read_csv),
    }
    with TemporaryDirectory() as folder:
        for name, (write, read) in formats.items():
            write(path := Path(folder, name))
            bare, ours = (
                timed(partial(x, path), 0.3)[0] for x in (read, sbm.read_snapshots)
            )
            row(name, duration(bare), duration(ours), f"{ours / bare:.1f}×")
