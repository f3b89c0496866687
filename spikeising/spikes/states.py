"""Sparse 0/1 population states."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from spikeising._arrays import Bools, Floats, Ints
from spikeising._compute import kernel, map_threads, thread_count
from spikeising._display import Summarised
from spikeising.errors import InputError, listing, warn
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.moments import Moments
from spikeising.spikes.times import bin_width_in_seconds
from spikeising.spikes.units import UnitId, UnitIds, as_unit_ids, positions

MAX_UNITS = 2_000
_ONES_PER_THREAD = 50_000


@dataclass(frozen=True, eq=False)
class Binning:
    """How states were cut from a recording.

    Attributes
    ----------
    epoch : str or None
        The epoch's name, if it had one.
    intervals : Intervals
        The time that was binned, including any partial last bins.
    binned_spikes : ndarray, shape (N,)
        Spikes of each unit that fell in a bin.
    dropped_spikes : ndarray, shape (N,)
        Spikes of each unit that fell in a partial last bin.
    outside_spikes : ndarray, shape (N,)
        Spikes of each unit outside `intervals`.
    """

    epoch: str | None
    intervals: Intervals
    binned_spikes: Ints
    dropped_spikes: Ints
    outside_spikes: Ints

    def select(self, kept: Ints) -> "Binning":
        """The record for only the units at these positions."""
        return replace(
            self,
            binned_spikes=self.binned_spikes[kept],
            dropped_spikes=self.dropped_spikes[kept],
            outside_spikes=self.outside_spikes[kept],
        )


@dataclass(frozen=True, eq=False)
class States(Summarised):
    """Which units were active in each time bin.

    Make them with `spikeising.binarize`, `from_array` or `IsingModel.sample`.

    Attributes
    ----------
    matrix : scipy.sparse.csr_array, shape (n_bins, n_units)
        Ones where a unit was active. They are int32, so that products do not overflow.
    unit_ids : tuple of int or str
    bin_width : float or None
        In seconds.
    bin_times : ndarray of shape (n_bins,), or None
        Start of each bin, in seconds.
    binning : Binning or None
        Present when the states are a whole epoch of a recording.
    source : int or None
        The checksum of the recording that they come from.
    """

    matrix: "sparse.csr_array[np.int32]"
    unit_ids: UnitIds
    bin_width: float | None = None
    bin_times: Floats | None = None
    binning: Binning | None = None
    source: int | None = None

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
    ) -> "States":
        """Wrap a matrix that is already binary.

        Parameters
        ----------
        x : array_like or sparse matrix, shape (n_bins, n_units)
            Zeros and ones, one row per bin, in order of time.
        unit_ids : sequence, optional
            By default a DataFrame's columns, or 0, 1, 2, ...
        bin_width : float or quantity, optional
            In seconds. With it, the bins are taken to follow each other from time 0.
        spin : bool
            The values are −1 and +1.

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
                f"Took this as {x.shape[0]} bins × {x.shape[1]} units. If it is not, transpose it."
            )
        if spin:
            x = x if isinstance(x, np.ndarray) else x.toarray()
            _require_values(x, (-1, 1), "With spin=True every value is -1 or 1.")
            x = x > 0
        matrix = sparse.csr_array(x.astype(np.float32) if x.dtype == np.float16 else x, copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        _require_values(matrix.data, (1,), "For counts pass x > 0, and for ±1 pass spin=True.")
        width = None if bin_width is None else bin_width_in_seconds(bin_width)
        times = None if width is None else np.arange(x.shape[0]) * width
        return cls(matrix.astype(np.int32), as_unit_ids(unit_ids, x.shape[1]), width, times)

    @property
    def n_bins(self) -> int:
        """Number of bins."""
        return int(self.matrix.shape[0])

    @property
    def n_units(self) -> int:
        """Number of units."""
        return len(self.unit_ids)

    @property
    def epoch(self) -> str | None:
        """Name of the epoch that was binned, if there is one."""
        return self.binning.epoch if self.binning else None

    @property
    def duration(self) -> float:
        """The binned time in seconds; 0 if the bin width is unknown."""
        return self.n_bins * (self.bin_width or 0.0)

    @property
    def intervals(self) -> Intervals:
        """The time that the bins cover; empty if their times are unknown."""
        if self.bin_times is None or self.bin_width is None:
            return Intervals()
        gap_follows = np.abs(np.diff(self.bin_times) / self.bin_width - 1) > 1e-3
        starts = self.bin_times[np.r_[True, gap_follows]]
        stops = self.bin_times[np.r_[gap_follows, True]] + self.bin_width
        return Intervals(np.column_stack([starts, stops]))

    @property
    def n_active(self) -> Ints:
        """Number of active units in each bin, shape (n_bins,)."""
        return np.diff(self.matrix.indptr)

    @property
    def active_bins(self) -> Ints:
        """Number of bins in which each unit is active, shape (n_units,)."""
        return np.bincount(self.matrix.indices, minlength=self.n_units)

    def to_array(self, dtype: Any = np.int64) -> NDArray[Any]:
        """The dense 0/1 matrix, bins × units.

        The default type is wide so that ``x.T @ x`` cannot overflow; ``bool`` saves memory.
        """
        return np.asarray(self.matrix.astype(dtype).toarray())

    def coincidences(self) -> Ints:
        """Number of bins in which both units of a pair are active, shape (N, N)."""
        matrix, n = self.matrix, self.n_units
        n_parts = min(thread_count(), 1 + matrix.nnz // (_ONES_PER_THREAD + n * n))
        edges = np.arange(n_parts + 1) * self.n_bins // n_parts

        def count(part: int) -> Floats:
            indptr = matrix.indptr[edges[part] : edges[part + 1] + 1]
            return weighted_coincidences(indptr, matrix.indices, np.ones(len(indptr) - 1), n)

        return np.asarray(sum(map_threads(count, range(n_parts))), np.int64)

    def moments(self) -> Moments:
        """Firing and co-firing probabilities."""
        return Moments(self.coincidences() / self.n_bins, self.n_bins, self.unit_ids)

    def select(self, units: Iterable[UnitId]) -> "States":
        """The states of only these units, in this order."""
        kept = positions(self.unit_ids, units)
        return replace(
            self,
            matrix=self.matrix[:, kept],
            unit_ids=tuple(self.unit_ids[i] for i in kept),
            binning=self.binning and self.binning.select(kept),
        )

    def select_bins(self, bins: slice | Ints | Bools) -> "States":
        """The states of only these bins: a slice, indices or a mask."""
        times = None if self.bin_times is None else self.bin_times[bins]
        return replace(self, matrix=self.matrix[bins], bin_times=times, binning=None)

    def halves(self) -> tuple["States", "States"]:
        """The earlier and the later half of the bins."""
        half = self.n_bins // 2
        return self.select_bins(slice(half)), self.select_bins(slice(half, None))

    def _summary(self) -> tuple[str, pd.DataFrame | None]:
        low, median, high = np.quantile(self.active_bins / self.n_bins, [0, 0.5, 1])
        return (
            f"{repr(self)[1:-1]}\n{self.n_active.mean():.3g} units are active in a bin on average. "
            f"Each is active in {low:.2%} to {high:.2%} of the bins, with median {median:.2%}."
        ), None

    def __repr__(self) -> str:
        width = f" of {self.bin_width * 1000:g} ms" if self.bin_width else ""
        epoch = f", epoch {self.epoch}" if self.epoch else ""
        return f"<States: {self.n_bins:,} bins{width} × {self.n_units} units{epoch}>"


@kernel
def weighted_coincidences(indptr: Ints, indices: Ints, weights: Floats, n_units: int) -> Floats:
    """Σ_t weight_t x_ti x_tj over the rows of a sparse 0/1 matrix."""
    sums = np.zeros((n_units, n_units))
    for t in range(len(weights)):
        # Unsigned positions spare the checks for negative ones.
        start, weight = np.uint64(indptr[t]), weights[t]
        for a in range(start, np.uint64(indptr[t + 1])):
            row = sums[np.uint64(indices[a])]
            for b in range(start, a + np.uint64(1)):
                row[np.uint64(indices[b])] += weight
    return sums + sums.T - np.diag(np.diag(sums))


def require_few_enough_units(n_units: int) -> None:
    """Refuse populations whose pair matrices would exhaust memory."""
    if n_units > MAX_UNITS:
        raise InputError(
            f"There are {n_units:,} units and the limit is {MAX_UNITS:,}. Select fewer; if this "
            "is a matrix of units × bins, transpose it."
        )


def _require_values(values: NDArray[Any], allowed: tuple[int, ...], remedy: str) -> None:
    other = np.unique(values[~np.isin(values, allowed)])
    if other.size:
        raise InputError(f"States must be binary, but include {listing(other.tolist())}. {remedy}")
