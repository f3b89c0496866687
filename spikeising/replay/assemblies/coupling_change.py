"""How a group's fitted couplings differ between two rests."""

from collections.abc import Sequence

import numpy as np

from spikeising._arrays import Floats, pair_positions
from spikeising.inference.epoch_couplings import EpochCouplings
from spikeising.replay.assemblies.loadings import population_loadings
from spikeising.replay.assemblies.parameters import AssemblyParameters
from spikeising.replay.pairwise.pair_list import PairList
from spikeising.stats.contrast import Contrast, block_variance
from spikeising.stats.couplings import Couplings
from spikeising.stats.shared_terms import SharedTerms


class CouplingChange:
    """Compares the mean coupling within some groups between the baseline and one later rest.

    The terms of single units and of shared excitability are first regressed out of each rest.
    """

    def __init__(
        self,
        rests: Sequence[EpochCouplings],
        spike_rates: Sequence[Floats],
        pairs: PairList,
        inside: Floats,
        parameters: AssemblyParameters,
    ) -> None:
        self._pairs, (i, j) = pairs, pairs.units
        variance = np.mean([each.variance for each in rests], axis=0).clip(1e-12)
        # Each pair counts in units of its chance fluctuation, so busy pairs do not drown a group.
        spread = np.sqrt(variance)
        scale = 1 / (spread[i] * spread[j])
        self._information = [each.information[i, j] * scale for each in rests]
        # Active bins would understate a loss of spikes, since a unit's burst outlives most of them.
        thinned = [np.min(spike_rates, axis=0) / each.clip(1e-300) for each in spike_rates]
        self._thinned = [each[i] * each[j] for each in thinned]
        self._terms, self._own = [], []
        for rest, information in zip(rests, self._information, strict=True):
            value, influence, name = rest.weighted.among(pair_positions(i, j, len(spread)))
            influence *= scale.astype(np.float32)
            scaled = Couplings(value * scale, influence, name)
            independent = rest.variance / spread
            independent *= np.sqrt(information.sum() / (independent[i] @ independent[j] + 1e-300))
            error = np.sqrt(block_variance(scaled.influence))
            loadings = population_loadings(
                scaled.value, error, 1 - inside, pairs, independent, parameters
            )
            self._terms.append(SharedTerms((i, j), loadings, information))
            self._own.append(self._terms[-1].removed(scaled))

    def levels(self, weights: Floats) -> tuple[Contrast, Contrast]:
        """Return the group's mean coupling in each rest, given each unit's weight in the group.

        A pair counts by the product of its weights, and by its information. Each unit counts as if
        it were thinned to the lower of its two rates. So spikes that a sorter loses change nothing,
        and a unit that is silent in one rest counts for nothing.
        """
        return self._weighted_means(weights, is_thinned=True)

    def cofiring(self, weights: Floats) -> tuple[Contrast, Contrast]:
        """Return the `levels` without thinning, so that a quieter background changes nothing."""
        return self._weighted_means(weights, is_thinned=False)

    def _weighted_means(self, weights: Floats, is_thinned: bool) -> tuple[Contrast, Contrast]:
        pairs, products = self._pairs.within(weights)
        rows = [products * each[pairs] if is_thinned else products for each in self._thinned]
        information = np.mean(
            [row @ each[pairs] for row, each in zip(rows, self._information, strict=True)]
        )
        before, after = (
            own.among(pairs).along(row / terms.kept(pairs, row) / max(information, 1e-300))
            for own, terms, row in zip(self._own, self._terms, rows, strict=True)
        )
        return before, after
