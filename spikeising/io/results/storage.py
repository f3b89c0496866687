"""Saving and loading results as netCDF."""

import io
import os
from pathlib import Path
from typing import Any

import h5netcdf  # type: ignore[import-untyped]
import xarray as xr

from spikeising._ownership import write_sealed
from spikeising._seal import seal_of, sealed
from spikeising._version import __version__
from spikeising.errors import InputError
from spikeising.io.results.serialiser import decode, encode

FORMAT_VERSION = 14
_FIRST_SEALED_FORMAT = 3
_COMPRESS_FROM_BYTES = 4096


def save(item: Any, path: str | os.PathLike[str]) -> None:
    """Write any of the package's results, or a model, recording or states, to a netCDF file.

    The file appears whole or not at all. It replaces an earlier result of the same kind, such as
    a fit by a fit, but no other file.

    Examples
    --------
    >>> import spikeising as si, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(si.IsingModel([0.5], [[0]]), f"{folder}/model.nc")
    ...     load(f"{folder}/model.nc").h
    array([0.5])
    """
    write_sealed(Path(path).expanduser(), as_netcdf(item))


def as_netcdf(item: Any) -> bytes:
    """The content of the file that `save` writes."""
    tree = encode(item)
    tree.attrs |= {"spikeising_format": FORMAT_VERSION, "spikeising_version": __version__}
    for node in tree.subtree:
        for variable in node.data_vars.values():
            if variable.dtype.kind in "bif" and variable.nbytes >= _COMPRESS_FROM_BYTES:
                variable.encoding.update(zlib=True, shuffle=True, complevel=3)
    # In memory, to_netcdf fails wherever a dask client is at hand.
    with h5netcdf.File(content := io.BytesIO(), "w", decode_vlen_strings=True) as file:
        for node in tree.subtree:
            store = xr.backends.H5NetCDFStore(file, group=node.path, mode="w")
            node.to_dataset(inherit=False).dump_to_store(store)
    return sealed(content.getbuffer())


def load(path: str | os.PathLike[str]) -> Any:
    """Read what `save` wrote, in this release or any earlier one. No code in the file is run."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"{path} is not a file. Name a .nc file, such as a folder's result.nc.")
    if (seal := seal_of(path)) == "broken":
        raise _changed(path)
    try:
        # Given a path, HDF5 would lock the file, which some clusters' file systems refuse.
        with (
            path.open("rb") as file,
            xr.open_datatree(file, engine="h5netcdf", phony_dims="sort") as tree,
        ):
            _require_known_format(path, tree)
            if seal == "absent" and tree.attrs["spikeising_format"] >= _FIRST_SEALED_FORMAT:
                raise _changed(path)
            return decode(tree.load(), int(tree.attrs["spikeising_format"]))
    except (InputError, PermissionError):
        raise
    except (OSError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"{path} is damaged, cut short or not a spikeising result ({error}). "
            "For spike data use si.read."
        ) from error


def _changed(path: Path) -> InputError:
    return InputError(
        f"{path} is damaged, or was changed after it was saved: it does not match its checksum. "
        "Restore it from a backup, or move it away and run the analysis again."
    )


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
