"""Where the checks sample: each design maps cells to their number of seeds."""

from itertools import product
from math import ceil, floor

from scipy.special import ndtri

from nx_sbm_multi import theory
from validation.instruments.model import Cell, paper_cell

PAPER_CELLS = [
    paper_cell(n, m) for n, m in product([100, 250, 500, 750, 1000], range(1, 10))
]


def by_nodes(cells, nodes):
    """Give each cell the seeds that add up to `nodes`: small graphs vary more."""
    return {cell: ceil(nodes / (2 * cell.n)) for cell in cells}


def grid(sizes, rates, snapshots, nodes):
    """Return every combination of n, (a, b) and m."""
    combinations = product(sizes, rates, snapshots)
    return by_nodes([Cell(n, a, b, m) for n, (a, b), m in combinations], nodes)


SHORT_PAPER = by_nodes(PAPER_CELLS, 40_000)

# In these, unlike in the paper, a and b vary apart from n.
VARIED = grid(
    [400, 1200], [(9, 3), (12, 6), (20, 14), (36, 26)], [1, 2, 3, 5, 8], 40_000
)
SMALL_VARIED = {cell: seeds for cell, seeds in VARIED.items() if cell.n == 400}
# A mean error within 15% in every cell takes more seeds than a slope does.
WELL_SAMPLED = {cell: 3 * seeds for cell, seeds in VARIED.items()}
SINGLE = grid(
    [500, 1500], [(20, 11), (42, 26), (20, 8), (36, 16), (26, 9), (40, 16)], [1], 60_000
)
DEGREES = grid([1500], [(16, 4), (20, 16), (40, 10), (45, 35)], [1, 4], 15_000)
SINGLE_DEGREES = {cell: seeds for cell, seeds in DEGREES.items() if cell.m == 1}
LOWER_BOUND = grid([1000], [(12, 6), (3, 0.3), (60, 40)], [1, 2], 20_000)

ISOLATED = grid([5000], [(1, 0.01), (0.8, 0.02), (1.2, 0.05)], [4], 150_000)

# From n = 3000, since below it the factor 1 − a/n alone makes ‖M‖ grow with n.
HIGH_DEGREE = grid([3000, 10_000, 30_000], [(20, 10)], [1], 240_000)
LOW_DEGREE = {
    Cell(n, 2, 0.5, 1): seeds for n, seeds in [(500, 60), (5000, 24), (50_000, 10)]
}

CLEAR = grid([1000], [(60, 40), (20, 6), (8, 1)], [1], 80_000)
NEAR_THRESHOLD = grid([20_000], [(4, 1)], [1], 800_000)
FOR_ONE_HUB = grid([5000], [(12, 2)], [1], 50_000)

GROWING_M = grid([3000], [(5, 2)], [2, 4, 6], 900_000)


def around_exact_recovery(factor):
    """Return cells with `factor` times the threshold's m, rounded away from it."""
    rounded = ceil if factor > 1 else floor
    models = [(1000, 60, 40), (500, 12, 6), (2000, 3, 0.5)]
    return {
        Cell(*model, rounded(factor * theory.exact_recovery_threshold(*model))): 40
        for model in models
    }


# Requests to `snapshots_needed`, as (n, a, b, error). None was used to fit `theory`.
REQUESTS = [
    (*model, error)
    for model, error in product(
        [
            (20, 3, 1),
            (100, 6, 4),
            (60, 40, 30),
            (2000, 0.5, 0.0),
            (2000, 2, 0.5),
            (3000, 0.3, 0.1),
            (20_000, 0.4, 0.04),
        ],
        [0.3, 0.1, 0.01],
    )
]


def planned(planner):
    """Return the cell that `planner` picks for each request, and the error promised."""
    # Of requests that share a cell, the last and strictest stands.
    return {Cell(*request[:3], planner(*request)): request[3] for request in REQUESTS}


def half_of_needed(n, a, b, error):
    """Plan for half the snapshots that `theory` asks for."""
    return max(theory.snapshots_needed(n, a, b, error) // 2, 1)


def gaussian_plan(n, a, b, error):
    """Plan by Φ(−√(snr − 1)) alone, which knows nothing of hubs."""
    return ceil((1 + ndtri(error) ** 2) * theory.detection_threshold(n, a, b))
