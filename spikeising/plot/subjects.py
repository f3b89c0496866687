"""The several forms in which users may give what is to be drawn."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from spikeising._arrays import Floats
from spikeising.errors import InputError
from spikeising.inference.result import require_fit
from spikeising.plot.style import plain
from spikeising.replay.groups import as_groups
from spikeising.replay.result import ReplayResult, require_result
from spikeising.spikes.sorting.masking import PairMask
from spikeising.spikes.units import UnitId, UnitIds


def masked(matrix: Floats, mask: PairMask | None) -> Floats:
    """The matrix with NaN for the masked pairs."""
    return matrix if mask is None else np.where(mask.masked, np.nan, matrix)


def members_first(unit_ids: UnitIds, groups: list[UnitIds]) -> list[UnitId]:
    """The units, group by group and then the rest. A unit in two groups stands with the first."""
    return list(dict.fromkeys([unit for group in groups for unit in group] + list(unit_ids)))


def titled_fits(fits: Any, groups: Any) -> tuple[list[tuple[str, Any]], list[UnitIds]]:
    """The fits of a result, comparison, mapping or list, with titles; and the groups to mark."""
    if isinstance(fits, ReplayResult):
        require_result(fits, "This figure", needs_fits=True)
        groups = fits if groups is None else groups
    held = getattr(fits, "fits", fits if isinstance(fits, Iterable) else [fits])
    named = list(held.items()) if isinstance(held, Mapping) else [(None, fit) for fit in held]
    titled = []
    for number, (name, fit) in enumerate(named, 1):
        require_fit(fit, "This figure")
        if fit.model.unit_ids != named[0][1].model.unit_ids:
            raise InputError("The fits have different units. Draw si.compare(*fits) instead.")
        epoch = getattr(fit.data, "epoch", None)
        title = str(name or epoch or f"Fit {number}")
        title += f": {epoch}" if epoch and epoch.lower() != title.lower() else ""
        minutes = getattr(fit.data, "duration", 0) / 60
        titled.append((plain(title) + (f" ({minutes:.3g} min)" if minutes else ""), fit))
    if not titled:
        raise InputError("Give at least one fit.")
    return titled, as_groups(groups, titled[0][1].model.unit_ids)
