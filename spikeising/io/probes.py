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
    listed = source if isinstance(source, list | tuple) else [source]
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


def side_file_place(paths: Sequence[Path]) -> Path | None:
    """The path beside which the epochs and the position of these spikes are looked for.

    That is a probe that has such tables of its own, or else the folder that holds the probes.
    """
    for name in _OWN_TABLES if len(paths) > 1 else ():
        tables = [table for path in paths if (table := own_table(path, name))]
        if len({table.read_bytes() for table in tables}) > 1:
            raise InputError(
                f"The probes of one recording share their {name}, but "
                f"{listing(tables, quote=False)} differ. If these are different sessions, analyse "
                "each on its own. Otherwise keep one of the tables."
            )
    with_tables = [path for path in paths if any(own_table(path, name) for name in _OWN_TABLES)]
    if not with_tables and len(paths) > 1 and all(path.is_dir() for path in paths):
        return Path(os.path.commonpath([path.absolute() for path in paths]))
    return next(iter(with_tables or paths), None)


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
