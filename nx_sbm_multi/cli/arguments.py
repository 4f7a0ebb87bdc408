"""The commands and their options."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from nx_sbm_multi.cli import commands

PROGRAM = "nx-sbm-multi"
DEFAULT_ERROR = 0.01


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{PROGRAM}: error: {message} (see {self.prog} --help)\n")


def _whole(minimum: int) -> Callable[[str], int]:
    def convert(text: str) -> int:
        if not text.isdecimal() or int(text) < minimum:
            raise argparse.ArgumentTypeError(
                f"{text!r} is not a whole number of at least {minimum}"
            )
        return int(text)

    return convert


def _share(text: str) -> float:
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = 0
    if not 0 < share < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a share, like 0.01 or 1%")
    return share


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    """Return the options; ``run`` is the function that carries out the command."""
    parser = _Parser(
        prog=PROGRAM, description="Communities from several snapshots of one network."
    )
    subparsers = parser.add_subparsers(required=True, dest="command")

    def command(run: Any, summary: str) -> argparse.ArgumentParser:
        added = subparsers.add_parser(run.__name__, help=summary, description=summary)
        added.set_defaults(run=run)
        added.add_argument("--seed", type=_whole(0), default=0, help="default: 0")
        return added

    command(commands.demo, "watch the error fall as snapshots are added")
    analyses = {}
    for run, summary, tables in (
        (
            commands.partition,
            "find one set of communities for all the snapshots",
            {
                "levels": "each node's community at each level",
                "overlaps": "overlapping memberships",
            },
        ),
        (
            commands.track,
            "follow communities from snapshot to snapshot",
            {
                "events": "births, deaths, splits and merges",
                "regimes": "the regime of each snapshot",
                "moves": "each change of a node's community",
            },
        ),
        (
            commands.compare,
            "say which snapshots are alike, and whether groups of them differ",
            {
                "pairs": "the pairs of communities that differ",
                "nodes": "the nodes that differ",
            },
        ),
    ):
        analyses[run] = analysis = command(run, summary)
        _add_reading(analysis, "+")
        _add_writing(analysis)
        for table, rows in tables.items():
            analysis.add_argument(
                f"--{table}", metavar="FILE", type=Path, help=f"write a CSV of {rows}"
            )
    for name, rows in (
        ("known", "their true groups"),
        ("features", "columns of features"),
    ):
        analyses[commands.partition].add_argument(
            f"--{name}", metavar="FILE", type=Path, help=f"a table of nodes and {rows}"
        )
    analyses[commands.compare].add_argument(
        "--groups",
        metavar="FILE",
        type=Path,
        help="a table of snapshots and their groups, with a header",
    )
    plan = command(commands.plan, "say how many snapshots an error rate needs")
    _add_reading(plan, "*")
    plan.add_argument(
        "--error",
        type=_share,
        default=DEFAULT_ERROR,
        help="the share of nodes that may be mislabelled (default: %(default)s)",
    )
    model = plan.add_argument_group("two equal blocks, in place of files")
    model.add_argument("--n", "-n", type=_whole(2), help="the nodes in each block")
    model.add_argument("--a", "-a", type=float, help="n times the edge chance inside")
    model.add_argument("--b", "-b", type=float, help="n times the edge chance across")
    return parser.parse_args(argv)


def _add_reading(parser: argparse.ArgumentParser, count: str) -> None:
    add = parser.add_argument
    add(
        "files",
        metavar="FILE",
        nargs=count,
        help="a file whose edges have times, or one table, graph or matrix a snapshot",
    )
    add("--k", "-k", type=_whole(1), help="communities (default: from the data)")
    add(
        "--columns",
        help="the leading columns of a file with no header, as time,source,target "
        "(also weight, snapshot, layer, and _ to skip one); or names from the header, "
        "as source=caller,target=callee",
    )
    add("--window", help="the span of a snapshot: 3600 for numbers; 1h or 1D for dates")
    add(
        "--time-format", help="how dates are spelled, as %%d/%%m/%%Y (default: guessed)"
    )
    add(
        "--weight",
        default=...,
        help="the column or attribute with weights; '' for none",
    )
    add("--directed", action="store_true", help="read each row of a table as an arc")
    add("--bipartite", action="store_true", help="keep the two columns' names apart")
    add("--comments", help="the characters that begin a comment line; '' for none")
    add("--encoding", default="utf-8", help="of text tables (default: %(default)s)")


def _add_writing(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", metavar="FILE", type=Path, help="write the CSV here")
    add("--plot", metavar="FILE", type=Path, help="save a picture: PNG, SVG or PDF")
    add(
        "--names",
        choices=("safe", "exact", "spreadsheet"),
        default="safe",
        help="safe (default) puts ' before a name that a spreadsheet would run as a "
        'formula; exact changes none; spreadsheet writes ="007", to keep every digit',
    )
