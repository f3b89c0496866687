"""The units table of an NWB file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from spikeising.errors import InputError, listing, option, warn
from spikeising.io.contents import Contents, ReadOptions
from spikeising.io.files import only_file, optional_package, parsing
from spikeising.io.formats.nwb.columns import rows, scalar_cells
from spikeising.io.formats.nwb.electrodes import unit_places
from spikeising.io.formats.nwb.intervals import file_epochs, invalid_times
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.units import as_unit_ids

FILES = r".*\.nwb"
# A few spikes may overrun the intervals by accident.
_MOST_UNOBSERVED = 0.01


def read_nwb(path: Path, options: ReadOptions) -> Contents:
    """Read a table of units, and every table of time intervals."""
    path = only_file(path, FILES)
    with opened(path) as file:
        units = _units_table(file, path, options.variable)
        trains = rows(units["spike_times"])
        properties = scalar_cells(units)
        properties |= unit_places(file, units, properties)
        observed = _observed(units, trains)
        if any(invalid := invalid_times(file, properties, len(trains))):
            observed = observed or [_whole_seconds(trains)] * len(trains)
            observed = [each - lost for each, lost in zip(observed, invalid, strict=True)]
        by_id = dict(zip(as_unit_ids(units.id[:]), trains, strict=True))
        return Contents(by_id, 1.0, properties, file_epochs(file), observed, obeyed=["variable"])


def nwb_intervals(path: Path) -> dict[str, Intervals]:
    """The epochs of a file, which need not have units."""
    with opened(path) as file:
        return file_epochs(file)


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    """The contents of a file, for as long as it is open."""
    pynwb = optional_package("pynwb", "nwb")
    with parsing(path, "an NWB file"), pynwb.NWBHDF5IO(path, mode="r") as io:
        yield io.read()


def _units_table(file: Any, path: Path, wanted: str | None) -> Any:
    """The file's own table, or else its only one, wherever that is."""
    from pynwb.misc import Units

    tables = {
        each.name if each.parent is file else f"{each.parent.name}/{each.name}": each
        for each in file.objects.values()
        if isinstance(each, Units) and len(each) and "spike_times" in each.colnames
    }
    if not tables:
        raise InputError(f"{path} has no units table with spike times. Sort its spikes first.")
    name = wanted or (next(iter(tables)) if len(tables) == 1 else "units")
    if name not in tables:
        raise InputError(
            f"{path} has the units tables {listing(sorted(tables))}. "
            f"Choose one with {option('variable')}."
        )
    return tables[name]


def _observed(units: Any, trains: list[Any]) -> list[Intervals] | None:
    if "obs_intervals" not in units.colnames:
        return None
    stated = [Intervals(each) for each in rows(units["obs_intervals"])]
    # Writers that do not know the duration give zero, which a unit's spikes disprove.
    if not any(stated):
        return None
    anyone = Intervals([pair for each in set(stated) for pair in each])
    observed = [e if e or not len(t) else anyone for e, t in zip(stated, trains, strict=True)]
    n_outside = sum(np.sum(~e.contains(t)) for e, t in zip(observed, trains, strict=True))
    if (fraction := n_outside / max(sum(map(len, trains)), 1)) > _MOST_UNOBSERVED:
        warn(
            f"{fraction:.0%} of the spikes lie outside the file's obs_intervals, and do not count."
        )
    return observed


def _whole_seconds(trains: list[Any]) -> Intervals:
    ends = [end for times in trains if len(times) for end in (times.min(), times.max())] or [0]
    return Intervals([np.floor(min(ends)), np.floor(max(ends)) + 1])
