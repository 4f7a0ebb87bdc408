"""Files as people save them, against edges written out by hand or counted in Python."""

import bz2
import gzip
import lzma
import subprocess
import sys
import zipfile
from collections import Counter
from datetime import UTC, datetime, timedelta

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import nx_sbm_multi as sbm
from nx_sbm_multi.files import read_snapshots
from nx_sbm_multi.readers.tables import tally, text, times

HEADER = "time,source,target,weight\n"
ROWS = "10,007,NA,1.5\n2,NA,123456789012345678,2\n10,NA,007,1\n2,7,007,4\n"
CLEAN = HEADER + ROWS
EDGES = {
    (2, "123456789012345678", "NA"): 2,
    (2, "007", "7"): 4,
    (10, "007", "NA"): 2.5,
}
ALL = "time,source,target,weight"


def edges(snapshots):
    return {
        (time, *sorted((u, v))): weight
        for time, graph in zip(snapshots.times, snapshots.to_networkx(), strict=True)
        for u, v, weight in graph.edges(data="weight")
    }


@pytest.fixture
def read(tmp_path):
    def read(content, name="log.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_snapshots(path, **options)

    return read


def each_line(change, content=CLEAN):
    return "".join(change(line) + "\n" for line in content.splitlines())


SAME = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " "),
    "aligned": each_line(lambda line: "  " + line.replace(",", "    ") + " "),
    "spaced header over tabs": HEADER.replace(",", " ") + ROWS.replace(",", "\t"),
    "space after comma": CLEAN.replace(",", ", "),
    "quoted": each_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "quoted after space": each_line(lambda line: '"' + line.replace(",", '", "') + '"'),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "byte order mark": "\ufeff" + CLEAN,
    "header case": HEADER.upper() + ROWS,
    "other names": "Timestamp (s),From,To,Count\n" + ROWS,
    "letters": "t,i,j,w\n" + ROWS,
    "empty rows": "\n" + CLEAN.replace("\n2", "\n\n  \n,,,\n2") + ",,\n\n",
    "title": "Calls from A to B\n\nExported,today\n" + CLEAN,
    "comments": "# a log\n% of calls\n" + CLEAN.replace("\n2", '\n# a,"b\n#3,a,b,1\n2'),
    "commented header": "# a log\n# time source target weight\n" + ROWS,
    "two files joined": CLEAN.replace("\n10,NA", "\n" + HEADER + "10,NA"),
    "reversed columns": each_line(lambda line: ",".join(line.split(",")[::-1])),
    "trailing comma": each_line(lambda line: line + ","),
    "note of two lines": each_line(lambda line: line + ',"a\nb"', ROWS).join(
        [HEADER.replace("\n", ",note\n"), ""]
    ),
    "note with a comment mark": HEADER.replace("\n", ",note\n")
    + each_line(lambda line: line + ',"a\n#b"', ROWS),
    "bare quote in a note": HEADER.replace("\n", ",note\n").replace(",", "\t")
    + each_line(lambda line: line + ',"so', ROWS).replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands": CLEAN.replace("1.5", '"1,001.5"').replace("007,1", '007,"−999,0"'),
    "trailing zeros": CLEAN.replace("1.5", "1.250").replace("007,1", "007,1.250"),
    "row numbers": "#," + HEADER + each_line(lambda line: "1," + line, ROWS),
    "times with a point": CLEAN.replace("\n10,NA", "\n10.0,NA"),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_variants_give_the_same_edges(read, content):
    snapshots = read(content)
    assert snapshots.times == (2, 10)
    assert edges(snapshots) == EDGES


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        (ROWS, ALL),
        (ROWS.replace(",", "\t"), ALL.split(",")),
        (CLEAN, ALL),
        (each_line(lambda line: f"x,{line},y", ROWS), "_," + ALL),
        ("at,a,b,n\n" + ROWS, "time=at,source=a,target=b,weight=n"),
        ("time,a,b,weight\n" + ROWS, {"source": "A", "target": "b"}),
    ],
)
def test_columns(read, content, columns):
    assert edges(read(content, columns=columns)) == EDGES


BAD = [
    ("1 2 3\n4 5 6\n", {}, "give columns"),
    ("1 2 3 4\n", {}, "give columns"),
    ("person,friend\nann,bob\nbob,cy\n", {}, "if that line is a header"),
    ("person,friend\n1,2\n2,3\n", {"columns": "source,target"}, "line 1 .* header"),
    ("My log\n1,2,3\n2,3,4\n", {"columns": "time,source,target"}, "line 1 .* title"),
    ("1,a,b,2\n" + CLEAN, {}, "line 1 .* above the header"),
    (CLEAN, {"columns": "source,target,time"}, "header calls it 'time'"),
    (CLEAN, {"columns": "source=caller"}, "no column 'caller'"),
    (ROWS, {"columns": "time,source,goal"}, "'goal' in columns"),
    (ROWS, {"columns": "time,source"}, "must include source and target"),
    ("1 2\n", {"columns": "time,source,target"}, "3 columns, but the table has 2"),
    ("date,time,source,target\n", {}, "'date' or 'time'"),
    ("sent_time,source,target\n", {}, "time=sent_time"),
    ("source,source,target\n", {}, "2 columns are called 'source'"),
    (CLEAN + "\n# x\n3,a,b\n", {}, r"line 8 \('3,a,b'\) has 3 cells"),
    (CLEAN + "  \nTotal,,,8.5\n", {}, r"line 7, column 2 \(source\).* missing"),
    (CLEAN + "3,a,b,inf\n", {}, r"line 6, column 4 \(weight\): 'inf'"),
    (CLEAN + "3,a,b,nan\n", {}, "line 6.*'nan'"),
    (CLEAN + '3,a,b,"1,500"\n', {}, "line 6.*'1,500' could hold"),
    (CLEAN + "n/a,a,b,1\n", {}, "line 6.*'n/a' is not a time"),
    (CLEAN + "#N/A,a,b,1\n", {}, "line 6.*comment or an edge"),
    ('source,target,note\na,b,"x\ny"\nc,,z\n', {}, "line 4, column 2"),
    ('source,target,note\na,b,"x\nc,d,y\n', {}, "line 2 opens a quote"),
    ('source,target\na,"b\nc,d"\n', {}, "line 2.*line break"),
    ("source,target\n#python,#java\n", {}, "line 2.*comment or an edge"),
    ("source,target\n1,2.0\n2,3.0\n", {}, "'2.0' ends in .0"),
    ("source;target;weight\na;b;20\nb;c;3.700\n", {}, "line 3.*thousands point"),
    ("t,source,target\n03/01/2024,a,b\n01/02/2024,a,b\n", {}, "two ways"),
    ("t,source,target\npre,a,b\npost,a,b\n", {}, "order of 'pre', 'post'"),
    ("t,source,target\n2024-02-30,a,b\n", {}, "line 2.*'2024-02-30'"),
    ("t,source,target\n2024-02-03 10:00Z,a,b\n2024-02-03 11:00,a,b\n", {}, "zone"),
    ("t,source,target\n31/02/2024,a,b\n", {"time_format": "%d/%m/%Y"}, "line 2"),
    ("t,source,target\n2024-02-03,a,b\n", {"window": 7}, "needs a unit"),
    (CLEAN, {"window": "1h"}, "must be a number"),
    (CLEAN, {"window": 1e-300}, "too narrow"),
    ("source,target\na,b\n", {"window": 5}, "need a time column"),
    ("", {}, "no rows"),
    (HEADER, {}, "no rows"),
    ("a\nb\n", {}, "single column"),
    (CLEAN.encode("utf-16"), {}, "give its encoding"),
    (CLEAN.encode("utf-16-le"), {}, "give its encoding"),
    (CLEAN, {"encoding": "klingon"}, "not an encoding"),
    (gzip.compress(CLEAN.encode())[:-12], {"name": "log.csv.gz"}, "cut short"),
    (CLEAN, {"name": "log.zip"}, "not packed"),
    (CLEAN, {"name": "log.xls"}, "save the edges as CSV"),
    (CLEAN, {"name": "log.xlsx"}, "log.xlsx"),
    (CLEAN, {"name": "log.mpx"}, "multinet"),
    (CLEAN, {"name": "log.csv.bz2"}, "log.csv.bz2 is cut short"),
    (CLEAN, {"name": "log.parquet"}, "log.parquet.*Parquet"),
    (CLEAN, {"name": "log.graphml"}, "cannot be read as GRAPHML"),
]


@pytest.mark.parametrize(
    ("content", "options", "message"), BAD, ids=[b[2] for b in BAD]
)
def test_bad_or_ambiguous_input_names_the_cause(read, content, options, message):
    with pytest.raises(ValueError, match=message):
        read(content, **options)


@pytest.mark.parametrize("window", [0, -1, np.nan, np.inf, "1m", "1M", "MS", "", True])
def test_bad_windows(read, window):
    with pytest.raises(ValueError, match="window must be"):
        read(CLEAN, window=window)


@pytest.mark.parametrize(
    ("content", "options", "pairs"),
    [
        ("# SNAP\n0 1\r\n1\t2\r\n", {}, "0-1 1-2"),
        ("u v\nv w\n", {}, "u-v v-w"),
        ("h i\ni j\n", {}, "h-i i-j"),
        ("u v\n1 2\n", {}, "1-2"),
        ("1 2\t3\n4 5\t6\n", {"columns": "source,target"}, "1-2 4-5"),
        ('"a  b" "c"\n"c"  "d"\n', {}, "a  b-c c-d"),
        ("Lee, K\tNg, A\nNg, A\tWu, B\n", {}, "Lee, K-Ng, A Ng, A-Wu, B"),
        ("source,target\n#a,b\nb,#c\n", {"comments": ""}, "#a-b #c-b"),
        ("source,target\n#a,b\nb,#c\n", {"comments": "#"}, "#c-b"),
        ("source,target\nZoë,b\n".encode("cp1252"), {"encoding": "cp1252"}, "Zoë-b"),
        ("from,to,date,w\na,b,x,y\n", {"columns": "time=,weight="}, "a-b"),
    ],
)
def test_tables_of_one_snapshot(read, content, options, pairs):
    found = edges(read(content, **options))
    assert " ".join(f"{u}-{v}" for _, u, v in found) == pairs
    assert set(found.values()) == {1}


def day(*parts, **zone):
    return datetime(2024, *parts, **zone)


@pytest.mark.parametrize(
    ("stamps", "options", "expected"),
    [
        ("t|-1|0|3599|7200", {"window": 3600}, [-3600, 0, 7200]),
        ("t|0.3|0.39|0.7", {"window": "0.1"}, [0.3, 0.7]),
        (f"t|{10**18 + 1}|{10**18 + 2}", {"window": 2}, [10**18, 10**18 + 2]),
        ("t|2024-01-02T09:59|2024-01-02 09:00:00.5", {"window": "1h"}, [day(1, 2, 9)]),
        ("t|2024/01/03|2024-01-02", {"window": timedelta(1)}, [day(1, 2), day(1, 3)]),
        ("t|2024-01-07|2024-01-08", {"window": "1W"}, [day(1, 1), day(1, 8)]),
        ("t|2024-02-29|2024-03-01", {"window": "1month"}, [day(2, 1), day(3, 1)]),
        ("t|2024-01-02T09:30+02:00", {"window": "1h"}, [day(1, 2, 7, tzinfo=UTC)]),
        (
            "t|01/02/2024|31/01/2024",
            {"time_format": "%d/%m/%Y"},
            [day(1, 31), day(2, 1)],
        ),
        ("t|13/03/2024|01/04/2024", {}, [day(3, 13), day(4, 1)]),
        ("t|13 Mar 2024|1 May 2024", {}, [day(3, 13), day(5, 1)]),
        ("t|Mar|Jan|Feb", {}, ["Jan", "Feb", "Mar"]),
        ('t|"0,5"|"0,25"', {}, [0.25, 0.5]),
        ("t|week10|week2", {}, ["week2", "week10"]),
        ("t|2024-01|2023-12", {}, ["2023-12", "2024-01"]),
        ("layer|work|lunch|3", {}, ["3", "lunch", "work"]),
        ("layer|10|2", {}, [2, 10]),
    ],
)
def test_times(read, stamps, options, expected):
    name, *values = stamps.split("|")
    rows = "".join(f"{value},a,b\n" for value in values)
    snapshots = read(f"{name},source,target\n{rows}", **options)
    assert list(snapshots.times) == expected
    assert sum(edges(snapshots).values()) == len(values)


def test_raw_stamps_get_a_suggestion_that_works(read, monkeypatch):
    log = "t,i,j\n" + "".join(f"{20 * at},a,b\n" for at in range(3000))
    with pytest.raises(ValueError, match=r"window, such as 1000$"):
        read(log)
    assert len(read(log, window="1000")) == 60
    monkeypatch.setattr(times, "MAX_SNAPSHOTS", 2999)
    with pytest.raises(ValueError, match=r"3,000 snapshots .* wider window"):
        read(log, window=1)


def test_many_blocks_equal_a_plain_count(read, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 500)
    monkeypatch.setattr(tally, "MIN_BACKLOG", 100)
    rows = np.random.default_rng(0).integers(0, [3000, 12, 12, 4], (2000, 4)).tolist()
    content = "t,i,j,w,note\n" + "".join('{},{},{},{},"\n"\n'.format(*r) for r in rows)
    counts, present = Counter(), {}
    for time, u, v, weight in rows:
        counts[time // 10 * 10, *sorted((str(u), str(v)))] += weight * (u != v)
        present.setdefault(time // 10 * 10, set()).update((str(u), str(v)))
    snapshots = read(content, window=10)
    assert edges(snapshots) == +counts
    assert {one.times[0]: set(one.nodes) for one in snapshots} == present
    with pytest.raises(ValueError, match="line 4002, column 4"):
        read(content + "1,2,3,x,\n", window=10)


@pytest.mark.parametrize(
    ("suffix", "packer"), [("GZ", gzip), ("bz2", bz2), ("xz", lzma)]
)
def test_compression(read, suffix, packer):
    assert edges(read(packer.compress(CLEAN.encode()), f"log.csv.{suffix}")) == EDGES


def test_parquet(tmp_path):
    rows = [line.split(",") for line in ROWS.splitlines()]
    frame = pd.DataFrame(rows, columns=ALL.split(",")).astype({"time": int})
    frame.to_parquet(tmp_path / "log.parquet")
    assert edges(read_snapshots(tmp_path / "log.parquet")) == EDGES


DAYS = {"day10.txt": "3 4\n", "day2.txt": "1 2\n2 1\n", "day3.txt": ""}


def test_a_file_for_each_snapshot(tmp_path):
    with zipfile.ZipFile(tmp_path / "days.zip", "w") as archive:
        archive.writestr("__MACOSX/._day2.txt", b"\0")
        for name, content in DAYS.items():
            archive.writestr(name, content)
            (tmp_path / name).write_text(content)
    for paths in (tmp_path / "days.zip", tmp_path / "*.txt", tmp_path.glob("*.txt")):
        snapshots = read_snapshots(paths)
        assert snapshots.times == ("day2", "day3", "day10")
        assert edges(snapshots) == {("day2", "1", "2"): 2, ("day10", "3", "4"): 1}


@pytest.mark.parametrize(
    "names", [("mon", "fri"), ("31-01-2024", "01-02-2024"), ("28feb", "01mar")]
)
def test_names_that_do_not_sort_by_time_keep_their_order(tmp_path, names):
    for name in names:
        (tmp_path / f"{name}.csv").write_text("1,2\n")
    assert read_snapshots(tmp_path / f"{name}.csv" for name in names).times == names


def test_several_logs_are_one(tmp_path):
    first, second, third = (tmp_path / name for name in "abc")
    first.write_text(CLEAN)
    second.write_text("target;source;time\n7;007;2\n")
    third.write_text("source,target\n1,2\n")
    assert edges(read_snapshots([first, second])) == EDGES | {(2, "007", "7"): 5}
    for paths, message in [
        ([first, third], "has a time column"),
        ([first, first], "given twice"),
        ([first, tmp_path / "d.gml"], "table among graphs"),
        (tmp_path, "is a folder"),
        ([], "no files"),
    ]:
        with pytest.raises(ValueError, match=message):
            read_snapshots(paths)


@pytest.mark.parametrize("kind", ["graphml", "gexf", "gml", "gml.gz"])
def test_graph_files(tmp_path, kind):
    write = getattr(nx, "write_" + kind.removesuffix(".gz"))
    for time in (10, 2):
        graph = nx.Graph(
            [(u, v, {"weight": w}) for (t, u, v), w in EDGES.items() if t == time]
        )
        write(graph, tmp_path / f"{time}.{kind}")
    found = edges(read_snapshots(tmp_path / "*"))
    assert found == {(str(t), u, v): w for (t, u, v), w in EDGES.items()}
    write(nx.Graph([("a", "b", {"weight": float("inf")})]), tmp_path / f"3.{kind}")
    with pytest.raises(nx.NetworkXError, match=rf"3\.{kind}.*weight inf"):
        read_snapshots(tmp_path / "*")


def test_a_table_and_its_graphs_give_one_partition(read):
    graphs, _ = sbm.sample_snapshots([30, 30], [[0.2, 0.1], [0.1, 0.2]], 4)
    graphs = [nx.Graph((str(u), str(v)) for u, v in graph.edges) for graph in graphs]
    rows = (f"{t},{v},{u}\n" for t, graph in enumerate(graphs) for u, v in graph.edges)
    snapshots = read("t,i,j\n" + "".join(rows))
    assert sbm.spectral_partition(snapshots) == sbm.spectral_partition(graphs)


def test_importing_the_reader_and_plots_imports_no_extra():
    code = (
        "import sys, nx_sbm_multi.plot, nx_sbm_multi.files\n"
        "print({'pandas', 'pyarrow', 'dask', 'matplotlib', 'tqdm'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"set()"
