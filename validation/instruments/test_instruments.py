"""The measuring code itself, against independent references."""

import numpy as np
import pytest
import scipy.sparse as sp
from distributed import LocalCluster
from joblib import parallel_config
from pandas.testing import assert_frame_equal

from validation.instruments import chin_rao_vu, trials
from validation.instruments.model import Cell
from validation.instruments.sweep import BATCH_SEEDS, sweep
from validation.paper import workers

DESIGN = {Cell(30, 9, 2, 2): 2 * BATCH_SEEDS + 3}


@pytest.mark.parametrize("cell", [Cell(150, 12, 4, 3), Cell(200, 6, 1, 1)])
def test_quantities_match_dense_algebra(cell):
    upper = trials.mean_matrix(cell, cell.rng(0, 0)).toarray()
    mean = upper + upper.T
    expected = np.where(cell.blocks[:, None] == cell.blocks, cell.a, cell.b) / cell.n
    found, ideal = (np.linalg.eigh(each)[1][:, -2:] for each in (mean, expected))
    np.fill_diagonal(expected, 0)
    measured = trials.plain(cell, cell.rng(0, 0))
    norm = np.linalg.norm(mean - expected, 2)
    angle = np.linalg.norm(found @ found.T - ideal @ ideal.T, 2)
    assert measured["noise_norm"] == pytest.approx(norm, rel=2e-3)
    assert measured["subspace_angle"] == pytest.approx(angle, rel=1e-3)


def test_trimming_and_correction_on_a_star():
    star = sp.csr_array(([1.0] * 4, ([0, 0, 0, 1], [1, 2, 3, 2])), shape=(4, 4))
    assert chin_rao_vu.degrees(chin_rao_vu.trim(star, 2)).tolist() == [0, 1, 1, 0]
    assert chin_rao_vu.correct(star, np.array([0, 1, 1, 1]), 2).tolist() == [1] * 4


def test_an_interrupted_sweep_resumes(tmp_path):
    calls = []

    def interrupted_once(cell, rng):
        calls.append(cell)
        if len(calls) == BATCH_SEEDS + 1:
            raise InterruptedError
        return trials.plain(cell, rng)

    with parallel_config("sequential"):
        with pytest.raises(InterruptedError):
            sweep(interrupted_once, DESIGN, store=tmp_path)
        resumed = sweep(interrupted_once, DESIGN, store=tmp_path)
        assert_frame_equal(resumed, sweep(trials.plain, DESIGN))
    assert len(calls) == len(resumed) + 1


def test_a_dask_cluster_gives_the_same_samples():
    with parallel_config("sequential"):
        local = sweep(trials.plain, DESIGN)
    with LocalCluster(
        n_workers=1,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
    ) as cluster:
        with workers(scheduler=cluster.scheduler_address):
            assert_frame_equal(sweep(trials.plain, DESIGN), local)
        assert cluster.workers[0].state.executed_count > 0
