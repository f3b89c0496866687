"""Spike times of a population, with unit properties and named epochs."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from operator import or_
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from spikeising._arrays import Floats
from spikeising._display import Summarised
from spikeising.errors import InputError, collected_warnings, listing, warn
from spikeising.spikes.behaviour.signals import Signal, are_frame_numbers
from spikeising.spikes.behaviour.tracking import SHORTEST_BOUT, Tracking
from spikeising.spikes.clock import require_same_clock
from spikeising.spikes.counts import counts_as_trains
from spikeising.spikes.epochs import Epochs
from spikeising.spikes.expressions import intervals_of, require_tracking
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.neo_objects import NeoContent, pack_neo, unpack_neo
from spikeising.spikes.pauses import EXPECTED_SPIKES, running_time
from spikeising.spikes.sorting import geometry
from spikeising.spikes.sorting.quality import QualityFilter
from spikeising.spikes.times import as_seconds, bin_width_in_seconds, has_unit, ticks_per_second
from spikeising.spikes.trains import by_unit, checked_trains, checksum
from spikeising.spikes.units import UnitId, UnitIds, as_unit_ids, positions


@dataclass(frozen=True, eq=False)
class Recording(Summarised):
    """A Recording holds the spike times of a population, with unit properties and named epochs.

    Build one with `from_spike_times`, `from_counts`, `from_neo` or `spikeising.read`.

    Attributes
    ----------
    unit_ids : tuple of int or str
    trains : tuple of ndarray
        Sorted spike times of each unit, in float64 seconds.
    units : pandas.DataFrame
        Properties such as ``electrode`` and ``quality``, indexed by unit id.
    epochs : mapping of str to Intervals
    observed : tuple of Intervals, or None
        The intervals in which each unit was being recorded, if the file states them.
    source : int
        A checksum of the spikes as loaded. It shows whether two epochs come from the same
        recording, in which case they may not overlap when they are compared.
    notes : tuple of str
        The warnings that were given on reading. Results and reports repeat them.
    quality_filter : QualityFilter or None
        The ``rule`` by which `spikeising.read` chose the units, and how many units of each quality
        label were ``kept`` and ``left_out``.
    known_to_run : Intervals
        The time in which the recording is known to have been running, so that a stretch without
        spikes counts as silence and not as a pause. `with_observed` sets this time, and so does
        `select`, from the spikes of all units before the selection.
    tracking : Tracking or None
        The animal's `position` and `speed`, if they are known.
    name : str or None
        The name in reports and tables. `spikeising.read` takes it from the path; see `with_name`.
    scoring : tuple of str
        The names of the epochs that were read from a table of sleep states. If these names are not
        recognised, an analysis raises an error rather than run as if sleep had not been scored.
    """

    unit_ids: UnitIds
    trains: tuple[Floats, ...]
    units: pd.DataFrame
    epochs: Mapping[str, Intervals]
    observed: tuple[Intervals, ...] | None
    source: int
    notes: tuple[str, ...] = ()
    quality_filter: QualityFilter | None = None
    known_to_run: Intervals = field(default_factory=Intervals)
    tracking: Tracking | None = None
    name: str | None = None
    scoring: tuple[str, ...] = ()

    @classmethod
    def from_spike_times(
        cls,
        spike_times: Mapping[Any, Any] | Sequence[Any],
        *,
        time_unit: Any = None,
        sampling_rate: Any = None,
        epochs: Mapping[str, Any] | None = None,
        units: pd.DataFrame | Mapping[str, Any] | None = None,
    ) -> "Recording":
        """Build a recording from one array of spike times per unit.

        Parameters
        ----------
        spike_times : mapping of unit id to array_like, or a list of arrays
        time_unit : {"s", "ms", "us", "ns", "min"}, optional
            The unit of the spike times.
        sampling_rate : float, optional
            The rate in Hz, if the times are sample numbers. Plain numbers need either this or
            `time_unit`; quantities, which carry a unit, need neither.
        epochs : mapping of name to (start, stop) pairs, optional
            Bare numbers are in `time_unit` if that is given, and otherwise seconds. `Intervals`
            and quantities carry their own unit.
        units : DataFrame or mapping of columns, optional
            Unit properties: a frame indexed by unit id, or columns in the order of the units.

        Examples
        --------
        >>> Recording.from_spike_times({"a": [12.5, 830.0], "b": [40.0]}, time_unit="ms",
        ...                            epochs={"task": [(0, 1000)]})
        <Recording: 2 units, 3 spikes; epochs task (1 s)>
        """
        given = by_unit(spike_times)
        unit_ids = as_unit_ids(given)
        if not unit_ids:
            raise InputError("The recording has no units. Give at least one spike train.")
        ticks = ticks_per_second(time_unit, sampling_rate)
        if ticks is None and not all(has_unit(t) or np.size(t) == 0 for t in given.values()):
            raise InputError(
                "The spike times have no time unit. Give time_unit='s' or 'ms', or "
                "sampling_rate= if they are sample numbers."
            )
        with collected_warnings() as notes:
            trains = checked_trains(dict(zip(unit_ids, given.values(), strict=True)), ticks or 1.0)
        properties = _unit_table(units, unit_ids)
        recording = cls(
            unit_ids, trains, properties, Epochs(), None, checksum(trains), tuple(notes)
        )
        return recording.with_epochs({} if epochs is None else epochs, time_unit=time_unit)

    @classmethod
    def from_counts(
        cls,
        counts: Any,
        bin_width: Any,
        *,
        epochs: Mapping[str, Any] | None = None,
        start: Any = 0.0,
        unit_ids: Iterable[Any] | None = None,
        units: pd.DataFrame | Mapping[str, Any] | None = None,
    ) -> "Recording":
        """Build a recording from numbers of spikes that are already binned.

        Each spike is placed at the centre of its bin. The replay analyses then use only bin widths
        that are multiples of this one. Counts cannot show a spike that a sorter counted twice, so
        give each unit's ``electrode`` in `units` if you know it.

        Parameters
        ----------
        counts : array_like, DataFrame or sparse matrix, shape (n_bins, n_units)
            The spike counts. A bin in which any unit's count is NaN is treated as not recorded.
        bin_width : float, quantity or str
            Seconds, ``50 * pq.ms`` or ``"50ms"``.
        epochs : mapping of name to (start, stop) pairs, optional
            Bare numbers are seconds.
        start : float or quantity
            The time at which the first bin begins, in seconds.
        unit_ids : sequence, optional
            By default a DataFrame's columns, or 0, 1, 2, ...
        units : DataFrame or mapping of columns, optional
            Unit properties, as in `from_spike_times`.

        Examples
        --------
        >>> Recording.from_counts([[2, 0], [0, 1], [1, 0]], bin_width=0.05).spike_times(0)
        array([0.025, 0.025, 0.125])
        """
        width, first = bin_width_in_seconds(bin_width), float(as_seconds(start))
        with collected_warnings() as notes:
            trains, recorded = counts_as_trains(counts, width, first)
        names = getattr(counts, "columns", None) if unit_ids is None else unit_ids
        ids = as_unit_ids(names, len(trains))
        recording = cls(
            ids,
            tuple(trains),
            _unit_table(units, ids),
            Epochs(),
            (recorded,) * len(ids),
            checksum(trains),
            tuple(notes),
        )
        return recording.with_epochs({} if epochs is None else epochs)

    @classmethod
    def from_neo(
        cls,
        data: Any,
        *,
        epochs: Any = None,
        offsets: Any = None,
        match_by_position: bool = False,
    ) -> "Recording":
        """Build a recording from a neo Block, a Segment or a list of SpikeTrains.

        A unit's id is its ``unit_id``, ``cluster_id`` or ``id`` annotation, or else its name.
        Its other scalar annotations become unit properties. Lazy proxies are loaded.

        Parameters
        ----------
        data : neo.Block, neo.Segment or list of neo.SpikeTrain
        epochs : mapping of name to (start, stop) pairs, neo.Epoch or list of them, optional
            Plain numbers are seconds. These epochs are added to the epochs found in `data` (its
            neo.Epochs and named segments), and replace any of the same name.
        offsets : array_like, optional
            Time to add to each segment, for segments whose clocks restart.
        match_by_position : bool
            Number the units by their order in each segment, whatever their ids.

        Examples
        --------
        >>> import neo
        >>> train = neo.SpikeTrain([12.5, 830.0], units="ms", t_stop=1000, name="a")
        >>> Recording.from_neo([train]).spike_times("a")
        array([0.0125, 0.83  ])
        """
        content = unpack_neo(data, epochs, offsets, match_by_position)
        recording = cls.from_spike_times(
            content.trains, epochs=content.epochs, units=content.properties
        )
        return replace(recording, observed=content.observed)

    def to_neo(self) -> Any:
        """Return a neo.Block of one segment, from which `from_neo` restores the spikes and epochs.

        Unit properties become annotations, and each epoch becomes a neo.Epoch. If `observed` is
        None, each train's start and stop are just wide enough to hold the spikes and epochs, and
        the train is annotated ``bounds_inferred``.
        """
        trains = dict(zip(self.unit_ids, self.trains, strict=True))
        return pack_neo(NeoContent(trains, self.observed, self.units, self.epochs))

    @property
    def n_units(self) -> int:
        """Return the number of units."""
        return len(self.unit_ids)

    @property
    def n_spikes(self) -> int:
        """Return the total number of spikes of all units, inside epochs or not."""
        return sum(len(train) for train in self.trains)

    @property
    def span(self) -> Intervals:
        """Return the intervals in which any unit was observed.

        If `observed` is None, this is the time from the first spike to the last.
        """
        if self.observed is not None:
            return Intervals([pair for intervals in set(self.observed) for pair in intervals])
        ends = [time for train in self.trains if len(train) for time in (train[0], train[-1])]
        return Intervals([(min(ends), max(ends))] if ends else [])

    @cached_property
    def running_time(self) -> Intervals:
        """Return the intervals in which data were being acquired (not those of the animal's runs).

        This is the time from the first spike to the last, without pauses of the recording.
        """
        return running_time(self.trains, self.known_to_run)

    @property
    def shared_time(self) -> Intervals:
        """Return the intervals in which every unit was observed."""
        shared = self.span
        for intervals in set(self.observed or ()):
            shared &= intervals
        return shared

    @property
    def electrodes(self) -> "pd.Series[Any] | None":
        """Return each unit's electrode, as a Series by unit id, or None if unknown.

        The electrode is a tetrode or a small shank, or on a dense probe the unit's main channel.
        """
        return geometry.electrodes(self.units)

    def unit_property(self, name: str) -> "pd.Series[Any]":
        """Return one column of `units`. An unknown name raises an error that lists the columns."""
        if name not in self.units:
            raise InputError(
                f"The units have no property {name!r}. They have {listing(self.units.columns, 30)}."
            )
        return self.units[name]

    def spike_times(self, unit: UnitId) -> Floats:
        """Return the sorted spike times of one unit, in seconds."""
        return self.trains[int(positions(self.unit_ids, [unit])[0])]

    def rates(self, during: Any = None) -> "pd.Series[float]":
        """Return each unit's firing rate in Hz while it was observed, overall or `during` an epoch.

        ``rec.select(rec.rates() < 5)`` keeps the units under 5 Hz.
        """
        observed = self.observed or (self.span,) * self.n_units
        if during is not None:
            wanted = self.during(during)
            parts = {each: each & wanted for each in set(observed)}
            observed = tuple(parts[each] for each in observed)
        # An inferred span ends on its last spike, which counts.
        is_whole = during is None and self.observed is None
        rates = [
            len(train if is_whole else time.select(train)) / (time.duration or np.nan)
            for train, time in zip(self.trains, observed, strict=True)
        ]
        return pd.Series(rates, self.units.index, float, "rate")

    def during(self, epoch: Any) -> Intervals:
        """Return the intervals that an epoch's name, or an expression of names, stands for.

        Every function that takes an epoch interprets it in this way.

        Parameters
        ----------
        epoch : str, or any intervals
            An epoch's name, or names joined by ``&`` (both), ``|`` (either) and ``-`` (without),
            with brackets if needed. Some further terms are understood, unless an epoch has the same
            name. ``running``, ``still`` and ``speed > 15`` come from the tracking. ``NREM``,
            ``REM`` and ``wake`` are the scored sleep states, however the file spells them.
            ``0:600`` is a range in seconds.

        Examples
        --------
        >>> epochs = {"post": (600, 900), "NREMstate": [(0, 650), (700, 990)]}
        >>> rec = Recording.from_spike_times([[1.5]], time_unit="s", epochs=epochs)
        >>> rec.during("post & NREM - 800:900")
        Intervals([(600.0, 650.0), (700.0, 800.0)])
        """
        if isinstance(epoch, list | tuple) and any(isinstance(each, str) for each in epoch):
            raise InputError("Give one epoch. To join two, write 'a | b'.")
        if isinstance(epoch, str):
            return intervals_of(epoch, Epochs(self.epochs), self.tracking, self.require_on_clock)
        return Intervals(epoch)

    def require_on_clock(self, what: str, *epochs: Intervals, remedy: str = "") -> None:
        """Raise `InputError` if epochs from another file cannot be on the clock of these spikes."""
        if self.n_spikes >= EXPECTED_SPIKES:  # fewer do not show when the recording ran
            ends = [time for train in self.trains if len(train) for time in train[[0, -1]]]
            span = Intervals([min(ends), max(ends)]) | self.known_to_run
            times = reduce(or_, epochs, Intervals())
            require_same_clock(what, times, sum(map(len, epochs)), span, remedy)

    @property
    def position(self) -> xr.DataArray:
        """Return the animal's position by ``time`` and ``axis``; NaN where tracking was lost."""
        return require_tracking(self.tracking).to_xarray()["position"]

    @property
    def speed(self) -> xr.DataArray:
        """Return the animal's speed by ``time``, in cm/s if the position's unit is known."""
        return require_tracking(self.tracking).to_xarray()["speed"]

    def running(self, speed: Any = None, *, shortest: Any = SHORTEST_BOUT) -> Intervals:
        """Return the intervals in which the animal ran faster than a threshold.

        A dip below the threshold of under half a second does not end a bout of running.

        Parameters
        ----------
        speed : float or quantity, optional
            The threshold, in the unit of `Recording.speed`; by default 10 cm/s. If the position's
            unit is unknown, the default assumes that the arena is 2 m long.
        shortest : float, quantity or str
            The shortest bout that is kept, in seconds.
        """
        return require_tracking(self.tracking).running(speed, shortest)

    def still(self, speed: Any = None, *, shortest: Any = SHORTEST_BOUT) -> Intervals:
        """Return the intervals in which the animal was slower than `speed`, by default 4 cm/s.

        The arguments are as in `running`.
        """
        return require_tracking(self.tracking).still(speed, shortest)

    def select(self, units: Iterable[UnitId] | None = None, **properties: Any) -> "Recording":
        """Return a recording with only the chosen units.

        Parameters
        ----------
        units : list of unit ids, or boolean mask, optional
            The units to keep, in this order. A mask may be any condition on the table
            `Recording.units`.
        **properties
            Keep the units whose property has this value, or one of a list of values.

        Examples
        --------
        >>> known = {"area": ["CA1", "PFC", "CA1"], "depth": [1, 2, 3]}
        >>> rec = Recording.from_spike_times([[0.1], [0.2], [0.3]], time_unit="s", units=known)
        >>> rec.select(area="CA1").unit_ids, rec.select(rec.units["depth"] > 1).unit_ids
        ((0, 2), (1, 2))
        """
        kept = self._positions(self.unit_ids if units is None else units)
        for name, wanted in properties.items():
            matches = _matches(self.unit_property(name), wanted)
            kept = [k for k in kept if matches.iloc[k]]
        if not kept:
            raise InputError("No units were selected. Name at least one.")
        return replace(
            self,
            unit_ids=tuple(self.unit_ids[i] for i in kept),
            trains=tuple(self.trains[i] for i in kept),
            units=self.units.iloc[kept],
            observed=self.observed and tuple(self.observed[i] for i in kept),
            known_to_run=self.running_time,
        )

    def _positions(self, units: Any) -> list[int]:
        listed = list(units) if pd.api.types.is_list_like(units) else [units]
        if pd.api.types.infer_dtype(listed) != "boolean":
            return list(positions(self.unit_ids, listed).tolist())
        is_indexed = isinstance(units, pd.Series)
        if len(listed) != self.n_units or (is_indexed and set(units.index) != set(self.unit_ids)):
            raise InputError(f"A mask needs one value for each of the {self.n_units} units.")
        mask = pd.Series(listed, units.index if is_indexed else self.units.index, "boolean")
        return list(np.flatnonzero(mask.loc[self.units.index].fillna(False)).tolist())

    def with_epochs(self, epochs: Mapping[str, Any], time_unit: Any = None) -> "Recording":
        """Return the recording with these epochs added. They replace any epochs of the same name.

        Plain numbers are in `time_unit`, by default seconds.
        """
        ticks = ticks_per_second(time_unit) or 1.0
        added = Epochs.of(epochs, ticks)
        bare = [name for name, e in epochs.items() if not (isinstance(e, Intervals) or has_unit(e))]
        last_stop = max((stop for name in bare for _, stop in added[str(name)]), default=0.0)
        last_spike = max((stop for _, stop in self.span), default=0.0)
        if 0 < last_stop < 0.01 * last_spike and 0.1 < last_stop * ticks / last_spike < 2:
            raise InputError(
                f"Read in {time_unit}, the epochs end at {last_stop:g} s, but the spikes go on "
                f"until {last_spike:g} s. If the epochs are in seconds, say so: head their "
                "columns 'start (s)' and 'stop (s)', or wrap their pairs in si.Intervals."
            )
        replaced = {name.casefold() for name in added if name not in self.epochs}
        kept = {name: e for name, e in self.epochs.items() if name.casefold() not in replaced}
        return replace(self, epochs=Epochs(kept | added))

    def with_position(
        self, position: Any, times: Any = None, *, time_unit: Any = None, unit: Any = None
    ) -> "Recording":
        """Return the recording with the animal's position, and the speed that is derived from it.

        Tracking counts as lost where the position is NaN, where it jumps away briefly or to one
        fixed point, and where a camera only repeats its last position. Gaps of up to half a second
        are bridged. In longer gaps, the animal counts as neither running nor still.

        Parameters
        ----------
        position : array_like, pynapple Tsd or TsdFrame, neo signal, or from `read_position`
            One to three coordinates for each sample.
        times : array_like, optional
            The time of each sample on the clock of the spikes, if `position` is a plain array.
        time_unit : {"s", "ms", "us", "ns", "min"}, optional
            The unit of `times`, if they are plain numbers; by default seconds.
        unit : str, optional
            The unit of length, in place of any that the position states: ``"cm"``, ``"m"``,
            ``"pixels"``, or the size of one pixel, such as ``"0.25 cm"``.

        Examples
        --------
        >>> t = np.arange(0, 60, 0.04)
        >>> rec = Recording.from_spike_times([[0.5, 59.5]], time_unit="s")
        >>> rec = rec.with_position(np.clip(20 * (t - 10), 0, 200), t, unit="cm")
        >>> np.round(rec.running())
        array([[10., 20.]])
        """
        if not isinstance(position, Tracking):
            position = Tracking.of_position(_in_seconds(position, times, time_unit), unit)
        elif any(each is not None for each in (times, time_unit, unit)):
            raise InputError(
                "This position has been read already, so times=, time_unit= and unit= do not "
                "apply. Give the units of time and length to read_position instead."
            )
        position.require_clock_of(self.span)
        return replace(self, tracking=position)

    def with_speed(
        self, speed: Any, times: Any = None, *, time_unit: Any = None, unit: Any = None
    ) -> "Recording":
        """Return the recording with a measured speed, as from a treadmill, replacing any position.

        The arguments are as in `with_position`. The `unit` may be a unit of speed, such as
        ``"m/min"``; a unit of length means that length per second. The speed is smoothed in the
        same way as a speed that is derived from a position.
        """
        return self.with_position(Tracking.of_speed(_in_seconds(speed, times, time_unit), unit))

    def with_name(self, name: str) -> "Recording":
        """Return the recording under a new name, which its results and its report will carry."""
        return replace(self, name=str(name))

    def with_observed(self, intervals: Any) -> "Recording":
        """Return the recording with every unit marked as recorded in just these intervals.

        The intervals are in seconds. Within them, time without spikes counts as silence, and not as
        a pause of the recording. Time outside them is not binned.
        """
        stated = Intervals(intervals)
        return replace(self, observed=(stated,) * self.n_units, known_to_run=stated)

    def _summary(self) -> tuple[str, pd.DataFrame | None]:
        rows = {
            name: (each.starts[0], each.stops[-1], len(each), each.duration)
            for name, each in self.epochs.items()
            if each
        }
        columns = ["start (s)", "stop (s)", "intervals", "duration (s)"]
        table = pd.DataFrame.from_dict(rows, "index", columns=columns).map("{:,.6g}".format)
        text = (
            f"Recording: {self.n_units} units, {self.n_spikes:,} spikes\n"
            f"Unit properties: {listing(self.units.columns, quote=False)}"
        )
        if self.quality_filter:
            text += f"\n{self.quality_filter}"
        if self.tracking:
            text += f"\n{self.tracking}"
        return text, table

    def __repr__(self) -> str:
        epochs = ", ".join(f"{name} ({each.duration:.4g} s)" for name, each in self.epochs.items())
        return (
            f"<Recording: {self.n_units} units, {self.n_spikes:,} spikes; "
            f"epochs {epochs or 'none'}>"
        )


def _in_seconds(values: Any, times: Any, time_unit: Any) -> Signal:
    """The samples of a position or a speed, whose times must not be frame numbers."""
    signal = Signal.of(values, times, time_unit)
    if time_unit is None and not has_unit([values, times]) and are_frame_numbers(signal.times):
        raise InputError(
            "The times count up by one, as frame numbers do. Divide them by the camera's frame "
            "rate. If there really is one sample each second, give time_unit='s'."
        )
    return signal


def _matches(column: "pd.Series[Any]", wanted: Any) -> "pd.Series[bool]":
    if isinstance(wanted, tuple) and len(wanted) == 2 and column.dtype.kind in "iuf":
        raise InputError(
            f"For a range, select rec.units[{column.name!r}].between{wanted}. For just these two "
            "values, give a list."
        )
    values = list(wanted) if pd.api.types.is_list_like(wanted) else [wanted]
    present = column.dropna().unique().tolist()
    if absent := [value for value in values if value not in present]:
        message = f"No unit has {column.name} {listing(absent)}; the values are {listing(present)}."
        if len(absent) == len(values):
            raise InputError(message)
        warn(message)
    return column.isin(values)


def require_recording(value: object) -> None:
    """Refuse anything but a recording."""
    if not isinstance(value, Recording):
        raise InputError(
            f"Expected a Recording, not {type(value).__name__}. Make one with si.read, "
            "si.Recording.from_neo or si.Recording.from_spike_times."
        )


def _unit_table(units: pd.DataFrame | Mapping[str, Any] | None, unit_ids: UnitIds) -> pd.DataFrame:
    index = pd.Index(unit_ids, name="unit")
    if isinstance(units, pd.DataFrame):
        if missing := [unit for unit in unit_ids if unit not in units.index]:
            raise InputError(
                f"The table of unit properties has no row for unit {listing(missing)}. "
                "Index it by unit id."
            )
        as_unit_ids(units.index)
        return units.reindex(index)
    if not isinstance(units, Mapping | None):
        raise InputError("units= holds the neurons' properties. For times, give time_unit=.")
    for name, column in (units or {}).items():
        if isinstance(column, pd.Series | Mapping) and not set(unit_ids) <= set(column.keys()):
            raise InputError(f"The property {name!r} is not indexed by unit id. Give it as a list.")
    try:
        return pd.DataFrame(dict(units or {}), index=index)
    except ValueError as error:
        raise InputError(f"Each unit property needs one value per unit: {error}.") from None
