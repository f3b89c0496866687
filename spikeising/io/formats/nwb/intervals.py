"""The tables of time intervals in an NWB file."""

import re
from collections import Counter, defaultdict
from typing import Any

import numpy as np
import pandas as pd

from spikeising._arrays import Floats, Ints
from spikeising.errors import warn
from spikeising.io.formats.epoch_table import LABEL_NAMES, TEXT_LABELS
from spikeising.io.formats.nwb.columns import holds_text, rows, texts
from spikeising.spikes.columns import columns_named
from spikeising.spikes.intervals import Intervals

_PROBE_TAG = re.compile(r"probe[A-Z]")


def file_epochs(file: Any) -> dict[str, Intervals]:
    """The epochs table gives an epoch per label. Any other is one epoch, and "table:label"s."""
    from pynwb.epoch import TimeIntervals

    tables = [each for each in file.objects.values() if isinstance(each, TimeIntervals)]
    names = Counter(table.name for table in tables)
    epochs: dict[str, Intervals] = {}
    for table in tables:
        if len(table) and table is not file.invalid_times:
            is_clear = names[table.name] == 1 or table.parent is file
            epochs |= _epochs(
                table, table.name if is_clear else f"{table.parent.name}/{table.name}"
            )
    return dict(sorted(epochs.items()))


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
    if name.lower() in LABEL_NAMES:
        return True
    return holds_text(table[name]) and re.search(TEXT_LABELS, name, re.IGNORECASE) is not None


def _epochs(table: Any, title: str) -> dict[str, Intervals]:
    bounds, valid = _bounds(table, title)
    labellings = [rows(table[name]) for name in table.colnames if _holds_labels(table, name)]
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
