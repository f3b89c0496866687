"""Real recordings, found through SPIKEISING_DATA."""

import os
import re
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import scipy.io

import spikeising as si

SAMPLE = Path(__file__).parents[1] / "data"


def folder(name):
    root = os.environ.get("SPIKEISING_DATA")
    if not root:
        pytest.skip("needs real recordings: set SPIKEISING_DATA to the folder that holds them")
    return Path(root) / name


@cache
def r050():
    return si.read(folder("ca1-R050"))


@cache
def r042():
    units = scipy.io.loadmat(folder("ca1-R042") / "Spikes.mat", simplify_cells=True)["S"]
    rows = np.loadtxt(folder("ca1-R042") / "epochs.csv", str, delimiter=",", skiprows=1)
    epochs = {label: (float(start), float(stop)) for label, start, stop in rows}
    trains = dict(zip(units["label"], units["t"], strict=True))
    tetrodes = {"electrode": [re.search(r"TT(\d+)", label)[1] for label in trains]}
    return si.Recording.from_spike_times(trains, time_unit="s", epochs=epochs, units=tetrodes)


@cache
def pfc():
    def table(name):
        return np.loadtxt(folder("pfc-200206") / f"200206_{name}.dat")

    times, cells = table("SpikeData").T
    trains = {cell: np.sort(times[cells == cell]) for cell in np.unique(cells)}
    epochs = {"pre": table("SwsPRE"), "task": table("WakeEpoch"), "post": table("SwsPOST")}
    return si.Recording.from_spike_times(trains, time_unit="ms", epochs=epochs)


@cache
def retina40():
    values = np.loadtxt(folder("retina-40") / "dati2-berry.dat")
    cells = np.split(values, np.flatnonzero(values == 4000))[1:]
    trains = [cell[2:] for cell in cells if len(cell) > 2]
    recording = si.Recording.from_spike_times(trains, time_unit="s")
    return si.binarize(recording, 0.02, si.Intervals([(0, 3180)]))


def retina160():
    repeats = scipy.io.loadmat(folder("retina-160") / "bint_fishmovie32_100.mat")["bint"]
    return si.States.from_array(repeats.transpose(0, 2, 1).reshape(-1, 160), bin_width=0.02)


def active(states):
    """The states without their silent units."""
    return states.select(np.array(states.unit_ids)[states.active_bins > 0])
