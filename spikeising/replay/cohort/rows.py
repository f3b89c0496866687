"""What a cohort needs of each result, as plain data; and which results may be pooled."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from itertools import combinations
from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components

from spikeising.errors import InputError, option
from spikeising.replay.cohort.assemblies import contrast
from spikeising.replay.cohort.cautions import caution_kinds
from spikeising.replay.design import LATER, TASK
from spikeising.replay.finding import Finding
from spikeising.replay.result import ReplayResult
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.trains import is_same_recording

Row = dict[str, Any]

# In standard errors. Another order of the units changes an analysis by rounding alone.
_ROUNDING = 0.003


def row_of(result: object) -> Row:
    """Return a result's effect and guards, and how the result was made."""
    if isinstance(result, ReplayResult):
        row = row_of(result.network) | contrast(result)
        return row | {
            "later_time": list(result.epochs[LATER]),
            "source": result.source,
            "left_out": ", ".join(result.quality_filter.left_out) if result.quality_filter else "",
            "has_gaps": result.has_gaps,
            "cautions": caution_kinds(result.cautions),
            "units": row["units"] or result.unit_ids,
        }
    if not isinstance(result, Finding):
        raise InputError(
            "cohort_test takes results of detect_replay, network_reactivation or "
            f"detect_sequences, not {type(result).__name__}."
        )
    if np.isnan([*result.guards.values()]).any():
        raise InputError(
            f"A result from release {result.version} lacks the scores of its guards, which a "
            "cohort pools. Analyse that recording again."
        )
    later = [result.epochs[name] for name in result.table.get(LATER, ()) if name in result.epochs]
    averaged = result.averaged
    return {
        "measure": result.words.name,
        "name": result.name,
        "region": result.region,
        "before": result.before,
        "effect": result.effect,
        "low": result.interval[0],
        "high": result.interval[1],
        "standard_error": result.standard_error,
        "degrees_of_freedom": result.degrees_of_freedom,
        "p_value": result.p_value,
        "verdict": result.verdict,
        "reason": str(result.reason or ""),
        "guards": dict(result.guards),
        "two_sided_guards": result.two_sided_guards,
        "left_out": "",
        "has_gaps": any(each.check == "binning" for each in result.cautions),
        "cautions": caution_kinds(result.cautions),
        "per": result.event_kind or "second",
        "sleep_state": result.sleep_state or "",
        "version": result.version,
        "parameters": asdict(result.parameters),
        "n_tasks": len(set(averaged.get(TASK, ()))),
        "n_rests": len(set(averaged.get(LATER, ()))),
        "source": result.source,
        "units": result.unit_ids,
        "later_time": [pair for each in later for pair in each],
        "has_baseline": result.has_baseline,
        "method": "",
        "is_per_second": False,
        "depends_on_silent_units": False,
        "event_ratio": np.nan,
        "bin_widths": [],
    } | result.cohort_columns()


def require_distinct_animals(animals: Iterable[object]) -> None:
    """Refuse two names that may well be one animal's."""
    spellings: dict[str, object] = {}
    for animal in animals:
        bare = re.sub(r"[\W_]|(?<!\d)0+(?=\d)", "", str(animal).casefold().removesuffix(".0"))
        if spellings.setdefault(bare, animal) != animal:
            raise InputError(
                f"There are the animals {spellings[bare]!r} and {animal!r}. If they are one "
                "animal, use one spelling. If they are two, give them clearly different names."
            )


def recording_numbers(rows: Sequence[Row]) -> list[int]:
    """Return a number from 1 for each row, which the rows of one recording share."""
    is_same = [[is_same_recording(a["source"], b["source"]) for a in rows] for b in rows]
    # An old checksum matches only one order of the units, and the others through that one.
    return [int(label) + 1 for label in connected_components(np.array(is_same))[1]]


def require_poolable(rows: Sequence[Row]) -> None:
    """Refuse rows that repeat a ``recording``, or that share a ``condition`` and are unlike."""
    for a, b in combinations(rows, 2):
        if refusal := _unlikeness(a, b) or _repetition(a, b):
            raise InputError(f"{a['name']!r} and {b['name']!r} {refusal}")


def unlike_scales(a: Mapping[str, Any], b: Mapping[str, Any]) -> str | None:
    """Return why two effects cannot be averaged or subtracted, if they cannot."""
    if a["bin_widths"] != b["bin_widths"]:
        return "differ in bin width"
    if a["has_baseline"] != b["has_baseline"]:
        return "differ in having a rest before the task"
    if a["method"] != b["method"]:
        first, second = (each["method"] or f"release {each['version']}" for each in (a, b))
        return f"have couplings by {first} and by {second}"
    return f"are per {a['per']} and per {b['per']}" if a["per"] != b["per"] else None


def unlike_states(a: Row, b: Row) -> str | None:
    """Return how the rests' sleep states differ, if they do."""
    first, second = (each["sleep_state"] or "any" for each in (a, b))
    return f"are of the states {first!r} and {second!r}" if first != second else None


def _unlikeness(a: Row, b: Row) -> str | None:
    if a["measure"] != b["measure"]:
        return f"are of the {a['measure']} and of the {b['measure']}. Test a cohort of each."
    if a["condition"] != b["condition"] or a["reason"] or b["reason"]:
        return None
    if bool(a["sleep_state"]) != bool(b["sleep_state"]):
        within, whole = (a, b) if a["sleep_state"] else (b, a)
        return (
            f"cannot be pooled: the rests of {within['name']!r} were restricted to one state "
            f"({within['sleep_state']}), and those of {whole['name']!r} were not. Give every "
            f"recording its sleep scoring, or analyse them all with {option('sleep_state', 'any')}."
        )
    if reason := unlike_scales(a, b) or unlike_states(a, b):
        return f"{reason}. Analyse the recordings of a condition alike."
    return None


def _repetition(a: Row, b: Row) -> str | None:
    """Return why two rows repeat each other, if they do.

    One recording may be in two conditions, as with two of its areas or two of its tasks.
    """
    if a["recording"] != b["recording"]:
        return None
    if a["animal"] != b["animal"]:
        return "are the same recording, under two animals. List it under its own animal alone."
    tolerance = _ROUNDING * a["standard_error"]
    is_close = all(abs(a[name] - b[name]) <= tolerance for name in ("effect", "standard_error"))
    is_repeat = a["effect"] == b["effect"] or is_close
    if a["condition"] != b["condition"]:
        return "are the same analysis, in two conditions. List it once." if is_repeat else None
    if (is_repeat or set(a["units"]) & set(b["units"])) and Intervals(a["later_time"]) & b[
        "later_time"
    ]:
        return (
            "share units and time of one recording. List it once. If the rows are of two tasks, "
            f"name the tasks in a column, and give that column as {option('by')}."
        )
    return None
