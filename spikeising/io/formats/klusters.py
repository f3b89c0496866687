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
from spikeising.io.formats.sample_clock import sampling_rate
from spikeising.io.tables.epochs import table_epochs
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.units import UnitId

FILES = r"(.+)\.(?:(clu|res|fet)\.(\d+)|(\d+)\.(clu|res|fet))"
_RESERVED_CLUSTERS = {0: "noise", 1: "mua"}
_BOUNDARY = re.compile(
    r"(?<![a-z])(?:(start|beginning|begin|onset)|stop|end|offset)(?![a-z])(?: of\b)?", re.IGNORECASE
)


def read_klusters(path: Path, options: ReadOptions) -> Contents:
    """Read a session's folder or XML file, or the one shank of a ``.clu`` or ``.res`` file."""
    folder = path if path.is_dir() else path.parent
    session, shanks = _session_files(path, folder)
    xml = folder / f"{session}.xml"
    stated_rate, notes = _parameters(xml) if xml.is_file() else (None, {})
    rate = sampling_rate(stated_rate, str(xml), options)

    if unsorted := [shank for shank, files in shanks.items() if "clu" not in files]:
        warn(f"Left out shank {listing(unsorted)} of {folder / session}, which has no .clu file.")
    trains: dict[UnitId, Any] = {}
    rows = []
    for shank in sorted(shanks.keys() - unsorted):
        for cluster, train in _clusters(shanks[shank]).items():
            trains[f"{shank}_{cluster}"] = train
            quality = _RESERVED_CLUSTERS.get(cluster, "good")
            row = {"electrode": shank, "cluster": cluster, "quality": quality}
            rows.append(row | notes.get((shank, cluster), {}))
    properties = {str(name): column for name, column in pd.DataFrame(rows).items()}
    return Contents(trains, rate, properties, _epochs(folder, session), default_quality="good")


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
            f"{folder} holds the sessions {listing(names)}. Name one's .xml or .clu file."
        )
    return names[0], sessions[names[0]]


def _parts(file: Path) -> tuple[str, str, int]:
    (session, kind, shank, shank_first, kind_last), *_ = re.findall(
        FILES + "$", file.name, re.IGNORECASE
    )
    return session, (kind or kind_last).lower(), int(shank or shank_first)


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
        for name, intervals in _event_intervals(file).items():
            epochs[name] = intervals | epochs.get(name, ())
    for file in files_like(folder, r"Epoch_TS\.csv"):
        epochs |= table_epochs(file, ReadOptions())
    return epochs


def _event_intervals(file: Path) -> dict[str, Intervals]:
    """Pair events such as "ripple start" and "ripple stop". Their times are in milliseconds."""
    bounds: dict[str, tuple[list[float], list[float]]] = defaultdict(lambda: ([], []))
    with parsing(file, "a NeuroScope event file"):
        for line in file.read_text(encoding="utf-8-sig").splitlines():
            if boundary := _BOUNDARY.search(line):
                time, *words = line.replace(boundary[0], " ", 1).split()
                name = " ".join(words).strip("_- ") or file.name
                bounds[name][0 if boundary[1] else 1].append(float(time) / 1000)
    # One number after the name of many events is the detector's channel.
    stems = [re.sub(r" \d+$", "", name) for name in bounds]
    is_unique = ~pd.Index(stems).duplicated(keep=False)
    intervals, unpaired = {}, []
    for (name, times), stem, unique in zip(bounds.items(), stems, is_unique, strict=True):
        starts, stops = map(np.sort, times)
        if len(starts) == len(stops) and np.all(starts <= stops):
            intervals[stem if unique and len(starts) > 1 else name] = Intervals(
                np.column_stack([starts, stops])
            )
        elif len(starts) and len(stops):
            unpaired.append(name)
    if unpaired:
        warn(f"Left out the events {listing(unpaired)} of {file}: starts and stops do not pair up.")
    return intervals
