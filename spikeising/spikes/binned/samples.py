"""Binned data whose values are counts, categories or real numbers."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from spikeising.errors import InputError
from spikeising.spikes.binned.base import Binned, require_few_enough_units
from spikeising.spikes.times import bin_width_in_seconds
from spikeising.spikes.units import as_unit_ids

MAX_CELLS = 200_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Samples(Binned):
    """A Samples holds a value, such as a spike count, for each unit in each time bin.

    Make one with `spikeising.bin_counts` or `from_array`.

    Attributes
    ----------
    matrix : ndarray, shape (n_bins, n_units)
    unit_ids, bin_width, bin_times, binning, source
        As in `States`.
    cap : int or None
        The largest count that is kept. Larger counts were set to this value.
    """

    matrix: NDArray[Any]
    cap: int | None = None

    def __post_init__(self) -> None:
        self.matrix.flags.writeable = False

    @classmethod
    def from_array(
        cls, x: Any, *, unit_ids: Iterable[Any] | None = None, bin_width: Any = None
    ) -> "Samples":
        """Build Samples from a copy of a bins × units matrix. Any time series must be in order.

        Examples
        --------
        >>> Samples.from_array([[0.5, 2.0], [1.5, 0.0], [0.1, 0.3]], bin_width="100ms")
        <Samples: 3 bins of 100 ms × 2 units>
        """
        unit_ids = getattr(x, "columns", None) if unit_ids is None else unit_ids
        if isinstance(x, pd.DataFrame) and all(map(pd.api.types.is_numeric_dtype, x.dtypes)):
            x = x.astype(np.float64)  # pandas' own integers would become objects
        try:
            x = x if sparse.issparse(x) else np.asarray(x)
        except ValueError:
            raise InputError("The rows of the matrix differ in length.") from None
        if x.ndim != 2 or x.dtype.kind not in "biuf" or 0 in x.shape:
            raise InputError(
                f"Expected a bins × units matrix of numbers, not {x.dtype} of shape {x.shape}. "
                "For a recording, use si.bin_counts."
            )
        require_few_enough_units(x.shape[1])
        require_few_enough_cells(x.shape)
        matrix = x.copy() if isinstance(x, np.ndarray) else x.toarray()
        if n_bad := np.count_nonzero(~np.isfinite(matrix)):
            raise InputError(f"{n_bad} values are NaN or infinite. Remove those bins or units.")
        width = None if bin_width is None else bin_width_in_seconds(bin_width)
        times = None if width is None else np.arange(len(matrix)) * width
        return cls(matrix, as_unit_ids(unit_ids, matrix.shape[1]), width, times)

    def to_array(self) -> NDArray[Any]:
        """Return a copy of the bins × units matrix, in 64 bits so ``x.T @ x`` cannot overflow."""
        return self.matrix.astype(np.float64 if self.matrix.dtype.kind == "f" else np.int64)

    def _capped(self, sums: Any) -> Any:
        return sums if self.cap is None else np.minimum(sums, self.cap)


def as_samples(data: Any) -> Samples:
    """Samples from samples, states or a matrix."""
    if isinstance(data, Samples):
        return data
    if not isinstance(data, Binned):
        return Samples.from_array(data)
    require_few_enough_cells(data.matrix.shape)
    origin = data.bin_width, data.bin_times, data.binning, data.source
    return Samples(data.matrix.toarray(), data.unit_ids, *origin, cap=1)


def cap_for(q: int | None) -> int | None:
    """The largest count that `q` states can hold."""
    if q is not None and not (isinstance(q, int | np.integer) and q >= 2):
        raise InputError(f"q must be a whole number of at least 2, not {q!r}.")
    return None if q is None else int(q) - 1


def require_few_enough_cells(shape: tuple[int, ...]) -> None:
    """Refuse a dense matrix that would exhaust memory."""
    if shape[0] * shape[1] > MAX_CELLS:
        raise InputError(
            f"{shape[0]:,} bins × {shape[1]:,} units is over the limit of {MAX_CELLS:,} values. "
            "Use wider bins, a shorter epoch or fewer units."
        )
