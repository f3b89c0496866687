"""Formats that neo parses. Each has its reader named here, since neo's own choice may unpickle."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from spikeising.errors import InputError, listing, option
from spikeising.io.channels import electrodes_in_names
from spikeising.io.contents import Contents, ReadOptions
from spikeising.io.files import only_file, optional_package, parsing
from spikeising.io.formats.objects import read_neo
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.neo_objects import labelled_epochs
from spikeising.spikes.units import UnitId, as_unit_ids

NIX_FILES = r".*\.nix"
NEUROEXPLORER_FILES = r".*\.nex"
PLEXON_FILES = r".*\.plx"


def read_nix(path: Path, options: ReadOptions) -> Contents:
    """Read the block of a NIX file that has spikes, or the one that `variable` names."""
    path = only_file(path, NIX_FILES)
    blocks = [b for b in _nix_blocks(path) if any(len(s.spiketrains) for s in b.segments)]
    named = {str(block.name or number): block for number, block in enumerate(blocks, 1)}
    if not blocks:
        raise InputError(f"{path} holds no spike trains.")
    if options.variable is None and len(blocks) == 1:
        return read_neo(blocks[0], options)
    if options.variable not in named or len(named) < len(blocks):
        raise InputError(
            f"{path} holds the blocks {listing(block.name for block in blocks)}. Choose one by "
            f"its unique name with {option('variable')}, or read it with neo and pass it to "
            "si.read."
        )
    return replace(read_neo(named[options.variable], options), obeyed=["variable"])


def nix_intervals(path: Path) -> dict[str, Intervals]:
    """The epochs of a NIX file of one block."""
    blocks = [b for b in _nix_blocks(path) if any(len(s.epochs) for s in b.segments)]
    if len(blocks) > 1:
        raise InputError(
            f"{path} has epochs in {len(blocks)} blocks. Save the block that you need as a file of "
            "its own."
        )
    return labelled_epochs([e for b in blocks for segment in b.segments for e in segment.epochs])


def _nix_blocks(path: Path) -> list[Any]:
    import neo

    optional_package("nixio", "nix")
    with parsing(path, "a NIX file written by neo"), neo.io.NixIO(str(path), mode="ro") as io:
        return list(io.read_all_blocks())


def read_neo_matlab(path: Path, options: ReadOptions) -> Contents:
    """Read a block that neo wrote for MATLAB."""
    import neo

    with parsing(path, "a MATLAB file written by neo"):
        block = neo.io.NeoMatlabIO(str(path)).read_block()
    return read_neo(block, options)


def read_neuroexplorer(path: Path, options: ReadOptions) -> Contents:
    """Read the neurons and the intervals of a .nex file."""
    path = only_file(path, NEUROEXPLORER_FILES)
    with _neuroexplorer(path) as reader:
        channels = reader.header["spike_channels"]
        # Waveform variables repeat the spikes of the neurons, so they count only when alone.
        is_neuron = channels["wf_units"] == ""
        kept = np.flatnonzero(is_neuron) if is_neuron.any() else np.arange(len(channels))
        ids = as_unit_ids(channels["name"][kept].tolist())
        trains = {unit: _train(reader, k) for unit, k in zip(ids, kept.tolist(), strict=True)}
        properties = _wires_and_units(
            [reader._entity_headers[int(k)] for k in channels["id"][kept]]
        )
        default = "good" if "quality" in properties else None
        return Contents(trains, 1.0, properties, _interval_variables(reader), None, default)


def neuroexplorer_intervals(path: Path) -> dict[str, Intervals]:
    """The interval variables of a .nex file."""
    with _neuroexplorer(path) as reader:
        return _interval_variables(reader)


@contextmanager
def _neuroexplorer(path: Path) -> Iterator[Any]:
    from neo.rawio import NeuroExplorerRawIO

    with parsing(path, "a NeuroExplorer file"):
        reader = NeuroExplorerRawIO(str(path))
        reader.parse_header()
        yield reader


def _interval_variables(reader: Any) -> dict[str, Intervals]:
    return {
        str(channel["name"]): _intervals(reader, k)
        for k, channel in enumerate(reader.header["event_channels"])
        if channel["type"] == b"epoch"
    }


def _wires_and_units(variables: list[Any]) -> dict[str, Any]:
    """Plexon's channel and unit, from the header if that was filled in and else from the names."""
    names = [str(each["name"]).removesuffix("_wf") for each in variables]
    wires, units = ([int(each[key]) for each in variables] for key in ("WireNumber", "UnitNumber"))
    if all(each["varVersion"] > 100 for each in variables) and any(wires) and any(units):
        electrodes, is_unsorted = wires, [unit == 0 for unit in units]
    else:
        # Plexon letters a channel's units from "a", and marks its unsorted spikes "i" or "U".
        electrodes = electrodes_in_names(names)
        is_unsorted = [
            bool(re.search(r"\d[iU]$", name)) and name[:-1] + "h" not in names for name in names
        ]
    found: dict[str, Any] = {"electrode": electrodes} if pd.notna(electrodes).any() else {}
    if any(is_unsorted):
        found["quality"] = ["unsorted" if each else "good" for each in is_unsorted]
    return found


def read_plexon(path: Path, options: ReadOptions) -> Contents:
    """Read the spikes of a .plx file. Unit 0 of each channel holds those that were not sorted."""
    from neo.rawio import PlexonRawIO

    path = only_file(path, PLEXON_FILES)
    with parsing(path, "a Plexon file"):
        reader = PlexonRawIO(str(path), progress_bar=False)
        reader.parse_header()
        found = [(int(channel), int(unit)) for channel, unit in reader.internal_unit_ids]
        trains: dict[UnitId, Any] = {
            f"{channel}_{unit}": _train(reader, k) for k, (channel, unit) in enumerate(found)
        }
        _require_counted_spikes(path, found, [len(train) for train in trains.values()])
    properties = {
        "electrode": [channel for channel, _ in found],
        "quality": [{0: "unsorted", 255: "noise"}.get(unit, "good") for _, unit in found],
    }
    return Contents(trains, 1.0, properties, default_quality="good")


def _train(reader: Any, index: int) -> Any:
    ticks = reader.get_spike_timestamps(0, 0, index)
    # neo slices a map of the file, which silently gives less if the file ends early.
    if len(ticks) != reader.spike_count(0, 0, index):
        raise ValueError("spikes are missing")
    return reader.rescale_spike_timestamp(ticks, dtype="float64")


def _intervals(reader: Any, index: int) -> Intervals:
    ticks, lengths, _ = reader.get_event_timestamps(0, 0, index)
    if not len(ticks) == len(lengths) == reader.event_count(0, 0, index):
        raise ValueError("intervals are missing")
    bounds = np.column_stack([ticks, ticks + lengths])
    return Intervals(reader.rescale_event_timestamp(bounds, "float64", index))


def _require_counted_spikes(path: Path, units: list[tuple[int, int]], counts: list[int]) -> None:
    """A Plexon file is a stream, so only the header's tally shows that its end is missing."""
    # The tally follows 256 bytes of header, and covers 130 channels of five units.
    tally = np.fromfile(path, "<i4", count=130 * 5, offset=256).reshape(130, 5)
    found = np.zeros_like(tally)
    for (channel, unit), count in zip(units, counts, strict=True):
        if 0 <= channel < len(tally):
            found[channel, min(unit, 4)] += count
    if found.sum() < tally.sum():
        raise ValueError(f"its header counts {tally.sum()} spikes, but it holds {found.sum()}")
