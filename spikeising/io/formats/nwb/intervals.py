"""The tables of time intervals in an NWB file."""

import re
from collections import Counter, defaultdict
from typing import Any

import numpy as np
import pandas as pd

from spikeising._arrays import Floats, Ints
from spikeising.errors import InputError, warn
from spikeising.io.curation import kept_rows, rejected_by
from spikeising.io.formats.epoch_table import LABEL_NAMES, TEXT_LABELS
from spikeising.io.formats.nwb.columns import holds_text, rows, scalar_cells, texts
from spikeising.spikes.columns import columns_named
from spikeising.spikes.intervals import Intervals

_SLEEP_CODES = r"(sleep|brain|vigilance)_?(state|stage|score)s?"
_PROBE_TAG = re.compile(r"probe[A-Z]")


def file_epochs(file: Any) -> dict[str, Intervals]:
    """The epochs table gives an epoch per label. Any other is one epoch, and "table:label"s.

    Each IntervalSeries is an epoch too.
    """
    from pynwb.epoch import TimeIntervals
    from pynwb.misc import IntervalSeries

    tables = [each for each in file.objects.values() if isinstance(each, TimeIntervals)]
    names = Counter(table.name for table in tables)
    epochs: dict[str, Intervals] = {}
    for table in tables:
        if len(table) and table is not file.invalid_times:
            is_clear = names[table.name] == 1 or table.parent is file
            epochs |= _epochs(
                table, table.name if is_clear else f"{table.parent.name}/{table.name}"
            )
    series = [each for each in file.objects.values() if isinstance(each, IntervalSeries)]
    names.update(each.name for each in series)
    for each in series:
        is_clear = names[each.name] == 1 and each.name not in epochs
        epochs |= _series_epochs(each, each.name if is_clear else f"{each.parent.name}:{each.name}")
    return dict(sorted(epochs.items()))


def _series_epochs(series: Any, title: str) -> dict[str, Intervals]:
    """A value k starts an interval of kind k, and −k stops it. Several kinds are "title:k"."""
    marks, times = np.asarray(series.data), np.asarray(series.get_timestamps())
    kinds = np.unique(np.abs(marks[marks != 0]))
    epochs = {}
    for kind in kinds:
        name = title if len(kinds) == 1 else f"{title}:{kind:g}"
        starts, stops = np.sort(times[marks == kind]), np.sort(times[marks == -kind])
        if len(starts) == len(stops) + 1:  # the recording ended within the last interval
            stops = np.r_[stops, times.max()]
        if len(starts) == len(stops) and np.all(starts <= stops):
            epochs[name] = Intervals(np.column_stack([starts, stops]))
        else:
            warn(f"Left out the series {name!r}, whose starts and stops do not pair up.")
    return epochs


def invalid_times(file: Any, properties: dict[str, Any], n_units: int) -> list[Intervals]:
    """For each unit, the times that the file marks as invalid.

    The Allen Institute's tags give a row's scope: the stimulus alone, or one probe.
    """
    table = file.invalid_times
    if table is None or not len(table):
        return [Intervals()] * n_units
    bounds, valid = _bounds(table, table.name)
    tags = [set(texts(cell)) for cell in rows(table["tags"])] if "tags" in table.colnames else None
    named = columns_named(pd.DataFrame(properties), "electrodegroup probe")
    places = [frozenset(c.iloc[k] for c in named if pd.notna(c.iloc[k])) for k in range(n_units)]
    known = set(file.electrode_groups).union(*places)

    def concerns(row: int, place: frozenset[Any]) -> bool:
        if tags is None or "all_probes" in tags[row]:
            return True
        if probes := {tag for tag in tags[row] if tag in known or _PROBE_TAG.fullmatch(tag)}:
            return not place or bool(probes & place)
        return "stimulus" not in tags[row]

    by_place = {p: Intervals(bounds[[r for r in valid if concerns(r, p)]]) for p in set(places)}
    return [by_place[place] for place in places]


def _bounds(table: Any, title: str) -> tuple[Floats, Ints]:
    """Each row's start and stop, and the rows in which those make an interval."""
    bounds = np.column_stack([table["start_time"].data[:], table["stop_time"].data[:]])
    is_valid = np.isfinite(bounds).all(axis=1) & (bounds[:, 0] <= bounds[:, 1])
    if not is_valid.all():
        warn(
            f"Left out {np.count_nonzero(~is_valid)} rows of the table {title!r}, which have "
            "no start or stop, or stop before they start."
        )
    return bounds, np.flatnonzero(is_valid)


def _holds_labels(table: Any, name: str) -> bool:
    if name.lower() in LABEL_NAMES or re.fullmatch(_SLEEP_CODES, name.lower()):
        return True
    return holds_text(table[name]) and re.search(TEXT_LABELS, name, re.IGNORECASE) is not None


def _epochs(table: Any, title: str) -> dict[str, Intervals]:
    bounds, valid = _bounds(table, title)
    try:
        found = {name: rejected_by(name, cells) for name, cells in scalar_cells(table).items()}
    except InputError as error:  # the spikes and the other tables are still of use
        warn(f"Left out the table {title!r}. {error}")
        return {}
    rejected = {name: each for name, each in found.items() if each is not None}
    valid = valid[kept_rows(f"the table {title!r}", len(table), rejected)[valid]]
    names = [name for name in table.colnames if name not in rejected]
    labellings = [rows(table[name]) for name in names if _holds_labels(table, name)]
    members = defaultdict(list)
    for row in valid:
        labels = [label for column in labellings for label in texts(column[row])]
        if title == "epochs":
            names = labels or [str(row + 1)]
        else:
            names = [title, *(f"{title}:{label}" for label in labels)]
        for name in names:
            members[name].append(row)
    return {name: Intervals(bounds[each]) for name, each in members.items()}
