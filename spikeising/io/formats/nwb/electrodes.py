"""Where an NWB file's units lie, by its table of electrodes."""

from typing import Any

import numpy as np
import pandas as pd

from spikeising.io.channels import MOST_CHANNELS_ON_SHANK, TETRODE_CHANNELS, Channels
from spikeising.io.formats.nwb.columns import rows, scalar_cells
from spikeising.spikes.columns import column_named
from spikeising.spikes.sorting.geometry import MAIN_CHANNELS

_POSITIONS = (
    ["rel_x", "rel_y", "rel_z"],
    ["probe_horizontal_position", "probe_vertical_position"],
    ["x", "y", "z"],
)


def unit_places(file: Any, units: Any, properties: dict[str, Any]) -> dict[str, Any]:
    """The units' ``electrode_group``, ``electrode`` and position, as far as the file tells them."""
    found = {}
    if file.electrodes is not None and len(file.electrodes):
        found = _by_electrodes(file.electrodes, units, properties)
    if not found and "shank_id" in properties and "electrode_group" not in properties:
        return {"electrode": _shanks(properties["shank_id"], units["shank_id"].description)}
    return found


def _by_electrodes(table: Any, units: Any, properties: dict[str, Any]) -> dict[str, Any]:
    columns = pd.DataFrame(scalar_cells(table)).assign(id=table.id[:])
    channels = Channels(columns["group"].tolist(), _positions(columns))
    listed = [np.zeros(0, int)] * len(units)
    if "electrodes" in units.colnames:
        listed = [np.ravel(each) for each in rows(units["electrodes"])]
    groups = properties.get("electrode_group") or [
        channels.shanks[each[0]] if len(each) else None for each in listed
    ]
    stated = _stated_channels(units, properties, columns, groups)
    main = [
        _main_channel(units, unit, each, channels) if row is None else row
        for unit, (row, each) in enumerate(zip(stated, listed, strict=True))
    ]
    groups = [
        g if row is None else g or channels.shanks[row] for row, g in zip(main, groups, strict=True)
    ]
    if not any(groups):
        return {}
    found: dict[str, Any] = {"electrode_group": groups}
    sizes = channels.shanks.value_counts()
    if sizes.max() > TETRODE_CHANNELS and _are_tetrodes(listed):
        return found | {"electrode": [columns["id"][each.min()] for each in listed]}
    if any(row is not None for row in main):
        return found | channels.properties(main, columns["id"], groups)
    if len(sizes) == 1 and sizes.max() > TETRODE_CHANNELS:
        return found
    shanks = [each if sizes.get(each, 0) <= MOST_CHANNELS_ON_SHANK else None for each in groups]
    return found | {"electrode": shanks}


def _are_tetrodes(listed: list[Any]) -> bool:
    """Whether units list the same few channels or none in common, as on tetrodes."""
    distinct = {frozenset(each.tolist()) for each in listed}
    n_channels = len(frozenset().union(*distinct))
    is_shared = len(distinct) < len(listed)
    are_few = all(1 < len(each) <= TETRODE_CHANNELS for each in distinct)
    return is_shared and are_few and sum(map(len, distinct)) == n_channels


def _positions(columns: pd.DataFrame) -> Any:
    """Within each group if the file gives that, and otherwise in the brain."""
    for names in _POSITIONS:
        values = columns.reindex(columns=names).apply(pd.to_numeric, errors="coerce")
        varying = values.loc[:, values.nunique() > 1].to_numpy(float)
        if varying.shape[1] == 1:
            return np.column_stack([np.zeros(len(varying)), varying])
        if varying.shape[1] == 2:
            return varying
        if varying.shape[1] == 3:
            return values.groupby(columns["group"], group_keys=False).apply(_flattened).to_numpy()
    return None


def _flattened(points: pd.DataFrame) -> pd.DataFrame:
    """Points in space, along their two main axes."""
    centred = (points - points.mean()).to_numpy(float)
    axes = np.linalg.eigh(np.nan_to_num(centred).T @ np.nan_to_num(centred))[1][:, 1:]
    return pd.DataFrame((centred @ axes).round(9), points.index)


def _stated_channels(
    units: Any, properties: dict[str, Any], electrodes: pd.DataFrame, groups: list[Any]
) -> list[Any]:
    """The row of each unit's main channel, from a column that points to it, names or numbers it."""
    for name in units.colnames:
        if name == "electrodes" or name not in properties:
            continue
        if "group" in getattr(getattr(units[name], "table", None), "colnames", ()):
            return list(properties[name])
    stated = column_named(pd.DataFrame(properties), MAIN_CHANNELS)
    if stated is None:
        return [None] * len(units)
    keys = [electrodes[name] for name in ("channel_name", "id") if name in electrodes]
    keys.append(electrodes.groupby("group").cumcount())

    def rows_by(key: "pd.Series[Any]") -> list[Any]:
        index = {pair: row for row, pair in enumerate(zip(electrodes["group"], key, strict=True))}
        if key.is_unique:
            index |= {(None, each): row for row, each in enumerate(key)}
        return [index.get(pair) for pair in zip(groups, stated, strict=True)]

    return min(map(rows_by, keys), key=lambda found: found.count(None))


def _main_channel(units: Any, unit: int, listed: Any, channels: Channels) -> int | None:
    """The channel of a unit's largest waveform, or else the middle of those that it lists."""
    if len(listed) <= 1:
        return int(listed[0]) if len(listed) else None
    if "waveform_mean" in units.colnames:
        waveform = np.nan_to_num(units["waveform_mean"][unit])
        if waveform.ndim == 2 and waveform.shape[1] == len(listed):
            return int(listed[np.ptp(waveform, axis=0).argmax()])
    is_whole_group = len(listed) >= np.sum(channels.shanks == channels.shanks[listed[0]])
    return None if is_whole_group else channels.central(listed)


def _shanks(numbers: list[Any], description: str) -> list[Any]:
    """The shanks behind a column "shank_id", if it can be trusted to tell them.

    In the Buzsáki laboratory's files it counts the clusters of each shank. They list shank after
    shank, so a new one begins wherever the count starts afresh.
    """
    steps = np.diff(pd.factorize(pd.Series(numbers), sort=True)[0])
    counts_clusters = "cluster" in description.lower() or (
        2 * np.sum(steps > 0) > len(steps) and np.any(steps < 0)
    )
    if not counts_clusters:
        return numbers
    if "cluster" in description.lower() and 2 * np.sum(steps == 1) > len(steps):
        return list(np.cumsum(np.r_[1, steps <= 0]).tolist())
    return [None] * len(numbers)
