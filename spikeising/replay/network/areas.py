"""Restricting the network to one brain area, or to the pairs between two."""

from dataclasses import replace
from math import remainder
from typing import Any, NamedTuple

import numpy as np

from spikeising._arrays import Bools
from spikeising.errors import InputError, listing
from spikeising.replay.network import text
from spikeising.replay.notes import Note
from spikeising.replay.regions import unit_areas
from spikeising.spikes.recording import Recording
from spikeising.spikes.sorting.masking import is_too_coarse
from spikeising.spikes.times import as_seconds, bin_width_in_seconds

_LONGEST_LAG = 1.0


class Areas(NamedTuple):
    """Two sets of units whose pairs count, the seconds by which the second follows, and a note."""

    first: Bools
    second: Bools
    lag: float = 0.0
    note: Note | None = None

    @classmethod
    def of(
        cls, recording: Recording, between: Any = None, within: Any = None, lag: Any = 0
    ) -> "Areas":
        """Return the areas that are meant by the arguments of `network_reactivation`."""
        seconds = _lag_in_seconds(lag)
        if between is not None and within is not None:
            raise InputError("Give between= or within=, not both.")
        if between is None:
            if seconds:
                raise InputError("A lag is from one area to another. Give between= too.")
            if within is None:
                return cls(*np.ones((2, recording.n_units), bool))
            inside = _units_in(recording, within)
            return cls(inside, inside, 0.0, text.pairs_within(_named(within)))
        if isinstance(between, str) or not np.iterable(between) or len(between := [*between]) != 2:
            raise InputError(f"between= takes two areas, as in ('CA1', 'PFC'), not {between!r}.")
        first, second = (_units_in(recording, each) for each in between)
        if (first & second).any():
            raise InputError("The two areas of between= share units. For one area, give within=.")
        first_name, second_name = map(_named, between)
        return cls(first, second, seconds, text.pairs_between(first_name, second_name, seconds))

    @property
    def pairs(self) -> Bools:
        """Whether each two units lie in the first and the second area."""
        across = np.outer(self.first, self.second)
        return np.asarray(across | across.T)

    def require_lag_on_clock(self, time_step: float) -> None:
        """Refuse a lag that a coarse clock, such as that of binned counts, would round."""
        if is_too_coarse(time_step) and abs(remainder(self.lag, time_step)) > time_step / 100:
            raise InputError(
                f"The spike times are rounded to {1000 * time_step:.4g} ms, so they cannot show a "
                f"lag of {1000 * self.lag:g} ms. Give a multiple of {1000 * time_step:.4g} ms."
            )

    def aligned(self, recording: Recording) -> Recording:
        """Return the recording with the second area's spikes moved back by the lag."""
        if not self.lag:
            return recording
        trains = zip(recording.trains, self.second, strict=True)
        return replace(recording, trains=tuple(t - self.lag if moved else t for t, moved in trains))


def _names(areas: Any) -> list[str]:
    return [
        str(each)
        for each in ([areas] if isinstance(areas, str) or not np.iterable(areas) else areas)
    ]


def _named(areas: Any) -> str:
    return " + ".join(_names(areas))


def _units_in(recording: Recording, areas: Any) -> Bools:
    if (column := unit_areas(recording)) is None:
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
