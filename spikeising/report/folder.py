"""The output folders of the commands."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from spikeising.inference.result import Fit
from spikeising.io.atomic import replacing
from spikeising.io.storage import save
from spikeising.plot.replay import replay_summary
from spikeising.replay.verdict import ReplayResult
from spikeising.report.page import write_report
from spikeising.spikes.recording import Recording

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_replay(
    recording: Recording, result: ReplayResult, folder: Path, controls: int | None
) -> list[str]:
    """Write a replay test's files, and return their names. `controls` is as for the report."""
    table = result.table
    table = table.assign(units=[" | ".join(map(str, units)) for units in table["units"]])
    assemblies = table.iloc[: len(result.assemblies)].drop(columns="failed")
    writers: dict[str, Callable[[Path], object]] = {
        "report.html": partial(write_report, recording, result, controls=controls),
        "result.nc": partial(save, result),
        "assemblies.csv": partial(write_csv, assemblies),
        "candidates.csv": partial(write_csv, table),
        "replay.png": partial(replay_summary(result, figure=Figure()).savefig, dpi=150),
    }
    return _write_together(folder, writers)


def write_fit(fit: Fit, folder: Path) -> list[str]:
    """Write a fit's files, and return their names."""
    ids = pd.Index(fit.model.unit_ids)
    i, j = np.triu_indices(len(ids), 1)
    fields = {"unit": ids, "h": fit.model.h, "firing_probability": fit.states.moments().firing}
    couplings = {"unit_i": ids[i], "unit_j": ids[j], "J": fit.model.J[i, j]}
    couplings |= {
        name: getattr(fit, name)[i, j] for name in ("J_error", "never_coactive", "floored")
    }
    writers: dict[str, Callable[[Path], object]] = {
        "fit.nc": partial(save, fit),
        "fields.csv": partial(write_csv, pd.DataFrame(fields), index=False),
        "couplings.csv": partial(write_csv, pd.DataFrame(couplings), index=False),
    }
    return _write_together(folder, writers)


def _write_together(folder: Path, writers: Mapping[str, Callable[[Path], object]]) -> list[str]:
    """No file replaces an earlier one until all have been written."""
    with ExitStack() as stack:
        for name, write in writers.items():
            write(stack.enter_context(replacing(folder / name)))
    return list(writers)


def write_csv(table: pd.DataFrame, path: Path, index: bool = True) -> None:
    """Write a table in which no text can act as a spreadsheet's formula."""
    texts = table.select_dtypes(exclude=["number", "bool"])
    safe = {str(name): column.map(_as_text) for name, column in texts.items()}
    table.assign(**safe).to_csv(path, float_format="%.6g", index=index)


def _as_text(cell: Any) -> Any:
    is_formula = isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS)
    return "'" + cell if is_formula else cell
