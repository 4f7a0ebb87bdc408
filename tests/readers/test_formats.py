"""Files as other programs write them."""

import io
import json
import tarfile
import uuid
import zipfile
from datetime import UTC, date, datetime, timedelta, timezone

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.io
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import nx_sbm_multi as sbm

NAMES = ["007", "7", "NA", "ann lee", "Zoë", "b-2", "x"]


def content(graphs):
    """The direction and the weighted edges of each graph."""
    return [
        {
            ((u, v) if x.is_directed() else frozenset((u, v))): weight
            for u, v, weight in x.edges(data="weight")
        }
        for x in graphs
    ]


def frame_of(graphs):
    rows = [(t, *edge) for t, x in enumerate(graphs) for edge in x.edges(data="weight")]
    return pd.DataFrame(rows, columns=["day", "source", "target", "weight"])


def to_igraph(graph):
    return igraph.Graph.TupleList(
        graph.edges(data="weight"), graph.is_directed(), weights=True
    )


def to_json(graph, path):
    links = [{"source": u, "target": v, **x} for u, v, x in graph.edges(data=True)]
    nodes = [{"id": node} for node in graph]
    path.write_text(
        json.dumps({"directed": graph.is_directed(), "nodes": nodes, "links": links})
    )


def array(graph):
    return nx.to_numpy_array(graph, NAMES)


def to_sheets(graphs, path):
    with pd.ExcelWriter(path) as book:
        for t, graph in enumerate(graphs):
            nx.to_pandas_adjacency(graph, NAMES).to_excel(book, sheet_name=f"day {t}")


EACH = {
    "nx.graphml": nx.write_graphml,
    "nx.gexf": nx.write_gexf,
    "nx.gml": nx.write_gml,
    "nx.net": nx.write_pajek,
    "nx.json": to_json,
    "igraph.graphml": lambda x, path: to_igraph(x).write_graphml(str(path)),
    "named.csv": lambda x, path: nx.to_pandas_adjacency(x, NAMES).to_csv(path),
    "named.tsv": lambda x, path: nx.to_pandas_adjacency(x, NAMES).to_csv(
        path, sep="\t", index=False
    ),
    "bare.txt": lambda x, path: np.savetxt(path, array(x)),
    "bare.npy": lambda x, path: np.save(path, array(x)),
    "bare.npz": lambda x, path: sp.save_npz(path, sp.csr_array(array(x))),
    "bare.mtx": lambda x, path: scipy.io.mmwrite(path, sp.coo_array(array(x))),
}
WHOLE = {
    "bare.npy": lambda x, path: np.save(path, list(map(array, x))),
    "bare.npz": lambda x, path: np.savez(path, *map(array, x)),
    "bare.mat": lambda x, path: scipy.io.savemat(
        path, {"A": np.dstack(list(map(array, x)))}
    ),
    "pandas.csv": lambda x, path: frame_of(x).to_csv(path),
    "pandas.xlsx": lambda x, path: frame_of(x).to_excel(path, index=False, startrow=2),
    "sheets.xlsx": to_sheets,
    "pandas.parquet.gzip": lambda x, path: frame_of(x).to_parquet(
        path, compression="gzip"
    ),
    "partitioned": lambda x, path: frame_of(x).to_parquet(path, partition_cols=["day"]),
    "polars.csv": lambda x, path: pl.from_pandas(frame_of(x)).write_csv(path),
    "polars.parquet": lambda x, path: pl.from_pandas(frame_of(x)).write_parquet(path),
}


@pytest.mark.parametrize("name", [*EACH, *(f"all {x}" for x in WHOLE)])
@settings(max_examples=6, deadline=None)
@given(st.integers(0, 10**6), st.booleans(), st.sampled_from([2, 3, 11]))
def test_round_trip(tmp_path_factory, name, seed, directed, m):
    folder, rng, graphs = (
        tmp_path_factory.mktemp("files"),
        np.random.default_rng(seed),
        [],
    )
    for _ in range(m):
        graph = nx.gnp_random_graph(7, 0.3, rng, directed)
        nx.add_cycle(graph, rng.permutation(7).tolist())
        for *_, data in graph.edges(data=True):
            data["weight"] = float(rng.choice([1, 2.5, -3, 1e-05]))
        graphs.append(nx.relabel_nodes(graph, dict(enumerate(NAMES))))
    if name in EACH:
        for t, graph in enumerate(graphs):
            EACH[name](graph, folder / f"{t} {name}")
    else:
        WHOLE[name[4:]](graphs, folder / name)
    found = sbm.read_snapshots(folder / "*", directed=directed).to_networkx()
    if "bare" in name:
        found = [nx.relabel_nodes(graph, dict(enumerate(NAMES))) for graph in found]
    assert content(found) == content(graphs)


@pytest.fixture
def read(tmp_path):
    def read(name, text, **options):
        (tmp_path / name).write_bytes(
            text if isinstance(text, bytes) else text.encode()
        )
        snapshots = sbm.read_snapshots(tmp_path / name, **options)
        edges = [sorted(x.edges(data="weight")) for x in snapshots.to_networkx()]
        return dict(zip(snapshots.times, edges, strict=True))

    return read


def graphml(body, keys=""):
    return f'<graphml>{keys}<graph edgedefault="undirected">{body}</graph></graphml>'


AB = '<node id="a"/><node id="b"/><edge source="a" target="b">{}</edge>'
KEY = '<key id="w" for="edge" attr.name="{}" attr.type="{}">{}</key>'
SEVEN = '<data key="w">7</data>'
GML = 'graph [ node [ id 1 label "{}" ] node [ id 2 label "b" ] {} ]'
LINK = "edge [ source 1 target 2 {} ]"


@pytest.mark.parametrize(
    ("name", "text", "options", "edges"),
    [
        (
            "g.graphml",
            graphml(AB.format(SEVEN), KEY.format("Weight", "string", "")),
            {},
            [("a", "b", 7)],
        ),
        (
            "g.graphml",
            graphml(AB.format(""), KEY.format("weight", "int", "<default>7</default>")),
            {},
            [("a", "b", 7)],
        ),
        (
            "g.graphml",
            graphml(AB.format(SEVEN), KEY.format("calls", "int", "")),
            {"weight": "calls"},
            [("a", "b", 7)],
        ),
        (
            "g.graphml",
            graphml(f'<node id="g"><graph>{AB.format("")}</graph></node>'),
            {},
            [("a", "b", 1)],
        ),
        ("g.gml", GML.format("a", LINK.format("weight 1e-05")), {}, [("a", "b", 1e-5)]),
        ("g.gml", GML.format("a", LINK.format("value 7") * 2), {}, [("a", "b", 14)]),
        (
            "g.gml",
            GML.format("Zoë", LINK.format("")).encode("latin-1"),
            {},
            [("Zoë", "b", 1)],
        ),
        (
            "g.net",
            "*Vertices 3\n*Arcslist\n1 2 3\n*Edges\n2 3 5\n",
            {},
            [("1", "2", 1), ("1", "3", 1), ("2", "3", 5), ("3", "2", 5)],
        ),
        (
            "g.json",
            '{"nodes":[{"name":"a"},{"name":"b"}],"links":[{"source":0,"target":1,"value":7}]}',
            {},
            [("a", "b", 7)],
        ),
        (
            "g.txt",
            "% asym positive\n% 2 2 2\n2 1 3\n1 2 4\n",
            {},
            [("1", "2", 4), ("2", "1", 3)],
        ),
        ("g.txt", "0 2 0\n2 0 1\n0 1 0\n", {}, [(0, 1, 2), (1, 2, 1)]),
        (
            "g.csv",
            "Ties\n\n;a;b;c\na;0;1,5;0\nb;1,5;0;0\nc;0;0;0\n",
            {},
            [("a", "b", 1.5)],
        ),
        (
            "g.csv",
            "source,target,sign,weight\na,b,-,2\nb,c,+,3\n",
            {},
            [("a", "b", -2), ("b", "c", 3)],
        ),
        ("g.csv", "source,target,calls\na,b,2\n", {"weight": "calls"}, [("a", "b", 2)]),
        ("g.csv", "source,target\nZo\u00eb,a\nZoe\u0308,a\n", {}, [("Zoë", "a", 2)]),
    ],
)
def test_one_snapshot(read, name, text, options, edges):
    assert read(name, text, **options) == {"g": edges}


def test_konect_two_mode_in_its_archive(tmp_path):
    members = {
        "n/README.n": "Credit",
        "n/meta.n": "a: b",
        "n/out.n": "% bip unweighted\n1 1\n1 2\n2 1\n2 2\n",
    }
    with tarfile.open(tmp_path / "n.tar.gz", "w:gz") as archive:
        for name, text in members.items():
            item = tarfile.TarInfo(name)
            item.size = len(text)
            archive.addfile(item, io.BytesIO(text.encode()))
    (graph,) = sbm.read_snapshots(tmp_path / "n.tar.gz").to_networkx()
    assert (len(graph), graph.size()) == (4, 4)
    assert graph.nodes["target", "1"] == {"bipartite": 1}
    assert [path.name for path in tmp_path.iterdir()] == ["n.tar.gz"]


def test_what_is_beside_the_data_is_skipped(tmp_path):
    with zipfile.ZipFile(tmp_path / "days.zip", "w") as archive:
        for name in (
            "day1.csv",
            ".ipynb_checkpoints/day1-checkpoint.csv",
            "README.txt",
        ):
            archive.writestr(name, "1,2\n")
    assert sbm.read_snapshots(tmp_path / "days.zip").times == ("day1",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",a,b,c\na,0,1,2\nb,1,0,1\nc,2,1,0\nSum,3,2,3\n", "'Sum' names a row"),
        (",a,b,c\na,0,1,2\nb,1,0,?\nc,2,1,0\n", "row 3, column 4"),
        (",a,b,t\n0,1,2,5\n1,2,3,6\n2,1,3,7\n3,1,2,8\n", "no source and target"),
    ],
)
def test_a_doubtful_matrix_is_refused(read, text, message):
    with pytest.raises(ValueError, match=message):
        read("m.csv", text)


def test_nothing_is_unpickled(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}], object))
    with pytest.raises(ValueError, match="never loaded"):
        sbm.read_snapshots(tmp_path / "a.npy")


GEXF = (
    '<gexf xmlns="http://gexf.net/1.3" version="1.3"><graph mode="dynamic">'
    '<nodes><node id="a"/><node id="b"/><node id="c"/></nodes><edges>'
    '<edge source="a" target="b" {}/><edge source="b" target="c" weight="2" {}/>'
    "</edges></graph></gexf>"
)


@pytest.mark.parametrize(
    ("first", "second", "options", "times"),
    [
        ('start="1" end="2"', 'start="2"', {}, (1, 2)),
        ('timestamps="&lt;[1, 2]&gt;"', 'timestamp="2"', {}, (1, 2)),
        (
            'intervals="&lt;[3, 14]&gt;"',
            'intervals="&lt;[11, 12]&gt;"',
            {"window": 10},
            (0, 10),
        ),
        (
            'start="2024-01-05"',
            'timestamp="2024-02-09"',
            {"window": "1month"},
            (datetime(2024, 1, 1), datetime(2024, 2, 1)),
        ),
    ],
)
def test_dynamic_gexf(read, first, second, options, times):
    edges = [("a", "b", 1)], [("a", "b", 1), ("b", "c", 2)]
    assert read("g.gexf", GEXF.format(first, second), **options) == dict(
        zip(times, edges, strict=True)
    )


def test_layers_and_node_attributes_of_a_graph_file(tmp_path):
    graph = nx.MultiGraph(
        [("a", "b", {"layer": "work"}), ("a", "b", {"layer": "home"})]
    )
    graph.nodes["a"]["age"] = 30
    nx.write_graphml(graph, tmp_path / "g.graphml")
    snapshots = sbm.read_snapshots(tmp_path / "g.graphml")
    assert snapshots.times == ("home", "work")
    assert snapshots.to_networkx()[0].nodes["a"] == {"age": 30}


EAST = timezone(timedelta(hours=2))
LOG = pd.DataFrame({"source": ["a", "b", "c"], "target": ["b", "c", "a"]})
DAYS = pd.to_datetime(["2024-01-03", "2024-01-01", "2024-01-02"])


@pytest.mark.parametrize(
    "frame",
    [
        LOG.assign(
            wave=pd.Categorical(["post", "pre", "mid"], ["pre", "mid", "post"], True)
        ),
        LOG.assign(month=["Mar", "Jan", "Feb"]),
        LOG.set_index(DAYS),
        LOG.set_index(DAYS.rename("sent")),
        LOG.assign(time=DAYS.to_period("D")),
        LOG.assign(time=pd.cut([25, 5, 15], [0, 10, 20, 30])),
        LOG.assign(time=pd.arrays.SparseArray([2, 0, 1])),
        LOG.assign(time=DAYS - DAYS[1], weight=pd.to_timedelta([1, 1, 1], "s")),
        LOG.assign(
            time=pd.Series(
                [date(2024, 1, 2), datetime(2024, 1, 1, 5), datetime(2024, 1, 1, 9)],
                dtype=object,
            )
        ),
        LOG.assign(
            time=pd.Series(
                [
                    datetime(2024, 1, 1, 9, tzinfo=x)
                    for x in (UTC, EAST, timezone(timedelta(hours=1)))
                ],
                dtype=object,
            )
        ),
        LOG.assign(time=pd.Series([3, "1", 2], dtype=object)),
    ],
)
@pytest.mark.parametrize("order", [[0, 1, 2], [2, 1, 0]])
def test_frames_in_time_order(frame, order):
    snapshots = sbm.Snapshots.from_edgelist(frame.iloc[order])
    assert [one.nodes for one in snapshots] == [("b", "c"), ("a", "c"), ("a", "b")]


def test_other_tables_and_views():
    ids = [uuid.UUID(int=at) for at in range(3)]
    frame = pd.DataFrame({"source": ids[:2], "target": ids[1:]})
    assert sbm.Snapshots.from_edgelist(frame).nodes == tuple(ids)
    assert sbm.Snapshots.from_edgelist(pa.RecordBatch.from_pandas(LOG)).nodes == (
        "a",
        "b",
        "c",
    )
    graph = nx.MultiGraph([(0, 1), (0, 1), (1, 2), (0, 2)])
    (view,) = sbm.Snapshots(graph.edge_subgraph([(0, 1, 0), (1, 2, 0)])).to_networkx()
    assert list(view.edges(data="weight")) == [(0, 1, 1), (1, 2, 1)]
    assert sbm.Snapshots(sp.dok_array(np.ones((3, 3)))).times == (0,)
