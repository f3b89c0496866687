"""The tree-reweighted upper bound on ln Z (Wainwright, Jaakkola and Willsky 2005)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr, expit, softmax

from spikeising._arrays import Bools, Floats, softplus
from spikeising._compute import progress_bar
from spikeising.errors import InputError
from spikeising.models import graphs
from spikeising.models.ising import IsingModel
from spikeising.spikes.binned.moments import Moments
from spikeising.spikes.binned.states import States

if TYPE_CHECKING:
    import networkx as nx

_TOLERANCE = 1e-12


@dataclass(frozen=True, eq=False)
class TreeBound:
    """A TreeBound holds the result of `trw_bound`: an upper bound on ln Z, and approximate moments.

    Attributes
    ----------
    model : IsingModel
    log_partition : float
        An upper bound on the model's ln Z if `is_bound` is True; otherwise only an approximation.
    firing : ndarray, shape (N,)
        Approximate firing probabilities.
    cofiring : ndarray, shape (N, N)
        Approximate co-firing probabilities of the graph's edges, and NaN for other pairs.
    edge_weights : ndarray, shape (N, N)
    valid_weights : bool
        Whether the edge weights can arise from a mixture of forests (graphs without loops), which
        the bound requires.
    converged : bool
    """

    model: IsingModel
    log_partition: float
    firing: Floats
    cofiring: Floats
    edge_weights: Floats
    valid_weights: bool
    converged: bool

    @property
    def is_bound(self) -> bool:
        """Return True if `log_partition` is guaranteed to be at least the true ln Z."""
        return self.valid_weights and self.converged

    def log_likelihood(self, data: States | Moments) -> float:
        """Return the mean log-likelihood per bin in nats, which is a lower bound if `is_bound`."""
        return self.model.mean_log_weight(data) - self.log_partition

    def __repr__(self) -> str:
        if self.is_bound:
            return f"<TreeBound: ln Z ≤ {self.log_partition:.6g}>"
        cause = "did not converge" if self.valid_weights else "invalid edge weights"
        return f"<TreeBound: ln Z ≈ {self.log_partition:.6g}, not a bound ({cause})>"


def trw_bound(
    model: IsingModel,
    edge_weights: str | ArrayLike = "resistance",
    *,
    graph: "nx.Graph[Any] | None" = None,
    max_steps: int = 20_000,
) -> TreeBound:
    """Bound a model's log partition function ln Z from above, by tree-reweighted message passing.

    The result also has approximate firing and co-firing probabilities.

    Parameters
    ----------
    model : IsingModel
    edge_weights : {"resistance", "uniform"}, float or array_like of shape (N, N)
        Effective resistances are always valid. A weight of 1 gives the Bethe approximation.
    graph : networkx.Graph, optional
        The edges along which messages are passed. By default, the pairs with a non-zero coupling.
    max_steps : int

    Examples
    --------
    >>> model = IsingModel([-1, -1, -1], 1 - np.eye(3))
    >>> trw_bound(model).log_partition > model.log_partition()
    True
    >>> trw_bound(model, 1.0).is_bound
    False
    """
    if not isinstance(model, IsingModel):
        raise InputError(f"trw_bound takes an IsingModel, not {type(model).__name__}.")
    edges = model.J != 0 if graph is None else graphs.adjacency(graph, model.unit_ids)
    rho = _edge_weights(edge_weights, edges)
    if np.any((model.J != 0) & (rho == 0)):
        raise InputError("Every coupled pair must be an edge of the graph, with a positive weight.")
    i, j = np.nonzero(rho)
    weight, coupling = rho[i, j], model.J[i, j] / rho[i, j]
    reverse = np.lexsort((i, j))
    # messages[e] is what unit j[e] adds to the log odds of unit i[e], before weighting.
    messages, converged = np.zeros(len(i)), False
    with progress_bar("Passing messages", max_steps, "step") as bar:
        for _ in range(max(1, max_steps)):
            log_odds = model.h + np.bincount(i, weight * messages, model.n_units)
            cavity = log_odds[i] - messages
            other = cavity[reverse]
            sent = softplus(other + coupling) - softplus(other)
            change = np.abs(sent - messages).max(initial=0)
            if converged := change < _TOLERANCE * (1 + np.abs(messages).max(initial=0)):
                break
            messages = (messages + sent) / 2
            bar.update()

    tables = softmax([cavity + other + coupling, cavity, other, np.zeros(len(i))], axis=0)
    p = expit(log_odds)
    value = model.h @ p + (1 - rho.sum(axis=1)) @ (entr(p) + entr(1 - p))
    value += np.sum(model.J[i, j] * tables[0] + weight * entr(tables).sum(axis=0)) / 2
    cofiring = np.where(np.eye(model.n_units, dtype=bool), p, np.nan)
    cofiring[i, j] = tables[0]
    valid = graphs.is_forest_mixture(rho)
    return TreeBound(model, float(value), p, cofiring, rho, valid, bool(converged))


def _edge_weights(given: str | ArrayLike, edges: Bools) -> Floats:
    if isinstance(given, str):
        return graphs.weighting(given)(edges)
    rho = np.asarray(given, dtype=np.float64)
    if rho.shape not in ((), edges.shape) or not (np.allclose(rho, rho.T) and np.all(rho >= 0)):
        raise InputError("edge_weights must be a symmetric N × N matrix with no negative entry.")
    return np.asarray((rho + rho.T) / 2 * edges)
