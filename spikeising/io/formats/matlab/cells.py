"""MATLAB's cells within cells of structs, as in ``spikes{day}{epoch}{tetrode}{unit}``.

Loading by pymatreader drops every level that has one cell, so these are loaded level by level.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from scipy.io import loadmat

from spikeising.errors import InputError
from spikeising.io.files import parsing
from spikeising.io.mat_file import is_grid

Index = tuple[int, ...]
Struct = Mapping[str, Any]


def holds_structs(value: Any) -> bool:
    """Whether a variable, as pymatreader loads it, is or holds a struct."""
    if isinstance(value, np.ndarray) and value.dtype == object:
        value = list(value.flat)
    # A reference is to cells that pymatreader has left unopened.
    is_struct = isinstance(value, Mapping | h5py.Reference)
    return is_struct or (isinstance(value, list) and any(map(holds_structs, value)))


def load_structs(path: Path, variable: str) -> dict[Index, Struct]:
    """Each struct under a dotted name, by the indices of its cells and its place in its array."""
    name, *fields = variable.split(".")
    with parsing(path, "a MATLAB file"):
        if h5py.is_hdf5(path):
            with h5py.File(path, "r") as file:
                value = _from_hdf5(file[name])
        else:
            value = loadmat(path, variable_names=[name])[name]
        for field in fields:
            value = value[field].item()
        return dict(_structs(value, ()))


def by_day(path: Path, name: str, fields: set[str]) -> dict[str, list[Struct]]:
    """The structs with these fields in ``name{day}{epoch}...``, under names such as "pos{3}".

    If only one day has any, or the cells are only one level deep, they are under `name` itself.
    """
    days = defaultdict(list)
    try:
        structs = load_structs(path, name)
    except CellGridError:  # no laboratory's convention, so some other variable of the file
        return {}
    for index, struct in structs.items():
        if fields <= struct.keys():
            days[f"{name}{{{index[0]}}}" if len(index) > 2 else name].append(struct)
    return {name: next(iter(days.values()))} if len(days) == 1 else dict(days)


class CellGridError(InputError):
    """Cells in rows and columns, whose meaning cannot be told."""


def _structs(value: Any, index: Index) -> Iterator[tuple[Index, Struct]]:
    """Each struct, by the indices of its cells and then its place in its struct array."""
    if value.dtype.names or value.dtype == object:
        if is_grid(value.shape):
            raise CellGridError(
                "The cells are in rows and columns, perhaps units by trials. Save one struct per "
                "unit, with all its times on one clock."
            )
        for k, item in enumerate(value.ravel(), 1):
            if value.dtype.names:
                yield (*index, k), {name: item[name] for name in value.dtype.names}
            else:
                yield from _structs(np.asarray(item), (*index, k))


def _from_hdf5(node: Any) -> Any:
    """A variable of version 7.3, as SciPy gives those of version 5."""
    if isinstance(node, h5py.Group):
        fields = {name: _from_hdf5(each) for name, each in node.items()}
        # In a struct array, each field lists its values and has no class of its own.
        is_array = not any("MATLAB_class" in each.attrs for each in node.values())
        shape = next((each.shape for each in fields.values() if is_array), (1,))
        structs = np.empty(shape, [(name, object) for name in fields])
        for name, values in fields.items():
            for k in np.ndindex(shape):
                structs[name][k] = values[k] if is_array else values
        return structs
    if "MATLAB_empty" in node.attrs:
        return np.zeros(0)
    if node.attrs.get("MATLAB_class") == b"char":
        return np.array("".join(map(chr, node[()].ravel())))
    values = node[()].T
    if values.dtype == object:
        for k in np.ndindex(values.shape):
            values[k] = _from_hdf5(node.file[values[k]])
    return values
