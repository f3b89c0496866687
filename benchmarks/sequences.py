"""Replay in order, on simulations: the verdict's error rates, and the coverage of the share.

    python -m benchmarks.sequences epochs --units 50 --nulls 40 --replays 40
    python -m benchmarks.sequences rise --nulls 12 --replays 24
    python -m benchmarks.sequences routes --units 100 --replays 20

The seeds take turns at the four ways to run the test: with and without the position, and with the
true ripples or with bursts. Seeds below 8,000 are for developing the procedure.
"""

import argparse
import warnings
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.stats import binomtest

import spikeising as si
from benchmarks.calibration import rate
from benchmarks.scenarios import CHANGES, GROWTH
from benchmarks.workers import run_cases
from spikeising.replay.prepare import Prepared, design_for
from spikeising.replay.sequences.analysis import SEQUENCES
from tests.replay.sequences.simulated import (
    slowed,
    with_groups,
    with_groups_in_turn,
    with_stem_alone,
)

FIRST_SEED = 8000


@dataclass(frozen=True)
class Scenario:
    """The settings of the place cells and of the epochs; and the groups in 30% of the ripples."""

    cells: dict = field(default_factory=dict)
    epochs: dict = field(default_factory=dict)
    n_groups: int = 0
    has_groups_in_turn: bool = False


TENTH, EQUAL = {"replay": {"post": 0.1}}, {"replay": {"pre": 0.15, "post": 0.15}}
UNORDERED, BOTH_WAYS = {"replay": {"post": 0.3}, "ordered": False}, {"one_way": False}
LATENCIES, AWAKE = {"latency_sd": 0.025}, {"task": {"still_share": 0.7, "duration": 2000}}
TRIPLED, WAKING = (GROWTH[name] for name in GROWTH if "triple" in name or "waking" in name)

# Unless it says otherwise, every scenario replays another map in 30% of its ripples.
NULLS = {
    "nothing is replayed": Scenario({"old_replay": 0}),
    "another map": Scenario(),
    "another map; both ways": Scenario(BOTH_WAYS),
    "another map in 90% of the ripples": Scenario({"old_replay": 0.9}),
    "another map; a fork": Scenario({"fork": si.Fork()}),
    "another map; awake": Scenario({"replay": {"task": 0}}, AWAKE),
    "the same cells without order": Scenario(UNORDERED),
    "the same cells without order; both ways": Scenario(UNORDERED | BOTH_WAYS),
    "fixed latencies": Scenario(LATENCIES),
    "fixed latencies; the same cells without order": Scenario(UNORDERED | LATENCIES),
    "one group fires together": Scenario(n_groups=1),
    "two groups fire in turn": Scenario(BOTH_WAYS, n_groups=2),
    "three groups fire in turn": Scenario(n_groups=3),
    "the same two groups fire in turn": Scenario(has_groups_in_turn=True),
}
REPLAYS = {
    "steady": Scenario(TENTH),
    "steady; both ways": Scenario(TENTH | BOTH_WAYS),
    "steady; a fork": Scenario(TENTH | {"fork": si.Fork()}),
    "steady; awake": Scenario({"replay": {"task": 0.1}}, AWAKE),
    "varying speed": Scenario(TENTH | {"motion": "varying"}),
    "jumping": Scenario(TENTH | {"motion": "jumping"}),
    "steady, in 30% of the ripples": Scenario({"replay": {"post": 0.3}}),
}
NO_RISE = {
    "no replay": Scenario(),
    "the same cells without order": Scenario(UNORDERED),
    "two groups fire in turn": Scenario(n_groups=2),
    "inherited map; more ripples": Scenario({"inherited": 0.5}, CHANGES["more ripples"]),
    "inherited map; ripples triple and grow": Scenario({"inherited": 0.5}, TRIPLED),
    "equal replay": Scenario(EQUAL),
    "equal replay; longer ripples": Scenario(EQUAL),
    "equal replay; from waking to sleep": Scenario(EQUAL, WAKING),
    **{
        f"equal replay; {name}": Scenario(EQUAL, CHANGES[name])
        for name in ("more ripples", "stronger ripples", "a quieter background", "pre lasts 5 min")
    },
}
RISES = {name: REPLAYS[name] for name in ("steady", "steady; both ways")}
FORKS = {
    name: Scenario({"replay": {"post": 0.3}, "fork": fork})
    for name, fork in {
        "no bias": si.Fork(),
        "no bias; 70% of the fields are left": si.Fork(left_fields=0.7),
        "no bias; 80% of the runs go left": si.Fork(left_runs=0.8),
        "no bias; the stem alone; 70% of the fields are left": si.Fork(left_fields=0.7),
        "90% of the replays go left": si.Fork(left_replays=0.9),
        "90% go left; 30% of the fields are left": si.Fork(0.3, left_replays=0.9),
    }.items()
}
SCENARIOS = NULLS | REPLAYS | NO_RISE | FORKS


def simulate(name, seed, n_units, has_pre=False):
    """The simulation, and its recording with the epoch ``ripples`` and any groups."""
    scenario = (NO_RISE | RISES if has_pre else NULLS | REPLAYS | FORKS)[name]
    rng = np.random.default_rng([[*SCENARIOS].index(name), n_units, seed])
    usual = {"pre": {}, "task": {"asleep": False, "rate_sd": 0.3, "duration": 900}, "post": {}}
    epochs = {
        epoch: si.SimulatedEpoch(
            **{"duration": 60 * rng.uniform(20, 30)} | own | scenario.epochs.get(epoch, {})
        )
        for epoch, own in usual.items()
        if has_pre or epoch != "pre"
    }
    cells = si.PlaceCells(**{"replay": {}, "one_way": True, **scenario.cells})
    simulation = si.simulate(n_units, epochs=epochs, place_cells=cells, rng=rng)
    recording = simulation.recording.with_epochs({"ripples": simulation.ripples})
    if "longer" in name:
        recording = slowed(recording, "post", 1.4)
    if "stem alone" in name:
        recording = with_stem_alone(recording, simulation.ripples, rng)
    if scenario.has_groups_in_turn:
        recording = with_groups_in_turn(recording, 0.3, rng)
    return simulation, with_groups(recording, scenario.n_groups, 0.3, rng)


def analysed(recording, seed, tests_events, **epochs):
    """The finding by the way of running the test whose turn it is, and the events of its rest."""
    events = "ripples" if seed % 2 else "bursts"
    data = Prepared(recording, design_for(recording, **epochs, events=events, seed=seed))
    parameters = SEQUENCES.parameters.varied(use_position=seed % 4 < 2)
    found = SEQUENCES.run(data, parameters, is_quick=not tests_events)
    return found, data.events.within(data.later[0].time)


def planted_share(replays, events):
    """The fraction of the events that overlap a replay."""
    return np.mean([bool(replays & event) for event in events]) if len(events) else np.nan


def outcome(name, seed, n_units, has_pre, tests_events):
    warnings.simplefilter("ignore")
    simulation, recording = simulate(name, seed, n_units, has_pre)
    epochs = {"pre": "pre" if has_pre else None}
    if "awake" in name:
        epochs |= {"task": "task & running", "post": "task - running"}
    found, events = analysed(recording, seed, tests_events, **epochs)
    replays = simulation.forward | simulation.reverse
    truth = planted_share(replays, events) if name in REPLAYS else np.nan
    row = {"scenario": name, "position": seed % 4 < 2, "ripples": seed % 2 == 1}
    row |= {"found": found.detected, "untestable": bool(found.reason), "effect": found.effect}
    row |= {"z": found.effect / found.standard_error, "low": found.interval[0]}
    row |= {"high": found.interval[1], "planted": truth}
    if name in REPLAYS and not found.reason:
        row["covers"] = float(found.interval[0] <= truth <= found.interval[1])
    if len(found.events):
        row["events pass"] = np.mean(found.events.p_value <= 0.05)
    return row


def summarise(given, nulls, replays, has_pre):
    counts = dict.fromkeys(nulls, given.nulls) | dict.fromkeys(replays, given.replays)
    cases = [
        (name, given.first_seed + n, given.units, has_pre, name in nulls and n < given.singly)
        for name in counts
        for n in range(counts[name])
        if given.only in name
    ]
    rows = pd.DataFrame(run_cases(outcome, cases))
    by_scenario = rows.drop(columns=["position", "ripples"]).groupby("scenario", sort=False)
    print(by_scenario.mean().assign(z_sd=by_scenario.z.std()).round(3).to_string())
    if len(null := rows[rows.scenario.isin(nulls)]):
        worst = null.groupby("scenario").found.sum().max()
        p = binomtest(int(worst), given.nulls, 0.05, alternative="greater").pvalue
        print(f"False positives: {rate(null.found)}; worst {worst} (p = {p:.2g} against 5%)")
        print(f"Single events that pass: {null.get('events pass', pd.Series()).mean():.1%}")
    print(f"Untestable: {rate(rows.untestable)}")
    if len(tenth := rows[rows.scenario.isin(replays) & ~rows.scenario.str.contains("30%")]):
        print(f"Found at a tenth: {rate(tenth.found)}")
        print(f"Intervals that cover: {rate(rows.covers.dropna().astype(bool))}")
        ways = tenth.groupby(["position", "ripples"])
        print(ways[["found", "effect", "planted", "covers"]].mean().round(3))


def epochs(given):
    summarise(given, NULLS, REPLAYS, has_pre=False)


def rise(given):
    summarise(given, NO_RISE, RISES, has_pre=True)


def route_outcome(name, seed, n_units):
    warnings.simplefilter("ignore")
    simulation, recording = simulate(name, seed, n_units)
    found = analysed(recording, seed, True, pre=None, task=["left", "right"])[0]
    if found.routes.empty:
        return {"scenario": name, "untestable": 1.0}
    bias, paths = found.routes.iloc[0], found.replays()
    is_left, is_right = (each.contains(paths.time) for each in (simulation.left, simulation.right))
    has_route = (is_left | is_right) & (paths.route != "shared")
    has_direction = (is_left | is_right) & (paths.direction != "unknown")
    is_forward = simulation.forward.contains(paths.time)
    return {
        "scenario": name,
        "untestable": 0.0,
        "bias": bias.bias,
        "found": float(bias.p_value <= 0.05),
        "right route": ((paths.route == "left") == is_left)[has_route].mean(),
        "right direction": ((paths.direction == "forward") == is_forward)[has_direction].mean(),
    }


def routes(given):
    cases = [(k, given.first_seed + n, given.units) for k in FORKS for n in range(given.replays)]
    rows = pd.DataFrame(run_cases(route_outcome, cases))
    print(rows.groupby("scenario", sort=False).mean().round(3).to_string())
    for has_bias, own in rows.dropna(subset="found").groupby(rows.scenario.str.contains("90%")):
        print("Found:" if has_bias else "False positives:", rate(own.found.astype(bool)))


def main():
    studies = {study.__name__: study for study in (epochs, rise, routes)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--units", type=int, default=50)
    parser.add_argument("--nulls", type=int, default=40, help="recordings per null scenario")
    parser.add_argument("--replays", type=int, default=40, help="per scenario of replay")
    parser.add_argument("--singly", type=int, default=8, help="nulls whose events are tested too")
    parser.add_argument("--only", default="", help="run the scenarios whose names hold this")
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    given = parser.parse_args()
    studies[given.study](given)


if __name__ == "__main__":
    main()
