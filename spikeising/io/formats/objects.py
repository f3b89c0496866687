"""Objects of neo, pynapple and SpikeInterface. The last two are never imported."""

from typing import Any

import numpy as np

from spikeising.errors import InputError
from spikeising.io.channels import Channels
from spikeising.io.contents import Contents, ReadOptions
from spikeising.io.properties import scalar_columns
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.neo_objects import unpack_neo
from spikeising.spikes.times import ticks_per_second
from spikeising.spikes.units import as_unit_ids

_LOCATIONS = ("unit_locations", "unit_location", "location", "gt_unit_locations")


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


def read_spikeinterface(source: Any, options: ReadOptions) -> Contents:
    """Take a sorting, or the sorting of an analyzer."""
    sorting = getattr(source, "sorting", source)
    if (n_segments := sorting.get_num_segments()) > 1:
        raise InputError(
            f"The sorting has {n_segments} segments, each with its own clock. Choose one with "
            "SpikeInterface's select_segment_sorting, or join them with concatenate_sortings."
        )
    times = (sorting.get_unit_spike_train(unit, return_times=True) for unit in sorting.unit_ids)
    trains = dict(zip(as_unit_ids(sorting.unit_ids), times, strict=True))
    columns = {name: sorting.get_property(name) for name in sorting.get_property_keys()}
    properties = scalar_columns(columns, len(trains))
    locations = [columns[n] for n in _LOCATIONS if np.shape(columns.get(n, ()))[1:] in ((2,), (3,))]
    if source is not sorting:
        properties |= _analyzer_places(source)
        if source.has_extension("unit_locations"):
            locations.insert(0, source.get_extension("unit_locations").get_data())
    if locations and np.ptp(locations[0], axis=0).any():
        properties |= {"x_um": locations[0][:, 0], "y_um": locations[0][:, 1]}
    agrees = ticks_per_second(sampling_rate=options.sampling_rate) == sorting.sampling_frequency
    return Contents(trains, 1.0, properties, obeyed=["sampling_rate"] if agrees else [])


def _analyzer_places(analyzer: Any) -> dict[str, Any]:
    """The units' places by their main channels, if the analyzer has found those."""
    positions = analyzer.get_channel_locations()[:, :2]
    groups = analyzer.get_recording_property("group")
    channels = Channels(np.zeros(len(positions), int) if groups is None else groups, positions)
    if analyzer.has_extension("templates"):
        main = np.ptp(analyzer.get_extension("templates").get_data(), axis=1).argmax(axis=1)
    elif (main := getattr(analyzer, "main_channel_indices", None)) is None:
        if analyzer.sparsity is None:
            return {}
        main = [channels.central(np.flatnonzero(row)) for row in analyzer.sparsity.mask]
    return {"channel_group": channels.shanks[main]} | channels.properties(
        main, analyzer.channel_ids
    )
