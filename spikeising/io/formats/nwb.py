"""Neurodata Without Borders files."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from spikeising.errors import InputError, warn
from spikeising.io.contents import Contents, ReadOptions
from spikeising.io.files import only_file, optional_package, parsing
from spikeising.io.properties import scalar_columns
from spikeising.io.tables.epochs import LABEL_NAMES
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.units import as_unit_ids

FILES = r".*\.nwb"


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
        tables = [t for t in file.objects.values() if isinstance(t, pynwb.epoch.TimeIntervals)]
        names = Counter(table.name for table in tables)
        epochs: dict[str, Intervals] = {}
        for table in filter(len, tables):
            is_clear = names[table.name] == 1 or table.parent is file
            epochs |= _epochs(
                table, table.name if is_clear else f"{table.parent.name}/{table.name}", path
            )
        observed = None
        if "obs_intervals" in units.colnames:
            observed = [Intervals(each) for each in _rows(units["obs_intervals"])]
        properties = _properties(units)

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
    if "electrodes" in units.colnames:
        region = getattr(units["electrodes"], "target", units["electrodes"])
        groups = [group.name for group in region.table["group"].data[:]]
        firsts = [np.ravel(rows)[:1] for rows in _rows(units["electrodes"])]
        columns.setdefault("electrode_group", [groups[k[0]] if len(k) else None for k in firsts])
    return scalar_columns(columns, len(units))


def _epochs(table: Any, title: str, path: Path) -> dict[str, Intervals]:
    """The epochs table gives an epoch per label. Any other is one epoch, and "table:label"s."""
    bounds = np.column_stack([table["start_time"].data[:], table["stop_time"].data[:]])
    is_valid = np.isfinite(bounds).all(axis=1) & (bounds[:, 0] <= bounds[:, 1])
    if not is_valid.all():
        warn(
            f"Left out {np.count_nonzero(~is_valid)} rows of {title!r} in {path}, which have "
            "no start or stop, or stop before they start."
        )
    labellings = [_rows(table[name]) for name in table.colnames if name.lower() in LABEL_NAMES]
    rows = defaultdict(list)
    for row in np.flatnonzero(is_valid):
        cells = [cell for column in labellings for cell in np.ravel(column[row]).tolist()]
        labels = [cell.decode() if isinstance(cell, bytes) else str(cell) for cell in cells]
        labels = list(filter(None, labels))
        if title == "epochs":
            names = labels or [str(row + 1)]
        else:
            names = [title, *(f"{title}:{label}" for label in labels)]
        for name in names:
            rows[name].append(row)
    if title == "invalid_times":
        return {title: Intervals(bounds[is_valid])}
    return {name: Intervals(bounds[each]) for name, each in rows.items()}
