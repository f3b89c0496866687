"""The sentences of a test for replay in order."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from spikeising.maps.task_map import TaskMap
from spikeising.replay import text
from spikeising.replay.finding import Finding
from spikeising.replay.notes import Note, coded
from spikeising.replay.parameters import LEVEL

_AGAINST_CHANCE = text.Words(
    name="sequences",
    finding="replay in order",
    found="The task is replayed in order",
    missed="No replay in order detected",
    quantity="share of events that replay the task",
    column="share",
    question="Along which paths?",
    unguarded="the events are no more ordered than shuffles of their times",
    unit=" of the events",
    pooling_caveat="The interval leaves out the uncertain scale of the shares, which all the "
    "recordings have in common. The p-value does not depend on that scale.",
)
WORDS = _AGAINST_CHANCE._replace(
    found="The task is replayed in order, more than before it",
    missed="No rise of replay in order detected",
    unguarded="larger or longer events, or a dip before, could explain it",
    without_baseline=_AGAINST_CHANCE,
)
# Below this sensitivity, even the replay of every other event would be hard to show.
_LOW_SENSITIVITY = 0.03


@coded("few events")
def few_tested(epoch: str, n_events: int, min_cells: int, least: int) -> str:
    return f"{n_events} events of {epoch} have {min_cells} of the map's units, and it needs {least}"


@coded("no arm")
def no_arm(task: str) -> str:
    return (
        f"the bias towards {task}, because too few units have fields on the part of its route that "
        "no other task shares; an arm needs about ten"
    )


def renamed(epochs: Mapping[str, Any]) -> Iterator[Note]:
    """Yield what the result's names for the epochs stand for, where the user gave other ones."""
    meanings = [
        f"{name} is {given!r}"
        for name, given in epochs.items()
        if isinstance(given, str) and given.casefold() != name.casefold()
    ]
    if meanings:
        yield Note(f"In this result, {', and '.join(meanings)}.", "epoch names")


def _percent(value: float, sign: str = "") -> str:
    return f"{value:{sign}z.{int(abs(value) < 0.1)}%}"


def _share(value: float, low: float, high: float, sign: str = "") -> str:
    return f"{_percent(value, sign)} (95% interval {_percent(low)} to {_percent(high)})"


def _outcome(words: text.Words, low: float, high: float, p_value: float) -> str:
    if low > 0 and p_value > LEVEL:
        return f"but {words.unguarded}"
    return "which is below zero" if high < 0 else f"p = {p_value:.2g}"


def headline(found: Finding) -> str:
    """Return the verdict, and the share of replay."""
    if found.reason:
        return f"Replay in order is untestable: {found.reason}."
    words, rests = WORDS.given(found.has_baseline), found.averaged["post"]
    opening = words.found if found.detected else words.missed
    if len(rests) > 1:
        opening += f", on average over {len(rests)} epochs"
    elif found.table["post"].nunique() > 1:
        opening += f" in {rests.iloc[0]}, which alone could be tested"
    share = _share(found.effect, *found.interval, sign="+" * found.has_baseline)
    if found.has_baseline:
        before, after = (_percent(found.before + each) for each in (0, found.effect))
        share = f"went from {before} to {after}, a change of {share}"
    else:
        share = f"is {share}"
    failed = _AGAINST_CHANCE if found.failed_guards == ("shuffles",) else words
    outcome = _outcome(failed, *found.interval, found.p_value)
    return f"{opening}. The share of {found.event_kind}s that replay the task {share}, {outcome}."


def explanation(
    found: Finding, task_map: TaskMap | None, rests: pd.DataFrame, routes: pd.DataFrame
) -> Iterator[Note]:
    """Yield what the headline rests on."""
    if task_map is None or task_map.reason:
        return
    yield from (Note(sentence, "map") for sentence in task_map.sentences)
    for row in rests.to_dict("records"):
        yield from _epoch_lines(row, str(found.event_kind))
    if len(task_map.tasks) > 1:
        for row in found.table.dropna().to_dict("records"):
            what = "changed by" if found.has_baseline else "is"
            share = _share(row["effect"], row["low"], row["high"], "+" * found.has_baseline)
            yield Note(
                f"In {row['post']}, the share that replays {row['task']}, with any stem, {what} "
                f"{share}, corrected p = {row['p_value']:.2g}.",
                "row",
            )
    for row in routes.to_dict("records"):
        yield Note(
            f"In {row['epoch']}, without the stem, the share that replays {row['a']} minus the "
            "share that replays "
            f"{row['b']} is "
            f"{_share(row['bias'], row['low'], row['high'], '+')}, "
            f"p = {row['p_value']:.2g}.",
            "route bias",
        )
    if found.detected and not found.has_baseline:
        yield Note(
            "Without a rest before the task, this does not show that the task created the order.",
            "no baseline",
        )
    if found.sleep_state:
        yield Note(f"The rests are cut down to one state: {found.sleep_state}.", "one state")


def _epoch_lines(row: Mapping[Any, Any], kind: str) -> Iterator[Note]:
    if not row["n_tested"]:
        return
    singly = (
        f"Of {row['n_tested']:,} tested {kind}s, {row['passed']:.1%} are paths by their own test, "
        f"and {row['relabelled']:.1%} are with the cells relabelled."
    )
    if np.isnan(row["p_value"]):
        yield Note(f"In {row['epoch']}: untestable as a whole. {singly}", "single events")
        return
    share = _share(row["share"], row["low"], row["high"])
    outcome = _outcome(_AGAINST_CHANCE, row["low"], row["high"], row["p_value"])
    yield Note(f"In {row['epoch']}, the share is {share}, {outcome}. {singly}", "single events")
    if row["p_shuffles"] <= LEVEL / 10 and row["p_value"] > LEVEL:
        yield Note(
            f"The {kind}s of {row['epoch']} are more ordered than shuffles of their times "
            f"(p = {row['p_shuffles']:.1g}), but groups of cells that fire together could explain "
            "that without any path.",
            "groups",
        )
    if row["sensitivity"] < _LOW_SENSITIVITY and row["p_value"] > LEVEL:
        yield Note(
            f"In {row['epoch']}, too few of the map's units fire in each {kind} for most "
            "replays to show.",
            "low sensitivity",
        )
