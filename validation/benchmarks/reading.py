"""Time and peak memory of reading a CSV log, against the recipe and other readers.

Each contender has a process of its own; its time includes the imports that it needs,
and its memory the interpreter.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
lazy import duckdb
lazy import networkx as nx
lazy import pandas as pd
lazy import polars as pl
lazy import pyarrow as pa
lazy from pyarrow import csv

import nx_sbm_multi as sbm
from validation.benchmarks.report import measure_apart, row, table, target

ROWS = 10_000_000
SNAPSHOTS = 20
ROWS_PER_NODE = 100
COLUMNS = ("time", "source", "target")
MIN_SPEED_UP = 10
MAX_MEMORY_SHARE = 0.25


def write_log(path, rows):
    """Write random contacts in time order."""

    ends = np.random.default_rng(0).integers(rows // ROWS_PER_NODE + 2, size=(2, rows))
    log = pa.table([np.arange(rows) * SNAPSHOTS // rows, *ends], COLUMNS)
    with open(path, "wb") as stream:
        stream.write(",".join(COLUMNS).encode() + b"\n")
        csv.write_csv(log, stream, csv.WriteOptions(include_header=False))


def recipe(path):

    return [
        nx.from_pandas_edgelist(rows) for _, rows in pd.read_csv(path).groupby("time")
    ]


def with_pandas(path):
    log = pd.read_csv(path, engine="pyarrow", dtype=str)
    return pd.factorize(pd.concat([log["source"], log["target"]]))


def with_pyarrow(path):

    as_text = csv.ConvertOptions(column_types=dict.fromkeys(COLUMNS, pa.string()))
    log = csv.read_csv(path, convert_options=as_text)
    ends = pa.chunked_array(log["source"].chunks + log["target"].chunks)
    return ends.dictionary_encode()


def with_polars(path):
    log = pl.read_csv(path, schema=dict.fromkeys(COLUMNS, pl.Categorical))
    return [log[end].to_physical().to_numpy() for end in ("source", "target")]


def with_duckdb(path):
    duckdb.execute("set enable_progress_bar = false")
    duckdb.execute("create table log as from read_csv(?, all_varchar = true)", [path])
    duckdb.execute(
        "create type node as enum (select source from log union select target from log)"
    )
    query = "select enum_code(source::node) s, enum_code(target::node) t from log"
    return duckdb.sql(query).fetchnumpy()


# The readers alone stop at numbered ids, short of summing rows into snapshots.
CONTENDERS = {
    "read_snapshots": sbm.read_snapshots,
    "pandas, groupby and from_pandas_edgelist": recipe,
    "reader alone: pandas with pyarrow": with_pandas,
    "reader alone: pyarrow": with_pyarrow,
    "reader alone: Polars": with_polars,
    "reader alone: DuckDB": with_duckdb,
}


def main():
    results = []
    table(f"Reading a CSV of {ROWS:,} rows", "method", "seconds", "peak MiB")
    with TemporaryDirectory() as folder:
        path = str(Path(folder, "log.csv"))
        # Apart too, since a child inherits the peak memory of its parent.
        measure_apart(write_log, path, ROWS)
        for name, function in CONTENDERS.items():
            seconds, peak, _ = measure_apart(function, path)
            results.append((seconds, peak))
            row(name, f"{seconds:.2f}", f"{peak:,.0f}")
    (our_seconds, our_peak), (seconds, peak), *_ = results
    speed_up, share = seconds / our_seconds, our_peak / peak
    row(
        f"against the recipe (targets {MIN_SPEED_UP}× and {MAX_MEMORY_SHARE})",
        target("reading speed", f"{speed_up:.1f}×", speed_up >= MIN_SPEED_UP),
        target("reading memory", f"{share:.2f}", share <= MAX_MEMORY_SHARE),
    )
