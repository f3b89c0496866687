"""Epochs as users give them: a table, any format's file of intervals, or an object."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from spikeising.errors import InputError, listing
from spikeising.io import mat_file
from spikeising.io.contents import ReadOptions
from spikeising.io.files import files_like
from spikeising.io.formats import events, neo_files, pfc
from spikeising.io.formats.epoch_table import table_epochs, table_intervals
from spikeising.io.formats.matlab.intervals import matlab_intervals
from spikeising.io.formats.nwb import units as nwb
from spikeising.spikes.neo_objects import labelled_epochs
from spikeising.spikes.times import as_seconds, is_from

# Any other file is a table.
_READERS: dict[str, Callable[[Path], Mapping[str, Any]]] = {
    mat_file.FILES: matlab_intervals,
    r"(?!.*\.(csv|tsv|xlsx)$)" + events.FILES: events.event_intervals,
    nwb.FILES: nwb.nwb_intervals,
    neo_files.NEUROEXPLORER_FILES: neo_files.neuroexplorer_intervals,
    neo_files.NIX_FILES: neo_files.nix_intervals,
    pfc.EPOCH_FILES: pfc.pfc_intervals,
}


def given_epochs(epochs: Any, spikes: Path | None, options: ReadOptions) -> Mapping[str, Any]:
    """Each epoch as `Intervals` if its time unit is known, and otherwise as bare pairs."""
    if epochs is None:
        epochs = _own_table(spikes) or {}
    if isinstance(epochs, Mapping):
        return {name: _one_epoch(each, str(name), spikes, options) for name, each in epochs.items()}
    if is_from("pynapple", epochs):
        starts, stops = as_seconds(epochs).T
        epochs = epochs.metadata.assign(start_s=starts, stop_s=stops)
    if isinstance(epochs, str | os.PathLike):
        epochs = locate_table(Path(epochs), spikes, Path())
        if (found := _by_format(epochs)) is not None:
            return {name: each for name, each in found.items() if len(each)}
    if isinstance(epochs, Path | pd.DataFrame):
        return table_epochs(epochs, options)
    return labelled_epochs(epochs)


def _one_epoch(given: Any, name: str, spikes: Path | None, options: ReadOptions) -> Any:
    if isinstance(given, str | os.PathLike):
        given = locate_table(Path(given), spikes, Path())
        if (found := _by_format(given)) is not None:
            alike = [each for each in found if each.casefold() == name.casefold()] or list(found)
            if len(alike) > 1:
                raise InputError(
                    f"{given} has the epochs {listing(found, 20)}, and none is {name!r}. Give it "
                    "as epochs= itself, or name the epoch by one of these."
                )
            return found[alike[0]]
    is_table = isinstance(given, Path | pd.DataFrame)
    return table_intervals(given, options, name) if is_table else given


def _by_format(file: Path) -> Mapping[str, Any] | None:
    """The epochs of a file that is not a table."""
    for pattern, reader in _READERS.items():
        if files_like(file, pattern):
            if not any(map(len, (found := reader(file)).values())):
                raise InputError(
                    f"{file} holds no intervals with a start and a stop. Give a table with the "
                    "columns label, start and stop."
                )
            return found
    return None


def _own_table(spikes: Path | None) -> Path | None:
    # Beside "day2.csv", an epochs.csv might belong to another day.
    if spikes is None or not (spikes.is_dir() or spikes.stem.lower() == "spikes"):
        return None
    table = (spikes if spikes.is_dir() else spikes.parent) / "epochs.csv"
    return table.absolute() if table.is_file() else None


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
