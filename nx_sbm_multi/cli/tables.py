"""Results as CSV in which names stay text."""

import codecs
import csv
import re
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any, BinaryIO

import numpy as np

from nx_sbm_multi._wording import time_texts
from nx_sbm_multi.comparison import Comparison
from nx_sbm_multi.overlapping import with_strengths
from nx_sbm_multi.results import Fit, Timeline

# A name that already has apostrophes there gets one more, so that no two collide.
_FORMULA = re.compile(r"(?!-\d+(\.\d+)?\Z)('*\s*[=+\-@]|'*[\t\r])")
# Some spreadsheets start a new cell at these, and the csv module leaves them bare.
_BREAK = re.compile(r"[;\t\r]")
_CONFIDENCE = "{:.4f}".format


def cells(names: Iterable[Any], style: str) -> list[str]:
    """Spell `names` in the `style` that ``--names`` chose."""
    texts = list(map(str, names))
    if style == "spreadsheet":
        return ['="{}"'.format(text.replace('"', '""')) for text in texts]
    if style == "safe":
        return ["'" + text if _FORMULA.match(text) else text for text in texts]
    return texts


def _writer(
    stream: BinaryIO, header: Sequence[str], names: list[str], style: str
) -> Any:
    # Excel takes a file for UTF-8 only if it starts with a byte order mark.
    encoding = "utf-8-sig" if style == "spreadsheet" else "utf-8"
    text = codecs.getwriter(encoding)(stream)
    text.write(",".join(header) + "\n")
    if any(map(_BREAK.search, names)):
        return csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_ALL)
    return csv.writer(text, lineterminator="\n")


def write_fit(stream: BinaryIO, fit: Fit, style: str) -> None:
    """Write a row for each node; with known labels, also its community's name."""
    header = ["node", "community", "confidence"]
    names, groups = cells(fit.nodes, style), cells(fit.names.values(), style)
    columns: list[Any] = [
        names,
        fit.labels.values(),
        map(_CONFIDENCE, fit.confidence.values()),
    ]
    if fit.names:
        header.append("name")
        spelled = dict(zip(fit.names, groups, strict=True))
        columns.append(map(spelled.get, fit.labels.values()))
    _writer(stream, header, names + groups, style).writerows(zip(*columns, strict=True))


def write_levels(stream: BinaryIO, fit: Fit, style: str) -> None:
    """Write a row for each node, and a column for each level, coarse to fine."""
    names, levels = cells(fit.nodes, style), [x.values() for x in fit.hierarchy]
    header = ["node", *(f"level{at + 1}" for at in range(len(levels)))]
    _writer(stream, header, names, style).writerows(zip(names, *levels, strict=True))


def write_overlaps(stream: BinaryIO, fit: Fit, style: str) -> None:
    """Write a row for each membership, under the numbers of `Fit.labels`."""
    names = dict(zip(fit.nodes, cells(fit.nodes, style), strict=True))
    writer = _writer(
        stream, ("node", "community", "strength"), [*names.values()], style
    )
    for number, members in enumerate(with_strengths(fit)):
        writer.writerows((names[x], number, _CONFIDENCE(y)) for x, y in members.items())


def write_timeline(stream: BinaryIO, timeline: Timeline, style: str) -> None:
    """Write a row for each node of each snapshot."""
    nodes, times = (
        cells(timeline.nodes, style),
        cells(time_texts(timeline.times), style),
    )
    header = ("snapshot", "node", "community", "confidence")
    writer = _writer(stream, header, nodes + times, style)
    names = np.array(nodes, object)
    for time, labels, confidence in zip(
        times,
        timeline.label_matrix,
        timeline.confidence_matrix,
        strict=True,
    ):
        held = labels >= 0
        shown = map(_CONFIDENCE, confidence[held].tolist())
        writer.writerows(zip(repeat(time), names[held], labels[held].tolist(), shown))


def write_story(table: str, stream: BinaryIO, timeline: Timeline, style: str) -> None:
    """Write the events, regimes or moves; several ids in a cell have spaces between."""
    header, rows = timeline._table(table)
    times, lines = time_texts(timeline.times), []
    for t, *values in rows:
        if table == "events":
            values[1:] = (" ".join(map(str, ids)) for ids in values[1:])
        names = [times[t], values.pop(0)] if table == "moves" else [times[t]]
        lines.append([*cells(names, style), *values])
    texts = [cell for line in lines for cell in line if isinstance(cell, str)]
    _writer(stream, header, texts, style).writerows(lines)


def write_comparison(
    table: str, stream: BinaryIO, comparison: Comparison, style: str
) -> None:
    """Write the snapshots, or the pairs or the nodes that differ."""
    header, rows = comparison._table(table)
    lines, named = list(map(list, rows)), 2 if table == "pairs" else 0
    names = [line[named] for line in lines]
    names = cells(time_texts(names) if table == "snapshots" else names, style)
    for line, name in zip(lines, names, strict=True):
        line[named] = name
    _writer(stream, header, names, style).writerows(lines)
