from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.stats import permutation_test

import nx_sbm_multi as sbm
from nx_sbm_multi.cli import main
from nx_sbm_multi.contrasts import permutation
from validation.models.planted import planted, two_populations

USUAL = planted(3, 0.1, 0.02)
MIXING = USUAL + 0.03 * np.array([[0, 1, 0], [1, 0, 0], [0, 0, 0]])


def test_the_p_value_matches_scipy():
    rng, groups = np.random.default_rng(0), np.arange(9) // 5
    values = rng.normal(size=9) + groups
    orders = permutation.relabellings(groups, rng)
    expected = permutation_test(
        (values[:5], values[5:]),
        lambda x, y: abs(x.mean() - y.mean()),
        alternative="greater",
    ).pvalue
    assert permutation.overall_p_value(
        np.outer(values, values), orders
    ) == pytest.approx(expected)
    assert permutation.corrected_p_values(
        values[:, None, None], orders
    ) == pytest.approx([expected])


def test_alike_snapshots():
    result = sbm.compare(two_populations(6, 0, 0), "aaaaaabbbbbb")
    assert (result.clusters, result.outliers) == ([0] * 12, [])
    assert result.p_value > 0.05
    assert np.median(result.distances) == pytest.approx(1, abs=0.15)
    assert np.array_equal(result.distances, result.distances.T)


def test_nodes_that_change_community():
    result = sbm.compare(two_populations(10, 0.2, 0), np.arange(20) // 10)
    assert result.clusters == [0] * 10 + [1] * 10
    assert result.p_value < 0.01
    assert 20 < len(result.to_pandas("nodes")) <= 62


def test_a_rate_that_changes_is_located():
    graphs, _ = sbm.sample_snapshots([60, 50, 40], [USUAL] * 6 + [MIXING] * 6, 12)
    (pair,) = sbm.compare(graphs, ["before"] * 6 + ["after"] * 6).differing_pairs
    assert pair[:2] == (0, 1)
    assert pair.rates == pytest.approx({"before": 0.02, "after": 0.05}, abs=0.005)


def test_an_odd_snapshot():
    layers = [USUAL] * 4 + [planted(3, 0.047, 0.047)] + [USUAL] * 3
    result = sbm.compare(sbm.sample_snapshots([60] * 3, layers, 8)[0])
    assert (result.outliers, result.clusters) == ([4], [0] * 8)
    ax = sbm.plot.distances(result, ax=Figure().add_subplot())
    assert ax.get_yticklabels()[4].get_text() == "4 *"


def test_only_the_snapshots_that_were_used_are_counted():
    first, _ = sbm.sample_snapshots([100] * 2, planted(2, 0.1, 0.02), 5)
    other, _ = sbm.sample_snapshots([100] * 2, planted(2, 0.1, 0.02), 5, seed=1)
    other = [nx.relabel_nodes(x, lambda v: v % 2 * 100 + v // 2) for x in other]
    assert sbm.fit(first + other, 2).effective_snapshots == pytest.approx(5, abs=0.5)
    assert sbm.compare(first + other).clusters == [0] * 5 + [1] * 5


@pytest.mark.parametrize(
    ("groups", "message"),
    [("ab", "2 group labels"), ("aaaa", "two different"), ({0: 1}, "no label")],
)
def test_bad_groups(groups, message):
    with pytest.raises(ValueError, match=message):
        sbm.compare(two_populations(2, 0, 0), groups)


def test_the_command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    graphs, _ = sbm.sample_snapshots([60, 50, 40], [USUAL] * 5 + [MIXING] * 5, 10)
    for t, graph in enumerate(graphs):
        nx.write_edgelist(graph, f"s{t}.txt", data=False)
    Path("groups.csv").write_text("".join(f"s{t},{'ab'[t // 5]}\n" for t in range(10)))
    options = "--groups groups.csv --pairs p.csv --plot d.png"
    assert main(["compare", "s*.txt", *options.split()]) == 0
    out, err = capsys.readouterr()
    assert out.startswith("snapshot,cluster,outlier\ns0,0,False\n")
    assert "p = 0.0079" in err
    assert Path("p.csv").read_text().splitlines()[1].startswith("0,1,a,0.0")
