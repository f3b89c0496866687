"""The cohort test on simulated cohorts in which pre is always much shorter than post."""

import warnings

import numpy as np

import spikeising as si
from benchmarks.calibration import rate
from benchmarks.workers import run_cases

N_ANIMALS = 6
EPOCHS = {
    "pre": si.SimulatedEpoch(300),
    "task": si.SimulatedEpoch(600, asleep=False, rate_sd=0.3),
    "post": si.SimulatedEpoch(1200),
}
ASSEMBLIES = {
    "no replay": ({"pre": 0.4, "task": 0.4, "post": 0.4}, 120),
    "replay": ({"task": 0.4, "post": 0.2}, 20),
}


def is_significant(rates, seed):
    warnings.simplefilter("ignore", si.SpikeisingWarning)
    results = {}
    for animal, rng in enumerate(np.random.default_rng(seed).spawn(N_ANIMALS)):
        planted = [si.PlantedAssembly(rates, int(rng.integers(4, 9)))]
        recording = si.simulate(20, epochs=EPOCHS, assemblies=planted, rng=rng).recording
        results[animal] = si.detect_replay(recording, rng=rng)
    return si.cohort_test(results).verdict == "reactivation"


def main():
    for name, (rates, n_cohorts) in ASSEMBLIES.items():
        found = run_cases(is_significant, [(rates, 1000 + k) for k in range(n_cohorts)])
        print(f"{name}: {rate(np.array(found))}")


if __name__ == "__main__":
    main()
