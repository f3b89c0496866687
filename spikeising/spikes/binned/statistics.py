"""Descriptive statistics of states, as labelled arrays."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import xarray as xr

from spikeising.spikes.binned.binning import DEFAULT_BIN_WIDTH, binarize
from spikeising.spikes.binned.coverage import usable_epochs
from spikeising.spikes.binned.states import States
from spikeising.spikes.recording import Recording, require_recording
from spikeising.spikes.times import bin_width_in_seconds
from spikeising.spikes.units import PAIR_DIMS, unit_coords


def state_statistics(states: States) -> xr.Dataset:
    """Return the firing probabilities, correlations and other statistics of binned states.

    Returns
    -------
    xarray.Dataset
        The variables, with their dimensions, are ``firing_probability`` (unit);
        ``cofiring_probability``, ``covariance`` and ``correlation`` (unit_i, unit_j);
        ``n_active_probability`` (n_active); and ``n_bins``. States that were binned from a
        recording also have ``rate`` (unit) in Hz and ``duration`` in seconds. Their
        ``lost_spike_share`` (unit) is the fraction of a unit's spikes that binarising loses,
        because they were not the unit's first in their bin; ``total_lost_spike_share`` is the same
        over all units. ``dropped_time`` and ``dropped_spikes`` are what fell in partial bins.

    Examples
    --------
    >>> stats = state_statistics(States.from_array([[0, 1], [1, 1], [0, 0], [0, 0]]))
    >>> stats.n_active_probability.values
    array([0.5 , 0.25, 0.25])
    """
    moments = states.moments()
    n_active = np.bincount(states.n_active, minlength=states.n_units + 1)
    variables: dict[str, Any] = {
        "firing_probability": ("unit", moments.firing),
        "cofiring_probability": (PAIR_DIMS, moments.cofiring),
        "covariance": (PAIR_DIMS, moments.covariance),
        "correlation": (PAIR_DIMS, moments.correlation),
        "n_active_probability": ("n_active", n_active / states.n_bins),
        "n_bins": states.n_bins,
    }
    if states.binning and states.bin_width:
        spikes = states.binning.binned_spikes
        lost = spikes - states.active_bins
        duration = states.duration
        dropped_time = max(0.0, states.binning.intervals.duration - duration)
        variables |= {
            "rate": ("unit", spikes / duration, {"units": "Hz"}),
            "lost_spike_share": ("unit", lost / np.maximum(spikes, 1)),
            "total_lost_spike_share": lost.sum() / max(spikes.sum(), 1),
            "duration": ((), duration, {"units": "s"}),
            "dropped_time": ((), dropped_time, {"units": "s"}),
            "dropped_spikes": ("unit", states.binning.dropped_spikes),
        }
    coords = {**unit_coords(states.unit_ids), "n_active": np.arange(states.n_units + 1)}
    attrs = {"bin_width": states.bin_width} if states.bin_width else {}
    return xr.Dataset(variables, coords, attrs)


def epoch_statistics(
    recording: Recording, bin_width: Any = DEFAULT_BIN_WIDTH, epochs: Iterable[str] | None = None
) -> xr.Dataset:
    """Return the `state_statistics` of each epoch of a recording, along an ``epoch`` dimension.

    Parameters
    ----------
    recording : Recording
    bin_width : float, quantity or str
    epochs : list of str, optional
        The epochs to describe. By default, all epochs that lie within the recorded time. A
        recording without epochs is described as a whole, under the name ``"all"``.

    Examples
    --------
    >>> rec = Recording.from_spike_times({"a": [0.1, 0.5, 1.5]}, time_unit="s",
    ...                                  epochs={"pre": [(0, 1)], "post": [(1, 2)]})
    >>> epoch_statistics(rec).rate.sel(unit="a").values
    array([2., 1.])
    """
    require_recording(recording)
    names = [epochs] if isinstance(epochs, str) else list(epochs or ())
    names = names or usable_epochs(recording, bin_width_in_seconds(bin_width))
    states = [binarize(recording, bin_width, name) for name in names]
    parts = [state_statistics(each) for each in states or [binarize(recording, bin_width)]]
    joined = xr.concat(parts, "epoch", data_vars="all", coords="minimal", join="exact")
    return joined.assign_coords(epoch=names or ["all"])
