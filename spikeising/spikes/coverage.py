"""Which part of an epoch was really recorded. Time that was not is no silence."""

from spikeising.errors import InputError, listing, warn
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording
from spikeising.spikes.trains import PAUSE_SECONDS, spiking_time

# A silence is not the brain's if the population would have fired this often in it.
_EXPECTED_SPIKES = 300
# More silence than this would shift every coupling by over 0.05.
_TOLERATED_FRACTION = 0.05
_TOLERATED_SECONDS = 2.0
_MOST_UNOBSERVED = 0.1
_STATE_IT = "If the units were being recorded then, say so with rec.with_observed(...)."


def recorded_part(recording: Recording, wanted: Intervals, slack: float, label: str) -> Intervals:
    """The part of an epoch in which all units were observed, give or take `slack` seconds."""
    if recording.observed is None:
        return wanted
    span = recording.span
    recorded = wanted & span if (wanted - span).duration > slack else wanted
    partial = {each for each in set(recording.observed) if (recorded - each).duration > slack}
    if partial:
        pairs = zip(recording.unit_ids, recording.observed, strict=True)
        units = [unit for unit, observed in pairs if observed in partial]
        raise InputError(
            f"{label} includes time at which unit {listing(units)} was not being recorded, which "
            "is not the same as silence. Leave those units out, or keep the epoch within the time "
            f"that all share, {recording.shared_time}; in Python that is rec.shared_time."
        )
    if wanted and not recorded:
        raise InputError(
            f"{label} is empty: it lies outside the time that the source says was observed, "
            f"{span}. Check that epochs and spikes share one clock and time unit."
        )
    if recorded is not wanted:
        lost = wanted.duration - recorded.duration
        n_wanted, n_kept = (
            sum(e.contains(t).sum() for t in recording.trains) for e in (wanted, recorded)
        )
        if n_wanted - n_kept > max(_MOST_UNOBSERVED * n_wanted, _EXPECTED_SPIKES):
            raise InputError(
                f"{label} has {lost:g} s that the source says were not observed, or not valid, "
                f"yet {1 - n_kept / n_wanted:.0%} of its spikes fall there. Keep the epoch within "
                f"the observed time, {span}. {_STATE_IT}"
            )
        warn(f"{label} has {lost:g} s outside the recording, which were left out.")
    return recorded


def require_no_long_silence(recording: Recording, epoch: Intervals, label: str) -> None:
    """Refuse an epoch that runs far beyond the spikes, or holds a long pause in all of them."""
    spiking = spiking_time(recording.trains) | recording.others_spiking
    if not (epoch & spiking):
        return  # an empty epoch has its own message
    rate = recording.n_spikes / spiking.duration
    first, last = spiking.starts[0], spiking.stops[-1]
    tolerated = _TOLERATED_FRACTION * epoch.duration
    for start, stop in Intervals([epoch.starts[0], epoch.stops[-1]]) - spiking:
        seconds = (epoch & (start, stop)).duration
        if seconds * rate <= _EXPECTED_SPIKES or seconds <= _TOLERATED_SECONDS:
            continue
        is_beyond = stop <= first or start >= last
        is_too_long = seconds > tolerated or (is_beyond and seconds > PAUSE_SECONDS)
        if is_too_long and recording.observed is None:
            if is_beyond:
                raise InputError(
                    f"{label} has {seconds:.0f} s beyond the spikes, which run from {first:.1f} to "
                    f"{last:.1f} s. That is not silence: correct its limits, and check that "
                    f"epochs and spikes share one clock and time unit. {_STATE_IT}"
                )
            raise InputError(
                f"{label} has {seconds:.0f} s in which no unit fires, between {start:.1f} and "
                f"{stop:.1f} s. That is not silence: give the time before and the time after as "
                f"two intervals of one epoch. {_STATE_IT}"
            )
        if seconds > PAUSE_SECONDS:
            warn(
                f"No unit fires for {seconds:.0f} s from {start:g} s, which counts as silence. "
                "If nothing was being recorded then, take that time out of the epoch."
            )
