"""Units that have no finite parameters: those that never change, and those that repeat another."""

import numpy as np

from spikeising._arrays import Floats
from spikeising.inference.method import as_moments
from spikeising.spikes.binned.moments import Moments
from spikeising.spikes.binned.samples import Samples
from spikeising.spikes.binned.states import States
from spikeising.spikes.units import UnitId, UnitIds

# Above rounding error, and below the effect of one differing bin in the longest epoch.
_TOLERANCE = 1e-10


def constant_units(data: States | Moments) -> dict[UnitId, str]:
    """The units that never change state, each with a reason for the record."""
    firing = data.active_bins / data.n_bins if isinstance(data, States) else data.firing
    where = f" in {data.epoch}" if isinstance(data, States) and data.epoch else ""
    return {
        unit: ("silent" if p <= 0 else "always active") + where
        for unit, p in zip(data.unit_ids, firing, strict=True)
        if not 0 < p < 1
    }


def repeated_units(data: States | Moments) -> dict[UnitId, str]:
    """The units whose states are a copy or the opposite of an earlier unit's."""
    if isinstance(data, States):  # only those that are as often active or silent as another can be
        rarer = np.minimum(counts := data.active_bins, data.n_bins - counts)
        _, kind, n_alike = np.unique(rarer, return_inverse=True, return_counts=True)
        if not (suspects := [data.unit_ids[k] for k in np.flatnonzero(n_alike[kind] > 1)]):
            return {}
        data = data.select(suspects)
    return perfectly_correlated(as_moments(data).correlation, data.unit_ids)


def perfectly_correlated(correlation: Floats, unit_ids: UnitIds) -> dict[UnitId, str]:
    """The units that are a linear function of an earlier one, each with a reason for the record."""
    found: dict[UnitId, str] = {}
    for later, first in np.argwhere(np.tril(np.abs(correlation) > 1 - _TOLERANCE, -1)):
        relation = "a copy" if correlation[later, first] > 0 else "the opposite"
        found.setdefault(unit_ids[later], f"{relation} of unit {unit_ids[first]!r}")
    return found


def relabelled_units(samples: Samples) -> dict[UnitId, str]:
    """The units that vary, and whose states are an earlier unit's under the same or other names."""
    found: dict[UnitId, str] = {}
    originals: dict[bytes, UnitId] = {}
    for unit, column in zip(samples.unit_ids, samples.matrix.T, strict=True):
        _, first_bins, states = np.unique(column, return_index=True, return_inverse=True)
        by_first_appearance = first_bins.argsort().argsort().astype(np.uint8)[states]
        original = originals.setdefault(by_first_appearance.tobytes(), unit)
        if original != unit and len(first_bins) > 1:
            found[unit] = f"a copy of unit {original!r}"
    return found
