"""Whether times that come from another file are on the clock of the spikes."""

from collections.abc import Sequence

import numpy as np

from spikeising._arrays import Floats
from spikeising.errors import InputError
from spikeising.spikes.intervals import Intervals

# Read as seconds, frame numbers span at least this many times too much, and minutes too little.
_LONGEST_SPAN, _EARLIEST_END = 20.0, 1 / 50
# Of the spikes' span, and in seconds. A camera is started and stopped a little apart from the rest.
_SLACK_SHARE, _SLACK_SECONDS = 0.05, 60.0
_FEWEST_ROWS = 3

_LAGS = np.arange(-100, 101) * 0.05
# Ripples come in clusters, so the firing stays raised for this many seconds around them.
_NEAREST_BASELINE = 1.0
_LEAST_SCORE = 3.0
_SD_PER_MEDIAN_DEVIATION = 1.4826


def require_same_clock(
    what: str, times: Intervals, n_rows: int, spikes: Intervals, remedy: str = ""
) -> None:
    """Refuse a side file whose span cannot be that of these spikes.

    Parameters
    ----------
    what : str
        The subject of the message, such as "The sleep scoring".
    times : Intervals
        The time that the side file covers.
    n_rows : int
        How many intervals or samples the file lists. One or two may well be brief.
    spikes : Intervals
        The span of the spikes.
    remedy : str
        A sentence that adds to the general advice.
    """
    if not (times and spikes):
        return
    start, stop, first, last = times.starts[0], times.stops[-1], spikes.starts[0], spikes.stops[-1]
    # A file that starts late and ends late by similar amounts has another zero.
    smaller, larger = sorted([start - first, stop - last], key=abs)
    slack = max(_SLACK_SHARE * (last - first), _SLACK_SECONDS)
    if stop - start > _LONGEST_SPAN * (last - first):
        cause = (
            f"That is {(stop - start) / (last - first):,.0f} times as long, as milliseconds, "
            "samples or frames would be if they were read as seconds"
        )
    elif not times & (first, last):
        cause = "The two never meet"
    elif n_rows >= _FEWEST_ROWS and 0 < stop < _EARLIEST_END * last:
        cause = "That is far too short, as minutes or hours would be if they were read as seconds"
    elif abs(smaller) > slack and smaller / larger > 0.5:
        cause = f"The two seem to be shifted by about {abs(smaller):,.0f} s"
    else:
        return
    raise InputError(
        f"{what} runs from {start:,.1f} to {stop:,.1f} s, and the spikes from {first:,.1f} to "
        f"{last:,.1f} s. {cause}. They must share one clock: state the time unit, as in the "
        "heading 'start (ms)' or 'time (ms)', subtract any offset, and keep only the times of this "
        f"recording. {remedy}".rstrip()
    )


def require_extra_firing(
    what: str, events: Intervals, trains: Sequence[Floats], rest: Intervals, remedy: str
) -> None:
    """Refuse events, such as ripples, that do not coincide with a rise in the units' firing.

    Let n(τ) be the number of spikes in the events after these are shifted by τ, round and round
    the `rest`. The shifts of 1 to 5 s either way give a baseline: the median b of n(τ), and its
    robust standard deviation σ. The events pass if

        n(0) − b > 3σ    and    n(0) − b ≥ (max_τ n(τ) − b) / 2.

    The second condition finds a clock that is off by a fraction of a second.
    """
    # The rest's intervals are laid end to end, so that no shift takes an event out of the rest.
    lengths = rest.stops - rest.starts
    elapsed = np.repeat(np.r_[0, np.cumsum(lengths)], 2)[1:-1]
    edges = np.asarray(rest).ravel()
    spikes = np.sort(np.concatenate([rest.select(train) for train in trains]))
    spikes, bounds = (np.interp(each, edges, elapsed) for each in (spikes, np.asarray(events)))
    counts = np.zeros(len(_LAGS))
    for k, lag in enumerate(_LAGS):
        turns, within = np.divmod(bounds + lag, rest.duration)
        counts[k] = np.diff(turns * len(spikes) + spikes.searchsorted(within), axis=1).sum()
    shifted = counts[np.abs(_LAGS) >= _NEAREST_BASELINE]
    baseline = np.median(shifted)
    spread = _SD_PER_MEDIAN_DEVIATION * np.median(np.abs(shifted - baseline))
    least = _LEAST_SCORE * max(spread, np.sqrt(baseline))
    own, best = counts[len(_LAGS) // 2] - baseline, counts.max() - baseline
    if own > least and own >= best / 2:
        return
    found = f"hold no extra firing ({own + baseline:,.0f} spikes, and {baseline:,.0f} by chance)"
    if best > 2 * least:
        lag = _LAGS[counts.argmax()]
        side = "after" if lag > 0 else "before"
        found = f"miss the rise in firing, which comes {abs(lag):.2f} s {side} them"
    raise InputError(
        f"{what} {found}, so they seem not to be on the clock of these spikes. Check their time "
        f"unit and offset, and that they come from this recording. {remedy}"
    )
