"""The entry point for reading recordings."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from spikeising.errors import InputError
from spikeising.io.contents import ReadOptions
from spikeising.io.formats.catalogue import choose_format
from spikeising.io.tables.epochs import table_epochs, table_intervals
from spikeising.spikes.neo_objects import labelled_epochs
from spikeising.spikes.recording import Recording
from spikeising.spikes.times import as_seconds, is_from


class Reading(NamedTuple):
    """A recording, its format, and how many units of each quality were left out."""

    recording: Recording
    format: str
    left_out: Mapping[str, int]


def read(
    path: Any,
    *,
    epochs: Any = None,
    time_unit: Any = None,
    sampling_rate: Any = None,
    format: str | None = None,
    quality: str | Collection[str] | None = None,
    variable: str | None = None,
    columns: Mapping[str, Any] | None = None,
) -> Recording:
    """Read a recording from a sorter's files, a table, or another package's object.

    Nothing is unpickled, run or opened for writing. docs/formats.md has each format's defaults.

    Parameters
    ----------
    path : path or object
        A file or folder; or a pandas DataFrame, pynapple TsGroup, SpikeInterface sorting or neo
        container.
    epochs : path, DataFrame or mapping, optional
        A table of label, start and stop (a file, DataFrame, IntervalSet or neo.Epoch), or a mapping
        from each name to its (start, stop) pairs or a file of them. They join the format's own
        epochs. A relative path is also looked for beside the spikes. By default, the
        ``epochs.csv`` in a folder that `path` names, or beside a file called ``spikes``.
    time_unit : {"s", "ms", "us", "ns", "min"}, optional
        The unit of any times, in spikes or epochs, that do not state their own. Without it,
        such epochs are in seconds and such spikes are an error.
    sampling_rate : float, optional
        In Hz, when spike times are sample numbers.
    format : str, optional
        ``"phy"``, ``"klusters"``, ``"mclust"``, ``"nwb"``, ``"matlab"``, ``"pfc"``, ``"nix"``,
        ``"neuroexplorer"``, ``"plexon"`` or ``"table"``. Needed only when the names of the files
        do not tell.
    quality : str or list of str, optional
        Keep the units with these quality labels, or ``"all"``. The default is ``"good"`` for Phy,
        Klusters, MClust and Plexon, and otherwise all but ``"noise"``.
    variable : str, optional
        The MATLAB variable (such as ``"S"`` or ``"data.spikes"``) or NIX block to read.
    columns : mapping of role to column name, optional
        For tables whose columns cannot be told, as in ``{"unit": "Cell", "time": "t_spike"}``.
        Several columns can identify a unit together: ``{"unit": ["tetrode", "cluster"]}``.

    See Also
    --------
    read_states : For matrices that are already binned.

    Examples
    --------
    >>> read("data/spikes.csv", epochs="data/epochs.csv").epochs["task"]
    Intervals([(300.0, 600.0)])
    """
    options = ReadOptions(time_unit, sampling_rate, variable, columns)
    return read_in_full(path, epochs, format, quality, options).recording


def read_in_full(
    source: Any,
    epochs: Any,
    format: str | None,
    quality: str | Collection[str] | None,
    options: ReadOptions,
) -> Reading:
    """Do as `read`, and keep the record of what was done."""
    path = existing_path(source) if isinstance(source, str | os.PathLike) else None
    name, reader = choose_format(path or source, format, options)
    # Mistakes in the epochs should not wait for the spikes.
    given = _given_epochs(_own_epochs(path) if epochs is None else epochs, path, options)
    contents = reader(path or source, options)
    if not contents.trains:
        raise InputError(f"{path or 'The ' + type(source).__name__} holds no spikes.")
    recording = contents.recording(quality).with_epochs(given, options.time_unit)
    labels = contents.units.drop(list(recording.unit_ids)).get("quality", ())
    return Reading(recording, name, Counter(map(str, labels)))


def existing_path(given: str | os.PathLike[str]) -> Path:
    """The path, which must exist."""
    path = Path(given).expanduser()
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    return path


def _own_epochs(path: Path | None) -> Path | Mapping[str, Any]:
    # Beside "day2.csv", an epochs.csv might belong to another day.
    if path is None or not (path.is_dir() or path.stem.lower() == "spikes"):
        return {}
    table = (path if path.is_dir() else path.parent) / "epochs.csv"
    return table.absolute() if table.is_file() else {}


def _given_epochs(epochs: Any, path: Path | None, options: ReadOptions) -> Mapping[str, Any]:
    def opened(item: Any, read_table: Callable[[Any, ReadOptions], Any]) -> Any:
        if isinstance(item, str | os.PathLike):
            return read_table(locate_table(Path(item), path, Path()), options)
        return read_table(item, options) if isinstance(item, pd.DataFrame) else item

    if isinstance(epochs, Mapping):
        return {
            name: opened(each, partial(table_intervals, name=str(name)))
            for name, each in epochs.items()
        }
    if is_from("pynapple", epochs):
        starts, stops = as_seconds(epochs).T
        epochs = epochs.metadata.assign(start_s=starts, stop_s=stops)
    named = opened(epochs, table_epochs)
    return named if isinstance(named, Mapping) else labelled_epochs(named)


def locate_table(table: Path, spikes: Path | None, base: Path) -> Path:
    """Find a table of epochs, whose path may start at `base` or beside the spikes."""
    table = table.expanduser()
    folders = [base] + ([] if spikes is None else [spikes if spikes.is_dir() else spikes.parent])
    found = [folder / table for folder in folders if (folder / table).is_file()]
    if not found:
        raise InputError(f"The epochs table {table} does not exist. Check the path.")
    if len(found) == 2 and found[0].read_bytes() != found[1].read_bytes():
        raise InputError(
            f"epochs={str(table)!r} could be {found[0].absolute()} or {found[1].absolute()}, "
            "which differ. Give the full path."
        )
    return found[0]
