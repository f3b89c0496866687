"""Compile the kernels that most tests use: python -m tests.warm_up PART.

Otherwise two workers would compile the same kernels at once, and a batch's workers again.
"""

import gc
import sys
import warnings

import spikeising as si


def replay():
    si.detect_replay(si.simulate(20, rng=0).recording, rng=0)


def others():
    recording = si.simulate(30, place_cells=si.PlaceCells(), rng=0).recording
    si.detect_sequences(recording, rng=0)
    si.fit(si.IsingModel([0, 0], [[0, 1], [1, 0]]).sample(999, rng=0), "boltzmann", rng=0)
    si.fit_potts([[0, 1], [1, 2], [2, 0], [0, 0]] * 50, "boltzmann", rng=0)


if __name__ == "__main__":
    gc.disable()
    warnings.simplefilter("ignore")
    globals()[sys.argv[1]]()
