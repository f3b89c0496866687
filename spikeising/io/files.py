"""Finding and opening other people's files."""

import importlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spikeising._locks import HDF5_LOCKING
from spikeising.errors import InputError, listing
from spikeising.io.contents import natural_order

# What sorters and people call the file or folder in every session.
_GENERIC_NAME = (
    r"(sorted|sorter|kilosort\d*|ks\d*|phy|sorting|spikes?|units?)[ _-]?(output|times|data)?"
)


def existing_path(given: str | os.PathLike[str]) -> Path:
    """The path, which must exist."""
    path = Path(given).expanduser()
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    return path


def recording_name(path: Path) -> str:
    """The last part of a path, after its folder if that part says nothing of the session.

    Reports are shared, so they hold no more of it, and never the name of the home folder.

    Examples
    --------
    >>> recording_name(Path("rat1/day2.nwb")), recording_name(Path("rat1/day2/Spikes.mat"))
    ('day2.nwb', 'day2/Spikes.mat')
    """
    path = Path(os.path.normpath(path.absolute()))
    is_generic = re.fullmatch(_GENERIC_NAME, path.stem, re.IGNORECASE)
    is_at_home = str(path.parent) == os.path.expanduser("~")  # noqa: PTH111 (pathlib's can raise)
    return Path(path.parent.name if is_generic and not is_at_home else "", path.name).as_posix()


def files_like(path: Path, pattern: str) -> list[Path]:
    """The files that `path` holds or is, whose whole names match `pattern` in any letter case."""
    found = [
        file
        for file in (path.iterdir() if path.is_dir() else [path])
        # macOS leaves hidden companions such as "._TT1_1.t" on shared drives.
        if re.fullmatch(pattern, file.name, re.IGNORECASE) and not file.name.startswith(".")
    ]
    return sorted(found, key=lambda file: natural_order(file.name))


def only_file(path: Path, *patterns: str) -> Path:
    """The file that `path` names, or its folder's only match of the first pattern with any."""
    if not path.is_dir():
        return path
    found = next(filter(None, (files_like(path, pattern) for pattern in patterns)), [])
    if len(found) != 1:
        names = listing(file.name for file in found) if found else "no file of this format"
        raise InputError(f"{path} holds {names}. Name the file to read.")
    return found[0]


@contextmanager
def parsing(path: Path, kind: str) -> Iterator[None]:
    """Turn whatever another library raises on a bad file into an error that names the file."""
    try:
        yield
    except (InputError, FileNotFoundError, PermissionError, MemoryError, Warning):
        raise
    except Exception as error:
        if "unable to lock file" in str(error):
            raise InputError(
                f"{path} cannot be locked for reading. Close any program that is writing to it. "
                f"If its file system has no locks, set the environment variable {HDF5_LOCKING} "
                "to FALSE before Python starts."
            ) from error
        raise InputError(
            f"{path} is damaged, cut short or not {kind} ({error}). Copy or export it again."
        ) from error


def load_array(path: Path) -> NDArray[Any]:
    """Map a .npy file, read-only. Nothing is unpickled, or allocated on a header's word."""
    with parsing(path, "a NumPy array of numbers"):
        return np.asarray(np.lib.format.open_memmap(path, mode="r"))


def optional_package(name: str, extra: str) -> Any:
    """Import a package that only one format needs."""
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError:
        raise InputError(
            f"This format needs {name}. Install it with: pip install 'spikeising[{extra}]'"
        ) from None
