"""The variables of a MATLAB file, version 5 or 7.3."""

import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import h5py

from spikeising.errors import InputError, listing
from spikeising.io.files import parsing

FILES = r".*\.mat"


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


def is_grid_of_cells(path: Path, name: str) -> bool:
    """Whether a cell array of version 7.3 has several rows and columns, which loading flattens."""
    if not h5py.is_hdf5(path):
        return False
    with h5py.File(path, "r") as file:
        shape = getattr(file.get(name.replace(".", "/")), "shape", ())
    return sum(length > 1 for length in shape) > 1
