"""Where on the track a group fires together."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import offset_copy

from spikeising._arrays import Floats
from spikeising.errors import InputError
from spikeising.plot.maps import widest_axes
from spikeising.plot.source_data import keep_numbers
from spikeising.plot.style import assembly_colour, axes_or_new, tidy
from spikeising.replay.groups import as_groups
from spikeising.replay.joint_events import joint_events
from spikeising.spikes.expressions import require_tracking
from spikeising.spikes.recording import Recording, require_recording

_PATH, _AT_REST = "#D0D0D0", "#444444"
_MOST_SAMPLES = 50_000
# Of the arena's length. A track that is narrower is drawn against time.
_NARROWEST = 0.02


def places(
    recording: Recording,
    assembly: Any,
    *,
    during: Any = None,
    colour: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the animal's path, and where it was at each of a group's events.

    Events are those of `spikeising.activation`. They are dots while the animal runs, and crosses
    otherwise. A linear track is drawn against time.

    Parameters
    ----------
    recording : Recording
        With a position.
    assembly : Assembly or list of unit ids
    during : str or Intervals, optional
        By default ``"task"``, or without that epoch all the tracked time.
    colour : matplotlib colour, optional
    ax : matplotlib.axes.Axes, optional
    """
    require_recording(recording)
    if not (tracking := require_tracking(recording.tracking)).has_position:
        raise InputError("Only the speed is known, so there are no places to draw.")
    if hasattr(assembly, "assemblies"):
        raise InputError("Give one assembly, such as result.assemblies[0], or a list of unit ids.")
    [members] = as_groups([assembly], recording.unit_ids)
    if during is None:
        during = "task" if "task" in map(str.casefold, recording.epochs) else tracking.tracked
    recorded = recording.running_time
    if not (shown := recording.during(during) & tracking.tracked & recorded):
        raise InputError("The animal was not tracked then, while spikes were recorded.")
    events = joint_events(recording.select(members).trains, shown)
    times = tracking.times[slice(*tracking.times.searchsorted([shown.starts[0], shown.stops[-1]]))]
    times = np.sort(np.r_[times[:: 1 + len(times) // _MOST_SAMPLES], shown.stops + 1e-6])
    extents = np.nanmax(tracking.position, axis=0) - np.nanmin(tracking.position, axis=0)
    axes = widest_axes(extents)
    is_flat = len(axes) > 1 and extents[axes].min() > _NARROWEST * extents.max()

    def points(at: Floats) -> Floats:
        position = np.where(shown.contains(at)[:, None], tracking.at(at), np.nan)
        return position.T[axes] if is_flat else np.array([at / 60, position[:, extents.argmax()]])

    ax, colour = axes_or_new(ax, (4.6, 4.4) if is_flat else (8, 3.2)), colour or assembly_colour(0)
    ax.plot(*points(times), color=_PATH, linewidth=0.5, rasterized=True)
    is_running = recording.running().contains(events)
    for chosen, marker, name in ((is_running, "o", "Running"), (~is_running, "x", "Not running")):
        style: Any = {"ms": 4.5, "color": colour if marker == "o" else _AT_REST, "alpha": 0.7}
        ax.plot(*points(events[chosen]), marker, label=f"{name} ({chosen.sum():,})", **style)
    place_of_events = dict(zip("xyz", tracking.at(events).T, strict=False))
    keep_numbers(ax, {"time": events, **place_of_events, "running": is_running})
    below = offset_copy(ax.transAxes, ax.figure.figure, y=-32, units="points")
    place: Any = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": below}
    ax.legend(frameon=False, ncols=2, handletextpad=0.1, columnspacing=0.8, **place)
    unit = " (cm)" if tracking.unit else ""
    if not is_flat:
        return tidy(ax, "Time (min)", f"Position{unit}")
    ax.set_aspect("equal")
    return tidy(ax, *("xyz"[k] + unit for k in axes))
