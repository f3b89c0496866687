"""Figures with time along the bottom."""

from collections.abc import Mapping
from itertools import cycle, islice
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.transforms import offset_copy

from spikeising._arrays import Floats
from spikeising.errors import InputError
from spikeising.plot.source_data import by_unit, keep_numbers
from spikeising.plot.style import (
    MOST_LABELLED_UNITS,
    MUTED,
    assembly_colour,
    axes_or_new,
    plain,
    tidy,
    unit_labels,
)
from spikeising.replay.groups import as_groups
from spikeising.replay.measures.activity import Activation
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording, require_recording

_WIDE = (9.0, 4.0)
_MOST_TICKS = 20_000
_N_COLUMNS = 600
_MOST_EPOCHS = 8
_LONGEST_TRACE = 120.0
_N_RATE_STEPS = 90


def raster(
    recording: Recording, *, groups: Any = None, during: Any = None, ax: Axes | None = None
) -> Axes:
    """Draw each unit's spikes, with the epochs above them.

    Beyond 20,000 spikes, ticks would merge, so each row is shaded by its rate instead.

    Parameters
    ----------
    recording : Recording
    groups : ReplayResult, or list of assemblies or of lists of unit ids, optional
        These units come first, in colour. A unit that is in several groups has a row in each.
    during : (start, stop) in seconds, Intervals or the name of an epoch, optional
    ax : matplotlib.axes.Axes, optional
    """
    require_recording(recording)
    start, stop = _limits(during, recording.epochs, recording.span)
    marked = as_groups(groups, recording.unit_ids)
    rows = [(unit, assembly_colour(k)) for k, group in enumerate(marked) for unit in group]
    own, n_member_rows = {unit for unit, _ in rows}, len(rows)
    grey = "#666666" if marked else "#222222"
    rows += [(unit, grey) for unit in recording.unit_ids if unit not in own]
    units, colours = [unit for unit, _ in rows], [colour for _, colour in rows]
    whole = dict(zip(recording.unit_ids, recording.trains, strict=True))
    trains = [whole[unit][slice(*whole[unit].searchsorted([start, stop]))] for unit in units]

    ax = axes_or_new(ax, _WIDE)
    n, is_dense = len(units), sum(map(len, trains)) > _MOST_TICKS
    # Among hundreds of rows, those of the members must be taller to be seen.
    heights = np.array([max(1, 0.25 * n / n_member_rows) if unit in own else 1 for unit in units])
    heights = np.minimum(heights, max(1, n / 30))
    edges = np.r_[0, np.cumsum(heights)]
    centres = edges[:-1] + heights / 2
    if is_dense:
        counts = np.array([np.histogram(t, _N_COLUMNS, (start, stop))[0] for t in trains])
        shade = counts / np.maximum(np.quantile(counts, 0.99, axis=1, keepdims=True), 1)
        ink = 1 - np.array([to_rgb(colour) for colour in colours])
        image = 1 - np.minimum(shade, 1)[:, :, None] * ink[:, None]
        times = np.linspace(start, stop, _N_COLUMNS + 1)
        ax.pcolormesh(times, edges, image, rasterized=True)
        keep_numbers(ax, by_unit(counts, units, (f"spikes from {t:.3f} s" for t in times[:-1])))
    else:
        style: Any = {"linelengths": 0.85 * heights, "linewidths": 0.9, "colors": colours}
        ax.eventplot(trains, lineoffsets=centres.tolist(), **style)
        owners = np.repeat(units, [*map(len, trains)])
        keep_numbers(ax, {"unit": owners, "time": np.concatenate(trains)})
    if n <= MOST_LABELLED_UNITS:
        names = unit_labels(recording.unit_ids)
        ax.set_yticks(centres, [names[unit] for unit in units], fontsize=min(9, 200 / n))
    else:
        ax.set_yticks([])
    ax.tick_params(axis="y", length=0)
    ax.set(xlim=(start, stop), ylim=(edges[-1], 0))
    _mark_epochs(ax, recording.epochs, start, stop)
    label = f"{recording.n_units} units" + (", members first" if marked else "")
    if n_member_rows > len(own):
        label += "\n(shared members are repeated)"
    if is_dense:
        label += "\n(shade: relative rate)"
    return tidy(ax, "Time (s)", label)


def activation(
    activity: Activation,
    *,
    epochs: Mapping[str, Intervals] | None = None,
    during: Any = None,
    colour: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw when a group fires together: its rate of events, or up to two minutes, its strength.

    A bar is the number of events divided by the analysed time under it, so the time between trials
    does not lower the rate. A trial that lies far from any other has a bar of its own.

    Parameters
    ----------
    activity : Activation
        From `spikeising.activation`.
    epochs : mapping of name to Intervals, optional
        By default those of `activity`. They are marked, with the rate of random groups in each.
    during : (start, stop) in seconds, Intervals or the name of an epoch, optional
    colour : matplotlib colour, optional
    ax : matplotlib.axes.Axes, optional
    """
    if not isinstance(activity, Activation):
        raise InputError(f"Give the result of si.activation, not {type(activity).__name__}.")
    times, epochs = activity.strength.time.values, epochs or activity.epochs
    start, stop = _limits(during, epochs, Intervals((times[0], times[-1])))
    ax, colour = axes_or_new(ax, (_WIDE[0], 2.8)), colour or assembly_colour(0)
    step = np.median(np.diff(times[:1000]))
    shown = slice(*times.searchsorted([start, stop]))
    times, strength = times[shown], activity.strength.values[shown]
    if not len(times):
        raise InputError(
            f"There is nothing to draw from {start:g} to {stop:g} s, which lies between the "
            "intervals that were analysed. Choose another time, or give si.activation other epochs."
        )
    if stop - start <= _LONGEST_TRACE:
        gaps = np.flatnonzero(np.diff(times) > 2 * step) + 1  # no line is drawn across these
        x, y = (np.insert(each, gaps, np.nan) for each in (times, strength))
        ax.plot(x, y, color=colour, linewidth=0.9)
        keep_numbers(ax, {"time": times, "fraction": strength})
        label = f"Fraction of members firing\nwithin {1000 * activity.window:g} ms"
        ax.set_ylim(0, 1.05)
    else:
        width = (stop - start) / _N_RATE_STEPS
        edges = _bar_edges(times, step, epochs, width)
        seconds = np.histogram(times, edges)[0] * step
        n_events = np.histogram(activity.event_times, edges)[0]
        rates = n_events / np.where(seconds > 0, seconds, np.nan)
        # The outline keeps the bar of a brief interval visible.
        ax.stairs(rates, edges, fill=True, color=colour, label="Observed").set(ec=colour, lw=1)
        counted = {"rate": rates, "n_events": n_events, "seconds": seconds}
        keep_numbers(ax, {"start": edges[:-1], "stop": edges[1:], **counted})
        places = {name: _place_of_chance(each, times, width) for name, each in epochs.items()}
        _draw_chance(ax, activity.rates, places)
        ax.legend(frameon=False, loc="upper left", fontsize=9)
        ax.set_ylim(0, 1.4 * ax.get_ylim()[1])
        label = "Joint events (Hz)"
    ax.set_xlim(start, stop)
    _mark_epochs(ax, epochs, start, stop)
    return tidy(ax, "Time (s)", label)


def _bar_edges(times: Floats, step: float, epochs: Mapping[str, Intervals], width: float) -> Floats:
    """The edges of bars about `width` wide over the analysed `times`, which last one `step` each.

    The time is cut into stretches at the limits of the epochs, and at gaps longer than `width`. The
    bars of a stretch hold equal amounts of analysed time, so none rests on a sliver of a trial.
    Between two stretches lies a bar that holds no time.
    """
    limits = np.sort([t for each in epochs.values() if each for t in np.ravel(each)[[0, -1]]])
    limits = limits[np.diff(limits, prepend=times[0]) > width / 4]  # near ones count as one
    cuts = np.union1d(np.flatnonzero(np.diff(times) > width) + 1, times.searchsorted(limits))
    edges = []
    for stretch in filter(len, np.split(times, cuts)):
        n_bars = int(np.clip(round((stretch[-1] - stretch[0]) / width), 1, len(stretch)))
        firsts = stretch[np.arange(n_bars) * len(stretch) // n_bars]
        edges += [*(firsts - step / 2), stretch[-1] + step / 2]
    return np.array(edges)[np.diff(edges, prepend=-np.inf) > step / 2]


def _widened(intervals: Intervals, least: float) -> Intervals:
    """Each interval, widened about its centre to at least `least` seconds, so that it shows."""
    margins = np.maximum(least - (intervals.stops - intervals.starts), 0) / 2
    return Intervals(np.column_stack([intervals.starts - margins, intervals.stops + margins]))


def _place_of_chance(epoch: Intervals, times: Floats, bar_width: float) -> Intervals:
    """Where an epoch's chance level is drawn: as wide as a bar, if those bars are mostly its own.

    The level within ripples is no baseline for the bars of the whole rest around them.
    """
    wide = _widened(epoch, bar_width)
    return wide if 2 * len(epoch.select(times)) > len(wide.select(times)) else epoch


def _draw_chance(ax: Axes, rates: pd.DataFrame, epochs: Mapping[str, Intervals]) -> None:
    label = "Random groups with the members' rates"
    known = rates[rates.index.isin(list(epochs)) & rates["chance_rate"].notna()]
    keep_numbers(ax, known.filter(like="chance").reset_index(names="epoch"))
    for k, (name, row) in enumerate(known.to_dict("index").items()):
        epoch = epochs[str(name)]
        levels, key = np.full(len(epoch), row["chance_rate"]), "" if k else label
        ax.hlines(levels, epoch.starts, epoch.stops, colors="black", ls="--", lw=1, label=key)
        band = row["chance_low"], row["chance_high"] - row["chance_low"]
        spans = [(start, stop - start) for start, stop in epoch]
        ax.broken_barh(spans, band, color="black", alpha=0.15, lw=0, zorder=2)


def _limits(during: Any, epochs: Mapping[str, Intervals], whole: Intervals) -> tuple[float, float]:
    if isinstance(during, str) and not epochs:
        raise InputError(f"To draw {during!r} by name, give epochs=.")
    chosen = (
        whole
        if during is None
        else Intervals(epochs[during] if isinstance(during, str) else during)
    )
    if (
        not chosen
        or not whole
        or chosen.stops[-1] <= whole.starts[0]
        or chosen.starts[0] >= whole.stops[-1]
    ):
        raise InputError(f"There is nothing to draw in {chosen}. The data span {whole}.")
    return float(chosen.starts[0]), float(chosen.stops[-1])


def _mark_epochs(ax: Axes, epochs: Mapping[str, Intervals], start: float, stop: float) -> None:
    """A named bar above the axes for each epoch. Those that overlap get rows of their own."""
    rows: list[Intervals] = []
    visible = ((name, each & (start, stop)) for name, each in epochs.items())
    shown = islice(((name, each) for name, each in visible if each), _MOST_EPOCHS)
    for (name, each), shade in zip(shown, cycle((MUTED, "#333333")), strict=False):
        hull = Intervals((each.starts[0], each.stops[-1]))
        row = next((k for k, taken in enumerate(rows) if not taken & hull), len(rows))
        rows[row : row + 1] = [hull | (rows[row] if row < len(rows) else ())]
        # Offsets in points keep the rows apart whatever the size of the axes.
        place = offset_copy(
            ax.get_xaxis_transform(), ax.figure.figure, y=4 + 17 * row, units="points"
        )
        marks = _widened(each, (stop - start) / _N_COLUMNS)
        ends = np.column_stack([marks.starts, marks.stops, np.full(len(marks), np.nan)]).ravel()
        bar: Any = {"transform": place, "clip_on": False, "solid_capstyle": "butt"}
        ax.plot(ends, np.ones(len(ends)), color=shade, linewidth=3, scaley=False, **bar)
        above = offset_copy(place, ax.figure.figure, y=2, units="points")
        ax.text(hull.centres[0], 1, plain(name[:30]), transform=above, ha="center", va="bottom")
