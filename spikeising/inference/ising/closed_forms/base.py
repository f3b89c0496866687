"""What the closed-form methods share: a graph, shrinkage and a safe inverse."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from spikeising._arrays import Bools, Floats, Ints
from spikeising._lapack import factorise, invert_factorised, mirrored
from spikeising.errors import InputError, listing
from spikeising.inference.ising.prediction import best_predicting
from spikeising.inference.ising.pseudolikelihood import fisher_variance
from spikeising.inference.jackknife import jackknife
from spikeising.inference.method import Estimate, Uncertainty, as_moments, require_in_range
from spikeising.models.graphs import adjacency
from spikeising.models.ising import IsingModel
from spikeising.spikes.binned.moments import Moments
from spikeising.spikes.binned.states import States
from spikeising.spikes.units import UnitIds

if TYPE_CHECKING:
    import networkx as nx

# Least fraction of a unit's variance that the other units may leave unexplained.
_SINGULAR = 1e-12


class Solution(NamedTuple):
    """What a formula gives."""

    h: Floats
    J: Floats
    floored: Bools | None = None


@dataclass(frozen=True, eq=False)
class ClosedForm(ABC):
    """A closed form computes fields and couplings from the data's moments, without iterating.

    The textbook formulas break down on sparse spikes. So if a closed form is given states, and no
    setting other than a graph, it chooses its settings on held-out blocks of time; ``fit.chosen``
    lists the choice. If it is given moments, or any explicit setting such as ``shrinkage=0``,
    nothing is chosen and the formula is applied as specified. Without shrinkage, a singular
    covariance matrix raises an error that names the units involved.

    Parameters
    ----------
    graph : networkx.Graph, optional
        The pairs that may be coupled, with unit ids as nodes. By default, all pairs.
    shrinkage : float, optional
        λ from 0 to 1: the covariance C is replaced by (1 − λ) C + λ diag C.
    """

    graph: "nx.Graph[Any] | None" = None
    shrinkage: float | None = None

    GRID: ClassVar[Mapping[str, Sequence[float]]] = {
        "shrinkage": (0, 0.01, 0.03, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.995)
    }

    def __post_init__(self) -> None:
        if self.shrinkage is not None:
            require_in_range("shrinkage", self.shrinkage, 0, 1)

    @abstractmethod
    def solve(self, moments: Moments, edges: Bools) -> Solution:
        """Return the fields and couplings for moments to which shrinkage was already applied."""

    def tuned(self, epochs: Sequence[States]) -> Self:
        """Return the method with its settings chosen by cross-validation, unless any was given."""
        if any(getattr(self, f.name) is not None for f in fields(self) if f.name != "graph"):
            return self
        return best_predicting(self, self.GRID, epochs, States.moments)

    def estimate(self, data: States | Moments, rng: np.random.Generator) -> Estimate:
        """Fit a model; see `Method`."""
        moments = as_moments(data)
        h, J, floored = self.solve(self._shrunk(moments), adjacency(self.graph, moments.unit_ids))
        return Estimate(IsingModel(h, J, moments.unit_ids), floored=floored)

    def couplings(self, moments: Moments) -> Floats:
        """Return J alone, which is quicker than an `estimate`."""
        return self.solve(self._shrunk(moments), adjacency(self.graph, moments.unit_ids)).J

    def uncertainty(
        self, states: States, model: IsingModel, rng: np.random.Generator
    ) -> Uncertainty:
        """Return the couplings' uncertainty, by a jackknife that leaves out each block of time.

        Each block's coincidences are subtracted from the total, which is quicker than counting
        anew.
        """
        counts, edges = states.coincidences(), adjacency(self.graph, states.unit_ids)

        def couplings_without(block: slice) -> Floats:
            return self.couplings(_moments_without(states, counts, block))

        # Shrinkage scales weak couplings, and with them their errors.
        gain = (1 - (self.shrinkage or 0.0)) * model.pairs.listed(edges)
        return Uncertainty(
            jackknife(states, couplings_without, model.pairs),
            gain**2 * fisher_variance(states, rng, graph=self.graph),
        )

    def _shrunk(self, moments: Moments) -> Moments:
        cofiring = moments.covariance
        np.fill_diagonal(cofiring, 0)
        cofiring *= -(self.shrinkage or 0.0)
        cofiring += moments.cofiring
        return Moments.unchecked(cofiring, moments.n_bins, moments.unit_ids)


def _moments_without(states: States, coincidences: Ints, bins: slice) -> Moments:
    """The moments of all but some bins, given the coincidences of the whole.

    A unit that varies only within those bins is made independent of the others.
    """
    left_out = states.select_bins(bins)
    n_bins = states.n_bins - left_out.n_bins
    cofiring = (coincidences - left_out.coincidences()) / n_bins
    p = np.diag(cofiring).copy()
    constant = (p == 0) | (p == 1)
    p[constant] = np.diag(coincidences)[constant].clip(0.5) / states.n_bins
    cofiring = np.where(constant[:, None] | constant, np.outer(p, p), cofiring)
    np.fill_diagonal(cofiring, p)
    return Moments.unchecked(cofiring, n_bins, states.unit_ids)


def precision(covariance: Floats, unit_ids: UnitIds) -> Floats:
    """The inverse of a covariance, or an error that names the units that make it singular."""
    factor, variance = covariance.copy(), np.diag(covariance)
    if not factorise(factor) or (np.diag(factor) ** 2 < _SINGULAR * variance).any():
        values, vectors = np.linalg.eigh(covariance / np.sqrt(np.outer(variance, variance)))
        null_space = vectors[:, values <= max(values[0], _SINGULAR)]
        involved = np.flatnonzero(np.abs(null_space).max(axis=1) > 1e-6)
        raise InputError(
            f"The covariance is singular: units {listing(unit_ids[i] for i in involved)} "
            "are determined by each other, as happens with fewer bins than units. Drop "
            "some of them, or give the method some shrinkage, such as shrinkage=0.1."
        )
    invert_factorised(factor)
    return mirrored(factor)
