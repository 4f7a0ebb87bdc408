"""Each claim holds, and each control refutes it."""

import pytest

from validation.claims.checks import CHECKS, SHORT_PAPER, VARIED
from validation.claims.theorems import measurable
from validation.instruments import trials
from validation.instruments.figures import PAPER_FIGURES, one_curve, summarise
from validation.instruments.laboratory import Experiment
from validation.instruments.report import write_figure, write_paper_grid


def name(value):
    if isinstance(value, str):
        return value
    return f"{value.claim}: {getattr(value.measure, 'func', value.measure).__name__}"


@pytest.mark.parametrize("check", CHECKS, ids=name)
def test_claim_holds(laboratory, check):
    finding = laboratory.find(check)
    assert finding.holds, finding


@pytest.mark.parametrize(
    ("check", "control"),
    [(check, control) for check in CHECKS for control in check.controls],
    ids=name,
)
def test_control_trips_the_check(laboratory, check, control):
    finding = laboratory.find(check, control)
    assert finding.refuted, finding


def test_figures_are_drawn(laboratory, output):
    write_paper_grid(laboratory.samples(SHORT_PAPER), output)
    varied = measurable(laboratory.samples(Experiment(trials.plain, VARIED)))
    write_figure(one_curve, summarise(varied), output)
    for draw in [*PAPER_FIGURES, one_curve]:
        assert (output / f"{draw.__name__}.png").stat().st_size > 10_000
