"""Epochs as users give them: a table, any format's file of intervals, or an object."""

import os
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from spikeising.errors import InputError, listing, option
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


class GivenEpochs(NamedTuple):
    """Each epoch as `Intervals` if its time unit is known, and otherwise as bare pairs.

    `scoring` has the names of those that came in a table of sleep states.
    """

    named: Mapping[str, Any]
    has_table: bool = False
    scoring: tuple[str, ...] = ()


def given_epochs(epochs: Any, spikes: Path | None, options: ReadOptions) -> GivenEpochs:
    """Read what was given as ``epochs=``, or else the table that lies with the spikes."""
    if epochs is None:
        epochs = own_table(spikes, "epochs.csv") or {}
    if isinstance(epochs, list | tuple) and any(isinstance(e, str | os.PathLike) for e in epochs):
        return _joined([given_epochs(each, spikes, options) for each in epochs])
    if isinstance(epochs, Mapping):
        return _joined([_one_epoch(given, name, spikes, options) for name, given in epochs.items()])
    if is_from("pynapple", epochs):
        starts, stops = as_seconds(epochs).T
        epochs = epochs.metadata.assign(start_s=starts, stop_s=stops)
    if isinstance(epochs, str | os.PathLike):
        epochs = locate_table(Path(epochs), spikes, Path())
        if (found := _by_format(epochs)) is not None:
            return GivenEpochs({name: each for name, each in found.items() if len(each)})
    if isinstance(epochs, Path | pd.DataFrame):
        named, is_scoring = table_epochs(epochs, options)
        return GivenEpochs(named, has_table=True, scoring=tuple(named) if is_scoring else ())
    return GivenEpochs(labelled_epochs(epochs))


def _joined(parts: list[GivenEpochs]) -> GivenEpochs:
    counts = Counter(name for each in parts for name in each.named)
    if repeated := [name for name, n in counts.items() if n > 1]:
        raise InputError(
            f"Several sources of epochs have {listing(repeated)}. Keep each name in only one "
            "source."
        )
    named = {name: pairs for each in parts for name, pairs in each.named.items()}
    scoring = tuple(name for each in parts for name in each.scoring)
    return GivenEpochs(named, any(each.has_table for each in parts), scoring)


def _one_epoch(given: Any, name: Any, spikes: Path | None, options: ReadOptions) -> GivenEpochs:
    if isinstance(given, str | os.PathLike):
        given = locate_table(Path(given), spikes, Path())
        if (found := _by_format(given)) is not None:
            alike = [each for each in found if each.casefold() == str(name).casefold()]
            if len(choices := alike or list(found)) > 1:
                raise InputError(
                    f"{given} has the epochs {listing(found, 20)}, and none is {name!r}. Give it "
                    "as epochs= itself, or name the epoch by one of these."
                )
            return GivenEpochs({name: found[choices[0]]})
    if isinstance(given, Path | pd.DataFrame):
        return GivenEpochs({name: table_intervals(given, options, str(name))}, has_table=True)
    return GivenEpochs({name: given})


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


def own_table(spikes: Path | None, name: str) -> Path | None:
    """The table of this name in the folder that was named, or beside a file called ``spikes``."""
    # Beside "day2.csv", an epochs.csv might belong to another day.
    if spikes is None or not (spikes.is_dir() or spikes.stem.lower() == "spikes"):
        return None
    table = (spikes if spikes.is_dir() else spikes.parent) / name
    return table.absolute() if table.is_file() else None


def locate_table(table: Path, spikes: Path | None, base: Path, what: str = "epochs") -> Path:
    """Find the file of an option, whose path may start at `base` or beside the spikes."""
    table = table.expanduser()
    folders = [base] + ([] if spikes is None else [spikes if spikes.is_dir() else spikes.parent])
    found = [folder / table for folder in folders if (folder / table).is_file()]
    if not found:
        raise InputError(f"The {what} file {table} does not exist. Check the path.")
    if len(found) == 2 and found[0].read_bytes() != found[1].read_bytes():
        raise InputError(
            f"{option(what, str(table))} could be {found[0].absolute()} or "
            f"{found[1].absolute()}, which differ. Give the full path."
        )
    return found[0]
