"""Saving and loading results as netCDF."""

import os
from pathlib import Path
from typing import Any

import xarray as xr

from spikeising._version import __version__
from spikeising.errors import InputError
from spikeising.io.atomic import replacing
from spikeising.io.codecs import decode, encode

FORMAT_VERSION = 2
_COMPRESS_FROM_BYTES = 4096


def save(item: Any, path: str | os.PathLike[str]) -> None:
    """Write any of the package's results, or a model, recording or states, to a netCDF file.

    The file appears whole or not at all, and replaces any that has its name.

    Examples
    --------
    >>> import spikeising as si, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(si.IsingModel([0.5], [[0]]), f"{folder}/model.nc")
    ...     load(f"{folder}/model.nc").h
    array([0.5])
    """
    tree = encode(item)
    tree.attrs |= {"spikeising_format": FORMAT_VERSION, "spikeising_version": __version__}
    for node in tree.subtree:
        for variable in node.data_vars.values():
            if variable.dtype.kind in "bif" and variable.nbytes >= _COMPRESS_FROM_BYTES:
                variable.encoding.update(zlib=True, shuffle=True, complevel=3)
    with replacing(Path(path).expanduser()) as temporary:
        tree.to_netcdf(temporary, engine="h5netcdf")


def load(path: str | os.PathLike[str]) -> Any:
    """Read what `save` wrote, in this release or any earlier one. No code in the file is run."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"{path} is not a file. Name a .nc file, such as a folder's result.nc.")
    try:
        with xr.open_datatree(path, engine="h5netcdf", phony_dims="sort") as tree:
            _require_known_format(path, tree)
            return decode(tree.load())
    except (InputError, PermissionError):
        raise
    except (OSError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"{path} is damaged, cut short or not a spikeising result ({error}). "
            "For spike data use si.read."
        ) from error


def _require_known_format(path: Path, tree: xr.DataTree) -> None:
    version = tree.attrs.get("spikeising_format")
    if version is None:
        raise InputError(f"{path} was not written by si.save. For spike data use si.read.")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, from spikeising "
            f"{tree.attrs.get('spikeising_version')}, and this release reads up to version "
            f"{FORMAT_VERSION}. Upgrade spikeising."
        )
