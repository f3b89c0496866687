"""MClust's files of spike times, one per unit."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from spikeising._arrays import Ints
from spikeising.errors import InputError
from spikeising.io.channels import electrodes_in_names
from spikeising.io.contents import Contents, ReadOptions
from spikeising.io.files import files_like
from spikeising.spikes.units import as_unit_ids

FILES = r".*\._?t(32|64)?"
DEFAULT_QUALITY = "good"
_TICKS_PER_SECOND = 10_000
_HEADER = re.compile(rb"%%BEGINHEADER.*?%%ENDHEADER\r?\n", re.DOTALL)


def read_mclust(path: Path, options: ReadOptions) -> Contents:
    """Read a folder of ``.t`` files, and the ``._t`` of questionable units."""
    files = files_like(path, FILES)
    if not files:
        raise InputError(f"{path} holds no MClust files (.t, .t32 or .t64).")
    trains = dict(zip(as_unit_ids(f.stem for f in files), map(_timestamps, files), strict=True))
    properties = properties_in_names([file.name for file in files])
    return Contents(trains, _TICKS_PER_SECOND, properties, default_quality=DEFAULT_QUALITY)


def properties_in_names(names: Sequence[str]) -> dict[str, Any]:
    """The electrode and the quality that the names of MClust files tell."""
    return {
        "electrode": electrodes_in_names([Path(name).stem for name in names]),
        "quality": ["questionable" if "_" in Path(name).suffix else "good" for name in names],
    }


def _timestamps(file: Path) -> Ints:
    content = file.read_bytes()
    header = _HEADER.match(content)
    body = content[header.end() :] if header else content
    size = 8 if file.suffix.endswith("64") else 4
    if len(body) % size or (header is None and content.startswith(b"%%")):
        raise InputError(f"{file} is cut short, or is not an MClust file. Copy or export it again.")
    words = np.frombuffer(body, ">u4").astype(np.int64)
    # Some versions write 64-bit times to ".t" files, and their header does not say so. Then every
    # other 32-bit word is a small high half, which times in ascending order could never be.
    high = words[::2]
    looks_wide = len(words) % 2 == 0 and (not high.any() or np.any(high[1:] < words[1:-1:2]))
    is_wide = size == 8 or (looks_wide and np.ptp(high if len(high) else [0]) <= 1)
    times = np.frombuffer(body, ">u8") if is_wide else words
    if header is None and np.any(times[1:] < times[:-1]):
        raise InputError(f"{file} has no MClust header, and does not hold ascending times.")
    return times
