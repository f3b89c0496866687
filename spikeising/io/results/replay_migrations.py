"""From what versions 1 to 10 stored of the replay analyses, to what the current version does."""

import zlib
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components
from scipy.special import stdtridf

from spikeising.inference.epoch_couplings import DEFAULT_METHOD
from spikeising.inference.ising.independent import Independent
from spikeising.inference.registry import method_name
from spikeising.inference.result import Fit
from spikeising.inference.settings import method_settings
from spikeising.io.results import earlier_parameters
from spikeising.io.results.tagged_json import tagged, untagged
from spikeising.replay.notes import Caution, Note
from spikeising.spikes.trains import ordered_checksum
from spikeising.stats.contrast import normal_score

Stored = dict[str, Any]

_NO_TABLE = tagged(pd.DataFrame())
_ABSENT_OF_FINDING: Stored = {"name": None, "region": None, "degrees_of_freedom": np.inf}
_ABSENT_OF_NETWORK = dict.fromkeys(("behaviour_rule", "sleep_state", "event_kind")) | dict.fromkeys(
    ("by_behaviour", "event_rates", "events", "around_events", "participation"), _NO_TABLE
)
_ABSENT_OF_REPLAY: Stored = {"version": "0.1.0"} | dict.fromkeys(
    ("quality_filter", "network", "sleep_state", "event_kind", "events")
)
_ABSENT_OF_ASSEMBLY = {"name": "", "behaviour": ""} | dict.fromkeys(
    (
        *("p_swapped", "specificity_score", "specificity_skew"),
        *("cofiring_running", "cofiring_still", "rate_running", "rate_still"),
    ),
    np.nan,
)

# A network's cautions were only text. Each kind had one of these phrases.
_PHRASES = {
    "order": "the epochs come in the order",
    "events": "hardly more within the events",
    "rates": "The population fires",
    "silence": "population is nearly silent",
    "unit rates": "From pre to post, the rate",
    "drift": "Check for drift",
    "duplicates": "one neuron sorted twice",
    "few blocks": "With fewer than ten blocks",
    "tracking": "is tracked for only",
}
_CAUTIONS_OF_GROUPS = ("groups", "bin width")


def migrated_replay_kind(kind: str, stored: Stored) -> tuple[str, Stored]:
    """Return a group's kind and its values. Groups of other kinds are returned as they are."""
    match kind:
        case "NetworkReactivation":
            return kind, _network(stored)
        case "Sequences":
            guards = ("beyond_size", "order")
            return kind, _finding(stored, guards, guards, earlier_parameters.SEQUENCES)
        case "ReplayResult" if stored.get("members") is None:
            return "ArchivedReplayResult", _any_replay(stored)
        case "ReplayResult":
            return kind, _replay(_any_replay(stored))
        case "Cohort" if stored.get("measure", "assemblies") == "assemblies":
            return "ArchivedCohort", stored
        case "Cohort":
            return kind, _cohort(stored)
        case "Activation" if stored.get("epochs") is None:
            return "ArchivedActivation", stored
        case "Controls":
            return kind, _controls(stored)
    return kind, stored


def with_methods(kind: str, stored: Stored) -> Stored:
    """Return the values of version 10 with those that version 11 added.

    Until then, a result's method made only its fits, and no verdict allowed for more bursts.
    """
    match kind:
        case "NetworkReactivation":
            absent = {"method": "", "method_settings": tagged({}), "per_second": _NO_TABLE}
            return stored | absent | {"are_bursts_balanced": False}
        case "ReplayResult":
            has_fits = isinstance(task := stored["task"], Fit)
            name, settings = DEFAULT_METHOD, {}
            # The independent model could make a result's fits, but is no method of a design.
            if has_fits and not isinstance(task.method, Independent):
                name, settings = method_name(task.method), method_settings(task.method)
            return stored | {"has_usable_units": has_fits, "method": name, "settings": settings}
        case "Cohort":
            rows = untagged(stored["recordings"])
            is_per_second = (rows["per"] == "second") & (stored["measure"] == "network")
            rows = rows.assign(method="", has_baseline=True, is_per_second=is_per_second)
            return stored | {"recordings": tagged(rows)}
    return stored


def _finding(
    stored: Stored, guards: tuple[str, ...], two_sided: tuple[str, ...], parameters: Stored
) -> Stored:
    """Give the notes their codes, and the guards their sides. A guard that is lost is NaN."""
    notes, cautions = [], []
    for words in stored["notes"]:
        code = "other"
        if words.startswith("Caution"):
            code = next((code for code, phrase in _PHRASES.items() if phrase in words), code)
            cautions.append(Caution(code, words.removeprefix("Caution: ")))
        notes.append(Note(words, code))
    scores, reason = untagged(stored.get("guards", {"dict": []})), stored["reason"]
    if not (scores or reason):
        scores = dict.fromkeys(guards, np.nan)
    added = {
        "reason": reason and Note(reason),
        "notes": notes,
        "cautions": cautions,
        "guards": scores,
        "two_sided_guards": () if reason else two_sided,
        "parameters": parameters,
    }
    return _ABSENT_OF_FINDING | stored | {name: tagged(value) for name, value in added.items()}


def _network(stored: Stored) -> Stored:
    stored = _ABSENT_OF_NETWORK | stored
    if "guards" not in stored:
        stored |= _from_table(untagged(stored["table"]))
    if stored["event_kind"]:
        return _finding(
            stored, ("cofiring", "similarity"), ("cofiring",), earlier_parameters.NETWORK
        )
    return _finding(stored, ("cofiring",), (), earlier_parameters.NETWORK)


def _from_table(table: pd.DataFrame) -> dict[str, Any]:
    """Return what version 8 added to a network, as far as the rows of its table tell."""
    rows, found = table.dropna(), dict[str, Any]()
    p_values = {
        name: rows[f"p_{name}"] for name in ("cofiring", "similarity") if f"p_{name}" in rows
    }
    if "similarity" in p_values:  # per event, p_cofiring is doubled, and all is lost where it is 1
        is_known = (p_values["cofiring"] < 1).all()
        p_values = p_values | {"cofiring": p_values["cofiring"] / 2} if is_known else {}
    found["guards"] = tagged({name: float(normal_score(p).mean()) for name, p in p_values.items()})
    if len(rows) == 1:
        quantile = (rows["high"] - rows["effect"]) / rows["standard_error"]
        found["degrees_of_freedom"] = float(stdtridf(0.975, quantile.item()))
    return found


def _any_replay(stored: Stored) -> Stored:
    n_candidates = len(stored["p_value"])
    absent = {name: np.full(n_candidates, value) for name, value in _ABSENT_OF_ASSEMBLY.items()}
    stored = _ABSENT_OF_REPLAY | absent | stored
    cautions = [
        Caution(check, message, tuple(units)) for check, message, units in stored["cautions"]
    ]
    return stored | {"cautions": tagged(cautions), "checksum": _checksum(stored)}


def _checksum(stored: Stored) -> int:
    """Return the number by which the saved controls of a result know it."""
    task, network, masked = stored["task"], stored["network"], stored["mask_rule"] > 0
    epochs = [list(stored[role].states.binning.intervals) for role in ("pre", "task", "post")]
    # A mask of whole electrodes was once stored as each unit's electrode.
    electrodes = connected_components(masked)[1]
    is_usable = ~masked & ~np.eye(len(masked), dtype=bool)
    mask = electrodes if np.array_equal(electrodes[:, None] != electrodes, is_usable) else masked
    facts = [
        ordered_checksum(task.states.source),
        stored["unit"],
        epochs,
        task.bin_width,
        mask.tolist(),
    ]
    if network and network.bin_widths != (0.025, 0.05, 0.1):
        facts += network.bin_widths
    if stored.get("members") is not None:
        facts += [untagged(stored["groups"])]
    if stored["events"] is not None:
        facts += [list(untagged(stored["events"]))]
    described = tuple(facts), method_name(task.requested), method_settings(task.requested)
    return zlib.crc32(repr(described).encode())


def _replay(stored: Stored) -> Stored:
    """Gather the settings into a design, and give the network the cautions about its data."""
    pre, task, post = (stored[role].states.binning.intervals for role in ("pre", "task", "post"))
    network = stored["network"]
    cautions = (*untagged(stored["cautions"]), *network.cautions)
    about_data = tuple(each for each in cautions if each.check not in _CAUTIONS_OF_GROUPS)
    design = {
        "baseline": pre,
        "tasks": {"task": task},
        "later": untagged(stored["later"]) or {"post": post},
        "bin_widths": network.bin_widths,
        **{
            name: stored[name]
            for name in ("mask_electrodes", "mask_distance", "seed", "sleep_state", "event_kind")
        },
        **{name: untagged(stored[name]) for name in ("groups", "events")},
    }
    added = {
        "design": design,
        # That setting then concerned the assemblies alone.
        "parameters": earlier_parameters.ASSEMBLIES | {"min_spikes": stored["min_spikes"]},
        "assembly_reason": stored["obstacle"] and Note(stored["obstacle"]),
        "excluded": stored["task"].excluded,
        "cautions": cautions,
        "network": replace(network, cautions=about_data),
    }
    return stored | {name: tagged(value) for name, value in added.items()}


def _cohort(stored: Stored) -> Stored:
    """Version 8 counted each row as a recording, and kept nothing of its epochs or cautions."""
    rows = untagged(stored["recordings"]).rename(columns={"obstacle": "assembly_reason"})
    if "recording" not in rows:
        rows = rows.assign(recording=np.arange(len(rows)) + 1, n_tasks=0, n_rests=0, cautions="")
    is_network = stored["measure"] == "network"
    added = {
        "recordings": rows.assign(parameters=0),
        "parameters": [earlier_parameters.NETWORK if is_network else earlier_parameters.SEQUENCES],
        "pooling": earlier_parameters.POOLING,
    }
    return stored | {name: tagged(value) for name, value in added.items()}


def _controls(stored: Stored) -> Stored:
    """The earliest releases called a run that could not be tested "no verdict"."""
    table, network = untagged(stored["table"]), untagged(stored.get("network"))
    table["verdict"] = table["verdict"].replace("no verdict", "untestable")
    runs = {} if network is None else {"network": network}
    return {"analysis": stored.get("analysis"), "table": tagged(table), "runs": tagged(runs)}
