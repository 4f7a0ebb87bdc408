"""Run the checks under other base seeds, and estimate how often one fails by chance."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtr

from validation.instruments.report import OUTPUT

BASE_SEEDS = range(1, 11)
CLAIMS = Path(__file__).parent / "claims" / "test_claims.py"


def main():
    """Return the number of base seeds under which some check fails."""
    command = [sys.executable, "-m", "pytest", "-q", CLAIMS, "--base-seed"]
    failed = [s for s in BASE_SEEDS if subprocess.run([*command, str(s)]).returncode]
    tables = [pd.read_csv(OUTPUT / f"seed-{s}" / "findings.csv") for s in BASE_SEEDS]
    print(f"Failed under {len(failed)} of {len(BASE_SEEDS)} base seeds: {failed}")
    print(f"Estimated chance that a run fails: {chance_of_failure(tables):.2%}")
    return len(failed)


def chance_of_failure(tables):
    """Add up each check's chance of failing, taking its margin to be normal."""
    margins = np.array([_margins(table) for table in tables])
    spread = np.maximum(margins.std(axis=0, ddof=1), np.finfo(float).eps)
    return min(ndtr(-margins.mean(axis=0) / spread).sum(), 1)


def _margins(table):
    inside = np.minimum(table.low - table.least, table.most - table.high)
    outside = np.maximum(table.least - table.high, table.low - table.most)
    return np.where(table.control.isna(), inside, outside)


if __name__ == "__main__":
    raise SystemExit(main())
