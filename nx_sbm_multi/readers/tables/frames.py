"""Reads pandas, Polars, Arrow and Dask tables, whose cells already have types."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from nx_sbm_multi._extras import require
from nx_sbm_multi.readers.bags import is_dask, tree_reduce
from nx_sbm_multi.readers.tables.arrow import flags, is_text, pa, pc
from nx_sbm_multi.readers.tables.columns import (
    AXES,
    Columns,
    axis_of,
    by_header,
    parse_request,
    role_of,
)
from nx_sbm_multi.readers.tables.rows import Column, Rows
from nx_sbm_multi.readers.tables.tally import (
    Named,
    Tally,
    combine,
    finish,
    gather,
    tally_rows,
)
from nx_sbm_multi.readers.tables.times import Clock
from nx_sbm_multi.readers.tables.window import parse_window

# Enough rows to hide the cost of a call, and few enough to keep temporaries small.
BLOCK_ROWS = 2**20

Options = tuple[Any, str | None, bool, bool]
"""The window, the time format, and whether rows are directed, or bipartite."""


def read_frame(frame: Any, named: dict[str, Any], options: Options) -> Named:
    """Return the arrays, node names and times of an edge table."""
    if hasattr(type(frame), "collect") or not hasattr(frame, "columns"):
        raise ValueError(
            "expected a pandas, Polars, Arrow or Dask table, not "
            f"{type(frame).__name__}: collect() a lazy frame, and read files with "
            "read_snapshots()"
        )
    window, time_format, *sides = options
    frame = _with_index(frame, named)
    names = list(
        frame.schema.names
        if isinstance(frame, pa.Table | pa.RecordBatch)
        else frame.columns
    )
    columns = by_header(names, parse_request(named))
    clock = make_clock(columns, window, time_format)
    if clock.axis:
        clock = clock._replace(order=categories(frame[names[columns[clock.axis]]]))
    if not is_dask(frame):
        return finish(_tally_frame(frame, names, columns, clock, ""), clock, *sides)

    # Selecting first lets Dask skip the other columns when it reads.
    names = [names[at] for at in columns.values()]
    columns = {role: at for at, role in enumerate(columns)}
    task = require("dask", "dask").delayed(_tally_partition)
    parts = [
        task(part, names, columns, clock, number)
        for number, part in enumerate(frame[names].to_delayed())
    ]
    bag = require("dask.bag", "dask").from_delayed(parts)
    return finish([tree_reduce(bag, partial(combine, clock=clock))], clock, *sides)


def _with_index(frame: Any, named: dict[str, Any]) -> Any:
    """Make columns of a pandas index, if it holds something that the columns lack."""
    if not hasattr(frame, "reset_index"):
        return frame
    index, roles = (
        getattr(frame, "_meta", frame).index,
        set(map(role_of, frame.columns)),
    )
    timed = roles & set(AXES) or named.keys() & set(AXES)
    if (
        index.names == [None]
        and index.inferred_type
        in ("datetime64", "period", "date", "datetime", "timedelta64")
        and not timed
    ):
        return frame.reset_index().rename(columns={"index": "time"})
    wanted = (
        x in named.values()
        or (role_of(x) and not (timed and role_of(x) in AXES))
        or (index.inferred_type == "datetime64" and not timed)
        for x in index.names
        if x is not None and x not in frame.columns
    )
    if not any(wanted):
        return frame
    lone = (
        len(index.names) == 1
        and not role_of(index.name)
        and index.name not in named.values()
    )
    return frame.reset_index().rename(columns={index.name: "time"} if lone else {})


def categories(cells: Any) -> tuple[str, ...]:
    """Return the categories of a column, if it says that they have an order."""
    kind = getattr(cells, "dtype", None)
    if isinstance(cells, pa.Array | pa.ChunkedArray) and getattr(
        cells.type, "ordered", False
    ):
        kind = cells.to_pandas().dtype
    ordered = getattr(kind, "ordered", type(kind).__name__ == "Enum")
    values = list(getattr(kind, "categories", ())) if ordered else []
    return tuple(values) if all(isinstance(x, str) for x in values) else ()


def make_clock(columns: Columns, window: Any, time_format: str | None) -> Clock:
    """Check the options for time against the `columns` of a table."""
    clock = Clock(axis_of(columns), parse_window(window), time_format)
    if clock.axis is None and (window is not None or time_format is not None):
        raise ValueError(
            "window and time_format need a time column, and the table has none: "
            "name it, as in time=NAME"
        )
    return clock


def _tally_partition(
    frame: Any, names: list[Any], columns: Columns, clock: Clock, number: int
) -> list[Tally]:
    parts = _tally_frame(frame, names, columns, clock, f"partition {number}, ")
    return [combine(parts, clock)]


def _tally_frame(
    frame: Any, names: list[Any], columns: Columns, clock: Clock, where: str
) -> list[Tally]:
    def blocks() -> Iterator[Rows]:
        rows = getattr(frame, "iloc", frame)
        for start in range(0, len(frame) or 1, BLOCK_ROWS):
            block = rows[start : start + BLOCK_ROWS]
            yield typed_rows(block, names, columns, where, start)

    return gather((tally_rows(rows, clock) for rows in blocks()), clock)


def typed_rows(
    block: Any, names: Sequence[Any], columns: Columns, where: str, start: int
) -> Rows:
    """Return the `columns` of a block that begins at row `start` of its table."""

    def place(name: Any, at: int) -> str:
        return f"{where}row {start + at} (from 0), column {name!r}"

    return {
        role: _column(block[names[at]], partial(place, names[at]), role)
        for role, at in columns.items()
    }


def _column(cells: Any, place: Callable[[int], str], role: str) -> Column:
    is_node = role in ("source", "target")
    if hasattr(cells, "iloc"):
        Column(cells, place).refuse_missing(cells.isna().to_numpy())
        if cells.dtype == "category":
            cells = cells.astype(cells.cat.categories.dtype)
        pd = require("pandas", "tables")
        if isinstance(cells.dtype, pd.SparseDtype):
            cells = cells.sparse.to_dense()
        kind = pd.api.types.infer_dtype(cells)
        if kind in ("period", "interval"):
            spans = (
                pd.PeriodIndex(cells) if kind == "period" else pd.IntervalIndex(cells)
            )
            cells = (
                cells.astype(object)
                if is_node
                else spans.start_time
                if kind == "period"
                else spans.left
            )
        elif kind in ("date", "datetime") and cells.dtype == object and not is_node:
            zoned = np.array([getattr(x, "tzinfo", None) is not None for x in cells])
            if zoned.any() != zoned.all():
                raise ValueError(
                    f"{place(int(zoned.argmin()))}: only some dates have a time zone"
                )
            mixed = len({str(getattr(x, "tzinfo", None)) for x in cells}) > 1
            cells = pd.to_datetime(cells, utc=mixed)
        if is_node and cells.dtype == object and kind != "string":
            return Column(cells.tolist(), place)
        cells = pa.array(cells.astype(str) if kind.startswith("mixed") else cells)
    elif hasattr(cells, "to_arrow"):
        cells = cells.to_arrow()
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.combine_chunks()
    if isinstance(cells, pa.ExtensionArray):
        if is_node:
            return Column(cells.to_pylist(), place)
        # Periods and intervals of pandas, as Parquet keeps them.
        return _column(cells.to_pandas(), place, role)
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if is_text(cells) or pa.types.is_string_view(cells.type):
        cells = cells.cast(pa.large_string())
    column = Column(cells, place)
    column.refuse_missing(flags(cells.is_null(nan_is_null=True)))
    if is_text(cells):
        column.refuse_missing(flags(pc.equal(cells, "")))
    elif is_node and pa.types.is_nested(cells.type):
        raise column.error(0, "cannot name a node: use text or numbers")
    return column
