"""Counts and snapshot labels as people read them, for the command line and plots."""

from collections.abc import Sequence
from datetime import datetime, time
from html import escape
from typing import Any

MAX_ROWS = 12


def counted(count: int, singular: str, plural: str | None = None) -> str:
    """Return `count` with its noun: ``1 node``, ``1,200 nodes``."""
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def time_texts(times: Sequence[Any]) -> list[str]:
    """Spell snapshot labels, leaving out the time of day if all are at midnight."""
    if all(isinstance(t, datetime) and t.timetz() == time() for t in times):
        return [t.date().isoformat() for t in times]
    return list(map(str, times))


def html_table(
    result: object, header: Sequence[str], rows: Sequence[Sequence[Any]]
) -> str:
    """Return a `result` and its first `rows` for a notebook, all as plain text."""

    def line(cells: Sequence[Any], tag: str) -> str:
        return (
            "<tr>"
            + "".join(f"<{tag}>{escape(str(x))}</{tag}>" for x in cells)
            + "</tr>"
        )

    body = [line(row, "td") for row in rows[:MAX_ROWS]]
    if len(rows) > MAX_ROWS:
        body.append(line([f"{len(rows) - MAX_ROWS:,} more"], "td"))
    # The classes keep MathJax from reading names as mathematics.
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f"<p>{escape(repr(result)[1:-1])}</p>"
        f"<table>{line(header, 'th')}{''.join(body)}</table></div>"
    )
