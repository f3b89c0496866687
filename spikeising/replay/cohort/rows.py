"""What a cohort needs of each result, as plain data; and which results may be pooled."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components
from scipy.special import stdtrit

from spikeising.errors import InputError, option
from spikeising.replay.cohort.assemblies import contrast
from spikeising.replay.cohort.cautions import caution_kinds
from spikeising.replay.network.result import NetworkReactivation
from spikeising.replay.result import ReplayResult, require_result
from spikeising.replay.sequences.result import Sequences
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.trains import is_same_recording

Row = dict[str, Any]

# In standard errors. Another order of the units changes an analysis by rounding alone.
_ROUNDING = 0.003


def row_of(result: object) -> Row:
    """A result's effect and tests, and how it was made."""
    if isinstance(result, ReplayResult):
        require_result(result, "cohort_test", needs_current=True)
        analysed = {
            "post": list(result.epochs["post"]),
            "source": result.source,
            "left_out": ", ".join(result.quality_filter.left_out) if result.quality_filter else "",
            "has_gaps": result.has_gaps,
            "cautions": caution_kinds(getattr(result.network, "notes", ()), result.cautions),
        }
        row = row_of(result.network) | analysed | contrast(result)
        return row | {"units": row["units"] or result.unit_ids}
    if not isinstance(result, NetworkReactivation | Sequences):
        raise InputError(
            "cohort_test takes results of detect_replay, network_reactivation or "
            f"detect_sequences, not {type(result).__name__}."
        )
    if not (result.reason or result.guards):
        raise InputError(
            f"A result is from release {result.version}, which kept too little of it for a "
            "cohort. Analyse that recording again."
        )
    if isinstance(result, NetworkReactivation):
        return _shared(result) | {
            "depends_on_silent_units": bool(result.depends_on),
            "event_ratio": result.event_rates.get("ratio", pd.Series([np.nan])).mean(),
            "measure": "network",
            "before": result.similarity[0],
            "units": result.unit_ids,
            "bin_widths": sorted(round(width, 9) for width in result.bin_widths),
        }
    return _shared(result) | {
        "depends_on_silent_units": False,
        "event_ratio": np.nan,
        "measure": "sequences",
        "before": np.nan if result.reason else result.table["order_pre"].mean(),
        "units": [*dict.fromkeys(result.order.get("unit", ()))],
        "bin_widths": [],
    }


def _shared(result: NetworkReactivation | Sequences) -> Row:
    low, high = result.interval
    later = [result.epochs[name] for name in result.table.get("post", ()) if name in result.epochs]
    averaged = result.table.dropna()
    return {
        "name": result.name,
        "region": result.region,
        "effect": result.effect,
        "low": low,
        "high": high,
        "standard_error": (high - low) / (2 * stdtrit(result.degrees_of_freedom, 0.975)),
        "degrees_of_freedom": result.degrees_of_freedom,
        "p_value": result.p_value,
        "verdict": result.verdict,
        "reason": result.reason or "",
        "left_out": "",
        "has_gaps": False,
        "cautions": caution_kinds(result.notes),
        "guards": dict(result.guards),
        "per": result.event_kind or "second",
        "sleep_state": result.sleep_state or "",
        "version": result.version,
        "n_tasks": len(set(averaged.get("task", ()))),
        "n_rests": len(set(averaged.get("post", ()))),
        "source": result.source,
        "post": [pair for each in later for pair in each],
    }


def require_distinct_animals(animals: Iterable[object]) -> None:
    """Refuse two names that may well be one animal's."""
    spellings: dict[str, object] = {}
    for animal in animals:
        bare = re.sub(r"[\W_]|(?<!\d)0+(?=\d)", "", str(animal).casefold().removesuffix(".0"))
        if spellings.setdefault(bare, animal) != animal:
            raise InputError(
                f"There are the animals {spellings[bare]!r} and {animal!r}. Spell them alike if "
                "they are one, and less alike if not."
            )


def recording_numbers(rows: Sequence[Row]) -> list[int]:
    """A number from 1 for each row, which the rows of one recording share."""
    is_same = [[is_same_recording(a["source"], b["source"]) for a in rows] for b in rows]
    # An old checksum matches only one order of the units, and the others through that one.
    return [int(label) + 1 for label in connected_components(np.array(is_same))[1]]


def require_poolable(rows: Sequence[Row]) -> None:
    """Refuse rows that repeat a ``recording``, or that share a ``condition`` and are unlike."""
    for a, b in combinations(rows, 2):
        if refusal := _unlikeness(a, b) or _repetition(a, b):
            raise InputError(f"{a['name']!r} and {b['name']!r} {refusal}")


def unlike_scales(a: Mapping[str, Any], b: Mapping[str, Any]) -> str | None:
    """Why two effects cannot be averaged or subtracted, if they cannot."""
    if a["bin_widths"] != b["bin_widths"]:
        return "differ in bin width"
    return f"are per {a['per']} and per {b['per']}" if a["per"] != b["per"] else None


def unlike_states(a: Row, b: Row) -> str | None:
    """How the rests' sleep states differ, if they do."""
    first, second = (each["sleep_state"] or "any" for each in (a, b))
    return f"are of the states {first!r} and {second!r}" if first != second else None


def _unlikeness(a: Row, b: Row) -> str | None:
    if a["measure"] != b["measure"]:
        return "are of the network and of sequences. Test a cohort of each."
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
    """One recording may be in two conditions, as with two of its areas or two of its tasks."""
    if a["recording"] != b["recording"]:
        return None
    if a["animal"] != b["animal"]:
        return "are the same recording, under two animals. List it under its own animal alone."
    tolerance = _ROUNDING * a["standard_error"]
    is_close = all(abs(a[name] - b[name]) <= tolerance for name in ("effect", "standard_error"))
    is_repeat = a["effect"] == b["effect"] or is_close
    if a["condition"] != b["condition"]:
        return "are the same analysis, in two conditions. List it once." if is_repeat else None
    if (is_repeat or set(a["units"]) & set(b["units"])) and Intervals(a["post"]) & b["post"]:
        return (
            "share units and time of one recording. List it once. If the rows are of two tasks, "
            f"name the tasks in a column, and give that column as {option('by')}."
        )
    return None
