"""A measured figure, and the range in which a claim puts it."""

from dataclasses import dataclass
from math import inf

from validation.instruments.bootstrap import interval


@dataclass(frozen=True)
class Finding:
    """`low` and `high` are a confidence interval, or `value` for a worst case."""

    figure: str
    value: float
    low: float
    high: float
    least: float
    most: float

    @property
    def holds(self):
        """Whether the whole interval is in the claimed range."""
        return self.least <= self.low and self.high <= self.most

    @property
    def refuted(self):
        """Whether the whole interval is outside it; a wide interval is neither."""
        return self.high < self.least or self.low > self.most


def observed(figure, value, least=-inf, most=inf):
    """Return a finding about the samples themselves."""
    return Finding(figure, *[float(value)] * 3, least, most)


def estimated(figure, draws, least=-inf, most=inf):
    """Return a finding with the confidence interval of `draws`."""
    return Finding(figure, *map(float, [draws[0], *interval(draws)]), least, most)
