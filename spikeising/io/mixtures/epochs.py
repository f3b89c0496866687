"""Epoch tables that hold several days or animals, each on its own clock."""

import re
from typing import Any

import numpy as np
import pandas as pd

from spikeising._arrays import Floats
from spikeising.errors import InputError
from spikeising.io.mixtures.clocks import spans_overlap
from spikeising.io.tables.columns import advice
from spikeising.io.tables.table import Table
from spikeising.spikes.columns import bare_name

NOTES = re.compile(r"note|comment|remark|descr|annot|observ", re.IGNORECASE)
# Two rows cannot show what a column is, so names decide the common ones.
_OF_ONE_CLOCK = re.compile(r"chan|electrode|tetrode|shank|peak|ampl|power|^(id|index|n)$", re.I)
_OF_RECORDINGS = ("session", "day", "date", "recording", "animal", "subject", "rat", "mouse")
# Events such as ripples overlap by less than this, in seconds.
_LONG = 1.0


def require_one_clock(table: Table, labels: list[str], seconds: Floats, columns: Any) -> None:
    """Refuse rows that some column, or their order, shows to be of different recordings."""
    rows = pd.DataFrame(seconds, columns=["start", "stop"])
    rows["label"] = [label.casefold() for label in labels] or ""
    for k in table.others():
        name, cells = table.layout.title(k), table.values(k).reset_index(drop=True)
        if bare_name(name) in _OF_RECORDINGS:
            is_mixed = spans_overlap(pd.factorize(cells)[0], *seconds.T)
        else:
            is_measured = cells.dtype.kind == "f" and (cells % 1 > 0).any()
            is_known = is_measured or NOTES.search(name) or _OF_ONE_CLOCK.search(name)
            # A day may be written only in its first row.
            parts = rows.assign(part=cells.ffill().to_numpy()).dropna()
            is_mixed = not is_known and _are_separate(parts)
        if is_mixed:
            raise InputError(
                f"{table.name}: rows that differ in {name!r} overlap in time, so they are probably "
                "of different recordings. Keep only the rows of this one. If all are on its clock, "
                f"give {advice(columns, ignore_in_epochs=[name])}."
            )
    rows = rows.drop_duplicates()
    rows["part"] = (rows.start.diff() < 0).cumsum()
    if _repeat_a_protocol(rows) and _overlap(rows):
        place = table.place(np.arange(len(seconds)) == rows.index[rows.part > 0][0])
        raise InputError(
            f"{place}: the epochs start over, so the clock probably "
            "restarts. Keep only the rows of this recording. If all are, sort them by start."
        )


def _are_separate(rows: pd.DataFrame) -> bool:
    """Whether the parts give one epoch at the same time, or one after another from the start."""
    if _repeat_a_protocol(rows) and _overlap(rows):
        return True
    for _, epoch in rows[rows.label.duplicated(keep=False)].groupby("label"):
        if rows.part.is_unique:  # a running number, unless all rows claim the same moment
            is_mixed = epoch.stop.min() - epoch.start.max() >= _LONG
        else:
            is_mixed = _overlap(epoch) or _restarts(epoch)
        if is_mixed:
            return True
    return False


def _repeat_a_protocol(rows: pd.DataFrame) -> bool:
    """Whether there are several parts, and each has the same several epochs."""
    n_labels, each = rows.label.nunique(), rows.groupby("part").label.nunique()
    return n_labels > 1 and len(each) > 1 and bool((each == n_labels).all())


def _overlap(rows: pd.DataFrame) -> bool:
    """Whether a row shares a long time with an earlier one of another part."""
    rows = rows.sort_values("start")
    reaches_next = rows.stop - rows.start.shift(-1) >= _LONG
    for part in rows.part[reaches_next].unique():
        is_own = rows.part == part
        reach = np.maximum.accumulate(np.where(is_own, rows.stop, -np.inf))
        if np.any((np.minimum(reach, rows.stop) - rows.start)[~is_own] >= _LONG):
            return True
    return False


def _restarts(rows: pd.DataFrame) -> bool:
    """Whether the parts come in blocks, each in order of time, that cover the same time."""
    is_first, goes_back = rows.part != rows.part.shift(), rows.start.diff() < 0
    in_blocks = is_first.sum() == rows.part.nunique() <= len(rows) / 2
    in_order = goes_back.any() and not (goes_back & ~is_first).any()
    starts = rows.start.to_numpy()
    return bool(in_blocks and in_order and spans_overlap(rows.part, starts, starts))
