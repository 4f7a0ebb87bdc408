"""What the plots draw, read back from their artists."""

import io
from datetime import datetime

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pytest
from matplotlib.figure import Figure

import nx_sbm_multi as sbm
from nx_sbm_multi import plot

NAMES = [r"$\bad{$", "$x^2$", *"abcdefghij"]


def cliques(groups):
    return nx.compose_all(nx.complete_graph(group) for group in groups)


@pytest.fixture
def ax():
    return Figure().add_subplot()


@pytest.fixture(scope="module")
def fitted():
    graphs, _ = sbm.sample_snapshots([200, 200], [[0.03, 0.01], [0.01, 0.03]], 4)
    graphs[0].add_node("alone")
    return graphs, sbm.fit(graphs, 2)


def test_matrix_is_the_ordered_mean_and_names_stay_text(ax):
    graphs = [cliques([NAMES[::2], NAMES[1::2]]), nx.path_graph(NAMES)]
    labels = {name: at % 2 for at, name in enumerate(NAMES)}
    assert plot.matrix(graphs, labels, ax=ax) is ax
    order = [tick.get_text() for tick in ax.get_yticklabels()]
    assert [labels[name] for name in order] == [0] * 6 + [1] * 6
    mean = sum(nx.to_numpy_array(graph, order) for graph in graphs) / 2
    assert np.array_equal(ax.images[0].get_array(), mean)
    # Drawing would fail if the first name were read as mathematics.
    ax.figure.savefig(io.BytesIO())


def test_a_large_matrix_shows_block_densities_in_few_cells(ax):
    rates = [[4e-4, 1e-4], [1e-4, 4e-4]]
    snapshots, truth = sbm.sample_snapshots([10_000] * 2, rates, 2, compact=True)
    cells = plot.matrix(snapshots, truth, ax=ax).images[0].get_array()
    half = len(cells) // 2
    assert len(cells) <= 300
    assert cells[:half, :half].mean() == pytest.approx(4e-4, rel=0.05)
    assert cells[:half, half + 1 :].mean() == pytest.approx(1e-4, rel=0.05)


def test_matrix_needs_every_label(ax):
    with pytest.raises(ValueError, match="node 2 has no community"):
        plot.matrix(nx.path_graph(3), {0: 0, 1: 1}, ax=ax)


def test_doubtful_nodes_fade(fitted, ax):
    _, fit = fitted
    (points,) = plot.embedding(fit, ax=ax).collections
    colour_at = dict(
        zip(points.get_offsets()[:, 0], points.get_facecolors(), strict=True)
    )
    by_confidence = np.argsort(fit.probabilities.max(axis=1))
    least, most = (colour_at[fit.embedding[at, 0]][:3] for at in by_confidence[[0, -1]])
    assert np.ptp(least) < 0.2 < 0.5 < np.ptp(most)


def test_weights_and_errors(fitted):
    graphs, fit = fitted
    _, (sizes, errors) = plot.overview(graphs, fit, figure=Figure())
    assert sum(bar.get_height() for bar in sizes.patches[:2]) == 401
    weights = plot.snapshot_weights(fit, ax=Figure().add_subplot())
    assert [bar.get_height() for bar in weights.patches] == list(fit.snapshot_weights)
    curve, here = (line.get_xydata() for line in errors.lines)
    assert here.tolist() == [[4, fit.expected_error]]
    assert curve[0].tolist() == [1, fit.predicted_error(1)]
    assert (np.diff(curve[:, 1]) <= 0).all()


def test_no_structure_is_drawn_as_such():
    graphs = [nx.empty_graph(5)]
    axes = plot.overview(graphs, sbm.fit(graphs))
    axes[0, 0].figure.savefig(io.BytesIO())
    plt.close(axes[0, 0].figure)
    assert axes[1, 1].texts[0].get_text() == "no communities found"


def test_membership(ax):
    before, after = cliques([NAMES[:6], NAMES[6:]]), cliques([NAMES[::2], NAMES[1::2]])
    graphs = [before.subgraph(NAMES[:-1])] + [before] * 3 + [after] * 4
    timeline = sbm.track({rf"$\t{at}$": graph for at, graph in enumerate(graphs)})
    image = plot.membership(timeline, ax=ax).images[0].get_array()
    order = [tick.get_text() for tick in ax.get_yticklabels()]
    colours = {}
    for time, labels in enumerate(timeline.labels):
        for row, name in enumerate(order):
            colours.setdefault(labels.get(name), set()).add(tuple(image[row, time]))
    assert colours[None] == {(1, 1, 1)}
    assert len(set.union(*colours.values())) == len(colours) == 3
    assert [line.get_xdata()[0] for line in ax.lines] == [3.5]
    ax.figure.savefig(io.BytesIO())


@pytest.fixture(scope="module")
def splitting():
    """Twenty-five cliques, of which the first splits after a night's gap."""
    groups = [range(at, at + 20) for at in range(0, 500, 20)]
    before, after = cliques(groups), cliques([range(12), range(12, 20), *groups[1:]])
    hours = [datetime(2026, 3, day, hour) for day in (2, 3) for hour in (9, 10, 11)]
    return sbm.track(dict(zip(hours, [before] * 3 + [after] * 3, strict=True)))


def test_membership_has_a_key_a_gap_and_short_dates(splitting, ax):
    plot.membership(splitting, ax=ax)
    key = [tuple(patch.get_facecolor()) for patch in ax.get_legend().get_patches()]
    assert len(set(key)) == 26
    assert np.abs(np.diff(key, axis=0)).max(axis=1).min() > 0.2
    (gap,) = ax.patches
    assert gap.get_x() + gap.get_width() / 2 == pytest.approx(2.5)
    texts = [tick.get_text() for tick in ax.get_xticklabels()]
    assert texts[:4] == ["09:00\n2 Mar", "10:00", "11:00", "09:00\n3 Mar"]


def test_membership_in_the_users_order(splitting, ax):
    plot.membership(splitting, order=[30, 7, "unseen", 0], ax=ax)
    assert [tick.get_text() for tick in ax.get_yticklabels()] == ["30", "7", "0"]
    with pytest.raises(ValueError, match="none of the nodes"):
        plot.membership(splitting, order=["7"], ax=ax)


def test_ribbons_are_as_wide_as_their_nodes(splitting, ax):
    plot.flow(splitting, ax=ax)
    assert sum(bar.get_height() for bar in ax.patches) == 6 * 500
    ribbons = [path.vertices for path in ax.collections[2].get_paths()]
    widths = sorted(np.ptp(x[x[:, 0] == x[0, 0], 1]).round() for x in ribbons)
    assert widths == [8, 12] + [20] * 24


@pytest.mark.parametrize("k", [2, 200])
def test_no_community_is_drawn_over_another(ax, k):
    graph = nx.connected_caveman_graph(k, 6)
    labels = np.arange(6 * k) // 6
    places = (
        plot.network(graph, dict(enumerate(labels)), ax=ax).collections[1].get_offsets()
    )
    centres = np.asarray(places).reshape(k, 6, 2).mean(axis=1)
    nearest = np.linalg.norm(places[:, None] - centres, axis=2).argmin(axis=1)
    assert np.array_equal(nearest, labels)


def test_names_stay_text_in_a_notebook():
    graphs = [cliques([["<b>", *"abcde"], "fghijk"])] * 2
    page = sbm.fit(graphs)._repr_html_()
    assert "&lt;b&gt;" in page
    assert page.count("<tr>") == 3
    days = dict(zip(["<i>", "b"], graphs, strict=True))
    for result in (sbm.track(days), sbm.compare(days)):
        assert "<td>&lt;i&gt;</td>" in result._repr_html_()
