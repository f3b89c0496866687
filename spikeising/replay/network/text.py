"""The sentences of a network result."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from spikeising.replay import text
from spikeising.replay.finding import Finding
from spikeising.replay.notes import Note, coded
from spikeising.spikes.units import UnitIds

WORDS = text.Words(
    name="network",
    finding="reactivation",
    found="The task's network is reactivated",
    missed="No reactivation of the network detected",
    quantity="similarity to the task",
    column="similarity",
    question="How much of the network?",
    unguarded="the check of co-firing failed, so stronger bursts or a quieter background could "
    "explain the rise",
)
# Without a rest before the task.
AGAINST_CHANCE = WORDS._replace(
    finding="presence",
    found="The task's pattern is present beyond chance",
    missed="The task's pattern was not detected beyond chance",
    unguarded="the check with relabelled cells failed, so other patterns are as similar",
)
WORDS = WORDS._replace(without_baseline=AGAINST_CHANCE)
NOT_CAUSE = "Without a rest before the task, this does not show that the task created the pattern."
BEHAVIOUR_WITHOUT_PATTERN = "it has no reliable pattern"
FRAGMENTED_BEHAVIOUR = "it is silent, or in bouts too brief for the bins"
NOTABLY_STRONGER = 1.25

_NAMES = {"running": "running", "still": "still periods"}
_ALONE = {"running": "Running carries it", "still": "Still periods carry it"}
# Of the task's time.
_NEARLY_ALL = 0.95
# A finding is fragile if one electrode's loss leaves less than this fraction of its effect.
_FRAGILE_FRACTION = 1 / 3


@coded("few pairs")
def few_pairs(n_pairs: int, n_units: int, needed: int) -> str:
    return f"only {n_pairs} pairs of its {n_units} units count, not {needed}"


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
        "The couplings at rest are weak beside the noise of the shorter rest, so the similarities "
        "and the effect are nearer zero than longer rests would give. The verdict holds all the "
        "same."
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
    """Return the verdict, followed by the sentence on the `behaviour` that it belongs to."""
    if found.reason:
        return f"The network is untestable: {found.reason}."
    words = WORDS.given(found.has_baseline)
    opening = words.found if found.detected else words.missed
    if found.event_kind:
        opening += f" per {found.event_kind}"
    elif is_per_second and found.detected:
        opening += " per second of rest"
    if len(found.table) > 1:
        opening += " on average"
    if needs_silent_units:
        opening += ", unless units drifted into reach"
    sentences = [f"{opening}: {text.outcome(words, found.effect, found.interval, found.p_value)}."]
    if found.detected and not found.has_baseline:
        sentences += [NOT_CAUSE]
    if len(found.table) > 1:
        n_found = (found.table["verdict"] == words.finding).sum()
        outcome = "are reactivated" if found.has_baseline else "show the pattern"
        sentences += [f"Taken alone, {n_found} of {len(found.table)} rows {outcome}."]
    return " ".join(filter(None, [*sentences, behaviour]))


@coded("similarity")
def similarities(before: float | None, after: float) -> str:
    levels = f"{after:.2f}" if before is None else f"{before:.2f} before it and {after:.2f} after"
    return f"The couplings' similarity to the task's is {levels} (0 is unrelated, 1 is identical)."


@coded("silent units")
def silent_units(units: UnitIds, among: UnitIds) -> str:
    return (
        "Without the units that are nearly silent before the task "
        f"({text.unit_list(units, among)}), nothing is detected. The task may have recruited them, "
        "or the sorter may have lacked them then: check that their waveforms are there from the "
        "start."
    )


def meaning(found: Finding, is_per_second: bool) -> Iterator[Note]:
    """Yield what the verdict means, unless the headline says all of it."""
    kind, (low, high) = found.event_kind, found.interval
    if found.detected and found.has_baseline:
        if kind:
            yield Note(
                f"The average {kind} holds more of the task's pattern, beyond any change in their "
                "number and strength.",
                "more per event",
            )
        elif is_per_second:
            yield Note(
                "The rests were not balanced for population bursts, which takes enough bursts in "
                "each rest. So this is more of the task's pattern per second, which can be new "
                "replay, or more ripples that carry an old pattern.",
                "more per second",
            )
        else:
            yield Note(
                "That is more of the task's pattern than any change in the number and strength of "
                "population bursts explains. It covers the bursts and the time between them.",
                "beyond bursts",
            )
    elif high < 0 and found.has_baseline:
        yield Note("The earlier rest resembles the task more than the later one does.", "fall")
    elif low <= 0 <= high:
        yield Note(f"An effect of up to {high:.2f} cannot be ruled out.", "no clear change")


def per_second_lines(table: pd.DataFrame, has_baseline: bool) -> Iterator[Note]:
    """Yield the amount of the task's pattern in the whole rests, averaged over any rows."""
    if len(table) and np.isfinite(after := table["after"].mean()):
        amount = f"the rest has {after:.1%}"
        if has_baseline:
            amount = (
                f"the rests have {table['before'].mean():z.1%} (before) and {after:z.1%} (after)"
            )
        yield Note(
            f"Per second, {amount} as much of the pattern as the task has. This amount is no "
            "test, because more bursts alone would raise it.",
            "per second",
        )


def relabelling_lines(table: pd.DataFrame) -> Iterator[Note]:
    """Yield the p-value against relabelled cells, if there is one such test."""
    if len(table) == 1 and "p_relabelling" in table:
        p_value = table["p_relabelling"].iloc[0]
        yield Note(
            f"Against relabelled cells, the similarity has p = {p_value:.2g}.", "relabelling"
        )


def one_electrode_lines(effect: float, without: pd.DataFrame) -> Iterator[Note]:
    """Yield a sentence if most of a positive effect goes with one electrode or unit."""
    if without["effect"].min() < _FRAGILE_FRACTION * effect:
        row = without.loc[[without["effect"].idxmin()]].to_dict("records")[0]
        name = row["electrode"]
        name = name if name.startswith("unit ") else f"electrode {name}"
        yield Note(
            f"Most of the effect comes from {name}. Without it, the effect is "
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
    fitted = f" The couplings were fitted by the method {method}." if method else ""
    return (
        f"From {n_pairs:,} pairs of {len(found.unit_ids)} units, in bins of "
        f"{text.milliseconds(widths)} ms{within}.{fitted}"
    )


def behaviour_clause(behaviour: str | None, table: pd.DataFrame, is_detected: bool) -> str:
    """Return the sentence on which behaviour the verdict belongs to; empty if there is none."""
    if only := _only_behaviour(table):
        return f"The animal {'runs' if only == 'running' else 'is still'} throughout the task."
    if behaviour is None:
        return "This covers the whole task, running or not."
    if not is_detected:
        return ""
    tested = set(table["behaviour"][table["p_value"].notna()])
    if len(tested) == 1:
        [one], [other] = tested, _NAMES.keys() - tested
        outcome = "found" if behaviour == one else "not detected"
        return f"It is {outcome} for {_NAMES[one]}; {_NAMES[other]} could not be tested."
    if behaviour in _ALONE:
        [other] = _NAMES.keys() - {behaviour}
        return f"{_ALONE[behaviour]}; for {_NAMES[other]} it is not detected."
    if behaviour == "both":
        return "Running and still periods both carry it."
    return "It is detected for neither running nor still periods alone."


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
            f"{_NAMES[row['behaviour']].capitalize()}{of_row} ({amount}): {outcome}", "behaviour"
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
        return Note("The whole rests are compared, whatever the state of sleep.", "any state")
    where = text.in_state(sleep_state, "within")
    if len(rates):
        where += ": " + " and ".join(
            f"{s:,.0f} s of {name}" for name, s in rates["seconds"].items()
        )
    return Note(f"The rests are compared {where}.", "one state")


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
            stronger.append(f" In {name} they are {row['strength']:.1f} times as strong.")
    subject = "The events" if kind == "event" else "Population bursts"
    yield Note(f"{subject} come at {' and '.join(parts)}.{''.join(stronger)}", "event rates")
