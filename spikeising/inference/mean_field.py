"""Expansions in weak couplings."""

from dataclasses import dataclass

from scipy.special import logit

from spikeising._arrays import Bools
from spikeising.inference.closed_form import ClosedForm, Solution, precision
from spikeising.spikes.moments import Moments


@dataclass(frozen=True, eq=False)
class MeanField(ClosedForm):
    """Naive mean field: J = −C⁻¹ off the diagonal, and h = logit p − J p.

    It overstates strong couplings between sparsely firing units. See `ClosedForm` for the
    settings.

    Examples
    --------
    >>> import spikeising as si
    >>> model = si.IsingModel([0, 0], [[0, 0.2], [0.2, 0]])
    >>> si.fit(model.moments(), method=MeanField()).model.J.round(2)
    array([[0. , 0.2],
           [0.2, 0. ]])
    """

    def solve(self, moments: Moments, edges: Bools) -> Solution:
        """Apply the formula; see `ClosedForm`."""
        J = 0.0 - precision(moments.covariance, moments.unit_ids) * edges
        return Solution(logit(moments.firing) - J @ moments.firing, J)
