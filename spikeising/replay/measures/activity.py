"""When an assembly was active."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from spikeising._arrays import Floats, Ints
from spikeising._display import Summarised
from spikeising.errors import InputError, listing
from spikeising.inference.method import require_in_range
from spikeising.replay.assemblies.assembly import Assembly
from spikeising.replay.joint_events import STEPS_PER_WINDOW, WINDOW, enough_members, windows_around
from spikeising.replay.measures.surrogates import rate_matched_groups
from spikeising.spikes.binned.coverage import recorded_part, usable_epochs
from spikeising.spikes.binned.events import n_firing
from spikeising.spikes.binned.grid import Grid
from spikeising.spikes.intervals import Intervals, bounds_in_seconds
from spikeising.spikes.recording import Recording, require_recording
from spikeising.spikes.times import bin_width_in_seconds, duration_in_seconds
from spikeising.spikes.units import UnitId, UnitIds

_SHIFT_WINDOWS = 10
_N_RANDOM_GROUPS = 20


@dataclass(frozen=True, eq=False)
class Activation(Summarised):
    """An Activation holds the times at which a group of units fired together.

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
        For each epoch: ``n_events``, and their ``rate`` in Hz. ``chance_rate`` is the mean rate of
        20 random groups of other units that are matched to the members' firing rates in that epoch,
        and ``chance_low`` to ``chance_high`` holds 90% of them; NaN if the other units are too few.
        ``shifted_rate`` is that of the members themselves, shifted apart by ten windows each.
    window : float
        In seconds.
    epochs : mapping of str to Intervals
        The epochs of the `rates`.
    """

    units: UnitIds
    strength: xr.DataArray
    events: Intervals
    event_times: Floats
    rates: pd.DataFrame
    window: float
    epochs: Mapping[str, Intervals]

    def to_neo(self) -> Any:
        """The event times, as a ``neo.Event``."""
        import neo

        return neo.Event(self.event_times, units="s", name="assembly", members=list(self.units))

    def around(self, times: Any, span: Any = 0.5) -> xr.Dataset:
        """Average the strength around given times, such as ripples.

        Parameters
        ----------
        times : array_like of seconds, quantity, neo.Event, pynapple Ts, or any intervals
            Intervals count by their centres: `Intervals`, (start, stop) pairs, a neo.Epoch or a
            pynapple IntervalSet.
        span : float, quantity or str
            Seconds before and after.

        Returns
        -------
        xarray.Dataset
            The ``mean`` strength at each ``lag``, its standard ``error``, and the number of times
            ``n`` that it rests on; lags that fall outside the epochs do not count. `si.plot.around`
            draws it.
        """
        if isinstance(times, str):
            raise InputError(
                f"Give the times themselves: rec.epochs[{times!r}], or si.find_bursts(rec)."
            )
        given, reach = bounds_in_seconds(times), duration_in_seconds(span)
        centres = Intervals(given).centres if given.shape[1:] == (2,) else np.atleast_1d(given)
        require_in_range("span", reach, 0, 60)
        if centres.ndim != 1 or not np.isfinite(centres).all():
            raise InputError("times must be a list of finite times, or (start, stop) pairs.")
        step = self.window / STEPS_PER_WINDOW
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
    window: Any = WINDOW,
    min_units: int | None = None,
) -> Activation:
    """Follow a group's joint firing through a recording.

    This is a description and not a test. Higher rates and more ripples give any group more events,
    so compare the ``rate`` with the ``chance_rate`` of random groups.

    Parameters
    ----------
    recording : Recording
    assembly : Assembly or list of unit ids
    epochs : list of names, or mapping of name to Intervals, optional
        By default, all of the recording's that lie within its spikes.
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
        min_units = enough_members(group.n_units)
    require_in_range("min_units", min_units, 1, group.n_units)
    width = bin_width_in_seconds(window)
    if not isinstance(epochs, Mapping):
        names = [epochs] if isinstance(epochs, str) else epochs
        names = names or usable_epochs(recording, width / STEPS_PER_WINDOW)
        epochs = {name: recording.during(name) for name in names} or {"all": recording.span}
    whole = Intervals([pair for intervals in epochs.values() for pair in Intervals(intervals)])
    step, label = width / STEPS_PER_WINDOW, f"Epoch {listing(epochs)}"
    whole = recorded_part(group, whole, step, label)
    times = Grid.over(whole, step, label).bin_times() + step / 2

    def find_events(trains: Sequence[Floats], times: Floats) -> tuple[Ints, Intervals]:
        n_active = n_firing(trains, times, width)
        return n_active, windows_around(times[n_active >= min_units], width) & whole

    n_active, events = find_events(group.trains, times)
    ranks = np.arange(group.n_units) - group.n_units // 2
    shifted = [t + k * _SHIFT_WINDOWS * width for t, k in zip(group.trains, ranks, strict=True)]
    shifted_times = find_events(shifted, times)[1].centres
    by_unit = zip(recording.unit_ids, recording.trains, strict=True)
    outsiders, rates = [train for unit, train in by_unit if unit not in group.unit_ids], {}
    for name, intervals in epochs.items():
        observed = whole & intervals
        seconds, own_times = observed.duration or np.nan, times[observed.contains_ascending(times)]
        members, others = ([*map(observed.select, each)] for each in (group.trains, outsiders))
        # A fixed seed, so that one recording always gives one figure.
        random = rate_matched_groups(
            members, others, width, _N_RANDOM_GROUPS, np.random.default_rng(0)
        )
        chance = [len(find_events(each, own_times)[1]) / seconds for each in random] or [np.nan]
        n_events = int(observed.contains(events.centres).sum())
        rates[name] = {
            "n_events": n_events,
            "rate": n_events / seconds,
            "chance_rate": np.mean(chance),
            "chance_low": np.quantile(chance, 0.05),
            "chance_high": np.quantile(chance, 0.95),
            "shifted_rate": observed.contains(shifted_times).sum() / seconds,
        }
    strength = xr.DataArray(n_active / group.n_units, {"time": times}, "time", "strength")
    table = pd.DataFrame.from_dict(rates, orient="index").rename_axis("epoch")
    named = {name: Intervals(each) for name, each in epochs.items()}
    return Activation(group.unit_ids, strength, events, events.centres, table, width, named)
