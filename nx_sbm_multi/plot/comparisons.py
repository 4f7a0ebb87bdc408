"""The picture of a `Comparison`."""

from typing import Any

import numpy as np

from nx_sbm_multi._wording import time_texts
from nx_sbm_multi.plot import style
lazy from nx_sbm_multi.comparison import Comparison


def distances(comparison: Comparison, *, ax: Any = None) -> Any:
    """Draw the distances between snapshots, by cluster; a star marks an outlier."""
    ax = style.prepare(ax, "Distances between snapshots")
    order, m = np.argsort(comparison.clusters, kind="stable"), len(comparison.clusters)
    cells = np.ma.masked_where(
        np.eye(m, dtype=bool), comparison.distances[np.ix_(order, order)]
    )
    # A scale that reaches well past chance keeps noise from looking like a pattern.
    lowest, highest = min(cells.min(), 1), max(cells.max(), 1.5)
    shades = style.seaborn().color_palette("rocket", as_cmap=True)
    image = ax.imshow(
        cells,
        cmap=shades,
        vmin=lowest,
        vmax=highest,
        extent=(0, m, m, 0),
        interpolation="nearest",
    )
    ax.figure.colorbar(image, ax=ax, label="distance; about 1 by chance")
    style.frame_groups(ax, np.sort(comparison.clusters))
    names = time_texts(comparison.fit.times)
    names = [f"{x} *" if t in comparison.outliers else x for t, x in enumerate(names)]
    style.name_rows(ax, names, order)
    ax.set(
        xticks=[], xlabel=f"{m:,} snapshots" + "; * outlier" * bool(comparison.outliers)
    )
    return ax
