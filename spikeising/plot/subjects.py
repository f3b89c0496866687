"""The several forms in which users may give what is to be drawn."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from spikeising._arrays import Floats
from spikeising.errors import InputError
from spikeising.inference.result import require_fit
from spikeising.plot.style import plain
from spikeising.replay.design import BASELINE, LATER, TASK
from spikeising.replay.groups import as_groups
from spikeising.replay.network.result import as_network
from spikeising.replay.result import ReplayResult, require_result
from spikeising.spikes.sorting.masking import PairMask
from spikeising.spikes.units import UnitId, UnitIds


def masked(matrix: Floats, mask: PairMask | None) -> Floats:
    """The matrix with NaN for the masked pairs."""
    return matrix if mask is None else np.where(mask.masked, np.nan, matrix)


def compared_couplings(result: ReplayResult) -> dict[str, Floats]:
    """Return each role's couplings among a result's units, as the network test compared them.

    Several tasks are averaged, and so are several later rests. Masked pairs are NaN.
    """
    require_result(result, "This figure", needs_units=True)
    network, units = as_network(result, "This figure"), list(result.unit_ids)
    couplings = network.couplings["coupling"].reindex(unit_i=units, unit_j=units)
    tested, design = couplings["epoch"].values.tolist(), result.design
    by_role = {BASELINE: [BASELINE], TASK: design.tasks, LATER: design.later}
    matrices = {}
    for role in result.states:
        # A result from an earlier release may have joined its later rests.
        own = [name for name in by_role[role] if name in tested] or [role]
        matrices[role] = couplings.sel(epoch=own).values.mean(axis=0, dtype=np.float64)
        np.fill_diagonal(matrices[role], 0)
    return matrices


def members_first(unit_ids: UnitIds, groups: list[UnitIds]) -> list[UnitId]:
    """The units, group by group and then the rest. A unit in two groups stands with the first."""
    return list(dict.fromkeys([unit for group in groups for unit in group] + list(unit_ids)))


def titled_fits(fits: Any, groups: Any) -> tuple[list[tuple[str, Any]], list[UnitIds]]:
    """The fits of a result, comparison, mapping or list, with titles; and the groups to mark."""
    if isinstance(fits, ReplayResult):
        require_result(fits, "This figure", needs_units=True)
        groups = fits if groups is None else groups
    held = getattr(fits, "fits", fits if isinstance(fits, Iterable) else [fits])
    named = list(held.items()) if isinstance(held, Mapping) else [(None, fit) for fit in held]
    titled = []
    for number, (name, fit) in enumerate(named, 1):
        require_fit(fit, "This figure")
        if fit.model.unit_ids != named[0][1].model.unit_ids:
            raise InputError("The fits have different units. Draw si.compare(*fits) instead.")
        titled.append((epoch_title(name, fit.data, f"Fit {number}"), fit))
    if not titled:
        raise InputError("Give at least one fit.")
    return titled, as_groups(groups, titled[0][1].model.unit_ids)


def epoch_title(name: object, data: Any, default: str = "") -> str:
    """Return a panel's title: its name, any other name of its epoch, and its length."""
    epoch = getattr(data, "epoch", None)
    title = str(name or epoch or default)
    title += f": {epoch}" if epoch and epoch.lower() != title.lower() else ""
    minutes = getattr(data, "duration", 0) / 60
    return plain(title) + (f" ({minutes:.3g} min)" if minutes else "")
