"""Sparse 0/1 population states."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from spikeising._arrays import Floats, Ints
from spikeising._compute import kernel
from spikeising._display import Summarised
from spikeising.errors import InputError, listing, option, warn
from spikeising.spikes.binned.base import Binned, require_few_enough_units
from spikeising.spikes.binned.coincidences import count_coincidences
from spikeising.spikes.binned.moments import Moments
from spikeising.spikes.counts import require_counts
from spikeising.spikes.times import bin_width_in_seconds
from spikeising.spikes.units import as_unit_ids


@dataclass(frozen=True, eq=False, repr=False)
class States(Binned, Summarised):
    """A States is a 0/1 matrix that says which units were active in each time bin.

    Make one with `spikeising.binarize`, `from_array` or `IsingModel.sample`.

    Attributes
    ----------
    matrix : scipy.sparse.csr_array, shape (n_bins, n_units)
        An entry is 1 where a unit was active. The type is int32, so that products do not overflow.
    unit_ids : tuple of int or str
    bin_width : float or None
        The width of a bin, in seconds.
    bin_times : ndarray of shape (n_bins,), or None
        The start of each bin, in seconds. If the bin width is unknown and only some bins were
        selected, this holds the bins' original numbers, which show the gaps.
    binning : Binning or None
        The record of how the spikes were binned, if the states are a whole epoch of a recording.
    source : int or None
        The checksum of the recording that the states come from.
    event_stops : ndarray of shape (n_bins,), or None
        If each bin is an event, the time at which each event stops, in seconds. `bin_width` is then
        None.
    """

    matrix: "sparse.csr_array[np.int32]"

    def __post_init__(self) -> None:
        if self.n_bins == 0 or self.n_units == 0:
            raise InputError(f"States need at least one bin and one unit, not {self.matrix.shape}.")
        require_few_enough_units(self.n_units)
        self.matrix.sum_duplicates()  # also sorts each row, which the kernels rely on
        for array in (self.matrix.data, self.matrix.indices, self.matrix.indptr, self.bin_times):
            if array is not None:
                array.flags.writeable = False

    @classmethod
    def from_array(
        cls,
        x: Any,
        *,
        unit_ids: Iterable[Any] | None = None,
        bin_width: Any = None,
        spin: bool = False,
        counts: bool = False,
    ) -> "States":
        """Build States from a matrix of bins × units that is already binned.

        Parameters
        ----------
        x : array_like or sparse matrix, shape (n_bins, n_units)
            Zeros and ones, one row per bin, in order of time.
        unit_ids : sequence, optional
            By default a DataFrame's columns, or 0, 1, 2, ...
        bin_width : float or quantity, optional
            The width of a bin, in seconds. If it is given, the bins are taken to follow each other
            from time 0.
        spin : bool
            Set this if the values are −1 (silent) and +1 (active).
        counts : bool
            Set this if the values are spike counts. Any count above zero is then an active bin.

        Examples
        --------
        >>> States.from_array([[0, 1], [1, 1], [0, 0]], unit_ids=["a", "b"])
        <States: 3 bins × 2 units>
        """
        unit_ids = getattr(x, "columns", None) if unit_ids is None else unit_ids
        x = x if sparse.issparse(x) else np.asarray(x)
        if x.ndim != 2 or x.dtype.kind not in "biuf":
            raise InputError(
                f"States are a bins × units matrix of numbers, not {x.dtype} of shape {x.shape}. "
                "si.read_states takes other layouts, and elephant's BinnedSpikeTrain."
            )
        require_few_enough_units(x.shape[1])
        if x.shape[1] > max(x.shape[0], 10):
            warn(
                f"Took this matrix as {x.shape[0]} bins × {x.shape[1]} units. If its rows are "
                "units, transpose it."
            )
        if spin and counts:
            raise InputError(f"Give {option('spin', True)} or {option('counts', True)}, not both.")
        if spin:
            x = x if isinstance(x, np.ndarray) else x.toarray()
            _require_values(x, (-1, 1), f"With {option('spin', True)} every value is -1 or 1.")
            x = x > 0
        matrix = sparse.csr_array(x.astype(np.float32) if x.dtype == np.float16 else x, copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        if counts:
            require_counts(matrix.data)
            matrix.data[:] = 1
        _require_values(
            matrix.data,
            (1,),
            f"If they are numbers of spikes, give {option('counts', True)}, and any above zero is "
            f"an active bin. If they are ±1, give {option('spin', True)}.",
        )
        width = None if bin_width is None else bin_width_in_seconds(bin_width)
        times = None if width is None else np.arange(x.shape[0]) * width
        return cls(matrix.astype(np.int32), as_unit_ids(unit_ids, x.shape[1]), width, times)

    @property
    def n_active(self) -> Ints:
        """Return the number of active units in each bin, shape (n_bins,)."""
        return np.diff(self.matrix.indptr)

    @property
    def active_bins(self) -> Ints:
        """Return the number of bins in which each unit is active, shape (n_units,)."""
        return _tally(self.matrix.indices, self.n_units)

    def to_array(self, dtype: Any = np.int64) -> NDArray[Any]:
        """Return the states as a dense 0/1 array, shape (n_bins, n_units).

        The default type is wide so that ``x.T @ x`` cannot overflow; ``bool`` saves memory.
        """
        return np.asarray(self.matrix.astype(dtype).toarray())

    def coincidences(self) -> Ints:
        """Return the number of bins in which both units of each pair are active, shape (N, N)."""
        return self._coincidences().astype(np.int64)

    def moments(self) -> Moments:
        """Return the firing probability of each unit and the co-firing probability of each pair."""
        cofiring = self._coincidences()
        cofiring /= self.n_bins
        return Moments.unchecked(cofiring, self.n_bins, self.unit_ids)

    def _coincidences(self) -> Floats:
        return count_coincidences(self.matrix.indptr, self.matrix.indices, self.n_units)

    def _capped(self, sums: Any) -> Any:
        return (sums > 0).astype(np.int32)

    def _summary(self) -> tuple[str, pd.DataFrame | None]:
        low, median, high = np.quantile(self.active_bins / self.n_bins, [0, 0.5, 1])
        return (
            f"{repr(self)[1:-1]}\n{self.n_active.mean():.3g} units are active in a bin on average. "
            f"Each is active in {low:.2%} to {high:.2%} of the bins, with median {median:.2%}."
        ), None


def share_their_ones(several: Iterable[States]) -> None:
    """Let some matrices use one read-only array of ones, which is half of each one's memory."""
    matrices = sorted((each.matrix for each in several), key=lambda matrix: len(matrix.data))
    for matrix in matrices:
        matrix.data = matrices[-1].data[: len(matrix.data)]


@kernel
def _tally(indices: Ints, n_units: int) -> Ints:
    """`numpy.bincount`, without its copy in 64 bits."""
    counts = np.zeros(n_units, np.int64)
    for unit in indices:
        counts[unit] += 1
    return counts


def _require_values(values: NDArray[Any], allowed: tuple[int, ...], remedy: str) -> None:
    other = np.unique(values[~np.isin(values, allowed)])
    if other.size:
        raise InputError(f"States must be binary, but include {listing(other.tolist())}. {remedy}")
