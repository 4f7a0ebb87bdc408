"""Names in files: the order in time of snapshots, and the nodes of two sides."""

import re
from collections.abc import Callable, Sequence
from typing import Any

_DIGITS = re.compile(r"([0-9]+)")
# Dates that do not start with the year, which sorting would put out of order.
_YEAR_LAST = re.compile(
    r"(?<![0-9])(?<![0-9][-/._])([0-9]{1,2}[-/._]){1,2}(19|20)[0-9]{2}(?![0-9])"
    r"|(?<![a-z])(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
    r"(uary|ruary|ch|il|e|y|ust|tember|ober|ember)?(?![a-z])",
    re.IGNORECASE,
)
_MONTHS = (
    "january february march april may june july august september october november "
    "december"
)
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_LARGEST_UNIT_FIRST = re.compile(r"\D*[0-9]{4}(?![0-9])|[0-9]+(:[0-9]{2})+$")


def natural_key(label: str) -> tuple[list[int | str], str]:
    """Sort text with its numbers by value: ``day2`` before ``day10``."""
    pieces = _DIGITS.split(label)
    return [int(p) if at % 2 else p.casefold() for at, p in enumerate(pieces)], label


def numbered(labels: Sequence[str]) -> bool:
    """Tell whether `labels` differ in numbers that `natural_key` can sort them by."""
    numbers = {tuple(_DIGITS.findall(label)) for label in labels}
    return len(numbers) > 1 and not any(map(_YEAR_LAST.search, labels))


def ordered_in_time(labels: Sequence[str]) -> bool:
    """Tell whether `natural_key` surely puts `labels` in time order."""
    pieces = [_DIGITS.split(label.casefold()) for label in labels]
    if len({tuple(piece[::2]) for piece in pieces}) > 1:
        return False
    if all(map(_LARGEST_UNIT_FIRST.match, labels)):
        return True
    # The digits after a decimal mark do not sort as whole numbers.
    if any(len(piece) == 5 and piece[2] in ".," for piece in pieces):
        return False
    return sum(len(set(place)) > 1 for place in zip(*pieces, strict=True)) <= 1


def calendar_key(labels: Sequence[str]) -> Callable[[str], int] | None:
    """Return the order of `labels` if all are English months, or all weekdays."""
    for names in (_MONTHS, _WEEKDAYS):
        ranks = {
            x: at
            for at, name in enumerate(names.split())
            for x in (name, name[:3], name[:4])
        }
        if all(label.casefold().rstrip(".") in ranks for label in labels):
            return {x: ranks[x.casefold().rstrip(".")] for x in labels}.__getitem__
    return None


def sided_names(sources: list[Any], targets: list[Any]) -> tuple[list[Any], list[Any]]:
    """Return the names of two sides; if any is on both, as ``("source", name)``, …"""
    if set(sources).isdisjoint(targets):
        return sources, targets
    return [("source", x) for x in sources], [("target", x) for x in targets]
