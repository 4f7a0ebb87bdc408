"""Means over seeds, fits to them, and bootstrap confidence intervals.

An array of draws has the measured values in row 0, and one resample in each later row.
"""

import numpy as np
import pandas as pd

from validation.instruments.model import Cell

CELL = list(Cell._fields)
RESAMPLES = 2000
CONFIDENCE = 0.99


def cell_means(samples, column):
    """Return the cells, and draws of each one's mean, with a column for each cell.

    Seeds are resampled within a cell, and alike for every `column`, so that
    differences between columns are paired.
    """
    rng = np.random.default_rng(0)
    cells, draws = [], []
    for cell, group in samples.groupby(CELL):
        values = group[column].to_numpy()
        picks = rng.integers(len(values), size=(1 + RESAMPLES, len(values)))
        picks[0] = range(len(values))
        cells.append((*cell, len(values)))
        draws.append(values[picks].mean(axis=1))
    return pd.DataFrame(cells, columns=[*CELL, "seeds"]), np.transpose(draws)


def slope(x, draws, groups=None):
    """Return draws of the least-squares slope, with an intercept for each group."""
    centred = x - (x.groupby(groups).transform("mean") if groups else x.mean())
    return draws @ centred.to_numpy() / (centred**2).sum()


def interval(draws):
    """Return the ends of the confidence interval."""
    tail = (1 - CONFIDENCE) / 2
    return np.quantile(draws[1:], [tail, 1 - tail])
