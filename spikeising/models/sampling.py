"""Gibbs sampling with many independent chains."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit, logit

from spikeising._arrays import Floats, Ints
from spikeising._compute import kernel, map_threads, thread_count

Bytes = NDArray[np.uint8]
Words = NDArray[np.uint64]

# A unit turns on when its field exceeds logit(u), for uniform u. The first byte of u brackets
# logit(u) between two of these edges, which settles 255 updates in 256 without a logarithm.
_LOGIT_EDGES = logit(np.arange(257) / 256)

_BUFFER_BYTES = 1 << 24
_UPDATES_PER_THREAD = 1_000_000


class Chains:
    """Markov chains, each with its own random stream, so threads cannot change the result.

    Parameters
    ----------
    start : ndarray, shape (n_chains, N)
        The 0/1 state of each chain.
    rng : numpy.random.Generator
    """

    def __init__(self, start: NDArray[np.generic], rng: np.random.Generator) -> None:
        self.x: Bytes = np.array(start, dtype=np.uint8, order="C")
        self.streams: Words = rng.integers(2**64, size=len(start), dtype=np.uint64)

    @classmethod
    def from_fields(cls, h: Floats, n_chains: int, rng: np.random.Generator) -> "Chains":
        """Chains that start as if the units were not coupled: near silence, for spike data."""
        return cls(rng.random((n_chains, len(h))) < expit(h), rng)

    def advance(self, h: Floats, J: Floats, n_sweeps: int) -> None:
        """Update every unit of every chain `n_sweeps` times."""
        self._run(h, J, 1, n_sweeps)

    def draw(
        self, h: Floats, J: Floats, n_draws: int, thin: int = 1
    ) -> "sparse.csr_array[np.int32]":
        """The states after every `thin` sweeps. Row ``d * n_chains + c`` is chain c's draw d."""
        batch = max(1, _BUFFER_BYTES // self.x.size)
        parts: list[sparse.csr_array[np.int32]] = []
        for done in range(0, n_draws, batch):
            dense = self._run(h, J, min(batch, n_draws - done), thin).reshape(-1, len(h))
            indptr, indices = _compress(dense)
            ones = np.ones(len(indices), np.int32)
            parts.append(sparse.csr_array((ones, indices, indptr), shape=dense.shape))
        return parts[0] if len(parts) == 1 else sparse.vstack(parts, format="csr")

    def _run(self, h: Floats, J: Floats, n_draws: int, thin: int) -> Bytes:
        h, J = np.array(h, np.float64), np.array(J, np.float64, order="C")
        draws = np.empty((n_draws, *self.x.shape), np.uint8)
        n_parts = min(thread_count(), 1 + draws.size * thin // _UPDATES_PER_THREAD)
        edges = np.linspace(0, len(self.x), n_parts + 1).astype(int)

        def run_part(part: int) -> None:
            _gibbs(h, J, self.x, self.streams, edges[part], edges[part + 1], thin, draws)

        map_threads(run_part, range(n_parts))
        return draws


@kernel
def _random_word(counter: np.uint64) -> tuple[np.uint64, np.uint64]:
    """SplitMix64 (Steele, Lea and Flood 2014): the next counter and 64 random bits."""
    counter += np.uint64(0x9E3779B97F4A7C15)
    z = (counter ^ (counter >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return counter, z ^ (z >> np.uint64(31))


@kernel
def _gibbs(
    h: Floats, J: Floats, x: Bytes, streams: Words, first: int, last: int, thin: int, draws: Bytes
) -> None:
    n = len(h)
    field, state = np.empty(n), np.empty(n, np.uint8)
    words = np.empty((n + 7) // 8, np.uint64)
    leading_bytes = words.view(np.uint8)
    for chain in range(first, last):
        counter = streams[chain]
        for i in range(n):
            field[i], state[i] = h[i], x[chain, i]
        for i in range(n):
            if state[i]:
                for j in range(n):
                    field[j] += J[i, j]
        for draw in range(len(draws)):
            for _ in range(thin):
                for k in range(len(words)):
                    counter, words[k] = _random_word(counter)
                for i in range(n):
                    byte = leading_bytes[i]
                    active = field[i] > _LOGIT_EDGES[byte]
                    if not (active | (state[i] != 0)):
                        continue
                    if active and field[i] < _LOGIT_EDGES[byte + 1]:
                        counter, word = _random_word(counter)
                        u = (byte + word * 2.0**-64) / 256
                        active = field[i] > np.log(u / (1 - u))
                    if active != state[i]:
                        state[i] = active
                        sign = 1.0 if active else -1.0
                        for j in range(n):
                            field[j] += sign * J[i, j]
            for i in range(n):
                draws[draw, chain, i] = state[i]
        for i in range(n):
            x[chain, i] = state[i]
        streams[chain] = counter


@kernel
def _compress(dense: Bytes) -> tuple[Ints, Ints]:
    indptr = np.zeros(len(dense) + 1, np.int32)
    indices = np.empty(dense.sum() + 1, np.int32)
    count = 0
    for row in range(len(dense)):
        for i in range(dense.shape[1]):
            indices[count] = i  # overwritten unless the unit is active, which avoids a branch
            count += dense[row, i]
        indptr[row + 1] = count
    return indptr, indices[:count]
