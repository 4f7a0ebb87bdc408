"""The separator, header and columns of a text table, from its first lines."""

import csv
import re
from collections import Counter
from typing import NamedTuple

from nx_sbm_multi.readers.tables.columns import (
    Columns,
    Request,
    by_header,
    by_position,
    names_ends,
    role_of,
)

SPACES = " "
"""Stands for any run of spaces and tabs."""
# Where several fit equally, the one that is rarest inside a name comes first.
SEPARATORS = ("\t", ";", ",", "|", SPACES)
COMMENT_MARKS = "#%"
# Enough lines to outvote a title, and to see the first names again.
SAMPLE_LINES = 200
# Titles and export details are shorter than this.
MAX_TITLE_LINES = 20

_STARTS_AS_NUMBER = re.compile(r"[-+.]?[0-9]")
_NUMBERS_ONLY = re.compile(r"[-+.0-9eE \t]+")


class Layout(NamedTuple):
    """How to cut the lines of a file, from line `start` on (counted from 0)."""

    separator: str
    width: int
    columns: Columns
    start: int = 0
    header: str | None = None
    declared: str | None = None
    """KONECT's word for the kind of network: "sym", "asym" or "bip"."""


class Line(NamedTuple):
    """A line of the sample, and its position counted from 0."""

    number: int
    text: str


def split(text: str, separator: str) -> list[str]:
    """Return the cells of one line."""
    if separator == SPACES:
        text = text.replace("\t", " ").strip()
    # A cell longer than the csv module's limit is no reason to fail here.
    row = csv.reader(
        [text[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True
    )
    return [cell.strip() for cell in next(row)]


def find_layout(text: str, request: Request, comments: str | None) -> Layout | None:
    """Return the layout of the table that `text` begins; None if it has no rows."""
    marks = COMMENT_MARKS if comments is None else comments
    lines, remarks = sample_lines(text, marks)
    if not lines:
        if comments is not None or not any(_could_be_edge(r.text) for r in remarks):
            return None
        lines, remarks = remarks, []
    if konect := re.match(r"%\s*(a?sym|bip)[ \t]+(\w+)", text):
        if konect[2] == "dynamic":
            raise ValueError("KONECT's rows that add and remove edges are not read")
        width = len(split(lines[0].text, SPACES))
        roles = ["source", "target", "weight", "time"][:width]
        if isinstance(request, dict):
            request = ["_" if request.get(x, x) is None else x for x in roles]
        return Layout(
            SPACES, width, by_position(roles, request, False), declared=konect[1]
        )
    # "#,source,target" is a header whose first column counts the rows.
    counted = [r for r in remarks[-1:] if re.match(r"#[,;|]", r.text)]
    if layout := _under_header(counted + lines, request):
        return layout
    separator, width = commonest_cut([line.text for line in lines])
    for remark in remarks[-1:]:
        for cut in SEPARATORS:
            names = split(remark.text.lstrip(marks + " \t"), cut)
            if len(names) == width and names_ends(names, request):
                columns = by_header(names, request)
                return Layout(separator, width, columns, remark.number + 1)
    return Layout(separator, width, _without_header(lines, separator, width, request))


def _could_be_edge(remark: str) -> bool:
    return re.match(r"\s*.\w", remark) is not None


def sample_lines(text: str, marks: str) -> tuple[list[Line], list[Line]]:
    """Return the first lines that hold something, and the comments above them."""
    lines: list[Line] = []
    remarks = []
    for number, found in enumerate(re.finditer(r"^.*$", text, re.MULTILINE)):
        if found[0].lstrip().startswith(tuple(marks)):
            if not lines:
                remarks.append(Line(number, found[0]))
        elif found[0].strip(' \t,;|"'):
            lines.append(Line(number, found[0]))
            if len(lines) == SAMPLE_LINES:
                break
    return lines, remarks


def _under_header(lines: list[Line], request: Request) -> Layout | None:
    for at, line in enumerate(lines[:MAX_TITLE_LINES]):
        for separator in (s for s in SEPARATORS if s == SPACES or s in line.text):
            names = split(line.text, separator)
            if not names_ends(names, request):
                continue
            rows = [split(other.text, separator) for other in lines]
            if _is_header(rows, at, separator):
                _refuse_rows_above(
                    lines[:at], rows, line, len(list(filter(None, names)))
                )
                columns = by_header(names, request)
                return Layout(
                    separator, len(names), columns, line.number + 1, line.text
                )
    return None


def _is_header(rows: list[list[str]], at: int, separator: str) -> bool:
    """Tell a header from a title like "Calls from A to B", and from an edge u–v."""
    names = rows[at]
    if separator == SPACES and any(len(r) != len(names) for r in rows[at + 1 : at + 2]):
        return False
    if any(len(name) > 1 and role_of(name) for name in names) or "t" in names:
        return True
    letters = {name for name in names if role_of(name) in ("source", "target")}
    others = (cell for row in rows if row != names for cell in row)
    return not (letters.intersection(others) or (at and letters))


def _refuse_rows_above(
    above: list[Line], rows: list[list[str]], header: Line, width: int
) -> None:
    for line, row in zip(above, rows, strict=False):
        if len(row) == width and all(row):
            raise ValueError(
                f"line {line.number + 1} ({line.text!r}) is a full row above the "
                f"header in line {header.number + 1}: remove it, or move it down"
            )


def commonest_cut(texts: list[str]) -> tuple[str, int]:
    """Return the separator that cuts most lines into one number of cells, and that."""
    cuts = {}
    for separator in SEPARATORS:
        widths = Counter(len(split(text, separator)) for text in texts)
        del widths[1]
        if widths:
            cuts[separator] = widths.most_common(1)[0]
    if not cuts:
        raise ValueError(
            f"{texts[0][:60]!r} is a single column: an edge needs a source and a "
            "target, with a comma, semicolon, tab or space between them"
        )
    marked = [s for s in cuts if s != SPACES and 2 * cuts[s][1] >= len(texts)]
    best = max(marked or cuts, key=lambda separator: cuts[separator][1])
    # No number holds a space, so among numbers a space separates as a tab does.
    if all(map(_NUMBERS_ONLY.fullmatch, texts)) and cuts.get(SPACES, ()) > cuts[best]:
        best = SPACES
    return best, cuts[best][0]


def _without_header(
    lines: list[Line], separator: str, width: int, request: Request
) -> Columns:
    first, *rows = (split(line.text, separator) for line in lines)
    shown = f"line {lines[0].number + 1} ({lines[0].text[:80]!r})"
    if len(first) != width:
        raise ValueError(
            f"{shown} does not have the {width} cells of the rows below: correct it "
            "or, if it is a title, remove it or put # before it"
        )
    rows = [row for row in rows if len(row) == width]
    numeric = [
        _STARTS_AS_NUMBER.match(cell)
        for cell, *below in zip(first, *rows, strict=True)
        if below and all(map(_STARTS_AS_NUMBER.match, below))
    ]
    recurs = not set(first).isdisjoint(cell for row in rows for cell in row)
    titled = (numeric and not any(numeric)) or any(
        len(cell) > 2 and role_of(cell) for cell in first
    )
    if (named := isinstance(request, dict) and any(request.values())) or (
        titled and not recurs
    ):
        if named:
            by_header(first, request)
        raise ValueError(
            f"{shown} is a title, or a header with no source and target: remove a "
            "title, or pick the columns by name, "
            "as in columns source=NAME,target=NAME,time=NAME"
        )
    if isinstance(request, list):
        return by_position(first, request, header=False)
    if width == 2 and (recurs or all(map(_STARTS_AS_NUMBER.match, first))):
        return {"source": 0, "target": 1}
    orders = "time,source,target or source,target,time or source,target,weight"
    raise ValueError(
        f"no header says what the cells of {shown} mean: give columns, such as "
        f"{'source,target' if width == 2 else orders}; if that line is a header, "
        "source=NAME,target=NAME" + "; for a two-mode matrix, bipartite" * (width > 5)
    )
