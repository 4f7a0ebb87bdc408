"""The running sum behind averages and tables: bounded in memory, and linear in time."""

from collections.abc import Callable, Iterable


def gathered[Part](
    parts: Iterable[Part],
    size: Callable[[Part], int],
    summed: Callable[[list[Part]], Part],
    least: int,
    factor: int,
) -> list[Part]:
    """Return parts with the same sum as `parts`.

    Those that wait are `summed` whenever their `size` passes `least`, and `factor`
    times that of the largest.
    """
    waiting: list[Part] = []
    backlog = largest = 0
    for part in parts:
        if backlog > max(least, factor * largest):
            waiting = [summed(waiting)]
            backlog, largest = 0, size(waiting[0])
        waiting.append(part)
        backlog, largest = backlog + size(part), max(largest, size(part))
    return waiting
