"""The forms in which users give groups of units."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from spikeising.diagnostics.drive.scan import DriveScan
from spikeising.errors import InputError
from spikeising.spikes.units import UnitIds, as_unit_ids, from_short_names, positions


def as_groups(groups: Any, unit_ids: UnitIds) -> list[UnitIds]:
    """Return the members of a result's assemblies, of a scan's groups, or of a list of groups."""
    groups = groups.groups if isinstance(groups, DriveScan) else groups
    groups = [groups] if isinstance(getattr(groups, "units", None), tuple) else groups
    listed = getattr(groups, "assemblies", () if groups is None else groups)
    listed = listed.values() if isinstance(listed, Mapping) else listed
    members: list[Any] = [
        getattr(g, "units", g) for g in (listed if np.iterable(listed) else [listed])
    ]
    if any(isinstance(each, DriveScan) for each in members):
        raise InputError("Give the groups of one scan, such as scans['task'].")
    if not all(isinstance(each, Iterable) and not isinstance(each, str) for each in members):
        raise InputError(
            "groups is a list of groups. For one group, give [[a, b, c]], or [scan.groups[0]]."
        )
    members = [from_short_names(unit_ids, each) for each in members]
    return [as_unit_ids(unit_ids[k] for k in positions(unit_ids, each)) for each in members]
