"""Units that only repeat another. Their coupling is infinite, and would distort the others."""

from collections.abc import Mapping

import numpy as np

from spikeising._arrays import Floats
from spikeising.errors import listing, warn
from spikeising.spikes.binned.samples import Samples
from spikeising.spikes.units import UnitId, UnitIds

# Above rounding error, and below the effect of one differing bin in the longest epoch.
_TOLERANCE = 1e-10


def perfectly_correlated(correlation: Floats, unit_ids: UnitIds) -> dict[UnitId, str]:
    """The units that are a linear function of an earlier one, each with a reason for the record."""
    found: dict[UnitId, str] = {}
    for later, first in np.argwhere(np.tril(np.abs(correlation) > 1 - _TOLERANCE, -1)):
        relation = "a copy" if correlation[later, first] > 0 else "the opposite"
        found.setdefault(unit_ids[later], f"{relation} of unit {unit_ids[first]!r}")
    return found


def relabelled(samples: Samples) -> dict[UnitId, str]:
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


def warn_of_duplicates(duplicates: Mapping[UnitId, str]) -> None:
    """Name the units that were left out, and those that they repeat."""
    if duplicates:
        named = listing([f"{unit!r} ({why})" for unit, why in duplicates.items()], quote=False)
        warn(
            f"Left out unit {named}: such a pair has no finite coupling. Check whether one neuron "
            "is listed twice."
        )
