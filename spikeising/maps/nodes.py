"""The nodes of a map, and how the bins of the runs belong to them."""

from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import squareform

from spikeising._arrays import Floats, Ints

# A flow has a direction if this much more of it goes one way, over this many places in a row.
_CLEAR_FLOW, _SHORTEST_PART = 0.2, 3


class Nodes(NamedTuple):
    """What `from_position` and `from_spikes` find.

    Attributes
    ----------
    weights : ndarray, shape (n_bins, n_nodes)
        Each bin's share in each node.
    moves : ndarray, shape (n_tasks, n_nodes, n_nodes)
        How often the animal went from each node to each other, between one bin and the next.
    place : ndarray, shape (n_nodes,)
        Nodes that differ only in their heading have the same number.
    position : ndarray, shape (n_nodes, n_axes)
    """

    weights: Floats
    moves: Floats
    place: Ints
    position: Floats

    def in_order(self, activity: Floats) -> "Nodes":
        """Return the nodes with their places numbered along the track, and sorted by place.

        The order keeps places together that are few moves apart (Bar-Joseph and others 2001). It
        runs the way that the animal went while the units fired most, by each node's `activity`.
        """
        member = np.eye(self.place.max() + 1)[self.place]
        moves = member.T @ self.moves.sum(axis=0) @ member
        np.fill_diagonal(moves, 0)
        links = moves + moves.T
        scale = np.sqrt(links.sum(axis=0)).clip(1e-12)
        closeness = links / np.outer(scale, scale)
        lengths = np.divide(1, closeness, np.zeros_like(links), where=closeness > 1e-3)
        distance = shortest_path(lengths, directed=False)
        distance[np.isinf(distance)] = 2 * distance[np.isfinite(distance)].max()
        tree = linkage(squareform(distance, checks=False), "average", optimal_ordering=True)
        rank = leaves_list(tree).argsort()
        flow = member.T @ (activity[:, None] * self.moves.sum(axis=0)) @ member
        np.fill_diagonal(flow, 0)
        rank = _along_the_flow(rank.argsort(), flow).argsort()
        order = np.argsort(place := rank[self.place], kind="stable")
        moves = self.moves[:, order][:, :, order]
        return Nodes(self.weights[:, order], moves, place[order], self.position[order])


def _along_the_flow(order: Ints, flow: Floats) -> Ints:
    """Return an order of places in which each part of the maze runs with the flow, stems first.

    A part ends where the order jumps, or where the flow turns at a fork.
    """
    flow = flow[np.ix_(order, order)]
    across = [(slice(max(k - 2, 0), k), slice(k, k + 2)) for k in range(1, len(order))]
    onward, back = (
        np.array([(flow[a, b].sum(), flow[b, a].sum()) for a, b in across]).reshape(-1, 2).T
    )
    sign = np.sign(onward - back) * (np.abs(onward - back) > _CLEAR_FLOW * (onward + back))
    links = flow + flow.T
    far = np.triu(links, 2 * _SHORTEST_PART) + np.tril(links, -2 * _SHORTEST_PART)
    is_fork = far.sum(axis=1) > _CLEAR_FLOW / 2 * links.sum(axis=1)
    cuts, current = [], 0.0
    for k, own in enumerate(sign):
        ahead = sign[k : k + _SHORTEST_PART]
        has_turned = len(ahead) == _SHORTEST_PART and current != 0 and np.all(ahead == -current)
        if onward[k] + back[k] == 0 or (has_turned and is_fork[max(k - 1, 0) : k + 3].any()):
            cuts.append(k + 1)
            current = 0.0
        elif len(ahead) == _SHORTEST_PART and np.all(ahead == own):
            current = own or current

    parts = []
    for part in np.split(np.arange(len(order)), cuts):
        within = flow[np.ix_(part, part)]
        parts.append(part[::-1] if np.tril(within, -1).sum() > np.triu(within, 1).sum() else part)
    is_source = [flow[part].sum() - flow[:, part].sum() > 0 for part in parts]
    first_sources = np.argsort(np.logical_not(is_source), kind="stable")
    return np.asarray(order[np.concatenate([parts[k] for k in first_sources])])
