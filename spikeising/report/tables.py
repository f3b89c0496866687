"""Results as CSV files."""

from typing import Any

import pandas as pd

from spikeising.inference.result import Fit
from spikeising.replay.network.result import NetworkReactivation
from spikeising.replay.result import ReplayResult

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def replay_tables(result: ReplayResult) -> dict[str, bytes]:
    """The content of a replay test's tables, by file name."""
    table = result.table
    table = table.assign(units=[" | ".join(map(str, units)) for units in table["units"]])
    assemblies = table.iloc[: len(result.assemblies)].drop(columns="failed")
    network = result.network or NetworkReactivation()
    pooled = network.table.assign(bin_width="pooled")
    by_width = pd.concat([pooled, network.by_width]) if len(pooled) else pooled
    return {
        "network.csv": as_csv(by_width[["bin_width", *network.table]], index=False),
        "time_course.csv": as_csv(network.time_course, index=False),
        "assemblies.csv": as_csv(assemblies),
        "candidates.csv": as_csv(table),
    }


def fit_tables(fit: Fit) -> dict[str, bytes]:
    """The content of a fit's tables, by file name."""
    model, pairs = fit.model, fit.model.pairs
    fields = {
        "unit": model.unit_ids,
        "h": model.h,
        "firing_probability": fit.states.moments().firing,
    }
    extras = {name: getattr(fit, name) for name in ("J_error", "never_coactive", "floored")}
    couplings = pairs.labels.assign(
        J=fit.couplings, **{k: pairs.listed(v) for k, v in extras.items()}
    )
    return {
        "fields.csv": as_csv(pd.DataFrame(fields), index=False),
        "couplings.csv": as_csv(couplings, index=False),
    }


def as_csv(table: pd.DataFrame, index: bool = True) -> bytes:
    """A table in which no text can act as a spreadsheet's formula."""
    texts = table.select_dtypes(exclude=["number", "bool"])
    safe = {str(name): column.map(_as_text) for name, column in texts.items()}
    return table.assign(**safe).to_csv(float_format="%.6g", index=index).encode()


def _as_text(cell: Any) -> Any:
    is_formula = isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS)
    return "'" + cell if is_formula else cell
