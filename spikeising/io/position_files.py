"""The animal's position as users give it: a file, a table or an object."""

import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from spikeising.errors import InputError, listing, option, warn
from spikeising.io import mat_file
from spikeising.io.contents import ReadOptions
from spikeising.io.epoch_files import locate_table, own_table
from spikeising.io.files import existing_path, files_like, only_file
from spikeising.io.formats.matlab.position import matlab_position
from spikeising.io.formats.nwb import units as nwb
from spikeising.io.formats.nwb.position import nwb_position
from spikeising.io.formats.position import trodes, whl
from spikeising.io.formats.position.poses import pose_position
from spikeising.io.formats.position.samples import NoFrameRateError, PositionSamples, frame_times
from spikeising.io.formats.position.table import table_position
from spikeising.io.tables.columns import POINT, POSITION_ROLES, POSITION_TIME, checked_columns
from spikeising.spikes.behaviour.signals import Signal, are_frame_numbers, usual_step
from spikeising.spikes.behaviour.tracking import SLOWEST_SAMPLING, Tracking
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.times import has_unit, ticks_per_second

# Any other file is a table.
_READERS: dict[str, Callable[[Path, ReadOptions], PositionSamples | None]] = {
    mat_file.FILES: matlab_position,
    nwb.FILES: nwb_position,
    trodes.FILES: trodes.trodes_position,
    whl.FILES: whl.whl_position,
}
_FILE_NAMES = "|".join([*_READERS, r".*\.(csv|tsv|txt|dat|xlsx|h5)"])
# Of the spikes' span, and in seconds, by which a video without times may differ from that span.
_VIDEO_SLACK_SHARE, _VIDEO_SLACK_SECONDS = 0.05, 10.0


class GivenPosition(NamedTuple):
    """The tracking, if there is any, and the options that it depends on."""

    tracking: Tracking | None = None
    obeyed: Collection[str] = ()


def read_position(
    source: Any,
    *,
    time_unit: Any = None,
    frame_rate: Any = None,
    unit: Any = None,
    variable: str | None = None,
    columns: Mapping[str, Any] | None = None,
) -> Tracking:
    """Read the animal's position, for `Recording.with_position` or ``si.read(position=...)``.

    Parameters
    ----------
    source : path or pandas.DataFrame
        A table of time, x and perhaps y, or of time and speed. It may also be a file of Trodes,
        DeepLabCut, SLEAP or Motive, or a ``.whl``, MATLAB or NWB file.
    time_unit : {"s", "ms", "us", "ns", "min"}, optional
        The unit of time, for a table that does not state one, or for a MATLAB or NWB file that does
        not use its format's usual unit. By default, seconds.
    frame_rate : float, optional
        The camera's rate in Hz, for a file that has frame numbers in place of times. Frame 0 is at
        time zero.
    unit : str, optional
        The unit of length, in place of any that the source states: ``"cm"``, ``"m"``,
        ``"pixels"``, or the size of one pixel, such as ``"0.25 cm"``.
    variable : str, optional
        The body part, rigid body, NWB series or MATLAB struct, if there are several.
    columns : mapping of role to column name, optional
        Which column holds what, for a table whose headings are not recognised. The roles are
        ``time`` or ``frame``, ``x``, ``y``, ``z``, ``speed`` and ``confidence``.

    Examples
    --------
    >>> table = pd.DataFrame({"time (ms)": [0, 500, 1000, 1500], "x (m)": [0, 0.1, 0.2, 0.3]})
    >>> read_position(table).speed.round()
    array([20., 20., 20., 20.])
    """
    if isinstance(source, str | os.PathLike):
        source = existing_path(source)
    elif not isinstance(source, pd.DataFrame):
        raise InputError(
            "read_position takes a file or a table. Give arrays and other objects to "
            "rec.with_position."
        )
    roles = {POSITION_TIME if r == "time" else r: n for r, n in checked_columns(columns).items()}
    if others := roles.keys() - {*POSITION_ROLES, POINT}:
        raise InputError(f"A position has no column {listing(sorted(others))}. Leave that out.")
    roles |= {} if variable is None else {POINT: [variable]}
    options = ReadOptions(time_unit, columns=roles, length_unit=unit, frame_rate=frame_rate)
    samples = _samples(source, options)
    if (ticks := ticks_per_second(time_unit) or 1) != 1 and "time_unit" not in samples.obeyed:
        if ("frame_rate" in samples.obeyed and frame_rate) or not _has_own_format(source):
            raise InputError("This position states its own time unit. Leave time_unit= out.")
        position, speed = (e and e._replace(times=e.times / ticks) for e in samples[:2])
        samples = samples._replace(position=position, speed=speed)
    return _tracking(samples, source, options)


def given_position(
    position: Any, spikes: Path | None, format: str, span: Intervals, options: ReadOptions
) -> GivenPosition:
    """Read what was given as ``position=``, or else what lies with the spikes."""
    own_file = only_file(spikes, nwb.FILES) if spikes and format == "nwb" else None
    if isinstance(position, Tracking):
        position.require_clock_of(span)
        _require_obeyed(options, (), "the position has been read already")
        return GivenPosition(position)
    if position is None:
        return _own_position(own_table(spikes, "position.csv") or own_file, span, options)
    if isinstance(position, list | tuple):
        raise InputError(
            f"{option('position')} takes one file or one name. In an NWB file, the beginning that "
            "several series' names share joins them."
        )
    if own_file and is_series_name(position, spikes, Path()):
        options = replace(options, columns={**(options.columns or {}), POINT: position})
        position = own_file
    elif isinstance(position, str | os.PathLike):
        position = locate_table(Path(position), spikes, Path(), "position")
    return _on_the_clock(position, span, options)


def is_series_name(position: Any, spikes: Path | None, base: Path) -> bool:
    """Whether text names a series in an NWB file: it is no file, and does not end like one."""
    if not isinstance(position, str) or files_like(Path("-" + Path(position).name), _FILE_NAMES):
        return False
    try:
        locate_table(Path(position), spikes, base)
    except InputError:
        return True
    return False


def _own_position(file: Path | None, span: Intervals, options: ReadOptions) -> GivenPosition:
    """The position that was not asked for, without which the spikes are still of use."""
    try:
        if file:
            return _on_the_clock(file, span, options)
    except _NoPositionError:
        pass
    except InputError as error:
        if _position_options(options):
            raise
        warn(f"The position was left out. {error}")
    _require_obeyed(options, (), "no position is read with it")
    return GivenPosition()


class _NoPositionError(InputError):
    """An NWB file that holds no position."""


def _on_the_clock(source: Any, span: Intervals, options: ReadOptions) -> GivenPosition:
    """Read a position, and check it against the span of the spikes."""
    try:
        samples = _samples(source, options)
    except NoFrameRateError as error:
        raise InputError(f"{error}{_fitting_rate(error.n_frames, span)}") from None
    times = _times(samples)
    if options.frame_rate and "frame_rate" in samples.obeyed and not _is_nwb(source) and span:
        # Only its length ties a video without times to the clock of the spikes.
        slack = max(_VIDEO_SLACK_SHARE * span.duration, _VIDEO_SLACK_SECONDS)
        if abs(times[-1] - span.stops[-1]) > slack:
            n_frames = times[-1] * (ticks_per_second(sampling_rate=options.frame_rate) or 1)
            raise InputError(
                f"At {option('frame_rate', options.frame_rate)}, the frames end at "
                f"{times[-1]:,.1f} s, and the spikes at {span.stops[-1]:,.1f} s."
                f"{_fitting_rate(n_frames, span)} If the video covers only a part of the "
                "recording, give a table with the time of each frame on the spikes' clock."
            )
    tracking = _tracking(samples, source, options)
    tracking.require_clock_of(span)
    return GivenPosition(tracking, samples.obeyed)


def _fitting_rate(n_frames: float, span: Intervals) -> str:
    """A sentence with the frame rate that the spikes suggest, if their clock starts at zero."""
    if not span or abs(span.starts[0]) > _VIDEO_SLACK_SHARE * span.duration:
        return ""
    rate = n_frames / span.stops[-1]
    return f" If the video spans the whole recording, its rate is about {rate:.3g} Hz."


def _samples(source: Any, options: ReadOptions) -> PositionSamples:
    """The samples of a file, a table or an object that has its own times."""
    if isinstance(source, pd.DataFrame):
        return table_position(source, options)
    if not isinstance(source, Path):
        signal = Signal.of(source)
        if has_unit(source) or not are_frame_numbers(signal.times):
            return PositionSamples(signal)
        problem = "The position's times count up by one, so they seem to be frame numbers."
        times = frame_times(signal.times, problem, options)
        return PositionSamples(signal._replace(times=times), obeyed=["frame_rate"])
    if source.is_dir():
        raise InputError(f"{source} is a folder. Name the file of the position.")
    for pattern, reader in _READERS.items():
        if files_like(source, pattern):
            if (found := reader(source, options)) is None:
                raise _NoPositionError(f"{source} has no position series. Give it as a table.")
            return found
    is_text = source.suffix.lower() != ".xlsx"
    return (is_text and pose_position(source, options)) or table_position(source, options)


def _has_own_format(source: Any) -> bool:
    return isinstance(source, Path) and any(files_like(source, each) for each in _READERS)


def _is_nwb(source: Any) -> bool:
    return isinstance(source, Path) and bool(files_like(source, nwb.FILES))


def _times(samples: PositionSamples) -> Any:
    return next(signal.times for signal in (samples.position, samples.speed) if signal)


def _tracking(samples: PositionSamples, source: Any, options: ReadOptions) -> Tracking:
    unused = "this kind of position does not use it"
    _require_obeyed(options, [*samples.obeyed, "length_unit"], unused)
    if (step := usual_step(_times(samples))) > SLOWEST_SAMPLING:
        if _has_own_format(source):
            remedy = "if it is ms, read the file with si.read_position(path, time_unit='ms')"
        else:
            remedy = "if it is ms, head the column 'time (ms)'"
        raise InputError(
            f"The tracking has a sample every {step:g} s, too few to tell running from stillness. "
            f"Check its time unit: {remedy}."
        )
    if samples.position:
        return Tracking.of_position(samples.position, options.length_unit, samples.speed)
    assert samples.speed
    return Tracking.of_speed(samples.speed, options.length_unit)


def _position_options(options: ReadOptions) -> list[str]:
    """The options and the roles of columns that were given, and that only a position can use."""
    given = [name for name in ("length_unit", "frame_rate") if getattr(options, name) is not None]
    return [*given, *checked_columns(options.columns, (*POSITION_ROLES, POINT))]


def _require_obeyed(options: ReadOptions, obeyed: Collection[str], why: str) -> None:
    for name in _position_options(options):
        if name not in obeyed:
            given = option(name) if hasattr(options, name) else f"{name!r} in {option('columns')}"
            raise InputError(f"{given} was given, but {why}. Leave it out.")
