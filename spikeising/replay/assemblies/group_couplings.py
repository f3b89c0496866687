"""A group's mean fitted coupling in each rest."""

from collections.abc import Sequence

import numpy as np

from spikeising._arrays import Floats, Ints, pair_positions
from spikeising.inference.epoch_couplings import EpochCouplings
from spikeising.replay.assemblies.loadings import population_loadings
from spikeising.replay.assemblies.parameters import AssemblyParameters
from spikeising.replay.pairwise.pair_list import PairList
from spikeising.stats.contrast import Contrast, block_variance
from spikeising.stats.couplings import Couplings
from spikeising.stats.shared_terms import Residuals, SharedTerms


class GroupCouplings:
    """Measures the mean coupling within groups, in rests that are to be compared.

    The terms of single units and of shared excitability are first regressed out of each rest.
    """

    def __init__(
        self,
        rests: Sequence[EpochCouplings],
        spike_rates: Sequence[Floats],
        pairs: PairList,
        background: Floats,
        parameters: AssemblyParameters,
    ) -> None:
        self._pairs, (i, j) = pairs, pairs.units
        variance = np.mean([each.variance for each in rests], axis=0).clip(1e-12)
        # Each pair counts in units of its chance fluctuation, so busy pairs do not drown a group.
        spread = np.sqrt(variance)
        scale = 1 / (spread[i] * spread[j])
        # Active bins would understate a loss of spikes, since a unit's burst outlives most of them.
        self._thinned = [np.min(spike_rates, axis=0) / each.clip(1e-300) for each in spike_rates]
        positions = pair_positions(i, j, len(spread))

        def residuals(rest: EpochCouplings) -> Residuals:
            def among(some: Ints | slice) -> Couplings:
                return rest.weighted.scaled(positions[some], scale[some])

            information, scaled = rest.information[i, j] * scale, among(slice(None))
            independent = rest.variance / spread
            independent *= np.sqrt(information.sum() / (independent[i] @ independent[j] + 1e-300))
            error = np.sqrt(block_variance(scaled.influence))
            loadings = population_loadings(
                scaled.value, error, background, pairs, independent, parameters
            )
            return Residuals(SharedTerms((i, j), loadings, information, background), scaled, among)

        self._own = [*map(residuals, rests)]

    def levels(self, weights: Floats) -> list[Contrast]:
        """Return the group's mean coupling in each rest, given each unit's weight in the group.

        The mean is Σ w_i w_j √(v_i v_j) J_ij / Σ w_i w_j, where v is the variance of a unit's
        state. This scale is that of a correlation, so a few coincidences of sparsely firing units
        cannot give a huge value, as they do for J itself. Each unit counts as if it were thinned to
        the lowest of its rates. So spikes that a sorter loses change nothing, and a unit that is
        silent in one rest counts for nothing.
        """
        return self._weighted_means(weights, is_thinned=True)

    def cofiring(self, weights: Floats) -> list[Contrast]:
        """Return the `levels` without thinning, so that a quieter background changes nothing."""
        return self._weighted_means(weights, is_thinned=False)

    def _weighted_means(self, weights: Floats, is_thinned: bool) -> list[Contrast]:
        pairs, products = self._pairs.within(weights)
        i, j = (units[pairs] for units in self._pairs.units)
        rows = [
            products * (each[i] * each[j]) if is_thinned else products for each in self._thinned
        ]
        total = max(products.sum(), 1e-300)
        return [
            own.among(pairs).along(row / own.terms.kept(pairs, row) / total)
            for own, row in zip(self._own, rows, strict=True)
        ]
