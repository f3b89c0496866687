"""Objects of neo, pynapple and SpikeInterface. The last two are never imported."""

from typing import Any

import numpy as np

from spikeising.errors import InputError
from spikeising.io.contents import Contents, ReadOptions
from spikeising.io.properties import scalar_columns
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.neo_objects import unpack_neo
from spikeising.spikes.units import as_unit_ids


def read_neo(data: Any, options: ReadOptions) -> Contents:
    """Take a Block, a Segment or a list of SpikeTrains."""
    content = unpack_neo(data, None, None, match_by_position=False)
    properties = {str(name): column for name, column in content.properties.items()}
    return Contents(content.trains, 1.0, properties, content.epochs, content.observed)


def read_pynapple(group: Any, options: ReadOptions) -> Contents:
    """Take a TsGroup, with its metadata and time support."""
    trains = dict(zip(as_unit_ids(group.keys()), (each.t for each in group.values()), strict=True))
    # The rate is pynapple's own summary, which would go stale.
    metadata = {name: group.metadata[name] for name in group.metadata_columns if name != "rate"}
    properties = scalar_columns(metadata, len(trains))
    support = Intervals(group.time_support)
    # Unless told otherwise, pynapple takes the support from the spikes.
    bounds = np.ravel(support)
    is_inferred = np.isin(bounds, [t[k] for t in trains.values() if len(t) for k in (0, -1)]).all()
    return Contents(trains, 1.0, properties, {}, None if is_inferred else [support] * len(trains))


def read_spikeinterface(sorting: Any, options: ReadOptions) -> Contents:
    """Take a sorting, or the sorting of an analyzer."""
    sorting = getattr(sorting, "sorting", sorting)
    if (n_segments := sorting.get_num_segments()) > 1:
        raise InputError(
            f"The sorting has {n_segments} segments, each with its own clock. Choose one with "
            "SpikeInterface's select_segment_sorting, or join them with concatenate_sortings."
        )
    times = (sorting.get_unit_spike_train(unit, return_times=True) for unit in sorting.unit_ids)
    trains = dict(zip(as_unit_ids(sorting.unit_ids), times, strict=True))
    columns = {name: sorting.get_property(name) for name in sorting.get_property_keys()}
    properties = scalar_columns(columns, len(trains))
    return Contents(trains, 1.0, properties)
