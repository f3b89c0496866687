"""The files of Klusters, KlustaKwik and NeuroScope."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from spikeising._arrays import Ints
from spikeising.errors import InputError, listing, warn
from spikeising.io.contents import Contents, ReadOptions, split_by_label
from spikeising.io.files import files_like, parsing
from spikeising.io.formats.epoch_table import table_epochs
from spikeising.io.formats.events import event_intervals
from spikeising.io.formats.sample_clock import SAMPLE_CLOCK, sampling_rate
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.units import UnitId

FILES = r"(.+?)(?:\.(\d+))?\.(clu|res|fet)|(.+)\.(clu|res|fet)\.(\d+)"
# Stands for the number of a shank in files that have none, and so may hold several.
_NO_SHANK = -1
_RESERVED_CLUSTERS = {0: "noise", 1: "mua"}


def read_klusters(path: Path, options: ReadOptions) -> Contents:
    """Read a session's folder or XML file, or the one shank of a ``.clu`` or ``.res`` file."""
    folder = path if path.is_dir() else path.parent
    session, shanks = _session_files(path, folder)
    xml = folder / f"{session}.xml"
    stated_rate, notes = _parameters(xml) if xml.is_file() else (None, {})
    rate = sampling_rate(stated_rate, xml, options)

    if unsorted := [shank for shank, files in shanks.items() if "clu" not in files]:
        warn(f"Left out shank {listing(unsorted)} of {session}, which has no .clu file.")
    trains: dict[UnitId, Any] = {}
    rows = []
    for shank in sorted(shanks.keys() - unsorted):
        for cluster, train in _clusters(shanks[shank]).items():
            row = {"cluster": cluster, "quality": _RESERVED_CLUSTERS.get(cluster, "good")}
            if shank == _NO_SHANK:
                trains[cluster] = train
            else:
                trains[f"{shank}_{cluster}"], row = train, {"electrode": shank, **row}
            rows.append(row | notes.get((shank, cluster), {}))
    properties = {str(name): column for name, column in pd.DataFrame(rows).items()}
    epochs = _epochs(folder, session)
    return Contents(trains, rate, properties, epochs, default_quality="good", obeyed=SAMPLE_CLOCK)


def _session_files(path: Path, folder: Path) -> tuple[str, dict[int, dict[str, Path]]]:
    sessions: dict[str, dict[int, dict[str, Path]]] = defaultdict(lambda: defaultdict(dict))
    for file in files_like(folder, FILES):
        session, kind, shank = _parts(file)
        sessions[session][shank][kind] = file
    if path.is_file() and files_like(path, FILES):
        session, _, shank = _parts(path)
        return session, {shank: sessions[session][shank]}
    names = [name for name in sessions if path.is_dir() or name == path.stem]
    if not names:
        raise InputError(f"There are no .clu and .res files for {path}.")
    if len(names) > 1:
        raise InputError(
            f"{folder} holds the sessions {listing(names)}. Name the .xml or .clu file of one "
            "session."
        )
    shanks = sessions[names[0]]
    # Beside the shanks' own files, one without a number repeats their spikes.
    return names[0], {k: v for k, v in shanks.items() if k != _NO_SHANK} or shanks


def _parts(file: Path) -> tuple[str, str, int]:
    parts = re.fullmatch(FILES, file.name, re.IGNORECASE)
    assert parts is not None
    session, shank, kind = parts.group(1, 2, 3) if parts[1] else parts.group(4, 6, 5)
    return session, kind.lower(), int(shank or _NO_SHANK)


def _clusters(files: dict[str, Path]) -> dict[int, Ints]:
    time_file = files.get("res") or files.get("fet")
    if time_file is None:
        raise InputError(f"{files['clu']} has no .res or .fet file of spike times beside it.")
    # The first line of a .clu or .fet file is a count. A spike's last feature is its time.
    times = _last_column(time_file, skip=0 if "res" in files else 1)
    clusters = _last_column(files["clu"], skip=1)
    if len(times) != len(clusters):
        raise InputError(
            f"{files['clu']} labels {len(clusters):,} spikes after its first line, but "
            f"{time_file.name} has {len(times):,}. One is cut short, or from another sorting."
        )
    return split_by_label(clusters, times)


def _last_column(file: Path, skip: int) -> Ints:
    with parsing(file, "a Klusters file of whole numbers"):
        try:
            table = pd.read_csv(file, sep=r"\s+", header=None, skiprows=skip, dtype=np.int64)
        except pd.errors.EmptyDataError:
            return np.zeros(0, np.int64)
        return table.iloc[:, -1].to_numpy()


def _parameters(xml: Path) -> tuple[float | None, dict[tuple[int, int], dict[str, str]]]:
    """The sampling rate, and the curator's notes on each shank and cluster."""
    with parsing(xml, "a NeuroScope parameter file"):
        root = ElementTree.parse(xml).getroot()
        rate = root.findtext("acquisitionSystem/samplingRate", "").strip()
        notes = {}
        for unit in root.iterfind("units/unit"):
            facts = {each.tag: text for each in unit if (text := (each.text or "").strip())}
            key = int(facts.pop("group", -1)), int(facts.pop("cluster", -1))
            # Its "quality" is free text, which must not decide what is read.
            notes[key] = {"rating" if k == "quality" else k: text for k, text in facts.items()}
        return float(rate) if rate else None, notes


def _epochs(folder: Path, session: str) -> dict[str, Intervals]:
    epochs: dict[str, Intervals] = {}
    for file in files_like(folder, re.escape(session) + r"\.(evt\..+|(.+\.)?evt)"):
        for name, intervals in event_intervals(file).items():
            epochs[name] = intervals | epochs.get(name, ())
    for file in files_like(folder, r"Epoch_TS\.csv"):
        epochs |= table_epochs(file, ReadOptions()).named
    return epochs
