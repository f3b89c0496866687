"""Expansions in weak couplings."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from spikeising._arrays import Bools
from spikeising.inference.ising.closed_forms.base import ClosedForm, Solution, precision
from spikeising.models.ising import IsingModel
from spikeising.spikes.binned.moments import Moments


@dataclass(frozen=True, eq=False)
class MeanField(ClosedForm):
    """Fit by naive mean field: J = −C⁻¹ off the diagonal, and h = logit p − J p.

    C is the covariance matrix of the states, and p holds the firing probabilities. The method
    overstates strong couplings between sparsely firing units. See `ClosedForm` for the settings.

    Examples
    --------
    >>> import spikeising as si
    >>> model = si.IsingModel([0, 0], [[0, 0.2], [0.2, 0]])
    >>> si.fit(model.moments(), method=MeanField()).model.J.round(2)
    array([[0. , 0.2],
           [0.2, 0. ]])
    """

    def solve(self, moments: Moments, edges: Bools) -> Solution:
        """Return the fields and couplings that the formula gives; see `ClosedForm`."""
        J = precision(moments.covariance, moments.unit_ids)
        J *= -edges.astype(np.int8)
        return Solution(logit(moments.firing) - J @ moments.firing, J)


@dataclass(frozen=True, eq=False)
class TAP(ClosedForm):
    """Fit by mean field with the reaction term of Thouless, Anderson and Palmer.

    For ±1 spins with means m and covariance C, J_ij solves 2 m_i m_j J_ij² + J_ij = −(C⁻¹)_ij. If a
    pair's equation has no real root, the pair takes the value at which the two roots meet, and is
    flagged in ``fit.floored``. See `ClosedForm` for the settings.

    Examples
    --------
    >>> import spikeising as si
    >>> model = si.IsingModel([-1, -1], [[0, 0.2], [0.2, 0]])
    >>> si.fit(model.moments(), method=TAP()).model.J.round(2)
    array([[0. , 0.2],
           [0.2, 0. ]])
    """

    def solve(self, moments: Moments, edges: Bools) -> Solution:
        """Return the fields and couplings that the formula gives; see `ClosedForm`."""
        m = 2 * moments.firing - 1
        Q = precision(4 * moments.covariance, moments.unit_ids) * edges
        discriminant = 1 - 8 * np.outer(m, m) * Q
        floored = discriminant < 0
        J = -2 * Q / (1 + np.sqrt(np.abs(discriminant)))
        J[floored] = -1 / (4 * np.outer(m, m)[floored])
        model = IsingModel.from_spin(np.arctanh(m) - J @ m + m * (J**2 @ (1 - m**2)), J)
        return Solution(model.h, model.J, floored)
