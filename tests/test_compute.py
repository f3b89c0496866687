import _thread
import io
import os
import signal
import subprocess
import sys
import threading
import time

import numba
import pytest
from ipykernel.iostream import OutStream

from spikeising._compute import (
    _pool,
    _say_compiling,
    checkpoint,
    kernel,
    map_threads,
    on_first_compilation,
    progress_bar,
)
from spikeising.errors import option, silenced_warnings, using_interface, warn


@pytest.fixture(autouse=True)
def two_threads(monkeypatch):
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 2)


@pytest.fixture
def hears_ctrl_c():
    # A run in the background starts out ignoring Ctrl-C.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.skipif(os.name != "posix", reason="signals a thread")
def test_ctrl_c_stops_running_and_waiting_work(hears_ctrl_c):
    started, both_running, ended = [], threading.Barrier(2), threading.Semaphore(0)

    def endless(item):
        started.append(item)
        if both_running.wait() == 0:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        try:
            for _ in range(60_000):
                checkpoint()
                time.sleep(0.001)
        finally:
            ended.release()

    with pytest.raises(KeyboardInterrupt):
        map_threads(endless, range(10))
    assert all(ended.acquire(timeout=30) for _ in range(2))
    assert map_threads(abs, [-1, -2, -3]) == [1, 2, 3]
    assert sorted(started) == [0, 1]


def test_a_ctrl_c_that_does_not_wake_the_main_thread_is_heard(hears_ctrl_c):
    ran_out = []

    def endless(item):
        time.sleep(0.2)  # until the main thread sleeps
        if item == 0:
            _thread.interrupt_main()  # marks the signal as received, and wakes nobody
        for _ in range(10_000):
            checkpoint()
            time.sleep(0.001)
        ran_out.append(item)

    with pytest.raises(KeyboardInterrupt):
        map_threads(endless, range(2))
    assert not ran_out


def test_a_ctrl_c_while_a_thread_starts_leaves_no_thread_too_many(monkeypatch):
    start = threading.Thread.start

    def interrupted_start(thread):
        start(thread)
        raise KeyboardInterrupt

    def identity(item):
        time.sleep(0.01)
        return threading.get_ident()

    _pool.cache_clear()
    with monkeypatch.context() as patch:
        patch.setattr(threading.Thread, "start", interrupted_start)
        with pytest.raises(KeyboardInterrupt):
            map_threads(identity, range(2))
    assert len(set(map_threads(identity, range(12)))) <= 2


def test_work_within_work_does_not_wait_for_its_own_threads():
    assert map_threads(lambda n: sum(map_threads(abs, range(n))), [3, 4, 5]) == [3, 6, 10]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="forks")
def test_a_forked_process_gets_threads_of_its_own():
    script = (
        "import os; from spikeising._compute import map_threads; map_threads(abs, [1, 2, 3])\n"
        "if os.fork(): os.wait()\n"
        "else: print(map_threads(abs, [-1, -2]), flush=True); os._exit(0)"
    )
    environment = os.environ | {"NUMBA_NUM_THREADS": "2"}
    run = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, env=environment, timeout=120
    )
    assert run.stdout.strip() == b"[1, 2]"


def test_a_kernel_with_nowhere_to_cache_still_runs():
    homeless = eval("lambda x: x + 1")  # numba finds no folder for it, as in a read-only install
    with pytest.raises(RuntimeError, match="no locator"):
        numba.njit(homeless, cache=True)
    assert kernel(homeless)(1) == 2


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Notebook(OutStream):
    """Jupyter's stream, which is no terminal, without a kernel behind it."""

    def __init__(self):
        text = io.StringIO()
        self._isatty, self.write, self.getvalue = False, text.write, text.getvalue
        self.flush = self.close = text.flush


@pytest.mark.skipif("TQDM_DISABLE" in os.environ, reason="bars are turned off")
@pytest.mark.parametrize(
    ("kind", "shows"), [(io.StringIO, False), (Terminal, True), (Notebook, True)]
)
def test_progress_shows_only_where_a_person_watches(monkeypatch, kind, shows):
    monkeypatch.setattr(sys, "stderr", stream := kind())
    with progress_bar("Working", 2, "step") as bar:
        bar.refresh()
    assert ("Working" in stream.getvalue()) == shows


@pytest.mark.skipif("TQDM_DISABLE" in os.environ, reason="bars are turned off")
@pytest.mark.parametrize(("kind", "n_notices"), [(io.StringIO, 0), (Terminal, 1)])
def test_compiling_is_announced_once_and_only_for_the_packages_kernels(
    monkeypatch, kind, n_notices
):
    monkeypatch.setattr(sys, "stderr", stream := kind())
    with on_first_compilation(_say_compiling):
        kernel(eval("lambda x: x + 1", {"__name__": "lab"}))(1)
        assert not stream.getvalue()
    # The listener that is always there may not have spoken yet in this process.
    kernel(eval("lambda x: x + 1", {"__name__": "spikeising.new"}))(1)
    monkeypatch.setattr(sys, "stderr", stream := kind())
    with on_first_compilation(_say_compiling):
        for _ in range(2):
            kernel(eval("lambda x: x + 1", {"__name__": "spikeising.new"}))(1)
    assert stream.getvalue().count("compiling") == n_notices


def test_threads_keep_their_callers_wording_and_silence():
    def worded(_):
        warn("This would fail the test.")
        return option("min_spikes")

    with using_interface("command line"), silenced_warnings():
        assert map_threads(worded, range(4)) == ["--min-spikes"] * 4
