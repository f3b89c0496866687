"""The running and the still parts of a task."""

from collections.abc import Collection

from spikeising.errors import InputError, silenced_warnings
from spikeising.replay.pairwise.covariances import Blocks
from spikeising.spikes.binned.binning import binarize
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording

BEHAVIOURS = ("running", "still")


def behaviour_in(recording: Recording, task: Intervals) -> dict[str, Intervals]:
    """Return the time of each behaviour in a task; nothing without tracking."""
    if recording.tracking is None:
        return {}
    times = recording.running() & task, recording.still() & task
    return dict(zip(BEHAVIOURS, times, strict=True))


def testable_blocks(
    recording: Recording, during: Intervals, bin_width: float, min_seconds: float
) -> Blocks | None:
    """Return the blocks of one behaviour; None if it is too brief, too fragmented or silent."""
    if during.duration < min_seconds:
        return None
    try:
        with silenced_warnings():
            return Blocks.of(binarize(recording, bin_width, during))
    except InputError:
        return None


def carried_by(behaviours: Collection[str]) -> str:
    """Return "running", "still", "both" or "neither", from the behaviours that show a finding."""
    if len(shown := set(behaviours)) == 1:
        return shown.pop()
    return "both" if shown else "neither"
