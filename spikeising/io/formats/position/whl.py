"""The position files that lie beside those of Klusters and NeuroScope."""

from pathlib import Path

import numpy as np
import pandas as pd

from spikeising.errors import InputError
from spikeising.io.contents import ReadOptions
from spikeising.io.files import parsing
from spikeising.io.formats.position.samples import PositionSamples, best_lamp, frame_times
from spikeising.spikes.behaviour.signals import Signal

FILES = r".*\.whl"


def whl_position(path: Path, options: ReadOptions) -> PositionSamples:
    """Read one row for each frame, with x and y of each lamp. A lost lamp is at −1 or −2."""
    with parsing(path, "a .whl file of x and y for each frame"):
        lamps = pd.read_csv(path, sep=r"\s+", header=None, dtype=float).to_numpy(copy=True)
    if lamps.shape[1] % 2:
        raise InputError(
            f"{path} has {lamps.shape[1]} columns, but a .whl file has x and y of each lamp. Save "
            "it as a .csv file with a header such as 'frame,x,y'."
        )
    lamps[np.isin(lamps, (-1, -2))] = np.nan
    problem = f"{path} has one row for each frame, and no times."
    times = frame_times(np.arange(len(lamps), dtype=float), problem, options)
    return PositionSamples(Signal.of(best_lamp(lamps), times), obeyed=["frame_rate"])
