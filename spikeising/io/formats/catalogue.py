"""The table of formats, and the choice among them."""

import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from spikeising.errors import InputError, by_interface, listing, option
from spikeising.io import mat_file
from spikeising.io.contents import Contents, ReadOptions
from spikeising.io.files import files_like
from spikeising.io.formats import klusters, mclust, neo_files, objects, pfc, spike_table
from spikeising.io.formats.matlab.spikes import read_matlab
from spikeising.io.formats.nwb import units as nwb
from spikeising.io.formats.phy import folder as phy
from spikeising.spikes.times import is_from

Reader = Callable[[Any, ReadOptions], Contents]


class _Format(NamedTuple):
    """A reader, and patterns for the names of its files: one in a folder, and one named alone.

    In a folder, the formats of the lowest `rank` win. MClust leaves KlustaKwik's files beside its
    own, and any sorter's folder may hold a stray MATLAB file.
    """

    read: Reader
    rank: int
    in_folder: str
    alone: str | None = None


_FORMATS = {
    "mclust": _Format(mclust.read_mclust, 0, mclust.FILES),
    "table": _Format(spike_table.read_spike_table, 0, r"spikes\.csv", spike_table.FILES),
    "phy": _Format(phy.read_phy, 1, r"spike_times\.npy", phy.FILES),
    "klusters": _Format(klusters.read_klusters, 1, klusters.FILES, klusters.FILES + r"|.*\.xml"),
    "pfc": _Format(pfc.read_pfc, 1, pfc.FILES, ""),
    "nwb": _Format(nwb.read_nwb, 2, nwb.FILES),
    "matlab": _Format(read_matlab, 2, mat_file.FILES),
    "nix": _Format(neo_files.read_nix, 2, neo_files.NIX_FILES),
    "neuroexplorer": _Format(neo_files.read_neuroexplorer, 2, neo_files.NEUROEXPLORER_FILES),
    "plexon": _Format(neo_files.read_plexon, 2, neo_files.PLEXON_FILES),
}


def choose_format(source: Any, name: str | None) -> tuple[str, Reader]:
    """The name and the reader of the format of a path or an object."""
    if isinstance(source, Path):
        name = _recognised(source) if name is None else name.lower()
        if name not in _FORMATS:
            raise InputError(f"Unknown format {name!r}. Use one of {listing(_FORMATS, 20)}.")
        return name, _FORMATS[name].read
    found, reader = _object_format(source)
    if name is not None and name.lower() != found:
        raise InputError(f"This object is read as {found!r}, not {name!r}. Leave format= out.")
    return found, reader


def _recognised(path: Path) -> str:
    matches = {
        name: each.rank
        for name, each in _FORMATS.items()
        if files_like(path, each.in_folder if path.is_dir() or each.alone is None else each.alone)
    }
    best = [name for name, rank in matches.items() if rank == min(matches.values())]
    if len(best) > 1:
        raise InputError(f"{path} could be {listing(best)}. Choose one with {option('format')}.")
    if best:
        return best[0]
    for pattern, advice in _advice_by_pattern().items():
        if path.is_file() and files_like(path, pattern):
            raise InputError(f"{path} {advice}.")
    if files_like(path, r"si_folder\.json|spikeinterface_info\.json"):
        raise InputError(
            f"{path} was saved by SpikeInterface. Load it with SpikeInterface, and pass the "
            "sorting to si.read."
        )
    if len(folders := _sorted_folders(path)) > 1:
        listed = by_interface(
            python=f"si.read({[*map(str, folders)]})", command_line=shlex.join(map(str, folders))
        )
        raise InputError(
            f"{path} holds several sorted folders. Name one. If they are probes that were recorded "
            f"together, name them all: {listed}"
        )
    raise InputError(
        f"Cannot tell the format of {path}. Name the file of spikes, or the folder that directly "
        f"holds the sorter's files, or give {option('format')}: one of {listing(_FORMATS, 20)}."
    )


def _sorted_folders(path: Path) -> list[Path]:
    """The Kilosort or Phy folders that lie one or two levels within a folder."""
    files = (file for depth in ("*", "*/*") for file in path.glob(f"{depth}/spike_times.npy"))
    return sorted(file.parent for file in files)


def _advice_by_pattern() -> dict[str, str]:
    """What to say of files that are known, but are no recording."""
    axes = f"{option('axes')} and {option('bin_width')}"
    return {
        r".*\.(pkl|pickle|p|joblib)": "is a pickle, which is never opened because it could run any "
        "code. If you trust it, load it yourself and pass the object to si.read",
        r".*\.np[yz]": f"holds bare arrays. For a binned matrix, give its {axes}; for "
        "spike times, load it and use si.Recording.from_spike_times",
        r".*\.nc": "may be a saved result. Open it with si.load",
    }


def _object_format(source: Any) -> tuple[str, Reader]:
    first = source[0] if isinstance(source, Sequence) and len(source) else source
    if isinstance(source, pd.DataFrame):
        return "table", spike_table.read_spike_table
    if is_from("neo", first):
        return "neo", objects.read_neo
    if is_from("pynapple", source) and hasattr(source, "to_tsd"):
        return "pynapple", objects.read_pynapple
    if is_from("spikeinterface", source) and hasattr(source, "unit_ids"):
        return "spikeinterface", objects.read_spikeinterface
    raise InputError(
        f"Cannot read a {type(source).__name__}. Give a path, DataFrame, TsGroup, sorting or neo "
        "container. Arrays of times go to si.Recording.from_spike_times, and binned data to "
        "si.read_states."
    )
