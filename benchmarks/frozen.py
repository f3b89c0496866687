"""Every number of the replay analyses, to show that a change of the code has changed none.

    python -m benchmarks.frozen record before.json    # at the earlier commit
    python -m benchmarks.frozen compare before.json   # at the later one

The real recordings are included if SPIKEISING_DATA is set.
"""

import argparse
import json
import os
import warnings
from functools import cache, partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

import spikeising as si
from benchmarks.workers import run_cases

SCALARS = ("effect", "interval", "p_value", "verdict", "guards", "degrees_of_freedom")
NETWORK = (
    *("table", "by_width", "differences", "time_course", "trend", "without_electrode"),
    *("by_behaviour", "event_rates", "events", "around_events", "participation"),
    *("unit_contributions", "depends_on", "per_second"),
)
SEQUENCES = ("table", "rests", "events", "routes", "order", "undirected")
ASSEMBLIES = ("table", "members", "time_course", "by_epoch", "unit_ids", "bin_widths")
COHORT = ("table", "by_animal", "differences", "recordings")


@cache
def simulated(seed, n_units=50, seconds=600):
    """Place cells and an assembly that both replay, with ripples, position and two areas."""
    epochs = {name: si.SimulatedEpoch(seconds) for name in ("pre", "task", "post")}
    epochs["task"] = si.SimulatedEpoch(seconds, asleep=False, still_share=0.3)
    simulation = si.simulate(
        n_units,
        epochs=epochs,
        assemblies=[si.PlantedAssembly({"task": 0.5, "post": 0.3})],
        place_cells=si.PlaceCells({"post": 0.25}, one_way=True),
        rng=seed,
    )
    halves = np.arange(2, 7) * seconds / 2
    parts = dict(zip(("first", "second", "early", "late"), pairwise(halves), strict=True))
    recording = simulation.recording.with_epochs(parts | {"ripples": simulation.ripples})
    recording.units["area"] = ["CA1", "PFC"] * (n_units // 2)
    return recording


@cache
def real(name):
    if name == "pfc-200206":
        return si.read(Path(os.environ["SPIKEISING_DATA"], name))
    return si.datasets.load(name)


def attributes(result, names):
    return {name: getattr(result, name) for name in names}


def network(recording, **settings):
    return attributes(si.network_reactivation(recording(), **settings), SCALARS + NETWORK)


def sequences(recording, **settings):
    return attributes(si.detect_sequences(recording(), **settings, rng=0), SCALARS + SEQUENCES)


def replay(recording, **settings):
    result = si.detect_replay(recording(), **settings, rng=0)
    of_network = attributes(result.network, SCALARS + NETWORK)
    return {
        **attributes(result, ASSEMBLIES),
        **{f"network.{name}": value for name, value in of_network.items()},
        **{f"J.{role}": fit.couplings for role, fit in result.fits.items()},
        "cautions": sorted(each.check for each in result.cautions),
    }


def controls(recording, **settings):
    result = si.detect_replay(recording(), **settings, rng=0)
    found = si.replay_controls(recording(), result, n_repeats=2, rng=0)
    return {name: getattr(found, name).drop(columns="note") for name in ("table", "network")}


def classical(recording):
    found = si.classical_measures(recording(), rng=0)
    names = ("explained_variance", "explained_variance_interval", "potentiation", "coactivation")
    return attributes(found, names) | {"alone": si.explained_variance(recording()).interval}


def cohort(analysis, **settings):
    rows = [
        {
            "animal": seed % 5,
            "drug": ["saline", "cno"][seed // 5],
            "result": getattr(si, analysis)(simulated(seed), **settings, rng=0),
        }
        for seed in range(10)
    ]
    return attributes(si.cohort_test(rows, by="drug"), COHORT)


def cases():
    """By name, each function that gives some of the numbers."""
    several = {"task": ["first", "second"], "post": ["early", "late"]}
    settings = {
        network: [
            {},
            {"events": "bursts"},
            {"events": "ripples", **several},
            several,
            {"sleep_state": "0:500 | 1250:1700", "bin_width": [0.1, 0.02]},
            {"between": ("CA1", "PFC"), "lag": 0.02},
            {"pre": "post", "post": "pre"},
        ],
        replay: [
            {},
            {"events": "ripples", "task": "task & running"},
            {"groups": [[0, 1, 2, 3], [7, 9, 11]], "bin_width": 0.05},
            {"post": several["post"]},
            {"post": several["post"], "events": "bursts"},
            {"bin_width": [0.1, 0.02]},
            {"min_spikes": 400},
        ],
        sequences: [{}, {"events": "ripples", **several}],
        controls: [{}, {"events": "ripples"}],
        classical: [{}],
    }
    found = {
        f"{test.__name__}, seed {seed}, {each}": partial(test, partial(simulated, seed), **each)
        for seed in range(3)
        for test, listed in settings.items()
        for each in listed
    }
    for analysis in ("detect_replay", "network_reactivation", "detect_sequences"):
        for each in ({}, {"events": "ripples"}):
            found[f"cohort of {analysis}, {each}"] = partial(cohort, analysis, **each)
    for name in ("ca1-R042", "ca1-R050", "pfc-200206") if "SPIKEISING_DATA" in os.environ else ():
        for test in (network, replay, sequences, controls):
            for each in ({}, {"events": "bursts"}):
                found[f"{test.__name__}, {name}, {each}"] = partial(
                    test, partial(real, name), **each
                )
    if "SPIKEISING_DATA" in os.environ:
        maze = {"pre": "rest1", "task": "run2", "post": "rest2"}
        for test in (network, replay, sequences):
            found[f"{test.__name__}, wmaze"] = partial(test, partial(real, "wmaze"), **maze)
    return found


def numbers(function):
    """The values that a case gives, with each table's columns apart, as JSON can hold them."""
    warnings.simplefilter("ignore")
    flat = {}
    for name, value in function().items():
        columns = value.items() if isinstance(value, pd.DataFrame | dict) else [("", value)]
        for column, cells in columns:
            if column == "version":  # of the package
                continue
            listed = list(cells) if pd.api.types.is_list_like(cells) else [cells]
            flat[f"{name} {column}".strip()] = [
                float(cell) if isinstance(cell, float | np.number) else str(cell) for cell in listed
            ]
    return flat


def changed(before, after, tolerance):
    """The names of the earlier values that are now missing or different."""

    def is_same(a, b):
        if isinstance(a, float) and isinstance(b, float):
            return np.isclose(a, b, rtol=tolerance, atol=tolerance / 10, equal_nan=True)
        return a == b

    return [
        name
        for name, cells in before.items()
        if len(cells) != len(after.get(name, ()))
        or not all(map(is_same, cells, after.get(name, ())))
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["record", "compare"])
    parser.add_argument("file", type=Path)
    parser.add_argument("--tolerance", type=float, default=1e-9, help="relative, for compare")
    arguments, functions = parser.parse_args(), cases()
    results = run_cases(numbers, [(each,) for each in functions.values()])
    found = dict(zip(functions, results, strict=True))
    if arguments.action == "record":
        arguments.file.write_text(json.dumps(found))
        return
    before = json.loads(arguments.file.read_text())
    differences = {
        case: changed(values, found[case], arguments.tolerance) for case, values in before.items()
    }
    for case, names in differences.items():
        if names:
            print(f"{case}: {', '.join(names)}")
    n_values = sum(len(cells) for values in before.values() for cells in values.values())
    n_changed = sum(map(bool, differences.values()))
    print(f"{n_changed} of {len(before)} cases changed. They hold {n_values:,} values.")


if __name__ == "__main__":
    main()
