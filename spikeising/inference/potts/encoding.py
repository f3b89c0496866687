"""Potts data as sparse indicators, and the sums over them that every method needs."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import log_softmax

from spikeising._arrays import Floats
from spikeising.models.potts import PottsModel

# A state that a unit never takes counts as this fraction of one bin, to keep its field finite.
_UNSEEN_COUNT = 0.5


class Indicators:
    """The matrix X whose column i q + a says whether unit i is in state a.

    Each unit's `usual` state is implied by the others, and is not stored.
    """

    def __init__(self, x: NDArray[Any], q: int, weights: Floats | None = None) -> None:
        self.x, self.q, self.n = x, q, x.shape[1]
        self.weights = np.ones(len(x)) if weights is None else weights
        self.total = float(self.weights.sum())
        self.counts: Any = np.array([np.bincount(column, self.weights, q) for column in x.T])
        self.usual = self.counts.argmax(axis=1)
        rows, units = np.nonzero(x != self.usual.astype(x.dtype))
        entries = np.ones(len(rows)), (rows, units * q + x[rows, units])
        self._sparse: Any = sparse.csr_array(entries, shape=(len(x), self.n * q))
        self._transposed = self._sparse.T

    @classmethod
    def merged(cls, x: NDArray[Any], q: int) -> "Indicators":
        """Equal rows once, weighted by their number."""
        rows = np.ascontiguousarray(x, np.uint8).view(f"V{x.shape[1]}").ravel()
        distinct, counts = np.unique(rows, return_counts=True)
        return cls(distinct.view(np.uint8).reshape(-1, x.shape[1]), q, counts.astype(np.float64))

    def times(self, columns: Floats) -> Floats:
        """X times a matrix of N q rows."""
        by_unit = columns.reshape(self.n, self.q, -1)
        usual = by_unit[np.arange(self.n), self.usual]
        relative = (by_unit - usual[:, None]).reshape(columns.shape)
        return np.asarray(self._sparse @ relative + usual.sum(axis=0))

    def sums(self, values: Floats) -> Floats:
        """Xᵀ times a matrix with a row for each row of X."""
        return self._completed(self._transposed @ values, values.sum(axis=0))

    def _completed(self, sums: Floats, total: Floats) -> Floats:
        by_unit = sums.reshape(self.n, self.q, -1)
        by_unit[np.arange(self.n), self.usual] = total - by_unit.sum(axis=1)
        return by_unit.reshape(sums.shape)

    @cached_property
    def frequencies(self) -> Floats:
        """XᵀX per bin. Its diagonal blocks hold each unit's own frequencies."""
        weighted = self._sparse.multiply(self.weights[:, None])
        counts = (self._transposed @ weighted).toarray()
        counts = self._completed(counts, np.diag(counts).copy()).T.copy()
        return self._completed(counts, self.counts.ravel()) / self.total

    @cached_property
    def unseen(self) -> Floats:
        """The probability to give to each state that its unit never takes, shape (N, q)."""
        return np.asarray((self.counts == 0) * _UNSEEN_COUNT / (self.total + self.q))

    @property
    def smoothed_frequencies(self) -> Floats:
        """`frequencies`, if each unit fell into its `unseen` states independently."""
        kept = np.repeat(1 - self.unseen.sum(axis=1), self.q)
        own = kept * self.counts.ravel() / self.total
        smoothed = own + self.unseen.ravel()
        pairs = np.outer(kept, kept) * self.frequencies - np.outer(own, own)
        return with_own_blocks(pairs + np.outer(smoothed, smoothed), smoothed, self.q)

    def log_conditionals(self, model: PottsModel, unit: int) -> Floats:
        """ln P(each state of a unit | the others), for each row."""
        columns = model.J[:, unit].reshape(-1, self.q)
        return np.asarray(log_softmax(self.times(columns) + model.h[unit], axis=1))

    def log_pseudolikelihood(self, model: PottsModel) -> float:
        """Σ_t Σ_i ln P(σ_i | the others)."""
        rows = np.arange(len(self.x))
        terms = (self.log_conditionals(model, i)[rows, self.x[:, i]] for i in range(self.n))
        return float(sum(self.weights @ each for each in terms))


def between_units(n: int, q: int) -> NDArray[np.bool_]:
    """Which entries of an (N q, N q) matrix join two different units."""
    unit = np.repeat(np.arange(n), q)
    return np.asarray(unit[:, None] != unit)


def with_own_blocks(pairs: Floats, singles: Floats, q: int) -> Floats:
    """Pair frequencies whose diagonal blocks are those of the single ones."""
    return np.where(between_units(len(singles) // q, q), pairs, np.diag(singles))
