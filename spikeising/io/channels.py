"""From a device's channels, and each unit's main one, to the units' electrodes and places."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from spikeising._arrays import Floats, Ints
from spikeising.spikes.sorting.geometry import (
    CHANNEL_ROW,
    LONGEST_ELECTRODE,
    MOST_CHANNELS_ON_ELECTRODE,
    shank_or_channel,
)

TETRODE_CHANNELS = 4
# Without a map, a shank of up to this many channels is masked whole. A larger group is a probe.
MOST_CHANNELS_ON_SHANK = 32
# No probe has channels this close, in µm. A map that does only counts them off.
_FINEST_PITCH = 5.0
_USUAL_PITCH = 20.0
_TETRODE_IN_NAME = re.compile(r"(.*)(?:(?<![a-z])tt|TT|Sc)(\d+)")
_ELECTRODE_THEN_UNIT = re.compile(r"(.*\d[a-z]?(?:_SS)?)[_ -]\d+|(.*\d)[a-zU](?:_wf)?")


class Channels:
    """The channels of a device.

    Parameters
    ----------
    shanks : sequence
        For each channel, the tetrode, shank or probe that it is on.
    positions : ndarray, shape (n_channels, 2), optional
    """

    def __init__(self, shanks: Sequence[Any] | Ints, positions: Any = None) -> None:
        self.shanks = pd.Series(shanks)
        self.positions = np.full((len(shanks), 2), np.nan)
        self._is_small: dict[Any, bool] = {}
        groups = self.shanks.groupby(self.shanks).indices
        for shank, rows in groups.items():
            if positions is not None:
                self.positions[rows] = _in_microns(np.asarray(positions, float)[rows])
            length, most = np.ptp(self.positions[rows], axis=0).max(), MOST_CHANNELS_ON_ELECTRODE
            if length > LONGEST_ELECTRODE:
                most = TETRODE_CHANNELS
            elif np.isnan(length) and len(groups) > 1:
                most = MOST_CHANNELS_ON_SHANK
            self._is_small[shank] = len(rows) <= most

    def central(self, rows: Ints) -> int:
        """The one of some channels that lies most nearly in their middle."""
        places = self.positions[rows]
        if np.isnan(places).any():
            places = rows[:, None].astype(float)
        return int(rows[np.linalg.norm(places - places.mean(axis=0), axis=1).argmin()])

    def properties(
        self, main: Sequence[int | None], names: Any = None, shanks: Any = None
    ) -> dict[str, Any]:
        """The electrodes and places of units with these main channels.

        `names` are the channels' own numbers, if those are not their places in the list. `shanks`
        are the units' own, for those whose main channel is None.
        """
        rows = np.array([-1 if row is None else row for row in main], int)
        channel = pd.Series(self.shanks.index if names is None else names).convert_dtypes()
        channel, shank = (
            each.reindex(rows).reset_index(drop=True)
            for each in (channel, self.shanks.convert_dtypes())
        )
        if shanks is not None:
            shank = shank.astype(object).where(rows >= 0, pd.Series(shanks, dtype=object))
        is_small = shank.astype(object).map(self._is_small).eq(True)
        found = {"main_channel": channel}
        # One large group may be all that a file knows, where the units' own columns know more.
        if len(self._is_small) > 1 or is_small.any():
            found["electrode"] = shank_or_channel(shank, channel, is_small)
        places = pd.DataFrame(self.positions, columns=["x_um", "y_um"]).reindex(rows)
        if places.notna().any(axis=None):
            found |= {str(name): column for name, column in places.items()}
        elif not is_small.all():
            found[CHANNEL_ROW] = pd.Series(rows).where((rows >= 0) & ~is_small)
        return found


def _in_microns(positions: Floats) -> Floats:
    """One shank's positions, which files also give in metres, in millimetres, or as row numbers."""
    distinct = np.unique(positions[np.isfinite(positions).all(axis=1)], axis=0)
    if len(distinct) < 2:  # a placeholder
        return np.full_like(positions, np.nan)
    pitch = float(np.median(KDTree(distinct).query(distinct, [2])[0]))
    scale = next((each for each in (1, 1e3) if pitch * each >= 1), 1e6)
    return positions * (_USUAL_PITCH / pitch if pitch * scale < _FINEST_PITCH else scale)


def electrodes_in_names(names: Sequence[str]) -> Any:
    """The electrodes of units with names such as ``TT3_1``, ``SE2_04`` or ``sig012b``."""
    found: list[tuple[str, int | None] | None] = []
    for name in names:
        if tetrode := _TETRODE_IN_NAME.match(name):
            found.append((tetrode[1], int(tetrode[2])))
        elif other := _ELECTRODE_THEN_UNIT.fullmatch(name):
            found.append((other[1] or other[2], None))
        else:
            found.append(None)
    known = [each for each in found if each]
    if all(prefix == known[0][0] and number is not None for prefix, number in known):
        return pd.array([each and each[1] for each in found], "Int64")
    return [each and (each[0] if each[1] is None else f"{each[0]}TT{each[1]}") for each in found]
