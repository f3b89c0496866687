"""The task's couplings, beyond those that each unit has with everyone."""

import numpy as np

from spikeising._arrays import Bools, Floats, Ints
from spikeising._compute import map_threads
from spikeising.replay.assemblies.membership import MembershipRule, converge
from spikeising.replay.assemblies.parameters import AssemblyParameters
from spikeising.replay.assemblies.partial_correlations import partial_correlations
from spikeising.replay.pairwise.pair_list import PairList, padded
from spikeising.replay.pairwise.sliding import SlidingCovariances
from spikeising.stats.contrast import block_variance, bootstrap_factors

_REWEIGHTINGS = 5
_N_RESAMPLES = 100
_SEEDS_PER_CALL = 100
_NEAREST_OUTSIDERS = 20


class TaskNetwork:
    """Matrices of each pair's `z` and `strength`, which are zero where the pair is not `usable`.

    Let e be a pair's coupling in multiples of its chance coincidences, minus the coupling that
    is expected of its two units. Then z = e / SE(e). A clearly linked pair has a strength that is
    lowered by one standard error, and the strength of any other pair is zero:

        strength = (1 − 1/z) · ln(1 + e).

    If the task's duration T exceeds T₀, `max_task_seconds`, SE(e) is multiplied by √(T / T₀).
    """

    def __init__(
        self, covariances: SlidingCovariances, usable: Bools, parameters: AssemblyParameters
    ) -> None:
        self.usable, self._pairs, self._parameters = usable, PairList(usable), parameters
        self._rule = MembershipRule.of(parameters)
        i, j = self._pairs.units
        variance = padded(np.diag(covariances.whole), parameters.added_variance)
        couplings = partial_correlations(covariances, (i, j), variance, parameters.task_shrinkage)
        spread = np.sqrt(variance)
        scale = spread[i] * spread[j]
        # Two units that never coincide are uncertain by about one coincidence all the same.
        least = (covariances.chance_variance(i, j) + 0.5 / covariances.duration**2) / scale**2
        chance = np.maximum(covariances.chance(i, j), 1e-300)
        # From here on, a coupling is in multiples of the coincidences of independent units.
        self._influence, self._per_chance = couplings.influence, scale / chance
        self._error = np.sqrt(np.maximum(block_variance(self._influence), least)) * self._per_chance
        self._error *= np.sqrt(max(covariances.duration / parameters.max_task_seconds, 1))
        ratio = couplings.value * self._per_chance
        self._excess = ratio - self._expected_coupling(ratio, np.sqrt(chance))
        z = self._excess / self._error
        strength = np.log1p(self._excess.clip(0)) * (1 - 1 / z.clip(1)) * (z > parameters.seed_z)
        self.z, self.strength = self._pairs.full(z), self._pairs.full(strength)

    def _expected_coupling(self, ratio: Floats, precision: Floats) -> Floats:
        """Return m_i m_j / m̄ for each pair, where m is a unit's mean coupling with all others.

        The means are robust: couplings far above the expected ones, as in an assembly, count
        little.
        """
        (i, j), offset = self._pairs.units, self._parameters.min_shared_coupling
        expected = np.full(len(ratio), max(np.median(ratio), 0))
        for _ in range(_REWEIGHTINGS):
            above = np.maximum(ratio - expected, 0) / self._error
            weights = precision / (1 + ((above / self._parameters.task_outlier_z) ** 2) ** 2)
            totals = np.maximum(self._pairs.by_unit(weights), 1e-300)
            means = np.maximum(self._pairs.by_unit(weights * ratio) / totals, 0) + offset
            expected = means[i] * means[j] / np.average(means, weights=totals) - offset
        return expected

    def grown(self, seeds: Ints) -> Floats:
        """Return the weights of the group that grows from each row of units, around the first."""
        weights = np.zeros((len(seeds), len(self.z)))
        np.put_along_axis(weights, seeds, 1, axis=1)

        def grow(first: int) -> None:
            part = slice(first, first + _SEEDS_PER_CALL)
            anchors = seeds[part, 0].copy()
            converge(weights[part], anchors, self.z[None], self.usable, self._rule)

        map_threads(grow, range(0, len(seeds), _SEEDS_PER_CALL))
        return weights

    def resamples(self, rng: np.random.Generator) -> Ints:
        """Return the `bootstrap_factors` of the task's blocks, for `stability`."""
        return bootstrap_factors(len(self._influence), _N_RESAMPLES, rng)

    def stability(self, weights: Floats, anchor: int, resamples: Ints) -> Floats:
        """Return how often each unit is in a group, when the task's blocks are resampled."""
        members = np.flatnonzero(weights)
        closeness = weights[members] @ self.z[members]
        closest = np.argsort(-closeness)[: len(members) + _NEAREST_OUTSIDERS]
        units = np.union1d(np.r_[members, anchor], closest)
        usable, pairs = self.usable[np.ix_(units, units)], self._pairs.number[np.ix_(units, units)]
        # A masked pair has the number −1, and so gets the last pair's z until that is set to 0.
        per_error = (usable / self._error[pairs]).ravel()
        influence = self._influence[:, pairs.ravel()] * (
            self._per_chance[pairs].ravel() * per_error
        )
        z = resamples @ influence + self._excess[pairs].ravel() * per_error
        z = z.reshape(_N_RESAMPLES, *usable.shape)
        resampled = np.tile(weights[units], (_N_RESAMPLES, 1))
        converge(
            resampled,
            np.full(_N_RESAMPLES, units.searchsorted(anchor)),
            z,
            usable,
            self._rule,
        )
        fractions = np.zeros(len(weights))
        fractions[units] = np.mean(resampled > 0, axis=0)
        return fractions
