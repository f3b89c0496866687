"""The layout of results that are plain records: field by field, under the fields' own names.

The names are therefore part of the file format.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from spikeising._arrays import read_only
from spikeising.errors import InputError
from spikeising.models.annealing import Measured
from spikeising.spikes.intervals import Intervals


def encode_record(item: Any, encode: Callable[[Any], xr.DataTree]) -> xr.DataTree:
    """Arrays, and results within results, become groups. The rest is JSON."""
    facts, groups = {}, {}
    for field in fields(item):
        value = getattr(item, field.name)
        if is_dataclass(value):
            groups[field.name] = encode(value)
        elif isinstance(value, np.ndarray | xr.DataArray | xr.Dataset):
            groups[field.name] = _encode_array(value)
        else:
            facts[field.name] = _to_json(value)
    return xr.DataTree(xr.Dataset(attrs={"facts": json.dumps(facts)}), groups)


def decode_record(cls: type, tree: xr.DataTree, decode: Callable[[xr.DataTree], Any]) -> Any:
    """The inverse of `encode_record`."""
    values = {name: _from_json(each) for name, each in json.loads(tree.attrs["facts"]).items()}
    for name, group in tree.children.items():
        is_array = group.attrs["kind"] in ("ndarray", "DataArray", "Dataset")
        values[name] = _decode_array(group) if is_array else decode(group)
    return cls(**values)


def _encode_array(value: Any) -> xr.DataTree:
    dataset = (
        value if isinstance(value, xr.Dataset) else xr.DataArray(value).to_dataset(name="data")
    )
    facts = json.dumps({"name": getattr(value, "name", None), "attrs": dataset.attrs})
    return xr.DataTree(
        dataset.copy().drop_attrs(deep=False).assign_attrs(kind=type(value).__name__, facts=facts)
    )


def _decode_array(group: xr.DataTree) -> Any:
    facts, dataset = json.loads(group.attrs["facts"]), group.to_dataset().drop_encoding()
    if group.attrs["kind"] == "Dataset":
        return dataset.drop_attrs(deep=False).assign_attrs(facts["attrs"])
    array = dataset["data"].rename(facts["name"])
    return read_only(array.values, array.dtype) if group.attrs["kind"] == "ndarray" else array


def _to_json(value: Any) -> Any:
    if isinstance(value, Measured | Intervals):
        return {type(value).__name__: _to_json(list(value))}
    if isinstance(value, pd.DataFrame):
        columns: list[Any] = [value.index, *(column for _, column in value.items())]
        return {"DataFrame": [[c.name, str(c.dtype), _to_json(c.tolist())] for c in columns]}
    if isinstance(value, Mapping):
        return {"dict": _to_json(list(value.items()))}
    if isinstance(value, list | tuple):
        return [_to_json(each) for each in value]
    plain = value.item() if isinstance(value, np.generic) else value
    if not isinstance(plain, str | int | float | None):
        raise InputError(f"{value!r} cannot be saved. Use text or numbers as labels.")
    return plain


def _from_json(value: Any) -> Any:
    match value:
        case list():
            return tuple(map(_from_json, value))
        case {"Measured": numbers}:
            return Measured(*numbers)
        case {"dict": items}:
            return dict(_from_json(items))
        case {"Intervals": pairs}:
            return Intervals(pairs)
        case {"DataFrame": columns}:
            index, *series = (
                pd.Series(list(_from_json(cells)), dtype=dtype, name=name)
                for name, dtype, cells in columns
            )
            return pd.concat(series, axis="columns").set_axis(pd.Index(index))
    return value
