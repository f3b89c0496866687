"""Which part of an epoch was really recorded. Time that was not is no silence."""

import numpy as np

from spikeising.errors import InputError, by_interface, listing, silenced_warnings, warn
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.pauses import EXPECTED_SPIKES, SHORTEST_PAUSE
from spikeising.spikes.recording import Recording
from spikeising.spikes.times import edge_tolerance

# More silence than this would shift every coupling by over 0.05.
_TOLERATED_FRACTION = 0.05
_SHORTEST_OVERRUN, _LONGEST_OVERRUN = 2.0, 20.0
_MOST_UNOBSERVED = 0.1


def recorded_part(recording: Recording, wanted: Intervals, width: float, label: str) -> Intervals:
    """The part of an epoch that was recorded, to within a bin's `width`; or an error."""
    epoch = _observed_part(recording, wanted, width, label)
    running = recording.running_time
    if not (recording.n_spikes and epoch & running):
        return epoch  # an empty epoch has its own message
    _require_no_overrun(epoch, running, recording.n_spikes, label)
    return _without_pauses(epoch, running, width, label)


def usable_epochs(recording: Recording, width: float) -> list[str]:
    """The names of the epochs that can be binned, for a function that takes all by default.

    A file of epochs may hold other pairs of numbers too, which must not stop the work. If no epoch
    can be binned, the first one's error is raised.
    """
    usable, errors = [], {}
    for name, times in recording.epochs.items():
        try:
            with silenced_warnings():
                recorded = recorded_part(recording, times, width, f"Epoch {name!r}")
            if not (recorded & recording.span and recorded.at_least(width)):
                raise InputError(f"Epoch {name!r} holds no bin of {width:g} s among the spikes.")
            usable.append(name)
        except InputError as error:
            errors[name] = error
    if errors and not usable:
        raise next(iter(errors.values()))
    if errors:
        warn(f"Left out the epochs {listing(errors)}. {next(iter(errors.values()))}")
    return usable


def _how_to_state_it() -> str:
    remedy = by_interface(
        python="rec.with_observed([(START, STOP)])", command_line="--observed START:STOP"
    )
    return f"If the units were being recorded then, say so with {remedy}."


def _observed_part(recording: Recording, wanted: Intervals, slack: float, label: str) -> Intervals:
    """The part in which the source says that all units were observed."""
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
            sum(len(e.select(t)) for t in recording.trains) for e in (wanted, recorded)
        )
        if n_wanted - n_kept > max(_MOST_UNOBSERVED * n_wanted, EXPECTED_SPIKES):
            raise InputError(
                f"{label} has {lost:g} s that the source says were not observed, or not valid, "
                f"yet {1 - n_kept / n_wanted:.0%} of its spikes fall there. Keep the epoch within "
                f"the observed time, {span}. {_how_to_state_it()}"
            )
        warn(f"{label} has {lost:g} s outside the recording, which were left out.")
    return recorded


def _require_no_overrun(epoch: Intervals, running: Intervals, n_spikes: int, label: str) -> None:
    first, last = running.starts[0], running.stops[-1]
    beyond = (epoch - (first, last)).duration
    tolerated = np.clip(_TOLERATED_FRACTION * epoch.duration, _SHORTEST_OVERRUN, _LONGEST_OVERRUN)
    if beyond > tolerated and beyond * n_spikes / running.duration > EXPECTED_SPIKES:
        raise InputError(
            f"{label} has {beyond:.0f} s beyond the spikes, which run from {first:.1f} to "
            f"{last:.1f} s. That is not silence: correct its limits, and check that epochs and "
            f"spikes share one clock and time unit. {_how_to_state_it()}"
        )


def _without_pauses(epoch: Intervals, running: Intervals, width: float, label: str) -> Intervals:
    """The epoch without the bins that lie within a pause. The other bins stay where they were."""
    pauses = np.column_stack([running.stops[:-1], running.starts[1:]])
    # Together, since an epoch of many brief runs may meet each pause only briefly.
    if (epoch & pauses).duration <= _SHORTEST_OVERRUN:
        return epoch
    pauses = pauses[[bool(epoch & pause) for pause in pauses]]
    origins = epoch.starts[np.maximum(epoch.starts.searchsorted(pauses, "right") - 1, 0)]
    bins = np.floor((pauses - origins + edge_tolerance(pauses.min(), pauses.max())) / width)
    edges = origins + (bins + np.array([1, 0])) * width
    kept = epoch - Intervals(edges[edges[:, 0] < edges[:, 1]])
    lost = epoch.duration - kept.duration
    start, stop = max(epoch & pauses, key=lambda pause: pause[1] - pause[0])
    found = (
        f"{label} has {lost:.0f} s in which no unit fires, the longest stretch from {start:.1f} "
        f"to {stop:.1f} s."
    )
    # Bursts between true silences, as in a culture, look like brief trials that alone were kept.
    if np.median(running.stops - running.starts) < SHORTEST_PAUSE:
        raise InputError(
            f"{found} If only trials were recorded, give them as the epoch's intervals. "
            f"{_how_to_state_it()}"
        )
    if lost > 0:
        warn(f"{found} They were left out, as pauses of the recording. {_how_to_state_it()}")
    return kept
