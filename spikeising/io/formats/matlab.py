"""Spike times in MATLAB files: CellExplorer and buzcode structs, and cell arrays."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from spikeising.errors import InputError, listing, warn
from spikeising.io import mat_file
from spikeising.io.contents import Contents, ReadOptions, split_by_label
from spikeising.io.files import files_like, only_file
from spikeising.io.formats import mclust
from spikeising.io.formats.neo_files import read_neo_matlab
from spikeising.io.properties import bare_name, scalar_columns
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.times import ticks_per_second
from spikeising.spikes.units import UnitId, as_unit_ids

_LIKELIEST_FILES = (
    r".*\.spikes\.cellinfo\.mat",
    r".*\.cell_metrics\.cellinfo\.mat",
    r"spikes\.mat",
)
_ID_FIELDS = ("UID", "label", "id", "name", "cellID", "cluster_id", "cluID")
_NOISE_TAGS = ("cell_metrics.tags.Noise", "cell_metrics.tags.Bad")

Variables = Mapping[str, Any]


def read_matlab(path: Path, options: ReadOptions) -> Contents:
    """Read the file's one set of spike trains, or the one that `variable` names."""
    path = only_file(path, *_LIKELIEST_FILES, mat_file.FILES)
    variables = mat_file.load_variables(path, options.variable)
    if "block.segments" in variables and options.variable in (None, "block"):
        return read_neo_matlab(path, options)
    name = _choose(path, variables, options.variable)
    if mat_file.is_grid_of_cells(path, name):
        raise _grid_error(path, name)
    ticks = _ticks_per_second(path, variables, name, options)
    if (labels := _spike_labels(variables, name)) is not None:
        return Contents(dict(split_by_label(labels, variables[name]).items()), ticks)
    cells = variables[name] if isinstance(variables[name], list) else [variables[name]]
    trains = [np.atleast_1d(cell) for cell in cells]

    properties = _properties(variables, name, len(trains))
    _require_one_session(path, name, properties)
    ids = _unit_ids(properties, len(trains))
    if noise := [variables[tag] for tag in _NOISE_TAGS if _is_vector(variables.get(tag))]:
        is_noise = np.isin(np.arange(len(ids)) + 1, np.hstack(noise))
        properties["quality"] = np.where(is_noise, "noise", "good").tolist()
    if all(re.fullmatch(mclust.FILES, str(unit)) for unit in ids):
        properties |= mclust.properties_in_names([str(unit) for unit in ids])
    return Contents(
        dict(zip(ids, trains, strict=True)),
        ticks,
        properties,
        _epochs(path, variables),
    )


def _is_in_seconds(variables: Variables, name: str) -> bool:
    """Whether this is the field of a struct whose convention is seconds."""
    parent, _, field = name.rpartition(".")
    if field == "t":  # the van der Meer laboratory's "ts"
        return str(variables.get(f"{parent}.type")) == "ts"
    # A struct that merely happens to be called "spikes" has no UID.
    owner = parent.removesuffix(".spikes")
    return field == "times" and (f"{parent}.UID" in variables or f"{owner}.UID" in variables)


def _is_vector(value: Any) -> bool:
    is_array = isinstance(value, np.ndarray | np.number | int | float)
    return is_array and np.ndim(value) <= 1 and np.asarray(value).dtype.kind in "iuf"


def _is_trains(value: Any) -> bool:
    return isinstance(value, list) and all(map(_is_vector, value))


def _choose(path: Path, variables: Variables, wanted: str | None) -> str:
    # Loading cannot tell a cell array of one unit from a plain vector.
    if wanted and (_is_trains(variables[wanted]) or _is_vector(variables[wanted])):
        return wanted
    within = {
        n: v for n, v in variables.items() if f"{n}.".startswith(f"{wanted}." if wanted else "")
    }
    usable = [name for name, value in within.items() if _is_trains(value) or _is_vector(value)]
    found = [name for name in usable if _is_in_seconds(variables, name)] or [
        name for name in usable if _is_trains(within[name]) and any(map(np.ndim, within[name]))
    ]
    if len(found) > 1:
        raise InputError(f"{path} could hold spikes in {listing(found)}. Choose with variable=.")
    if found:
        return found[0]
    for name, value in within.items():
        if isinstance(value, list) and value and all(map(_is_trains, value)):
            raise _grid_error(path, name)
    raise InputError(
        f"{path} has no cell array with a vector of spike times per unit; it has "
        f"{listing(within)}. Name a vector of times with variable=. For a matrix of unit and "
        "time, save it as a table; if it is already binned, give its axes= to si.read_states."
    )


def _grid_error(path: Path, name: str) -> InputError:
    return InputError(
        f"In {path}, {name!r} has cells in rows and columns or within cells, perhaps units by "
        "trials. Save one vector per unit, with all its times on one clock."
    )


def _ticks_per_second(path: Path, variables: Variables, name: str, options: ReadOptions) -> float:
    ticks = ticks_per_second(options.time_unit, options.sampling_rate)
    if _is_in_seconds(variables, name):
        if ticks not in (None, 1):
            warn(
                f"By its convention, {name!r} of {path} was read in seconds, not the unit you gave."
            )
        return 1.0
    if ticks is None:
        raise InputError(
            f"The times in {name!r} of {path} have no time unit. Give time_unit= or sampling_rate=."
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


def _require_one_session(path: Path, name: str, properties: dict[str, Any]) -> None:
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
    columns = {}
    for key in sorted(fields):
        value = [fields[key]] if n_units == 1 else fields[key]
        columns[key] = [_plain(cell) for cell in value] if isinstance(value, list) else value
    return scalar_columns(columns, n_units)


def _plain(cell: Any) -> Any:
    """Empty text loads as an empty array, or from version 7.3 as two null characters."""
    if isinstance(cell, str):
        return cell.strip("\0") or None
    return None if isinstance(cell, np.ndarray) and cell.size == 0 else cell


def _unit_ids(properties: dict[str, Any], n_units: int) -> tuple[UnitId, ...]:
    for field in _ID_FIELDS:
        try:
            return as_unit_ids(properties[field])
        except (KeyError, InputError):
            continue
    return tuple(range(1, n_units + 1))  # as MATLAB counts


def _epochs(path: Path, variables: Variables) -> dict[str, Intervals]:
    """CellExplorer's epochs, from the metrics or from the session file beside them."""
    struct = variables.get("cell_metrics.general.epochs")
    if path.name.lower().endswith(".cellinfo.mat"):
        session = re.escape(path.name.rsplit(".", 3)[0]) + r"\.session\.mat"
        for file in files_like(path.parent, session):
            struct = mat_file.load_variables(file).get("session.epochs", struct)
    pairs = defaultdict(list)
    for number, epoch in enumerate(_elements(struct), 1):
        bounds = [_plain(epoch.get(key)) for key in ("startTime", "stopTime")]
        if all(isinstance(each, int | float) and np.isfinite(each) for each in bounds):
            pairs[str(_plain(epoch.get("name")) or number)].append(bounds)
    return {name: Intervals(each) for name, each in pairs.items()}


def _elements(struct: Any) -> Iterator[Mapping[str, Any]]:
    """The elements of a cell array of structs, a struct array or a single struct."""
    if isinstance(struct, list):
        yield from (each for each in struct if isinstance(each, Mapping))
    elif isinstance(struct, Mapping) and isinstance(struct.get("startTime"), list):
        yield from (
            dict(zip(struct, row, strict=True)) for row in zip(*struct.values(), strict=True)
        )
    elif isinstance(struct, Mapping):
        yield struct
