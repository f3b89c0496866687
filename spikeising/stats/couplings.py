"""Inner products of noisy couplings."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from spikeising._arrays import Floats, Ints
from spikeising._compute import map_threads
from spikeising.stats.contrast import Contrast, weighted_sum

_VALUES_PER_PART = 200_000


class Couplings(NamedTuple):
    """A number for each pair in one epoch, and the influences, shape (n_blocks, n_pairs)."""

    value: Floats
    influence: Floats
    epoch: Hashable

    def among(self, pairs: Ints) -> "Couplings":
        """Those of some pairs."""
        return Couplings(self.value[pairs], self.influence.take(pairs, axis=1), self.epoch)

    def scaled(self, pairs: Ints, factors: Floats) -> "Couplings":
        """A copy of those of some pairs, each times its factor."""
        influence = scaled_columns(self.influence, pairs, factors)
        return Couplings(self.value[pairs] * factors, influence, self.epoch)

    def along(self, weights: Floats) -> Contrast:
        """The sum with fixed weights."""
        return weighted_sum(weights, self.value, self.influence, self.epoch)

    def dot(self, other: "Couplings") -> Contrast:
        """The inner product; within one epoch, less what noise adds to it."""
        product = self.along(other.value) + Contrast(0.0, other.along(self.value).influence)
        if self.epoch != other.epoch:
            return product
        noise = np.einsum("bp,bp->b", self.influence, other.influence, dtype=np.float64)
        n = len(noise)
        centred = 2 * n / (n - 2) * (noise - noise.mean())
        return product - Contrast(float(noise.sum()) * n / (n - 1), {self.epoch: centred})

    @property
    def chance_square(self) -> float:
        """The standard error that ``dot(self)`` would have if there were nothing but noise."""
        products = (self.influence @ self.influence.T).astype(np.float64)
        return float(2 * np.linalg.norm(np.triu(products, 1)))


def scaled_columns(rows: Floats, columns: Ints, factors: Floats) -> Floats:
    """Return a copy of some columns of a single-precision matrix, each times its factor."""
    single, scaled = factors.astype(np.float32), np.empty((len(rows), len(columns)), np.float32)

    def fill(part: slice) -> None:
        # Unless it may clip the positions, `take` first writes to a buffer of its own.
        rows[part].take(columns, axis=1, out=scaled[part], mode="clip")
        scaled[part] *= single

    size = 1 + _VALUES_PER_PART // max(len(columns), 1)
    map_threads(fill, [slice(k, k + size) for k in range(0, len(rows), size)])
    return scaled
