"""Data frames, against the graphs that NetworkX builds from the same rows."""

from datetime import date, datetime

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nx_sbm_multi import Snapshots
from nx_sbm_multi.readers.tables import frames

NAMES = ["time", "source", "target", "weight"]
MAKERS = {
    "pandas": pd.DataFrame,
    "objects": lambda data: pd.DataFrame(data, dtype=object),
    "categories": lambda data: pd.DataFrame(data, dtype="category"),
    "polars": pl.DataFrame,
    "arrow": pa.table,
}
row = st.tuples(*(st.integers(0, top) for top in (11, 5, 5, 3)))


def contents(snapshots):
    return snapshots.nodes, snapshots.times, [g.adj for g in snapshots.to_networkx()]


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(row, min_size=1, max_size=30), st.sampled_from([int, str]))
def test_a_frame_equals_its_multigraphs(make, rows, name):
    rows = [(time, name(u), name(v), weight) for time, u, v, weight in rows]
    graphs = {}
    for time, u, v, weight in sorted(rows):
        graphs.setdefault(time // 3 * 3, nx.MultiGraph()).add_edge(u, v, weight=weight)
    frame = make(dict(zip(NAMES, map(list, zip(*rows, strict=True)), strict=True)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(frames, "BLOCK_ROWS", 7)
        found = Snapshots.from_edgelist(frame, window=3)
    assert contents(found) == contents(Snapshots(graphs))


def test_any_hashable_names_and_any_column_labels():
    frame = pd.DataFrame({0: [(0, 1), 1], 1: ["1", (0, 1)], "weight": [5, 6]})
    (graph,) = Snapshots.from_edgelist(
        frame, source=0, target=1, weight=None
    ).to_networkx()
    assert dict(graph[0, 1]) == {1: {"weight": 1}, "1": {"weight": 1}}


def test_polars_categories_and_dates():
    frame = pl.DataFrame(
        {
            "date": [date(2024, 1, 3), date(2024, 1, 2)],
            "u": ["b", "c"],
            "v": ["a", "b"],
        },
        schema_overrides={"u": pl.Categorical},
    )
    first, second = Snapshots.from_edgelist(frame)
    assert (first.times, first.nodes) == ((datetime(2024, 1, 2),), ("b", "c"))
    assert second.nodes == ("a", "b")


def test_days_follow_the_time_zone_and_hours_survive_its_change():
    stamps = pd.date_range("2024-10-27", periods=26, freq="h", tz="Europe/Paris")
    frame = pd.DataFrame({"time": stamps, "source": "a", "target": "b"})
    days = Snapshots.from_edgelist(frame, window="1D")
    assert days.times == (datetime(2024, 10, 27), datetime(2024, 10, 28))
    assert [graph.size("weight") for graph in days.to_networkx()] == [25, 1]
    assert len(Snapshots.from_edgelist(frame, window=pd.Timedelta(hours=1))) == 26


def test_durations_count_seconds():
    frame = pd.DataFrame({"t": pd.to_timedelta([1, 61], "s"), "u": "a", "v": "b"})
    assert Snapshots.from_edgelist(frame, window=60).times == (0, 60)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"source": [1, None]}, "row 1 .* 'source': the value is missing"),
        ({"time": [1, np.nan]}, "row 1 .* 'time': the value is missing"),
        ({"time": [1, np.inf]}, "row 1 .* not a finite time"),
        ({"weight": [1, float("inf")]}, "row 1 .* 'weight': inf is not a weight"),
        ({"weight": ["1", "x"]}, "row 1 .* 'x' is not a weight"),
        ({"target": ["1", "2"]}, "give them one type"),
    ],
)
@pytest.mark.parametrize("make", [pd.DataFrame, pa.table])
def test_bad_cells(make, changes, message):
    frame = make({"time": [1, 2], "source": [1, 2], "target": [2, 3]} | changes)
    with pytest.raises(ValueError, match=message):
        Snapshots.from_edgelist(frame)


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (pd.DataFrame({"a": [1], "b": [2]}), "no source and target among .*'a', 'b'"),
        (pd.DataFrame({"source": [], "target": []}), "no rows"),
        (pl.LazyFrame({"source": [1], "target": [2]}), "collect"),
        ([(1, 2)], "not list"),
    ],
)
def test_bad_frames(frame, message):
    with pytest.raises(ValueError, match=message):
        Snapshots.from_edgelist(frame)
