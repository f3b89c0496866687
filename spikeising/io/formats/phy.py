"""The folders that Kilosort writes and Phy curates."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from spikeising._arrays import Ints
from spikeising.errors import InputError, warn
from spikeising.io.contents import Contents, ReadOptions, split_by_label
from spikeising.io.files import files_like, load_array, parsing
from spikeising.io.formats.sample_clock import sampling_rate

FILES = r"spike_(times|clusters)\.npy|params\.py"
_RATE = re.compile(
    rb"^sample_rate *= *(?:[\w.]+\()? *(\d+\.?\d*(?:[eE]\+?\d+)?) *\)?[ ;]*(?:#.*)?\r?$",
    re.MULTILINE,
)
_LABEL_COLUMNS = ("group", "KSLabel")
# In rising order of authority: Phy's summary first, and the table that it edits last.
_LABEL_FILES = (
    "cluster_info.tsv",
    "cluster_kslabel.tsv",
    "cluster_groups.csv",
    "cluster_group.tsv",
)
_UNSORTED = "unsorted"


def read_phy(path: Path, options: ReadOptions) -> Contents:
    """Read every cluster, with the columns of the ``cluster_*.tsv`` tables as properties."""
    folder = path if path.is_dir() else path.parent
    rate = sampling_rate(_stated_rate(folder / "params.py"), str(folder / "params.py"), options)
    times = _column(folder / "spike_times.npy")
    # Before any curation, some sorters write only the templates.
    names = ("spike_clusters.npy", "spike_templates.npy")
    cluster_file = next((folder / n for n in names if (folder / n).exists()), folder / names[0])
    clusters = _column(cluster_file, len(times))
    trains = split_by_label(clusters, times)

    properties = _cluster_tables(folder, list(trains))
    quality = _quality(properties)
    if quality is None:
        warn(f"No cluster in {folder} has a label, so all {len(trains)} are kept, noise included.")
    properties.pop("group", None)
    if "quality" in properties:  # a label that the curator made up
        properties["rating"] = properties["quality"]
    properties["quality"] = [_UNSORTED] * len(trains) if quality is None else quality
    if "ch" not in properties and (channels := _main_channels(folder, clusters)):
        properties["ch"] = channels
    return Contents(
        dict(trains.items()),
        rate,
        properties,
        default_quality=None if quality is None else "good",
    )


def _stated_rate(params: Path) -> float | None:
    """Read the rate as text. The file is Python, which must not be run."""
    found = _RATE.findall(params.read_bytes()) if params.is_file() else []
    return float(found[-1]) if found else None


def _column(file: Path, n_spikes: int | None = None) -> Ints:
    if not file.is_file():
        raise InputError(f"{file} is missing. Name the folder that holds the sorter's output.")
    values = np.atleast_1d(load_array(file).squeeze())
    is_whole = values.dtype.kind in "iu" or (values.dtype.kind == "f" and np.all(values % 1 == 0))
    if values.ndim != 1 or not is_whole:
        raise InputError(
            f"{file} should hold one whole number per spike, not {values.dtype} of shape "
            f"{values.shape}. Restore the sorter's own file."
        )
    if n_spikes is not None and len(values) != n_spikes:
        raise InputError(
            f"{file} has {len(values):,} entries but spike_times.npy has {n_spikes:,}. "
            "They must come from one run of the sorter."
        )
    return values.astype(np.int64)


def _cluster_tables(folder: Path, clusters: list[int]) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    files = files_like(folder, r"cluster_\w+\.[ct]sv")
    labelled = [file for name in _LABEL_FILES for file in files if file.name.lower() == name]
    for file in [*labelled, *(file for file in files if file not in labelled)]:
        try:
            table = _cluster_table(file)
        except InputError:
            if file in labelled:
                raise
            continue  # some other program's table
        if file not in labelled:  # such as a backup, which must not decide what is read
            table = table.drop(columns=list(_LABEL_COLUMNS), errors="ignore")
        filled = table.reindex(clusters).dropna(axis="columns", how="all")
        columns |= {str(name): column.array for name, column in filled.items()}
    return columns


def _cluster_table(file: Path) -> pd.DataFrame:
    with parsing(file, "a table of clusters"):
        header = file.read_text(encoding="utf-8-sig").strip().partition("\n")[0]
        if not header:
            return pd.DataFrame()
        separator = next((each for each in "\t;," if each in header), r"\s+")
        table = pd.read_csv(file, sep=separator, encoding="utf-8-sig").dropna(how="all")
        spelling = {name.lower(): name for name in ("cluster_id", *_LABEL_COLUMNS)}
        spelling["id"] = "cluster_id"
        table.columns = pd.Index([spelling.get(c.strip().lower(), c) for c in table.columns])
        ids = table.pop("cluster_id").astype(np.int64)
    if ids.duplicated().any():
        raise InputError(f"{file} lists cluster {ids[ids.duplicated()].iloc[0]} twice. Keep one.")
    return table.set_index(ids)


def _quality(properties: dict[str, Any]) -> list[str] | None:
    """The curator's labels if there are any, and otherwise the sorter's."""
    for name in _LABEL_COLUMNS:
        labels = [
            _UNSORTED if pd.isna(label) else str(label).strip().lower() or _UNSORTED
            for label in properties.get(name, ())
        ]
        if set(labels) - {_UNSORTED}:
            return labels
    return None


def _main_channels(folder: Path, clusters: Ints) -> list[int] | None:
    """For each cluster, the channel on which its commonest template is largest."""
    if not all((folder / name).is_file() for name in ("templates.npy", "spike_templates.npy")):
        return None
    used = split_by_label(clusters, _column(folder / "spike_templates.npy", len(clusters)))
    templates = load_array(folder / "templates.npy")
    # Sparse templates list their own few channels.
    sparse = [load_array(file) for file in files_like(folder, r"templates?_ind\.npy")]
    with parsing(folder / "templates.npy", "the templates of these spikes"):
        commonest = [np.bincount(each).argmax() for each in used.values()]
        peaks = [(k, np.ptp(templates[k], axis=0).argmax()) for k in commonest]
        return [int(sparse[0][k, peak] if sparse else peak) for k, peak in peaks]
