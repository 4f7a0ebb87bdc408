"""Every check: a claim, its experiment, and the controls that must trip it."""

from functools import partial

from nx_sbm_multi import theory
from validation.claims import (
    beyond,
    designs,
    package,
    recovery,
    simplification,
    theorems,
)
from validation.instruments import faults, trials
from validation.instruments.laboratory import Check, Experiment

CONTROLS = {
    "copies": partial(trials.plain, matrix=faults.copies),
    "sum": partial(trials.plain, matrix=faults.summed),
    "one hub": partial(trials.plain, matrix=faults.one_hub),
    "nodes cut off": partial(trials.plain_error, matrix=faults.cut_off),
    "wrong eigenvector": partial(
        trials.plain_error, eigenspace=faults.wrong_eigenvector
    ),
    "wrong split": faults.wrong_split,
    "extra snapshots": partial(trials.plain_error, matrix=faults.extra_snapshots),
}


def check(claim, measure, design, *controls, trial=trials.plain):
    """Return a check whose controls are faulty trials on the same cells."""
    # The smaller half of the largest design is enough to trip a check.
    cells = designs.SMALL_VARIED if design.keys() == designs.VARIED.keys() else design
    faulty = {name: Experiment(CONTROLS[name], cells) for name in controls}
    return Check(claim, measure, Experiment(trial, design), faulty)


def with_extra_snapshots(claim, measure, trial, design):
    """Return a check of a limit, which a trial with more data than it admits breaks."""
    cheat = Experiment(partial(trial, matrix=faults.extra_snapshots), design)
    return Check(claim, measure, Experiment(trial, design), {"extra snapshots": cheat})


def plan(planner):
    """Return the experiment that samples as many snapshots as `planner` says."""
    promised = designs.planned(planner)
    seeds = {cell: max(4, 60_000 // (cell.n + 100)) for cell in promised}
    return Experiment(trials.plain_error, seeds, promised)


VARIED, SINGLE = designs.VARIED, designs.SINGLE
WRONG = "wrong eigenvector"

# These apply to any grid in which m varies, so they run on the paper's too.
THEOREMS = [
    check("Theorem 9", theorems.norm_bound, VARIED, "copies", "sum"),
    check("Theorem 9", theorems.norm_in_m, VARIED, "copies", "sum"),
    check("Theorem 10", theorems.subspace_bound, VARIED, "copies", WRONG),
    check("Theorem 10", theorems.subspace_in_m, VARIED, "copies", WRONG),
    check("Theorem 11", theorems.vector_bound, VARIED, "copies", WRONG),
    check("Theorem 11", theorems.vector_in_m, VARIED, "copies", WRONG),
    check("Theorem 7", theorems.angle_error_bound, VARIED, "wrong split"),
    check("Theorem 7", theorems.angle_in_error, VARIED, WRONG),
    check("Theorem 3", theorems.error_bound, VARIED, "copies", WRONG),
    check("Theorem 3", theorems.error_slope, VARIED, "copies", WRONG),
    check("Theorem 3", theorems.error_straight, VARIED, "nodes cut off"),
    check("Theorem 3", theorems.error_one_curve, VARIED, "copies"),
    check("theory", package.norm_predicted, VARIED, "copies", "sum"),
    check("theory", package.angle_predicted, VARIED, "copies", WRONG),
    check(
        "theory",
        package.error_predicted,
        designs.WELL_SAMPLED,
        "copies",
        WRONG,
        trial=trials.plain_error,
    ),
]
SHORT_PAPER = Experiment(trials.plain, designs.SHORT_PAPER)
ON_PAPER_GRID = [
    Check(f"{each.claim}, paper's grid", each.measure, SHORT_PAPER, {})
    for each in THEOREMS
]

IN_A_AND_B = [
    check("Theorem 9", theorems.norm_in_degree, designs.DEGREES, "one hub"),
    check("Theorem 4", theorems.norm_bound, SINGLE, "one hub"),
    check("Theorem 4", theorems.norm_in_degree, designs.SINGLE_DEGREES, "one hub"),
    check("Theorem 5", theorems.subspace_bound, SINGLE, WRONG),
    check("Theorem 5", theorems.subspace_in_strength, SINGLE, WRONG),
    check("Theorem 6", theorems.vector_bound, SINGLE, WRONG),
    check("Theorems 2 and 8", theorems.error_bound, SINGLE, WRONG),
    check("Theorems 2 and 8", theorems.error_slope, SINGLE, WRONG),
]

ISOLATED = trials.isolated, designs.ISOLATED
LIMITS = [
    with_extra_snapshots(
        "Lower bound", recovery.lower_bound, trials.informed, designs.LOWER_BOUND
    ),
    check(
        "Exact recovery",
        recovery.mostly_exact,
        designs.around_exact_recovery(2),
        "copies",
        trial=trials.plain_error,
    ),
    check(
        "Exact recovery",
        recovery.seldom_exact,
        designs.around_exact_recovery(1 / 2),
        "extra snapshots",
        trial=trials.plain_error,
    ),
    with_extra_snapshots("Isolated nodes", recovery.isolated_floor, *ISOLATED),
    with_extra_snapshots("Isolated nodes", recovery.isolated_are_guesses, *ISOLATED),
]

CLEAR = Experiment(trials.predecessor, designs.CLEAR)
NEAR_THRESHOLD = Experiment(trials.predecessor, designs.NEAR_THRESHOLD)
ONE_HUB = Experiment(
    partial(trials.predecessor, matrix=faults.one_hub), designs.FOR_ONE_HUB
)
HIGH_DEGREE = Experiment(trials.norm, designs.HIGH_DEGREE)
LOW_DEGREE = Experiment(trials.norm, designs.LOW_DEGREE)
TRIMMED = Experiment(partial(trials.norm, trim=trials.TIGHT_TRIM), designs.LOW_DEGREE)

SIDE_CLAIMS = [
    Check(
        "Dropping both steps",
        partial(simplification.no_worse_than, "published"),
        CLEAR,
        {"one hub": ONE_HUB},
    ),
    Check(
        "Dropping the correction",
        partial(simplification.beaten_by, "corrected"),
        CLEAR,
        {"wrong labels": Experiment(faults.blind_correction, designs.CLEAR)},
    ),
    Check(
        "Dropping the trimming",
        partial(simplification.beaten_by, "trimmed"),
        NEAR_THRESHOLD,
        {"wrong limit": Experiment(faults.trimmed_at_the_mean, designs.NEAR_THRESHOLD)},
    ),
    Check(
        "Untrimmed, high degree",
        simplification.norm_flat_in_n,
        HIGH_DEGREE,
        {"low degree": LOW_DEGREE},
    ),
    Check(
        "Untrimmed, low degree",
        simplification.norm_grows_with_n,
        LOW_DEGREE,
        {"high degree": HIGH_DEGREE},
    ),
    Check(
        "Untrimmed, low degree",
        simplification.norm_breaks_bound,
        LOW_DEGREE,
        {"trimmed": TRIMMED},
    ),
]

NEEDED = plan(theory.snapshots_needed)
PROMISES = [
    Check(
        "snapshots_needed",
        package.error_reached,
        NEEDED,
        {"Gaussian formula": plan(designs.gaussian_plan)},
    ),
    Check(
        "Half of snapshots_needed",
        package.error_missed,
        plan(designs.half_of_needed),
        {"all of them": NEEDED},
    ),
    Check(
        "Default method",
        package.default_exponent,
        Experiment(trials.default_and_plain, designs.GROWING_M),
        {"half the snapshots": Experiment(faults.default_on_half, designs.GROWING_M)},
    ),
]

CHECKS = [
    *THEOREMS,
    *ON_PAPER_GRID,
    *IN_A_AND_B,
    *LIMITS,
    *SIDE_CLAIMS,
    *PROMISES,
    *beyond.CHECKS,
]
