"""The tables of a search that `ReplayResult` describes, each indexed by candidate."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from spikeising.replay.assemblies.search import AssemblySearch
from spikeising.replay.assemblies.significance import judged, untestable
from spikeising.replay.design import ROLES, part_key, spike_counts
from spikeising.replay.time_course import smoothed

_MEMBER_COLUMNS = ("unit", "weight", "contribution", "stability", *(f"rate_{r}" for r in ROLES))
_COURSE_COLUMNS = ("epoch", "time", "cofiring", "smoothed", "low", "high")
_TEST_COLUMNS = ("verdict", "p_value", "effect", "effect_low", "effect_high", "cofiring_post")


def member_table(search: AssemblySearch) -> pd.DataFrame:
    """One row per member of each candidate."""
    rng, rows = np.random.default_rng(search.design.seed), []
    rates = np.array([spike_counts(s) / s.duration for s in search.binned.states.values()]).T
    labels = search.recording.units.reindex(columns=["quality"])["quality"]
    quality = ["" if pd.isna(label) else str(label) for label in labels]
    for k, group in enumerate(search.groups):
        found = group.members, search.changes["post"][k].contributions, group.stability(rng)
        for member, contribution, stability in zip(*found, strict=True):
            unit, weight = search.recording.unit_ids[member], group.weights[member]
            rows.append(
                (k + 1, unit, weight, contribution, stability, *rates[member], quality[member])
            )
    return _by_candidate(rows, (*_MEMBER_COLUMNS, "quality"))


def time_course_table(search: AssemblySearch) -> pd.DataFrame:
    """One row per candidate and block of rest."""
    later = _tested_parts(search) or {"post": "post"}
    rows: list[tuple[Any, ...]] = []
    for k in range(len(search.groups)):
        changes = [search.changes[key][k] for key in later.values()]
        rests = [("pre", "pre", changes[0].before)]
        rests += [(name, "post", each.after) for name, each in zip(later, changes, strict=True)]
        for name, role, cofiring in rests:
            blocks = search.blocks[later.get(name, name)]
            values = cofiring.through_time(role, blocks.fractions)
            columns = blocks.middles, values, *smoothed(values).values()
            rows += [(k + 1, name, *row) for row in zip(*columns, strict=True)]
    return _by_candidate(rows, _COURSE_COLUMNS)


def epoch_table(search: AssemblySearch) -> pd.DataFrame:
    """One row per candidate and part of post, all tested as one family."""
    parts, numbers = _tested_parts(search), range(len(search.groups))
    found: dict[tuple[int, str], list[Any]] = {}
    if keys := [(k, name) for k in numbers for name in parts]:
        tested = judged(
            [search.candidates[k].units for k, _ in keys],
            [search.changes[parts[name]][k] for k, name in keys],
            np.array([search.groups[k].budget for k, _ in keys]),
        )
        for key, each in zip(
            keys, map(untestable, tested) if search.reason else tested, strict=True
        ):
            found[key] = [getattr(each, column) for column in _TEST_COLUMNS]
    blank = ["untestable", *[np.nan] * (len(_TEST_COLUMNS) - 1)]
    rows = [
        (k + 1, name, *found.get((k, name), blank)) for k in numbers for name in search.design.later
    ]
    return _by_candidate(rows, ("epoch", *_TEST_COLUMNS))


def _tested_parts(search: AssemblySearch) -> dict[str, str]:
    return {name: key for name in search.design.later if (key := part_key(name)) in search.changes}


def _by_candidate(rows: Sequence[tuple[Any, ...]], columns: Sequence[str]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=["candidate", *columns])
    return table.astype({"candidate": int}).set_index("candidate")
