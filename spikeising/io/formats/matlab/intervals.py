"""Time intervals in MATLAB files."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from spikeising.errors import InputError
from spikeising.io import mat_file
from spikeising.io.mat_file import Variables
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
    found: dict[str, Any] = {}
    for name, bounds in _conventional(variables):
        try:
            found[name] = Intervals(bounds)
        except InputError as error:
            raise InputError(f"{path}, {name!r}: {error}") from None
    if not found and (epochs := session_epochs(variables)):
        return epochs
    found = found or {name: each.tolist() for name, each in variables.items() if _is_pairs(each)}
    last_parts = Counter(name.rpartition(".")[2] for name in found)
    return {
        name if last_parts[last := name.rpartition(".")[2]] > 1 else last: each
        for name, each in found.items()
    }


def _conventional(variables: Variables) -> Iterator[tuple[str, Any]]:
    for name, value in variables.items():
        parent, _, field = name.rpartition(".")
        if parent.endswith(".ints"):  # buzcode's states
            yield name, value
        elif field in ("timestamps", "times") and _is_events(variables.get(parent, {}), value):
            yield parent, value
        elif field == "tstart" and f"{parent}.tend" in variables:  # the van der Meer laboratory's
            yield parent, list(zip_longest(*map(np.ravel, (value, variables[f"{parent}.tend"]))))


def _is_events(struct: Mapping[str, Any], times: Any) -> bool:
    """Whether this is buzcode's struct of events, with a start and a stop each, or with none."""
    is_marked = any(name.lower().startswith(("peaks", "detector", "center")) for name in struct)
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
