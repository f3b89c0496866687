"""Working on a file system that has no locks, such as NFS without its lock service."""

import os
import sys
import tempfile
from pathlib import Path

HDF5_LOCKING = "HDF5_USE_FILE_LOCKING"


def has_locks(folder: Path) -> bool:
    """Whether files in a folder can be locked.

    It tries a file that nobody else can hold, because releases of filelock differ in whether they
    tell a missing lock from one that is taken.
    """
    if sys.platform != "win32":
        import fcntl

        with tempfile.TemporaryFile(dir=folder) as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError:
                return False
    return True


def read_hdf5_without_locks() -> None:
    """Have HDF5 open NWB, NIX and MATLAB files without a lock. Call it before importing h5py.

    It holds for the whole process, so it is only for the package's own processes, in which HDF5
    writes to no file.
    """
    os.environ.setdefault(HDF5_LOCKING, "FALSE")
