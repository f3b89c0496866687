"""Whether assemblies survive other bins and other units. Needs SPIKEISING_DATA.

A clear assembly has p < 0.01. It is kept if a reactivated assembly shares most of its members.
"""

import warnings

import numpy as np
import pandas as pd

import spikeising as si
from benchmarks.calibration import FIRST_SEED, f1, rate
from benchmarks.scenarios import REPLAYS, simulate
from benchmarks.workers import run_cases
from spikeising.replay.assemblies.search import search_assemblies
from spikeising.replay.controls.altered import starting_later
from spikeising.replay.design import ROLES, ReplayDesign
from spikeising.replay.prepare import Prepared
from spikeising.spikes.units import mostly_shared
from tests import recordings

NAMES = ("r050", "r050_all", "r042_good", "r042", "pfc")
WITH_QUESTIONABLE = {"r050": "r050_all", "r042_good": "r042"}
OFFSETS = np.arange(25) / 1000
CLEAR, SMALLEST_P = 0.01, 0.001
N_TRIES, N_SIMULATED = 40, 10


def candidates(recording, offset=0.0):
    warnings.simplefilter("ignore", si.SpikeisingWarning)
    epochs = {role: starting_later(recording.epochs[role], offset) for role in ROLES}
    return search_assemblies(Prepared(recording, ReplayDesign.of(**epochs))).candidates


def real_candidates(name, offset=0.0):
    return candidates(getattr(recordings, name)(), offset)


def best_match(assembly, found):
    """The smallest p-value of a group that shares most of an assembly's members."""
    return min((c.p_value for c in found if mostly_shared(c.units, assembly.units)), default=1)


def without_a_fifth(recording, assembly, seed):
    others = [unit for unit in recording.unit_ids if unit not in assembly.units]
    dropped = np.random.default_rng(seed).permutation(others)[: round(len(others) / 5)].tolist()
    kept = recording.select([unit for unit in recording.unit_ids if unit not in dropped])
    return best_match(assembly, candidates(kept))


def real_without_a_fifth(name, assembly, seed):
    return without_a_fifth(getattr(recordings, name)(), assembly, seed)


def simulated_without_a_fifth(name, seed):
    recording, _ = simulate(name, seed)
    clear = [each for each in candidates(recording) if each.p_value < CLEAR]
    return [without_a_fifth(recording, each, seed) for each in clear]


def over_offsets(name):
    best = [found[0] for found in run_cases(real_candidates, [(name, each) for each in OFFSETS])]
    p = np.maximum([each.p_value for each in best], SMALLEST_P)
    return {
        "recording": name,
        "least p": p.min(),
        "greatest p": p.max(),
        "ratio": p.max() / p.min(),
        "least F1": min(f1(a.units, b.units) for a in best for b in best),
        "reactivated": np.sum(p <= 0.05),
    }


def report(label, p_values):
    p = np.array(p_values)
    print(f"{label}: kept {rate(p <= 0.05)}; still clear {np.sum(p < CLEAR)}")


def main():
    print(pd.DataFrame(map(over_offsets, NAMES)).round(4).to_string(index=False))
    pooled = []
    for name in NAMES:
        for each in (c for c in real_candidates(name) if c.p_value < CLEAR):
            p = run_cases(real_without_a_fifth, [(name, each, k) for k in range(N_TRIES)])
            report(f"{name}, {len(each.units)} units, p = {each.p_value:.2g}", p)
            pooled += p
            if name in WITH_QUESTIONABLE:
                added = best_match(each, real_candidates(WITH_QUESTIONABLE[name]))
                print(f"  with the questionable units, p = {added:.2g}")
    report("All real assemblies", pooled)
    cases = [(name, FIRST_SEED + k) for name in REPLAYS for k in range(N_SIMULATED)]
    report("Simulated", np.concatenate(run_cases(simulated_without_a_fifth, cases)))


if __name__ == "__main__":
    main()
