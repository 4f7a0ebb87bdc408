"""Run the paper's full grid, check the theorems on it, and redraw its figures."""

import argparse
import shutil
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from joblib import parallel_config
lazy from distributed import Client

from validation.claims.checks import THEOREMS
from validation.claims.designs import PAPER_CELLS
from validation.instruments import trials
from validation.instruments.laboratory import as_row
from validation.instruments.report import OUTPUT, write_paper_grid, write_table
from validation.instruments.sweep import sweep

# With fewer, no cell has enough wrong nodes for the fits of log(2/γ).
MIN_SEEDS = 10


def main(arguments=None):
    """Return 0 if every claim holds, and 1 if not."""
    options = _parse(arguments)
    design = dict.fromkeys(PAPER_CELLS, options.seeds)
    store = options.output / "unfinished"
    with workers(options.jobs, options.scheduler):
        samples = sweep(trials.plain, design, options.base_seed, store=store)
    write_table(samples, options.output / "samples.csv")
    findings = pd.DataFrame(as_row(c.claim, c.measure(samples)) for c in THEOREMS)
    findings = findings.drop(columns="control")
    write_table(findings, options.output / "findings.csv")
    write_paper_grid(samples, options.output)
    # A finished run leaves nothing to resume, so the next one measures today's code.
    shutil.rmtree(store)
    print(findings.round(3).to_string(index=False))
    print(f"Tables and figures are in {options.output}")
    return int(not findings.passed.all())


@contextmanager
def workers(jobs=-1, scheduler=None):
    """Run sweeps in `jobs` local processes, or on the Dask cluster at `scheduler`."""
    if scheduler is None:
        with parallel_config("loky", n_jobs=jobs, inner_max_num_threads=1):
            yield
        return

    with Client(scheduler), parallel_config("dask", n_jobs=-1):
        yield


def _parse(arguments):
    parser = argparse.ArgumentParser("tox -e paper --", description=__doc__)
    add = parser.add_argument
    add("--seeds", type=int, default=500, help="samples in each cell (500)")
    add("--base-seed", type=int, default=0, help="picks another set of samples (0)")
    add("--jobs", type=int, default=-1, help="local processes (one for each core)")
    add("--scheduler", metavar="ADDRESS", help="use this Dask cluster instead")
    add("--output", type=Path, default=OUTPUT / "paper", help="where to write")
    options = parser.parse_args(arguments)
    if options.seeds < MIN_SEEDS:
        parser.error(f"--seeds must be at least {MIN_SEEDS}")
    if options.base_seed < 0:
        parser.error("--base-seed must not be negative")
    return options


if __name__ == "__main__":
    raise SystemExit(main())
