"""How a group's co-firing in a later rest differs from the baseline, or from chance."""

from collections.abc import Sequence
from math import comb
from typing import NamedTuple

import numpy as np

from spikeising._arrays import Bools, Floats, Ints
from spikeising.inference.epoch_couplings import EpochCouplings
from spikeising.replay.assemblies import text
from spikeising.replay.assemblies.bursts import BurstAllowance
from spikeising.replay.assemblies.cofiring import GroupCofiring
from spikeising.replay.assemblies.group_couplings import GroupCouplings
from spikeising.replay.assemblies.parameters import AssemblyParameters
from spikeising.replay.assemblies.random_groups import RandomGroups, Specificity
from spikeising.replay.notes import Note
from spikeising.replay.pairwise.sliding import SlidingCovariances
from spikeising.stats.contrast import Contrast, change
from spikeising.stats.drift import allowing_for_slow_drift

# The keys of the two rests in a contrast's influences.
BEFORE, AFTER = "before", "after"
# A pair that alone gives a significant rise is among this many that rise most.
_N_LEADING_PAIRS = 3


class GroupChange(NamedTuple):
    """How one group changed from the baseline to a later rest. Without a baseline, it is from 0.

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
    expected_without_one : ndarray
        What those would be if the rise were shared equally among the pairs.
    without_pair : list of Contrast
        Their rise without each of the few pairs that change most.
    contributions : ndarray
        Each member's part of their rise.
    reason : Note or None
        Why these numbers mean nothing, if so.
    has_baseline : bool
    """

    coupling: Contrast
    coupling_if_swapped: Contrast
    specificity: Specificity
    before: Contrast
    after: Contrast
    cofiring: tuple[Contrast, ...]
    without_one: list[Contrast]
    expected_without_one: Floats
    without_pair: list[Contrast]
    contributions: Floats
    reason: Note | None
    has_baseline: bool


class Rests(GroupCofiring):
    """Compares the co-firing of groups between any baseline and one later rest."""

    def __init__(
        self,
        covariances: Sequence[SlidingCovariances],
        couplings: Sequence[EpochCouplings],
        usable: Bools,
        linked: Floats,
        parameters: AssemblyParameters,
        burst_allowance: BurstAllowance | None = None,
    ) -> None:
        """Give the `covariances` and `couplings` of any baseline, and then of the later rest.

        If the couplings are balanced for bursts, also give the later rest's `burst_allowance`.
        """
        keys = (BEFORE, AFTER)[-len(covariances) :]
        super().__init__(dict(zip(keys, covariances, strict=True)), usable, linked, parameters)
        self._burst_allowance = burst_allowance
        self._rests = [*self._epochs.values()]
        self._baseline, self._later = self._epochs.get(BEFORE), self._epochs[AFTER]
        rates = [each.spike_rates for each in covariances]
        self._couplings = GroupCouplings(
            couplings, rates, self._pairs, self._background, parameters
        )
        self._names = [each.weighted.epoch for each in couplings]
        rise = self._later.own.value - (self._baseline.own.value if self._baseline else 0)
        error = np.sqrt(sum(rest.variance for rest in self._rests)).clip(1e-12)
        # A rest has lasting couplings, from synapses and older maps. Without a baseline to subtract
        # them, a group can meet some by chance, and so random groups must be able to meet them all.
        drawn_from = self._background if self._baseline else np.ones(len(rise))
        self._random = RandomGroups(rise / error, self._pairs, drawn_from)

    def change(self, weights: Floats) -> GroupChange:
        """Return the change of a group, in which each pair counts by the product of its weights."""
        pairs, products = self._pairs.within(weights)
        i, j = (units[pairs] for units in self._pairs.units)
        average, members = self._averaging(pairs, products), np.flatnonzero(weights)
        apart = self._usable[members[:, None], i] & self._usable[members[:, None], j]
        rise, *without_one = self._rises(pairs, np.vstack([average, average * apart]))
        # If every pair gains equally many coincidences, these fractions of the rise remain.
        remaining = apart @ (average / (self._spread[i] * self._spread[j]))
        before, [after] = Contrast(0.0, {}), self._later.excess(pairs, average[None])
        by_pair, guards = self._later.parts(pairs, average), []
        if self._baseline:
            [before] = self._baseline.excess(pairs, average[None])
            by_pair -= self._baseline.parts(pairs, average)
            guards.append(self._rate_adjusted_change(pairs, average, (before.value, after.value)))
        if self._baseline and self._burst_allowance:
            guards.append(self._rise_beyond_bursts(weights, self._burst_allowance))
        return GroupChange(
            *self._coupling_rises(weights),
            self._random.specificity(weights),
            before,
            after,
            (rise, *guards),
            without_one,
            remaining * rise.value,
            self._rises(pairs, average * self._without_leading_pairs(pairs, by_pair)),
            self._pairs.by_unit(by_pair / 2, pairs)[members],
            self._why_untestable(members, pairs, products),
            self._baseline is not None,
        )

    def _without_leading_pairs(self, pairs: Ints, rises: Floats) -> Bools:
        """Return a row for each pair that rises or falls most, which marks the pairs that remain.

        A pair of units that are masked with its two units goes too, since it may hold their spikes.
        """
        order, (i, j) = np.argsort(rises), (units[pairs] for units in self._pairs.units)
        leading = np.union1d(order[:_N_LEADING_PAIRS], order[-_N_LEADING_PAIRS:])
        like_first, like_second = ~self._usable[i[leading]], ~self._usable[j[leading]]
        is_alike = like_first[:, i] & like_second[:, j] | like_first[:, j] & like_second[:, i]
        return np.asarray(~is_alike)

    def _why_untestable(self, members: Ints, pairs: Ints, weights: Floats) -> Note | None:
        n_outside = len(self._pairs.units[0]) - self._usable[members].sum() + len(pairs)
        if (
            comb(len(self._usable), len(members)) < self._parameters.min_random_groups
            or n_outside < self._parameters.min_outside_pairs
            or min(rest.terms.kept(pairs, weights) for rest in self._rests)
            < self._parameters.min_kept_fraction
        ):
            return text.few_outsiders()
        if not np.prod([rest.chance[pairs] for rest in self._rests], axis=0).any():
            return text.silent_members()
        return None

    def _rises(self, pairs: Ints, rows: Floats) -> list[Contrast]:
        """Return the rise for each row of weights, with no less error than chance gives."""
        # The later rest's weights are divided by what its stronger events explain.
        later_rows = rows / self._later.strength
        after = self._later.excess(pairs, later_rows)
        variances = later_rows**2 @ self._later.chance_variance[pairs]
        if self._baseline is None:
            errors = np.sqrt(variances).tolist()
            return [each.with_error_of_at_least(e) for each, e in zip(after, errors, strict=True)]
        before = self._baseline.excess(pairs, rows)
        errors = np.sqrt(variances + rows**2 @ self._baseline.chance_variance[pairs]).tolist()
        durations = self._baseline.duration, self._later.duration
        return [change(a, b, durations, e) for a, b, e in zip(before, after, errors, strict=True)]

    def _coupling_rises(self, weights: Floats) -> tuple[Contrast, Contrast]:
        """Return the rise of the group's mean coupling, in true order and swapped."""
        (*before, after), (*baseline, later) = self._couplings.levels(weights), self._names
        rise, n_cosines = after - before[0] if before else after, self._parameters.drift_cosines
        return (
            allowing_for_slow_drift(rise, n_cosines, baseline, [later]),
            allowing_for_slow_drift(rise * -1.0, n_cosines, [later], baseline),
        )

    def _rise_beyond_bursts(self, weights: Floats, allowance: BurstAllowance) -> Contrast:
        """Return the rise of the couplings beyond what more and stronger bursts explain."""
        earlier, later = self._couplings.cofiring(weights)
        # The allowance takes time to work out, and cannot help a group that has not risen.
        has_risen = (later - earlier).p_value <= self._parameters.level
        return later * (1 / allowance(weights) if has_risen else 1.0) - earlier

    def _rate_adjusted_change(
        self, pairs: Ints, weights: Floats, own: tuple[float, float]
    ) -> Contrast:
        """Return the rise if what the group shares with outsiders changed only with the rates.

        With each rest's total excess T, its `own` excess and its chance coincidences c,

            rise = T_after − T_before − s · (c_after − c_before),

        where s is the smaller of the two rests' (T − own) / c. The larger one may count the
        group's own events as shared, if outsiders join them in that rest.
        """
        before, after = (rest.total(pairs, weights) for rest in self._rests)
        chance = np.array([weights @ rest.chance[pairs] for rest in self._rests])
        shared = np.min(np.subtract((before.value, after.value), own) / chance.clip(1e-300))
        through_rates = Contrast(float(max(shared, 0) * (chance[1] - chance[0])), {})
        first, second = (rest.duration for rest in self._rests)
        return change(before, after - through_rates, (first, second))
