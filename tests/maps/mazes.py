"""Place cells along any path, simulated without the package's own simulator."""

import numpy as np

import spikeising as si

STEP = 0.02


def loop(seconds=300):
    angle = np.arange(0, seconds, STEP) * 2 * np.pi / 11
    return 50 * np.column_stack([np.cos(angle), np.sin(angle)])


def to_and_fro(seconds=300):
    phase = np.arange(0, seconds, STEP) / 13 % 1
    return 200 * np.abs(1 - 2 * phase)[:, None]


def open_field(seconds=900, seed=0):
    turns = np.random.default_rng(seed).normal(0, 0.12, round(seconds / STEP)).cumsum()
    unfolded = (25 * STEP * np.column_stack([np.cos(turns), np.sin(turns)])).cumsum(axis=0)
    return np.abs(unfolded % 200 - 100)


def place_cells(path, n_units=30, width=10.0, heading=None, seed=0):
    """The spike times of cells with Gaussian fields, and the fields' centres.

    With a `heading` for each sample, a cell fires only in the heading that its field has.
    """
    rng, times = np.random.default_rng(seed), STEP * np.arange(len(path))
    chosen = rng.integers(len(path), size=n_units)
    trains = []
    for k in chosen:
        rate = 15 * np.exp(-np.sum((path - path[k]) ** 2, axis=1) / (2 * width**2))
        rate = 0.3 + rate * (1 if heading is None else heading == heading[k])
        spikes = times.repeat(rng.poisson(rate * STEP))
        trains.append(np.sort(spikes + rng.uniform(0, STEP, len(spikes))))
    return trains, path[chosen]


def recording_of(path, trains):
    epochs = {"task": (0, STEP * len(path))}
    recording = si.Recording.from_spike_times(trains, time_unit="s", epochs=epochs)
    return recording.with_position(path, times=STEP * np.arange(len(path)), unit="cm")
