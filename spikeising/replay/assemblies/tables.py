"""The tables of a search that `ReplayResult` describes, each indexed by candidate."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from spikeising.replay.assemblies.candidates import stabilities
from spikeising.replay.assemblies.rests import AFTER, BEFORE
from spikeising.replay.assemblies.search import AssemblySearch
from spikeising.replay.assemblies.significance import judged, untestable
from spikeising.replay.assemblies.text import FINDINGS, NEAR_DUPLICATE
from spikeising.replay.design import ROLES
from spikeising.replay.prepare import spike_counts
from spikeising.replay.time_course import smoothed

_MEMBER_COLUMNS = (
    "unit",
    "weight",
    "contribution",
    "stability",
    *(f"rate_{r}" for r in ROLES),
    "quality",
)
_COURSE_COLUMNS = ("epoch", "time", "cofiring", "smoothed", "low", "high")
_TEST_COLUMNS = ("verdict", "p_value", "effect", "effect_low", "effect_high", "cofiring_post")


def member_table(search: AssemblySearch) -> pd.DataFrame:
    """Return one row for each member of each candidate."""
    if search.units is None:
        return _by_candidate([], _MEMBER_COLUMNS)
    recording, rng, rows = (
        search.units.recording,
        np.random.default_rng(search.data.design.seed),
        [],
    )
    rates = np.full((recording.n_units, len(ROLES)), np.nan)
    for role, states in search.units.states.items():
        rates[:, ROLES.index(role)] = spike_counts(states) / states.duration
    labels = recording.units.reindex(columns=["quality"])["quality"]
    quality = ["" if pd.isna(label) else str(label) for label in labels]
    by_group = zip(search.groups, search.changes, stabilities(search.groups, rng), strict=True)
    for number, (group, change, of_members) in enumerate(by_group, 1):
        found = group.members, change.contributions, of_members
        for k, contribution, stability in zip(*found, strict=True):
            unit, weight = recording.unit_ids[k], group.weights[k]
            rows.append((number, unit, weight, contribution, stability, *rates[k], quality[k]))
    return _by_candidate(rows, _MEMBER_COLUMNS)


def time_course_table(search: AssemblySearch) -> pd.DataFrame:
    """Return one row for each candidate and block of rest."""
    if search.units is None:
        return _by_candidate([], _COURSE_COLUMNS)
    baseline, joined = search.units.baseline, search.units.later
    by_rest = search.changes_by_rest or {joined: list(search.changes)}
    rows: list[tuple[Any, ...]] = []
    for k in range(len(search.groups)):
        levels = [(baseline, BEFORE, next(iter(by_rest.values()))[k].before)] if baseline else []
        levels += [(rest, AFTER, changes[k].after) for rest, changes in by_rest.items()]
        for rest, key, cofiring in levels:
            values = cofiring.through_time(key, rest.blocks.fractions)
            columns = rest.blocks.middles, values, *smoothed(values).values()
            rows += [(k + 1, rest.name, *row) for row in zip(*columns, strict=True)]
    return _by_candidate(rows, _COURSE_COLUMNS)


def epoch_table(search: AssemblySearch) -> pd.DataFrame:
    """Return one row for each candidate and each of several later rests, tested as one family."""
    numbers, found = range(len(search.groups)), {}
    if keys := [(k, rest) for k in numbers for rest in search.changes_by_rest]:
        tested = judged(
            [search.candidates[k].units for k, _ in keys],
            [search.changes_by_rest[rest][k] for k, rest in keys],
            np.array([search.groups[k].budget for k, _ in keys]),
            search.parameters,
        )
        if search.reason:
            tested = [*map(untestable, tested)]
        for (k, rest), each in zip(keys, tested, strict=True):
            is_repeat = search.candidates[k].verdict == NEAR_DUPLICATE and each.verdict in FINDINGS
            shown = replace(each, verdict="near-duplicate") if is_repeat else each
            found[k, rest] = [getattr(shown, column) for column in _TEST_COLUMNS]
    blank = ["untestable", *[np.nan] * (len(_TEST_COLUMNS) - 1)]
    rests = search.data.later if len(search.data.later) > 1 else []
    rows = [(k + 1, rest.name, *found.get((k, rest), blank)) for k in numbers for rest in rests]
    return _by_candidate(rows, ("epoch", *_TEST_COLUMNS))


def _by_candidate(rows: Sequence[tuple[Any, ...]], columns: Sequence[str]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=["candidate", *columns])
    return table.astype({"candidate": int}).set_index("candidate")
