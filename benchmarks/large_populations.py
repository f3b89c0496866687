"""Error rates of both of the replay test's verdicts, in a large population.

    python -m benchmarks.large_populations --units 1000 --nulls 104 --replays 8

The scenarios take turns, and each outcome is printed as it comes. The verdicts are those of
`detect_replay`.
"""

import argparse
import warnings
from itertools import cycle, islice

import pandas as pd

from benchmarks import network, scenarios
from benchmarks.calibration import FIRST_SEED, f1, rate
from benchmarks.workers import each_result
from spikeising.replay.assemblies.search import search_assemblies
from spikeising.replay.design import ReplayDesign
from spikeising.replay.network.analysis import NETWORK
from spikeising.replay.prepare import Prepared

REPLAYS = ["new assembly at 0.2 Hz", "place cells, replay in 10% of ripples"]


def outcome(name, seed, n_units, minutes):
    warnings.simplefilter("ignore")
    recording, planted = scenarios.simulate(name, seed, n_units, minutes)
    data = Prepared(recording, ReplayDesign.of())
    search = search_assemblies(data)
    found, reason = search.assemblies, search.reason
    del search
    net = NETWORK.run(data, is_quick=True)
    return {
        "scenario": name,
        "seed": seed,
        "network": net.detected,
        "assembly": bool(found),
        "effect": round(net.effect, 3),
        "f1": max((f1(each.units, members) for each in found for members in planted), default=0),
        "untestable": bool(reason or net.reason),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--units", type=int, default=1000)
    parser.add_argument("--nulls", type=int, default=104, help="recordings in all")
    parser.add_argument("--replays", type=int, default=8, help="recordings in all")
    parser.add_argument("--minutes", type=int, nargs=2, default=(10, 15), help="range per epoch")
    given = parser.parse_args()
    names = [*islice(cycle(network.NULLS), given.nulls), *islice(cycle(REPLAYS), given.replays)]
    cases = [(name, FIRST_SEED + k, given.units, given.minutes) for k, name in enumerate(names)]
    rows = []
    for row in each_result(outcome, cases):
        print(row, flush=True)
        rows.append(row)
    table = pd.DataFrame(rows)
    groups = {"Nulls": network.NULLS} | {name: [name] for name in REPLAYS}
    for group, members in groups.items():
        if len(own := table[table.scenario.isin(members)]):
            print(f"{group}: network {rate(own.network)}; an assembly {rate(own.assembly)}")
    print(f"Untestable: {table.untestable.sum()}")


if __name__ == "__main__":
    main()
