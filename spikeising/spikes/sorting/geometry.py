"""Where units lie on their electrodes and probes, as far as their properties tell."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from spikeising._arrays import Bools, Floats
from spikeising.spikes.columns import bare_name, column_named, columns_named

# Phy shows a unit on this many channels, so no larger group is within one neuron's reach.
MOST_CHANNELS_ON_ELECTRODE = 12
LONGEST_ELECTRODE = 200.0
MAIN_CHANNELS = (
    "peakchannel maxchannel mainchannel bestchannel maxwaveformch maxwaveformch1 channel chan ch"
)
# A channel's place in the list of a dense probe that has no map.
CHANNEL_ROW = "channel_row"

_PROBES = "probe imec device"
_TETRODES = "tetrode tt tet trode ntrode stereotrode"
_SHANKS = "electrodegroup spikegroup channelgroup shank sh group"
_X = "xum relx trilatx locationonelectrodex probehorizontalposition"
_Y = (
    "yum rely trilaty locationonelectrodey probeverticalposition distancefromprobetipum "
    "meanrelativedepthum"
)
# No small shank yields more units, or has channel numbers further apart.
_MOST_UNITS_ON_ELECTRODE = 50
_WIDEST_CHANNEL_RANGE = 64
# Channel numbers this high are a dense probe's. Neuropixels 1.0 has a channel every 10 µm.
_DENSE_PROBE_CHANNELS = 128
_MICRONS_PER_CHANNEL = 10.0


class Neighbours(NamedTuple):
    """Matrices over pairs of units. `known` marks those whose closeness the properties decide."""

    same_electrode: Bools
    close: Bools
    known: Bools


def neighbours(units: pd.DataFrame, distance: float) -> Neighbours:
    """The pairs that share an electrode, and those within `distance` µm on one shank."""
    n, probe, electrode = len(units), probes(units), electrodes(units)
    same_electrode = _equal(electrode, n)
    has_electrode = np.diag(same_electrode).copy()
    places = _stated_places(units)
    if electrode is not None and _is_only_the_channel(electrode, units):
        has_electrode[:] = False
        if np.isnan(places).all():
            places = _channels_in_a_row(units)
    if (tetrode := column_named(units, _TETRODES)) is not None:
        same_electrode |= _equal(_within(probe, tetrode), n)
        has_electrode |= tetrode.notna().to_numpy()
    distances, other_probe = cdist(places, places), _unequal(probe, n)
    is_close = ~other_probe & ~_unequal(_shanks(units), n) & (distances <= distance)
    known = other_probe | np.isfinite(distances) | np.outer(has_electrode, has_electrode)
    return Neighbours(same_electrode, is_close & (distance > 0), known)


def probes(units: pd.DataFrame) -> "pd.Series[Any] | None":
    """Each unit's probe, if a property names it."""
    return column_named(units, _PROBES)


def electrodes(units: pd.DataFrame) -> "pd.Series[Any] | None":
    """Each unit's tetrode or small shank, or on a dense probe its main channel."""
    stated = [column for name, column in units.items() if bare_name(name) == "electrode"]
    labels = stated[0] if stated else _inferred_electrodes(units)
    if labels is None or labels.isna().all():
        return None
    return _within(probes(units), labels)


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
    shank = _within(probes(units), shank)
    if shank.nunique() == 1:
        return channel
    numbers = pd.Series(np.nan, units.index) if channel is None else _numbers(channel)
    depths = pd.Series(_stated_places(units)[:, 1], units.index)

    def spread(values: "pd.Series[float]") -> "pd.Series[float]":
        return values.groupby(shank).transform("max") - values.groupby(shank).transform("min")

    is_large = shank.groupby(shank).transform("size") > _MOST_UNITS_ON_ELECTRODE
    is_large |= (spread(numbers) >= _WIDEST_CHANNEL_RANGE) | (spread(depths) > LONGEST_ELECTRODE)
    n_channels = numbers.groupby(shank).transform("nunique")
    is_large |= depths.notna() & (n_channels > MOST_CHANNELS_ON_ELECTRODE)
    is_small = shank.notna() & ~is_large
    return shank.where(is_small) if channel is None else shank_or_channel(shank, channel, is_small)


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
    if y is None and column_named(units, "electrode") is None:
        y = column_named(units, "depthum")
    if y is None:
        return np.full((len(units), 2), np.nan)
    return np.column_stack([np.zeros(len(units)) if x is None else _numbers(x), _numbers(y)])


def _is_only_the_channel(electrode: "pd.Series[Any]", units: pd.DataFrame) -> bool:
    """Whether the electrodes are single channels, of which it is not known which are adjacent."""
    shank, channel = _shanks(units), column_named(units, MAIN_CHANNELS)
    if channel is None or channel.groupby(electrode).nunique().max() > 1:
        return False
    return shank is None or bool(electrode.groupby(shank).nunique().max() > 1)


def _channels_in_a_row(units: pd.DataFrame) -> Floats:
    """Places for the units of a dense probe that has no map; NaN if it may be an array of wires."""
    rows = units.get(CHANNEL_ROW)
    if rows is None:
        rows = _numbers(columns_named(units, MAIN_CHANNELS)[0])
        rows = rows.where(np.full(len(rows), rows.max() >= _DENSE_PROBE_CHANNELS))
    return np.column_stack([np.zeros(len(units)), _MICRONS_PER_CHANNEL * _numbers(rows)])


def _numbers(column: "pd.Series[Any]") -> "pd.Series[float]":
    return pd.to_numeric(column, errors="coerce").astype(float)


def _equal(labels: "pd.Series[Any] | None", n_units: int) -> Bools:
    codes = np.full(n_units, -1) if labels is None else pd.factorize(labels)[0]
    return np.asarray((codes[:, None] == codes) & (codes >= 0))


def _unequal(labels: "pd.Series[Any] | None", n_units: int) -> Bools:
    equal = _equal(labels, n_units)
    return np.asarray(~equal & np.outer(np.diag(equal), np.diag(equal)))
