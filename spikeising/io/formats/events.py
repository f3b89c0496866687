"""NeuroScope's event files."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from spikeising.errors import listing, warn
from spikeising.io.files import parsing
from spikeising.spikes.intervals import Intervals

FILES = r".*\.evt(\..+)?"
_BOUNDARY = re.compile(
    r"(?<![a-z])(?:(start|beginning|begin|onset)|stop|end|offset)(?![a-z])(?: of\b)?", re.IGNORECASE
)


def event_intervals(file: Path) -> dict[str, Intervals]:
    """Pair events such as "ripple start" and "ripple stop". Their times are in milliseconds."""
    bounds: dict[str, tuple[list[float], list[float]]] = defaultdict(lambda: ([], []))
    with parsing(file, "a NeuroScope event file"):
        for line in file.read_text(encoding="utf-8-sig").splitlines():
            if boundary := _BOUNDARY.search(line):
                time, *words = line.replace(boundary[0], " ", 1).split()
                name = " ".join(words).strip("_- ") or file.name
                bounds[name][0 if boundary[1] else 1].append(float(time) / 1000)
    # One number after the name of many events is the detector's channel.
    stems = [re.sub(r" \d+$", "", name) for name in bounds]
    is_unique = ~pd.Index(stems).duplicated(keep=False)
    intervals, unpaired = {}, []
    for (name, times), stem, unique in zip(bounds.items(), stems, is_unique, strict=True):
        starts, stops = map(np.sort, times)
        if len(starts) == len(stops) and np.all(starts <= stops):
            intervals[stem if unique and len(starts) > 1 else name] = Intervals(
                np.column_stack([starts, stops])
            )
        elif len(starts) and len(stops):
            unpaired.append(name)
    if unpaired:
        warn(f"Left out the events {listing(unpaired)} of {file.name}, which do not pair up.")
    return intervals
