"""Known labels, features, levels and overlap."""

import csv
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import nx_sbm_multi as sbm
from nx_sbm_multi.cli import main
from validation.models import planted as models
from validation.models.planted import planted


@pytest.fixture(scope="module")
def faint():
    """Three faint blocks, and ten nodes with no edges."""
    graphs, truth = sbm.sample_snapshots([200] * 3, planted(3, 0.014, 0.003), 2)
    for graph in graphs:
        graph.remove_edges_from(list(graph.edges(range(0, 600, 60))))
    return graphs, np.array(list(truth.values()))


@pytest.mark.parametrize("k", [3, None])
def test_known_nodes_keep_their_groups_and_name_the_rest(faint, k):
    graphs, truth = faint
    known = {node: "abc"[truth[node]] for node in range(0, 600, 30)}
    result = sbm.fit(graphs, k, known=known | {"stranger": "z", 1: None})
    named = {node: result.names[label] for node, label in result.labels.items()}
    assert known.items() <= named.items()
    assert np.mean([named[x] != "abc"[truth[x]] for x in named]) < 0.2
    assert min(map(result.confidence.get, known)) == 1


@pytest.mark.parametrize("k", [2, None])
def test_known_groups_need_not_be_the_strongest(k):
    rates = np.kron(planted(2, 1, 0.1), planted(2, 0.12, 0.05))
    graphs, blocks = sbm.sample_snapshots([80] * 4, rates, 4)
    truth = {node: block % 2 for node, block in blocks.items()}
    result = sbm.fit(graphs, k, known={x: truth[x] for x in range(0, 320, 16)})
    assert sbm.error_rate(truth, result.labels) < 0.02
    assert result.held_out_error < 0.1


def test_further_communities_are_found():
    graphs, truth = sbm.sample_snapshots([60] * 4, planted(4, 0.15, 0.01), 3)
    result = sbm.fit(graphs, known={0: "a", 1: "a", 60: "b"})
    assert sbm.error_rate(truth, result.labels) == 0
    assert result.names == {result.labels[0]: "a", result.labels[60]: "b"}


@pytest.mark.parametrize("kind", ["attribute", "frame", "words", "numbers"])
def test_good_features_place_nodes_with_no_edges(faint, kind):
    (graphs, truth), rng = faint, np.random.default_rng(0)
    graphs = [graph.copy() for graph in graphs]
    nx.set_node_attributes(graphs[1], dict(enumerate(np.take([*"xyz"], truth))), "site")
    frame = pd.DataFrame(
        {"age": truth + rng.normal(0, 0.15, 600), "luck": rng.random(600)}
    )
    frame.iloc[1::7] = np.nan
    topics = np.arange(300) % 3 == truth[:, None]
    features = {
        "attribute": ["site"],
        "frame": frame.sample(frac=1, random_state=0),
        "words": sp.csr_array(rng.random((600, 300)) < 0.01 + 0.1 * topics),
        "numbers": np.eye(3)[truth] + rng.normal(0, 0.2, (600, 3)),
    }[kind]
    result = sbm.fit(graphs, features=features)
    assert sbm.error_rate(truth, result.labels) < 0.04
    assert (
        sbm.error_rate({x: truth[x] for x in range(0, 600, 60)}, result.labels) <= 0.1
    )
    assert max(result.feature_weights.values()) > 0.2
    assert result.feature_weights.get("luck", 0) == 0


def test_useless_features_change_nothing(faint):
    features = np.random.default_rng(1).normal(size=(600, 5))
    result = sbm.fit(faint[0], 3, features=features)
    assert result.feature_weights == {"features": 0}
    assert result.labels == sbm.fit(faint[0], 3).labels


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"known": {"0": "a"}}, "names no node"),
        ({"known": dict(enumerate("abc")), "k": 2}, "more than k"),
        ({"features": ["colour"]}, "no node has the attribute"),
        ({"features": pd.DataFrame({"x": [1]}, ["0"])}, "no row of features"),
    ],
)
def test_what_matches_nothing_is_an_error(faint, options, message):
    with pytest.raises(ValueError, match=message):
        sbm.fit(faint[0], **options)


@pytest.mark.parametrize("k", [None, 3])
def test_nested_blocks_are_two_levels(k):
    sample = models.nested(0)
    result, blocks = sbm.fit(sample.matrices, k), sample.labels[0]
    coarse, fine = result.hierarchy
    assert result.labels in (coarse, fine)
    assert (
        max(sbm.error_rate(blocks // 4, coarse), sbm.error_rate(blocks, fine)) < 0.015
    )
    assert len({(fine[x], coarse[x]) for x in fine}) == 12


def test_a_flat_model_has_one_level_and_no_overlap():
    matrices = models.PLANTED["five"].sample(0).matrices
    assert len(sbm.fit(matrices).hierarchy) == 1
    assert sum(map(len, sbm.overlapping_communities(matrices))) <= 5000 * 1.01


def test_overlap_and_its_strengths():
    matrices, truth = models.overlapping(0)
    found = sbm.overlapping_communities(matrices, strengths=True)
    for members in map(set, map(np.flatnonzero, truth.T)):
        assert min(len(members ^ set(x)) for x in found) <= 3
    assert list(map(len, found)) == sorted(map(len, found), reverse=True)
    assert np.median(
        [x[node] for x in found for node in range(250) if node in x]
    ) == pytest.approx(0.5, abs=0.05)


def test_the_command_line(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    graphs, truth = sbm.sample_snapshots([30, 30], planted(2, 0.3, 0.03), 1)
    nx.write_edgelist(graphs[0], "log.txt", data=False)
    Path("known.csv").write_text("Staff\n\nnode;team\n0;=red\n40;blue\n99;gone\n1;\n")
    Path("about.csv").write_text(
        "id,floor\n" + "".join(f"{x},{y}\n" for x, y in truth.items())
    )
    options = "--known known.csv --features about.csv --levels l.csv --overlaps o.csv"
    assert main(["partition", "log.txt", *options.split()]) == 0
    out, err = capsys.readouterr()
    rows = list(csv.DictReader(out.splitlines()))
    assert all(x["name"] == ["'=red", "blue"][truth[int(x["node"])]] for x in rows)
    assert "floor" in err
    assert Path("l.csv").read_text().startswith("node,level1\n")
    assert len(Path("o.csv").read_text().splitlines()) == 61


def test_hundreds_of_communities():
    sample = models.many(20_000, 0.5, 0)
    truth, about = sample.labels[0], pd.DataFrame({"site": sample.labels[0] % 20})
    plain = sbm.error_rate(truth, sbm.fit(sample.matrices).labels)
    known = dict(enumerate(truth[:50].tolist()))
    result = sbm.fit(sample.matrices, known=known, features=about)
    assert {node: result.names[result.labels[node]] for node in known} == known
    assert sbm.error_rate(truth, result.labels) < plain / 2
