"""Cuts the text of a table into blocks of rows, with Arrow's CSV reader."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple, TextIO

import numpy as np

from nx_sbm_multi._extras import require
from nx_sbm_multi._types import Array
from nx_sbm_multi.readers.tables.arrow import flags, pa, pc
from nx_sbm_multi.readers.tables.columns import Request
from nx_sbm_multi.readers.tables.layout import (
    COMMENT_MARKS,
    SPACES,
    Layout,
    find_layout,
)
from nx_sbm_multi.readers.tables.rows import Column, Rows

arrow_csv = require("pyarrow.csv", "tables")

# Large enough that most names repeat within a block, and small beside the result.
BLOCK_CHARACTERS = 2**23
# A last line that the parser sees as a row of its own only if no quote is open.
_END = "\1"
# Stands for a quote that opens no cell, while the parser runs.
_QUOTE = "\2"


class Parsed(NamedTuple):
    """The rows of a block, and the line of each, counted from 0."""

    table: Any
    lines: Array
    ragged: list[tuple[int, Any]]


def text_blocks(
    stream: TextIO, request: Request, comments: str | None, where: str
) -> Iterator[tuple[Layout, Callable[[], Rows]]]:
    """Yield the layout, and a function that returns the rows of each block."""
    n_lines, layout = 0, None
    while text := stream.read(BLOCK_CHARACTERS) + stream.readline():
        if (at := text.find("\0")) >= 0:
            raise UnicodeError(
                f"line {n_lines + text.count(chr(10), 0, at) + 1} holds a NUL character"
            )
        if layout is None:
            text = text.removeprefix("\ufeff")
            if layout := find_layout(text, request, comments):
                text, n_lines = (
                    "".join(text.split("\n", layout.start)[layout.start :]),
                    n_lines + layout.start,
                )
        if layout:
            parsed = None
            if '"' in text:
                text, parsed = _with_quotes(
                    text, stream, layout, comments, where, n_lines
                )
            yield layout, partial(_rows, text, parsed, n_lines, layout, comments, where)
        n_lines += text.count("\n")


def _with_quotes(
    text: str,
    stream: TextIO,
    layout: Layout,
    comments: str | None,
    where: str,
    n_lines: int,
) -> tuple[str, Parsed]:
    """Parse a block; read on if it ends inside a cell, and undo stray quotes."""
    marks, more = tuple(COMMENT_MARKS if comments is None else comments), '"'
    ending = "\n" + layout.separator.join(_END * layout.width)
    while True:
        table, rows, ragged = _parse(text + ending, layout, True)
        lines = text.split("\n")
        starts = np.sort(np.append(rows, np.array([x for x, _ in ragged], int)))
        long = starts[np.diff(starts, append=len(lines) + 1) > 1].tolist()
        stray = [at for at in long if lines[at].lstrip().startswith(marks)][:1]
        if layout.separator == "\t" and any(_is_bare(lines, at, layout) for at in long):
            stray = [at for at in range(len(lines)) if _is_bare(lines, at, layout)]
        if stray:
            for at in stray:
                lines[at] = lines[at].replace('"', _QUOTE)
            text = "\n".join(lines)
        elif starts[-1] == len(lines):
            return text, Parsed(table[:-1], rows[:-1], ragged)
        elif '"' in more and (
            more := stream.read(BLOCK_CHARACTERS) + stream.readline()
        ):
            text += more
        else:
            line = n_lines + starts[-1] + 1
            raise ValueError(f"{where}line {line} opens a quote and never closes it")


def _is_bare(lines: list[str], at: int, layout: Layout) -> bool:
    """Tell whether a line with an odd quote is a whole row, and the next one too."""
    tabs = {line.count("\t") for line in lines[at : at + 2] if line}
    return lines[at].count('"') % 2 == 1 and tabs == {layout.width - 1}


def _parse(text: str, layout: Layout, whole: bool) -> Parsed:
    """Return the columns that have a role and the first or, if `whole`, all of them."""
    if layout.separator == SPACES:
        text = _single_spaces(text)
    elif whole:
        text = re.sub(f'(?<=[{layout.separator}]) +(?="[^"])', "", text)
    ragged: list[Any] = []
    names, data = list(map(str, range(layout.width))), text.encode() or b"\n"
    table = arrow_csv.read_csv(
        pa.BufferReader(data),
        # Without Arrow's threads the rows have numbers; blocks run in parallel.
        arrow_csv.ReadOptions(
            column_names=names, use_threads=False, block_size=len(data) + 1
        ),
        arrow_csv.ParseOptions(
            delimiter=layout.separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=lambda row: ragged.append(row) or "skip",  # type: ignore[func-returns-value]
        ),
        arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.large_string()),
            include_columns=names
            if whole
            else [names[x] for x in {0, *layout.columns.values()}],
            check_utf8=False,
        ),
    ).combine_chunks()
    skipped, heights = (
        [row.number - 1 for row in ragged],
        np.ones(len(table) + len(ragged), np.int32),
    )
    kept = np.delete(np.arange(len(heights)), skipped) if skipped else slice(None)
    if whole:
        heights[kept] += sum(
            pc.count_substring(x, "\n").to_numpy() for x in table.columns
        )
        heights[skipped] += np.array([row.text.count("\n") for row in ragged], np.int32)
    lines = heights.cumsum(dtype=np.int32) - heights
    return Parsed(
        table, lines[kept], list(zip(lines[skipped].tolist(), ragged, strict=True))
    )


def _single_spaces(text: str) -> str:
    text = text.replace("\t", " ")
    if "  " in text:
        # Spaces inside quotes belong to a name.
        text = re.sub(r'("[^"\n]*")|( ) +', r"\1\2", text)
    return text.replace(" \n", "\n").replace("\n ", "\n").strip(" ")


def _rows(
    text: str,
    parsed: Parsed | None,
    n_lines: int,
    layout: Layout,
    comments: str | None,
    where: str,
) -> Rows:
    """Return the rows of a block that has `n_lines` lines before it."""
    table, lines, ragged = parsed or _parse(text, layout, False)
    marks = tuple(COMMENT_MARKS if comments is None else comments)
    for line, row in ragged:
        cells = row.text.strip(" \t\ufeff" + layout.separator)
        if cells and not cells.startswith(marks) and row.text != layout.header:
            raise ValueError(
                f"{where}line {n_lines + line + 1} ({row.text[:80]!r}) has "
                f"{row.actual_columns} cells, "
                f"not {layout.width}: correct or remove it, and quote any cell that "
                "holds the separator"
            )
    columns = {role: table[str(at)].chunk(0) for role, at in layout.columns.items()}
    if layout.separator != SPACES and (
        " " in text or not text.isascii() or (layout.separator != "\t" and "\t" in text)
    ):
        columns = {role: pc.utf8_trim_whitespace(x) for role, x in columns.items()}
    if _QUOTE in text:
        columns = {
            role: pc.replace_substring(x, _QUOTE, '"') for role, x in columns.items()
        }
    empty = {role: pc.binary_length(x).to_numpy() == 0 for role, x in columns.items()}
    kept = ~np.logical_and.reduce(list(empty.values()))
    if any(mark in text for mark in marks) or (layout.header and layout.header in text):
        raw = pa.array(text.split("\n")).take(lines)
        kept &= ~flags(pc.equal(pc.utf8_ltrim(raw, "\ufeff"), layout.header or ""))
        initials = pc.utf8_slice_codeunits(pc.utf8_ltrim_whitespace(raw), 0, 1)
        remarks = flags(pc.is_in(initials, pa.array(marks, pa.string())))
        for at in np.flatnonzero(remarks & kept).tolist() if comments is None else ():
            _refuse_doubtful(
                raw[at].as_py().lstrip(),
                layout,
                f"{where}line {n_lines + lines[at] + 1}",
            )
        kept &= ~remarks
    if not kept.all():
        columns, lines = (
            {role: x.filter(pa.array(kept)) for role, x in columns.items()},
            lines[kept],
        )

    def place(role: str, at: int) -> str:
        line, column = n_lines + lines[at] + 1, layout.columns[role] + 1
        return f"{where}line {line}, column {column} ({role})"

    rows = {role: Column(x, partial(place, role)) for role, x in columns.items()}
    for role, column in rows.items():
        if parsed:
            broken = flags(pc.match_substring(column.values, "\n"))
            column.refuse(broken, "holds a line break: is a closing quote missing?")
        column.refuse_missing(empty[role][kept])
    if "." in text:
        _refuse_respelled(rows, layout)
    return rows


def _refuse_doubtful(line: str, layout: Layout, where: str) -> None:
    """Raise if a full row that starts with a comment mark could be an edge."""
    starts_with_number = 0 in map(layout.columns.get, ("time", "snapshot", "weight"))
    # "#N/A" is what a spreadsheet leaves of a cell that it could not compute.
    if re.match(r".[^\s#%=-]", line) and (
        not starts_with_number or re.match(r"#[A-Z/0]{3,}[!?]?\W", line)
    ):
        raise ValueError(
            f"{where} ({line!r}) could be a comment or an edge: set "
            f"comments to '{line[0]}' to skip such lines, or to '' to read them"
        )


def _refuse_respelled(rows: Rows, layout: Layout) -> None:
    """Raise for numbers that a spreadsheet respelled, and that would read as others."""
    for one, other in (("source", "target"), ("target", "source")):
        if rows[one].all_match(r"^\d+\.0$") and rows[other].all_match(r"^\d+$"):
            raise rows[one].error(
                0, "ends in .0 and no id in the other column does: write both alike"
            )
    # Semicolons go with decimal commas, and then 20 beside 3.700 shows thousands.
    for role in {"time", "weight"} & set(rows) if layout.separator == ";" else ():
        column, pattern = rows[role], r"^[1-9]\d{0,2}\.\d{3}$"
        if column.all_match(pattern + r"|^\d+$") and not column.all_match(pattern):
            column.refuse(
                column.matches(r"\.\d\d0$"),
                "could hold a thousands point: remove it, or the zeros at the end",
            )
