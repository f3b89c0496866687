"""Using a second core for the compilation of a first run."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import get_context

from spikeising._garbage import collect_garbage_seldom


@contextmanager
def compiling_ahead() -> Iterator[None]:
    """If any kernel has to be compiled, let another process compile those of pseudo-likelihood.

    numba compiles one function at a time. A report needs these kernels last, and by then it finds
    them in the cache.
    """
    from spikeising._compute import on_first_compilation, thread_count  # keeps --help quick

    helper = get_context("spawn").Process(target=_fit_a_sample, daemon=True)
    if thread_count() == 1:
        yield
        return
    with on_first_compilation(helper.start):
        yield


def _fit_a_sample() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the command ends this process as it exits
    collect_garbage_seldom()
    import numpy as np

    import spikeising as si

    states = si.States.from_array(np.random.default_rng(0).random((1000, 4)) < 0.3)
    _ = si.fit(states).J_error
