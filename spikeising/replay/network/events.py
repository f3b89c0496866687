"""How often each rest has events, who joins them, and how much each resembles the task."""

from collections.abc import Mapping
from statistics import median_low
from typing import Any

import numpy as np
import pandas as pd

from spikeising._arrays import Floats
from spikeising.replay.event_rests import EventRests, all_time
from spikeising.replay.network.result import NetworkReactivation
from spikeising.replay.network.selection import Selection
from spikeising.replay.pairwise.covariances import Blocks
from spikeising.replay.pairwise.per_event import EventWindows
from spikeising.spikes.binned.states import States
from spikeising.spikes.bursts import LONGEST_SEARCH, bursts_in
from spikeising.spikes.recording import Recording
from spikeising.stats.contrast import Contrast

_LAGS = np.linspace(-0.5, 0.5, 21)
# Of the median unit's variance, added to each unit's, so that a few spikes cannot weigh much.
_ADDED_VARIANCE = 0.2


def rate_table(
    recording: Recording, rests: Mapping[str, States], event_rests: EventRests
) -> pd.DataFrame:
    """See `NetworkReactivation.event_rates`. Pre comes first, and no events means bursts."""
    if (events := event_rests.events) is None:
        if (during := all_time(rests)).duration > LONGEST_SEARCH:
            return pd.DataFrame()
        events = bursts_in(recording.trains, during)
    rows, logs = {}, {}
    for name, blocks in zip(rests, map(Blocks.of, rests.values()), strict=True):
        own, seconds = events.within(blocks.intervals), blocks.intervals.duration
        rows[name] = {"seconds": seconds, "n_events": len(own), "rate": len(own) / seconds}
        if own:
            counts = np.diff(blocks.edges(own.starts))
            # Events come in runs, so the error is from blocks rather than from their number.
            logs[name] = Contrast(
                np.log(len(own) / seconds), {name: counts / len(own) - blocks.fractions}
            )
            rows[name]["event_length"] = own.duration / len(own)
        if name in event_rests and next(iter(rests)) in event_rests:
            rows[name]["strength"] = event_rests[name].strength
    pre, *later = rests
    for name in later:
        if pre in logs and name in logs:
            rise = logs[name] - logs[pre]
            ratios = np.exp([rise.value, *rise.interval])
            rows[name] |= dict(zip(("ratio", "ratio_low", "ratio_high"), ratios, strict=True))
    columns = [
        "seconds",
        "n_events",
        "rate",
        "ratio",
        "ratio_low",
        "ratio_high",
        "event_length",
        "strength",
    ]
    return (
        pd.DataFrame.from_dict(rows, "index")
        .reindex(index=[*rests], columns=columns)
        .rename_axis("epoch")
    )


def event_tables(selection: Selection, result: NetworkReactivation) -> dict[str, Any]:
    """The `events`, `around_events` and `participation` of a result; none without events."""
    if result.reason or not selection.event_rests:
        return {}
    recording, couplings, width = (
        selection.recording,
        result.couplings,
        median_low(selection.widths),
    )
    rests = {k: selection.event_rests[k].states.select(result.unit_ids) for k in selection.rests}
    windows = {
        name: EventWindows(recording.trains, np.asarray(each.intervals), width)
        for name, each in rests.items()
    }
    variance = np.mean([each.firing * (1 - each.firing) for each in windows.values()], axis=0)
    spread = np.sqrt(variance + _ADDED_VARIANCE * max(np.median(variance), variance.mean() / 10))
    weights = {}
    for task in (name for name in couplings["epoch"].values.tolist() if name not in rests):
        pattern = couplings["coupling"].sel(epoch=task).values
        unscaled = np.nan_to_num(pattern) / np.outer(spread, spread)
        weights[task] = unscaled / max(next(iter(windows.values())).scores(unscaled).std(), 1e-30)
    scores = [
        pd.DataFrame(
            {"task": task, "epoch": name, "start": each.bin_times, "stop": each.event_stops}
        ).assign(n_units=each.n_active, score=windows[name].scores(weights[task]))
        for task in weights
        for name, each in rests.items()
    ]
    around = [_around(recording, name, each, weights, width) for name, each in rests.items()]
    fractions = {name: each.active_bins / each.n_bins for name, each in rests.items()}
    return {
        "events": pd.concat(scores, ignore_index=True),
        "around_events": pd.concat(around, ignore_index=True),
        "participation": pd.DataFrame(fractions, pd.Index(recording.unit_ids, name="unit")),
    }


def _around(
    recording: Recording, name: str, events: States, weights: Mapping[str, Floats], width: float
) -> pd.DataFrame:
    """The mean score of one window at each lag from the events' centres."""
    assert events.binning is not None
    middles = events.intervals.centres + _LAGS[:, None]
    bounds = middles[..., None] + np.array([-width, width]) / 2
    is_inside = np.asarray(events.binning.intervals.contains(bounds).all(axis=-1))
    rows = []
    for lag, at_lag, counts in zip(_LAGS.round(6), bounds, is_inside, strict=True):
        if counts.sum() > 1:
            windows = EventWindows(recording.trains, at_lag[counts], width)
            for task, pattern in weights.items():
                scores = windows.scores(pattern)
                rows.append(
                    (task, name, lag, scores.mean(), scores.std(ddof=1) / np.sqrt(len(scores)))
                )
    return pd.DataFrame(rows, columns=["task", "epoch", "lag", "mean", "error"])
