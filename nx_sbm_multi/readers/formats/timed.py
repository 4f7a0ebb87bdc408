"""Graph files whose edges carry a time, a span of time or a layer, as a table."""

from typing import Any

import networkx as nx
import numpy as np

from nx_sbm_multi._extras import require
from nx_sbm_multi.limits import MAX_EDGES, MAX_SNAPSHOTS, refuse_above
from nx_sbm_multi.readers.tables.columns import AXES, role_of
lazy from nx_sbm_multi.readers.tables.arrow import pa
lazy from nx_sbm_multi.readers.tables.rows import Column
lazy from nx_sbm_multi.readers.tables.times import Clock
lazy from nx_sbm_multi.readers.tables.window import parse_window


def axis_of_edges(graph: nx.Graph, request: dict[str, Any]) -> str | None:
    """Return the attribute that divides the edges into snapshots, if there is one."""
    names = set().union(*(attributes for *_, attributes in graph.edges(data=True)))
    if "spans" in names:
        return "spans"
    if asked := [request[axis] for axis in AXES if axis in request]:
        return asked[0]
    found = sorted(name for name in names if role_of(name) in AXES)
    if len(found) > 1:
        raise ValueError(
            f"the time could be in {' or '.join(map(repr, found))}: choose, as in "
            f"columns time={found[0]}"
        )
    return found[0] if found else None


def edge_table(
    graphs: list[nx.Graph], axis: str, window: Any, time_format: str | None
) -> tuple[Any, Any]:
    """Return a row for each edge and time, and the window still to be applied."""
    pd = require("pandas", "tables")
    edges = [edge for graph in graphs for edge in graph.edges(data=True)]
    if axis != "spans":
        rows = [(u, v, data.get("weight", 1), data.get(axis)) for u, v, data in edges]
        return pd.DataFrame(rows, columns=["source", "target", "weight", axis]), window

    spans = pd.DataFrame(
        [
            (u, v, float(weight or data.get("weight", 1)), start, end)
            for u, v, data in edges
            for start, end, weight in data.get("spans", [(None, None, None)])
        ],
        columns=["source", "target", "weight", "start", "end"],
    )
    bounds = spans[["start", "end"]].to_numpy(object, na_value="").astype(str)
    given = (bounds != "") & (np.char.find(np.char.lower(bounds), "inf") < 0)
    clock = Clock("time", parse_window(window), time_format)
    codes, labels = clock.read(
        Column(pa.array(bounds[given].tolist()), lambda _: "the time of an edge")
    )
    times = np.array(labels, object)[codes]
    # With no window, the network is looked at whenever an edge begins.
    grid = np.unique(np.append(times[np.nonzero(given)[1] == 0], min(labels)))
    if clock.window:
        stamps = pd.Series([min(labels), max(labels)])
        first, last = clock.window.numbers(
            (stamps.dt.tz_localize(None) if clock.window.unit else stamps).to_numpy()
        )
        refuse_above(MAX_SNAPSHOTS, last - first, "snapshots", "use a wider window")
        grid = np.array(clock.window.starts(np.arange(first, last + 1)), object)
        times = (
            np.array([x.replace(tzinfo=None) for x in times])
            if clock.window.unit
            else times
        )
    clock.check(grid.tolist())
    places = np.tile([0, len(grid) - 1], (len(spans), 1))
    places[given] = grid.searchsorted(times, "right") - 1
    lengths = (places[:, 1] - places[:, 0] + 1).clip(0)
    refuse_above(MAX_EDGES // 10, lengths.sum(), "edges", "use a wider window")
    steps = np.arange(lengths.sum()) - (
        lengths.cumsum() - lengths - places[:, 0]
    ).repeat(lengths)
    table = spans.iloc[:, :3].take(np.arange(len(spans)).repeat(lengths))
    return table.assign(snapshot=grid[steps].tolist()), None
