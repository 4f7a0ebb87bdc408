"""Tables about the nodes or the snapshots: a header, and names in the first column."""

import io
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any
from unicodedata import normalize

from nx_sbm_multi._extras import require
from nx_sbm_multi.readers.formats import matrices
from nx_sbm_multi.readers.sources import find_sources
from nx_sbm_multi.readers.tables.layout import (
    SPACES,
    commonest_cut,
    sample_lines,
    split,
)


def read_about(path: Path, names: Iterable[Any], what: str, encoding: str) -> Any:
    """Return the rows of the table that are about one of the `names`, indexed by it."""
    named = {str(name): name for name in names}
    with next(iter(find_sources(path).values())).open_text(encoding) as stream:
        text = stream.read().removeprefix("\ufeff")
        if not (lines := sample_lines(text, "")[0]):
            raise ValueError("it has no rows")
        separator, width = commonest_cut([line.text for line in lines])
        rows = (split(line.text, separator) for line in lines)
        top = next(
            at for at, row in enumerate(rows) if len(row) == width and any(row[1:])
        )
        frame = require("pandas", "tables").read_csv(
            io.StringIO(text),
            sep=r"\s+" if separator == SPACES else separator,
            skiprows=lines[top].number,
            header=None if split(lines[top].text, separator)[0] in named else 0,
            dtype=str,
            keep_default_na=False,
        )
        frame = frame.fillna("").map(str.strip)
        frame.index = [normalize("NFC", name) for name in frame.pop(frame.columns[0])]
        frame = (
            frame[frame.index.isin(named)]
            .reset_index(names="\0")
            .drop_duplicates()
            .set_index("\0")
        )
        if frame.empty:
            raise ValueError(
                f"its first column names no {what}, such as {next(iter(named))}"
            )
        if not frame.index.is_unique:
            raise ValueError(
                f"the {what} {frame.index[frame.index.duplicated()][0]} has two "
                "different rows"
            )
    frame.index = list(map(named.__getitem__, frame.index))
    return frame.mask(
        frame.isin(["", "NA", "N/A", "n/a", "NaN", "nan", "#N/A", "NULL"])
    )


def read_labels(
    path: Path, names: Iterable[Any], what: str, encoding: str
) -> dict[Any, str]:
    """Return the second column by name, where it is filled."""
    return dict(read_about(path, names, what, encoding).iloc[:, 0].dropna())


def read_features(path: Path, nodes: Iterable[Any], encoding: str) -> Any:
    """Return a matrix from a matrix file, or else a frame whose numbers are numbers."""
    source = next(iter(find_sources(path).values()))
    if source.suffix in matrices.READERS:
        return next(iter(matrices.read_matrix_file(source).values()))
    frame = read_about(path, nodes, "node", encoding)
    for name, cells in frame.items():
        with suppress(ValueError):
            frame[name] = cells.str.replace(
                r"^(-?\d+),(\d+)$", r"\1.\2", regex=True
            ).astype(float)
    return frame
