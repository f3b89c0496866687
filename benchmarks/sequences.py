"""Replay in order: the verdict's error rates, single events beside the usual scores, and real data.

    python -m benchmarks.sequences rates --units 50 --nulls 20 --replays 30
    python -m benchmarks.sequences events --replays 8 | real

Seeds below 6,000 are for developing the procedure, and are never used here.
"""

import argparse
import warnings
from itertools import product

import numpy as np
import pandas as pd
from scipy.stats import binomtest, spearmanr

import spikeising as si
from benchmarks.calibration import rate
from benchmarks.scenarios import CHANGES, GROWTH
from benchmarks.sequence_peers import rank_order, weighted_correlation
from benchmarks.workers import run_cases
from spikeising.replay.controls.altered import split_at_random
from spikeising.replay.prepare import Prepared, design_for
from spikeising.replay.sequences.analysis import SEQUENCES
from tests.recordings import r042_places
from tests.replay.sequences.simulated import slowed, with_groups

FIRST_SEED = 6000
KINDS = ("ripples", "bursts")
EQUAL, INHERITED = {"replay": {"pre": 0.15, "post": 0.15}}, {"inherited": 0.5}
UNORDERED = {"replay": {"post": 0.3}, "ordered": False}
TRIPLED, WAKING = (GROWTH[name] for name in GROWTH if "triple" in name or "waking" in name)
# The settings of the place cells, and of the epochs; and the groups in 30% of post's ripples.
NULLS = {
    "no replay": ({}, {}, 0),
    "no replay; both ways": ({"one_way": False}, {}, 0),
    "no replay; pre lasts 5 min": ({}, CHANGES["pre lasts 5 min"], 0),
    "the same cells without order": (UNORDERED, {}, 0),
    "the same cells without order; both ways": (UNORDERED | {"one_way": False}, {}, 0),
    "one group fires together": ({}, {}, 1),
    "two groups fire together": ({}, {}, 2),
    "fixed latencies": ({"latency_sd": 0.025}, {}, 0),
    "fixed latencies; cells without order": (UNORDERED | {"latency_sd": 0.025}, {}, 0),
    "inherited map; more ripples": (INHERITED, CHANGES["more ripples"], 0),
    "inherited map; ripples triple and grow": (INHERITED, TRIPLED, 0),
    "equal replay": (EQUAL, {}, 0),
    "equal replay; more ripples": (EQUAL, CHANGES["more ripples"], 0),
    "equal replay; stronger ripples": (EQUAL, CHANGES["stronger ripples"], 0),
    "equal replay; longer ripples": (EQUAL, {}, 0),
    "equal replay; a quieter background": (EQUAL, CHANGES["a quieter background"], 0),
    "equal replay; from waking to sleep": (EQUAL, WAKING, 0),
    "equal replay; pre lasts 5 min": (EQUAL, CHANGES["pre lasts 5 min"], 0),
}
TENTH = {"replay": {"post": 0.1}}
REPLAYS = {
    "forward": (TENTH | {"forward": 1.0}, {}, 0),
    "reversed": (TENTH | {"forward": 0.0}, {}, 0),
    "mixed": (TENTH, {}, 0),
    "mixed; both ways": (TENTH | {"one_way": False}, {}, 0),
}
SCENARIOS = NULLS | REPLAYS


def simulate(name, seed, n_units):
    cells, changes, n_groups = SCENARIOS[name]
    rng = np.random.default_rng([[*SCENARIOS].index(name), n_units, seed])
    settings = {"pre": {}, "task": {"asleep": False, "rate_sd": 0.3}, "post": {}} | changes
    epochs = {
        epoch: si.SimulatedEpoch(**{"duration": 60 * rng.uniform(20, 30), **each})
        for epoch, each in settings.items()
    }
    cells = si.PlaceCells(**{"replay": {}, "one_way": True, **cells})
    simulation = si.simulate(n_units, epochs=epochs, place_cells=cells, rng=rng)
    recording = simulation.recording.with_epochs({"ripples": simulation.ripples})
    if "longer" in name:
        recording = slowed(recording, "post", 1.4)
    return simulation, with_groups(recording, n_groups, 0.3, rng)


def verdict(recording, events="bursts", **epochs):
    design = design_for(recording, **epochs, sleep_state="any", events=events)
    return SEQUENCES.run(Prepared(recording, design), is_quick=True)


def verdicts(name, seed, n_units):
    warnings.simplefilter("ignore")
    recording = simulate(name, seed, n_units)[1]
    found = {kind: verdict(recording, kind) for kind in KINDS}
    return [(name, kind, each.detected, bool(each.reason)) for kind, each in found.items()]


def rates(given):
    counts = dict.fromkeys(NULLS, given.nulls) | dict.fromkeys(REPLAYS, given.replays)
    cases = [(k, given.first_seed + n, given.units) for k in counts for n in range(counts[k])]
    rows = [row for part in run_cases(verdicts, cases) for row in part]
    rows = pd.DataFrame(rows, columns=["scenario", "kind", "found", "untestable"])
    print(rows.groupby(["scenario", "kind"], sort=False).sum().unstack(sort=False).to_string())
    for kind, part in rows.groupby("kind"):
        nulls, replays = (part[part.scenario.isin(names)] for names in (NULLS, REPLAYS))
        worst = nulls.groupby("scenario").found.sum().max()
        p = binomtest(worst, given.nulls, 0.05, alternative="greater").pvalue
        print(f"{kind}: false {rate(nulls.found)}, worst {worst} (p = {p:.2g} against 5%)")
        print(f"{kind}: found {rate(replays.found)}")


def scored_ripples(name, seed, n_units):
    """Each ripple of post, with its true direction and each method's signed score."""
    warnings.simplefilter("ignore")
    simulation, recording = simulate(name, seed, n_units)
    found = si.detect_sequences(recording, events="ripples", rng=seed)
    ripples = simulation.ripples.within(recording.epochs["post"])
    tests = found.events.set_index("start").reindex(ripples.starts)
    sign = np.where(tests.direction == "forward", 1, -1)
    truth = 1 * simulation.forward.contains(ripples.centres)
    truth -= simulation.reverse.contains(ripples.centres)
    columns = {
        "truth": truth,
        "p": tests.p_value.to_numpy(),
        "spikeising": sign * np.nan_to_num(-np.log(tests.p_value.to_numpy())),
        "rank order": rank_order(recording, ripples),
        "decoding": weighted_correlation(recording, ripples, np.random.default_rng(seed)),
    }
    return pd.DataFrame(columns).assign(scenario=name, relabelled=found.rests.relabelled.mean())


def events(given):
    nulls = [name for name in NULLS if "order" in name or "group" in name or "latenc" in name]
    counts = dict.fromkeys(nulls, given.replays // 2) | dict.fromkeys(REPLAYS, given.replays)
    cases = [(k, given.first_seed + n, given.units) for k in counts for n in range(counts[k])]
    rows = pd.concat(run_cases(scored_ripples, cases))
    for name in nulls:
        print(f"{name}: {rate(rows.p[rows.scenario == name].dropna() <= 0.05)}")
    replays = rows[rows.scenario.isin(REPLAYS)]
    true, other = replays[replays.truth != 0], replays[replays.truth == 0]
    print(f"Other ripples beside replay: {rate(other.p.dropna() <= 0.05)}")
    print(f"Cells relabelled: {rows.relabelled.mean():.1%}")
    passed = true[true.p <= 0.05]
    print(f"At p <= 0.05: {rate(true.p <= 0.05)}")
    print(f"  in the right direction: {rate(passed.spikeising * passed.truth > 0)}")
    for level, method in product((0.05, 0.01), ("spikeising", "rank order", "decoding")):
        hits = true[method].abs() > other[method].abs().quantile(1 - level)
        right = (true[method] * true.truth)[hits] > 0
        print(f"{method}, with {level:.0%} of the others: {rate(hits)}; {right.mean():.1%} right")


def on_real(quality, task):
    warnings.simplefilter("ignore")
    recording = si.datasets.load("ca1-R042", quality=quality)
    lines = [str(found := si.detect_sequences(recording, task=task, rng=0))]
    lines += [f"  Swapped: {verdict(recording, pre='post', task=task, post='pre').headline}"]
    splits = [
        split_at_random(recording.epochs[rest], np.random.default_rng(FIRST_SEED + k))
        for rest, k in product(("pre", "post"), range(10))
    ]
    outcomes = [verdict(recording, pre=a, task=task, post=b).verdict for a, b in splits]
    lines += [f"  Split: {pd.Series(outcomes).value_counts().to_dict()}"]
    if task.endswith(" trials"):
        places = r042_places(recording, task)[found.order.unit]
        lines += [f"  Order against place: {spearmanr(found.order.time, places).statistic:.2f}"]
    return "\n".join(lines)


def real(given):
    cases = [*product(("good", "all"), ("task & running", "trials", "left trials", "right trials"))]
    for case, text in zip(cases, run_cases(on_real, cases), strict=True):
        print(*case, text)


def main():
    studies = {study.__name__: study for study in (rates, events, real)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--units", type=int, default=50)
    parser.add_argument("--nulls", type=int, default=20, help="recordings per null scenario")
    parser.add_argument("--replays", type=int, default=30, help="per scenario of replay")
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    given = parser.parse_args()
    studies[given.study](given)


if __name__ == "__main__":
    main()
