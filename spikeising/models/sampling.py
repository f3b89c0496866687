"""Gibbs sampling with many independent chains."""

from copy import copy
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit

from spikeising._arrays import Floats, Ints
from spikeising._compute import map_threads, thread_count
from spikeising._vectors import WIDTH, zero_rows
from spikeising.models.gibbs import (
    CHAINS_PER_GROUP,
    Bytes,
    Masks,
    as_sparse,
    boost_table,
    in_tiles,
    run_chains,
)

_UPDATES_PER_THREAD = 200_000
# Ctrl-C is heard only between calls.
_UPDATES_PER_CALL = 100_000_000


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
        self._n_units: int = start.shape[1]
        bits = np.zeros((len(start), -(-self._n_units // WIDTH) * WIDTH), bool)
        bits[:, : self._n_units] = start
        self._masks: Masks = np.packbits(bits, axis=1, bitorder="little").view("<u4")
        self._streams = rng.integers(2**64, size=len(start), dtype=np.uint64)

    @classmethod
    def from_fields(cls, h: Floats, n_chains: int, rng: np.random.Generator) -> "Chains":
        """Chains that start as if the units were not coupled: near silence, for spike data."""
        return cls(rng.random((n_chains, len(h))) < expit(h), rng)

    @property
    def x(self) -> Bytes:
        """The state of each chain, shape (n_chains, N)."""
        return np.unpackbits(self._masks.view(np.uint8), 1, self._n_units, "little")

    def copies(self, chains: Ints, rng: np.random.Generator) -> "Chains":
        """New chains that start where these stand."""
        new = copy(self)
        new._masks = self._masks.take(chains, axis=0)
        new._streams = rng.integers(2**64, size=len(chains), dtype=np.uint64)
        return new

    def advance(self, h: Floats, J: Floats, n_sweeps: int, V: Floats | None = None) -> None:
        """Update every unit of every chain `n_sweeps` times."""
        model, batch = _prepared(h, J, V), max(1, _UPDATES_PER_CALL // self._n_updates)
        for done in range(0, n_sweeps, batch):
            self._run(*model, 1, min(batch, n_sweeps - done))

    def draw(
        self, h: Floats, J: Floats, n_draws: int, thin: int = 1, V: Floats | None = None
    ) -> "sparse.csr_array[np.int32]":
        """The states after every `thin` sweeps. Row ``d * n_chains + c`` is chain c's draw d."""
        model, batch = _prepared(h, J, V), max(1, _UPDATES_PER_CALL // thin // self._n_updates)
        parts = [self._run(*model, min(batch, n_draws - k), thin) for k in range(0, n_draws, batch)]
        indptr, indices = as_sparse(np.concatenate(parts).reshape(-1, self._masks.shape[1]))
        ones = np.ones(len(indices), np.int32)
        indptr = indptr.astype(np.int32 if len(indices) < 2**31 else np.int64)
        matrix: Any = sparse.csr_array((ones, indices, indptr), (len(indptr) - 1, self._n_units))
        matrix.has_canonical_format = True
        return cast("sparse.csr_array[np.int32]", matrix)

    @property
    def _n_updates(self) -> int:
        return len(self._masks) * self._n_units

    def _run(self, weights: Floats, boosts: Floats | None, n_draws: int, thin: int) -> Masks:
        draws = np.empty((n_draws, *self._masks.shape), np.uint32)
        n_parts = min(thread_count(), 1 + self._n_updates * n_draws * thin // _UPDATES_PER_THREAD)
        edges = np.arange(n_parts + 1) * len(self._masks) // n_parts

        def run_part(part: int) -> None:
            room, chains = (
                zero_rows(2 * CHAINS_PER_GROUP, np.float32),
                tuple(edges[part : part + 2]),
            )
            run_chains(weights, boosts, room, self._masks, self._streams, thin, draws, chains)

        map_threads(run_part, range(n_parts))
        return draws


def _prepared(h: Floats, J: Floats, V: Floats | None) -> tuple[Floats, Floats | None]:
    return in_tiles(h, J), None if V is None else boost_table(V)
