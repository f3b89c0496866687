"""Signs that a recording could mislead the replay test."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from spikeising._arrays import Floats, Ints
from spikeising.errors import listing
from spikeising.spikes.blocks import BLOCK_SECONDS
from spikeising.spikes.recording import Recording
from spikeising.spikes.states import States
from spikeising.spikes.units import UnitIds, short_names

_ENOUGH_BLOCKS = 10
_DUPLICATE_SECONDS = 0.001
_DUPLICATE_SHARE = 0.3
_UNIT_RATE_RATIO = 3.0
_POPULATION_RATE_RATIO = 1.5
_QUIET_WINDOW_SECONDS = 0.1
_QUIET_SHARE_CHANGE = 0.1


class Caution(NamedTuple):
    """Something in the data that a reader of the verdict should know."""

    check: str
    message: str
    units: UnitIds = ()


def duplicate_pairs(recording: Recording, epochs: Mapping[str, States]) -> list[tuple[int, int]]:
    """Positions of units that share 30% of the sparser one's spikes, to within 1 ms."""
    together = sum(states.coincidences() for states in epochs.values())
    active, n_bins = np.diag(together), sum(states.n_bins for states in epochs.values())
    excess = together - np.outer(active, active) / n_bins
    suspects = np.argwhere(
        np.triu(excess > _DUPLICATE_SHARE / 2 * np.minimum.outer(active, active), 1)
    )
    trains = recording.trains
    return [
        (i, j) for i, j in suspects.tolist() if _shared(trains[i], trains[j]) > _DUPLICATE_SHARE
    ]


def _shared(a: Floats, b: Floats) -> float:
    sparser, denser = sorted((a, b), key=len)
    before, after = np.searchsorted(
        denser, [sparser - _DUPLICATE_SECONDS, sparser + _DUPLICATE_SECONDS]
    )
    return float(np.mean(after > before))


def recording_sites(
    n_units: int, electrodes: "pd.Series[Any] | None", duplicates: list[tuple[int, int]]
) -> Ints:
    """A label per unit, shared by units that a spike sorter could have confused."""
    linked = np.eye(n_units, dtype=bool)
    if electrodes is not None:
        codes = pd.factorize(electrodes)[0]  # -1 where unknown
        linked |= (codes[:, None] == codes) & (codes >= 0)
    for i, j in duplicates:
        linked[i, j] = True
    return np.asarray(connected_components(linked, directed=False)[1])


def cautions_for(
    epochs: Mapping[str, States], duplicates: list[tuple[int, int]]
) -> tuple[Caution, ...]:
    """Run every check on the states of pre, task and post."""
    return (
        *_order(epochs),
        *_few_blocks(epochs),
        *duplicate_caution(epochs["task"].unit_ids, duplicates),
        *_drift(epochs),
        *_unlike_rests(epochs["pre"], epochs["post"]),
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


def duplicate_caution(unit_ids: UnitIds, duplicates: list[tuple[int, int]]) -> Iterator[Caution]:
    """The caution about `duplicate_pairs`, if there are any."""
    if duplicates:
        units = tuple(unit_ids[i] for i in np.unique(duplicates))
        yield Caution(
            "duplicates",
            f"Units {_listed(units, unit_ids)} share spikes to within 1 ms, and may be one neuron "
            "sorted twice. Their pairs carry no evidence.",
            units,
        )


def _drift(epochs: Mapping[str, States]) -> Iterator[Caution]:
    for role in ("pre", "post"):  # in the task, rates follow behaviour
        states = epochs[role]
        if units := _changed_units(*states.halves()):
            yield Caution(
                "drift",
                f"Within {role}, the rate of unit {_listed(units, states.unit_ids)} changes over "
                f"{_UNIT_RATE_RATIO:g}-fold against the population's. Check for drift.",
                units,
            )


def _unlike_rests(pre: States, post: States) -> Iterator[Caution]:
    ratio = post.n_active.mean() / pre.n_active.mean()
    advice = "Compare the same sleep state before and after."
    if not 1 / _POPULATION_RATE_RATIO < ratio < _POPULATION_RATE_RATIO:
        yield Caution(
            "rates", f"The population fires {ratio:.2g} times as much in post as in pre. {advice}"
        )
    if units := _changed_units(pre, post):
        yield Caution(
            "unit rates",
            f"From pre to post, the rate of unit {_listed(units, pre.unit_ids)} changes over "
            f"{_UNIT_RATE_RATIO:g}-fold against the population's. Check the sorting.",
            units,
        )
    before, after = _quiet_share(pre), _quiet_share(post)
    if abs(after - before) > _QUIET_SHARE_CHANGE:
        yield Caution(
            "silence",
            f"The population is nearly silent for {before:.0%} of pre and {after:.0%} of post. "
            + advice,
        )


def _changed_units(a: States, b: States) -> UnitIds:
    """Units whose share of the activity differs by a large factor, beyond counting noise."""
    counts = np.array([a.active_bins, b.active_bins]) + 1
    change = np.log(counts[1] / counts[0])
    change -= np.median(change)
    noise = np.sqrt((1 / counts).sum(axis=0))
    changed = np.abs(change) - 2 * noise > np.log(_UNIT_RATE_RATIO)
    return tuple(a.unit_ids[i] for i in np.flatnonzero(changed))


def _quiet_share(states: States) -> float:
    """Share of 100 ms windows with under a third of the mean activity."""
    size = max(1, round(_QUIET_WINDOW_SECONDS / (states.bin_width or 1.0)))
    activity = np.add.reduceat(states.n_active, np.arange(0, states.n_bins, size))
    return float(np.mean(activity < activity.mean() / 3))


def _listed(units: UnitIds, unit_ids: UnitIds) -> str:
    names = short_names(unit_ids)
    return listing([names[unit] for unit in units], quote=False)
