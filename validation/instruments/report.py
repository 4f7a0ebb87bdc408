"""Writing tables and figures."""

from pathlib import Path

import pandas as pd

from validation.instruments.figures import PAPER_FIGURES, summarise

OUTPUT = Path(__file__).parents[1] / "output"


def write_paper_grid(samples, directory):
    """Write a row for each cell of the paper's grid, and the paper's figures."""
    cells = summarise(samples)
    write_table(cells, directory / "cells.csv")
    for draw in PAPER_FIGURES:
        write_figure(draw, cells, directory)


def write_table(rows, path):
    """Write a tidy CSV file, with the digits that sampling can support."""
    path.parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(rows).to_csv(path, index=False, float_format="%.5g")


def write_figure(draw, data, directory):
    """Save ``draw(data)`` under the function's name."""
    draw(data).savefig(directory / f"{draw.__name__}.png", dpi=85)
