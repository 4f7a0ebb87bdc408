"""The command line, as its users run it."""

import csv
import io
import os
import re
import subprocess
import sys
from itertools import combinations
from pathlib import Path

import pytest

import nx_sbm_multi as sbm
from nx_sbm_multi.cli import main, tables

RATES = [[0.4, 0.03], [0.03, 0.4]]


@pytest.fixture
def log(tmp_path, monkeypatch):
    """Write four hours of two groups, the nodes 000 to 019 and 020 to 039."""
    monkeypatch.chdir(tmp_path)
    graphs, _ = sbm.sample_snapshots([20, 20], RATES, 4)
    rows = (
        f"{3600 * hour + u} {u:03} {v:03}\n"
        for hour, graph in enumerate(graphs)
        for u, v in graph.edges
    )
    Path("log.txt").write_text("".join(rows))
    return ["log.txt", "--columns", "time,source,target", "--window", "3600"]


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def error_of(rows):
    truth = {row["node"]: int(row["node"]) // 20 for row in rows}
    return sbm.error_rate(truth, {row["node"]: row["community"] for row in rows})


def test_demo_needs_no_extra_and_its_error_falls():
    code = (
        "import runpy, sys\n"
        "sys.modules.update(dict.fromkeys(['pandas', 'pyarrow', 'seaborn', 'tqdm']))\n"
        "runpy.run_module('nx_sbm_multi', run_name='__main__')"
    )
    done = subprocess.run([sys.executable, "-c", code, "demo"], capture_output=True)
    errors = list(map(float, re.findall(rb"([\d.]+)%", done.stdout)))
    assert (done.returncode, done.stderr) == (0, b"")
    assert errors == sorted(errors, reverse=True)
    assert errors[0] > 25
    assert errors[-1] < 1


def test_partition(log, capsys):
    assert main(["partition", *log]) == 0
    out, err = capsys.readouterr()
    assert out.startswith("node,community,confidence\n000,")
    assert len(rows_of(out)) == 40
    assert error_of(rows_of(out)) == 0
    assert "4 snapshots (0 to 10800): 40 nodes" in err
    assert "2 communities (chosen from the data), of sizes 20, 20" in err


def test_track_to_files(log, capsys):
    assert main(["track", *log, "--k", "2", "-o", "out.csv", "--plot", "out.PNG"]) == 0
    out, err = capsys.readouterr()
    rows = rows_of(Path("out.csv").read_text())
    assert list(rows[0]) == ["snapshot", "node", "community", "confidence"]
    assert [row["snapshot"] for row in rows[::40]] == ["0", "3600", "7200", "10800"]
    assert (out, error_of(rows)) == ("", 0)
    assert "0 moves and 0 change points" in err
    assert Path("out.PNG").read_bytes().startswith(b"\x89PNG")
    assert sorted(os.listdir()) == ["log.txt", "out.PNG", "out.csv"]


def test_the_story_is_told_and_written(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    groups = [[range(24), range(24, 36)], [range(14), range(14, 24), range(24, 36)]]
    rows = (
        f"{day},{u},{v}\n"
        for day in range(6)
        for group in groups[day // 3]
        for u, v in combinations(group, 2)
    )
    Path("log.csv").write_text("day,source,target\n" + "".join(rows))
    assert main(["track", "log.csv", "--events", "e.csv", "--regimes", "r.csv"]) == 0
    assert "At 3: split of 0 into 0 and 2." in capsys.readouterr().err
    assert Path("e.csv").read_text().splitlines()[1:] == ["3,split,0,0 2"]
    assert [row["regime"] for row in rows_of(Path("r.csv").read_text())] == [*"000111"]


def test_a_pipe_is_read_whole():
    rows = "source,target\n" + "".join(
        f"{u},{v}\n" for u, v in combinations(range(9), 2)
    )
    command = [sys.executable, "-m", "nx_sbm_multi", "partition", "/dev/stdin"]
    done = subprocess.run(command, input=rows, capture_output=True, text=True)
    assert "9 nodes, 36 edges" in done.stderr


def test_plan(log, capsys):
    assert main(["plan", "--n", "100", "--a", "6", "--b", "4", "--error", "5%"]) == 0
    # Nine snapshots of this model give a mean error of 4.7%, and eight over 6%.
    assert capsys.readouterr().out.startswith("9 snapshots for an error of at most 5%")
    assert main(["plan", *log]) == 0
    assert re.match(r"[12] snapshots? .*you have 4", capsys.readouterr().out)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("partition missing.csv", "missing.csv: No such file"),
        ("partition log.txt", "give columns"),
        ("partition LOG --k 0", "whole number"),
        ("partition LOG --k 41", "41"),
        ("partition LOG -o ./log.txt", "is an input"),
        ("partition *.txt -o log.txt", "is an input"),
        ("partition LOG -o link.csv", "is an input"),
        ("partition LOG -o a.svg --plot a.svg", "two names"),
        ("partition LOG -o a.csv.gz", "plain CSV"),
        ("partition LOG -o nowhere/a.csv", "no folder"),
        ("track LOG --plot a.doc", ".png"),
        ("plan --n 100 --a 6", "all of --n"),
        ("plan --n 100 --a 6 --b 4 --error 5", "not a share"),
        ("", "required"),
    ],
)
def test_bad_input_gives_one_line(log, capsys, arguments, message):
    Path("link.csv").hardlink_to("log.txt")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(SystemExit) as stopped:
        sys.exit(main(arguments.replace("LOG", " ".join(log)).split()))
    out, err = capsys.readouterr()
    assert stopped.value.code
    assert (out, err.count("\n")) == ("", 1)
    assert message in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_failed_write_leaves_the_old_file(log, monkeypatch):
    def fail(stream, *_):
        stream.write(b"node,")
        raise OSError("disk full")

    Path("out.csv").write_text("old")
    monkeypatch.setattr(tables, "write_fit", fail)
    assert main(["partition", *log, "-o", "out.csv", "--plot", "out.svg"]) == 1
    assert Path("out.csv").read_text() == "old"
    assert sorted(os.listdir()) == ["log.txt", "out.csv"]


def test_a_missing_extra_names_its_command(log, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "seaborn", None)
    assert main(["partition", *log, "--plot", "a.png"]) == 1
    assert re.search(
        r"needs seaborn: .*pip install .*\[plot\]", capsys.readouterr().err
    )


@pytest.mark.parametrize(
    ("style", "expected"),
    [
        ("safe", {"'=1+1", "''=1+1", "'@a", "-5", "007", 'é,"'}),
        ("exact", {"=1+1", "'=1+1", "@a", "-5", "007", 'é,"'}),
        (
            "spreadsheet",
            {'="=1+1"', '="\'=1+1"', '="@a"', '="-5"', '="007"', '="é,"""'},
        ),
    ],
)
def test_names_stay_text(tmp_path, capsys, style, expected):
    path = tmp_path / "names.csv"
    path.write_bytes('source,target\n=1+1,\'=1+1\n@a,-5\n007,"é,"""\n'.encode())
    assert main(["partition", str(path), "--names", style]) == 0
    out = capsys.readouterr().out.removeprefix("\ufeff")
    assert {row["node"] for row in rows_of(out)} == expected


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_on_a_terminal(log, monkeypatch, capsys, terminal):
    monkeypatch.setattr("nx_sbm_multi._progress.DELAY_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    assert main(["partition", *log]) == 0
    assert ("step" in capsys.readouterr().err) == terminal


def test_a_name_cannot_start_another_cell(tmp_path, capsys):
    (tmp_path / "a.csv").write_text("source,target\nb,a;=1\n")
    assert main(["partition", str(tmp_path / "a.csv")]) == 0
    assert '\n"a;=1",' in capsys.readouterr().out


def test_redirected_output_is_not_replaced(log):
    Path("all.csv").write_text("earlier\n")
    command = [sys.executable, "-m", "nx_sbm_multi", "partition", *log, "-o", "all.csv"]
    with Path("all.csv").open("a") as appended:
        subprocess.run(command, stdout=appended, check=True)
    assert Path("all.csv").read_text().startswith("earlier\nnode,")
