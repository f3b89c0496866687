"""The output folder of a replay analysis."""

from contextlib import ExitStack
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from spikeising.io.atomic import replacing
from spikeising.io.storage import save
from spikeising.plot.replay import replay_summary
from spikeising.replay.verdict import ReplayResult

FILES = ("result.nc", "assemblies.csv", "candidates.csv", "replay.png")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_folder(result: ReplayResult, folder: Path) -> None:
    """Write `FILES`. None replaces an earlier one until all have been written."""
    with ExitStack() as stack:
        netcdf, assemblies, candidates, figure = (
            stack.enter_context(replacing(folder / name)) for name in FILES
        )
        save(result, netcdf)
        table = result.table
        _write_csv(table.iloc[: len(result.assemblies)].drop(columns="failed"), assemblies)
        _write_csv(table, candidates)
        replay_summary(result, figure=Figure()).savefig(figure, dpi=150)


def _write_csv(table: pd.DataFrame, path: Path) -> None:
    members = [" | ".join(map(str, units)) for units in table["units"]]
    # The apostrophe keeps a spreadsheet from running a unit's name as a formula.
    as_text = [
        "'" + cell if cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell for cell in members
    ]
    table.assign(units=as_text).to_csv(path, float_format="%.6g")
