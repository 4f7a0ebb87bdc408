"""The paper's figures, redrawn from our samples with the predictions over them."""

import numpy as np
import seaborn as sns
from matplotlib.figure import Figure

from nx_sbm_multi import theory
from validation.instruments.bootstrap import CELL
from validation.instruments.model import predicted, strength

PAPER_NORM_CONSTANT = 0.644
# As in the paper, a worst case above this counts as a guess and is left out.
NEAR_CHANCE = 0.45
PANEL_INCHES = 4.4, 3.6
LEGEND = "dots: measured; lines: theory"


def panels(count):
    """Return a figure and its row of axes."""
    width, height = PANEL_INCHES
    figure = Figure((count * width, height), layout="constrained")
    with sns.axes_style("whitegrid"):
        return figure, figure.subplots(1, count)


def summarise(samples):
    """Return a row for each cell: mean, worst case and prediction of each quantity."""
    quantities = ["noise_norm", "subspace_angle", "vector_angle", "error"]
    groups = samples.groupby(CELL)
    cells = groups[quantities].agg(["mean", "max"])
    cells.columns = ["_".join(column) for column in cells.columns]
    cells.insert(0, "seeds", groups.size())
    cells = cells.reset_index()
    for name in "snr", "noise_norm", "subspace_angle", "expected_error", "error_bound":
        cells[f"theory_{name}"] = predicted(getattr(theory, name), cells)
    return cells


def norm_against_n(cells):
    """The paper's Figure 2."""
    figure, axes = panels(1)
    single = cells[cells.m == 1]
    sizes = np.linspace(single.n.min(), single.n.max())
    axes.plot(sizes, PAPER_NORM_CONSTANT * sizes**0.5, "k--", label="paper: 0.644√n")
    sns.lineplot(single, x="n", y="theory_noise_norm", label="theory", ax=axes)
    sns.scatterplot(single, x="n", y="noise_norm_mean", label="mean", ax=axes)
    sns.scatterplot(single, x="n", y="noise_norm_max", label="largest", ax=axes)
    axes.set(ylabel="‖M‖", title="One snapshot")
    return figure


def norm_and_angle_against_m(cells):
    """The paper's Figures 3 and 4."""
    figure, (left, right) = panels(2)
    _by_size(left, cells, "noise_norm_mean", "theory_noise_norm", legend=False)
    _by_size(right, cells, "subspace_angle_mean", "theory_subspace_angle")
    left.set(ylabel="mean ‖M‖")
    right.set(ylabel="mean sin∠(W, W_E)")
    figure.suptitle(f"Theorems 9 and 10 ({LEGEND})")
    return figure


def error_against_m(cells):
    """The paper's Figure 5, for the worst case as there, and for the mean."""
    figure, (left, right) = panels(2)
    cells = _in_logs(cells)
    _by_size(left, cells, "error_max", "theory_error_bound", legend=False)
    _by_size(right, cells, "error_mean", "theory_expected_error")
    left.set(ylabel="log(2 / largest γ)", title="against error_bound")
    right.set(ylabel="log(2 / mean γ)", title="against expected_error")
    for axes, measured in (left, cells.error_max), (right, cells.error_mean):
        axes.set_ylim(0, 1.1 * measured.max())
    figure.suptitle(f"Theorem 3 ({LEGEND}; γ = 0 is not drawn)")
    return figure


def worst_error_at_fixed_m(cells):
    """The paper's figures of 2 / largest γ, for one snapshot and for more."""
    figure, row = panels(3)
    usable = cells[(cells.error_max > 0) & (cells.error_max < NEAR_CHANCE)]
    for axes, m in zip(row, [1, 3, 5], strict=True):
        shown = usable[usable.m == m]
        x, y = strength(shown), 2 / shown.error_max
        # The paper's curve has one free constant, and passes through the origin.
        rate = x @ np.log(y) / (x @ x)
        line = np.linspace(x.min(), x.max())
        axes.plot(line / m, np.exp(rate * line), "k--", label=f"fit: exp({rate:.2f} x)")
        for label, error in (
            ("error_bound", shown.theory_error_bound),
            ("expected_error", shown.theory_expected_error),
        ):
            sns.lineplot(x=x / m, y=2 / error, label=label, ax=axes)
        sns.scatterplot(x=x / m, y=y, color="black", label="2 / largest γ", ax=axes)
        axes.set(xlabel="(a−b)²/(a+b)", ylabel="2/γ", yscale="log", title=f"m = {m}")
    return figure


def one_curve(cells):
    """Theorem 3 where a and b vary apart from n."""
    figure, axes = panels(1)
    cells = _in_logs(cells).assign(x=strength(cells))
    cells["a, b"] = [f"{a:g}, {b:g}" for a, b in zip(cells.a, cells.b, strict=True)]
    style = {"x": "x", "hue": "a, b", "ax": axes}
    sns.lineplot(cells, y="theory_expected_error", errorbar=None, legend=False, **style)
    sns.scatterplot(cells, y="error_mean", style="n", **style)
    axes.set(xlabel="m(a−b)²/(a+b)", ylabel="log(2 / mean γ)", title=LEGEND)
    return figure


PAPER_FIGURES = [
    norm_against_n,
    norm_and_angle_against_m,
    error_against_m,
    worst_error_at_fixed_m,
]


def _in_logs(cells):
    errors = cells.filter(like="error")
    return cells.assign(**np.log(2 / errors.where(errors > 0)))


def _by_size(axes, cells, measured, prediction, legend=True):
    style = {"x": "m", "hue": "n", "ax": axes}
    style["palette"] = sns.color_palette("colorblind", cells.n.nunique())
    sns.lineplot(cells, y=prediction, legend=False, **style)
    sns.scatterplot(cells, y=measured, legend=legend, **style)
    if legend:
        sns.move_legend(axes, "upper left", bbox_to_anchor=(1, 1))
