"""Between a result and a tree of labelled arrays, by the table of `layouts`."""

import json
from typing import Any

import numpy as np
import xarray as xr

from spikeising._arrays import read_only
from spikeising.errors import InputError, listing
from spikeising.inference.settings import plain_data
from spikeising.io.results.layouts import LAYOUTS, all_layouts
from spikeising.io.results.migrations import migrated
from spikeising.spikes.units import as_unit_ids, unit_coords

_ARRAYS = {"ndarray": np.ndarray, "DataArray": xr.DataArray, "Dataset": xr.Dataset}


def encode(item: Any) -> xr.DataTree:
    """A group with its ``kind``. Variables stay variables, results and arrays become groups.

    The rest goes in one JSON attribute, since netCDF's own lose their types.
    """
    if (kind := _kind(item)) is None:
        raise InputError(
            f"Cannot save a {type(item).__name__}. si.save takes a result, such as a "
            f"{listing(LAYOUTS)}, and then a path."
        )
    stored, variables, groups, facts = all_layouts()[kind].store(item), {}, {}, {}
    coords = unit_coords(stored.pop("unit")) if "unit" in stored else {}
    for name, value in stored.items():
        if isinstance(value, xr.Variable):
            variables[name] = value
        elif isinstance(value, tuple(_ARRAYS.values())):
            groups[name] = _encode_array(value)
        elif _kind(value):
            groups[name] = encode(value)
        else:
            facts[name] = plain_data(value)
    attrs = {"facts": json.dumps(facts), "kind": kind}
    return xr.DataTree(xr.Dataset(variables, coords, attrs), groups)


def decode(tree: xr.DataTree, version: int) -> Any:
    """The inverse of `encode`, for any `version` of the format."""
    if tree.attrs["kind"] in _ARRAYS:
        return _decode_array(tree)
    stored = json.loads(tree.attrs["facts"])
    stored |= {name: read_only(each.values, each.dtype) for name, each in tree.data_vars.items()}
    stored |= {name: decode(group, version) for name, group in tree.children.items()}
    if "unit" in tree.coords:
        stored["unit"] = as_unit_ids(tree.dataset["unit"].values)
    kind, stored = migrated(tree.attrs["kind"], stored, version)
    if kind not in (layouts := all_layouts()):
        raise InputError(
            f"The file holds a {kind}, which is not a result of this package. If it is from a "
            "laboratory's own analysis, first import the code that adds that analysis."
        )
    return layouts[kind].restore(stored)


def _kind(item: Any) -> str | None:
    return next((k for k, layout in all_layouts().items() if isinstance(item, layout.type)), None)


def _encode_array(value: Any) -> xr.DataTree:
    dataset = (
        value if isinstance(value, xr.Dataset) else xr.DataArray(value).to_dataset(name="data")
    )
    facts = json.dumps({"name": getattr(value, "name", None), "attrs": dataset.attrs})
    return xr.DataTree(
        dataset.copy().drop_attrs(deep=False).assign_attrs(kind=type(value).__name__, facts=facts)
    )


def _decode_array(group: xr.DataTree) -> Any:
    facts, dataset = (
        json.loads(group.attrs["facts"]),
        group.to_dataset(inherit=False).drop_encoding(),
    )
    if group.attrs["kind"] == "Dataset":
        return dataset.drop_attrs(deep=False).assign_attrs(facts["attrs"])
    array = dataset["data"].rename(facts["name"])
    return read_only(array.values, array.dtype) if group.attrs["kind"] == "ndarray" else array
