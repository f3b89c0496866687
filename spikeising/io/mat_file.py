"""The variables of a MATLAB file, version 5 or 7.3."""

import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from spikeising.errors import InputError, listing
from spikeising.io.files import parsing
from spikeising.io.properties import scalar_columns

FILES = r".*\.mat"

Variables = Mapping[str, Any]


def load_variables(path: Path, wanted: str | None = None) -> dict[str, Any]:
    """Variables and the fields of structs, by dotted name. With `wanted`, only around that one."""
    from pymatreader import read_mat

    with parsing(path, "a MATLAB file"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about objects and strings, which are not used
        variables = dict(_walk(read_mat(str(path), wanted and [wanted.partition(".")[0]])))
    if wanted and wanted not in variables:
        names = variables or load_variables(path)
        raise InputError(f"{path} has no variable {wanted!r}. It has {listing(names, 20)}.")
    return variables


def _walk(struct: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name in sorted(struct):
        if not name.startswith(("__", "#")):
            yield prefix + name, struct[name]
            if isinstance(struct[name], Mapping):
                yield from _walk(struct[name], f"{prefix}{name}.")


def is_vector(value: Any) -> bool:
    """Whether a value is a number, or a row or column of them."""
    is_array = isinstance(value, np.ndarray | np.number | int | float)
    return is_array and np.ndim(value) <= 1 and np.asarray(value).dtype.kind in "iuf"


def plain(cell: Any) -> Any:
    """Empty text loads as an empty array, or from version 7.3 as two null characters."""
    if isinstance(cell, str):
        return cell.strip("\0") or None
    return None if isinstance(cell, np.ndarray) and cell.size == 0 else cell


def columns(struct: Mapping[str, Any], n_units: int) -> dict[str, Any]:
    """The fields of a struct that hold one value for each unit."""
    found = {}
    for name in sorted(struct):
        value = [struct[name]] if n_units == 1 else struct[name]
        found[name] = [plain(cell) for cell in value] if isinstance(value, list) else value
    return scalar_columns(found, n_units)


def is_grid_of_cells(path: Path, name: str) -> bool:
    """Whether a cell array of version 7.3 has several rows and columns, which loading flattens."""
    if not h5py.is_hdf5(path):
        return False
    with h5py.File(path, "r") as file:
        shape = getattr(file.get(name.replace(".", "/")), "shape", ())
    return is_grid(shape)


def is_grid(shape: tuple[int, ...]) -> bool:
    """Whether an array of this shape is more than one row or one column."""
    return sum(length > 1 for length in shape) > 1
