"""Neurodata Without Borders files."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from spikeising.errors import InputError, warn
from spikeising.io.contents import Contents, ReadOptions, scalar_columns, with_electrode
from spikeising.io.files import only_file, optional_package, parsing
from spikeising.io.tables.epochs import LABEL_NAMES
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.units import as_unit_ids

FILES = r".*\.nwb"
_GROUPS = ("tetrode", "shank", "shank_id", "electrode_group")
_CHANNELS = ("peak_channel_id", "peak_channel", "max_channel", "channel", "ch", "electrodes")


def read_nwb(path: Path, options: ReadOptions) -> Contents:
    """Read the units table, and every table of time intervals."""
    path = only_file(path, FILES)
    pynwb = optional_package("pynwb", "nwb")
    with parsing(path, "an NWB file"), pynwb.NWBHDF5IO(path, mode="r") as io:
        file = io.read()
        units = file.units
        if units is None or "spike_times" not in units.colnames:
            raise InputError(f"{path} has no units table with spike times. Sort its spikes first.")
        trains = dict(zip(as_unit_ids(units.id[:]), _rows(units["spike_times"]), strict=True))
        epochs: dict[str, Intervals] = {}
        for table in file.objects.values():
            if isinstance(table, pynwb.epoch.TimeIntervals) and len(table):
                epochs |= _epochs(table, path)
        observed = None
        if "obs_intervals" in units.colnames:
            observed = [Intervals(each) for each in _rows(units["obs_intervals"])]
        properties = with_electrode(_properties(units), _GROUPS, _CHANNELS)

    if invalid := epochs.pop("invalid_times", None):
        known = [*trains.values(), *(np.ravel(each) for each in epochs.values())]
        ends = [end for times in known if len(times) for end in (times.min(), times.max())]
        observed = observed or [Intervals([min(ends), max(ends)])] * len(trains)
        observed = [each - invalid for each in observed]
    return Contents(trains, 1.0, properties, dict(sorted(epochs.items())), observed)


def _rows(column: Any) -> list[Any]:
    """The cells of a column, which is ragged if it is an index into another."""
    if not hasattr(column, "target"):
        return list(column.data[:])
    ends = np.asarray(column.data[:], np.int64)
    values = np.asarray(column.target.data[:])
    if len(ends) and (ends[-1] != len(values) or np.any(np.diff(ends) < 0)):
        raise ValueError(f"the index of {column.target.name} does not fit its values")
    return np.split(values, ends)[:-1]


def _properties(units: Any) -> dict[str, list[Any]]:
    columns = {}
    for name in units.colnames:
        column = units[name]
        # One value per unit, so waveforms and per-spike columns are never loaded.
        if np.shape(getattr(column, "target", column).data) == (len(units),):
            cells = [np.squeeze(cell)[()] for cell in _rows(column)]
            columns[name] = [getattr(cell, "name", cell) for cell in cells]
    columns.pop("spike_times", None)
    return scalar_columns(columns, len(units))


def _epochs(table: Any, path: Path) -> dict[str, Intervals]:
    """The epochs table gives an epoch per label. Any other is one epoch, and "table:label"s."""
    bounds = np.column_stack([table["start_time"].data[:], table["stop_time"].data[:]])
    is_valid = np.isfinite(bounds).all(axis=1) & (bounds[:, 0] <= bounds[:, 1])
    if not is_valid.all():
        warn(
            f"Left out {np.count_nonzero(~is_valid)} rows of {table.name!r} in {path}, which have "
            "no start or stop, or stop before they start."
        )
    labellings = [_rows(table[name]) for name in table.colnames if name.lower() in LABEL_NAMES]
    rows = defaultdict(list)
    for row in np.flatnonzero(is_valid):
        cells = [cell for column in labellings for cell in np.ravel(column[row]).tolist()]
        labels = [cell.decode() if isinstance(cell, bytes) else str(cell) for cell in cells]
        labels = list(filter(None, labels))
        if table.name == "epochs":
            names = labels or [str(row + 1)]
        else:
            names = [table.name, *(f"{table.name}:{label}" for label in labels)]
        for name in names:
            rows[name].append(row)
    if table.name == "invalid_times":
        return {table.name: Intervals(bounds[is_valid])}
    return {name: Intervals(bounds[each]) for name, each in rows.items()}
