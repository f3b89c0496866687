"""Inner products of noisy couplings."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from spikeising._arrays import Floats, Ints
from spikeising.stats.contrast import Contrast, weighted_sum


class Couplings(NamedTuple):
    """A number for each pair in one epoch, and the influences, shape (n_blocks, n_pairs)."""

    value: Floats
    influence: Floats
    epoch: Hashable

    def among(self, pairs: Ints) -> "Couplings":
        """Those of some pairs."""
        return Couplings(self.value[pairs], self.influence.take(pairs, axis=1), self.epoch)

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
