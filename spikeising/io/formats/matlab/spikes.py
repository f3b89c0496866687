"""Spike times in MATLAB files: CellExplorer and buzcode structs, and cell arrays."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from spikeising.errors import InputError, listing, option
from spikeising.io import mat_file
from spikeising.io.contents import Contents, ReadOptions, split_by_label
from spikeising.io.files import only_file
from spikeising.io.formats import mclust
from spikeising.io.formats.matlab import cellexplorer, nested
from spikeising.io.formats.matlab.intervals import session_epochs
from spikeising.io.formats.neo_files import read_neo_matlab
from spikeising.io.mat_file import Variables
from spikeising.spikes.columns import bare_name
from spikeising.spikes.times import ticks_per_second
from spikeising.spikes.units import UnitId, as_unit_ids

_LIKELIEST_FILES = (
    r".*\.spikes\.cellinfo\.mat",
    r".*\.cell_metrics\.cellinfo\.mat",
    r"spikes\.mat",
)
_ID_FIELDS = ("UID", "label", "id", "name", "cellID", "cluster_id", "cluID")
_CLOCK_OPTIONS = ("time_unit", "sampling_rate")


def read_matlab(path: Path, options: ReadOptions) -> Contents:
    """Read the file's one set of spike trains, or the one that `variable` names."""
    path = only_file(path, *_LIKELIEST_FILES, mat_file.FILES)
    wanted = options.variable and options.variable.partition("{")[0]
    variables = mat_file.load_variables(path, wanted)
    if "block.segments" in variables and wanted in (None, "block"):
        return replace(read_neo_matlab(path, options), obeyed=["variable"])
    if not wanted and "cell_metrics" in variables and "cell_metrics.spikes.times" not in variables:
        if (beside := cellexplorer.companion(path, ".spikes.cellinfo.mat")) is None:
            raise InputError(
                f"{path} has metrics but no spike times. Put the session's spikes.cellinfo.mat "
                "beside it, and name that."
            )
        path, variables = beside, mat_file.load_variables(beside)
    name = _choose(path, variables, wanted)
    is_nested = nested.holds_unit_structs(variables[name]) or wanted != options.variable
    indices = (options.variable or "").removeprefix(wanted or "")
    structs = nested.unit_structs(path, name + indices) if is_nested else {}
    if nested.is_in_seconds(structs) if structs else _is_in_seconds(variables, name):
        ticks, obeyed = 1.0, ["variable"]
    else:
        ticks, obeyed = _given_ticks(path, name, options), ["variable", *_CLOCK_OPTIONS]
    if structs:
        contents = nested.nested_contents(structs, name, ticks)
        _require_one_session(path, name, contents.properties)
        return replace(contents, obeyed=obeyed)
    return replace(_vectors(path, variables, name, ticks), obeyed=obeyed)


def _vectors(path: Path, variables: Variables, name: str, ticks: float) -> Contents:
    """The units of a cell array of vectors, or of one vector of all spikes."""
    if mat_file.is_grid_of_cells(path, name):
        raise _grid_error(path, name)
    if (labels := _spike_labels(variables, name)) is not None:
        return Contents(dict(split_by_label(labels, variables[name]).items()), ticks)
    cells = variables[name] if isinstance(variables[name], list) else [variables[name]]
    properties = _properties(variables, name, len(cells))
    _require_one_session(path, name, properties)
    ids = _unit_ids(properties, len(cells))
    session = cellexplorer.session_variables(path, variables)
    properties |= cellexplorer.curation(path, session, properties.get("UID"))
    properties |= cellexplorer.places(session, properties)
    default = None
    if all(re.fullmatch(mclust.FILES, str(unit)) for unit in ids):
        properties |= mclust.properties_in_names([str(unit) for unit in ids])
        default = mclust.DEFAULT_QUALITY
    trains = dict(zip(ids, map(np.atleast_1d, cells), strict=True))
    return Contents(trains, ticks, properties, session_epochs(session), default_quality=default)


def _is_in_seconds(variables: Variables, name: str) -> bool:
    """Whether this is the field of a struct whose convention is seconds."""
    parent, _, field = name.rpartition(".")
    if field == "t":  # the van der Meer laboratory's "ts"
        return str(variables.get(f"{parent}.type")) == "ts"
    # A struct that merely happens to be called "spikes" has no UID.
    owner = parent.removesuffix(".spikes")
    return field == "times" and (f"{parent}.UID" in variables or f"{owner}.UID" in variables)


def _is_trains(value: Any) -> bool:
    return isinstance(value, list) and all(map(mat_file.is_vector, value))


def _could_be_times(cells: list[Any]) -> bool:
    """Waveforms and amplitudes go up and down, and an axis is the same for every unit."""
    vectors = [each for each in cells if np.size(each) > 1]
    is_axis = len(vectors) > 1 and all(np.array_equal(each, vectors[0]) for each in vectors)
    return (
        bool(vectors)
        and not is_axis
        and np.mean(np.hstack([v[1:] >= v[:-1] for v in vectors])) > 0.9
    )


def _choose(path: Path, variables: Variables, wanted: str | None) -> str:
    # Loading cannot tell a cell array of one unit from a plain vector.
    if wanted and (_is_trains(variables[wanted]) or mat_file.is_vector(variables[wanted])):
        return wanted
    within = {
        n: v for n, v in variables.items() if f"{n}.".startswith(f"{wanted}." if wanted else "")
    }
    usable = [
        name for name, value in within.items() if _is_trains(value) or mat_file.is_vector(value)
    ]
    found = [name for name in usable if _is_in_seconds(variables, name)] or [
        name
        for name, value in within.items()
        if nested.holds_unit_structs(value) or (_is_trains(value) and _could_be_times(value))
    ]
    if len(found) > 1:
        raise InputError(
            f"{path} could hold spikes in {listing(found)}. Choose with {option('variable')}."
        )
    if found:
        return found[0]
    for name, value in within.items():
        if isinstance(value, list) and value and all(map(_is_trains, value)):
            raise _grid_error(path, name)
    axes = f"{option('axes')} and {option('bin_width')}"
    raise InputError(
        f"{path} has no cell array with a vector of spike times per unit; it has "
        f"{listing(within)}. Name the times with {option('variable')}. For a matrix of unit and "
        f"time, save it as a table; if it is already binned, give its {axes}."
    )


def _grid_error(path: Path, name: str) -> InputError:
    return InputError(
        f"In {path}, {name!r} has cells in rows and columns or within cells, perhaps units by "
        "trials. Save one vector per unit, with all its times on one clock."
    )


def _given_ticks(path: Path, name: str, options: ReadOptions) -> float:
    ticks = ticks_per_second(options.time_unit, options.sampling_rate)
    if ticks is None:
        raise InputError(
            f"The times in {name!r} of {path} have no time unit. "
            f"Give {option('time_unit')} or {option('sampling_rate')}."
        )
    return ticks


def _spike_labels(variables: Variables, name: str) -> Any:
    """For one vector of all spikes, such as ``sp.st``, the unit of each, such as ``sp.clu``."""
    times, parent = variables[name], name.rpartition(".")[0]
    for other, labels in variables.items():
        owner, _, field = other.rpartition(".")
        is_named = bare_name(field) in ("clu", "cluster", "clusters", "spikeclusters", "unit", "id")
        is_alike = all(isinstance(each, np.ndarray) for each in (times, labels))
        if owner == parent and is_named and is_alike and labels.shape == times.shape:
            return np.array([*map(int, labels)]) if np.all(labels % 1 == 0) else None
    return None


def _require_one_session(path: Path, name: str, properties: Mapping[str, Any]) -> None:
    for field, values in properties.items():
        is_part = bare_name(field) in ("trial", "session", "batch") and len(set(values)) > 1
        if is_part or (field == "UID" and len(set(values)) < len(values)):
            raise InputError(
                f"In {path}, {field!r} shows that {name!r} spans several trials or sessions, each "
                "with its own clock. Save one session, with one vector per unit."
            )


def _properties(variables: Variables, name: str, n_units: int) -> dict[str, Any]:
    """The fields beside the times; in ``cell_metrics``, those beside the struct ``spikes``."""
    parent, _, field = name.rpartition(".")
    fields = {**variables.get(parent.removesuffix(".spikes"), {}), **variables.get(parent, {})}
    fields.pop(field, None)
    return mat_file.columns(fields, n_units)


def _unit_ids(properties: dict[str, Any], n_units: int) -> tuple[UnitId, ...]:
    for field in _ID_FIELDS:
        try:
            return as_unit_ids(properties[field])
        except (KeyError, InputError):
            continue
    return tuple(range(1, n_units + 1))  # as MATLAB counts
