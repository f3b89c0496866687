"""MClust's files of spike times, one per unit."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from spikeising._arrays import Ints
from spikeising.errors import InputError
from spikeising.io.options import ReadOptions
from spikeising.io.spike_table import natural_order
from spikeising.spikes.recording import Recording
from spikeising.spikes.units import as_unit_ids

_TICKS_PER_SECOND = 10_000
_SUFFIX = re.compile(r"\._?t(32|64)?", re.IGNORECASE)
_HEADER = re.compile(rb"%%BEGINHEADER.*?%%ENDHEADER\r?\n", re.DOTALL)
_TETRODE = re.compile(r"(?:TT|Sc)(\d+)(?!.*TT\d)")


def mclust_files(path: Path) -> list[Path]:
    """The MClust files that `path` holds or is."""
    files = path.iterdir() if path.is_dir() else [path]
    # macOS leaves hidden companions such as "._TT1_1.t" on shared drives.
    found = [f for f in files if _SUFFIX.fullmatch(f.suffix) and not f.name.startswith(".")]
    return sorted(found, key=lambda file: natural_order(file.name))


def read_mclust(path: Path, options: ReadOptions) -> Recording:
    """Read a folder of ``.t`` files. By default, leave out the ``._t`` of questionable units."""
    files = mclust_files(path)
    if not files:
        raise InputError(f"{path} holds no MClust files (.t, .t32 or .t64).")
    ids = as_unit_ids(file.stem for file in files)
    tetrodes = [_TETRODE.search(file.stem) for file in files]
    units = {
        "electrode": pd.array([int(found[1]) if found else None for found in tetrodes], "Int64"),
        "quality": ["questionable" if "_" in file.suffix else "good" for file in files],
    }
    trains = dict(zip(ids, map(_timestamps, files), strict=True))
    recording = Recording.from_spike_times(trains, sampling_rate=_TICKS_PER_SECOND, units=units)
    return options.keep_quality(recording, default="good")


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
