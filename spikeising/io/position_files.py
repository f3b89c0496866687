"""The animal's position as users give it: a file, a table or an object."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from spikeising.errors import InputError, warn
from spikeising.io import mat_file
from spikeising.io.contents import PositionSamples, ReadOptions
from spikeising.io.epoch_files import locate_table, own_table
from spikeising.io.files import existing_path, files_like, only_file
from spikeising.io.formats.matlab.position import matlab_position
from spikeising.io.formats.nwb import units as nwb
from spikeising.io.formats.nwb.position import nwb_position
from spikeising.io.formats.position_table import table_position
from spikeising.spikes.behaviour.signals import Signal
from spikeising.spikes.behaviour.tracking import Tracking
from spikeising.spikes.intervals import Intervals


class GivenPosition(NamedTuple):
    """The tracking, if any, and whether its times took their unit from the options."""

    tracking: Tracking | None = None
    has_bare_times: bool = False


def read_position(
    source: Any, *, time_unit: Any = None, unit: Any = None, variable: str | None = None
) -> Tracking:
    """Read the animal's position, for `Recording.with_position` or ``si.read(position=...)``.

    Parameters
    ----------
    source : path or pandas.DataFrame
        A table of time, x and perhaps y, or of time and speed; or a MATLAB or NWB file.
    time_unit : {"s", "ms", "us", "ns", "min"}, optional
        For a table that does not state its own. By default, seconds.
    unit : {"cm", "mm", "m", "pixels"}, optional
        The unit of length, in place of any that the source states.
    variable : str, optional
        The MATLAB struct or NWB series, if there are several.

    Examples
    --------
    >>> table = pd.DataFrame({"time (ms)": [0, 500, 1000, 1500], "x (m)": [0, 0.1, 0.2, 0.3]})
    >>> read_position(table).speed.round()
    array([20., 20., 20., 20.])
    """
    if isinstance(source, str | os.PathLike):
        source = existing_path(source)
    elif not isinstance(source, pd.DataFrame):
        raise InputError("read_position takes a file or a table. Give others to rec.with_position.")
    samples = _samples(source, ReadOptions(time_unit), variable)
    if time_unit not in (None, "s") and not samples.has_bare_times:
        raise InputError("This position states its own time unit. Leave time_unit= out.")
    return _tracking(samples, unit)


def given_position(
    position: Any, spikes: Path | None, format: str, span: Intervals, options: ReadOptions
) -> GivenPosition:
    """Read what was given as ``position=``, or else what lies with the spikes."""
    own_file = only_file(spikes, nwb.FILES) if spikes and format == "nwb" else None
    if position is None:
        try:
            table = own_table(spikes, "position.csv")
            found = (
                table_position(table, options)
                if table
                else own_file and nwb_position(own_file, None)
            )
            return _checked(found, span, options) if found else GivenPosition()
        except InputError as error:  # it was not asked for, and the spikes are of use without it
            warn(f"The position was left out. {error}")
            return GivenPosition()
    if isinstance(position, Tracking):
        position.require_clock_of(span)
        return GivenPosition(position)
    if own_file and isinstance(position, str) and not Path(position).suffix:
        return _checked(_samples(own_file, options, position), span, options)
    if isinstance(position, str | os.PathLike):
        position = locate_table(Path(position), spikes, Path(), "position")
    if isinstance(position, Path | pd.DataFrame):
        return _checked(_samples(position, options, None), span, options)
    return _checked(PositionSamples(Signal.of(position)), span, options)


def _samples(
    source: Path | pd.DataFrame, options: ReadOptions, variable: str | None
) -> PositionSamples:
    if isinstance(source, Path) and source.is_dir():
        raise InputError(f"{source} is a folder. Name the file of the position.")
    if isinstance(source, Path) and files_like(source, mat_file.FILES):
        return matlab_position(source, variable)
    if isinstance(source, Path) and files_like(source, nwb.FILES):
        if (found := nwb_position(source, variable)) is None:
            raise InputError(f"{source} has no position series. Give the position as a table.")
        return found
    if variable is not None:
        raise InputError("variable= is for MATLAB and NWB files. Leave it out.")
    return table_position(source, options)


def _tracking(samples: PositionSamples, unit: Any = None) -> Tracking:
    return (Tracking.of_speed if samples.is_speed else Tracking.of_position)(samples.signal, unit)


def _checked(samples: PositionSamples, span: Intervals, options: ReadOptions) -> GivenPosition:
    tracking = _tracking(samples, options.length_unit)
    tracking.require_clock_of(span)
    return GivenPosition(tracking, samples.has_bare_times)
