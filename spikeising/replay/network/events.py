"""How often each rest has events, who joins them, and how much each resembles the task."""

from collections.abc import Mapping
from statistics import median_low
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from spikeising._arrays import Floats
from spikeising.replay.network.selection import Selection
from spikeising.replay.pairwise.covariances import Blocks
from spikeising.replay.pairwise.pair_list import padded
from spikeising.replay.pairwise.per_event import EventWindows
from spikeising.replay.prepare import Prepared
from spikeising.spikes.binned.states import States
from spikeising.spikes.recording import Recording
from spikeising.stats.contrast import Contrast

_LAGS = np.linspace(-0.5, 0.5, 21)
_RATIOS = ("ratio", "ratio_low", "ratio_high")
_RATE_COLUMNS = ["seconds", "n_events", "rate", *_RATIOS, "event_length", "strength"]


def rate_table(data: Prepared) -> pd.DataFrame:
    """Return `NetworkReactivation.event_rates`, of the design's events or else of bursts."""
    events = data.bursts(data.recording) if data.events is None else data.events
    rows, log_rates = {}, {}
    for rest in data.rests:
        own, seconds = events.within(rest.time), rest.time.duration
        row = rows[rest.name] = {
            "seconds": seconds,
            "n_events": len(own),
            "rate": len(own) / seconds,
        }
        if own:
            # Events come in runs, so the error is from blocks of time, and not from their number.
            blocks = Blocks.of(rest.states)
            influence = np.diff(blocks.edges(own.starts)) / len(own) - blocks.fractions
            log_rates[rest] = Contrast(np.log(row["rate"]), {rest.name: influence})
            row["event_length"] = own.duration / len(own)
        if rest.events and data.rests[0].events:
            row["strength"] = rest.events.strength
    for rest in data.later:
        if data.baseline in log_rates and rest in log_rates:
            rise = log_rates[rest] - log_rates[data.baseline]
            rows[rest.name] |= dict(zip(_RATIOS, np.exp([rise.value, *rise.interval]), strict=True))
    table = pd.DataFrame.from_dict(rows, "index")
    return table.reindex(index=[*rows], columns=_RATE_COLUMNS).rename_axis("epoch")


def event_tables(selection: Selection, couplings: xr.Dataset) -> dict[str, Any]:
    """Return the `events`, `around_events` and `participation` of a result; none without events.

    An event's score is Σ_{i<j} J_ij r_i r_j / (s_i s_j). J is the task's coupling, r a unit's
    firing beyond chance, and s its standard deviation. The scores are scaled to an SD of 1 in the
    first rest.
    """
    recording, width = selection.recording, median_low(selection.widths)
    rests = {
        rest.name: rest.events.states.select(recording.unit_ids)
        for rest in selection.compared.rests
        if rest.events
    }
    if not rests:
        return {}
    windows = {
        name: EventWindows(recording.trains, np.asarray(each.intervals), width)
        for name, each in rests.items()
    }
    variance = np.mean([each.firing * (1 - each.firing) for each in windows.values()], axis=0)
    spread = np.sqrt(padded(variance, selection.parameters.added_variance))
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
    """Return the mean score of one window at each lag from the events' centres."""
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
