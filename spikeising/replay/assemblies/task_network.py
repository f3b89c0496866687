"""The task's couplings, beyond those that each unit has with everyone."""

import numpy as np

from spikeising._arrays import Bools, Floats, Ints
from spikeising._compute import map_threads
from spikeising.replay.assemblies.membership import settle
from spikeising.replay.pairwise.couplings import PairList, mean_field_couplings, padded_variance
from spikeising.replay.pairwise.sliding import SlidingCovariances
from spikeising.stats.contrast import block_variance

# A pair this far above its units' usual coupling counts half in judging what is usual.
_OUTLYING_Z = 2.0
_REWEIGHTINGS = 5
# Keeps the product of two units' terms steady where the population shares next to nothing.
_LEAST_SHARED = 0.05
_N_RESAMPLES = 100
_SEEDS_PER_CALL = 100
_NEAREST_OUTSIDERS = 20


class TaskNetwork:
    """Matrices of each pair's `z` and `strength`, which are zero where it is not `usable`."""

    def __init__(self, covariances: SlidingCovariances, usable: Bools) -> None:
        self.usable, self._pairs = usable, PairList(usable)
        i, j = self._pairs.units
        couplings = mean_field_couplings(covariances, "task", (i, j))
        spread = np.sqrt(padded_variance(covariances))
        scale = spread[i] * spread[j]
        # Two units that never coincide are uncertain by about one coincidence all the same.
        least = (covariances.chance_variance(i, j) + 0.5 / covariances.duration**2) / scale**2
        chance = np.maximum(covariances.chance(i, j), 1e-300)
        # From here on, a coupling is in multiples of the coincidences of independent units.
        self._influence, self._per_chance = couplings.influence, scale / chance
        self._error = np.sqrt(np.maximum(block_variance(self._influence), least)) * self._per_chance
        ratio = couplings.value * self._per_chance
        self._excess = ratio - self._usual(ratio, np.sqrt(chance))
        # The same joint events couple busy units less. This scale evens most of that out.
        self._rate_scale = chance**0.25
        strength, z = self._strength_and_z(self._excess, np.arange(len(i)))
        self.strength, self.z = self._pairs.full(strength), self._pairs.full(z)

    def _usual(self, ratio: Floats, precision: Floats) -> Floats:
        """The product of the two units' mean couplings, in which an assembly's own count little."""
        (i, j), usual = self._pairs.units, np.full(len(ratio), max(np.median(ratio), 0))
        for _ in range(_REWEIGHTINGS):
            above = np.maximum(ratio - usual, 0) / self._error
            weights = precision / (1 + (above / _OUTLYING_Z) ** 4)
            totals = np.maximum(self._pairs.by_unit(weights), 1e-300)
            means = np.maximum(self._pairs.by_unit(weights * ratio) / totals, 0) + _LEAST_SHARED
            usual = means[i] * means[j] / np.average(means, weights=totals) - _LEAST_SHARED
        return usual

    def _strength_and_z(self, excess: Floats, pairs: Ints) -> tuple[Floats, Floats]:
        log_odds = np.sign(excess) * np.log1p(np.abs(excess))
        return log_odds * self._rate_scale[pairs], excess / self._error[pairs]

    def grown(self, seeds: Ints) -> Floats:
        """The weights of the group that grows from each row of units, around the first."""
        weights = np.zeros((len(seeds), len(self.z)))
        np.put_along_axis(weights, seeds, 1, axis=1)

        def grow(first: int) -> None:
            part = slice(first, first + _SEEDS_PER_CALL)
            anchors = seeds[part, 0].copy()
            settle(weights[part], anchors, self.strength[None], self.z[None], self.usable)

        map_threads(grow, range(0, len(seeds), _SEEDS_PER_CALL))
        return weights

    def stability(self, weights: Floats, anchor: int, rng: np.random.Generator) -> Floats:
        """How often each unit is in a group, when the task's blocks are drawn with replacement."""
        closest = np.argsort(-(weights @ self.z))[: np.count_nonzero(weights) + _NEAREST_OUTSIDERS]
        units = np.union1d(np.r_[np.flatnonzero(weights), anchor], closest)
        usable, n_blocks = self.usable[np.ix_(units, units)], len(self._influence)
        pairs = self._pairs.number[np.ix_(units, units)][usable]
        draws = rng.multinomial(n_blocks, np.full(n_blocks, 1 / n_blocks), _N_RESAMPLES)
        shifts = (draws - 1) @ self._influence[:, pairs] * self._per_chance[pairs]
        strength, z = np.zeros((2, _N_RESAMPLES, *usable.shape))
        strength[:, usable], z[:, usable] = self._strength_and_z(
            self._excess[pairs] + shifts, pairs
        )
        resampled = np.tile(weights[units], (_N_RESAMPLES, 1))
        settle(resampled, np.full(_N_RESAMPLES, units.searchsorted(anchor)), strength, z, usable)
        fractions = np.zeros(len(weights))
        fractions[units] = np.mean(resampled > 0, axis=0)
        return fractions
