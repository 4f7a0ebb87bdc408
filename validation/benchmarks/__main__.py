"""Print each target beside its measured value; the status is 1 if any is missed."""

import argparse
import sys
import time
import warnings
from importlib import import_module
from pathlib import Path

import nx_sbm_multi as sbm
from validation.benchmarks import report

# Memory is measured first, while this process is still small.
WITH_TARGETS = [
    "reading",
    "formats",
    "stress",
    "speed",
    "communities",
    "accuracy",
    "sweep",
    "edges",
    "real",
    "trust",
    "extras",
    "dynamic",
    "survey",
]


def main():
    parser = argparse.ArgumentParser(prog="tox -e bench --", description=__doc__)
    parser.add_argument(
        "data", nargs="?", type=Path, help="the folder of real networks"
    )
    parser.add_argument("--only", nargs="+", choices=WITH_TARGETS, default=WITH_TARGETS)
    parser.add_argument(
        "--first-seed", type=int, default=1000, help="where the sweep's seeds start"
    )
    options = parser.parse_args()
    if options.data and not options.data.is_dir():
        parser.error(f"{options.data} is not a folder")
    warnings.simplefilter("ignore", sbm.NoStructureWarning)
    for name in options.only:
        print(f"\n## {name}, at {time.strftime('%H:%M')}", flush=True)
        part = import_module(f"validation.benchmarks.{name}")
        if name == "sweep":
            part.main(options.first_seed)
        elif name in ("edges", "trust", "extras"):
            part.main(options.data)
        elif name != "real":
            part.main()
        elif options.data:
            part.main(options.data)
        else:
            print("\nThe real networks were skipped: pass their folder.")
    print(
        "\nMissed: " + "; ".join(report.missed)
        if report.missed
        else "\nNo target was missed."
    )
    sys.exit(bool(report.missed))


if __name__ == "__main__":
    main()
