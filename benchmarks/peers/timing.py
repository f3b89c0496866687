"""Timing, and the rows of the table."""

import tracemalloc
from time import perf_counter
from typing import NamedTuple


class Row(NamedTuple):
    job: str
    peer: str
    ours: float
    theirs: float
    target: str
    agreement: str

    def __str__(self):
        ratio = self.theirs / self.ours
        cells = self.job, self.peer, f"{self.ours:.3g} s", f"{self.theirs:.3g} s", f"{ratio:.3g}×"
        return f"| {' | '.join((*cells, self.target, self.agreement))} |"


HEADER = """| Job | Peer | spikeising | Peer's time | Speed-up | Goal | Agreement |
|---|---|---|---|---|---|---|"""


def timed(function, patience=3.0, most=7):
    """The best time of as many runs as fit in `patience` seconds, and the result."""
    times = []
    while len(times) < most and sum(times) < patience:
        start = perf_counter()
        result = function()
        times.append(perf_counter() - start)
    return min(times), result


def peak_megabytes(function):
    tracemalloc.start()
    function()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 1e6


def require(condition, message):
    if not condition:
        raise SystemExit(f"The answers differ: {message}")
    return message
