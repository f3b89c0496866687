"""The sentences of a network result."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from spikeising._display import plural
from spikeising.replay import text
from spikeising.replay.finding import Finding
from spikeising.replay.notes import Note, coded
from spikeising.spikes.units import UnitIds

WORDS = text.Words(
    name="network",
    finding="reactivation",
    found="The task's network is reactivated",
    missed="No reactivation of the network was detected",
    quantity="similarity to the task",
    column="similarity",
    question="How much of the network?",
    unguarded="stronger bursts or a quieter background could explain it, since the task's pairs "
    "did not clearly fire together more",
)
# Without a rest before the task.
AGAINST_CHANCE = WORDS._replace(
    finding="presence",
    found="The task's pattern is present beyond chance",
    missed="The task's pattern was not detected beyond chance",
    unguarded="it is not significantly larger than with the cells' identities shuffled",
)
WORDS = WORDS._replace(without_baseline=AGAINST_CHANCE)
NOT_CAUSE = "Without a rest before the task, this does not show that the task created the pattern."
BEHAVIOUR_WITHOUT_PATTERN = "it has no reliable pattern"
FRAGMENTED_BEHAVIOUR = "it is silent, or in bouts too brief for the bins"
NOTABLY_STRONGER = 1.25

_NAMES = {"running": "running", "still": "still periods"}
_SCALE = "(0 is unrelated, 1 is identical)"
# Of the task's time.
_NEARLY_ALL = 0.95
# A finding is fragile if one electrode's loss leaves less than this fraction of its effect.
_FRAGILE_FRACTION = 1 / 3


@coded("few pairs")
def few_pairs(n_pairs: int, n_units: int, needed: int) -> str:
    return f"only {n_pairs} pairs of its {n_units} units can be used, and the test needs {needed}"


@coded("silent rest")
def silent_rest(rest: str, n_firing: int, n_units: int) -> str:
    return f"only {n_firing} of its {n_units} units fire at all in {rest}"


@coded("no pattern")
def no_pattern() -> str:
    return "the task has no reliable pattern of couplings to look for"


@coded("no pattern")
def no_pattern_at(task: str, widths: Sequence[float]) -> str:
    return f"In bins of {text.milliseconds(widths)} ms, {task} has no reliable pattern to look for."


@coded("wide bins")
def wide_bin(width: float) -> str:
    return f"Bins of {1000 * width:g} ms are too wide for these epochs."


@coded("shrunk")
def shrunk() -> str:
    return (
        "The couplings at rest are weak compared with their noise. More rest would give a larger "
        "similarity and a larger effect, but the verdict is valid."
    )


@coded("overstated")
def overstated() -> str:
    return (
        "The events before the task are too weak to show a pattern clearly, so the effect may be "
        "overstated. The verdict allows for that."
    )


@coded("areas")
def pairs_within(area: str) -> str:
    return f"Only pairs within {area} count."


@coded("areas")
def pairs_between(first: str, second: str, lag: float) -> str:
    shift = f", with {second} taken {1000 * abs(lag):g} ms {'later' if lag > 0 else 'earlier'}"
    return f"Only pairs between {first} and {second} count{shift if lag else ''}."


@coded("convergence")
def unconverged(n_pieces: int) -> str:
    return (
        f"The fits of {n_pieces:,} pieces of the epochs did not converge. Allow the method more "
        "steps or rounds, or check the verdict with another method."
    )


@coded("tracking")
def partly_tracked(task: str, fraction: float) -> str:
    return (
        f"The animal is tracked for only {fraction:.0%} of {task}. Check the tracking, and that it "
        "shares the spikes' clock."
    )


def brief_behaviour(min_seconds: float) -> str:
    """Return why a behaviour was not tested."""
    return f"it needs {min_seconds:g} s"


def headline(found: Finding, is_per_second: bool, needs_silent_units: bool, behaviour: str) -> str:
    """Return the verdict, its size, and the sentence on the `behaviour` that it belongs to."""
    if found.reason:
        return f"The network is untestable: {found.reason}."
    words = WORDS.given(found.has_baseline)
    verdict = words.found if found.detected else words.missed
    if found.event_kind:
        verdict += f" within {found.event_kind}s"
    elif is_per_second and found.detected:
        verdict += " per second of rest"
    if len(found.table) > 1:
        verdict += " on average"
    if needs_silent_units:
        verdict += ", unless some units only drifted into the recording"
    elif found.detected:
        when = "more after it than before it" if found.has_baseline else "at rest too"
        verdict += f": cells that fired together in the task did so {when}"
    before, after = found.before, found.before + found.effect
    level = f"went from {before:z.2f} to {after:z.2f}" if found.has_baseline else f"is {after:z.2f}"
    outcome = text.outcome(words, found.effect, found.interval, found.p_value)
    sentences = [f"{verdict}.", f"The similarity to the task {level} {_SCALE}: {outcome}."]
    if found.detected and not found.has_baseline:
        sentences += [NOT_CAUSE]
    if len(found.table) > 1:
        n_found = (found.table["verdict"] == words.finding).sum()
        sentences += [
            f"Tested separately, {n_found} of the {len(found.averaged)} pairings of a task and a "
            "later rest are significant."
        ]
    return " ".join(filter(None, [*sentences, behaviour]))


@coded("similarity")
def similarity_defined() -> str:
    return (
        "The coupling of two cells is how much they fire together, beyond what the other cells "
        "explain. The similarity compares the couplings of all pairs at rest with those in the "
        "task, and is corrected for noise."
    )


@coded("unstable units")
def needs_unstable_units(units: UnitIds, among: UnitIds) -> str:
    return (
        f"Most of the effect comes from {text.unit_list(units, among)}, whose firing changes "
        "greatly in rate within or between the rests. Check for drift, and repeat the analysis "
        "with stable units."
    )


@coded("silent units")
def silent_units(units: UnitIds, among: UnitIds) -> str:
    return (
        f"The finding depends on {text.unit_list(units, among)}, which hardly fired before the "
        "task. The task may have recruited new cells, or the probe may have drifted. Check that "
        "the waveforms are there from the start."
    )


def meaning(found: Finding, is_per_second: bool) -> Iterator[Note]:
    """Yield what the verdict means, unless the headline says all of it."""
    kind, (low, high) = found.event_kind, found.interval
    if found.detected and found.has_baseline:
        if kind:
            yield Note(
                f"The average {kind} contains more of the task's pattern. More or stronger {kind}s "
                "do not explain the effect.",
                "more per event",
            )
        elif is_per_second:
            yield Note(
                "A rest had too few population bursts to correct for their number. The effect may "
                "therefore come from new replay, or from more ripples that contain an old pattern.",
                "more per second",
            )
        else:
            yield Note(
                "More or stronger population bursts after the task do not explain the effect.",
                "beyond bursts",
            )
    elif high < 0 and found.has_baseline:
        yield Note("The earlier rest resembles the task more than the later one does.", "fall")
    elif low <= 0 <= high:
        yield Note(f"An effect of up to {high:.2f} cannot be ruled out.", "no clear change")


def per_second_lines(table: pd.DataFrame, has_baseline: bool) -> Iterator[Note]:
    """Yield the amount of the task's pattern in the whole rests, averaged over any rows."""
    if len(table) and np.isfinite(after := table["after"].mean()):
        amount = f"{after:z.1%} as much at rest as in the task"
        if has_baseline:
            amount = (
                f"{table['before'].mean():z.1%} as much in the earlier rest as in the task, and "
                f"{after:z.1%} as much in the later rest"
            )
        yield Note(
            f"Per second, the task's pairs fire together {amount}. This is a description "
            "and not a test, because more bursts alone would raise it.",
            "per second",
        )


def relabelling_lines(table: pd.DataFrame) -> Iterator[Note]:
    """Yield the p-value against relabelled cells, if there is one such test."""
    if len(table) == 1 and "p_relabelling" in table:
        p_value = table["p_relabelling"].iloc[0]
        yield Note(
            f"Against shuffles of the cells' identities, the similarity has p = {p_value:.2g}.",
            "relabelling",
        )


def one_electrode(effect: float, without: pd.DataFrame) -> Note | None:
    """Return a sentence if most of a positive effect is lost without one electrode or unit."""
    if not without["effect"].min() < _FRAGILE_FRACTION * effect:
        return None
    row = without.loc[[without["effect"].idxmin()]].to_dict("records")[0]
    name = row["electrode"]
    name = name if name.startswith("unit ") else f"electrode {name}"
    n_others = (without["effect"] < _FRAGILE_FRACTION * effect).sum() - 1
    others = f", and on {plural(n_others, 'other')} as well" if n_others else ""
    return Note(
        f"The effect depends on {name}{others}. Without {name}, the effect is "
        f"{row['effect']:+z.2f}. Check the sorting of the units that contribute most.",
        "one electrode",
    )


def decay_lines(trend: pd.DataFrame) -> Iterator[Note]:
    """Yield a sentence for each rest in which the reactivation fades with a known decay time."""
    for row in trend.dropna().to_dict("records"):
        of_task = f" of {row['task']!r}" if trend["task"].nunique() > 1 else ""
        time, low, high = (row[f"decay_{name}"] / 60 for name in ("time", "low", "high"))
        yield Note(
            f"Reactivation{of_task} fades in {row['epoch']!r}, with a decay time of {time:.1f} min "
            f"(95% interval {low:.1f} to {high:.1f}).",
            "decay",
        )


def row_lines(table: pd.DataFrame, has_baseline: bool) -> list[str]:
    """Return a sentence for each of several rows."""
    return [*text.row_lines(WORDS.given(has_baseline), table)]


def extent(
    found: Finding, method: str, n_pairs: int, widths: Sequence[float], rates: pd.DataFrame
) -> str:
    """Return the method, and how many pairs, units and events the result is from."""
    within = ""
    if found.event_kind and len(rates):
        counts = " and ".join(f"{n:,}" for n in rates["n_events"])
        within = f", within {counts} {found.event_kind}s"
    fitted = f" The couplings were fitted by {method.replace('_', ' ')}." if method else ""
    return (
        f"The test used {n_pairs:,} pairs of {len(found.unit_ids)} units, in bins of "
        f"{text.milliseconds(widths)} ms{within}.{fitted}"
    )


def behaviour_clause(behaviour: str | None, table: pd.DataFrame, is_detected: bool) -> str:
    """Return the sentence on which behaviour the verdict belongs to; empty if there is none."""
    if only := _only_behaviour(table):
        return f"The animal {'runs' if only == 'running' else 'is still'} throughout the task."
    if behaviour is None:
        cause = ", since no position was given" if table.empty else ""
        return f"The task's runs and pauses were analysed together{cause}."
    if not is_detected:
        return ""
    tested = set(table["behaviour"][table["p_value"].notna()])
    if len(tested) == 1:
        [one], [other] = tested, _NAMES.keys() - tested
        outcome = "found" if behaviour == one else "not detected"
        return f"The effect is {outcome} for {_NAMES[one]}; {_NAMES[other]} could not be tested."
    if behaviour in _NAMES:
        [other] = _NAMES.keys() - {behaviour}
        shown, missed = _NAMES[behaviour], _NAMES[other]
        return f"The effect is detected for the task's {shown}, and not for its {missed}."
    if behaviour == "both":
        return "The effect is found both for the task's running and for its still periods."
    return "The effect is not detected for running alone, nor for still periods alone."


def behaviour_lines(table: pd.DataFrame, has_baseline: bool) -> Iterator[Note]:
    """Yield the result of each behaviour, unless the task has only one."""
    if _only_behaviour(table):
        return
    for label, row in table.iterrows():
        of_row = f" of {row['task']}, in {row['post']}" if len(table) > len(_NAMES) else ""
        amount = f"{row['seconds']:,.0f} s, {row['fraction']:.0%} of the task"
        outcome = (
            f"untestable, since {row['reason']}."
            if row["reason"]
            else text.row_result(WORDS.given(has_baseline), table, label)
        )
        yield Note(
            f"With only the {_NAMES[row['behaviour']]}{of_row} ({amount}): {outcome}", "behaviour"
        )


def _only_behaviour(table: pd.DataFrame) -> str | None:
    """Return the behaviour that fills nearly all of every task, if the other is untested."""
    if table.empty:
        return None
    for behaviour in _NAMES:
        is_own = table["behaviour"] == behaviour
        own, other = table[is_own], table[~is_own]
        if own["fraction"].min() >= _NEARLY_ALL and other["p_value"].isna().all():
            return behaviour
    return None


def state_line(sleep_state: str | None, rates: pd.DataFrame) -> Note:
    """Return in which state the rests were compared."""
    if not sleep_state:
        return Note(
            "The rests were compared as a whole, without separating sleep from waking.", "any state"
        )
    where = text.in_state(sleep_state, "within")
    if len(rates):
        where += ": " + " and ".join(
            f"{s:,.0f} s of {name}" for name, s in rates["seconds"].items()
        )
    return Note(f"The rests were compared {where}.", "one state")


def rate_line(rates: pd.DataFrame, kind: str | None) -> Iterator[Note]:
    """Yield how often each rest has events, or else population bursts, if any rest has some."""
    if not len(rates) or not rates["n_events"].any():
        return
    parts, stronger = [], []
    for name, row in rates.to_dict("index").items():
        parts.append(f"{row['rate']:.2g} Hz in {name}")
        if not np.isnan(row["ratio"]):
            parts[-1] += (
                f" ({row['ratio']:.2f} times as often, 95% interval {row['ratio_low']:.2f} to "
                f"{row['ratio_high']:.2f})"
            )
        if row["strength"] > NOTABLY_STRONGER:
            stronger.append(f" In {name}, the events are {row['strength']:.1f} times as strong.")
    subject = "The events" if kind == "event" else "Population bursts"
    yield Note(f"{subject} occur at {' and '.join(parts)}.{''.join(stronger)}", "event rates")
