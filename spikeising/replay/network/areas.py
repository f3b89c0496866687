"""Restricting the network to one brain area, or to the pairs between two."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from spikeising._arrays import Bools
from spikeising.errors import InputError, listing
from spikeising.spikes.columns import column_named
from spikeising.spikes.recording import Recording
from spikeising.spikes.times import as_seconds, bin_width_in_seconds

_AREA_COLUMNS = "area brainarea region brainregion location structure"
_NO_AREA = ("", "unknown", "none", "n/a", "na")
_LONGEST_LAG = 1.0


class Areas(NamedTuple):
    """Two sets of units whose pairs count, the seconds by which the second follows, and a note."""

    first: Bools
    second: Bools
    lag: float = 0.0
    note: str | None = None

    @classmethod
    def of(
        cls, recording: Recording, between: Any = None, within: Any = None, lag: Any = 0
    ) -> "Areas":
        """From the arguments of `network_reactivation`."""
        seconds = _lag_in_seconds(lag)
        if between is not None and within is not None:
            raise InputError("Give between= or within=, not both.")
        if between is None:
            if seconds:
                raise InputError("A lag is from one area to another. Give between= too.")
            if within is None:
                return cls(*np.ones((2, recording.n_units), bool))
            inside = _units_in(recording, within)
            return cls(inside, inside, 0.0, f"Only pairs within {_named(within)} count.")
        if isinstance(between, str) or not np.iterable(between) or len(between := [*between]) != 2:
            raise InputError(f"between= takes two areas, as in ('CA1', 'PFC'), not {between!r}.")
        first, second = (_units_in(recording, each) for each in between)
        if (first & second).any():
            raise InputError("The two areas of between= share units. For one area, give within=.")
        a, b = map(_named, between)
        lagged = (
            f", with {b} taken {1000 * abs(seconds):g} ms {'later' if seconds > 0 else 'earlier'}"
            if seconds
            else ""
        )
        return cls(first, second, seconds, f"Only pairs between {a} and {b} count{lagged}.")

    @property
    def pairs(self) -> Bools:
        """Whether each two units lie in the first and the second area."""
        across = np.outer(self.first, self.second)
        return np.asarray(across | across.T)

    def region(self, recording: Recording) -> str | None:
        """As "CA1", "CA1 + CA3" or "CA1 with PFC", or None if the units' areas are not known."""
        if (column := column_named(recording.units, _AREA_COLUMNS)) is None:
            return None
        sides = set()
        for side in (self.first, self.second):
            names = {str(each).strip() for each in column[side].dropna()}
            sides.add(_named(sorted(each for each in names if each.casefold() not in _NO_AREA)))
        return " with ".join(sorted(sides)) or None

    def aligned(self, recording: Recording) -> Recording:
        """The recording with the second area's spikes moved back by the lag."""
        if not self.lag:
            return recording
        trains = zip(recording.trains, self.second, strict=True)
        return replace(recording, trains=tuple(t - self.lag if moved else t for t, moved in trains))


def origin_of(recording: Recording, areas: Areas | None = None) -> dict[str, Any]:
    """A result's ``source``, ``name`` and ``region``."""
    region = (areas or Areas.of(recording)).region(recording)
    return {"source": recording.source, "name": recording.name, "region": region}


def _names(areas: Any) -> list[str]:
    return [
        str(each)
        for each in ([areas] if isinstance(areas, str) or not np.iterable(areas) else areas)
    ]


def _named(areas: Any) -> str:
    return " + ".join(_names(areas))


def _units_in(recording: Recording, areas: Any) -> Bools:
    if (column := column_named(recording.units, _AREA_COLUMNS)) is None:
        raise InputError(
            "The units have no area. Give each one, as in rec.units['area'] = ['CA1', 'PFC', ...]."
        )
    own = column.astype(str).str.strip().str.casefold().where(column.notna())
    wanted = {name: name.strip().casefold() for name in _names(areas)}
    if unknown := [name for name, bare in wanted.items() if not own.eq(bare).any()]:
        known = listing(column.dropna().unique().tolist(), 20)
        raise InputError(f"No unit lies in {listing(unknown)}. The areas are {known}.")
    return own.isin(wanted.values()).to_numpy()


def _lag_in_seconds(lag: Any) -> float:
    if isinstance(lag, str):
        size = bin_width_in_seconds(lag.strip().removeprefix("-"))
        lag = -size if lag.strip().startswith("-") else size
    seconds = as_seconds(lag)
    if seconds.ndim or not abs(seconds) <= _LONGEST_LAG:
        raise InputError(
            f"lag is one time of at most {_LONGEST_LAG:g} s, such as '50ms', not {lag!r}."
        )
    return float(seconds)
