"""Writing files so that a failure leaves nothing half-written."""

import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path


def write_whole(contents: Mapping[Path, bytes]) -> None:
    """Write files, in order. None replaces an earlier one until all are on the disk.

    It takes bytes because libraries cope badly with a full disk: HDF5 crashes the process.
    """
    temporaries = {path: path.with_name(f".{uuid.uuid4().hex}.part") for path in contents}
    try:
        for path, temporary in temporaries.items():
            with _named_errors(path):
                path.parent.mkdir(parents=True, exist_ok=True)
                with temporary.open("xb") as file:
                    file.write(contents[path])
                    file.flush()
                    os.fsync(file.fileno())
        for path, temporary in temporaries.items():
            with _named_errors(path):
                temporary.replace(path)
    finally:
        for temporary in temporaries.values():
            with suppress(OSError):
                temporary.unlink()


@contextmanager
def _named_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(
            error.errno,
            f"Could not write {path}: {error.strerror or error}. Check that its folder has room "
            "and can be written in, or write somewhere else.",
        ) from None
