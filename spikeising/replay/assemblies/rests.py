"""How a group's co-firing differs between two rests."""

from collections.abc import Mapping, Sequence
from functools import partial
from math import comb
from typing import NamedTuple

import numpy as np

from spikeising._arrays import Bools, Floats, Ints
from spikeising.inference.epoch_couplings import EpochCouplings
from spikeising.replay.assemblies import text
from spikeising.replay.assemblies.bursts import BurstAllowance
from spikeising.replay.assemblies.coupling_change import CouplingChange
from spikeising.replay.assemblies.loadings import population_loadings
from spikeising.replay.assemblies.parameters import AssemblyParameters
from spikeising.replay.assemblies.random_groups import RandomGroups, Specificity
from spikeising.replay.notes import Note
from spikeising.replay.pairwise.pair_list import PairList, excess_coincidences
from spikeising.replay.pairwise.sliding import SlidingCovariances
from spikeising.stats.contrast import Contrast, block_variance, change
from spikeising.stats.drift import allowing_for_slow_drift
from spikeising.stats.shared_terms import SharedTerms

# The keys of the two rests in a contrast's influences.
BEFORE, AFTER = "before", "after"


class GroupChange(NamedTuple):
    """How one group changed from the baseline to a later rest.

    Attributes
    ----------
    coupling : Contrast
        The rise of its mean fitted coupling. Spikes that a sorter loses leave this alone, but a
        quieter background raises it.
    coupling_if_swapped : Contrast
        What `coupling` would be with the rests swapped. Only a later rest may fade, so its error
        differs.
    specificity : Specificity
    before, after : Contrast
        Excess coincidences per second of its average pair. A quieter background leaves these alone.
    cofiring : tuple of Contrast
        Their rise; and the same if both rests share alike with outsiders. The first would also
        rise if outsiders merely stopped joining the group's events. If bursts are balanced, the
        third is the rise beyond what more and stronger bursts explain.
    without_one : list of Contrast
        Their rise without each member, and the units masked with it, which may hold its spikes.
    contributions : ndarray
        Each member's part of their rise.
    reason : Note or None
        Why these numbers mean nothing, if so.
    """

    coupling: Contrast
    coupling_if_swapped: Contrast
    specificity: Specificity
    before: Contrast
    after: Contrast
    cofiring: tuple[Contrast, ...]
    without_one: list[Contrast]
    contributions: Floats
    reason: Note | None


class _Epoch:
    """Each pair's coincidences beyond chance, and beyond what the population shares."""

    def __init__(
        self,
        cofiring: SlidingCovariances,
        name: str,
        pairs: PairList,
        spread: Floats,
        inside: Floats,
        parameters: AssemblyParameters,
    ) -> None:
        i, j = pairs.units
        self.duration, self.strength = cofiring.duration, cofiring.strength
        self.chance = cofiring.chance(i, j) / (spread[i] * spread[j])
        self.chance_variance = cofiring.chance_variance(i, j) / (spread[i] * spread[j]) ** 2
        self._total = partial(excess_coincidences, cofiring, name, spread=spread)
        self._units, total = (i, j), self._total((i, j))
        # Each pair's variance is at least that of chance coincidences.
        self.variance = np.maximum(block_variance(total.influence), self.chance_variance)
        # Loadings that saw the groups' own couplings would explain their rise away.
        units = np.arange(len(spread))
        independent = np.sqrt(cofiring.chance(units, units)) / spread
        error = np.sqrt(self.variance)
        loadings = population_loadings(
            total.value, error, 1 - inside, pairs, independent, parameters
        )
        # DOWN states move all units alike, and ripples do not. With the loadings alone, fast units
        # would seem to form an assembly whenever the balance of the two changes.
        self.terms = SharedTerms((i, j), loadings, self.chance)
        self.own = self.terms.removed(total)

    def total(self, pairs: Ints, weights: Floats) -> Contrast:
        """Return the weighted sum of some pairs' coincidences beyond chance, shared or not."""
        i, j = self._units
        return self._total((i[pairs], j[pairs])).along(weights)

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
    """Measures the co-firing of some groups in some epochs. A group is each unit's weight in it."""

    def __init__(
        self,
        epochs: Mapping[str, SlidingCovariances],
        usable: Bools,
        groups: Sequence[Floats],
        parameters: AssemblyParameters,
    ) -> None:
        self._usable, self._pairs, self._parameters = usable, PairList(usable), parameters
        variance = np.mean([np.diag(each.whole) for each in epochs.values()], axis=0).clip(1e-12)
        # Each pair counts in units of its chance fluctuation, so busy pairs do not drown a group.
        self._spread = np.sqrt(variance)
        inside = self._inside = np.zeros(len(self._pairs.units[0]))
        for weights in groups:
            pairs, products = self._pairs.within(weights)
            inside[pairs] = np.maximum(inside[pairs], products)
        self._epochs = {
            name: _Epoch(each, name, self._pairs, self._spread, inside, parameters)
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


class Rests(GroupCofiring):
    """Compares the co-firing of some groups between the baseline and one later rest."""

    def __init__(
        self,
        baseline: SlidingCovariances,
        later: SlidingCovariances,
        couplings: Sequence[EpochCouplings],
        usable: Bools,
        groups: Sequence[Floats],
        parameters: AssemblyParameters,
        burst_allowance: BurstAllowance | None = None,
    ) -> None:
        """If the `couplings` are balanced for bursts, give the later rest's `burst_allowance`."""
        super().__init__({BEFORE: baseline, AFTER: later}, usable, groups, parameters)
        self._burst_allowance = burst_allowance
        self._baseline, self._later = self._rests = [*self._epochs.values()]
        self._couplings = CouplingChange(
            couplings,
            (baseline.spike_rates, later.spike_rates),
            self._pairs,
            self._inside,
            parameters,
        )
        self._names = [each.weighted.epoch for each in couplings]
        error = np.sqrt(self._baseline.variance + self._later.variance).clip(1e-12)
        self._random = RandomGroups(
            (self._later.own.value - self._baseline.own.value) / error, self._pairs
        )

    def change(self, weights: Floats) -> GroupChange:
        """Return the change of a group, in which each pair counts by the product of its weights."""
        pairs, products = self._pairs.within(weights)
        i, j = (units[pairs] for units in self._pairs.units)
        average = self._averaging(pairs, products)
        before, after = (rest.excess(pairs, average[None])[0] for rest in self._rests)
        members = np.flatnonzero(weights)
        apart = self._usable[members[:, None], i] & self._usable[members[:, None], j]
        rows = np.vstack([average, average * apart])
        # The later rest's weights are divided by what its stronger events explain.
        rise, *without_one = self._rises(pairs, rows, rows / self._later.strength)
        by_pair = self._later.parts(pairs, average) - self._baseline.parts(pairs, average)
        cofiring = [rise, self._rate_adjusted_change(pairs, average, before.value + after.value)]
        if self._burst_allowance:
            earlier, later = self._couplings.cofiring(weights)
            # The allowance takes time to work out, and cannot help a group that has not risen.
            has_risen = (later - earlier).p_value < self._parameters.reach_level
            allowance = self._burst_allowance(weights) if has_risen else 1.0
            cofiring.append(later * (1 / allowance) - earlier)
        return GroupChange(
            *self._coupling_rises(weights),
            self._random.specificity(weights),
            before,
            after,
            tuple(cofiring),
            without_one,
            self._pairs.by_unit(by_pair / 2, pairs)[members],
            self._why_untestable(members, pairs, products),
        )

    def _why_untestable(self, members: Ints, pairs: Ints, weights: Floats) -> Note | None:
        n_outside = len(self._pairs.units[0]) - self._usable[members].sum() + len(pairs)
        if (
            comb(len(self._usable), len(members)) < self._parameters.min_random_groups
            or n_outside < self._parameters.min_outside_pairs
            or min(rest.terms.kept(pairs, weights) for rest in self._rests)
            < self._parameters.min_kept_fraction
        ):
            return text.few_outsiders()
        if not np.any(self._baseline.chance[pairs] * self._later.chance[pairs]):
            return text.silent_members()
        return None

    def _rises(self, pairs: Ints, before: Floats, after: Floats) -> list[Contrast]:
        """Return the rise for each row of weights, with no less error than chance gives."""
        both = list(zip(self._rests, (before, after), strict=True))
        least = np.sqrt(sum(weights**2 @ rest.chance_variance[pairs] for rest, weights in both))
        first, second = (rest.excess(pairs, weights) for rest, weights in both)
        durations = self._baseline.duration, self._later.duration
        return [
            change(a, b, durations, error)
            for a, b, error in zip(first, second, least.tolist(), strict=True)
        ]

    def _coupling_rises(self, weights: Floats) -> tuple[Contrast, Contrast]:
        """Return the rise of the group's mean coupling, in true order and swapped."""
        before, after = self._couplings.levels(weights)
        n_cosines, (baseline, later) = self._parameters.drift_cosines, self._names
        return (
            allowing_for_slow_drift(after - before, n_cosines, [baseline], [later]),
            allowing_for_slow_drift(before - after, n_cosines, [later], [baseline]),
        )

    def _rate_adjusted_change(self, pairs: Ints, weights: Floats, own: float) -> Contrast:
        """Return the rise if what the group shares with outsiders changed only with the rates.

        With the total excess T, the chance coincidences c and the two rests' summed `own` excess,

            rise = T_after − T_before − shared · (c_after − c_before) / (c_after + c_before),

        where shared = T_after + T_before − own.
        """
        before, after = (rest.total(pairs, weights) for rest in self._rests)
        shared = before.value + after.value - own
        chance = [float(weights @ rest.chance[pairs]) for rest in self._rests]
        through_rates = Contrast(shared * (chance[1] - chance[0]) / max(sum(chance), 1e-300), {})
        return change(
            before, after - through_rates, (self._baseline.duration, self._later.duration)
        )
