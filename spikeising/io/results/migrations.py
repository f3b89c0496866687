"""From what earlier versions of the format stored, to what the current one does."""

from math import comb
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtridf

from spikeising.io.results.tagged_json import tagged, untagged
from spikeising.spikes.sorting.masking import RULES
from spikeising.stats.contrast import normal_score

_ABSENT_FOR_COHORTS: dict[str, Any] = {"name": None, "region": None, "degrees_of_freedom": np.inf}
# What a file means by lacking a name that a later version added.
_ABSENT: dict[str, dict[str, Any]] = {
    "Recording": {"notes": (), "quality_filter": None, "known_to_run": (), "scoring": ()}
    | dict.fromkeys(("tracking", "name")),
    "Sequences": _ABSENT_FOR_COHORTS | {"guards": {"dict": []}},
    "Simulation": {name: {"Intervals": []} for name in ("ripples", "forward", "reverse")},
    "NetworkReactivation": dict.fromkeys(("behaviour_rule", "sleep_state", "event_kind"))
    | _ABSENT_FOR_COHORTS
    | dict.fromkeys(
        ("by_behaviour", "event_rates", "events", "around_events", "participation"),
        tagged(pd.DataFrame()),
    ),
    "Cohort": {"effect": np.nan, "interval": [np.nan, np.nan], "measure": "assemblies", "by": []}
    | dict.fromkeys(("table", "by_animal", "differences"), tagged(pd.DataFrame())),
    "Activation": {"epochs": None},
    "IsingModel": {"data_activity": None},
    "PottsModel": {"data_activity": None, "usual_states": ()},
    "Controls": {"analysis": None, "network": None},
    "Information": {"estimates": {"dict": []}, "is_bound": False, "units": (), "bin_width": None},
    "Comparison": {"unit_terms_removed": False, "masked": None},
    "GoodnessOfFit": {"on_fitted": None, "limits": [1.0, 1.0]},
    "Fit": {"family": "Ising"},
    "ReplayResult": {"version": "0.1.0", "bin_widths": (), "later": {"dict": []}}
    | dict.fromkeys(("quality_filter", "network", "members", "time_course", "by_epoch", "groups"))
    | dict.fromkeys(("sleep_state", "event_kind", "events")),
    "ClassicalMeasures": dict.fromkeys(
        ("explained_variance_interval", "reverse_explained_variance_interval"), (np.nan, np.nan)
    ),
}
_ABSENT_OF_ASSEMBLY = {"name": "", "behaviour": ""} | dict.fromkeys(
    (
        *("p_swapped", "specificity_score", "specificity_skew"),
        *("cofiring_running", "cofiring_still", "rate_running", "rate_still"),
    ),
    np.nan,
)


def migrated(kind: str, stored: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """A group's kind and stored values, as the current version has them."""
    if kind in ("PottsFit", "GaussianFit"):
        return "Fit", _as_fit(kind.removesuffix("Fit"), stored)
    if "site" in stored:
        stored |= _mask_of_electrodes(stored)
    if kind == "NetworkReactivation" and "guards" not in stored:
        stored |= _from_table(untagged(stored["table"]))
    if kind == "ReplayResult":
        n = len(stored["p_value"])
        stored = {name: np.full(n, value) for name, value in _ABSENT_OF_ASSEMBLY.items()} | stored
    return kind, _ABSENT.get(kind, {}) | stored


def _from_table(table: pd.DataFrame) -> dict[str, Any]:
    """What version 8 added to a network, as far as the rows of its table tell."""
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


def _as_fit(family: str, stored: dict[str, Any]) -> dict[str, Any]:
    """Versions 2 and 3 had a kind for each of these families, with the model as a group."""
    stored = {name: untagged(value) for name, value in stored.items()}
    model, method = stored["model"], stored["settings"].pop("method")
    del stored["requested"]["method"]
    parameters = {name: each.values for name, each in model.to_xarray().items()}
    floored = np.zeros((model.n_units, model.n_units), bool)
    floored.flags.writeable = False
    return (
        stored
        | parameters
        | {"family": family, "method": method, "floored": floored, "unit": model.unit_ids}
    )


def _mask_of_electrodes(stored: dict[str, Any]) -> dict[str, Any]:
    """Versions 1 and 2 gave one number, ``site``, to an electrode's units and to duplicates."""
    numbers, by_electrode = stored["site"], stored["mask_electrodes"]
    named = {u for check, _, units in stored["cautions"] if check == "duplicates" for u in units}
    is_twin = np.array([unit in named or not by_electrode for unit in stored["unit"]])
    rule = np.where(np.outer(is_twin, is_twin), RULES.index("duplicate"), RULES.index("electrode"))
    rule *= (numbers[:, None] == numbers) & ~np.eye(len(numbers), dtype=bool)
    n_unlocated = 0 if by_electrode else comb(len(numbers), 2)
    return {"mask_rule": rule, "mask_distance": 0.0, "n_unlocated": n_unlocated}
