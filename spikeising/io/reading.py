"""The entry point for reading recordings."""

import os
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from spikeising.errors import InputError, listing
from spikeising.io.epoch_table import with_epoch_table
from spikeising.io.mclust import mclust_files, read_mclust
from spikeising.io.options import ReadOptions
from spikeising.io.spike_table import read_spike_table
from spikeising.spikes.recording import Recording


class _Format(NamedTuple):
    recognises: Callable[[Path], object]
    read: Callable[[Path, ReadOptions], Recording]


def _is_table(path: Path) -> bool:
    if path.is_dir():
        return (path / "spikes.csv").is_file()
    return path.suffix.lower() in (".csv", ".tsv", ".txt", ".dat")


_FORMATS = {
    "mclust": _Format(mclust_files, read_mclust),
    "table": _Format(_is_table, read_spike_table),
}


def read(
    path: str | os.PathLike[str],
    *,
    epochs: str | os.PathLike[str] | Mapping[str, Any] | None = None,
    time_unit: Any = None,
    sampling_rate: Any = None,
    format: str | None = None,
    quality: str | Collection[str] | None = None,
) -> Recording:
    """Read a recording from a folder of MClust files, or from a table of unit and time.

    Parameters
    ----------
    path : path
    epochs : path, or mapping of name to (start, stop) pairs, optional
        A table of label, start and stop. A relative path is also looked for beside the spikes.
        By default, the ``epochs.csv`` in a folder that `path` names, or beside a ``spikes.csv``.
    time_unit : {"s", "ms", "us", "ns", "min"}, optional
        The unit of any times, in spikes or epochs, that do not state their own. Without it,
        such epochs are in seconds and such spikes are an error.
    sampling_rate : float, optional
        In Hz, when spike times are sample numbers.
    format : {"mclust", "table"}, optional
        Needed only when the names of the files do not tell.
    quality : str or list of str, optional
        Keep the units with these quality labels, or ``"all"``. For MClust the default is
        ``"good"``, which leaves out the ``"questionable"`` units of ``._t`` files; for tables
        it is all but ``"noise"``.

    Examples
    --------
    >>> read("data/spikes.csv", epochs="data/epochs.csv").epochs["task"]
    Intervals([(300.0, 600.0)])
    """
    path = Path(path).expanduser()
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    options = ReadOptions(time_unit, sampling_rate, quality)
    if not isinstance(epochs, Mapping):
        table = _epoch_table(path, epochs)
    recording = _choose_format(path, format).read(path, options)
    if isinstance(epochs, Mapping):
        return recording.with_epochs(epochs, time_unit)
    return with_epoch_table(recording, table, options) if table else recording


def _choose_format(path: Path, name: str | None) -> _Format:
    if name is not None:
        if name.lower() not in _FORMATS:
            raise InputError(f"Unknown format {name!r}. Use one of {listing(_FORMATS)}.")
        return _FORMATS[name.lower()]
    matches = [name for name, each in _FORMATS.items() if each.recognises(path)]
    if len(matches) > 1:
        raise InputError(f"{path} could be {listing(matches)}. Choose one with format=.")
    if not matches:
        raise InputError(
            f"Cannot tell the format of {path}. Expected a folder of MClust .t files, or a .csv "
            "table of unit and time; for a table with another suffix, give format='table'."
        )
    return _FORMATS[matches[0]]


def _epoch_table(path: Path, given: str | os.PathLike[str] | None) -> Path | None:
    folder = path if path.is_dir() else path.parent
    if given is None:
        # Beside "day2.csv", an epochs.csv might belong to another day.
        owns_folder = path.is_dir() or path.stem.lower() == "spikes"
        return folder / "epochs.csv" if owns_folder and (folder / "epochs.csv").is_file() else None
    named = Path(given).expanduser()
    found = [each for each in (named, folder / named) if each.is_file()]
    if not found:
        raise InputError(f"The epochs table {named} does not exist. Check the path.")
    if len(found) == 2 and found[0].read_bytes() != found[1].read_bytes():
        raise InputError(
            f"epochs={str(named)!r} could be {found[0].absolute()} or {found[1].absolute()}, "
            "which differ. Give the full path."
        )
    return found[0]
