"""Known interaction graphs, and the edge weights of tree reweighting."""

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from spikeising._arrays import Bools, Floats
from spikeising.errors import InputError, listing
from spikeising.spikes.units import UnitIds

if TYPE_CHECKING:
    import networkx as nx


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
    return np.asarray(edges * (diagonal[:, None] + diagonal - inverse - inverse.T))


def heaviest_spanning_tree(edges: Bools, weights: Floats) -> Bools:
    """The spanning forest with the largest total weight."""
    tree = minimum_spanning_tree(edges * (1 + weights.max() - weights)).toarray() > 0
    return np.asarray(tree | tree.T)
