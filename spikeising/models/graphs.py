"""Known interaction graphs, and the edge weights of tree reweighting."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from spikeising._arrays import Bools, Floats
from spikeising.errors import InputError, listing
from spikeising.spikes.units import UnitIds

if TYPE_CHECKING:
    import networkx as nx

_ROUNDING = 1e-9


def adjacency(graph: "nx.Graph[Any] | None", unit_ids: UnitIds) -> Bools:
    """Which pairs may be coupled: all of them, unless a graph on the unit ids says otherwise."""
    if graph is None:
        return ~np.eye(len(unit_ids), dtype=bool)
    import networkx as nx

    if not isinstance(graph, nx.Graph):
        raise InputError(f"graph must be a networkx graph, not {type(graph).__name__}.")
    if missing := [unit for unit in unit_ids if unit not in graph]:
        raise InputError(
            f"The graph has no node for unit {listing(missing)}; its nodes are {listing(graph)}. "
            "Name the nodes after the unit ids, for example with networkx.relabel_nodes."
        )
    edges = nx.to_scipy_sparse_array(graph, nodelist=unit_ids, weight=None).toarray() > 0
    return np.asarray((edges | edges.T) & ~np.eye(len(unit_ids), dtype=bool))


def uniform_weights(edges: Bools) -> Floats:
    """(N − 1)/|E| on each edge of each connected component."""
    component = connected_components(edges, directed=False)[1]
    n_edges = np.bincount(component, edges.sum(axis=1)) / 2
    weight = (np.bincount(component) - 1) / np.maximum(n_edges, 1)
    return np.asarray(edges * weight[component])


def resistance_weights(edges: Bools) -> Floats:
    """Effective resistances: how often each edge is in a uniformly random spanning tree."""
    component = connected_components(edges, directed=False)[1]
    together = component[:, None] == component
    laplacian = np.diag(edges.sum(axis=1)) - edges
    inverse = np.linalg.inv(laplacian + together / together.sum(axis=1))
    diagonal = np.diag(inverse)
    return np.asarray(edges * (diagonal[:, None] + diagonal - (inverse + inverse.T)))


def weighting(name: str) -> Callable[[Bools], Floats]:
    """The function that gives edges the named weights."""
    known = {"resistance": resistance_weights, "uniform": uniform_weights}
    if not isinstance(name, str) or name not in known:
        raise InputError(f"edge_weights must be one of {listing(known)}, not {name!r}.")
    return known[name]


def is_forest_mixture(rho: Floats) -> bool:
    """Whether weights are how often each edge appears in some random forest.

    That holds when no set U of units encloses more weight than |U| − 1 (Edmonds 1971).
    """
    if np.all(rho <= resistance_weights(rho > 0) + _ROUNDING):
        return True
    import networkx as nx

    # |U| less the enclosed weight is Σ_{i in U} (1 − Σ_j ρ_ij/2) plus half the weight that leaves
    # U, so its least value is a minimum cut. Integer capacities keep the flow exact.
    scale = 2**50
    own = [round(scale * cost) for cost in 1 - rho.sum(axis=1) / 2]
    network: nx.DiGraph[Any] = nx.DiGraph()
    for i, j in np.argwhere(rho).tolist():
        network.add_edge(i, j, capacity=round(scale * rho[i, j] / 2))
    for i, cost in enumerate(own):
        network.add_edge("inside", i, capacity=max(-cost, 0))
        network.add_edge(i, "outside", capacity=max(cost, 0))
    offset = sum(min(cost, 0) for cost in own)
    for member, cost in enumerate(own):
        del network["inside"][member]["capacity"]  # unlimited, so that U holds this unit
        if nx.minimum_cut_value(network, "inside", "outside") + offset < scale * (1 - _ROUNDING):
            return False
        network["inside"][member]["capacity"] = max(-cost, 0)
    return True


def heaviest_spanning_tree(edges: Bools, weights: Floats) -> Bools:
    """The spanning forest with the largest total weight."""
    tree = minimum_spanning_tree(edges * (1 + weights.max() - weights)).toarray() > 0
    return np.asarray(tree | tree.T)
