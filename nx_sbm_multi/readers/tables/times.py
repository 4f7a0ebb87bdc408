"""A time column as the label of each row's snapshot."""

import warnings
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np

from nx_sbm_multi._extras import require
from nx_sbm_multi._types import Array
from nx_sbm_multi.limits import MAX_SNAPSHOTS, refuse_above
from nx_sbm_multi.readers.labels import calendar_key, natural_key, ordered_in_time
from nx_sbm_multi.readers.tables.arrow import (
    encode,
    first_misfit,
    flags,
    is_text,
    pa,
    pc,
    seconds,
    try_cast,
)
from nx_sbm_multi.readers.tables.rows import Column
from nx_sbm_multi.readers.tables.window import Window, suggest_window
from nx_sbm_multi.snapshots.nodes import canonical_order

# More distinct times than this are raw stamps, each with too few edges to be a network.
MAX_RAW_TIMES = 1_000

_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_DATE = r"^(\d{4})[-/.](\d\d)[-/.](\d\d)"
_SPELLED = (
    r"(?i)^\d\d?[-/.]\d\d?[-/.]\d\d|^\d{4}[-/.]\d\d?[-/.]\d|^\d\d?-[a-z]{3}-\d\d"
    r"|\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\b.*\d{4}"
)
_SPELLING = (
    "write numbers or dates like 2024-01-31 09:30, or give time_format, "
    "such as %d/%m/%Y"
)


class Clock(NamedTuple):
    """How the column with the role `axis` becomes snapshots."""

    axis: str | None
    window: Window | None = None
    time_format: str | None = None
    order: tuple[str, ...] = ()
    """The categories, if the column says what their order is."""

    def read(self, column: Column) -> tuple[Array, list[Any]]:
        """Return a number for each row, and the snapshot labels that they index."""
        codes, distinct = encode(column.values)
        # Each distinct value is parsed once, and stands for the first row that has it.
        times = self._parsed(
            Column(distinct, lambda at: column.place(int(np.argmax(codes == at))))
        )
        if is_text(times):
            return codes, times.to_pylist()
        zoned = getattr(times.type, "tz", None) is not None
        if zoned and self.window and self.window.whole_days:
            times, zoned = pc.local_timestamp(times), False
        stamps = times.to_numpy()
        if window := self.window:
            if pa.types.is_duration(distinct.type) and window.unit == "us":
                window = Window(window.width / 1e6)
            numbers, inverse = np.unique(window.numbers(stamps), return_inverse=True)
            self._refuse_many(len(numbers))
            codes = inverse.astype(np.int32).take(codes)
            labels = window.starts(numbers)
        elif stamps.dtype.kind == "M":
            labels = stamps.astype("M8[us]").tolist()
        else:
            labels = [time if time % 1 else int(time) for time in stamps.tolist()]
        return codes, [t.replace(tzinfo=UTC) for t in labels] if zoned else labels

    def _parsed(self, column: Column) -> Any:
        """Return the values as int64, float64, time stamps or text."""
        values, kind = column.values, column.values.type
        if pa.types.is_timestamp(kind):
            return values
        if pa.types.is_date(kind):
            return values.cast(pa.timestamp("us"))
        if pa.types.is_duration(kind):
            return seconds(values)
        if self.time_format is not None:
            return _formatted_dates(column, [self.time_format])
        if pa.types.is_integer(kind):
            return values.cast(pa.int64())
        if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
            # Through text, so that a float32 0.7 stays 0.7.
            return _numbers(column._replace(values=values.cast(pa.string())))
        column = column._replace(values=values.cast(pa.large_string()))
        if (self.axis != "layer" and not self.order) or self.window:
            column = column.with_points()
            if column.all_match(_SPELLED) and not column.all_match(_DATE):
                return _spelled_dates(column)
            for pattern, parse in (
                (_NUMBER, _numbers),
                (_DATE, _dates),
                (_SPELLED, _spelled_dates),
            ):
                if (fits := column.matches(pattern)).any():
                    example = column.values[int(np.argmax(fits))].as_py()
                    column.refuse(~fits, f"is not a time like {example}: correct it")
                    return parse(column)
        if self.window:
            raise column.error(0, f"cannot be put in a window: {_SPELLING}")
        return column.values

    def check(self, labels: Sequence[Any]) -> None:
        """Raise if the distinct `labels` are too many, or not of one kind."""
        kinds = {_kind(label): label for label in labels}
        if len(kinds) > 1:
            mixed = " and ".join(f"{kind} ({label})" for kind, label in kinds.items())
            raise ValueError(f"the {self.axis} column mixes {mixed}: use one kind")
        raw = self.axis == "time" and not self.window and "text" not in kinds
        if raw and len(labels) > MAX_RAW_TIMES:
            raise ValueError(
                f"the table has over {MAX_RAW_TIMES:,} distinct times, and each would "
                "be a snapshot: group them with a window, such as "
                f"{suggest_window(min(labels), max(labels))}"
            )
        self._refuse_many(len(labels))

    def _refuse_many(self, count: int) -> None:
        refuse_above(MAX_SNAPSHOTS, count, "snapshots", "use a wider window")

    def in_order(self, labels: list[Any]) -> tuple[list[int], list[Any]]:
        """Return the positions of `labels` in time order, and the labels to show."""
        if not isinstance(labels[0], str):
            return canonical_order(labels), labels
        key = self.order.index if self.order else calendar_key(labels)
        if key:
            return sorted(range(len(labels)), key=lambda at: key(labels[at])), labels
        words = not any(map(str.isdigit, "".join(labels)))
        unordered = self.axis == "layer" or (self.axis == "snapshot" and words)
        if not (unordered or ordered_in_time(labels)):
            raise ValueError(
                f"the order of {', '.join(map(repr, labels[:3]))} is not clear: "
                f"{_SPELLING}; if they have no order, name the column as the layer"
            )
        order = sorted(range(len(labels)), key=lambda at: natural_key(labels[at]))
        if all(label.isdecimal() and str(int(label)) == label for label in labels):
            return order, list(map(int, labels))
        return order, labels


def _kind(label: Any) -> str:
    if isinstance(label, datetime):
        return "dates with a time zone" if label.tzinfo else "dates"
    return "text" if isinstance(label, str) else "numbers"


def _numbers(column: Column) -> Any:
    if (whole := try_cast(column.values, pa.int64())) is not None:
        return whole
    numbers = column.values.cast(pa.float64())
    column.refuse(~flags(pc.is_finite(numbers)), "is not a finite time: correct it")
    return numbers


def _dates(column: Column) -> Any:
    text = pc.replace_substring_regex(column.values, _DATE, r"\1-\2-\3")
    zone = "UTC" if try_cast(text[:1], pa.timestamp("ns", "UTC")) is not None else None
    # Microseconds reach all years, and nanoseconds take all decimals.
    for unit in ("us", "ns"):
        if (dates := try_cast(text, pa.timestamp(unit, zone))) is not None:
            return dates
    if column.all_match(r"(?i)(m|utc|gmt| [-+]\d+| \d:\d\d(:\d\d)?)$"):
        return _spelled_dates(column)
    raise column.error(
        first_misfit(text, pa.timestamp("ns", zone)),
        f"is no date, or only some dates have a time zone: {_SPELLING}",
    )


def _spelled_dates(column: Column) -> Any:
    """Read dates in the formats that pandas guesses, with the day first and without."""
    guess = require("pandas.tseries.api", "tables").guess_datetime_format
    texts = column.values[:: len(column.values) // 20 + 1].to_pylist()
    with warnings.catch_warnings(action="ignore"):
        formats = {guess(text, first) for text in texts for first in (False, True)}
    formats = {x for x in formats if x and not x.startswith("%Y" + x[2] + "%d")}
    return _formatted_dates(column, sorted(formats))


def _formatted_dates(column: Column, formats: list[str]) -> Any:
    """Return the dates, if the `formats` that read them all agree."""
    # Arrow's own strptime would turn 31 February into a day in March.
    parse = require("pandas", "tables").to_datetime
    texts = column.values.cast(pa.large_string()).to_pylist()
    found = [
        parse(texts, format=x, errors="coerce", utc="%z" in x.lower()) for x in formats
    ]
    if not found:
        raise column.error(0, f"is no date that can be read one way: {_SPELLING}")
    dates, *others = sorted(found, key=lambda x: x.isna().sum())
    column.refuse(dates.isna(), f"is not a date in the format {' or '.join(formats)}")
    for other in (x for x in others if not x.hasnans):
        column.refuse(
            other != dates,
            f"could be read two ways: give time_format, {' or '.join(formats)}",
        )
    return pa.array(dates)
