"""The spikes, labels and channels of a Kilosort or Phy folder."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from spikeising._arrays import Ints
from spikeising.errors import InputError, listing, warn
from spikeising.io.channels import Channels
from spikeising.io.contents import Contents, ReadOptions, split_by_label
from spikeising.io.files import load_array, parsing
from spikeising.io.formats.phy.tables import cluster_properties
from spikeising.io.formats.sample_clock import SAMPLE_CLOCK, sampling_rate
from spikeising.io.quality import with_quality

FILES = r"spike_(times|clusters)\.npy|params\.py"
_RATE = re.compile(
    rb"^sample_rate *= *(?:[\w.]+\()? *(\d+\.?\d*(?:[eE]\+?\d+)?) *\)?[ ;]*(?:#.*)?\r?$",
    re.MULTILINE,
)
_UNSORTED = "unsorted"


def read_phy(path: Path, options: ReadOptions) -> Contents:
    """Read every cluster, with the columns of the ``cluster_*.tsv`` tables as properties."""
    folder = path if path.is_dir() else path.parent
    rate = sampling_rate(_stated_rate(folder / "params.py"), folder / "params.py", options)
    times = _column(folder / "spike_times.npy")
    # Before any curation, some sorters write only the templates.
    names = ("spike_clusters.npy", "spike_templates.npy")
    cluster_file = next((folder / n for n in names if (folder / n).exists()), folder / names[0])
    clusters = _column(cluster_file, len(times))
    trains = split_by_label(clusters, times)

    table = cluster_properties(folder, {cluster: len(t) for cluster, t in trains.items()})
    quality = _quality(table)
    if quality is None:
        warn(f"No cluster has a label, so all {len(trains)} are kept, noise included.")
    table = table.drop(columns="group", errors="ignore").rename(columns={"quality": "rating"})
    properties: dict[str, Any] = {str(name): column for name, column in table.items()}
    properties["quality"] = quality or [_UNSORTED] * len(trains)
    properties |= _places(folder, clusters, table)
    default = None if quality is None else "good"
    return Contents(
        dict(trains.items()), rate, properties, default_quality=default, obeyed=SAMPLE_CLOCK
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


def _quality(table: pd.DataFrame) -> list[str] | None:
    """The curator's labels if there are any, and otherwise the automatic ones."""
    # A program such as Bombcell judges the sorter's clusters, and so outranks the sorter.
    automatic = with_quality(table.drop(columns=["group", "quality"], errors="ignore"))
    if "quality" in automatic:
        table = table.assign(KSLabel=automatic["quality"])
    for name in ("group", "KSLabel", "quality"):
        labels = [
            _UNSORTED if pd.isna(label) else str(label).strip().lower() or _UNSORTED
            for label in table.get(name, ())
        ]
        # "quality" is SpikeInterface's name for the group, or else a rating of the curator's.
        if "good" in labels if name == "quality" else set(labels) - {_UNSORTED}:
            if name == "KSLabel" and (unlabelled := table.index[table[name].isna()].tolist()):
                warn(
                    f"Cluster {listing(unlabelled)} has no label from Kilosort, as after a merge "
                    "or split, and counts as unsorted. Label it in Phy."
                )
            return labels
    return None


def _places(folder: Path, clusters: Ints, table: pd.DataFrame) -> dict[str, Any]:
    """Each cluster's main channel, shank and position, as far as the folder tells them."""
    positions, numbers = _optional(folder, "channel_positions"), _optional(folder, "channel_map")
    shanks = _optional(folder, "channel_shanks", "channel_groups")
    probes = _optional(folder, "channel_probe")
    with parsing(folder, "the output of one run of a sorter"):
        main = _peak_channels(folder, clusters) or _nearest_channels(folder, clusters, positions)
        n_channels = next((len(a) for a in (positions, numbers, shanks) if a is not None), 0)
        if not n_channels:
            return {"ch": main} if main and "ch" not in table else {}
        numbers = np.arange(n_channels) if numbers is None else numbers.ravel()
        if main is None and "ch" in table:
            rows = {number: row for row, number in enumerate(numbers.tolist())}
            main = [rows.get(number) for number in table["ch"]]
        if main is None:
            return {}
        shanks, probes = (
            np.zeros(n_channels, int) if each is None else each.ravel().astype(int)
            for each in (shanks, probes)
        )
        groups = (
            [f"{p}/{s}" for p, s in zip(probes, shanks, strict=True)] if probes.any() else shanks
        )
        places = Channels(groups, None if positions is None else positions[:, :2])
        of_units = {"ch": numbers, "sh": shanks} | ({"probe": probes} if probes.any() else {})
        found = {name: [None if k is None else a[k] for k in main] for name, a in of_units.items()}
        found |= places.properties(main, numbers)
        return {name: column for name, column in found.items() if name != "main_channel"}


def _optional(folder: Path, *names: str) -> Any:
    files = (folder / f"{name}.npy" for name in names)
    return next((load_array(file) for file in files if file.is_file()), None)


def _peak_channels(folder: Path, clusters: Ints) -> list[int | None] | None:
    """For each cluster, the channel on which its commonest template is largest."""
    templates = _optional(folder, "templates")
    if templates is None or not (folder / "spike_templates.npy").is_file():
        return None
    used = split_by_label(clusters, _column(folder / "spike_templates.npy", len(clusters)))
    # Sparse templates list their own few channels.
    listed = _optional(folder, "templates_ind", "template_ind")
    commonest = [np.bincount(each).argmax() for each in used.values()]
    peaks = [(k, np.ptp(np.nan_to_num(templates[k]), axis=0).argmax()) for k in commonest]
    return [int(peak if listed is None else listed[k, peak]) for k, peak in peaks]


def _nearest_channels(folder: Path, clusters: Ints, positions: Any) -> list[int | None] | None:
    """For each cluster, the channel nearest to where Kilosort 4 located its spikes."""
    located = _optional(folder, "spike_positions")
    if located is None or positions is None:
        return None
    spikes = split_by_label(clusters, np.arange(len(located))).values()
    centres = (np.nanmedian(located[each], axis=0) for each in spikes)
    return [int(np.linalg.norm(positions - centre, axis=1).argmin()) for centre in centres]
