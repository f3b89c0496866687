"""How well an assembly's members are named as the task gets longer.

python -m benchmarks.long_task --minutes 30 120 300
"""

import argparse

import numpy as np

import spikeising as si

N_SIMULATIONS, REST_SECONDS = 12, 1800


def members_f1(n_units, minutes, seed):
    """Of the best match to the planted assembly; 0 if no assembly is found."""
    rest, task = si.SimulatedEpoch(REST_SECONDS), si.SimulatedEpoch(60 * minutes, asleep=False)
    simulation = si.simulate(n_units, epochs={"pre": rest, "task": task, "post": rest}, rng=seed)
    planted = set(simulation.assemblies[0])
    found = [set(each.units) for each in si.detect_replay(simulation.recording, rng=0).assemblies]
    return max((2 * len(planted & each) / (len(planted) + len(each)) for each in found), default=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--units", type=int, nargs="+", default=[40, 150])
    parser.add_argument("--minutes", type=float, nargs="+", default=[120, 300], help="of the task")
    given = parser.parse_args()
    for n_units in given.units:
        for minutes in given.minutes:
            scores = [members_f1(n_units, minutes, seed) for seed in range(N_SIMULATIONS)]
            print(f"{n_units} units, {minutes:g} min: F1 {np.mean(scores):.2f}", flush=True)


if __name__ == "__main__":
    main()
