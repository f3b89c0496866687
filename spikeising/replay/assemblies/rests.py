"""How a group's co-firing differs between two rests."""

from collections.abc import Mapping, Sequence
from math import comb
from typing import NamedTuple

import numpy as np

from spikeising._arrays import Bools, Floats, Ints
from spikeising.replay.assemblies.loadings import population_loadings
from spikeising.replay.assemblies.random_groups import RandomGroups, Specificity
from spikeising.replay.pairwise.couplings import PairList, excess_coincidences
from spikeising.replay.pairwise.sliding import SlidingCovariances
from spikeising.stats.contrast import Contrast, block_variance, change
from spikeising.stats.shared_terms import SharedTerms

# Of the median unit's variance, added to each unit's, so that a few spikes cannot weigh much.
_ADDED_VARIANCE = 0.1
# With fewer possible groups of its size, even the best cannot stand out.
_FEWEST_GROUPS = 40
_FEWEST_OUTSIDE_PAIRS = 3
# Of a group's pattern. With less, it cannot be told from what the population shares.
_LEAST_KEPT = 0.02


class GroupChange(NamedTuple):
    """One group, from the first rest to the second.

    Attributes
    ----------
    coupling : Contrast
        The rise of its excess coincidences, in multiples of those of independent units. Spikes
        that a sorter loses leave this alone, but a quieter background raises it.
    specificity : Specificity
    before, after : Contrast
        Excess coincidences per second of its average pair. A quieter background leaves these alone.
    cofiring : (Contrast, Contrast)
        Their rise; and the same if both rests share alike with outsiders. The first would also
        rise if outsiders merely stopped joining the group's events.
    without_one : list of Contrast
        Their rise without each member, and the units masked with it, which may hold its spikes.
    contributions : ndarray
        Each member's part of their rise.
    obstacle : str or None
        Why these numbers mean nothing, if so.
    """

    coupling: Contrast
    specificity: Specificity
    before: Contrast
    after: Contrast
    cofiring: tuple[Contrast, ...]
    without_one: list[Contrast]
    contributions: Floats
    obstacle: str | None


class _Epoch:
    """Each pair's coincidences beyond chance, and beyond what the population shares."""

    def __init__(
        self,
        cofiring: SlidingCovariances,
        name: str,
        pairs: PairList,
        spread: Floats,
        inside: Floats,
    ) -> None:
        i, j = pairs.units
        self.spike_rates, self.duration = cofiring.spike_rates, cofiring.duration
        self.strength = cofiring.strength
        self.chance = cofiring.chance(i, j) / (spread[i] * spread[j])
        self.chance_variance = cofiring.chance_variance(i, j) / (spread[i] * spread[j]) ** 2
        self.total = excess_coincidences(cofiring, name, (i, j), spread)
        # Loadings that saw the groups' own couplings would explain their rise away.
        units = np.arange(len(spread))
        independent = np.sqrt(cofiring.chance(units, units)) / spread
        error = np.sqrt(self.variance())
        loadings = population_loadings(self.total.value, error, 1 - inside, pairs, independent)
        # DOWN states move all units alike, and ripples do not. With the loadings alone, fast units
        # would seem to form an assembly whenever the balance of the two changes.
        self.terms = SharedTerms((i, j), loadings, self.chance)
        self.own = self.terms.removed(self.total._replace(influence=self.total.influence.copy()))

    def excess(self, pairs: Ints, weights: Floats) -> list[Contrast]:
        """The sum with each row of weights, with the shared terms fitted beside it."""
        own, fitted = self.own.among(pairs), weights / self.terms.kept(pairs, weights)[:, None]
        values, influences = (fitted @ own.value).tolist(), fitted @ own.influence.T
        return [Contrast(v, {own.epoch: each}) for v, each in zip(values, influences, strict=True)]

    def parts(self, pairs: Ints, weights: Floats) -> Floats:
        """Each pair's term in the `excess`."""
        return weights * self.own.value[pairs] / self.terms.kept(pairs, weights)

    def variance(self) -> Floats:
        return np.maximum(block_variance(self.total.influence), self.chance_variance)


class GroupCofiring:
    """Some epochs, arranged for measuring any of some groups, given as each unit's weight."""

    def __init__(
        self, epochs: Mapping[str, SlidingCovariances], usable: Bools, groups: Sequence[Floats]
    ) -> None:
        self._usable, self._pairs = usable, PairList(usable)
        variance = np.mean([np.diag(each.whole) for each in epochs.values()], axis=0).clip(1e-12)
        # Each pair counts in units of its chance fluctuation, so busy pairs do not drown a group.
        self._spread = np.sqrt(variance + _ADDED_VARIANCE * np.median(variance))
        inside = np.zeros(len(self._pairs.units[0]))
        for weights in groups:
            pairs, products = self._pairs.within(weights)
            inside[pairs] = np.maximum(inside[pairs], products)
        self._epochs = {
            name: _Epoch(each, name, self._pairs, self._spread, inside)
            for name, each in epochs.items()
        }

    def levels(self, weights: Floats) -> dict[str, Contrast]:
        """Excess coincidences per second of a group's average pair, no surer than chance allows."""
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


class Rests(GroupCofiring):
    """Two rests, arranged for comparing groups."""

    def __init__(
        self,
        pre: SlidingCovariances,
        post: SlidingCovariances,
        usable: Bools,
        groups: Sequence[Floats],
    ) -> None:
        super().__init__({"pre": pre, "post": post}, usable, groups)
        self._pre, self._post = self._rests = [*self._epochs.values()]
        error = np.sqrt(self._pre.variance() + self._post.variance()).clip(1e-12)
        self._random = RandomGroups(
            (self._post.own.value - self._pre.own.value) / error, self._pairs
        )

    def change(self, weights: Floats) -> GroupChange:
        """Of a group, in which each pair counts by the product of its units' weights."""
        pairs, products = self._pairs.within(weights)
        i, j = (units[pairs] for units in self._pairs.units)
        average = self._averaging(pairs, products)
        before, after = (rest.excess(pairs, average[None])[0] for rest in self._rests)
        members = np.flatnonzero(weights)
        apart = self._usable[members[:, None], i] & self._usable[members[:, None], j]
        rows = np.vstack([average, average * apart])
        # Post's weights are pre's, less what its stronger events explain.
        rise, *without_one = self._rises(pairs, rows, rows / self._post.strength)
        by_pair = self._post.parts(pairs, average) - self._pre.parts(pairs, average)
        return GroupChange(
            self._coupling_rise(pairs, products),
            self._random.specificity(weights),
            before,
            after,
            (rise, self._rise_sharing_alike(pairs, average, before.value + after.value)),
            without_one,
            self._pairs.by_unit(by_pair / 2, pairs)[members],
            self._obstacle(members, pairs, products),
        )

    def _obstacle(self, members: Ints, pairs: Ints, weights: Floats) -> str | None:
        n_outside = len(self._pairs.units[0]) - self._usable[members].sum() + len(pairs)
        if (
            comb(len(self._usable), len(members)) < _FEWEST_GROUPS
            or n_outside < _FEWEST_OUTSIDE_PAIRS
            or min(rest.terms.kept(pairs, weights) for rest in self._rests) < _LEAST_KEPT
        ):
            return "too few units lie outside it, in unmasked pairs, to compare it with"
        if not np.any(self._pre.chance[pairs] * self._post.chance[pairs]):
            return (
                "no two unmasked members fire in both rests, so their coupling cannot be compared"
            )
        return None

    def _rises(self, pairs: Ints, before: Floats, after: Floats) -> list[Contrast]:
        """With each row of weights in each rest, and no surer than chance coincidences allow."""
        both = list(zip(self._rests, (before, after), strict=True))
        least = np.sqrt(sum(weights**2 @ rest.chance_variance[pairs] for rest, weights in both))
        first, second = (rest.excess(pairs, weights) for rest, weights in both)
        durations = self._pre.duration, self._post.duration
        return [
            change(a, b, durations, error)
            for a, b, error in zip(first, second, least.tolist(), strict=True)
        ]

    def _coupling_rise(self, pairs: Ints, weights: Floats) -> Contrast:
        """As if each unit were thinned to its lower rate, so that a silent one counts nothing."""
        i, j = (units[pairs] for units in self._pairs.units)
        # Active bins would understate a loss of spikes, since a burst outlives most of its own.
        lower = np.minimum(self._pre.spike_rates, self._post.spike_rates)
        kept = [lower / rest.spike_rates.clip(1e-300) for rest in self._rests]
        before, after = (weights * each[i] * each[j] for each in kept)
        chance = max(float(before @ self._pre.chance[pairs]), 1e-300)
        return self._rises(pairs, before[None] / chance, after[None] / chance)[0]

    def _rise_sharing_alike(self, pairs: Ints, weights: Floats, own: float) -> Contrast:
        """`own` is the sum of the two rests' `excess`."""
        before, after = (rest.total.among(pairs).along(weights) for rest in self._rests)
        shared = before.value + after.value - own
        chance = [float(weights @ rest.chance[pairs]) for rest in self._rests]
        through_rates = Contrast(shared * (chance[1] - chance[0]) / max(sum(chance), 1e-300), {})
        return change(before, after - through_rates, (self._pre.duration, self._post.duration))
