"""Using a second core for the compilation of a first run."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_FIT_A_SAMPLE = """
from spikeising._garbage import collect_garbage_seldom
collect_garbage_seldom()
import numpy as np, spikeising as si
si.fit(si.States.from_array(np.random.default_rng(0).random((1000, 4)) < 0.3)).J_error
"""


@contextmanager
def compiling_ahead() -> Iterator[list["subprocess.Popen[bytes]"]]:
    """If any kernel has to be compiled, let another process compile those of pseudo-likelihood.

    numba compiles one function at a time. A report needs these kernels last, and by then it finds
    them in the cache. The other process is never stopped, since that could leave the cache half
    written. It ends by itself within seconds.
    """
    from spikeising._compute import on_first_compilation, thread_count  # keeps --help quick

    helpers: list[subprocess.Popen[bytes]] = []

    def start() -> None:
        # It imports from where this process does, and -P keeps the current folder out of that.
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        call, nowhere = [sys.executable, "-P", "-c", _FIT_A_SAMPLE], subprocess.DEVNULL
        with suppress(OSError):  # a cluster may allow no further process
            helpers.append(
                subprocess.Popen(
                    call, env=environment, stdout=nowhere, stderr=nowhere, start_new_session=True
                )
            )

    with on_first_compilation(start if thread_count() > 1 else lambda: None):
        yield helpers
    for each in helpers:
        each.wait()
