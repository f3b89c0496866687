"""Every method on real recordings. Needs SPIKEISING_DATA.

Prints each method's held-out gain over independent units, then Boltzmann learning's distance
from the data, as measured by chains that the fit did not see.
"""

import time
import warnings
from itertools import product

import pandas as pd

import spikeising as si
from benchmarks.workers import run_cases
from tests import recordings
from tests.references import rms_z

CA1 = list(product(("r050", "r042"), ("pre", "task", "post")))


def load(name, epoch, width):
    warnings.simplefilter("ignore", si.SpikeisingWarning)
    source = getattr(recordings, name)()
    return recordings.active(si.binarize(source, width, epoch)) if epoch else source


def gains(name, epoch):
    table = si.compare_methods(load(name, epoch, 0.025), rng=0)
    return table["gain"].rename(f"{name} {epoch}")


def learn(name, epoch, width, seed):
    states = load(name, epoch, width)
    started = time.perf_counter()
    fit = si.fit(states, "boltzmann", rng=seed)
    seconds = time.perf_counter() - started
    rates, pairs = rms_z(fit.model, states, seed + 100)
    measured = {"converged": fit.converged, "rates": rates, "pairs": pairs, "seconds": seconds}
    return {"data": f"{name} {epoch} {width}", **measured}


def main():
    print(pd.concat(run_cases(gains, [("retina40", ""), *CA1]), axis=1).round(2).to_string())
    cases = [(*each, width, seed) for each, width, seed in product(CA1, (0.025, 0.05), range(3))]
    cases += [(name, "", 0.02, seed) for name in ("retina40", "retina160") for seed in range(3)]
    worst = {"converged": "sum", "rates": "max", "pairs": "max", "seconds": "median"}
    print(pd.DataFrame(run_cases(learn, cases)).groupby("data", sort=False).agg(worst).round(2))


if __name__ == "__main__":
    main()
