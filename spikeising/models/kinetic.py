"""The kinetic Ising model, in which each unit's state depends on the population's recent past."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import xarray as xr
from scipy import sparse

from spikeising._arrays import Floats, Ints, Seed, read_only
from spikeising._compute import kernel
from spikeising.errors import InputError, warn
from spikeising.models.base import Model, Scale
from spikeising.models.pairs import Pairs
from spikeising.spikes.binned.grid import MAX_BINS
from spikeising.spikes.binned.history import as_lags, history
from spikeising.spikes.binned.states import States
from spikeising.spikes.units import as_unit_ids, unit_coords

_CHUNK = 10_000
_BURN_IN = 1_000
_RUNAWAY = 2.0


@dataclass(frozen=True, eq=False, init=False)
class KineticModel(Model):
    """A KineticModel predicts each unit's activity in a bin from all units' earlier bins.

    The log odds that unit j is active in bin t are h_j + Σ_i Σ_l J_ijl x_i(t − lag_l), where x_i is
    1 if unit i is active. Given the past, the units are independent.

    Parameters
    ----------
    h : array_like, shape (N,)
    J : array_like, shape (N, N), or (N, N, n_lags) unless `lags` is 1
        ``J[i, j]`` is the coupling from unit i to unit j. The diagonal is the effect of each unit's
        own history.
    lags : int or list of int
        The number of earlier bins to predict from, or a list of their lags.
    unit_ids : sequence, optional
    bin_width, data_activity : float, optional
        For a fitted model, the data's bin width in seconds and mean number of active units per bin.

    Examples
    --------
    >>> model = KineticModel([-2, -3], [[0, 2], [0, 0]])
    >>> x = model.sample(100_000, rng=0).to_array()
    >>> round(float(x[1:, 1][x[:-1, 0] == 1].mean()), 2)  # 1 / (1 + e)
    0.27
    """

    SCALE: ClassVar[Scale] = Scale("J", "Coupling J, from row to column (log odds)", 1.0)

    h: Floats
    J: Floats
    lags: int | tuple[int, ...]
    unit_ids: Any
    bin_width: float | None
    data_activity: float | None

    def __init__(
        self,
        h: Any,
        J: Any,
        lags: Any = 1,
        unit_ids: Any = None,
        *,
        bin_width: float | None = None,
        data_activity: float | None = None,
    ) -> None:
        h, J, lags = read_only(h), read_only(J), as_lags(lags)
        if h.ndim != 1 or J.shape != (len(h), len(h), *np.shape(lags)):
            raise InputError(
                f"h has shape {h.shape} and J {J.shape}. For N units, give (N,) and (N, N); with "
                "several lags, J has a third axis for them."
            )
        if not (np.isfinite(h).all() and np.isfinite(J).all()):
            raise InputError("h and J must be finite.")
        vars(self).update(h=h, J=J, lags=lags, unit_ids=as_unit_ids(unit_ids, len(h)))
        vars(self).update(bin_width=bin_width, data_activity=data_activity)

    def fitted_to(self, data: Any) -> Self:
        """Return the model with a record of its data's bin width and mean activity."""
        return replace(self, bin_width=data.bin_width, data_activity=data.matrix.nnz / data.n_bins)

    @property
    def pairs(self) -> Pairs:
        """Return the index of the couplings, which are directed and include each unit to itself."""
        lags = self.lags if isinstance(self.lags, tuple) else None
        return Pairs(self.unit_ids, directed=True, with_own=True, lags=lags)

    @property
    def couplings(self) -> Floats:
        """Return the couplings J, from row to column, shape (N, N) or (N, N, n_lags)."""
        return self.J

    @property
    def pair_strength(self) -> Floats:
        """Return J summed over the lags, shape (N, N)."""
        return np.asarray(np.atleast_3d(self.J).sum(axis=2))

    @property
    def weights(self) -> Floats:
        """Return the regression weights, shape (n_lags × N + 1, N).

        Column j holds the couplings to unit j, one lag after another, and then the field of unit j.
        """
        return np.vstack([*np.moveaxis(np.atleast_3d(self.J), 2, 0), self.h])

    def log_likelihood(self, states: States) -> float:
        """Return the mean of ln P(state | past) in nats, over the bins whose whole past is known.

        For the held-out log-likelihood, pass the second part of `spikeising.hold_out`.
        """
        if not isinstance(states, States):
            raise InputError(f"log_likelihood takes States, not {type(states).__name__}.")
        if self.bin_width and states.bin_width and not np.isclose(self.bin_width, states.bin_width):
            raise InputError(f"These states need the model's bin width, {self.bin_width:g} s.")
        past, present = history(states.select(self.unit_ids), self.lags)
        weights, total = self.weights, 0.0
        for start in range(0, present.n_bins, _CHUNK):
            rows = slice(start, start + _CHUNK)
            log_odds = past[rows] @ weights[:-1] + weights[-1]
            total += present.matrix[rows].multiply(log_odds).sum() - np.logaddexp(0, log_odds).sum()
        return float(total / present.n_bins)

    def sample(self, n_bins: int, *, rng: Seed = None) -> States:
        """Simulate consecutive bins, after a discarded burn-in of 1,000 bins that starts silent."""
        if not (isinstance(n_bins, int | np.integer) and 0 < n_bins <= MAX_BINS):
            raise InputError(f"n_bins is a whole number from 1 to {MAX_BINS:,}, not {n_bins!r}.")
        generator, lags = np.random.default_rng(rng), np.atleast_1d(self.lags)
        by_lag = np.ascontiguousarray(np.moveaxis(np.atleast_3d(self.J), 2, 0))
        x, parts = np.zeros((lags.max(), self.n_units), bool), []
        for n in [_BURN_IN, *np.diff([*range(0, n_bins, _CHUNK), n_bins])]:
            x = np.vstack([x[-lags.max() :], np.zeros((n, self.n_units), bool)])
            _advance(x, self.h, by_lag, lags, generator.logistic(size=(n, self.n_units)))
            parts.append(sparse.csr_array(x[lags.max() :], dtype=np.int32))
        matrix, width = sparse.vstack(parts[1:], format="csr"), self.bin_width
        expected = (self.data_activity or np.inf) * n_bins
        if matrix.nnz > _RUNAWAY * expected + 5 * np.sqrt(expected):
            warn(
                f"The model runs away: its samples are {matrix.nnz / expected:.2g} times as active "
                "as its data, since its couplings feed on each other. It can still predict the "
                "data. To simulate, fit fewer lags or a larger l2."
            )
        times = None if width is None else width * np.arange(n_bins)
        return States(matrix, self.unit_ids, width, times)

    def to_xarray(self) -> xr.Dataset:
        """Return a Dataset of ``h``, ``J`` and ``lag_bins``, labelled by unit id.

        With several lags, ``J`` and ``lag_bins`` have a dimension ``lag``.
        """
        dims = self.pairs.dims
        coords: dict[str, Any] = unit_coords(self.unit_ids)
        if dims[2:]:
            coords["lag"] = np.array(self.lags)
        variables = {
            "h": ("unit", self.h),
            "J": (dims, self.J),
            "lag_bins": (dims[2:], np.array(self.lags)),
        }
        return xr.Dataset(variables, coords)

    def __repr__(self) -> str:
        return f"<KineticModel: {self.n_units} units, lags {self.lags}>"


@kernel
def _advance(x: Any, h: Floats, by_lag: Floats, lags: Ints, noise: Floats) -> None:
    """Fill the last rows of x, one for each row of logistic noise."""
    first, field = len(x) - len(noise), np.empty(len(h))
    for t in range(first, len(x)):
        field[:] = h
        for k, lag in enumerate(lags):
            for i in range(len(h)):
                if x[t - lag, i]:
                    field += by_lag[k, i]
        for j in range(len(h)):
            x[t, j] = field[j] > noise[t - first, j]
