"""Redraw the figures of docs/school.md: python docs/figures/school.py FILE"""

import sys
from datetime import datetime, timedelta
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

import nx_sbm_multi as sbm

# The times are seconds from this midnight.
START = datetime(2009, 10, 1)


def save(name, size, *panels):
    figure = Figure(figsize=size, layout="constrained")
    for draw, ax in zip(
        panels, figure.subplots(1, len(panels), squeeze=False)[0], strict=True
    ):
        draw(ax)
    figure.savefig(Path(__file__).with_name(name), dpi=80)


def main(path):
    names = ["time", "source", "target", "first", "second"]
    log = pd.read_csv(path, sep=r"\s+", names=names, dtype=str)
    classes = dict(
        zip([*log.source, *log.target], [*log["first"], *log["second"]], strict=True)
    )
    log["time"] = START + log.time.astype(int) * timedelta(seconds=1)

    hours = sbm.Snapshots.from_edgelist(log, window="1h")
    fit = sbm.fit(hours)
    print(fit)
    for level in fit.hierarchy:
        print(
            pd.crosstab(
                pd.Series(classes, name="class"), pd.Series(level, name="community")
            ).T
        )
    save(
        "school_classes.png",
        (11, 4.6),
        lambda ax: sbm.plot.matrix(hours, fit, ax=ax),
        lambda ax: sbm.plot.network(hours, fit, ax=ax),
    )

    timeline = sbm.track(sbm.Snapshots.from_edgelist(log, window="20min"))
    print(
        timeline,
        *timeline.to_pandas("regimes").query("change > 0").to_numpy(),
        sep="\n",
    )
    save(
        "school_day.png",
        (11, 4.6),
        lambda ax: sbm.plot.membership(timeline, order=classes, ax=ax),
    )

    comparison = sbm.compare(hours, [time.day for time in hours.times])
    print(
        comparison,
        comparison.clusters,
        comparison.outliers,
        len(comparison.differing_pairs),
        len(comparison.differing_nodes),
    )
    save(
        "school_hours.png", (6.5, 4.6), lambda ax: sbm.plot.distances(comparison, ax=ax)
    )


if __name__ == "__main__":
    main(sys.argv[1])
