"""What CellExplorer and buzcode keep about a session's units, over several files."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from spikeising.errors import InputError
from spikeising.io import mat_file
from spikeising.io.channels import Channels
from spikeising.io.files import files_like
from spikeising.io.mat_file import Variables

_NOISE_TAGS = re.compile(r"cell_metrics\.tags\.(noise|bad)", re.IGNORECASE)
_COORDINATES = ("cell_metrics.general.chanCoords", "session.extracellular.chanCoords", "chanCoords")
_GROUPS = ("cell_metrics.general.electrodeGroups", "session.extracellular.electrodeGroups.channels")


def companion(path: Path, ending: str) -> Path | None:
    """The file of the same session as a ``base.*.cellinfo.mat`` that has this ending."""
    if not path.name.lower().endswith(".cellinfo.mat"):
        return None
    return next(
        iter(files_like(path.parent, re.escape(path.name.rsplit(".", 3)[0] + ending))), None
    )


def session_variables(path: Path, variables: Variables) -> Variables:
    """A file's variables, with those of the files that describe its session."""
    for ending in (".cell_metrics.cellinfo.mat", ".chanCoords.channelInfo.mat", ".session.mat"):
        if (file := companion(path, ending)) and file.name != path.name:
            variables = {**mat_file.load_variables(file), **variables}
    return variables


def curation(path: Path, variables: Variables, uids: Any) -> dict[str, Any]:
    """The columns of ``cell_metrics`` for the units with these UIDs, and its tags as quality."""
    if uids is None or "cell_metrics.UID" not in variables:
        return {}
    listed = np.atleast_1d(variables["cell_metrics.UID"])
    metrics = pd.DataFrame(mat_file.columns(variables["cell_metrics"], len(listed)))
    tags = [v for name, v in variables.items() if _NOISE_TAGS.fullmatch(name)]
    tagged = [each for each in tags if mat_file.is_vector(each)]
    # Tags count the cells in their order, from 1.
    is_noise = np.isin(metrics.index + 1, np.hstack([[], *tagged]))
    if not set(listed) <= set(uids) or len(set(listed)) < len(listed):
        if is_noise.any():
            raise InputError(
                f"The cell_metrics file beside {path} lists other units than it does, so its tags "
                "cannot be applied. Run ProcessCellMetrics again, or move that file away."
            )
        return {}
    if tagged:
        metrics["quality"] = np.where(is_noise, "noise", "good")
    return {str(name): c for name, c in metrics.set_axis(listed).reindex(list(uids)).items()}


def _has_map(variables: Variables, struct: str) -> bool:
    x, y = (np.size(variables.get(f"{struct}.{axis}", ())) for axis in "xy")
    return x == y > 1


def places(variables: Variables, properties: dict[str, Any]) -> dict[str, Any]:
    """The units' electrodes and positions, from the session's map of channels."""
    groups = next((variables[name] for name in _GROUPS if name in variables), None)
    coordinates = next((n for n in _COORDINATES if _has_map(variables, n)), None)
    numbers = properties.get("maxWaveformCh1")
    if numbers is None and "maxWaveformCh" in properties:
        numbers = pd.Series(properties["maxWaveformCh"], dtype=float) + 1
    if numbers is None or (groups is None and coordinates is None):
        return {}
    members = [np.ravel(each).astype(int) for each in (groups if isinstance(groups, list) else [])]
    if isinstance(groups, np.ndarray) and groups.size:
        members = list(np.atleast_2d(groups).astype(int))
    positions = None
    if coordinates:
        positions = np.column_stack([variables[f"{coordinates}.{axis}"] for axis in "xy"])
    n_channels = (
        max(map(max, filter(len, members)), default=0) if positions is None else len(positions)
    )
    shanks = np.zeros(n_channels, int)
    for shank, channels in enumerate(members, 1):
        shanks[channels[channels <= n_channels] - 1] = shank
    main = [int(k) - 1 if 1 <= k <= n_channels else None for k in pd.Series(numbers, dtype=float)]
    return Channels(shanks, positions).properties(main, np.arange(n_channels) + 1)
