"""Results as CSV files."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from spikeising._csv import as_csv
from spikeising.inference.result import Fit
from spikeising.replay.cohort.result import Cohort
from spikeising.replay.network.result import NetworkReactivation
from spikeising.replay.result import ReplayResult
from spikeising.spikes.binned.states import States

COHORT_TABLES = {
    "cohort.csv": "table",
    "cohort-animals.csv": "by_animal",
    "cohort-differences.csv": "differences",
}
# An untestable network has no rows, and its files keep their headings.
_NETWORK_COLUMNS = [
    "bin_width",
    *(f"similarity_{rest}{end}" for rest in ("pre", "post") for end in ("", "_low", "_high")),
    *("effect", "standard_error", "low", "high", "p_effect", "p_cofiring", "p_value", "verdict"),
    "p_similarity",
]
_BEHAVIOUR_COLUMNS = ["behaviour", "seconds", "fraction", *_NETWORK_COLUMNS[1:], "reason"]
_EVENT_COLUMNS = ["epoch", "start", "stop", "n_units", "score"]
_COURSE_COLUMNS = ["epoch", "time", "reactivation", "smoothed", "low", "high"]


def replay_tables(result: ReplayResult) -> dict[str, bytes]:
    """The content of a replay test's tables, by file name."""
    table = result.table
    table = table.assign(units=[" | ".join(map(str, units)) for units in table["units"]])
    assemblies = table.iloc[: len(result.assemblies)].drop(columns="failed")
    network = result.network or NetworkReactivation()
    widths = pd.concat([network.table.assign(bin_width="pooled"), network.by_width])
    return {
        "network.csv": as_csv(widths.reindex(columns=_NETWORK_COLUMNS), index=False),
        "time_course.csv": as_csv(
            network.time_course.reindex(columns=_COURSE_COLUMNS), index=False
        ),
        "behaviour.csv": as_csv(
            network.by_behaviour.reindex(columns=_BEHAVIOUR_COLUMNS), index=False
        ),
        "events.csv": as_csv(network.events.reindex(columns=_EVENT_COLUMNS), index=False),
        "assemblies.csv": as_csv(assemblies),
        "candidates.csv": as_csv(table),
        "members.csv": as_csv(pd.DataFrame() if result.members is None else result.members),
    }


def cohort_tables(cohorts: Sequence[Cohort]) -> dict[str, bytes]:
    """The content of the `COHORT_TABLES`, each with the rows of every measure."""
    files = {}
    for name, attribute in COHORT_TABLES.items():
        parts = {each.measure: getattr(each, attribute) for each in cohorts}
        table = pd.DataFrame(columns=["measure"])
        if parts:
            table = pd.concat(parts, names=["measure"])
            table = table.reset_index([level for level in table.index.names if level])
        files[name] = as_csv(table, index=False)
    return files


def fit_tables(fit: Fit[Any]) -> dict[str, bytes]:
    """The content of a fit's tables, by file name."""
    pairs, described, name = fit.model.pairs, fit.to_xarray(), fit.model.SCALE.name
    fields = described["mean" if "mean" in described else "h"].to_dataframe().reset_index()
    if isinstance(fit.data, States):
        fields["firing_probability"] = fit.data.moments().firing
    potential = pd.DataFrame(
        enumerate(described["V"].values) if "V" in described else [], columns=["K", "V"]
    )
    flags = ("never_coactive", "floored") if "never_coactive" in described else ()
    extras = {f"{name}_error": fit.standard_error} if fit.has_errors else {}
    extras |= {flag: described[flag].values for flag in flags}
    couplings = pairs.labels.assign(
        **{name: fit.couplings}, **{k: pairs.listed(v) for k, v in extras.items()}
    )
    return {
        "fields.csv": as_csv(fields, index=False),
        "couplings.csv": as_csv(couplings, index=False),
        "potential.csv": as_csv(potential, index=False),
    }
