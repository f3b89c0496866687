"""The units that have enough spikes to be members of an assembly."""

from collections.abc import Mapping
from typing import NamedTuple

from spikeising.inference.method import require_within_limit
from spikeising.inference.unusable_units import constant_units
from spikeising.replay import text
from spikeising.replay.notes import UntestableError
from spikeising.replay.prepare import Epoch, Prepared, sparse_units, too_short_for
from spikeising.spikes.binned.states import States
from spikeising.spikes.recording import Recording
from spikeising.spikes.sorting.masking import PairMask
from spikeising.spikes.units import UnitId


class UsableUnits(NamedTuple):
    """Any baseline, the joined tasks and the joined later rests, on the units that are kept.

    Attributes
    ----------
    baseline : Epoch or None
    task, later : Epoch
    states : mapping of role to States
        In bins of the design's first width.
    recording : Recording
    mask : PairMask
    excluded : mapping of unit id to str
        The other units, each with the reason.
    """

    baseline: Epoch | None
    task: Epoch
    later: Epoch
    states: Mapping[str, States]
    recording: Recording
    mask: PairMask
    excluded: Mapping[UnitId, str]

    def compared(self, later: Epoch) -> list[Epoch]:
        """Return any baseline, followed by a later rest."""
        return [self.baseline, later] if self.baseline else [later]


def usable_units(data: Prepared, min_spikes: int, min_units: int) -> UsableUnits:
    """Return the units that fire enough, but not in every bin, or raise `UntestableError`."""
    task, later = data.joined
    epochs = [*filter(None, [data.baseline]), task, later]
    for epoch in epochs:
        # A rest that is too short for a test, but no shorter than this, can still be described.
        if reason := too_short_for(epoch.name, epoch.states, data.parameters.min_task_seconds):
            raise UntestableError(epoch.too_short or reason)
    states = {epoch.name: data.states_at(epoch, data.design.bin_widths[0]) for epoch in epochs}
    rests = [states[epoch.name] for epoch in epochs if epoch is not task]
    excluded = sparse_units([states[task.name]], rests, min_spikes)
    for each in states.values():
        active_bins = dict(zip(each.unit_ids, each.active_bins, strict=True))
        excluded |= {unit: why for unit, why in constant_units(each).items() if active_bins[unit]}
    unit_ids = data.recording.unit_ids
    kept = tuple(unit for unit in unit_ids if unit not in excluded)
    if len(kept) < min_units:
        raise UntestableError(text.few_units(len(kept), len(unit_ids), min_units, min_spikes))
    require_within_limit(data.design.method, len(kept))
    return UsableUnits(
        data.baseline,
        task,
        later,
        {name: each.select(kept) for name, each in states.items()},
        data.recording.select(kept),
        data.mask(kept),
        {unit: excluded[unit] for unit in unit_ids if unit in excluded},
    )
