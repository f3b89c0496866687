"""The sampling rate of formats that count samples."""

from pathlib import Path

import numpy as np

from spikeising.errors import InputError, option, warn
from spikeising.io.contents import ReadOptions
from spikeising.spikes.times import ticks_per_second

SAMPLE_CLOCK = ("sampling_rate",)


def sampling_rate(stated: float | None, where: Path, options: ReadOptions) -> float:
    """The user's rate, which may be a calibrated one, or else the one stated in `where`."""
    given = ticks_per_second(sampling_rate=options.sampling_rate)
    if given is None:
        if stated is None or not 0 < stated < np.inf:
            raise InputError(
                f"The spike times are sample numbers, but {where} is missing or gives no sampling "
                f"rate. Give {option('sampling_rate')} in Hz."
            )
        return stated
    if stated is not None and not np.isclose(given, stated, rtol=1e-3):
        warn(f"Used the sampling rate given, {given:g} Hz, but {where.name} says {stated:g} Hz.")
    return given
