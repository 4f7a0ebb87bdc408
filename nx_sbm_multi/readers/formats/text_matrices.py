"""Tells a matrix in a text file from a list of edges, and names from numbers."""

import io
import re
from typing import Any
from unicodedata import normalize

import numpy as np

from nx_sbm_multi._extras import require
from nx_sbm_multi._types import Array
from nx_sbm_multi.readers.sources import Source
from nx_sbm_multi.readers.tables.columns import names_ends, role_of
from nx_sbm_multi.readers.tables.layout import (
    COMMENT_MARKS,
    MAX_TITLE_LINES,
    SPACES,
    commonest_cut,
    sample_lines,
    split,
)

# A log has at most this many columns of numbers as a rule, and hardly ever this many.
USUAL_LOG_COLUMNS = 5
MAX_LOG_COLUMNS = 12
_NUMBER = re.compile(r"(?i)[-+−]?(\d*[.,]?\d+\.?(e[-+]?\d+)?|nan?|inf)|")


def read_text_matrix(source: Source, encoding: str, two_mode: bool) -> Any:
    """Return the matrix in a text file, with any names; None for a list of edges."""
    with source.open_text(encoding) as stream:
        text = (stream.read(2**18) + stream.readline()).removeprefix("\ufeff")
        lines = sample_lines(text, COMMENT_MARKS)[0]
        if len(lines) < 3 or re.match(r"%\s*(a?sym|bip)\b", text) or "\0" in text:
            return None
        try:
            separator, width = commonest_cut([line.text for line in lines])
        except ValueError:
            return None
        rows = [split(line.text, separator) for line in lines]
        # A title has few cells, and a header may lack the corner.
        tops = [
            at
            for at, x in enumerate(rows)
            if width - len(x) in (0, 1) and sum(map(bool, x)) > 2
        ]
        heads = text.split("\n", MAX_TITLE_LINES)[:-1]
        # In a matrix, nodes called i and j are no header.
        words = (re.findall(r"\w+", x) for x in heads)
        headers = (
            x
            for x in (*words, *rows[:MAX_TITLE_LINES])
            if len(x) <= USUAL_LOG_COLUMNS or any(len(y) > 1 and role_of(y) for y in x)
        )
        if not tops or any(names_ends(x, {}) for x in headers):
            return None
        top, below = rows[tops[0]], rows[tops[0] + 1 :]
        cornered = len(top) < width or not (top[0] and top[-1])
        long = len(below) > width and not cornered
        narrow = width <= (USUAL_LOG_COLUMNS if two_mode else MAX_LOG_COLUMNS)
        numbers = [bool(_NUMBER.fullmatch(x)) for row in below[:20] for x in row[1:]]
        if (long and narrow) or not numbers or np.mean(numbers) < 0.6:
            return None
        text = (text + stream.read()).split("\n", lines[tops[0]].number)[-1]
        frame = require("pandas", "tables").read_csv(
            io.StringIO(text),
            sep=r"\s+" if separator == SPACES else separator,
            names=range(width),
            dtype=str,
            keep_default_na=False,
            skipinitialspace=True,
        )
        cells = np.char.strip(frame.fillna("").to_numpy(str))
        cells[0] = np.roll(cells[0], width - len(top))
        filled = cells != ""
        return _framed(cells[filled.any(axis=1)][:, filled.any(axis=0)], two_mode)


def _is_text(cells: Array) -> bool:
    """Tell whether most of the `cells` that are filled are no numbers."""
    filled = [x for x in cells[:50].tolist() if x]
    return 2 * sum(not _NUMBER.fullmatch(x) for x in filled) > len(filled)


def _framed(cells: Array, two_mode: bool) -> Any:
    if _is_text(cells[1:, -1]):
        # The names of the rows, or else remarks.
        cells = cells[:, :-1] if _is_text(cells[1:, 0]) else np.roll(cells, 1, axis=1)
    height, width = cells.shape
    empty_corner = not cells[0, 0] and bool(cells[0, 1:].all() and cells[1:, 0].any())
    mirrored = len(set(cells[0, 1:]) & set(cells[1:, 0])) == width - 1 > 1
    cornered = empty_corner or (mirrored and not _NUMBER.fullmatch(cells[0, 0]))
    column = cornered or _is_text(cells[1:, 0])
    numbered = height == width + 1 and len(set(cells[0])) == width > USUAL_LOG_COLUMNS
    header = cornered or numbered or _is_text(cells[0, 1:])
    body = cells[int(header) :, int(column) :]
    square = len(body) == body.shape[1]
    counted = column and cells[1:, 0].tolist() == list(map(str, range(height - 1)))
    named = cornered and (square or not counted)
    if not (named or square or two_mode or width > MAX_LOG_COLUMNS):
        return None
    sure = named or two_mode or width > USUAL_LOG_COLUMNS
    if not sure and not all(map(_NUMBER.fullmatch, body.ravel().tolist())):
        return None
    values = _values(body, int(header), int(column))
    if not (
        sure
        or np.allclose(values, values.T, equal_nan=True)
        or not values.diagonal().any()
    ):
        return None
    if not (header or column):
        return values
    rows, columns = (
        [normalize("NFC", x) for x in names.tolist()]
        for names in (cells[int(header) :, 0], cells[0, int(column) :])
    )
    if not column:
        rows = columns if square else list(map(str, range(len(values))))
    if not header:
        columns = rows if square else list(map(str, range(values.shape[1])))
    columns = columns if two_mode else _aligned(rows, columns)
    return require("pandas", "tables").DataFrame(values, rows, columns)


def _values(body: Array, top: int, left: int) -> Array:
    """Return the numbers; an empty cell is 0, and the diagonal may hold anything."""
    distinct, places = np.unique(body, return_inverse=True)
    texts = [x.replace("−", "-") for x in distinct.tolist()]
    commas = [x for x in texts if "," in x]
    if commas and all(re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", x) for x in commas):
        raise ValueError(
            f"{commas[0]} could hold a decimal or a thousands comma: use neither"
        )
    numbers = [
        float(x.replace(",", ".") or 0)
        if _NUMBER.fullmatch(x) and x.lower() != "na"
        else np.nan
        for x in texts
    ]
    values = np.take(numbers, places).reshape(body.shape)
    if len(values) == len(values.T):
        np.fill_diagonal(values, np.nan_to_num(values.diagonal()))
    for row, column in np.argwhere(np.isnan(values))[:1].tolist():
        raise ValueError(
            f"row {row + top + 1}, column {column + left + 1} of the matrix: "
            f"{str(body[row, column])!r} is not a number; write 0 for no edge"
        )
    return values


def _aligned(rows: list[str], columns: list[str]) -> list[str]:
    """Spell the columns as the rows are; they must be the same nodes, or all others."""

    def folded(name: str) -> str:
        return normalize("NFKC", name).casefold()

    spellings = {folded(name): name for name in rows}
    if len(spellings) == len(rows):
        columns = [spellings.get(folded(name), name) for name in columns]
    if (odd := set(rows) ^ set(columns)) and not set(rows).isdisjoint(columns):
        raise ValueError(
            f"{min(odd)!r} names a row or a column of the matrix, but not both: "
            "correct or remove it or, if rows and columns differ in kind, set bipartite"
        )
    if "total" in spellings:
        raise ValueError(
            f"the matrix has a row {spellings['total']!r}: remove any sums"
        )
    return columns
