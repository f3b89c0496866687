"""Each bin's recent past."""

from typing import Any

import numpy as np
from scipy import sparse

from spikeising.errors import InputError
from spikeising.spikes.binned.base import MAX_UNITS
from spikeising.spikes.binned.states import States

_LONGEST_LAG = 10_000


def as_lags(lags: Any) -> int | tuple[int, ...]:
    """The lags in bins. A number n stands for 1 to n, and only 1 stays a number."""
    given = np.asarray(lags)
    is_whole = given.dtype.kind in "iu" and given.ndim <= 1 and given.size > 0
    if not (is_whole and np.all(given >= 1) and np.all(given <= _LONGEST_LAG)) or np.any(
        np.diff(given.ravel().astype(int)) <= 0
    ):
        raise InputError(
            f"lags is a whole number of bins from 1 to {_LONGEST_LAG:,}, or an ascending list of "
            f"them such as [1, 2, 3], not {lags!r}."
        )
    if given.ndim:
        return tuple(given.tolist())
    return 1 if given == 1 else tuple(range(1, int(given) + 1))


def history(states: States, lags: Any) -> "tuple[sparse.csr_array[np.int32], States]":
    """The past and the states of each bin whose past crosses no gap.

    The past has a column for each unit at the first lag, then for each at the next, and so on.
    """
    lags = np.atleast_1d(lags)
    if states.event_stops is not None:
        raise InputError(
            "The kinetic model needs consecutive bins, and events are not consecutive. Binarize "
            "without events=."
        )
    if states.n_units * len(lags) > MAX_UNITS:
        raise InputError(
            f"{states.n_units:,} units at {len(lags)} lags are over the limit of {MAX_UNITS:,} "
            "together. Use fewer lags and wider bins, or fewer units."
        )
    n_gaps = np.cumsum(states.follows_gap)
    rows = lags.max() + np.flatnonzero(n_gaps[lags.max() :] == n_gaps[: -lags.max()])
    if not len(rows):
        raise InputError(
            f"No bin has {lags.max()} earlier bins to be predicted from, without a gap in time. "
            "Shorten the lags."
        )
    past = sparse.hstack([states.matrix[rows - lag] for lag in lags], format="csr")
    return sparse.csr_array(past), states.select_bins(rows)
