"""Tables, intervals and mappings as JSON that says what they are."""

from collections.abc import Mapping
from dataclasses import asdict, is_dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from spikeising.diagnostics.entropy import Measured
from spikeising.errors import InputError
from spikeising.replay.notes import Caution, Note
from spikeising.replay.parameters import Record
from spikeising.spikes.intervals import Intervals
from spikeising.stats.contrast import Contrast


def tagged(value: Any) -> Any:
    """The value as JSON can hold it. Results and arrays, which get groups, stay as they are."""
    if isinstance(value, Record):
        return _as_json(asdict(value))
    if is_dataclass(value) or isinstance(value, np.ndarray | xr.DataArray | xr.Dataset):
        return value
    return _as_json(value)


def _as_json(value: Any) -> Any:
    if isinstance(value, Note):
        return {"Note": [str(value), value.code]}
    if isinstance(value, Measured | Intervals | Caution):
        return {type(value).__name__: _as_json(list(value))}
    if isinstance(value, Contrast):
        influence = {name: blocks.tolist() for name, blocks in value.influence.items()}
        return {"Contrast": _as_json([value.value, influence])}
    if isinstance(value, pd.DataFrame):
        columns: list[Any] = [value.index, *(column for _, column in value.items())]
        return {"DataFrame": [[c.name, str(c.dtype), _as_json(c.tolist())] for c in columns]}
    if isinstance(value, Mapping):
        return {"dict": _as_json(list(value.items()))}
    if isinstance(value, list | tuple):
        return [_as_json(each) for each in value]
    plain = value.item() if isinstance(value, np.generic) else value
    if not isinstance(plain, str | int | float | None):
        raise InputError(f"{value!r} cannot be saved. Use text or numbers as labels.")
    return plain


def untagged(value: Any) -> Any:
    """The inverse of `tagged`."""
    match value:
        case list():
            return tuple(map(untagged, value))
        case {"Measured": numbers}:
            return Measured(*numbers)
        case {"Note": [words, code]}:
            return Note(words, code)
        case {"Caution": [check, message, units]}:
            return Caution(check, untagged(message), tuple(units))
        case {"Contrast": [number, influence]}:
            return Contrast(number, {k: np.array(v) for k, v in untagged(influence).items()})
        case {"dict": items}:
            return dict(untagged(items))
        case {"Intervals": pairs}:
            return Intervals(pairs)
        case {"DataFrame": columns}:
            index, *series = (
                pd.Series(list(untagged(cells)), dtype=dtype, name=name)
                for name, dtype, cells in columns
            )
            if not series:
                return pd.DataFrame()
            return pd.concat(series, axis="columns").set_axis(pd.Index(index))
    return value
