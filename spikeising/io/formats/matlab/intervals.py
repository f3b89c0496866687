"""Time intervals in MATLAB files."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from spikeising.errors import InputError, listing, warn
from spikeising.io import mat_file
from spikeising.io.files import parsing
from spikeising.io.formats.matlab import cells
from spikeising.io.mat_file import Variables
from spikeising.spikes.behaviour.sleep import sleep_state_called
from spikeising.spikes.intervals import Intervals

# Structs of settings hold pairs of numbers too, such as a filter's band.
_SETTINGS = re.compile(r"(^|\.)(cfg|detector\w*|processinginfo)(\.|$)", re.IGNORECASE)


def matlab_intervals(path: Path) -> dict[str, Any]:
    """The intervals of a known convention, in seconds; failing that, any bare starts and stops."""
    variables = {
        name: value
        for name, value in mat_file.load_variables(path).items()
        if not _SETTINGS.search(name.rpartition(".")[0])
    }
    with parsing(path, "a MATLAB file whose intervals are arrays of numbers"):
        found = _checked(path, [*_conventional(variables), *_in_cells(path, variables)])
        if not found and (epochs := session_epochs(variables)):
            return epochs
        if not found:  # these state no time unit, and so stay bare numbers
            bare = dict(_bare(variables, path.stem))
            found = {name: bare[name].tolist() for name in _checked(path, bare.items())}
    last_parts = Counter(name.rpartition(".")[2] for name in found)
    return {
        name if last_parts[last := name.rpartition(".")[2]] > 1 else last: each
        for name, each in found.items()
    }


def _checked(path: Path, candidates: Iterable[tuple[str, Any]]) -> dict[str, Intervals]:
    """The variables that are valid intervals.

    A bad one among others is left out, since it may not be wanted. Sleep scoring is always wanted.
    """
    found, errors = {}, {}
    for name, bounds in candidates:
        try:
            found[name] = Intervals(bounds)
        except InputError as error:
            errors[name] = error
    for name, problem in errors.items():
        if not found or sleep_state_called(name.rpartition(".")[2]):
            raise InputError(f"{path}, {name!r}: {problem}")
        warn(f"Left out {name!r} of {path.name}. {problem}")
    return found


def _conventional(variables: Variables) -> Iterator[tuple[str, Any]]:
    for name, value in variables.items():
        parent, _, field = name.rpartition(".")
        if parent.endswith(".ints"):  # buzcode's states
            yield name, value
        elif field in ("timestamps", "times") and _is_events(variables.get(parent, {}), value):
            yield parent, _unflagged(parent, np.reshape(value, (-1, 2)), variables[parent])
        elif field == "tstart" and f"{parent}.tend" in variables:  # the van der Meer laboratory's
            yield parent, _paired(value, variables[f"{parent}.tend"])


def _paired(starts: Any, stops: Any) -> list[tuple[Any, Any]]:
    return list(zip_longest(np.ravel(starts), np.ravel(stops)))


def _unflagged(name: str, bounds: Any, struct: Mapping[str, Any]) -> Any:
    """The events without those that were rejected in NeuroScope2, which counts them from 1."""
    flagged = np.ravel(struct.get("flagged", ()))
    if len(flagged) == len(bounds) > 1 and np.isin(flagged, (0, 1)).all():
        return bounds[flagged == 0]
    if not np.isin(flagged, np.arange(len(bounds)) + 1).all():
        raise InputError(
            f"{name}.flagged lists events that are not among the {len(bounds):,} of {name}, so it "
            "is from another detection. Correct or remove that field."
        )
    return np.delete(bounds, flagged.astype(int) - 1, axis=0)


def _in_cells(path: Path, variables: Variables) -> Iterator[tuple[str, Any]]:
    """The Frank laboratory's ``ripples{day}{epoch}{tetrode}``: the time on any of the tetrodes."""
    for name, value in variables.items():
        is_plain = isinstance(value, Mapping) and not isinstance(value.get("starttime"), list)
        if "." in name or is_plain or not cells.holds_structs(value):
            continue
        days = cells.by_day(path, name, {"starttime", "endtime"})
        if len(days) > 1:
            raise InputError(
                f"{path} holds several days, {listing(days)}, each on its own clock. Save the day "
                "of these spikes in a file of its own."
            )
        for structs in days.values():
            pairs = [pair for s in structs for pair in _paired(s["starttime"], s["endtime"])]
            if all(mat_file.is_vector(start) for start, _ in pairs):  # not times of day, as text
                yield name, pairs


def _bare(variables: Variables, file_name: str) -> Iterator[tuple[str, Any]]:
    """Matrices with a start and a stop in each row, and vectors named as starts and as stops."""
    for name, value in variables.items():
        if _is_pairs(value):
            yield name, value
        elif (bounds := _around_peaks(value)) is not None:
            yield name, bounds
        elif stem := re.fullmatch(r"(?i)(.*?)_?starts?(_?times?)?", name):
            pattern = rf"(?i){re.escape(stem[1])}_?(stop|end)s?(_?times?)?"
            # Two lone numbers are more often settings than an epoch.
            is_list = mat_file.is_vector(value) and (np.size(value) > 1 or stem[1].endswith("."))
            for stops in (each for k, each in variables.items() if re.fullmatch(pattern, k)):
                if is_list and mat_file.is_vector(stops):
                    yield stem[1].rstrip(".") or file_name, np.array(_paired(value, stops), float)


def _around_peaks(value: Any) -> Any:
    """The starts and stops of FMAToolbox's events, whose rows begin with start, peak and stop."""
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "iuf" or value.ndim != 2:
        return None
    if value.shape[1] < 3 or len(value) < 2:
        return None
    starts, stops = value[:, 0], value[:, 1:3].max(axis=1)  # some put the peak last
    # Unlike the rows of any other ascending matrix, events hardly ever reach into the next.
    is_event = (starts <= value[:, 1:3].min(axis=1)).all() and np.all(np.diff(starts) >= 0)
    are_apart = np.mean(stops[:-1] <= starts[1:]) > 0.9
    return np.column_stack([starts, stops]) if is_event and are_apart else None


def _is_events(struct: Mapping[str, Any], times: Any) -> bool:
    """Whether this is buzcode's struct of events, with a start and a stop each, or with none."""
    marks = ("peaks", "detector", "center", "flagged")
    is_marked = any(name.lower().startswith(marks) for name in struct)
    return is_marked and (np.size(times) == 0 or np.shape(times)[-1:] == (2,))


def _is_pairs(value: Any) -> bool:
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "iuf":
        return False
    if value.ndim not in (1, 2) or value.shape[-1] != 2:
        return False
    # One reversed row among many is a mistake to be named, and no sign of another kind of matrix.
    return bool(np.mean(value[..., 0] <= value[..., 1]) >= 0.5)


def session_epochs(variables: Variables) -> dict[str, Intervals]:
    """CellExplorer's epochs, from the session or else from the metrics."""
    struct = variables.get("session.epochs", variables.get("cell_metrics.general.epochs"))
    pairs = defaultdict(list)
    for number, epoch in enumerate(_elements(struct), 1):
        bounds = [mat_file.plain(epoch.get(key)) for key in ("startTime", "stopTime")]
        if all(isinstance(each, int | float) and np.isfinite(each) for each in bounds):
            pairs[str(mat_file.plain(epoch.get("name")) or number)].append(bounds)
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
