"""Closed forms that start from each pair taken alone."""

from dataclasses import dataclass, replace

import numpy as np

from spikeising._arrays import Bools, Floats
from spikeising.inference.ising.closed_forms.base import ClosedForm, Solution, precision
from spikeising.inference.ising.closed_forms.pair_tables import (
    bethe_fields,
    floor_covariance,
    reweighted_pairs,
)
from spikeising.inference.ising.prediction import fit_fields
from spikeising.inference.method import Estimate
from spikeising.models.ising import IsingModel
from spikeising.spikes.binned.moments import Moments
from spikeising.spikes.binned.patterns import merge_patterns
from spikeising.spikes.binned.states import States


@dataclass(frozen=True, eq=False)
class IndependentPair(ClosedForm):
    """Fit each coupling as its pair's log odds ratio, as if no other unit existed.

    The method cannot tell direct from indirect coupling. See `ClosedForm` for the settings.

    Examples
    --------
    >>> import spikeising as si
    >>> model = si.IsingModel([-1, -1], [[0, 2], [2, 0]])
    >>> si.fit(model.moments(), method=IndependentPair()).model.h.round(10)
    array([-1., -1.])
    """

    def solve(self, moments: Moments, edges: Bools) -> Solution:
        """Return the fields and couplings that the formula gives; see `ClosedForm`."""
        covariance, floored = floor_covariance(moments, moments.covariance, edges)
        return Solution(*reweighted_pairs(moments.firing, covariance, 1.0 * edges), floored)


@dataclass(frozen=True, eq=False)
class SessakMonasson(ClosedForm):
    """Fit by the small-correlation expansion of Sessak and Monasson (2009).

    The coupling is the sum of the independent-pair and mean-field couplings, minus the part that
    both contain: J_ij = J_ij^pair − (C⁻¹)_ij − C_ij / (C_ii C_jj − C_ij²), where C is the
    covariance matrix. The formula gives no fields. If the data are states, the fields are fitted by
    pseudo-likelihood. If the data are moments, the fields match the firing probabilities in the
    Bethe approximation. See `ClosedForm` for the settings.

    Examples
    --------
    >>> import spikeising as si
    >>> model = si.IsingModel([-1, -1], [[0, 2], [2, 0]])
    >>> si.fit(model.moments(), method=SessakMonasson()).model.h.round(10)
    array([-1., -1.])
    """

    def solve(self, moments: Moments, edges: Bools) -> Solution:
        """Return the fields and couplings that the formula gives; see `ClosedForm`."""
        p, variance = moments.firing, np.diag(moments.covariance)
        covariance, floored = floor_covariance(moments, moments.covariance, edges)
        J = reweighted_pairs(p, covariance, 1.0 * edges)[1]
        J = J - precision(moments.covariance, moments.unit_ids) * edges
        J = J - covariance / (np.outer(variance, variance) - covariance**2)
        return Solution(bethe_fields(p, J), J, floored)

    def estimate(self, data: States | Moments, rng: np.random.Generator) -> Estimate:
        """Fit a model; see `Method`."""
        estimate = super().estimate(data, rng)
        if isinstance(data, Moments):
            return estimate
        h = fit_fields(merge_patterns(data), estimate.model.J, estimate.model.h)
        return replace(estimate, model=IsingModel(h, estimate.model.J, data.unit_ids))


@dataclass(frozen=True, eq=False)
class DensityConsistency(ClosedForm):
    """Fit by independent pairs, with a Gaussian correction for loops in the network.

    The method is `SessakMonasson` on a covariance whose variances are rescaled to m / atanh m,
    where m is a unit's mean as a ±1 spin. See `ClosedForm` for the settings.

    Examples
    --------
    >>> import spikeising as si
    >>> model = si.IsingModel([-1, -1], [[0, 2], [2, 0]])
    >>> si.fit(model.moments(), method=DensityConsistency()).model.h.round(10)
    array([-1., -1.])
    """

    def solve(self, moments: Moments, edges: Bools) -> Solution:
        """Return the fields and couplings that the formula gives; see `ClosedForm`."""
        p, m = moments.firing, 2 * moments.firing - 1
        all_pairs = ~np.eye(len(p), dtype=bool)
        covariance, floored = floor_covariance(moments, moments.covariance, all_pairs)
        pair_h, pair_J = IsingModel(*reweighted_pairs(p, covariance, 1.0 * edges)).to_spin()

        variance = _gaussian_variance(m)
        scale = np.sqrt(variance / (p * (1 - p)))
        G = covariance * np.outer(scale, scale)
        inverse = precision(G + np.diag(variance), moments.unit_ids)
        per_determinant = edges / (np.outer(variance, variance) - G**2)
        J = pair_J - inverse * edges - G * per_determinant
        h = pair_h + inverse @ m + (edges.sum(axis=1) - 1) * np.arctanh(m)
        h -= m * (per_determinant @ variance) - (per_determinant * G) @ m
        model = IsingModel.from_spin(h, J)
        return Solution(model.h, model.J, floored & edges)


def _gaussian_variance(m: Floats) -> Floats:
    small = np.abs(m) < 1e-4
    return np.where(small, 1 - m**2 / 3, m / np.arctanh(np.where(small, 0.5, m)))
