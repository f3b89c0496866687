"""What a fresh process costs."""

import os
import subprocess
import sys
import tempfile
from functools import partial

from benchmarks.peers.timing import timed

FIRST_USE = """
import spikeising as si
result = si.detect_replay(si.read("data"), rng=0)
si.fit(result.fits["task"].states, "boltzmann", rng=0)
"""


def seconds(code, most=7, **environment):
    command = [sys.executable, "-c", code]
    run = partial(subprocess.run, command, env=os.environ | environment, check=True)
    return timed(run, most=most)[0]


def start_up():
    ours, theirs = seconds("import spikeising"), seconds("import numpy, numba")
    with tempfile.TemporaryDirectory() as cache:
        first, later = (seconds(FIRST_USE, most=1, NUMBA_CACHE_DIR=cache) for _ in range(2))
    return (
        f"Python with import spikeising: {ours:.2f} s; numpy and numba: {theirs:.2f} s.\n"
        f"Compiling for a replay test and Boltzmann learning, once: {first - later:.0f} s."
    )
