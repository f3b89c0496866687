"""The position files of SpikeGadgets' Trodes."""

import re
from pathlib import Path

import numpy as np

from spikeising.io.contents import ReadOptions
from spikeising.io.files import parsing
from spikeising.io.formats.position.samples import PositionSamples, best_lamp
from spikeising.spikes.behaviour.signals import Signal

FILES = r".*\.(videoPositionTracking|pos_(online|offline)\.dat)"


def trodes_position(path: Path, options: ReadOptions) -> PositionSamples:
    """Read a header of settings, and then little-endian records with the fields that it lists."""
    with parsing(path, "a Trodes position file"):
        header, records = re.split(rb"<End settings>\r?\n", path.read_bytes(), maxsplit=1)
        settings = dict(re.findall(r"^(.+?): *(.*?)\s*$", header.decode().lower(), re.MULTILINE))
        fields = re.findall(r"<(\w+) (\w+)>", settings["fields"])
        frames = np.frombuffer(records, [(n, np.dtype(t).newbyteorder("<")) for n, t in fields])
        times = frames["time"] / float(settings["clockrate"])
        lamps = np.column_stack([frames[name] for name, _ in fields if name[1:4] == "loc"])
        # Trodes writes a scale of zero until the camera has been calibrated.
        pixels_per_cm = float(settings.get("pixel scale", "0").split()[0])
        pixels = best_lamp(lamps.astype(float))
    pixels[~pixels.any(axis=1)] = np.nan
    if pixels_per_cm > 0:
        return PositionSamples(Signal.of(pixels / pixels_per_cm, times)._replace(unit="cm"))
    return PositionSamples(Signal.of(pixels, times))
