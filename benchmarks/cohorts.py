"""Coverage, false positives and power of the cohort test, from simulated spikes.

    python -m benchmarks.cohorts --animals 100 --cohorts 1000

Each population is simulated once, and cohorts are drawn from its animals at random. An animal has
30 to 60 units and one to three recordings, whose pre lasts 5 to 15 min and whose post 15 to 30.
With replay, its true effect is that of a further recording with epochs of an hour; otherwise it is
taken as zero, though a quieter background or stronger ripples do raise it.
"""

import argparse
import warnings
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

import spikeising as si
from benchmarks.workers import run_cases
from spikeising.replay.cohort.analysis import cohort_of
from spikeising.replay.cohort.rows import row_of
from spikeising.replay.design import ReplayDesign
from spikeising.replay.sequences.analysis import SEQUENCES

REPLAY = "Replay in 0 to 30% of ripples, by animal"
MIXED = "Some animals replay more after, as many others before"
QUIETER = "As much replay before as after; the background gets quieter"
MULTIPLIED = "As much replay before as after; ripples triple and grow"
QUADRUPLED = "Replay in 40% of the ripples before and after; ripples quadruple"
DRIFTING = "As much replay before as after; the state drifts slowly"
# From an animal's rank between 0 and 1, the fractions of ripples that replay in pre and post.
POPULATIONS = {
    REPLAY: lambda rank: (0, 0.3 * rank),
    "No replay": lambda rank: (0, 0),
    MIXED: lambda rank: (0.3 * (1 - rank), 0.3 * rank),
    QUIETER: lambda rank: (0.3 * rank, 0.3 * rank),
    MULTIPLIED: lambda rank: (0.3 * rank, 0.3 * rank),
    QUADRUPLED: lambda rank: (0.4, 0.4),
    DRIFTING: lambda rank: (0.3 * rank, 0.3 * rank),
}
CHANGES = {
    QUIETER: ({}, {"gain": 0.6}),
    MULTIPLIED: ({"ripple_rate": 0.25}, {"ripple_rate": 0.75, "ripple_gain": 1.5}),
    QUADRUPLED: ({"ripple_rate": 0.2}, {"ripple_rate": 0.8}),
    DRIFTING: ({"state_sd": 0.6}, {"state_sd": 0.6}),
}
MEASURES = {
    "default": si.network_reactivation,
    "per burst": partial(si.network_reactivation, events="bursts"),
    "sequences": partial(SEQUENCES.repeat, design=ReplayDesign.of(), is_quick=True),
}
SIZES = (3, 4, 8)
DAY_TO_DAY = 0.2


def recording_rows(measures, population, rank, n_units, minutes, rng):
    warnings.simplefilter("ignore")
    pre, post = np.multiply(POPULATIONS[population](rank), rng.lognormal(0, DAY_TO_DAY))
    settings = CHANGES.get(population, ({}, {}))
    epochs = {
        "pre": si.SimulatedEpoch(60 * minutes[0], **settings[0]),
        "task": si.SimulatedEpoch(60 * minutes[1], asleep=False, rate_sd=0.3),
        "post": si.SimulatedEpoch(60 * minutes[2], **settings[1]),
    }
    cells = si.PlaceCells({"pre": min(pre, 0.7), "post": min(post, 0.7)})
    recording = si.simulate(n_units, epochs=epochs, place_cells=cells, rng=rng).recording
    recording = replace(recording, tracking=None)  # the tests by behaviour only take time here
    return {name: row_of(MEASURES[name](recording)) for name in measures}


def animal(population, number, n_animals, seed, measures):
    """The rows of its recordings, and its true effects."""
    rng = np.random.default_rng([seed, [*POPULATIONS].index(population), number])
    own = measures, population, (number + 0.5) / n_animals, int(rng.integers(30, 60, endpoint=True))
    days = [
        recording_rows(*own, rng.uniform([5, 15, 15], [15, 25, 30]), rng)
        for _ in range(rng.integers(1, 3, endpoint=True))
    ]
    if population != REPLAY:
        return days, dict.fromkeys(measures, 0.0)
    long = recording_rows(*own, [60, 60, 60], rng)
    return days, {measure: row["effect"] for measure, row in long.items()}


def rows_of(animals, measure, label=""):
    """A drawn animal may recur, so each gets a name and a source of its own."""
    return [
        day[measure] | {"name": f"{label}{k} {j}", "animal": f"{label}{k}", "source": None}
        for k, (days, _) in enumerate(animals)
        for j, day in enumerate(days)
    ]


def drawn(animals, size, rng):
    return [animals[k] for k in rng.integers(len(animals), size=size)]


def true_effect(animals, measure):
    return np.nanmean([truth[measure] for _, truth in animals])


def of_one_condition(animals, measure, size, n_cohorts):
    rng, truth, outcomes = np.random.default_rng(size), true_effect(animals, measure), []
    for _ in range(n_cohorts):
        rows = rows_of(drawn(animals, size, rng), measure)
        cohort = cohort_of(rows, pd.DataFrame(index=range(len(rows))))
        if cohort.scope == "animals in general":  # unless too many recordings are untestable
            low, high = cohort.interval
            outcomes.append((low <= truth <= high, low > 0, cohort.detected, cohort.effect))
    return [truth, len(outcomes), *np.mean(outcomes, axis=0)]


def of_two_conditions(first, second, design, size, n_cohorts):
    """Within animals, the two conditions are of animals of the same rank."""
    rng, outcomes = np.random.default_rng(size), []
    truth = true_effect(second, "default") - true_effect(first, "default")
    for _ in range(n_cohorts):
        if design == "between":
            groups, labels = [drawn(each, size, rng) for each in (first, second)], "ab"
        else:
            groups = zip(*drawn([*zip(first, second, strict=True)], size, rng), strict=True)
            labels = "aa"
        a, b = (rows_of(g, "default", label) for g, label in zip(groups, labels, strict=True))
        described = pd.DataFrame({"condition": ["first"] * len(a) + ["second"] * len(b)})
        row = cohort_of(a + b, described).differences.iloc[0]
        outcomes.append((row.low <= truth <= row.high, row.p_value <= 0.05))
    return [truth, *np.mean(outcomes, axis=0)]


def simulated(n_animals, seed, measures):
    found = run_cases(
        animal, product(POPULATIONS, range(n_animals), [n_animals], [seed], [measures])
    )
    return {name: found[k * n_animals : (k + 1) * n_animals] for k, name in enumerate(POPULATIONS)}


def report(populations, n_cohorts, measures):
    keys = [*product(measures, POPULATIONS, SIZES)]
    cases = [(populations[name], measure, size, n_cohorts) for measure, name, size in keys]
    columns = ["truth", "cohorts", "covers", "above zero", "detected", "mean"]
    table = pd.DataFrame(run_cases(of_one_condition, cases), pd.Index(keys), columns)
    print(table.round(3).to_string())
    if "default" not in measures:
        return
    pairs = [(MIXED, MIXED, "between"), ("No replay", MIXED, "within")]
    pairs += [("No replay", REPLAY, design) for design in ("between", "within")]
    keys = [(*pair, size) for pair in pairs for size in SIZES]
    cases = [(populations[a], populations[b], *rest, n_cohorts) for a, b, *rest in keys]
    columns = ["truth", "covers", "detected"]
    table = pd.DataFrame(run_cases(of_two_conditions, cases), pd.Index(keys), columns)
    print(table.round(3).to_string())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--animals", type=int, default=100, help="in each population")
    parser.add_argument("--cohorts", type=int, default=1000, help="of each population and size")
    parser.add_argument("--seed", type=int, default=3, help="0 to 2 served for development")
    parser.add_argument("--measures", nargs="+", choices=MEASURES, default=[*MEASURES])
    given = parser.parse_args()
    report(simulated(given.animals, given.seed, given.measures), given.cohorts, given.measures)


if __name__ == "__main__":
    main()
