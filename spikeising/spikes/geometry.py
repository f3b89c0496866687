"""Where units lie on their electrodes and probes, as far as their properties tell."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from spikeising._arrays import Bools, Floats
from spikeising.spikes.columns import bare_name, column_named, columns_named

# Phy shows a unit on this many channels, so no larger group is within one neuron's reach.
MOST_CHANNELS_ON_ELECTRODE = 12

_PROBES = "probe imec"
_TETRODES = "tetrode tt tet trode ntrode stereotrode"
_SHANKS = "electrodegroup spikegroup channelgroup shank sh group"
MAIN_CHANNELS = "peakchannel maxchannel mainchannel bestchannel maxwaveformch channel chan ch"
_X = "xum relx trilatx locationonelectrodex probehorizontalposition"
_Y = (
    "yum rely trilaty locationonelectrodey probeverticalposition distancefromprobetipum "
    "meanrelativedepthum"
)
# No tetrode or small shank yields more units, or has channel numbers further apart.
_MOST_UNITS_ON_ELECTRODE = 50
_WIDEST_CHANNEL_RANGE = 64
# Channel numbers this high are a dense probe's. Neuropixels 1.0 has a channel every 10 µm.
_DENSE_PROBE_CHANNELS = 128
_MICRONS_PER_CHANNEL = 10.0


class Neighbours(NamedTuple):
    """Matrices over pairs of units. `known` marks those whose closeness the properties settle."""

    same_electrode: Bools
    close: Bools
    known: Bools


def neighbours(units: pd.DataFrame, distance: float) -> Neighbours:
    """The pairs that share an electrode, and those within `distance` µm on one shank."""
    probe, shank, electrode = column_named(units, _PROBES), _shanks(units), electrodes(units)
    n = len(units)
    same_electrode = _equal(electrode, n)
    other_probe = _unequal(probe, n)
    place = _places(units, electrode)
    distances = cdist(place, place)
    has_electrode = np.diag(same_electrode)
    known = other_probe | np.isfinite(distances) | np.outer(has_electrode, has_electrode)
    is_close = ~other_probe & ~_unequal(shank, n) & (distances <= distance) & (distance > 0)
    return Neighbours(same_electrode, is_close, known)


def electrodes(units: pd.DataFrame) -> "pd.Series[Any] | None":
    """Each unit's tetrode or small shank, or on a dense probe its main channel."""
    stated = [column for name, column in units.items() if bare_name(name) == "electrode"]
    labels = stated[0] if stated else _inferred_electrodes(units)
    if labels is None or labels.isna().all():
        return None
    return _within(column_named(units, _PROBES), labels)


def _within(owners: "pd.Series[Any] | None", labels: "pd.Series[Any]") -> "pd.Series[Any]":
    """Labels made unique, where several probes or shanks number theirs alike."""
    if owners is None or owners.groupby(labels).nunique().max() <= 1:
        return labels
    return (owners.map(_text) + "/" + labels.map(_text)).where(labels.notna())


def _text(label: Any) -> str:
    return f"{label:g}" if isinstance(label, float) else str(label)


def _shanks(units: pd.DataFrame) -> "pd.Series[Any] | None":
    groups = [
        column
        for column in columns_named(units, f"{_TETRODES} {_SHANKS}")
        # A plain "group" may as well be a cell type or a quality.
        if bare_name(column.name) != "group"
        or column.dropna().astype(str).str.contains(r"\d").all()
    ]
    return next(iter(groups), None)


def _inferred_electrodes(units: pd.DataFrame) -> "pd.Series[Any] | None":
    shank, channel = _shanks(units), column_named(units, MAIN_CHANNELS)
    if shank is None:
        return channel
    if bare_name(shank.name) in _TETRODES.split():
        return shank
    shank = _within(column_named(units, _PROBES), shank)
    if shank.nunique() == 1:
        return channel
    is_small = shank.groupby(shank).transform("size") <= _MOST_UNITS_ON_ELECTRODE
    is_small &= np.isnan(_stated_places(units)[:, 1])  # otherwise distance decides
    if channel is None:
        return shank.where(is_small)
    by_shank = pd.to_numeric(channel, errors="coerce").groupby(shank)
    is_small &= channel.groupby(shank).transform("nunique") <= MOST_CHANNELS_ON_ELECTRODE
    is_small &= ~(by_shank.transform("max") - by_shank.transform("min") >= _WIDEST_CHANNEL_RANGE)
    return shank_or_channel(shank, channel, is_small)


def shank_or_channel(
    shank: "pd.Series[Any]", channel: "pd.Series[Any]", is_small: "pd.Series[bool]"
) -> "pd.Series[Any]":
    """The electrode of each unit: its shank where that is small, and otherwise its channel."""
    if is_small.all():
        return shank
    channel = _within(shank, channel)
    if not is_small.any():
        return channel
    by_channel = ("channel " + channel.map(_text)).where(channel.notna())
    return ("shank " + shank.map(_text)).where(is_small, by_channel)


def _stated_places(units: pd.DataFrame) -> Floats:
    """Each unit's x and y in µm, or NaN."""
    x, y = column_named(units, _X), column_named(units, _Y)
    # Names this plain could mean anything, except beside a channel as in Phy's table.
    if y is None and column_named(units, MAIN_CHANNELS) is not None:
        x, y = column_named(units, "x"), column_named(units, "y depth depthum")
        if y is not None and not _numbers(y).max() - _numbers(y).min() >= _MICRONS_PER_CHANNEL:
            y = None  # millimetres
    if y is None:
        return np.full((len(units), 2), np.nan)
    return np.column_stack([np.zeros(len(units)) if x is None else _numbers(x), _numbers(y)])


def _places(units: pd.DataFrame, electrode: "pd.Series[Any] | None") -> Floats:
    """The stated places; without any, a dense probe's channels are taken to lie in a row."""
    places, channel = _stated_places(units), column_named(units, MAIN_CHANNELS)
    if channel is None or electrode is None or np.isfinite(places).any():
        return places
    is_own_electrode = channel.groupby(electrode).nunique().max() == 1
    if not (is_own_electrode and _numbers(channel).max() >= _DENSE_PROBE_CHANNELS):
        return places
    return np.column_stack([np.zeros(len(units)), _MICRONS_PER_CHANNEL * _numbers(channel)])


def _numbers(column: "pd.Series[Any]") -> "pd.Series[float]":
    return pd.to_numeric(column, errors="coerce").astype(float)


def _equal(labels: "pd.Series[Any] | None", n_units: int) -> Bools:
    codes = np.full(n_units, -1) if labels is None else pd.factorize(labels)[0]
    return np.asarray((codes[:, None] == codes) & (codes >= 0))


def _unequal(labels: "pd.Series[Any] | None", n_units: int) -> Bools:
    equal = _equal(labels, n_units)
    return np.asarray(~equal & np.outer(np.diag(equal), np.diag(equal)))
