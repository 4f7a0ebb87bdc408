"""Reads table files, a few blocks at a time."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice
from urllib.parse import unquote

from nx_sbm_multi import _progress
from nx_sbm_multi._extras import require
from nx_sbm_multi._threads import MIN_THREADED_SIZE, thread_map
from nx_sbm_multi.readers.sources import PARQUET, Source, located
from nx_sbm_multi.readers.tables.arrow import pa
from nx_sbm_multi.readers.tables.columns import (
    AXES,
    Columns,
    Request,
    axis_of,
    by_header,
    role_of,
)
from nx_sbm_multi.readers.tables.frames import (
    BLOCK_ROWS,
    Options,
    categories,
    make_clock,
    typed_rows,
)
from nx_sbm_multi.readers.tables.rows import Rows
from nx_sbm_multi.readers.tables.tally import (
    Named,
    Tally,
    finish,
    gather,
    no_rows,
    tally_rows,
)
from nx_sbm_multi.readers.tables.text import text_blocks
from nx_sbm_multi.readers.tables.times import Clock
from nx_sbm_multi.readers.tables.window import parse_window

# Blocks parsed at once; each holds about ten times its text while it is.
PARALLEL_BLOCKS = min(4, os.process_cpu_count() or 1)

Block = tuple[Columns, Callable[[], Rows], tuple[str, ...], str | None]
"""Also the ordered categories of the time, and the kind of network that is declared."""


def read_tables(
    sources: dict[str, Source],
    request: Request,
    options: Options,
    comments: str | None,
    encoding: str,
) -> Named:
    """Read files with a time column as one log, and others as one snapshot each."""
    window, time_format, directed, bipartite = options
    parse_window(window)
    declared = set()

    def jobs() -> Iterator[tuple[Clock, Callable[[], Tally]]]:
        first: tuple[Source, set[str]] | None = None
        for position, source in enumerate(sources.values()):
            for found, rows, order, kind in _blocks(
                source, request, comments, encoding
            ):
                declared.add(kind)
                with located(source):
                    clock = make_clock(found, window, time_format)._replace(order=order)
                first = first or (source, set(found) - {"weight"})
                if differing := first[1] ^ (set(found) - {"weight"}):
                    raise ValueError(
                        f"only one of {first[0]} and {source} has a {min(differing)} "
                        "column: give files with the same columns"
                    )
                yield clock, partial(_tally, rows, clock, position)

    pending = jobs()
    clock, job = next(pending, (Clock(None), None))
    if job is None:
        raise ValueError(f"{next(iter(sources.values()))} has no rows of edges")
    parts = gather(_run(chain([job], (job for _, job in pending))), clock)
    if clock.axis is None:
        # A file with no rows is a snapshot too.
        parts.append(no_rows(list(range(len(sources)))))
    directed = "asym" in declared or (directed and "sym" not in declared)
    arrays, nodes, times = finish(
        parts, clock, directed, bipartite or "bip" in declared
    )
    return arrays, nodes, times if clock.axis else tuple(sources)


def _tally(rows: Callable[[], Rows], clock: Clock, position: int) -> Tally:
    return tally_rows(rows(), clock, position)


def _run(jobs: Iterator[Callable[[], Tally]]) -> Iterator[Tally]:
    while group := list(islice(jobs, PARALLEL_BLOCKS)):
        _progress.step("reading")
        yield from thread_map(lambda job: job(), group, MIN_THREADED_SIZE)
    # Arrow keeps freed memory for itself, where NumPy cannot use it.
    pa.default_memory_pool().release_unused()


def _blocks(
    source: Source, request: Request, comments: str | None, encoding: str
) -> Iterator[Block]:
    """Yield the blocks of `source`, to be parsed later."""
    if source.suffix not in PARQUET:
        with source.open_text(encoding) as text:
            for layout, rows in text_blocks(text, request, comments, f"{source}, "):
                yield layout.columns, rows, (), layout.declared
        return
    # The folders of a partitioned table hold columns, as in day=3.
    folders = (unquote(x).partition("=") for x in source.unpacked.parent.parts)
    keys = {name: value for name, equals, value in folders if equals}
    with source.open() as stream, located(source):
        file = require("pyarrow.parquet", "tables").ParquetFile(stream)
        stored = file.schema_arrow.names
        names = [*stored, *(x for x in keys if x not in stored)]
        timed = any(role_of(x) in AXES for x in names)
        shown = [
            "time"
            if x.startswith("__index_")
            and not timed
            and pa.types.is_temporal(file.schema_arrow.field(x).type)
            else x
            for x in names
        ]
        columns, start = by_header(shown, request), 0
        wanted = [names[at] for at in columns.values()]
        batches = file.iter_batches(
            BLOCK_ROWS, columns=[x for x in wanted if x in stored]
        )
        for batch in (
            batches if file.metadata.num_rows else [file.schema_arrow.empty_table()]
        ):
            block = {
                x: batch[x] if x in stored else pa.repeat(keys[x], len(batch))
                for x in wanted
            }
            order = (
                categories(block[names[columns[axis]]])
                if (axis := axis_of(columns))
                else ()
            )
            yield (
                columns,
                partial(typed_rows, block, names, columns, f"{source}, ", start),
                order,
                None,
            )
            start += len(batch)
