"""Probes that were recorded together and sorted apart, joined into one recording."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations, permutations
from pathlib import Path
from typing import Any

import pandas as pd

from spikeising.errors import InputError, listing
from spikeising.io.epoch_files import own_table
from spikeising.io.files import existing_path
from spikeising.spikes.epochs import Epochs
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.pauses import EXPECTED_SPIKES
from spikeising.spikes.recording import Recording
from spikeising.spikes.sorting.geometry import electrodes, probes
from spikeising.spikes.sorting.quality import QualityFilter
from spikeising.spikes.trains import is_same_recording, joint_checksum

_OWN_TABLES = ("epochs.csv", "position.csv")
# The probes of one recording start and stop together, to within this many seconds.
_SLACK_SECONDS = 10.0


def given_paths(source: Any) -> list[Path]:
    """The paths that were given alone or in a list. An object, such as a DataFrame, has none."""
    listed = _as_list(source)
    if not all(isinstance(each, str | os.PathLike) for each in listed):
        return []
    return [existing_path(each) for each in listed]


def probe_names(paths: Sequence[Path]) -> list[str]:
    """For each path, the last of its parts that tells it from the others.

    Examples
    --------
    >>> probe_names([Path("day1/imec0/kilosort4"), Path("day1/imec1/kilosort4")])
    ['imec0', 'imec1']
    """
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError(f"A probe is listed twice in {listing(paths, quote=False)}. List it once.")
    parts = [Path(os.path.abspath(path)).parts[::-1] for path in paths]  # noqa: PTH100 (keeps links)
    for names in zip(*parts, strict=False):
        if len(set(names)) == len(names):
            return list(names)
    return [f"{path.name} ({number})" for number, path in enumerate(paths, 1)]


def side_file_place(paths: Sequence[Path], given: Any, default: str = "") -> Path | None:
    """The path beside which a `given` file, or else the table called `default`, is looked for.

    That is the first probe that has the file, or else the folder that holds the probes.
    """
    if len(paths) < 2:
        return next(iter(paths), None)
    _require_same_tables(paths)
    places = list(paths)
    if all(path.is_dir() or path.stem.lower() == "spikes" for path in paths):
        places.append(Path(os.path.commonpath([path.absolute() for path in paths])))
    if given is None:
        return next((place for place in places if own_table(place, default)), paths[0])
    listed = list(given.values()) if isinstance(given, Mapping) else given
    files = [each for each in _as_list(listed) if isinstance(each, str | os.PathLike)]
    for place in places:
        if any(((place if place.is_dir() else place.parent) / file).is_file() for file in files):
            return place
    return paths[0]


def _as_list(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]


def _require_same_tables(paths: Sequence[Path]) -> None:
    for name in _OWN_TABLES:
        tables = [table for path in paths if (table := own_table(path, name))]
        if len({table.read_bytes() for table in tables}) > 1:
            raise InputError(
                f"The probes of one recording share their {name}, but "
                f"{listing(tables, quote=False)} differ. If these are different sessions, analyse "
                "each on its own. Otherwise keep one of the tables."
            )


def joined_probes(by_probe: Mapping[str, Recording]) -> Recording:
    """One recording of all the units. Ids become "probe/id", since each sorting counts anew."""
    _require_simultaneous(by_probe)
    parts = list(by_probe.values())
    units = pd.concat([_labelled(each.units, probe) for probe, each in by_probe.items()])
    if (found := electrodes(units)) is not None:
        units = units.assign(electrode=found)
    observed = None
    if any(each.observed for each in parts):
        whole = Intervals([pair for each in parts for pair in each.span])
        observed = tuple(t for each in parts for t in each.observed or [whole] * each.n_units)
    return replace(
        parts[0],
        unit_ids=tuple(units.index),
        trains=tuple(train for each in parts for train in each.trains),
        units=units,
        epochs=_shared_epochs(by_probe),
        observed=observed,
        source=joint_checksum([each.source for each in parts]),
        quality_filter=_joint_filter(
            [each.quality_filter for each in parts if each.quality_filter]
        ),
    )


def _labelled(units: pd.DataFrame, probe: str) -> pd.DataFrame:
    """The units' properties under their new ids, with the column ``probe``."""
    own = probes(units)
    label = probe if own is None or own.nunique() <= 1 else f"{probe}/" + own.astype(str)
    ids = pd.Index([f"{probe}/{unit}" for unit in units.index], name="unit")
    return units.assign(probe=label).set_axis(ids)


def _require_simultaneous(by_probe: Mapping[str, Recording]) -> None:
    """Refuse copies of one probe, and probes that are silent at either end of another's time."""
    for (first, a), (second, b) in combinations(by_probe.items(), 2):
        if is_same_recording(a.source, b.source):
            raise InputError(f"{first!r} and {second!r} hold the same spikes. List only one.")
    spans = {name: replace(each, observed=None).span for name, each in by_probe.items()}
    for name, other in permutations([name for name in spans if spans[name]], 2):
        (start, stop), (first_spike, last_spike) = *spans[name], *spans[other]
        silence = max(start - first_spike, last_spike - stop)
        expected = silence * by_probe[name].n_spikes / (stop - start)
        if silence > _SLACK_SECONDS and expected > EXPECTED_SPIKES:
            raise InputError(
                f"The spikes of {name!r} last from {start:,.1f} to {stop:,.1f} s, and those of "
                f"{other!r} from {first_spike:,.1f} to {last_spike:,.1f} s. So they are not probes "
                "that were recorded together on one clock. Analyse different sessions one by one. "
                "If the probes are of one session, check each one's sampling rate, and sort the "
                "same stretch of time for both."
            )


def _shared_epochs(by_probe: Mapping[str, Recording]) -> Epochs:
    """The epochs in the probes' own files, which must agree wherever they share a name."""
    epochs: dict[str, Intervals] = {}
    for probe, recording in by_probe.items():
        for name, times in recording.epochs.items():
            if epochs.setdefault(name, times) != times:
                raise InputError(
                    f"The epoch {name!r} of {probe!r} differs from that of another probe. Give "
                    "the probes of one session, whose files agree on its epochs."
                )
    return Epochs(epochs)


def _joint_filter(filters: Sequence[QualityFilter]) -> QualityFilter:
    kept: Counter[str] = Counter()
    left_out: Counter[str] = Counter()
    for each in filters:
        kept.update(each.kept)
        left_out.update(each.left_out)
    rule = " or ".join(dict.fromkeys(each.rule for each in filters))
    return QualityFilter(rule, dict(kept), dict(left_out))
