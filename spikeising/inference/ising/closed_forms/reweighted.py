"""The Bethe approximation and its tree-reweighted generalisation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from spikeising._arrays import Bools, Floats
from spikeising.inference.ising.closed_forms.base import ClosedForm, Solution, precision
from spikeising.inference.ising.closed_forms.pair_tables import (
    floor_covariance,
    mutual_information,
    reweighted_pairs,
)
from spikeising.inference.method import require_in_range
from spikeising.models import graphs
from spikeising.spikes.binned.moments import Moments


@dataclass(frozen=True, eq=False)
class Bethe(ClosedForm):
    """Fit by the Bethe approximation, which is exact when the true couplings form a tree.

    The method is `TRW` with every edge weight set to 1. See `ClosedForm` for the settings.

    Examples
    --------
    >>> import spikeising as si
    >>> chain = si.IsingModel([-1, -1, -1], [[0, 2, 0], [2, 0, 1], [0, 1, 0]])
    >>> si.fit(chain.moments(), method=Bethe()).model.J[1, [0, 2]].round(10)
    array([2., 1.])
    """

    def solve(self, moments: Moments, edges: Bools) -> Solution:
        """Return the fields and couplings that the formula gives; see `ClosedForm`."""
        return _solve(moments, edges.astype(np.float64))


@dataclass(frozen=True, eq=False)
class TRW(ClosedForm):
    """Fit by the tree-reweighted approximation (Sano 2022).

    Let C be the covariance matrix, and ρ_ij the weight of the edge between units i and j. The 2 × 2
    table of each pair's joint probabilities is given the covariance c that solves
    (C⁻¹)_ij = −ρ_ij c / (C_ii C_jj − c²). J_ij is ρ_ij times the log odds ratio of that table.

    Parameters
    ----------
    graph, shrinkage
        See `ClosedForm`.
    edge_weights : {"resistance", "uniform"}, optional
        The base weights ρ⁰. Effective resistances, the default, are valid on every graph. The
        paper's uniform weights, (N − 1)/n_edges, are not always valid, for example on a graph with
        loops and a bridge.
    alpha : float, optional
        α from 0 to 1: ρ = (1 − α) ρ⁰ + α for the edges of the spanning tree of greatest mutual
        information, and ρ = (1 − α) ρ⁰ for the other edges. The paper uses 0 and 0.5.
    toward_bethe : float, optional
        s from 0 to 1: ρ becomes (1 − s) ρ + s, so that s = 1 is `Bethe`. On a graph with loops, any
        s > 0 gives up convexity, but spike data need s > 0 when all pairs may be coupled.

    Examples
    --------
    >>> import networkx as nx, spikeising as si
    >>> chain = si.IsingModel([-1, -1, -1], [[0, 2, 0], [2, 0, 1], [0, 1, 0]])
    >>> method = TRW(nx.path_graph(3), edge_weights="uniform", alpha=0.5)
    >>> si.fit(chain.moments(), method=method).model.J[1, [0, 2]].round(10)
    array([2., 1.])
    """

    edge_weights: Literal["resistance", "uniform"] | None = None
    alpha: float | None = None
    toward_bethe: float | None = None

    GRID: ClassVar[Mapping[str, Sequence[float]]] = {
        **ClosedForm.GRID,
        "toward_bethe": (0, 0.1, 0.25, 0.5, 0.75, 1),
        "alpha": (0, 0.25, 0.5, 0.75),
    }

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.edge_weights is not None:
            graphs.weighting(self.edge_weights)
        for name in ("alpha", "toward_bethe"):
            require_in_range(name, getattr(self, name) or 0, 0, 1)

    def solve(self, moments: Moments, edges: Bools) -> Solution:
        """Return the fields and couplings that the formula gives; see `ClosedForm`."""
        rho = graphs.weighting(self.edge_weights or "resistance")(edges)
        if self.alpha:
            tree = graphs.heaviest_spanning_tree(edges, mutual_information(moments))
            rho = rho + self.alpha * (tree - rho)
        return _solve(moments, rho + (self.toward_bethe or 0.0) * (edges - rho))


def _solve(moments: Moments, rho: Floats) -> Solution:
    p, edges = moments.firing, rho > 0
    variances = np.outer(p * (1 - p), p * (1 - p))
    a = precision(moments.covariance, moments.unit_ids) / np.where(edges, rho, np.inf)
    root = -2 * a * variances / (1 + np.sqrt(1 + 4 * variances * a**2))
    covariance, floored = floor_covariance(moments, root, edges)
    return Solution(*reweighted_pairs(p, covariance, rho), floored)
