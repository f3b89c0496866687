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
    missed="No ordered replay was detected",
    quantity="fraction of events that replay the task",
    column="share",
    question="Are paths replayed?",
    unguarded="the events are no more ordered than shuffles of their times",
    unit=" of the events",
    pooling_caveat="The fractions are calibrated on simulated replays. If real replays involve "
    "more or fewer cells, every fraction is off by a common factor. A recording's own interval "
    "allows for that factor, but the interval of a mean does not. No p-value depends on it.",
)
WORDS = _AGAINST_CHANCE._replace(
    found="The task is replayed in order, more often after it than before it",
    missed="No increase in ordered replay was detected",
    unguarded="larger or longer events, or a low estimate before the task, could explain it",
    without_baseline=_AGAINST_CHANCE,
)
# Below this sensitivity, even the replay of every other event would be hard to show.
_LOW_SENSITIVITY = 0.03
# An interval that reaches this fraction of the events leaves the question open.
_LARGE_SHARE = 0.3


@coded("few events")
def few_tested(epoch: str, n_events: int, min_cells: int, least: int) -> str:
    return (
        f"only {n_events} events of {epoch} have {min_cells} or more active place cells, and the "
        f"test needs {least} such events"
    )


@coded("no arm")
def no_arm(task: str) -> str:
    return (
        f"the bias towards {task}, because too few cells have place fields on the part of its "
        "route that no other task shares; an arm needs about ten"
    )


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
    if found.interval[0] <= 0 and found.interval[1] >= _LARGE_SHARE:
        outcome += ". The interval is too wide to rule out a large effect"
    return (
        f"{opening}. The fraction of {found.event_kind}s that replay the task {share}, {outcome}."
    )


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
                f"In {row['post']}, the fraction that replays {row['task']}, including any part "
                f"that the routes share, {what} "
                f"{share}, corrected p = {row['p_value']:.2g}.",
                "row",
            )
    for row in routes.to_dict("records"):
        yield Note(
            f"In {row['epoch']}, the difference between the fractions that replay each arm "
            f"({row['a']} minus {row['b']}) is "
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
        yield Note(f"The rests were restricted to one state: {found.sleep_state}.", "one state")


def _epoch_lines(row: Mapping[Any, Any], kind: str) -> Iterator[Note]:
    if not row["n_tested"]:
        return
    singly = (
        f"Of {row['n_tested']:,} {kind}s that were tested one by one, {row['passed']:.1%} follow a "
        f"path at p ≤ {LEVEL:g}, against {row['relabelled']:.1%} with cell identities shuffled."
    )
    if np.isnan(row["p_value"]):
        yield Note(f"The epoch {row['epoch']} is untestable as a whole. {singly}", "single events")
        return
    share = _share(row["share"], row["low"], row["high"])
    outcome = _outcome(_AGAINST_CHANCE, row["low"], row["high"], row["p_value"])
    yield Note(
        f"In {row['epoch']}, the estimated fraction is {share}, {outcome}. {singly}",
        "single events",
    )
    if row["p_shuffles"] <= LEVEL / 10 and row["p_value"] > LEVEL:
        yield Note(
            f"The {kind}s of {row['epoch']} are more ordered than shuffles of their times "
            f"(p = {row['p_shuffles']:.1g}), but groups of cells that fire together could explain "
            "that without any path.",
            "groups",
        )
    if row["sensitivity"] < _LOW_SENSITIVITY and row["p_value"] > LEVEL:
        yield Note(
            f"In {row['epoch']}, too few place cells fire in each {kind} for most "
            "replays to be detected.",
            "low sensitivity",
        )
