"""The Gaussian graphical model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from scipy import linalg

from spikeising._arrays import Floats, Seed, read_only
from spikeising.errors import InputError
from spikeising.models.base import Model, Scale
from spikeising.spikes.binned.samples import Samples, require_few_enough_cells
from spikeising.spikes.units import PAIR_DIMS, as_unit_ids, unit_coords


@dataclass(frozen=True, eq=False)
class GaussianModel(Model):
    """A GaussianModel is a multivariate normal distribution over the units' activity.

    P(x) ∝ exp(−(x − mean)ᵀ precision (x − mean) / 2).

    Parameters
    ----------
    mean : array_like, shape (N,)
    precision : array_like, shape (N, N)
        The inverse of the covariance matrix, which is symmetric. A zero means that two units are
        independent, given the others.
    unit_ids : sequence, optional

    Examples
    --------
    >>> GaussianModel([0, 0], [[2, -1], [-1, 2]]).partial_correlations
    array([[1. , 0.5],
           [0.5, 1. ]])
    """

    SCALE = Scale("partial_correlation", "Partial correlation", 0.1)

    mean: Floats
    precision: Floats
    unit_ids: Any = None

    def __post_init__(self) -> None:
        mean, precision = read_only(self.mean), np.asarray(self.precision, np.float64)
        if mean.ndim != 1 or precision.shape != 2 * mean.shape:
            raise InputError(f"The shapes {mean.shape} and {precision.shape} are not (N,), (N, N).")
        diagonal = np.diag(precision)
        if not (np.isfinite(mean).all() and np.isfinite(precision).all() and np.all(diagonal > 0)):
            raise InputError(
                "The parameters must be finite, and the precision's diagonal positive."
            )
        if np.any(np.abs(precision - precision.T) > 1e-6 * np.sqrt(np.outer(diagonal, diagonal))):
            raise InputError("The precision must be symmetric.")
        vars(self).update(
            mean=mean,
            precision=read_only((precision + precision.T) / 2),
            unit_ids=as_unit_ids(self.unit_ids, len(mean)),
        )

    @property
    def couplings(self) -> Floats:
        """Return the partial correlations with a zero diagonal, shape (N, N).

        Unlike `J`, they do not scale with the firing rates.
        """
        return self.partial_correlations - np.eye(self.n_units)

    @property
    def J(self) -> Floats:
        """Return minus the precision, with a zero diagonal. Its size depends on the data's unit."""
        return np.diag(np.diag(self.precision)) - self.precision

    @property
    def partial_correlations(self) -> Floats:
        """Return the correlation of each pair with all other units held fixed, shape (N, N)."""
        scale = np.diag(self.precision) ** -0.5
        return np.asarray(self.J * np.outer(scale, scale) + np.eye(self.n_units))

    def sample(self, n: int, *, rng: Seed = None) -> Samples:
        """Draw `n` independent samples."""
        require_few_enough_cells((n, self.n_units))
        try:
            root = linalg.cholesky(self.precision)
        except linalg.LinAlgError:
            raise InputError(
                "The precision is not positive definite, so the model has no samples. "
                "Fit with method='graphical_lasso'."
            ) from None
        noise = np.random.default_rng(rng).standard_normal((self.n_units, n))
        values = self.mean + linalg.solve_triangular(root, noise).T
        return Samples.from_array(values, unit_ids=self.unit_ids)

    def to_xarray(self) -> xr.Dataset:
        """Return a Dataset of ``mean``, ``precision`` and ``partial_correlation``, by unit id."""
        variables = {
            "mean": ("unit", self.mean),
            "precision": (PAIR_DIMS, self.precision),
            "partial_correlation": (PAIR_DIMS, self.partial_correlations),
        }
        return xr.Dataset(variables, unit_coords(self.unit_ids))

    def __repr__(self) -> str:
        return f"<GaussianModel: {self.n_units} units>"
