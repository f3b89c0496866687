"""Where an NWB file's units lie, by its table of electrodes."""

from typing import Any

import numpy as np
import pandas as pd

from spikeising.io.channels import Channels
from spikeising.io.formats.nwb.columns import rows, scalar_cells
from spikeising.spikes.columns import column_named
from spikeising.spikes.geometry import MAIN_CHANNELS

_POSITIONS = (("rel_x", "rel_y"), ("probe_horizontal_position", "probe_vertical_position"))
# A group of this many channels is a whole probe, which says little of where a unit is.
_MOST_CHANNELS_ON_SHANK = 32


def unit_places(file: Any, units: Any, properties: dict[str, Any]) -> dict[str, Any]:
    """The units' ``electrode_group``, ``electrode`` and position, as far as the file tells them."""
    found = {}
    if file.electrodes is not None and len(file.electrodes):
        found = _by_electrodes(file.electrodes, units, properties)
    if not found and "shank_id" in properties and "electrode_group" not in properties:
        return {"electrode": _shanks(properties["shank_id"], units["shank_id"].description)}
    return found


def _by_electrodes(table: Any, units: Any, properties: dict[str, Any]) -> dict[str, Any]:
    columns, ids = pd.DataFrame(scalar_cells(table)), list(table.id[:])
    channels = Channels(columns["group"].tolist(), _positions(columns))
    listed = [np.zeros(0, int)] * len(units)
    if "electrodes" in units.colnames:
        listed = [np.ravel(each) for each in rows(units["electrodes"])]
    main = _stated_channels(units, properties, ids) or [
        _main_channel(units, k, each, channels) for k, each in enumerate(listed)
    ]
    anywhere = [
        each[0] if k is None and len(each) else k for k, each in zip(main, listed, strict=True)
    ]
    groups = properties.get("electrode_group") or [
        None if k is None else channels.shanks[k] for k in anywhere
    ]
    if not any(groups):
        return {}
    if any(k is not None for k in main):
        return {"electrode_group": groups} | channels.properties(main, ids, groups)
    if column_named(pd.DataFrame(properties), MAIN_CHANNELS) is not None:
        return {"electrode_group": groups}  # channels that only the units table numbers
    sizes = channels.shanks.value_counts()
    shanks = [each if sizes.get(each, 0) <= _MOST_CHANNELS_ON_SHANK else None for each in groups]
    return {"electrode_group": groups, "electrode": shanks}


def _positions(columns: pd.DataFrame) -> Any:
    """Within each group if the file gives that; otherwise in the brain, along its two main axes."""
    for names in (*_POSITIONS, ("x", "y", "z")):
        values = columns.reindex(columns=names).apply(pd.to_numeric, errors="coerce")
        if values.nunique().max() > 1:
            values = values.fillna({name: 0 for name in names if values[name].isna().all()})
            if len(names) == 2:
                return values.to_numpy(float)
            return values.groupby(columns["group"], group_keys=False).apply(_flattened).to_numpy()
    return None


def _flattened(points: pd.DataFrame) -> pd.DataFrame:
    centred = (points - points.mean()).to_numpy(float)
    axes = np.linalg.eigh(np.nan_to_num(centred).T @ np.nan_to_num(centred))[1][:, 1:]
    return pd.DataFrame((centred @ axes).round(9), points.index)


def _stated_channels(units: Any, properties: dict[str, Any], ids: list[int]) -> list[Any] | None:
    """The rows of the units' main channels, from a column that points to them or has their ids."""
    for name in units.colnames:
        target = getattr(units[name], "table", None)
        if (
            name != "electrodes"
            and name in properties
            and "group" in getattr(target, "colnames", ())
        ):
            return list(properties[name])
    if "peak_channel_id" in properties and set(properties["peak_channel_id"]) <= set(ids):
        return [ids.index(each) for each in properties["peak_channel_id"]]
    return None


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
    counts_clusters = "cluster" in description.lower() or 2 * np.sum(steps > 0) > len(steps)
    if not counts_clusters:
        return numbers
    if "cluster" in description.lower() and 2 * np.sum(steps == 1) > len(steps):
        return list(np.cumsum(np.r_[1, steps <= 0]).tolist())
    return [None] * len(numbers)
