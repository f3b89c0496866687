"""The entry point for reading recordings."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from spikeising._paths import without_folders
from spikeising.errors import InputError, collected_warnings, listing, option
from spikeising.io.binned import read_count_matrix
from spikeising.io.contents import Contents, ReadOptions
from spikeising.io.epoch_files import GivenEpochs, given_epochs
from spikeising.io.files import recording_name
from spikeising.io.formats.catalogue import Reader, choose_format
from spikeising.io.position_files import given_position
from spikeising.io.probes import given_paths, joined_probes, probe_names, side_file_place
from spikeising.io.tables.columns import EPOCH_ROLES, SPIKE_ROLES, checked_columns
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording
from spikeising.spikes.times import has_unit, ticks_per_second

_OWN_CLOCK = (
    "These files define their own time unit; if they break that rule, export the spikes as a table."
)
_WHY_UNUSED = {
    "time_unit": _OWN_CLOCK,
    "sampling_rate": _OWN_CLOCK,
    "variable": "It is for MATLAB, NWB and NIX files.",
    "columns": "It names the columns of a table of spikes; a position's times are 'position_time'.",
}


class Reading(NamedTuple):
    """A recording, and the name of its format."""

    recording: Recording
    format: str


def read(
    path: Any,
    *,
    epochs: Any = None,
    position: Any = None,
    length_unit: str | None = None,
    frame_rate: Any = None,
    time_unit: Any = None,
    sampling_rate: Any = None,
    format: str | None = None,
    quality: str | Collection[str] | None = None,
    variable: str | None = None,
    columns: Mapping[str, Any] | None = None,
    axes: str | Sequence[str] | None = None,
    bin_width: Any = None,
) -> Recording:
    """Read a recording from a sorter's files, a table, or another package's object.

    Reading never unpickles a file, runs its code or writes to it. An option that does not apply to
    the given files raises an error. docs/reference/formats.md gives the defaults for each format.

    Parameters
    ----------
    path : path, list of paths, or object
        A file or folder; or a pandas DataFrame, pynapple TsGroup, SpikeInterface sorting or neo
        container. Give a list of paths for probes that were recorded together on one clock. Their
        units get the property ``probe``, and ids such as ``"probe0/17"``.
    epochs : path, DataFrame or mapping, optional
        A table of label, start and stop (a file, DataFrame, IntervalSet or neo.Epoch), or a mapping
        from each name to its (start, stop) pairs or to a file of such pairs. A file may also be in
        the format of MATLAB (such as buzcode's sleep states), NeuroScope, NWB, NIX or
        NeuroExplorer, and a list of files gives the epochs of them all. These epochs are added to
        any that are stored with the spikes. A relative path is also looked for beside the spikes.
        The default is the ``epochs.csv`` in the folder that `path` names, or beside a file called
        ``spikes``.
    position : path, DataFrame, pynapple series or neo signal, optional
        Anything that `read_position` takes, or the name of a series in the NWB file of the spikes.
        The default is the position in that NWB file, or a ``position.csv`` in the place where
        ``epochs.csv`` is looked for.
    length_unit : str, optional
        The position's unit of length, in place of any that its file states: ``"cm"``, ``"m"``,
        ``"pixels"``, or the size of one pixel, such as ``"0.25 cm"``.
    frame_rate : float, optional
        The camera's rate in Hz, for a position that has frame numbers in place of times. Frame 0 is
        at time zero.
    time_unit : {"s", "ms", "us", "ns", "min"}, optional
        The unit of any times, in spikes, epochs or position, that do not state their own unit. If
        it is left out, such spike times raise an error, and such epochs and positions are read as
        seconds.
    sampling_rate : float, optional
        The rate in Hz, if the spike times are sample numbers.
    format : str, optional
        ``"phy"``, ``"klusters"``, ``"mclust"``, ``"nwb"``, ``"matlab"``, ``"pfc"``, ``"nix"``,
        ``"neuroexplorer"``, ``"plexon"`` or ``"table"``. It is needed only if the format cannot be
        recognised from the names of the files.
    quality : str or list of str, optional
        Keep the units with these quality labels, or ``"all"``. The default is ``"good"`` for Phy,
        Klusters, MClust (also within MATLAB files) and Plexon, and otherwise all but noise.
    variable : str, optional
        The MATLAB variable (such as ``"S"`` or ``"data.spikes"``), NWB units table or
        NIX block to read.
    columns : mapping of role to column name, optional
        Which column holds what, for tables whose headings are not recognised, as in
        ``{"unit": "Cell", "time": "t_spike"}``. Several columns can identify a unit together:
        ``{"unit": ["tetrode", "cluster"]}``. A position has the roles ``position_time``, ``frame``,
        ``x``, ``y``, ``z``, ``speed`` and ``confidence``, and ``point`` chooses among its body
        parts or series.
    axes, bin_width : optional
        For a file that holds a matrix of spike counts: ``"bins,units"`` or ``"units,bins"``, and
        the width of its bins. The first bin begins at time 0. See `Recording.from_counts`.

    See Also
    --------
    read_states : For a binned matrix that is only to be fitted.

    Examples
    --------
    >>> read("data/spikes.csv", epochs="data/epochs.csv").epochs["task"]
    Intervals([(300.0, 600.0)])
    """
    options = ReadOptions(
        time_unit, sampling_rate, variable, columns, length_unit, frame_rate, axes, bin_width
    )
    return read_in_full(path, epochs, position, format, quality, options).recording


def read_in_full(
    source: Any,
    epochs: Any,
    position: Any,
    format: str | None,
    quality: str | Collection[str] | None,
    options: ReadOptions,
) -> Reading:
    """Do as `read`, and keep the record of what was done."""
    paths = given_paths(source)
    names, place = probe_names(paths), side_file_place(paths, epochs, "epochs.csv")
    beside = side_file_place(paths, position, "position.csv")
    is_binned = options.axes is not None or options.bin_width is not None
    if is_binned and format is not None:
        raise InputError(f"{option('format')} does not apply to a matrix of counts. Leave it out.")
    formats = [
        ("counts", read_count_matrix) if is_binned else choose_format(each, format)
        for each in paths or [source]
    ]
    with collected_warnings() as notes:
        # Mistakes in the epochs should not wait for the spikes.
        given = given_epochs(epochs, place, options)
        contents = [
            _spikes(each, reader, options)
            for each, (_, reader) in zip(paths or [source], formats, strict=True)
        ]
        recording = _recording(contents, names, quality)
        name = " and ".join(dict.fromkeys(name for name, _ in formats))
        tracking, position_obeyed = given_position(position, beside, name, recording.span, options)
        obeyed = {*position_obeyed, *(option for each in contents for option in each.obeyed)}
        is_rate_unused = options.sampling_rate is not None and "sampling_rate" not in obeyed
        if is_rate_unused and _count_samples(epochs, place, options):
            obeyed.add("sampling_rate")
        _require_obeyed(options, name, replace(contents[0], obeyed=obeyed), given)
        recording = recording.with_epochs(given.named, options.time_unit)
    recording = replace(
        recording,
        notes=tuple(without_folders(note, paths, epochs, position) for note in notes),
        tracking=tracking,
        name=" & ".join(map(recording_name, paths)) or None,
        scoring=given.scoring,
    )
    return Reading(recording, name)


def _spikes(source: Any, reader: Reader, options: ReadOptions) -> Contents:
    contents = reader(source, options)
    if not contents.trains:
        called = source if isinstance(source, Path) else f"The {type(source).__name__}"
        raise InputError(f"{called} holds no spikes.")
    return contents


def _recording(
    contents: Sequence[Contents], probes: Sequence[str], quality: str | Collection[str] | None
) -> Recording:
    """The units of the wanted quality, of one source or of several probes."""
    if len(contents) == 1:
        return contents[0].recording(quality)
    by_probe = {}
    for probe, each in zip(probes, contents, strict=True):
        try:
            by_probe[probe] = each.recording(quality)
        except InputError as error:
            raise InputError(f"Probe {probe!r}: {error}") from None
    return joined_probes(by_probe)


def _count_samples(epochs: Any, path: Path | None, options: ReadOptions) -> bool:
    """Whether the epochs are sample numbers, and so cannot be read without the rate."""
    try:
        given_epochs(epochs, path, replace(options, sampling_rate=None))
    except InputError:
        return True
    return False


def _require_obeyed(
    options: ReadOptions, format: str, contents: Contents, epochs: GivenEpochs
) -> None:
    """Refuse an option that nothing used, unless it merely says what was done anyway."""
    has_bare_epochs = not all(
        isinstance(each, Intervals) or has_unit(each) for each in epochs.named.values()
    )
    own_ticks = contents.ticks_per_second
    is_used = {
        "time_unit": has_bare_epochs or ticks_per_second(options.time_unit) in (None, 1, own_ticks),
        "sampling_rate": ticks_per_second(sampling_rate=options.sampling_rate) in (None, own_ticks),
        "variable": options.variable is None,
        "columns": not checked_columns(options.columns, SPIKE_ROLES),
    }
    for name, used in is_used.items():
        if not used and name not in contents.obeyed:
            raise InputError(
                f"{option(name)} was given, but neither the format {format!r} nor the epochs "
                f"use it. {_WHY_UNUSED[name]} Leave it out."
            )
    if (roles := checked_columns(options.columns, EPOCH_ROLES)) and not epochs.has_table:
        raise InputError(
            f"{option('columns')} names the {listing(roles)} of a table of epochs, but none was "
            f"read. Give the table with {option('epochs')}, or leave that out."
        )
