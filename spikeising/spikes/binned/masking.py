"""The pairs of binned units that a spike sorter could have confused."""

from collections.abc import Sequence

from spikeising.errors import InputError
from spikeising.spikes.binned.base import Binned
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording
from spikeising.spikes.sorting.masking import DoubleCounted, PairMask, mask_pairs
from spikeising.spikes.trains import ordered_checksum


def mask_of_bins(recording: Recording, epochs: Sequence[Binned]) -> PairMask:
    """Return the mask of the units and the time of some fitted epochs, which share their units."""
    sources = {ordered_checksum(each.source) for each in epochs}
    if not isinstance(recording, Recording) or sources != {ordered_checksum(recording.source)}:
        raise InputError("recording= must be the recording that all the fits were binned from.")
    during = Intervals([span for each in epochs for span in each.intervals])
    units = recording.select(epochs[0].unit_ids)
    return mask_pairs(units, DoubleCounted.of(units, during))
