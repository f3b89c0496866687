"""The Gaussian graphical model's methods, by name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from spikeising._arrays import Floats
from spikeising._compute import serial_blas
from spikeising.errors import InputError
from spikeising.inference.cross_validation import cross_validated, geometric_grid
from spikeising.inference.family import Family
from spikeising.inference.gaussian import estimators
from spikeising.inference.jackknife import jackknife
from spikeising.inference.method import Estimate, Strength, Uncertainty, require_strength
from spikeising.inference.unusable_units import perfectly_correlated
from spikeising.models.gaussian import GaussianModel
from spikeising.spikes.binned.samples import Samples, as_samples
from spikeising.spikes.units import UnitId

_ALPHAS = [float(f"{each**0.5:.2g}") for each in geometric_grid(4e-6, 0.5)]


@dataclass(frozen=True, eq=False)
class GaussianMaximumLikelihood:
    """The inverse of the covariance."""

    def solve(self, correlation: Floats) -> tuple[Floats, bool]:
        """The precision of standardised data, and whether it converged."""
        return estimators.maximum_likelihood(correlation), True

    def estimate(self, data: Samples, rng: np.random.Generator) -> Estimate:
        """Fit a model; see `Method`."""
        mean, spread, correlation = _standardised(data.matrix)
        precision, converged = self.solve(correlation)
        model = GaussianModel(mean, precision / np.outer(spread, spread), data.unit_ids)
        return Estimate(model, None if converged else "Raise alpha.")

    def uncertainty(
        self, data: Samples, model: GaussianModel, rng: np.random.Generator
    ) -> Uncertainty:
        """That of maximum likelihood, by a jackknife over blocks: any lasso is ignored."""
        n_bins, n = data.matrix.shape
        if n_bins < 2 * n + 10:
            raise InputError(f"Standard errors of {n} units need {2 * n + 10} bins, not {n_bins}.")
        mean, spread, correlation = _standardised(data.matrix)
        if estimators.is_singular(correlation):
            raise InputError(
                "A unit is a sum of others, as after subtracting the population's mean, so there "
                "are no standard errors. Leave one unit out."
            )

        def partial(covariance: Floats) -> Floats:
            # The ridge is for a unit that varies only within the block that is left out.
            precision = np.linalg.inv(covariance + 1e-9 * np.eye(n))
            return np.asarray(-precision / np.sqrt(np.outer(*[np.diag(precision)] * 2)))

        def without(block: slice) -> Floats:
            z = (data.matrix[block] - mean) / spread
            n_kept = n_bins - len(z)
            shift = z.sum(axis=0) / n_kept
            return partial((n_bins * correlation - z.T @ z) / n_kept - np.outer(shift, shift))

        weaker = model.pairs.listed(np.minimum(partial(correlation) ** 2, model.couplings**2))
        fisher = (1 - weaker) ** 2 / (n_bins - n)
        return Uncertainty(jackknife(data, without, model.pairs), fisher)


@dataclass(frozen=True, eq=False)
class GaussianPseudolikelihood(GaussianMaximumLikelihood):
    """A lasso regression of each unit on the others."""

    alpha: Strength = 0.0

    def __post_init__(self) -> None:
        require_strength("alpha", self.alpha)

    def solve(self, correlation: Floats) -> tuple[Floats, bool]:
        return estimators.pseudolikelihood(correlation, float(self.alpha)), True

    def tuned(self, epochs: Sequence[Samples]) -> Self:
        """Choose `alpha` if it is ``"cv"``; see `Tunable`."""

        def scorer(training: Samples, held_out: Samples) -> Callable[[Self], float]:
            mean, spread, fitted = _standardised(training.matrix)
            tested = _second_moments(held_out.matrix, mean) / np.outer(spread, spread)
            n = held_out.n_bins
            return lambda each: n * estimators.graph_score(each.solve(fitted)[0], fitted, tested)

        return cross_validated(
            self, {"alpha": _ALPHAS} if self.alpha == "cv" else {}, epochs, scorer
        )


@dataclass(frozen=True, eq=False)
class GraphicalLasso(GaussianPseudolikelihood):
    """Maximum likelihood with a lasso penalty on the precision."""

    alpha: Strength = "cv"

    def solve(self, correlation: Floats) -> tuple[Floats, bool]:
        return estimators.graphical_lasso(correlation, float(self.alpha))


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


def _constant_units(data: Samples) -> dict[UnitId, str]:
    is_constant = (data.matrix == data.matrix[0]).all(axis=0)
    return {data.unit_ids[i]: "constant" for i in np.flatnonzero(is_constant)}


def _repeated_units(data: Samples) -> dict[UnitId, str]:
    with serial_blas():
        return perfectly_correlated(_standardised(data.matrix)[2], data.unit_ids)


GAUSSIAN = Family(
    "Gaussian",
    GaussianModel,
    parameters=("mean", "precision"),
    methods={
        "maximum_likelihood": GaussianMaximumLikelihood,
        "graphical_lasso": GraphicalLasso,
        "pseudolikelihood": GaussianPseudolikelihood,
    },
    checked=as_samples,
    constant_units=_constant_units,
    repeated_units=_repeated_units,
)
