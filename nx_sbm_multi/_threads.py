"""Threads for NumPy and SciPy calls that release the GIL."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from typing import Any

# Below this many array elements, starting threads costs more than they save.
MIN_THREADED_SIZE = 1_000_000


def thread_map[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], size: int
) -> list[Result]:
    """Apply `function` to each item, on threads if `size` elements repay them.

    Callers cut their work by its size and never by the core count, so results
    are the same on every machine. No pool outlives the call, so forking is safe.
    """
    workers = (
        min(len(items), os.process_cpu_count() or 1) if size >= MIN_THREADED_SIZE else 1
    )
    if workers < 2:
        return [function(item) for item in items]
    with ThreadPoolExecutor(workers) as pool:
        return list(pool.map(function, items))


def halves(length: int, size: int) -> list[slice]:
    """Cut ``range(length)`` in two if `size` elements repay two threads."""
    if size < MIN_THREADED_SIZE:
        return [slice(0, length)]
    return [slice(0, length // 2), slice(length // 2, length)]


@contextmanager
def helper_thread(needed: bool) -> Iterator[Any]:
    """Yield an executor with one thread, which ends with the block, if `needed`."""
    with ThreadPoolExecutor(1) if needed else nullcontext() as executor:
        yield executor
