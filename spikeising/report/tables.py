"""Results as CSV files."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from spikeising._csv import as_csv
from spikeising.inference.result import Fit
from spikeising.replay.cohort.result import Cohort
from spikeising.spikes.binned.states import States

COHORT_TABLES = {
    "cohort.csv": "table",
    "cohort-animals.csv": "by_animal",
    "cohort-differences.csv": "differences",
}


def cohort_tables(cohorts: Sequence[Cohort]) -> dict[str, bytes]:
    """The content of the `COHORT_TABLES`, each with the rows of every measure."""
    files = {}
    for name, attribute in COHORT_TABLES.items():
        parts = {each.measure: getattr(each, attribute) for each in cohorts}
        table = pd.DataFrame(columns=["measure"])
        if parts:
            # A column that one measure leaves empty must not decide the column's type.
            columns = list(dict.fromkeys(column for part in parts.values() for column in part))
            filled = {measure: part.dropna(axis=1, how="all") for measure, part in parts.items()}
            table = pd.concat(filled, names=["measure"]).reindex(columns=columns)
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
