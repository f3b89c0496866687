"""Session folders of the CRCNS data set pfc-6, whose times are all in milliseconds."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from spikeising.errors import InputError
from spikeising.io.contents import Contents, ReadOptions
from spikeising.io.files import files_like, only_file, parsing
from spikeising.io.formats.epoch_table import table_intervals
from spikeising.io.formats.spike_table import read_spike_table
from spikeising.spikes.intervals import Intervals, bounds_in_seconds

FILES = r".+_SpikeData\.dat"
_EPOCH_FILES = {"pre": "SwsPRE", "task": "WakeEpoch", "post": "SwsPOST"}
EPOCH_FILES = rf".+_({'|'.join(_EPOCH_FILES.values())})\.dat"
_CELL_TYPES = {0: "unknown", 1: "interneuron", 2: "pyramidal"}
_MILLISECONDS = ReadOptions(time_unit="ms")


def read_pfc(path: Path, options: ReadOptions) -> Contents:
    """Read the spikes, the cell types, and the slow-wave sleep around the maze."""
    spikes = only_file(path, FILES)
    session = spikes.name.rpartition("_")[0].lower()
    beside = {file.name.lower(): file for file in files_like(spikes.parent, r".+\.dat")}
    contents = read_spike_table(spikes, _MILLISECONDS, columns={"time": 0, "unit": 1})
    epochs = {
        name: pfc_intervals(file)[name]
        for name, kind in _EPOCH_FILES.items()
        if (file := beside.get(f"{session}_{kind.lower()}.dat")) and file.read_bytes().strip()
    }
    if (type_file := beside.get(f"{session}_celltype.dat")) is None:
        return replace(contents, epochs=epochs, obeyed=())

    with parsing(type_file, "a list of cell types"):
        types = [_CELL_TYPES[code] for code in np.loadtxt(type_file, ndmin=2)[:, -1]]
    cells = range(1, len(types) + 1)
    if not contents.trains.keys() <= set(cells):
        raise InputError(
            f"{type_file} lists {len(types)} cells, but {spikes.name} has others. One is cut short."
        )
    trains = {cell: contents.trains.get(cell, ()) for cell in cells}
    return Contents(dict(trains.items()), contents.ticks_per_second, {"cell_type": types}, epochs)


def pfc_intervals(file: Path) -> dict[str, Intervals]:
    """The one epoch of a file whose name matches `EPOCH_FILES`."""
    [name] = [n for n, kind in _EPOCH_FILES.items() if file.stem.lower().endswith(kind.lower())]
    return {name: Intervals(bounds_in_seconds(table_intervals(file, _MILLISECONDS, name), 1000))}
