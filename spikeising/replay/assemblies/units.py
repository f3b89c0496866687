"""The units that have enough spikes to be members of an assembly."""

from collections.abc import Mapping
from typing import NamedTuple

from spikeising.inference.unusable_units import constant_units
from spikeising.replay import text
from spikeising.replay.notes import UntestableError
from spikeising.replay.prepare import Epoch, Prepared, sparse_units, too_short_for
from spikeising.spikes.binned.states import States
from spikeising.spikes.recording import Recording
from spikeising.spikes.sorting.masking import PairMask
from spikeising.spikes.units import UnitId


class UsableUnits(NamedTuple):
    """The baseline, the joined tasks and the joined later rests, on the units that are kept.

    Attributes
    ----------
    epochs : (Epoch, Epoch, Epoch)
    states : mapping of role to States
        In bins of the design's first width.
    recording : Recording
    mask : PairMask
    excluded : mapping of unit id to str
        The other units, each with the reason.
    """

    epochs: tuple[Epoch, Epoch, Epoch]
    states: Mapping[str, States]
    recording: Recording
    mask: PairMask
    excluded: Mapping[UnitId, str]


def usable_units(data: Prepared, min_spikes: int, min_units: int) -> UsableUnits:
    """Return the units that fire enough, but not in every bin, or raise `UntestableError`."""
    if data.baseline is None:
        raise UntestableError(text.no_baseline())
    epochs = data.baseline, *data.joined
    for epoch in epochs:
        # A rest that is too short for a test, but no shorter than this, can still be described.
        if reason := too_short_for(epoch.name, epoch.states, data.parameters.min_task_seconds):
            raise UntestableError(epoch.too_short or reason)
    states = {epoch.name: data.states_at(epoch, data.design.bin_widths[0]) for epoch in epochs}
    baseline, task, later = states.values()
    excluded = sparse_units([task], [baseline, later], min_spikes)
    for each in states.values():
        active_bins = dict(zip(each.unit_ids, each.active_bins, strict=True))
        excluded |= {unit: why for unit, why in constant_units(each).items() if active_bins[unit]}
    unit_ids = data.recording.unit_ids
    kept = tuple(unit for unit in unit_ids if unit not in excluded)
    if len(kept) < min_units:
        raise UntestableError(text.few_units(len(kept), len(unit_ids), min_units, min_spikes))
    return UsableUnits(
        epochs,
        {name: each.select(kept) for name, each in states.items()},
        data.recording.select(kept),
        data.mask(kept),
        {unit: excluded[unit] for unit in unit_ids if unit in excluded},
    )
