"""A group's coincidences in some epochs, beyond chance and beyond what the population shares."""

from collections.abc import Mapping

import numpy as np

from spikeising._arrays import Bools, Floats, Ints
from spikeising.replay.assemblies.loadings import population_loadings
from spikeising.replay.assemblies.parameters import AssemblyParameters
from spikeising.replay.pairwise.pair_list import PairList, excess_coincidences
from spikeising.replay.pairwise.sliding import SlidingCovariances
from spikeising.stats.contrast import Contrast, block_variance
from spikeising.stats.couplings import Couplings
from spikeising.stats.shared_terms import Residuals, SharedTerms


class _Epoch:
    """Each pair's coincidences beyond chance, and beyond what the population shares."""

    def __init__(
        self,
        cofiring: SlidingCovariances,
        name: str,
        pairs: PairList,
        spread: Floats,
        background: Floats,
        parameters: AssemblyParameters,
    ) -> None:
        i, j = pairs.units
        self.duration, self.strength = cofiring.duration, cofiring.strength
        self.chance = cofiring.chance(i, j) / (spread[i] * spread[j])
        self.chance_variance = cofiring.chance_variance(i, j) / (spread[i] * spread[j]) ** 2

        def among(some: Ints | slice) -> Couplings:
            return excess_coincidences(cofiring, name, (i[some], j[some]), spread)

        self._total, total = among, among(slice(None))
        # Each pair's variance is at least that of chance coincidences.
        self.variance = np.maximum(block_variance(total.influence), self.chance_variance)
        units = np.arange(len(spread))
        independent = np.sqrt(cofiring.chance(units, units)) / spread
        error = np.sqrt(self.variance)
        loadings = population_loadings(
            total.value, error, background, pairs, independent, parameters
        )
        # DOWN states move all units alike, and ripples do not. With the loadings alone, fast units
        # would seem to form an assembly whenever the balance of the two changes.
        self.terms = SharedTerms((i, j), loadings, self.chance, background)
        self.own = Residuals(self.terms, total, among)

    def total(self, pairs: Ints, weights: Floats) -> Contrast:
        """Return the weighted sum of some pairs' coincidences beyond chance, shared or not."""
        return self._total(pairs).along(weights)

    def excess(self, pairs: Ints, weights: Floats) -> list[Contrast]:
        """Return the sum of the excess coincidences for each row of weights.

        Removing the shared terms also removes a part of any pattern. The sum is divided by the
        part that is kept, as if the pattern and the shared terms had been fitted together.
        """
        own, fitted = self.own.among(pairs), weights / self.terms.kept(pairs, weights)[:, None]
        values, influences = (fitted @ own.value).tolist(), fitted @ own.influence.T
        return [Contrast(v, {own.epoch: each}) for v, each in zip(values, influences, strict=True)]

    def parts(self, pairs: Ints, weights: Floats) -> Floats:
        """Return each pair's term in the `excess`."""
        return weights * self.own.value[pairs] / self.terms.kept(pairs, weights)


class GroupCofiring:
    """Measures the co-firing of groups in some epochs. A group is each unit's weight in it.

    `linked` is a matrix that says, from 0 to 1, which pairs may be reactivated. What the population
    shares is estimated from the other pairs, which are the background. An estimate that included
    the linked pairs would explain their rise away, and more so the more of the network rises.
    """

    def __init__(
        self,
        epochs: Mapping[str, SlidingCovariances],
        usable: Bools,
        linked: Floats,
        parameters: AssemblyParameters,
    ) -> None:
        self._usable, self._pairs, self._parameters = usable, PairList(usable), parameters
        self._background = 1 - (1 - parameters.linked_pair_weight) * linked[self._pairs.units]
        variance = np.mean([np.diag(each.whole) for each in epochs.values()], axis=0).clip(1e-12)
        # Each pair counts in units of its chance fluctuation, so busy pairs do not drown a group.
        self._spread = np.sqrt(variance)
        self._epochs = {
            name: _Epoch(each, name, self._pairs, self._spread, self._background, parameters)
            for name, each in epochs.items()
        }

    def levels(self, weights: Floats) -> dict[str, Contrast]:
        """Return the excess coincidences per second of a group's average pair, in each epoch."""
        pairs, products = self._pairs.within(weights)
        average = self._averaging(pairs, products)
        return {
            name: each.excess(pairs, average[None])[0].with_error_of_at_least(
                float(np.sqrt(average**2 @ each.chance_variance[pairs]))
            )
            for name, each in self._epochs.items()
        }

    def _averaging(self, pairs: Ints, products: Floats) -> Floats:
        i, j = (units[pairs] for units in self._pairs.units)
        return np.asarray(products / np.sum(products / (self._spread[i] * self._spread[j])))
