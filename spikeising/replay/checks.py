"""Signs that a recording could mislead the replay test."""

from collections.abc import Iterator, Mapping, Sequence
from math import comb

import numpy as np
from scipy.ndimage import binary_dilation

from spikeising._arrays import Ints
from spikeising.replay import text
from spikeising.replay.notes import Caution
from spikeising.replay.prepare import Prepared
from spikeising.spikes.binned.blocks import BLOCK_SECONDS
from spikeising.spikes.binned.states import States
from spikeising.spikes.sorting.masking import PairMask, is_too_coarse, unlocated_units
from spikeising.spikes.units import UnitIds, positions

_ENOUGH_BLOCKS = 10
_UNIT_RATE_RATIO = 3.0
_POPULATION_RATE_RATIO = 1.5
_QUIET_WINDOW_SECONDS = 0.1
_QUIET_FRACTION_CHANGE = 0.1


def check_data(data: Prepared, assemblies: Sequence[UnitIds] = ()) -> Iterator[Caution]:
    """Yield a caution for each check that the active units fail. Cautions change no verdict.

    The events of reactivated `assemblies` are the finding, and no sign that a member's rate is off.
    """
    mask = data.mask(data.active_units or data.recording.unit_ids)
    states = {epoch.name: epoch.states.select(mask.unit_ids) for epoch in data.epochs}
    yield from _order(data)
    least = (_ENOUGH_BLOCKS - 0.5) * BLOCK_SECONDS
    if short := {name: each.duration for name, each in states.items() if each.duration < least}:
        yield Caution.of(text.few_blocks(short, _ENOUGH_BLOCKS * BLOCK_SECONDS))
    yield from duplicate_caution(mask)
    if is_too_coarse(data.time_step) and mask.n_unlocated and data.design.mask_electrodes:
        units = unlocated_units(data.recording.select(mask.unit_ids))
        n_pairs = comb(len(mask.rule), 2)
        yield Caution.of(text.unchecked_pairs(data.time_step, mask.n_unlocated, n_pairs), units)
    for rest in data.rests:  # in a task, the rates follow behaviour
        if units := _changed_units(*states[rest.name].halves(), assemblies):
            listed = text.unit_list(units, mask.unit_ids)
            yield Caution.of(text.drift(rest.name, listed, _UNIT_RATE_RATIO), units)
    if data.baseline:
        for rest in data.later:
            yield from _unlike_rests(states, data.baseline.name, rest.name, assemblies)


def duplicate_caution(mask: PairMask) -> Iterator[Caution]:
    """Yield the caution about a mask's duplicates, if there are any."""
    if units := mask.duplicates:
        yield Caution.of(text.duplicates(text.unit_list(units, mask.unit_ids)), units)


def _order(data: Prepared) -> Iterator[Caution]:
    """Yield a caution unless any baseline comes first in time, and then a task or its pauses."""
    in_time = sorted(data.epochs, key=lambda epoch: epoch.time.starts[0])
    others = [epoch for epoch in in_time if epoch is not data.baseline]
    is_baseline_first = data.baseline in (None, in_time[0])
    # The pauses of a task may begin before its first run.
    has_begun = min(task.time.starts[0] for task in data.tasks) < others[0].time.starts[-1]
    if not (is_baseline_first and (others[0] in data.tasks or has_begun)):
        yield Caution.of(text.out_of_order([epoch.name for epoch in in_time]))


def _unlike_rests(
    states: Mapping[str, States], baseline: str, later: str, assemblies: Sequence[UnitIds]
) -> Iterator[Caution]:
    """Yield the signs that two rests were in different states, or that units were lost."""
    before, after = states[baseline], states[later]
    ratio = after.n_active.mean() / max(before.n_active.mean(), 1 / before.n_bins)
    if not 1 / _POPULATION_RATE_RATIO < ratio < _POPULATION_RATE_RATIO:
        yield Caution.of(text.unlike_rates(baseline, later, ratio))
    if units := _changed_units(before, after, assemblies):
        listed = text.unit_list(units, before.unit_ids)
        yield Caution.of(text.unlike_unit_rates(baseline, later, listed, _UNIT_RATE_RATIO), units)
    quiet_before, quiet_after = _quiet_fraction(before), _quiet_fraction(after)
    if abs(quiet_after - quiet_before) > _QUIET_FRACTION_CHANGE:
        yield Caution.of(text.unlike_silence(baseline, quiet_before, later, quiet_after))


def _changed_units(a: States, b: States, assemblies: Sequence[UnitIds]) -> UnitIds:
    """Return the units whose share of the activity differs by a large factor between two epochs.

    A unit's change is ln(r_b / r_a) minus the median change of all units, where r is its fraction
    of active bins. The change must exceed the limit by two standard errors of counting noise.
    """
    counts, n_bins = np.stack([_background_activity(each, assemblies) for each in (a, b)], 1) + 1
    change = np.diff(np.log(counts / n_bins), axis=0)[0]
    change -= np.median(change)
    noise = np.sqrt((1 / counts).sum(axis=0))
    changed = np.abs(change) - 2 * noise > np.log(_UNIT_RATE_RATIO)
    return tuple(a.unit_ids[i] for i in np.flatnonzero(changed))


def _background_activity(states: States, assemblies: Sequence[UnitIds]) -> Ints:
    """Return each unit's numbers of active bins and of all bins, shape (2, n_units).

    For a member of an assembly, only the bins away from the other members' spikes count.
    """
    counts = np.array([states.active_bins, np.full(states.n_units, states.n_bins)])
    for members in assemblies:
        x = states.select(members).matrix.toarray() > 0
        is_away = ~binary_dilation(x.sum(axis=1, keepdims=True) > x, np.ones((3, 1), bool))
        counts[:, positions(states.unit_ids, members)] = (x & is_away).sum(0), is_away.sum(0)
    return counts


def _quiet_fraction(states: States) -> float:
    """Return the fraction of 100 ms windows with under a third of the mean activity."""
    size = max(1, round(_QUIET_WINDOW_SECONDS / (states.bin_width or 1.0)))
    activity = np.add.reduceat(states.n_active, np.arange(0, states.n_bins, size))
    return float(np.mean(activity < activity.mean() / 3))
