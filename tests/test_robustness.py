"""Odd inputs, concurrent callers, interruptions and requests that cannot fit."""

import multiprocessing
import signal
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest

import nx_sbm_multi as sbm
from validation import degenerate
from validation.models.planted import planted

posix_only = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and rlimit")


# Beyond the first: one community, a faded cohort, huge values, and surplus labels.
@pytest.mark.parametrize(
    "seed", [*range(150), 505, 640, 738, 756, 945, 2013, 2103, 2429]
)
def test_a_generated_input_gets_a_valid_result_or_a_documented_error(seed):
    degenerate.check(seed)


def large_call(seed):
    """Large enough for the package to start threads of its own."""
    p = planted(2, 1e-4, 4e-5)
    snapshots, _ = sbm.sample_snapshots([40_000] * 2, p, 5, seed=seed, compact=True)
    return sbm.fit(snapshots, 2).probabilities.tobytes()


def test_threads_agree_with_a_serial_call():
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(large_call, range(3))) == list(map(large_call, range(3)))


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", [pytest.param("fork", marks=posix_only), "spawn"])
def test_workers_agree_with_a_serial_call(method):
    snapshots, _ = sbm.sample_snapshots(
        [40_000] * 2, planted(2, 1e-4, 4e-5), 5, compact=True
    )
    serial = sbm.fit(snapshots, 2)
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        returned = pool.submit(sbm.fit, snapshots, 2).result()
    assert (returned.probabilities == serial.probabilities).all()
    assert returned.snapshots_needed(1e-4) == serial.snapshots_needed(1e-4)


@posix_only
def test_ctrl_c_stops_a_run():
    program = """if True:
        import signal, nx_sbm_multi as sbm
        signal.signal(signal.SIGINT, signal.default_int_handler)
        snapshots, _ = sbm.sample_snapshots([10**5], [[5e-5]], 4, compact=True)
        print(flush=True)
        while True:
            sbm.track(snapshots, 20)
    """
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as process:
        process.stdout.readline()
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(1)
        process.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in process.communicate()[1]


@posix_only
@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("sbm.fit(ring(200_000), 100_000).probabilities", "nodes × k"),
        ("sbm.fit(sp.coo_array((6 * 10**7,) * 2))", "60,000,000 nodes"),
        ("sbm.track([ring(10**6)] + [ring(3)] * 1000)", "wider windows"),
        ("sbm.track([ring(3)] * 100_001)", "100,001 snapshots"),
        ("sbm.compare([ring(3)] * 5001)", "5,001 snapshots"),
        ("sbm.fit([ring(1000)] * 2000, 1000).rates", "rates"),
        ("sbm.fit(sp.coo_array((10**9, 10**9)))", "1,000,000,000 nodes"),
    ],
)
def test_what_cannot_fit_is_refused_under_a_memory_cap(call, cause):
    program = f"""if True:
        import resource, scipy.sparse as sp, nx_sbm_multi as sbm
        resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
        ring = lambda size: sp.eye_array(size, k=1, format="csr")
        try:
            {call}
        except ValueError as error:
            print(error)
    """
    message = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert "over the limit" in message
    assert cause in message
