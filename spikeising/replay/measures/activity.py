"""When an assembly was active."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from spikeising._arrays import Floats, Ints
from spikeising._display import Summarised
from spikeising.errors import InputError, listing
from spikeising.inference.method import require_in_range
from spikeising.replay.result import Assembly
from spikeising.spikes.binned.coverage import recorded_part
from spikeising.spikes.binned.grid import Grid
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording, require_recording
from spikeising.spikes.times import as_seconds, bin_width_in_seconds
from spikeising.spikes.units import UnitId, UnitIds

_STEPS_PER_WINDOW = 5
_SHIFT_WINDOWS = 10


@dataclass(frozen=True, eq=False)
class Activation(Summarised):
    """When a group of units fired together.

    Attributes
    ----------
    units : tuple
    strength : xarray.DataArray
        Fraction of the members that fire within the window centred on each ``time``.
    events : Intervals
        The windows in which enough members fire, merged where they overlap.
    event_times : ndarray
        The centre of each event, in seconds.
    rates : pandas.DataFrame
        For each epoch: ``n_events``, their ``rate`` in Hz, and the ``chance_rate`` when each
        member's spikes are shifted by a different multiple of ten windows.
    window : float
        In seconds.
    """

    units: UnitIds
    strength: xr.DataArray
    events: Intervals
    event_times: Floats
    rates: pd.DataFrame
    window: float

    def to_neo(self) -> Any:
        """The event times, as a ``neo.Event``."""
        import neo

        return neo.Event(self.event_times, units="s", name="assembly", members=list(self.units))

    def around(self, times: Any, span: Any = 0.5) -> xr.Dataset:
        """Average the strength around given times, such as ripples.

        Parameters
        ----------
        times : array_like of seconds, quantity, neo.Event or Intervals
            Intervals count by their centres.
        span : float, quantity or str
            Seconds before and after.

        Returns
        -------
        xarray.Dataset
            The ``mean`` strength at each ``lag``, its standard ``error``, and the number of times
            ``n`` that it rests on; lags that fall outside the epochs do not count.
        """
        centres = np.atleast_1d(
            times.centres if isinstance(times, Intervals) else as_seconds(times)
        )
        reach = bin_width_in_seconds(span) if isinstance(span, str) else float(as_seconds(span))
        require_in_range("span", reach, 0, 60)
        if centres.ndim != 1 or not np.isfinite(centres).all():
            raise InputError("times must be a list of finite times, or si.Intervals.")
        step = self.window / _STEPS_PER_WINDOW
        grid, strength = self.strength.time.values, self.strength.values
        lags = np.arange(-round(reach / step), round(reach / step) + 1) * step
        n, total, squares = np.zeros((3, len(lags)))
        for k, lag in enumerate(lags):
            nearest = np.minimum(np.searchsorted(grid, centres + lag - step / 2), len(grid) - 1)
            values = strength[nearest[np.abs(grid[nearest] - centres - lag) <= 0.51 * step]]
            n[k], total[k], squares[k] = len(values), values.sum(), values @ values
        if not n.any():
            raise InputError("None of the times falls in an epoch. Check their clock and unit.")
        mean = total / np.where(n > 0, n, np.nan)
        error = np.sqrt(np.maximum(squares - n * mean**2, 0) / np.where(n > 1, n * (n - 1), np.nan))
        variables = {"mean": ("lag", mean), "error": ("lag", error), "n": ("lag", n.astype(int))}
        return xr.Dataset(variables, {"lag": ("lag", lags, {"units": "s"})})

    def _summary(self) -> tuple[str, pd.DataFrame | None]:
        return f"Activation of {len(self.units)} units: {len(self.events):,} events", self.rates

    def __repr__(self) -> str:
        rates = ", ".join(f"{name} {rate:.2g} Hz" for name, rate in self.rates["rate"].items())
        return f"<Activation: {len(self.events):,} events; {rates}>"


def activation(
    recording: Recording,
    assembly: Assembly | Iterable[UnitId],
    *,
    epochs: Iterable[str] | Mapping[str, Intervals] | None = None,
    window: Any = 0.05,
    min_units: int | None = None,
) -> Activation:
    """Follow a group's joint firing through a recording.

    This describes; it does not test. Event rates also rise with firing rates.

    Parameters
    ----------
    recording : Recording
    assembly : Assembly or list of unit ids
    epochs : list of names, or mapping of name to Intervals, optional
        By default, all of the recording's.
    window : float, quantity or str
        How close in time spikes must be to count as together.
    min_units : int, optional
        Members that make an event. By default half of them, and at least three.

    Examples
    --------
    >>> import spikeising as si
    >>> rates = activation(si.read("data"), [2, 5, 11, 14, 17]).rates["rate"]
    >>> bool(rates["post"] > 10 * rates["pre"])
    True
    """
    require_recording(recording)
    if not isinstance(assembly, Assembly | Iterable):
        raise InputError("Give one assembly, such as result.assemblies[0], or a list of unit ids.")
    group = recording.select(assembly.units if isinstance(assembly, Assembly) else assembly)
    if min_units is None:
        min_units = min(group.n_units, max(3, -(-group.n_units // 2)))
    require_in_range("min_units", min_units, 1, group.n_units)
    width = bin_width_in_seconds(window)
    if not isinstance(epochs, Mapping):
        names = [epochs] if isinstance(epochs, str) else epochs or recording.epochs
        epochs = {name: recording.epochs[name] for name in names} or {"all": recording.span}
    whole = Intervals([pair for intervals in epochs.values() for pair in Intervals(intervals)])
    step, label = width / _STEPS_PER_WINDOW, f"Epoch {listing(epochs)}"
    whole = recorded_part(group, whole, step, label)
    times = Grid.over(whole, step, label).bin_times() + step / 2

    def find_events(shift: float) -> tuple[Ints, Intervals]:
        n_active = _members_firing(group, times, width, shift)
        centres = times[n_active >= min_units]
        windows = Intervals(np.column_stack([centres - width / 2, centres + width / 2]))
        return n_active, windows & whole

    n_active, events = find_events(0.0)
    event_times = events.centres
    chance_times = find_events(_SHIFT_WINDOWS * width)[1].centres
    rates = {}
    for name, intervals in epochs.items():
        observed = whole & intervals
        found, by_chance = (int(observed.contains(t).sum()) for t in (event_times, chance_times))
        seconds = observed.duration or np.nan
        rates[name] = {
            "n_events": found,
            "rate": found / seconds,
            "chance_rate": by_chance / seconds,
        }
    strength = xr.DataArray(n_active / group.n_units, {"time": times}, "time", "strength")
    table = pd.DataFrame.from_dict(rates, orient="index").rename_axis("epoch")
    return Activation(group.unit_ids, strength, events, event_times, table, width)


def _members_firing(group: Recording, times: Floats, width: float, shift: float) -> Ints:
    n_active = np.zeros(len(times), int)
    for rank, train in enumerate(group.trains):
        shifted = train + shift * (rank - group.n_units // 2)
        first, last = (np.searchsorted(shifted, times + side * width / 2) for side in (-1, 1))
        n_active += last > first
    return n_active
