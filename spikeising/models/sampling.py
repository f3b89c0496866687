"""Gibbs sampling with many independent chains."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit, logit

from spikeising._arrays import Floats, Ints
from spikeising._compute import kernel, map_threads, thread_count
from spikeising._vectors import WIDTH, load, store, zero_rows

Bytes = NDArray[np.uint8]
Words = NDArray[np.uint64]

# A unit turns on when its field exceeds logit(u), for uniform u. The first byte of u brackets
# logit(u) between two of these edges, which decides 255 updates in 256 without a logarithm.
_LOGIT_EDGES = logit(np.arange(257) / 256)

_BEYOND_ANY_FIELD = 2**31 - 1

_BUFFER_BYTES = 1 << 24
_UPDATES_PER_THREAD = 200_000
# Ctrl-C is heard only between calls.
_UPDATES_PER_CALL = 100_000_000


class _FixedPoint(NamedTuple):
    """A model in whole multiples of 1 / `scale`, which is about 10⁻⁹ of its largest field.

    32-bit integers add twice as fast as doubles, and no rounding builds up as units flip.
    `weights` holds each unit's couplings as a few vectors, and then the fields. `boosts` has
    V(K + 1) − V(K), which adds to the field of a unit when K others are active.
    """

    weights: Ints
    scale: float
    edges: Ints
    boosts: Ints | None

    @classmethod
    def of(cls, h: Floats, J: Floats, V: Floats | None) -> "_FixedPoint":
        n, n_vectors = len(h), -(-len(h) // WIDTH)
        steps = np.zeros(1) if V is None else np.r_[np.diff(V), 0]
        scale = 2.0**30 / max(np.max(np.abs(h) + np.abs(J).sum(axis=0)) + np.abs(steps).max(), 1.0)
        weights = zero_rows((n + 1) * n_vectors, np.int32)
        weights.reshape(n + 1, -1)[:, :n] = np.rint(np.vstack([J, h]) * scale)
        edges = np.clip(_LOGIT_EDGES * scale, -_BEYOND_ANY_FIELD, _BEYOND_ANY_FIELD)
        boosts = None if V is None else np.rint(steps * scale).astype(np.int32)
        return cls(weights, scale, np.floor(edges).astype(np.int32), boosts)


class Chains:
    """Markov chains, each with its own random stream, so threads cannot change the result.

    They sample exp(h·x + Σ J_ij x_i x_j + V(K)), where K counts the active units and V is optional.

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

    def advance(self, h: Floats, J: Floats, n_sweeps: int, V: Floats | None = None) -> None:
        """Update every unit of every chain `n_sweeps` times."""
        batch = max(1, _UPDATES_PER_CALL // self.x.size)
        for done in range(0, n_sweeps, batch):
            self._run(h, J, V, 1, min(batch, n_sweeps - done))

    def draw(
        self, h: Floats, J: Floats, n_draws: int, thin: int = 1, V: Floats | None = None
    ) -> "sparse.csr_array[np.int32]":
        """The states after every `thin` sweeps. Row ``d * n_chains + c`` is chain c's draw d."""
        batch = max(1, min(_BUFFER_BYTES, _UPDATES_PER_CALL // thin) // self.x.size)
        parts: list[sparse.csr_array[np.int32]] = []
        for done in range(0, n_draws, batch):
            dense = self._run(h, J, V, min(batch, n_draws - done), thin).reshape(-1, len(h))
            indptr, indices = _rows_and_columns(np.flatnonzero(dense.view(bool)), *dense.shape)
            ones = np.ones(len(indices), np.int32)
            parts.append(sparse.csr_array((ones, indices, indptr), shape=dense.shape))
        return parts[0] if len(parts) == 1 else sparse.vstack(parts, format="csr")

    def _run(self, h: Floats, J: Floats, V: Floats | None, n_draws: int, thin: int) -> Bytes:
        model = _FixedPoint.of(h, J, V)
        draws = np.empty((n_draws, *self.x.shape), np.uint8)
        n_parts = min(thread_count(), 1 + draws.size * thin // _UPDATES_PER_THREAD)
        edges = np.linspace(0, len(self.x), n_parts + 1).astype(int)

        def run_part(part: int) -> None:
            chains = slice(edges[part], edges[part + 1])
            field = zero_rows(-(-len(h) // WIDTH), np.int32)
            _gibbs(*model, field, self.x[chains], self.streams[chains], thin, draws, edges[part])

        map_threads(run_part, range(n_parts))
        return draws


@kernel
def random_word(counter: np.uint64) -> tuple[np.uint64, np.uint64]:
    """SplitMix64 (Steele, Lea and Flood 2014): the next counter and 64 random bits."""
    counter += np.uint64(0x9E3779B97F4A7C15)
    z = (counter ^ (counter >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return counter, z ^ (z >> np.uint64(31))


@kernel
def _add_row(vectors: Ints, weights: Ints, row: int, is_added: bool) -> None:
    first = row * len(vectors)
    if is_added:
        for k in range(len(vectors)):
            store(vectors, k, load(vectors, k) + load(weights, first + k))
    else:
        for k in range(len(vectors)):
            store(vectors, k, load(vectors, k) - load(weights, first + k))


@kernel
def _next_due(
    field: Ints, state: Bytes, leading_bytes: Bytes, edges: Ints, boost: int, i: Any
) -> Any:
    """Pass over the units that are silent and stay so. `state` ends with an extra 1."""
    while not state[i] and field[i] + boost <= edges[leading_bytes[i]]:
        i += np.uint64(1)
    return i


@kernel
def _boost(boosts: Ints | None, n_others: int) -> int:
    """Without `boosts` this compiles to nothing, so the pairwise model pays nothing for it."""
    if boosts is None:
        return 0
    return int(boosts[n_others])


@kernel
def _gibbs(
    weights: Ints,
    scale: float,
    edges: Ints,
    boosts: Ints | None,
    vectors: Ints,
    x: Bytes,
    streams: Words,
    thin: int,
    draws: Bytes,
    first_chain: int,
) -> None:
    n = x.shape[1]
    field, state = vectors.reshape(-1), np.ones(n + 1, np.uint8)
    words = np.empty((n + 7) // 8, np.uint64)
    leading_bytes = words.view(np.uint8)
    for chain in range(len(x)):
        counter, n_active = streams[chain], 0
        for k in range(len(vectors)):
            store(vectors, k, load(weights, n * len(vectors) + k))
        for j in range(n):
            state[j] = x[chain, j]
            if state[j]:
                _add_row(vectors, weights, j, True)
                n_active += 1
        for draw in range(len(draws)):
            for _ in range(thin):
                for k in range(len(words)):
                    counter, words[k] = random_word(counter)
                boost = _boost(boosts, n_active)
                i = _next_due(field, state, leading_bytes, edges, boost, np.uint64(0))
                while i < n:
                    byte = leading_bytes[i]
                    total = field[i] + _boost(boosts, n_active - int(state[i]))
                    active = total > edges[byte]
                    if active and total <= edges[byte + 1]:
                        counter, word = random_word(counter)
                        u = (byte + word * 2.0**-64) / 256
                        active = total > scale * np.log(u / (1 - u))
                    if active != state[i]:
                        state[i] = active
                        _add_row(vectors, weights, int(i), active)
                        n_active += 1 if active else -1
                        boost = _boost(boosts, n_active)
                    i = _next_due(field, state, leading_bytes, edges, boost, i + np.uint64(1))
            for j in range(n):
                draws[draw, first_chain + chain, j] = state[j]
        for j in range(n):
            x[chain, j] = state[j]
        streams[chain] = counter


@kernel
def _rows_and_columns(positions: Ints, n_rows: int, n_columns: int) -> tuple[Ints, Ints]:
    """The sparse layout of ones at these ascending positions of a flattened matrix."""
    indptr, indices = np.zeros(n_rows + 1, np.int32), np.empty(len(positions), np.int32)
    for k in range(len(positions)):
        row = np.uint32(positions[k]) // np.uint32(n_columns)
        indptr[row + 1] += 1
        indices[k] = positions[k] - np.int64(row) * n_columns
    for k in range(n_rows):
        indptr[k + 1] += indptr[k]
    return indptr, indices
