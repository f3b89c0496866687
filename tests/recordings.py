"""Real recordings, found through SPIKEISING_DATA."""

import os
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from pymatreader import read_mat
from scipy.spatial import KDTree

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
def r050_all():
    return si.read(folder("ca1-R050"), quality="all")


@cache
def r042_runs(name="trial_iv"):
    """The maze runs; ``trial_iv_L`` and ``trial_iv_R`` are those to each arm."""
    runs = read_mat(folder("ca1-R042") / "metadata.mat")["metadata"]["taskvars"][name]
    return si.Intervals(np.column_stack([runs["tstart"], runs["tend"]]))


@cache
def r042():
    return si.read(folder("ca1-R042"), quality="all")


@cache
def r042_good():
    return si.read(folder("ca1-R042"))


@cache
def pfc():
    return si.read(folder("pfc-200206"))


@cache
def long_rests(name):
    """``long-Q11`` or ``long-T7``: counts in bins of 50 ms, which end in NaN."""
    counts, limits = (read_mat(folder(name) / f"{k}.mat")[k] for k in ("binnedfr", "startEndTimes"))
    epochs = dict(zip(("pre", "task", "post"), limits, strict=True))
    with warnings.catch_warnings(action="ignore"):
        return si.Recording.from_counts(counts.T, bin_width=0.05, epochs=epochs)


@cache
def retina40():
    folder("retina-40")  # skips, where loading would download
    return si.binarize(si.datasets.load("retina-40"), 0.02, "movie")


def retina160():
    return si.read_states(folder("retina-160"), axes="repeats,units,bins", bin_width=0.02)


def protein():
    """The aligned sequences, and a function that ranks distant pairs and says which touch."""
    path = folder("protein-PF00014")
    letters = np.array([list(line) for line in (path / "seqPF14.txt").read_text().split()])
    table = np.loadtxt(path / "backmap_distances_e_PF00014.txt")
    i, j = table[:, :2].astype(int).T - 1
    is_far = np.abs(i - j) > 4

    def contacts(score):
        return (table[is_far, 4] < 8)[np.argsort(-score[i, j][is_far])]

    # The few letters of uncertain residues count as gaps.
    return np.strings.find("-ACDEFGHIKLMNPQRSTVWY", letters).clip(0), contacts


def active(states):
    """The states without their silent units."""
    return states.select(np.array(states.unit_ids)[states.active_bins > 0])


def r042_distance(recording, trials, times):
    """The distance in cm along the laboratory's own path of the left or right trials."""
    path = read_mat(folder("ca1-R042") / "metadata.mat")["metadata"]["coord"]
    points = path[f"coord{trials[0].upper()}_cm"].T
    distance = np.r_[0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum()]
    return distance[KDTree(points).query(np.nan_to_num(recording.tracking.at(times)))[1]]


@cache
def track_gor01():
    path = folder("track-gor01")
    with warnings.catch_warnings(action="ignore"):
        position = next(path.glob("*.whl"))
        return si.read(path, sampling_rate=32_552, position=position, frame_rate=60)
