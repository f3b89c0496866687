"""A last line that holds the checksum of all the bytes before it.

HDF5's own checksums leave out text, and its reader can hang on a damaged file, so a seal is checked
before anything is parsed. To a browser it is a comment, and HDF5 does not read that far.
"""

import hashlib
from pathlib import Path
from typing import Literal

_OPENING, _CLOSING = b"\n<!-- spikeising sha256 ", b" -->\n"
_LENGTH = len(_OPENING) + 64 + len(_CLOSING)


def sealed(content: bytes | memoryview) -> bytes:
    """The content, followed by its seal."""
    return b"".join([content, _seal(content)])


def unsealed(content: bytes) -> bytes:
    """Return some sealed content without its seal."""
    return content[:-_LENGTH]


def seal_of(path: Path) -> Literal["intact", "broken", "absent"]:
    """Whether a file is still as it was sealed."""
    with path.open("rb") as file:
        length = file.seek(max(path.stat().st_size - _LENGTH, 0))
        found = file.read()
        if not found.startswith(_OPENING):
            return "absent"
        file.seek(0)
        return "intact" if found == _seal(file.read(length)) else "broken"


def _seal(content: bytes | memoryview) -> bytes:
    return _OPENING + hashlib.sha256(content).hexdigest().encode() + _CLOSING
