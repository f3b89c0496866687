"""Gibbs sampling of a Potts model, with many independent chains."""

from itertools import pairwise

import numpy as np

from spikeising._arrays import Floats
from spikeising._compute import kernel, map_threads, thread_count
from spikeising.models.gibbs import Bytes, Words, random_word

# Ctrl-C is heard only between calls.
_UPDATES_PER_CALL = 10_000_000


def sweep(x: Bytes, h: Floats, W: Floats, n_sweeps: int, rng: np.random.Generator) -> None:
    """Update each unit of each chain (a row of `x`) in place, `n_sweeps` times.

    `h` has shape (N, q), and `W` holds the couplings as one (N q, N q) matrix.
    """
    batch = max(1, _UPDATES_PER_CALL // x.size)
    edges = np.linspace(0, len(x), thread_count() + 1).astype(int)
    parts = [slice(*ends) for ends in pairwise(edges)]
    h, W = np.array(h, order="C"), np.require(W, np.float64, ["C", "W"])
    streams = rng.integers(2**64, size=len(x), dtype=np.uint64)

    def advance(n: int) -> None:
        map_threads(lambda part: _gibbs(h, W, x[part], streams[part], n), parts)

    for done in range(0, n_sweeps, batch):
        advance(min(batch, n_sweeps - done))


@kernel
def _gibbs(h: Floats, W: Floats, x: Bytes, streams: Words, n_sweeps: int) -> None:
    n, q = h.shape
    # Most units are in state 0, so each chain's fields start from those of all zeros.
    at_rest = h.ravel().copy()
    for i in range(n):
        at_rest += W[i * q]
    field, cumulative = np.empty(n * q), np.empty(q)
    for chain in range(len(x)):
        counter, state = streams[chain], x[chain]
        field[:] = at_rest
        for i in range(n):
            if state[i]:
                _move(field, W[i * q], W[i * q + state[i]])
        for _ in range(n_sweeps):
            for i in range(n):
                largest, total = field[i * q], 0.0
                for a in range(1, q):
                    largest = max(largest, field[i * q + a])
                for a in range(q):
                    gap = field[i * q + a] - largest
                    total += np.exp(gap) if gap < 0 else 1.0
                    cumulative[a] = total
                counter, word = random_word(counter)
                threshold, new = total * word * 2.0**-64, 0
                while new < q - 1 and cumulative[new] <= threshold:
                    new += 1
                if new != state[i]:
                    _move(field, W[i * q + state[i]], W[i * q + new])
                    state[i] = new
        streams[chain] = counter


@kernel
def _move(field: Floats, old: Floats, new: Floats) -> None:
    for k in range(len(field)):
        field[k] += new[k] - old[k]
