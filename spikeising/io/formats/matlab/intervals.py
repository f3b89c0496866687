"""Time intervals in MATLAB files."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from spikeising.io import mat_file
from spikeising.io.mat_file import Variables
from spikeising.spikes.intervals import Intervals


def matlab_intervals(path: Path) -> dict[str, Any]:
    """The intervals of a known convention, in seconds; failing that, any bare starts and stops."""
    variables = mat_file.load_variables(path)
    found: dict[str, Any] = dict(_conventional(variables))
    if not found and (epochs := session_epochs(variables)):
        return epochs
    found = found or {name: each.tolist() for name, each in variables.items() if _is_pairs(each)}
    last_parts = Counter(name.rpartition(".")[2] for name in found)
    return {
        name if last_parts[last := name.rpartition(".")[2]] > 1 else last: each
        for name, each in found.items()
    }


def _conventional(variables: Variables) -> Iterator[tuple[str, Intervals]]:
    for name, value in variables.items():
        parent, _, field = name.rpartition(".")
        if any(part in ("cfg", "detectorinfo", "detectorparams") for part in name.split(".")):
            continue  # settings, which hold intervals of their own
        if parent.endswith(".ints") and _is_pairs(value):  # buzcode's states
            yield name, Intervals(value)
        elif field in ("timestamps", "times") and _is_events(variables, parent, value):
            yield parent, Intervals(value)
        elif field == "tstart" and f"{parent}.tend" in variables:  # the van der Meer laboratory's
            yield parent, Intervals(np.column_stack([value, variables[f"{parent}.tend"]]))


def _is_events(variables: Variables, struct: str, value: Any) -> bool:
    """Whether this is buzcode's struct of events, which have a start and a stop."""
    marks = ("peaks", "detectorinfo", "detectorName", "detectorParms", "duration", "center")
    return _is_pairs(value) and any(f"{struct}.{mark}" in variables for mark in marks)


def _is_pairs(value: Any) -> bool:
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "iuf":
        return False
    is_shaped = value.ndim in (1, 2) and value.shape[-1] == 2
    return is_shaped and bool(np.all(value[..., 0] <= value[..., 1]))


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
