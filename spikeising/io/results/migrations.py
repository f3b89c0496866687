"""From what earlier versions of the format stored, to what the current one does."""

from math import comb
from typing import Any

import numpy as np
import pandas as pd

from spikeising.io.results.replay_migrations import migrated_replay_kind, with_methods
from spikeising.io.results.tagged_json import tagged, untagged
from spikeising.spikes.sorting.masking import RULES

# What a file means by lacking a name that a later version added.
_ABSENT: dict[str, dict[str, Any]] = {
    "Recording": {"notes": (), "quality_filter": None, "known_to_run": (), "scoring": ()}
    | dict.fromkeys(("tracking", "name")),
    "Simulation": {
        name: {"Intervals": []} for name in ("ripples", "forward", "reverse", "left", "right")
    },
    "IsingModel": {"data_activity": None},
    "PottsModel": {"data_activity": None, "usual_states": ()},
    "Information": {"estimates": {"dict": []}, "is_bound": False, "units": (), "bin_width": None},
    "Comparison": {"unit_terms_removed": False, "masked": None},
    "GoodnessOfFit": {"on_fitted": None, "limits": [1.0, 1.0]},
    "Fit": {"family": "Ising"},
    "ClassicalMeasures": {
        f"{name}_interval": (np.nan, np.nan)
        for name in ("explained_variance", "reverse_explained_variance", "potentiation")
    }
    | {"potentiation_null": tagged(pd.DataFrame())},
}
_FIRST_VERSION_WITH_PARAMETERS = 10
_FIRST_VERSION_WITH_METHODS = 11
_FIRST_VERSION_WITH_MAPS = 12
_FIRST_VERSION_WITH_EFFECT_UNITS = 13
_FIRST_VERSION_WITH_TASK_LIMIT = 14


def migrated(kind: str, stored: dict[str, Any], version: int) -> tuple[str, dict[str, Any]]:
    """Return a group's kind and its stored values, as the current version has them."""
    if kind in ("PottsFit", "GaussianFit"):
        return "Fit", _as_fit(kind.removesuffix("Fit"), stored)
    if "site" in stored:
        stored |= _mask_of_electrodes(stored)
    if version < _FIRST_VERSION_WITH_PARAMETERS:
        kind, stored = migrated_replay_kind(kind, stored)
    if version < _FIRST_VERSION_WITH_METHODS:
        stored = with_methods(kind, stored)
    if version < _FIRST_VERSION_WITH_MAPS and kind == "Sequences":
        kind = "ArchivedSequences"
    if version < _FIRST_VERSION_WITH_MAPS and kind == "Cohort" and stored["measure"] == "sequences":
        kind = "ArchivedSequenceCohort"
    if version < _FIRST_VERSION_WITH_EFFECT_UNITS and kind == "ReplayResult":
        # The file's version does not tell, since an older result may have been saved again.
        is_fitted = "max_piece_seconds" in untagged(stored["parameters"])
        stored = stored | {"effect_unit": "log odds" if is_fitted else "times chance"}
    if version < _FIRST_VERSION_WITH_TASK_LIMIT and kind == "ReplayResult":
        parameters = untagged(stored["parameters"])
        if "linked_pair_weight" in parameters:  # the procedure of release 0.13
            stored = stored | {"parameters": tagged(parameters | {"max_task_seconds": np.inf})}
    return kind, _ABSENT.get(kind, {}) | stored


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
