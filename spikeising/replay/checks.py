"""Signs that a recording could mislead the replay test."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import binary_dilation

from spikeising._arrays import Ints
from spikeising.errors import listing
from spikeising.spikes.binned.blocks import BLOCK_SECONDS
from spikeising.spikes.binned.states import States
from spikeising.spikes.sorting.masking import PairMask
from spikeising.spikes.units import UnitIds, positions, short_names

_ENOUGH_BLOCKS = 10
_UNIT_RATE_RATIO = 3.0
_POPULATION_RATE_RATIO = 1.5
_QUIET_WINDOW_SECONDS = 0.1
_QUIET_FRACTION_CHANGE = 0.1


class Caution(NamedTuple):
    """Something in the data that a reader of the verdict should know."""

    check: str
    message: str
    units: UnitIds = ()


def cautions_for(
    epochs: Mapping[str, States], mask: PairMask, assemblies: Sequence[UnitIds] = ()
) -> tuple[Caution, ...]:
    """Run every check on the states of pre, task and post.

    The events of reactivated `assemblies` are the finding, and no sign that a member's rate is off.
    """
    return (
        *_order(epochs),
        *_few_blocks(epochs),
        *duplicate_caution(mask),
        *_drift(epochs, assemblies),
        *_unlike_rests(epochs["pre"], epochs["post"], assemblies),
    )


def _order(epochs: Mapping[str, States]) -> Iterator[Caution]:
    in_time = sorted(epochs, key=lambda role: epochs[role].intervals.starts[0])
    if in_time != list(epochs):
        yield Caution(
            "order",
            f"In time, the epochs come in the order {', '.join(in_time)}. "
            "Unless this is a control, check their labels.",
        )


def _few_blocks(epochs: Mapping[str, States]) -> Iterator[Caution]:
    for role, states in epochs.items():
        if states.duration < (_ENOUGH_BLOCKS - 0.5) * BLOCK_SECONDS:
            yield Caution(
                "few blocks",
                f"{role.capitalize()} lasts only {states.duration:.0f} s. With fewer than ten "
                f"blocks of {BLOCK_SECONDS:g} s, slow fluctuations can pass for change.",
            )


def duplicate_caution(mask: PairMask) -> Iterator[Caution]:
    """The caution about a mask's duplicates, if there are any."""
    if units := mask.duplicates:
        yield Caution(
            "duplicates",
            f"Units {_listed(units, mask.unit_ids)} share spikes to within 1 ms, and may be one "
            "neuron sorted twice. Their pairs carry no evidence.",
            units,
        )


def _drift(epochs: Mapping[str, States], assemblies: Sequence[UnitIds]) -> Iterator[Caution]:
    for role in ("pre", "post"):  # in the task, rates follow behaviour
        states = epochs[role]
        if units := _changed_units(*states.halves(), assemblies):
            yield Caution(
                "drift",
                f"Within {role}, the rate of unit {_listed(units, states.unit_ids)} changes over "
                f"{_UNIT_RATE_RATIO:g}-fold against the population's. Check for drift.",
                units,
            )


def _unlike_rests(pre: States, post: States, assemblies: Sequence[UnitIds]) -> Iterator[Caution]:
    ratio = post.n_active.mean() / pre.n_active.mean()
    advice = "Compare the same sleep state before and after."
    if not 1 / _POPULATION_RATE_RATIO < ratio < _POPULATION_RATE_RATIO:
        yield Caution(
            "rates", f"The population fires {ratio:.2g} times as much in post as in pre. {advice}"
        )
    if units := _changed_units(pre, post, assemblies):
        yield Caution(
            "unit rates",
            f"From pre to post, the rate of unit {_listed(units, pre.unit_ids)} changes over "
            f"{_UNIT_RATE_RATIO:g}-fold against the population's. Check the sorting.",
            units,
        )
    before, after = _quiet_fraction(pre), _quiet_fraction(post)
    if abs(after - before) > _QUIET_FRACTION_CHANGE:
        yield Caution(
            "silence",
            f"The population is nearly silent for {before:.0%} of pre and {after:.0%} of post. "
            + advice,
        )


def _changed_units(a: States, b: States, assemblies: Sequence[UnitIds]) -> UnitIds:
    """Units whose fraction of the activity differs by a large factor, beyond counting noise."""
    counts, n_bins = np.stack([_background_activity(each, assemblies) for each in (a, b)], 1) + 1
    change = np.diff(np.log(counts / n_bins), axis=0)[0]
    change -= np.median(change)
    noise = np.sqrt((1 / counts).sum(axis=0))
    changed = np.abs(change) - 2 * noise > np.log(_UNIT_RATE_RATIO)
    return tuple(a.unit_ids[i] for i in np.flatnonzero(changed))


def _background_activity(states: States, assemblies: Sequence[UnitIds]) -> Ints:
    """Each unit's active bins, and all its bins; for a member, away from the others' spikes."""
    counts = np.array([states.active_bins, np.full(states.n_units, states.n_bins)])
    for members in assemblies:
        x = states.select(members).matrix.toarray() > 0
        is_away = ~binary_dilation(x.sum(axis=1, keepdims=True) > x, np.ones((3, 1), bool))
        counts[:, positions(states.unit_ids, members)] = (x & is_away).sum(0), is_away.sum(0)
    return counts


def _quiet_fraction(states: States) -> float:
    """Fraction of 100 ms windows with under a third of the mean activity."""
    size = max(1, round(_QUIET_WINDOW_SECONDS / (states.bin_width or 1.0)))
    activity = np.add.reduceat(states.n_active, np.arange(0, states.n_bins, size))
    return float(np.mean(activity < activity.mean() / 3))


def _listed(units: UnitIds, unit_ids: UnitIds) -> str:
    names = short_names(unit_ids)
    return listing([names[unit] for unit in units], quote=False)
