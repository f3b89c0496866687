"""Spike counts in bins, as the spike times of a recording."""

from typing import Any

import numpy as np
from scipy import sparse

from spikeising._arrays import Floats, read_only
from spikeising.errors import InputError, by_interface, listing, warn
from spikeising.spikes.intervals import Intervals

# Each spike takes eight bytes.
_MOST_SPIKES = 2_000_000_000
# So many real counts never have a factor in common.
_ENOUGH_COUNTS = 100


def counts_as_trains(counts: Any, width: float, start: float) -> tuple[list[Floats], Intervals]:
    """Return each unit's spikes at the centres of their bins, and the time that was recorded.

    `counts` has the shape (n_bins, n_units). A bin in which any unit is NaN was not recorded.
    """
    given: Any = counts if sparse.issparse(counts) else np.asarray(counts)
    if given.ndim != 2 or given.dtype.kind not in "biuf" or 0 in given.shape:
        raise InputError(
            f"Counts are a bins × units matrix of numbers, not {given.dtype} of shape "
            f"{given.shape}."
        )
    n_bins, n_units = given.shape
    if n_units > max(n_bins, 10):
        raise InputError(
            f"The counts have {n_bins:,} bins of {n_units:,} units. Transpose them, so that each "
            "row is a bin."
        )
    by_unit = sparse.csc_array(given.astype(np.float32) if given.dtype == np.float16 else given)
    by_unit.sort_indices()
    is_missing = np.isnan(by_unit.data)
    numbers = np.where(is_missing, 0, by_unit.data)
    require_counts(numbers)
    if (factor := np.gcd.reduce(numbers.astype(np.int64))) > 1 and len(numbers) >= _ENOUGH_COUNTS:
        raise InputError(
            f"Every count is a multiple of {factor}, so these may be rates. Give numbers of "
            f"spikes: divide the values by {factor}."
        )
    if numbers.sum(dtype=float) > _MOST_SPIKES:
        raise InputError(
            f"The counts add up to {numbers.sum(dtype=float):.3g} spikes, and the limit is "
            f"{_MOST_SPIKES:,}. Check that they are numbers of spikes."
        )
    is_recorded = np.ones(n_bins, bool)
    is_recorded[by_unit.indices[is_missing]] = False
    if not is_recorded.any():
        raise InputError("Every bin is NaN for some unit. Leave out the units that lack data.")
    if n_missing := np.count_nonzero(~is_recorded):
        warn(f"{n_missing:,} bins are NaN for some unit, and count as not recorded for all units.")
    trains = [
        read_only(np.repeat(start + (bins + 0.5) * width, own.astype(np.int64)))
        for bins, own in zip(
            *(np.split(each, by_unit.indptr[1:-1]) for each in (by_unit.indices, numbers)),
            strict=True,
        )
    ]
    edges = np.flatnonzero(np.diff(is_recorded, prepend=False, append=False))
    return trains, Intervals(start + width * edges.reshape(-1, 2))


def require_counts(values: Any) -> None:
    """Refuse anything but numbers of spikes."""
    other = np.unique(values[~np.isfinite(values) | (values < 0) | (values != np.floor(values))])
    if other.size:
        advice = "Save the matrix as numbers of spikes, or as zeros and ones."
        if np.isnan(other).all():
            advice = by_interface(
                python="If NaN marks bins that were not recorded, use Recording.from_counts.",
                command_line="If NaN marks bins that were not recorded, give --epochs.",
            )
        raise InputError(
            "Counts must be whole numbers from 0 upwards, but these include "
            f"{listing(other.tolist())}. {advice}"
        )
