"""The sentences about assemblies."""

from collections.abc import Iterator, Mapping, Sequence
from math import isnan
from typing import Any

import pandas as pd

from spikeising._display import LONGEST_LIST, plural, text_columns, text_table
from spikeising.replay.notes import coded
from spikeising.replay.text import milliseconds
from spikeising.spikes.sorting.masking import PairMask
from spikeising.spikes.units import UnitId

FINDING = "reactivated assembly"
# Without an earlier rest, an assembly is only shown to be present beyond chance.
PRESENT = "present assembly"
FINDINGS = (FINDING, PRESENT)
NEAR_DUPLICATE = "near-duplicate"
NOT_GROUP_WIDE = "change not shown to be group-wide"
QUESTION = "Which cells?"
EFFECT_UNIT = "correlation scale"
NOT_ABSENCE = "Finding no assembly is not evidence that there was no replay."
# Why a candidate is no assembly, by the names in `Assembly.failed`.
FAILED_TESTS = {
    "change": "The test of its coupling is not significant.",
    "specificity": "Random groups give as large an effect.",
    "cofiring": "The test of its coincident spikes is not significant.",
    "group_wide": "The effect depends on one cell or one pair.",
    "correction": "The effect is not significant after the correction for multiple comparisons.",
}

_SOURCES = {"drive": "the drive scan of the task", "ica": "the task's independent components"}
_BEHAVIOURS = {
    "running": "mainly while the animal runs",
    "still": "mainly while the animal is still",
    "both": "both while the animal runs and while it is still",
    "neither": "without a clear link to running or to stillness",
}

Row = Mapping[Any, Any]


# Why there is no test. Each is a clause.


@coded("all masked")
def all_masked() -> str:
    return (
        "no three units lie far enough apart to rule out errors of spike sorting; if the sorting "
        "is beyond doubt, lower the mask's distance or turn off the mask of electrodes"
    )


@coded("no candidate")
def no_candidate() -> str:
    return "no group of three or more units is reliably coupled in the task"


@coded("no usable group")
def no_usable_group() -> str:
    return "no group has three units with enough spikes, of which no two are masked"


@coded("few outsiders")
def few_outsiders() -> str:
    return "too few units lie outside it, in unmasked pairs, to compare it with"


@coded("silent members")
def silent_members() -> str:
    return "no two unmasked members fire in both rests, so their coupling cannot be compared"


@coded("no testable group")
def no_testable_group(reason_of_first: str) -> str:
    return f"no group can be tested; for the first, {reason_of_first}"


# Cautions.


@coded("bin width")
def wide_bin(width: float) -> str:
    return f"Bins of {1000 * width:g} ms are too wide for these epochs' intervals."


@coded("groups")
def untestable_group(members: str, reason: str) -> str:
    return f"The group of {members} is untestable: {reason}."


@coded("groups")
def unusable_group(members: str) -> str:
    return (
        f"The group of {members} was not tested: it lacks three unmasked units with enough spikes."
    )


@coded("groups")
def reduced_group(members: str, lost: str) -> str:
    return f"The group of {members} was tested without {lost}, which had too few spikes."


# What a result prints.


def headline(
    reason: str | None,
    n_assemblies: int,
    n_candidates: int,
    are_named: bool,
    event_kind: str | None,
    has_baseline: bool,
    finder: str,
) -> str:
    """Return the verdict on assemblies in one sentence."""
    if reason:
        return f"The assemblies are untestable: {reason}."
    among = (
        f"among {plural(n_candidates, 'candidate group')} from {_SOURCES.get(finder, 'the task')}"
    )
    if are_named:
        among = f"among {plural(n_candidates, 'named group')}"
    if event_kind:
        among += f", tested within {event_kind}s"
    outcome = "reactivated" if has_baseline else "present beyond chance"
    if not n_assemblies:
        return f"No assembly was found to be {outcome}, {among}."
    verb = "is" if n_assemblies == 1 else "are"
    return f"{plural(n_assemblies, 'assembly', 'assemblies')} {verb} {outcome}, {among}."


def overlap(first: int, second: int, names: Sequence[str]) -> str:
    """Return which units two assemblies share."""
    shared = f"unit{'s' if len(names) > 1 else ''} {', '.join(names)}"
    if len(shared) > LONGEST_LIST:
        shared = f"{len(names)} units"
    return f"Assemblies {first} and {second} share {shared}."


def near_duplicates(n: int) -> str:
    """Return how many candidates passed, but are not listed as assemblies."""
    if n == 1:
        return "One more group passed the tests, but it nearly duplicates one of these assemblies."
    return f"{n} more groups passed the tests, but each nearly duplicates one of these assemblies."


def unstable_members(names: Sequence[str]) -> str:
    """Return which members of the assemblies are suspected of drift."""
    return f"These members change greatly in rate, so check them for drift: {', '.join(names)}."


def near_misses(n: int) -> str:
    """Return how many candidates failed only the test without one member or pair."""
    return f"In {plural(n, 'further group')}, the effect depends on one cell or pair."


def share_of_network(n_assemblies: int, of_effect: float, of_pairs: float) -> str:
    """Return how much of the network's effect lies within the assemblies."""
    within = "the assembly" if n_assemblies == 1 else "the assemblies"
    fraction = f"{of_pairs:.0%}" if of_pairs >= 0.01 else "under 1%"
    return (
        f"The pairs within {within} are {fraction} of all pairs, and give {of_effect:.0%} of the "
        "network's effect."
    )


def behaviour(carrier: str, while_running: float, while_still: float) -> str:
    """Return when in the task a group fires together, as a clause; empty if that is unknown."""
    if not carrier:
        return ""
    if isnan(while_running) == isnan(while_still):
        return f"the group fires together {_BEHAVIOURS[carrier]}"
    tested, other = ("still", "running") if isnan(while_running) else ("running", "still")
    fires = "fires" if carrier == tested else "does not clearly fire"
    return (
        f"the group {fires} together while the animal is {tested}, and was not tested while the "
        f"animal is {other}"
    )


def masking(mask: PairMask, by_electrode: bool) -> str:
    """Return the masked pairs in words, with what the masking could not do."""
    if not by_electrode:
        return f"{mask} Pairs on one electrode were not masked."
    if mask.n_unlocated:
        return f"{mask} For {mask.n_unlocated:,} pairs, the units' electrodes are unknown."
    return str(mask)


def candidate_lines(
    number: int,
    candidate: Row,
    members: pd.DataFrame,
    by_epoch: Sequence[Row],
    is_named: bool,
    has_test: bool,
    effect_unit: str,
    has_baseline: bool,
) -> Iterator[str]:
    """Yield the lines about one candidate, unless it is one of the task's own and did not pass.

    `candidate` has the fields of an `Assembly`, and `members` its rows of `ReplayResult.members`
    with the units' short names.
    """
    verdict = candidate["verdict"]
    is_dull = verdict not in FINDINGS and (has_test or isnan(candidate["effect"]))
    if is_dull and not (is_named or any(row["verdict"] in FINDINGS for row in by_epoch)):
        return
    names = members["unit"].tolist()
    is_long = len(listed := ", ".join(names)) > LONGEST_LIST
    label = f"{candidate['name']}. " if candidate["name"] else ""
    title = f"  {number}. {label}{f'{len(names)} units' if is_long else f'Units {listed}'}"
    failed = f" (fails {candidate['failed']})" if candidate["failed"] else ""
    yield f"{title}: {verdict}{failed}" if has_test and verdict not in FINDINGS else title
    yield f"     {_quantity(has_baseline)}: {_effect(candidate, effect_unit)}"
    before = f"{candidate['cofiring_pre']:z.3f} before the task, and " if has_baseline else ""
    after = f"{candidate['cofiring_post']:.3f} after {'it' if has_baseline else 'the task'}"
    yield f"     excess coincidences per pair and second: {before}{after}"
    if candidate["behaviour"]:
        rates = candidate["cofiring_running"], candidate["cofiring_still"]
        yield f"     in the task, {behaviour(candidate['behaviour'], *rates)}"
    yield from (_epoch_line(row, effect_unit, has_baseline) for row in by_epoch)
    if is_long:
        table = _member_table(members) if verdict in FINDINGS else text_columns(names)
        yield from (f"     {line}" for line in table)


def analysed(n_units: int, bin_widths: Sequence[float], seed: int) -> str:
    """Return what the search for assemblies analysed."""
    return f"Analysed {n_units} units in bins of {milliseconds(bin_widths)} ms, with seed {seed}."


def effect_scale() -> str:
    """Return what an assembly's effect means."""
    return (
        "An assembly's coupling is roughly the correlation between two of its members, beyond what "
        "the other cells explain. Reactivated assemblies in real recordings typically rise by 0.01."
    )


def left_out(names: Sequence[str]) -> str:
    """Return which units were left out of the search for assemblies."""
    opening = f"Left out {plural(len(names), 'unit')} with too few spikes, or always active"
    if len(listed := ", ".join(names)) <= LONGEST_LIST:
        return f"{opening}: {listed}."
    return f"{opening}; see the attribute excluded."


def prefix_lines(unit: UnitId, short_name: str) -> list[str]:
    """Return a line on the prefix that the units' short names lack, if there is one."""
    prefix = str(unit).removesuffix(short_name)
    return [f"Each unit's full id begins with {prefix!r}."] if prefix else []


def _member_table(members: pd.DataFrame) -> list[str]:
    rates = {
        name: f"{name.removeprefix('rate_')} (Hz)" for name in members.filter(like="rate_").columns
    }
    return text_table(members[["unit", "weight", *rates]].rename(columns=rates))


def _quantity(has_baseline: bool) -> str:
    return "change in coupling" if has_baseline else "coupling minus chance"


def _epoch_line(row: Row, effect_unit: str, has_baseline: bool) -> str:
    opening = f"     in {row['epoch']}, {row['verdict']}"
    if isnan(row["cofiring_post"]):
        return (
            f"{opening}: it is too short, has too few events, or is in intervals too short for the "
            "bins"
        )
    return f"{opening}; {_quantity(has_baseline)}: {_effect(row, effect_unit)}"


def _effect(row: Row, unit: str) -> str:
    if isnan(row["effect"]):
        return "unknown"
    # The p-value of a group that did not pass may be that of any of its four tests.
    p = f", p = {row['p_value']:.2g}" if row["verdict"] in FINDINGS else ""
    interval = f"95% interval {row['effect_low']:.3f} to {row['effect_high']:.3f}"
    return f"{row['effect']:+.3f} ({unit}; {interval}){p}"
