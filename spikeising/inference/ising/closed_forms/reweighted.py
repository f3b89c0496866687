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
    """The Bethe approximation, exact when the true couplings form a tree.

    It is `TRW` with every edge weight 1. See `ClosedForm` for the settings.

    Examples
    --------
    >>> import spikeising as si
    >>> chain = si.IsingModel([-1, -1, -1], [[0, 2, 0], [2, 0, 1], [0, 1, 0]])
    >>> si.fit(chain.moments(), method=Bethe()).model.J[1, [0, 2]].round(10)
    array([2., 1.])
    """

    def solve(self, moments: Moments, edges: Bools) -> Solution:
        """Apply the formula; see `ClosedForm`."""
        return _solve(moments, edges.astype(np.float64))


@dataclass(frozen=True, eq=False)
class TRW(ClosedForm):
    """The tree-reweighted approximation (Sano 2022).

    Each edge's pair table is given the covariance c that solves
    (C⁻¹)_ij = −ρ_ij c / (C_ii C_jj − c²), and J_ij is ρ_ij times the table's log odds ratio.

    Parameters
    ----------
    graph, shrinkage
        See `ClosedForm`.
    edge_weights : {"resistance", "uniform"}, optional
        The base weights ρ⁰. Effective resistances, the default, are valid on every graph. The
        paper's uniform (N − 1)/n_edges is not, for example on a loopy graph with a bridge.
    alpha : float, optional
        ρ = (1 − α) ρ⁰ + α on the spanning tree of greatest mutual information, and (1 − α) ρ⁰
        off it. The paper uses 0 and 0.5.
    toward_bethe : float, optional
        s from 0 to 1: ρ becomes (1 − s) ρ + s. On a loopy graph any s > 0 gives up convexity,
        but spike data on the complete graph needs it.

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
        """Apply the formula; see `ClosedForm`."""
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
