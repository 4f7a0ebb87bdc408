"""Timing, memory, and Markdown tables that keep count of the targets missed."""

import gc
import resource
import sys
import time
import tracemalloc
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

from threadpoolctl import threadpool_limits

lazy from nx_sbm_multi import NoStructureWarning

missed = []


def timed(function, budget=2.0, most=200):
    """Return the least seconds of the calls that fit in `budget`, and the result."""
    times = []
    while len(times) < most and (
        sum(times) < budget or (len(times) < 2 and sum(times) < 5 * budget)
    ):
        gc.collect(1)
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return min(times), result


def traced_peak(function):
    """Return the most MiB that a call holds at once, beyond what was there."""
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def _measure(function, arguments, keep):
    start = time.perf_counter()
    result = function(*arguments)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return (
        seconds,
        peak / (2**20 if sys.platform == "darwin" else 2**10),
        keep and result,
    )


def measure_apart(function, *arguments, keep=False):
    """Run a call in a new process: its seconds, peak MiB and, if `keep`, result."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_measure, function, arguments, keep).result()


def _in_worker(function, item):
    warnings.simplefilter("ignore", NoStructureWarning)
    # With every core busy, the threads of BLAS would only wait for each other.
    with threadpool_limits(1):
        return function(item)


def each(function, items):
    """Return the results of calls that are not timed, from a process on each core."""
    with ProcessPoolExecutor() as pool:
        return list(pool.map(partial(_in_worker, function), items))


def table(title, *columns):
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def target(name, text, met):
    """Return `text`, marked and recorded if the target is not met."""
    if not met:
        missed.append(name)
    return text if met else f"**{text} MISSED**"


def duration(seconds):
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"
