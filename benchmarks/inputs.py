"""The simulated recordings on which speed is measured. Each has a rest, a task and a rest."""

from pathlib import Path

import numpy as np

import spikeising as si

ROLES = ("pre", "task", "post")
_SAMPLES_PER_SECOND = 30_000


def cortex(n_units, minutes, gain=1.0):
    """Units of about 3 Hz times `gain`, with one assembly. `minutes` is the whole length."""
    epochs = {
        role: si.SimulatedEpoch(20 * minutes, asleep=role != "task", gain=gain) for role in ROLES
    }
    return si.simulate(n_units, epochs=epochs, rng=0).recording


def in_trials(n_units, minutes):
    """Each epoch is cut into trials of 2 s, with pauses of 1 s."""
    recording = cortex(n_units, minutes)
    starts = {role: np.arange(*np.asarray(recording.epochs[role])[0], 3.0) for role in ROLES}
    trials = {role: np.column_stack([each, each + 2]) for role, each in starts.items()}
    return si.Recording.from_spike_times(recording.trains, time_unit="s", epochs=trials)


def hippocampus(n_units, minutes):
    """Place cells with a position and ripples, which replay the track."""
    epochs = {role: si.SimulatedEpoch(20 * minutes) for role in ROLES}
    epochs["task"] = si.SimulatedEpoch(20 * minutes, asleep=False, still_share=0.3)
    simulation = si.simulate(n_units, epochs=epochs, place_cells=si.PlaceCells(), rng=0)
    return simulation.recording.with_epochs({"ripples": simulation.ripples})


INPUTS = {
    "small": lambda: cortex(20, 10),
    "middle": lambda: cortex(150, 90),
    "large": lambda: cortex(1000, 180),
    "dense": lambda: cortex(150, 45, gain=8),
    "trials": lambda: in_trials(150, 90),
    "position": lambda: hippocampus(150, 90),
}


def write_as_kilosort(recording, folder):
    """Write the spikes as Kilosort does, with a table of the epochs beside them."""
    folder = Path(folder)
    folder.mkdir()
    samples = np.rint(np.concatenate(recording.trains) * _SAMPLES_PER_SECOND).astype(np.int64)
    units = np.repeat(np.arange(recording.n_units), [*map(len, recording.trains)])
    order = np.argsort(samples, kind="stable")
    np.save(folder / "spike_times.npy", samples[order])
    np.save(folder / "spike_clusters.npy", units[order].astype(np.int32))
    (folder / "params.py").write_text(f"sample_rate = {_SAMPLES_PER_SECOND}.0\n")
    rows = [f"{name},{a},{b}\n" for name, time in recording.epochs.items() for a, b in time]
    (folder / "epochs.csv").write_text("".join(["label,start,stop\n", *rows]))
