"""Spike tables in which one id stands for several neurons, or for spikes on several clocks.

A column that varies within a unit may separate neurons or clocks, and is refused unless something
shows that it does not. Names decide only what the content leaves open.
"""

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from spikeising._arrays import Floats, Ints
from spikeising.spikes.columns import bare_name

_PLACES = re.compile(
    "electrode|tetrode|tt|shank|channel|chan|ch|probe|(brain)?(area|region)|structure|hemisphere"
    "|(electrode|channel|spike)?group|animal|subject|rat|mouse"
)
# Not a state or a position, which belong to the time and so must follow it.
_OF_A_SPIKE = re.compile(
    r"\bamp|peak|max|best|main|width|snr|template|burst|\bpc ?\d|^(is|in|has) "
)
_REFRACTORY = 0.002  # seconds
_FEW_VALUES, _MOST_ELECTRODES = 16, 1024


def separates(name: str, cells: "pd.Series[Any]", units: Ints, seconds: Floats) -> bool:
    """Whether a column that varies within units may tell different neurons or clocks apart."""
    is_place = _PLACES.fullmatch(bare_name(name)) is not None
    is_filled = cells.notna().to_numpy()
    if is_filled.mean() < 0.5 and not is_place and not is_filled[0]:  # notes on a few spikes
        return False
    cells = cells.ffill().bfill()  # a day may be written only in its first row
    parts = pd.factorize(cells)[0]
    by_time = np.argsort(seconds, kind="stable")
    if not is_place and not _are_interleaved(parts[by_time]):  # trials or states on one clock
        return False
    by_unit = by_time[np.argsort(units[by_time], kind="stable")]
    is_same_unit = np.diff(units[by_unit]) == 0
    is_same_part = np.diff(parts[by_unit]) == 0
    gaps, own_gaps = (
        np.diff(seconds[by_unit])[is_same_unit & m] for m in (~is_same_part, is_same_part)
    )
    if _are_refractory(gaps):
        return False
    # Each part keeps a refractory period, but not with the others.
    if is_place or (_are_refractory(own_gaps) and np.count_nonzero(gaps < _REFRACTORY) >= 10):
        return True
    if _stays_near(cells, units):
        return False
    n_changes = np.count_nonzero(np.diff(parts[by_time]))
    if 1.5 * np.count_nonzero(np.diff(parts)) < n_changes:  # it groups the rows
        return True
    by_chance = len(parts) * (1 - np.sum((np.bincount(parts) / len(parts)) ** 2))
    is_crowded = np.count_nonzero(gaps < _REFRACTORY) > 0.1 * len(parts) + 10
    return not (
        n_changes < by_chance / 4  # it follows the time, as a position does
        or (_is_measured(cells, int(parts.max()) + 1) and not is_crowded)
        or _OF_A_SPIKE.search(name.lower().replace("_", " "))
    )


def blanks_separate(name: str, cells: "pd.Series[Any]", units: Ints, seconds: Floats) -> bool:
    """Whether a column is blank for a good part of a unit, as after joining unlike tables."""
    is_blank = cells.isna()
    blank_fraction = is_blank.groupby(units).transform("mean")
    n_filled = (~is_blank).groupby(units).transform("sum")
    is_split = (blank_fraction.between(0.05, 0.95) & (n_filled > 2)).to_numpy()
    return bool(is_split.any()) and separates(
        name, is_blank[is_split], units[is_split], seconds[is_split]
    )


def restarts(train: NDArray[Any]) -> bool:
    """Whether a unit's rows are a few long runs, each in order of time, over the same time."""
    runs = np.cumsum(np.r_[0, train[1:] < train[:-1]])
    if runs[-1] + 1 > len(train) / 10:  # in no particular order
        return False
    n_changes = np.count_nonzero(np.diff(runs[np.argsort(train, kind="stable")]))
    return bool(n_changes > max(len(train) / 10, 4 * runs[-1] + 4))


def _are_interleaved(parts: Ints) -> bool:
    """Whether, in order of time, values come back and often last for a single spike."""
    lengths = np.diff(np.flatnonzero(np.r_[True, np.diff(parts) != 0, True]))
    return bool(len(lengths) > parts.max() + 1 and np.mean(lengths == 1) > 0.2)


def _are_refractory(gaps: Floats) -> bool:
    """Whether the parts of a unit wait for each other, as only one neuron's spikes do."""
    expected = np.count_nonzero((gaps >= 5 * _REFRACTORY) & (gaps < 25 * _REFRACTORY)) / 20
    return bool(expected >= 10 and np.count_nonzero(gaps < _REFRACTORY) < expected / 4)


def _stays_near(cells: "pd.Series[Any]", units: Ints) -> bool:
    """Whether most units wobble, each about its own value. Ids given afresh recur everywhere."""
    if cells.dtype.kind not in "iuf":
        return False
    by_unit = cells.groupby(units)
    ranges = by_unit.max() - by_unit.min()
    return bool((ranges > 0).mean() > 0.5 and ranges.max() < (cells.max() - cells.min()) / 2)


def _is_measured(cells: "pd.Series[Any]", n_values: int) -> bool:
    """Whether the values are too many for electrodes or sessions, or thin out as a measure's do."""
    if n_values > max(8, len(cells) / 3):
        return True
    if cells.dtype.kind not in "iuf" or n_values <= _FEW_VALUES:
        return False
    tenths = np.histogram(cells[np.isfinite(cells)], 10)[0] / len(cells)
    return bool(n_values > _MOST_ELECTRODES or min(tenths[0], tenths[-1]) < 0.01)
