"""How often a group fires together, relative to chance, at each time scale."""

from collections.abc import Iterable, Mapping
from functools import reduce
from operator import or_
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import gammaincinv

from spikeising._arrays import Bools, Floats
from spikeising.errors import InputError, warn
from spikeising.replay.design import as_bin_widths
from spikeising.replay.groups import as_groups
from spikeising.replay.result import ReplayResult
from spikeising.spikes.binned.binning import suits_clock
from spikeising.spikes.binned.blocks import block_edges
from spikeising.spikes.binned.coverage import recorded_part, usable_epochs
from spikeising.spikes.binned.grid import Grid
from spikeising.spikes.binned.states import States
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording, require_recording
from spikeising.spikes.resolution import time_step
from spikeising.spikes.sorting.masking import DoubleCounted, mask_pairs
from spikeising.stats.contrast import block_mean

DEFAULT_WINDOWS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0)
_FEWEST_WINDOWS = 20
_FEWEST_COINCIDENCES = 3
_COLUMNS = ["group", "epoch", "window", "ratio", "low", "high", "n_coactive", "units"]


def coactivation(
    recording: Recording,
    groups: Any,
    *,
    epochs: Iterable[str] | Mapping[str, Any] | None = None,
    windows: Any = None,
    members: Literal["pairs", "all"] = "pairs",
) -> pd.DataFrame:
    """Return each group's co-activation ratio in each epoch, as a function of the time scale.

    Let x_i be 1 if unit i fires in a window, and ⟨·⟩ be the mean over the epoch's windows. The
    ratio is 1 for independent units. It is

        Σ ⟨x_i x_j⟩ / Σ ⟨x_i⟩⟨x_j⟩    over the group's pairs, or
        ⟨Π x_i⟩ / Π ⟨x_i⟩             over all its members, as in Tavoni and others (2017).

    This is a description and not a test: DOWN states and ripples raise the ratio of any group.
    Pairs that a spike sorter could have confused are left out, and so is the second unit of such a
    pair if all members are counted. A replay result's own mask is used for its assemblies.

    Parameters
    ----------
    recording : Recording
    groups : ReplayResult, DriveScan, or list of assemblies or of lists of unit ids
    epochs : list of names, or mapping of name to epoch, optional
        By default, the epochs of a replay result, or else all of the recording's.
    windows : list of float, quantity or str, optional
        The time scales. By default there are seven from 10 ms to 1 s, without any that binned
        counts cannot resolve.
    members : {"pairs", "all"}
        Whether two members or all members must fire in a window. All the members of a large group
        seldom fire together, so that ratio is much less certain.

    Returns
    -------
    pandas.DataFrame
        A row for each ``group`` (numbered from 1, with its ``units``), ``epoch`` and ``window`` in
        seconds. The
        ``ratio`` has a 95% interval from ``low`` to ``high``, and rests on ``n_coactive``
        coincidences. It is NaN if the epoch holds under 20 windows, or if under three
        coincidences are seen and under three are expected.

    Examples
    --------
    >>> import spikeising as si
    >>> table = coactivation(si.read("data"), [[2, 5, 11, 14, 17]], windows=[0.05])
    >>> table.set_index("epoch")["ratio"].round(1).to_dict()
    {'pre': 1.3, 'task': 2.8, 'post': 3.5}
    """
    require_recording(recording)
    if members not in ("pairs", "all"):
        raise InputError(f"members is 'pairs' or 'all', not {members!r}.")
    listed = as_groups(groups, recording.unit_ids)
    if small := [list(each) for each in listed if len(each) < 2]:
        raise InputError(f"A group needs at least two units, unlike {small[0]}.")
    widths = as_bin_widths(DEFAULT_WINDOWS if windows is None else windows)
    if epochs is None and isinstance(groups, ReplayResult):
        epochs = groups.epochs
    times = _recorded_epochs(recording, epochs, min(widths))
    during = reduce(or_, times.values())
    step = time_step(recording.trains, during)
    if unresolved := [width for width in widths if not suits_clock(width, step)]:
        if windows is not None:
            raise InputError(
                f"The spike times are rounded to {step:g} s, so windows of {unresolved[0]:g} s "
                "cannot be used. Give whole multiples of that step."
            )
        widths = tuple(dict.fromkeys(step * max(round(width / step), 1) for width in widths))

    rows = []
    for number, units in enumerate(listed, 1):
        group = recording.select(units)
        if isinstance(groups, ReplayResult):
            usable = groups.mask.select(units).usable
        else:
            usable = mask_pairs(group, DoubleCounted.of(group, during, step)).usable
        if not usable.any():
            warn(f"Group {number} has no ratio: a sorter could have confused any two of its units.")
        for name, intervals in times.items():
            for width in widths:
                found = coactivation_ratio(group, usable, intervals, width, members == "all")
                rows.append((number, name, float(width), *found, units))
    return pd.DataFrame(rows, columns=_COLUMNS)


def coactivation_ratio(
    group: Recording, usable: Bools, during: Intervals, window: float, needs_all: bool = False
) -> tuple[float, float, float, int]:
    """Return a group's ratio O / E, the ends of its 95% interval, and its coincidences.

    The interval is the exact one for a Poisson count. If the ratio varies more between blocks of
    time than such a count would, by the delta method, the count is divided by that factor first.
    """
    if np.sum((during.stops - during.starts) // window) < _FEWEST_WINDOWS:
        return np.nan, np.nan, np.nan, 0
    x = Grid.over(during, window, "An epoch").spike_counts(group.trains)[0]
    x.data[:] = 1
    firing: Floats = np.asarray(x.mean(axis=0))
    together, expected, gradient = (_of_all if needs_all else _of_pairs)(x, firing, usable)
    n_coactive = round(together.sum())
    if not expected > 0 or max(n_coactive, expected * len(together)) < _FEWEST_COINCIDENCES:
        return np.nan, np.nan, np.nan, n_coactive
    ratio = float(together.mean() / expected)
    linearised = (together - ratio * (x @ gradient - firing @ gradient)) / expected
    estimate = block_mean(linearised, block_edges(States(x, group.unit_ids, window)), "epoch")
    per_coincidence = 1 / (len(together) * expected)
    of_blocks = (estimate.interval[1] - estimate.value) / (1.96 * per_coincidence)
    dispersion = float(np.fmax(of_blocks**2 / max(n_coactive, 1), 1))
    n, scale = n_coactive / dispersion, dispersion * per_coincidence
    low = gammaincinv(n, 0.025) if n else 0.0
    return ratio, float(scale * low), float(scale * gammaincinv(n + 1, 0.975)), n_coactive


def _of_pairs(x: Any, firing: Floats, usable: Bools) -> tuple[Floats, float, Floats]:
    """Return each window's co-active pairs, their mean by chance, and that mean's gradient."""
    together = (x @ sparse.csr_array(usable.astype(np.int32))).multiply(x).sum(axis=1) / 2
    return together, float(firing @ usable @ firing / 2), usable @ firing


def _of_all(x: Any, firing: Floats, usable: Bools) -> tuple[Floats, float, Floats]:
    """Return the same for the windows in which every member fires."""
    is_counted = np.zeros(len(firing), bool)
    for unit in range(len(firing)):
        is_counted[unit] = usable[unit, is_counted].all()
    expected = float(firing[is_counted].prod()) if is_counted.sum() > 1 else 0.0
    together = (x @ is_counted.astype(np.int32) == is_counted.sum()).astype(float)
    return together, expected, is_counted * expected / firing.clip(1e-300)


def _recorded_epochs(recording: Recording, epochs: Any, width: float) -> dict[str, Intervals]:
    if not isinstance(epochs, Mapping):
        names = [epochs] if isinstance(epochs, str) else epochs or usable_epochs(recording, width)
        epochs = {name: name for name in names}
    return {
        str(name): recorded_part(recording, recording.during(given), width, f"Epoch {name!r}")
        for name, given in (epochs or {"all": recording.span}).items()
    }
