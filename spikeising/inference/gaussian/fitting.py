"""The entry point for Gaussian graphical models."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from spikeising._arrays import Floats, Ints, pair_matrix, upper_pairs
from spikeising._compute import serial_blas
from spikeising.errors import InputError, listing, warn
from spikeising.inference.cross_validation import Settings, geometric_grid
from spikeising.inference.duplicates import perfectly_correlated, warn_of_duplicates
from spikeising.inference.gaussian import estimators
from spikeising.inference.jackknife import jackknife
from spikeising.inference.method import Uncertainty
from spikeising.inference.sibling import SiblingFit, full_settings, tuned
from spikeising.models.gaussian import GaussianModel
from spikeising.spikes.binned.samples import Samples, as_samples
from spikeising.spikes.units import UnitId

_DEFAULTS: Mapping[str, Settings] = {
    "maximum_likelihood": {},
    "graphical_lasso": {"alpha": "cv"},
    "pseudolikelihood": {"alpha": 0.0},
}
_GRIDS = {"alpha": [float(f"{each**0.5:.2g}") for each in geometric_grid(4e-6, 0.5)]}


class GaussianFit(SiblingFit):
    """What `fit_gaussian` found.

    Attributes
    ----------
    model : GaussianModel
    settings, requested : mapping
        The method and its settings, as used and as given.
    data : Samples
    excluded, shortfall, converged, chosen
        As in `Fit`.
    """

    model: GaussianModel

    @classmethod
    def together(
        cls,
        datasets: Sequence[Samples],
        requested: Settings,
        excluded: Mapping[UnitId, str],
        seed: int,
    ) -> list[Self]:
        """See `SiblingFit`."""
        units = [unit for unit in datasets[0].unit_ids if unit not in excluded]
        datasets, fits = [data.select(units) for data in datasets], []
        with serial_blas():
            settings = tuned(requested, _GRIDS, datasets, _scorer)
            for data in datasets:
                mean, spread, correlation = _standardised(data.matrix)
                precision, converged = _precision(correlation, settings)
                model = GaussianModel(mean, precision / np.outer(spread, spread), units)
                shortfall = (
                    None if converged else "The graphical lasso did not settle. Raise alpha."
                )
                if shortfall:
                    warn(shortfall)
                fits.append(cls(model, settings, requested, data, excluded, shortfall, {}, seed))
        return fits

    @property
    def index(self) -> tuple[Ints, ...]:
        """The pairs i < j."""
        return np.triu_indices(self.model.n_units, 1)

    @property
    def couplings(self) -> Floats:
        """The partial correlations, which unlike the precision do not scale with firing rates."""
        return upper_pairs(self.model.partial_correlations)

    @cached_property
    def uncertainty(self) -> Uncertainty:
        """That of maximum likelihood, by a jackknife over blocks: any lasso is ignored."""
        n_bins, n = self.data.matrix.shape
        if n_bins < 2 * n + 10:
            raise InputError(f"Error bars of {n} units need {2 * n + 10} bins, not {n_bins}.")
        mean, spread, correlation = _standardised(self.data.matrix)
        if estimators.is_singular(correlation):
            raise InputError(
                "A unit is a sum of others, as after subtracting the population's mean, so there "
                "are no error bars. Leave one unit out."
            )

        def partial(covariance: Floats) -> Floats:
            # The ridge is for a unit that varies only within the block that is left out.
            precision = np.linalg.inv(covariance + 1e-9 * np.eye(n))
            return np.asarray(-precision / np.sqrt(np.outer(*[np.diag(precision)] * 2)))

        def without(block: slice) -> Floats:
            z = (self.data.matrix[block] - mean) / spread
            n_kept = n_bins - len(z)
            shift = z.sum(axis=0) / n_kept
            return partial((n_bins * correlation - z.T @ z) / n_kept - np.outer(shift, shift))

        with serial_blas():
            weaker = np.minimum(upper_pairs(partial(correlation)) ** 2, self.couplings**2)
            fisher = (1 - weaker) ** 2 / (n_bins - n)
            return Uncertainty(jackknife(self.data, without), fisher)

    @property
    def partial_correlation_error(self) -> Floats:
        """Standard error of each partial correlation, allowing for correlated bins."""
        return pair_matrix(np.sqrt(self.uncertainty.variance), self.model.n_units)


def fit_gaussian(data: Any, method: str = "maximum_likelihood", **settings: Any) -> GaussianFit:
    """Fit a Gaussian graphical model.

    A unit that never varies, or that repeats an earlier one on any scale, is left out with a
    warning.

    Parameters
    ----------
    data : Samples, or array_like of shape (n_bins, n_units)
    method : {"maximum_likelihood", "graphical_lasso", "pseudolikelihood"}
    **settings
        ``alpha`` is the lasso penalty per bin on standardised data, as in scikit-learn, or ``"cv"``
        to choose it on held-out blocks. By default it is ``"cv"`` for the graphical lasso and 0
        for pseudo-likelihood.

    Examples
    --------
    >>> samples = GaussianModel([0, 0], [[2, -1], [-1, 2]]).sample(10_000, rng=0)
    >>> fit_gaussian(samples).model.partial_correlations.round(1)
    array([[1. , 0.5],
           [0.5, 1. ]])
    """
    requested, samples = full_settings(method, settings, _DEFAULTS), as_samples(data)
    varies = (samples.matrix != samples.matrix[0]).any(axis=0)
    excluded = {unit: "constant" for unit, v in zip(samples.unit_ids, varies, strict=True) if not v}
    if not varies.any():
        raise InputError("No unit varies, so nothing can be fitted.")
    if excluded:
        warn(f"Left out unit {listing(excluded)}: always the same value.")
    with serial_blas():
        duplicates = perfectly_correlated(_standardised(samples.matrix)[2], samples.unit_ids)
    duplicates = {unit: why for unit, why in duplicates.items() if unit not in excluded}
    warn_of_duplicates(duplicates)
    return GaussianFit.together([samples], requested, excluded | duplicates, 0)[0]


def _standardised(matrix: Any) -> tuple[Floats, Floats, Floats]:
    """Means, standard deviations and correlations. A constant unit is independent of the others."""
    mean = matrix.mean(axis=0, dtype=np.float64)
    covariance = _second_moments(matrix, mean)
    spread = np.sqrt(np.where(np.diag(covariance) > 0, np.diag(covariance), 1))
    correlation = covariance / np.outer(spread, spread)
    np.fill_diagonal(correlation, 1)
    return mean, spread, correlation


def _second_moments(matrix: Any, centre: Floats) -> Floats:
    parts = (part - centre for part in np.array_split(matrix, 1 + matrix.size // 10**7))
    return np.asarray(sum(part.T @ part for part in parts) / len(matrix))


def _precision(correlation: Floats, settings: Settings) -> tuple[Floats, bool]:
    alpha = float(settings.get("alpha", 0))
    if settings["method"] == "graphical_lasso":
        return estimators.graphical_lasso(correlation, alpha)
    return estimators.pseudolikelihood(correlation, alpha), True


def _scorer(training: Samples, held_out: Samples) -> Callable[[Settings], float]:
    mean, spread, correlation = _standardised(training.matrix)
    test, n_bins = (
        _second_moments(held_out.matrix, mean) / np.outer(spread, spread),
        held_out.n_bins,
    )
    return lambda at: (
        n_bins * estimators.graph_score(_precision(correlation, at)[0], correlation, test)
    )
