"""Write the simulated sample in this folder: ``python data/make_sample.py``."""

from pathlib import Path

import pandas as pd

import spikeising as si

folder = Path(__file__).parent
simulation = si.simulate(
    20,
    epochs={
        "pre": si.SimulatedEpoch(300, gain=0.5),
        "task": si.SimulatedEpoch(300, gain=0.5, asleep=False),
        "post": si.SimulatedEpoch(300, gain=0.5),
    },
    assemblies=[si.PlantedAssembly({"task": 1, "post": 1}, [2, 5, 11, 14, 17], participation=0.8)],
    rng=0,
)
recording = simulation.recording
spikes = pd.concat(
    pd.DataFrame({"unit": unit, "time (s)": recording.spike_times(unit)})
    for unit in recording.unit_ids
)
spikes.sort_values("time (s)").to_csv(folder / "spikes.csv", index=False, float_format="%.4f")
epochs = [(name, *pair) for name, intervals in recording.epochs.items() for pair in intervals]
columns = ["label", "start (s)", "stop (s)"]
pd.DataFrame(epochs, columns=columns).to_csv(folder / "epochs.csv", index=False)
