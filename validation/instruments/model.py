"""One setting of the paper's model, and seeded samples from it."""

from typing import NamedTuple

import numpy as np

from nx_sbm_multi import sample_snapshots


class Cell(NamedTuple):
    """`m` snapshots of two blocks of `n` nodes, joined at a/n inside and b/n across."""

    n: int
    a: float
    b: float
    m: int

    @property
    def blocks(self):
        """The true block of each node."""
        return np.repeat([0, 1], self.n)

    @property
    def expected_space(self):
        """W_E, as the rows u1 and u2."""
        return np.array([np.ones(2 * self.n), 1 - 2 * self.blocks]) / np.sqrt(
            2 * self.n
        )

    def rng(self, base_seed, seed):
        """Return an independent stream for each cell and seed."""
        rates = np.array([self.a, self.b], np.float64).view(np.uint64).tolist()
        return np.random.default_rng([base_seed, seed, self.n, self.m, *rates])

    def sample(self, rng):
        """Return the `m` snapshots."""
        p = np.array([[self.a, self.b], [self.b, self.a]]) / self.n
        return sample_snapshots([self.n] * 2, p, self.m, seed=rng, compact=True)[0]


def paper_cell(n, m):
    """Return the cell with the paper's rates, a = 0.06 n and b = 0.04 n."""
    return Cell(n, 6 * n / 100, 4 * n / 100, m)


def strength(cells):
    """Return m(a − b)²/(a + b), for a `Cell` or for the rows of a table."""
    return cells.m * (cells.a - cells.b) ** 2 / (cells.a + cells.b)


def predicted(function, table):
    """Return a function of `theory` at each row of a table."""
    cells = list(table[list(Cell._fields)].itertuples(index=False))
    values = {cell: function(*cell) for cell in set(cells)}
    return np.array([values[cell] for cell in cells])
