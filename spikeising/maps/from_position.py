"""Nodes from the animal's position: places, each split by the heading if it is run both ways."""

import numpy as np
from scipy.linalg import block_diag
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from scipy.special import softmax

from spikeising._arrays import Floats, Ints
from spikeising.maps.nodes import Nodes
from spikeising.maps.runs import Runs

# The fewest of these places are used that leave the animal this near one, relative to the arena.
_N_PLACES, _NEARNESS = (32, 48, 64, 96), 0.035
_BINS_PER_PLACE, _MOST_CLUSTERED = 10, 4000
# The width of the smoothing of rates, relative to the distance between neighbouring places.
_SMOOTHING = 0.5
# A place is run both ways if its headings lie this much along one axis, with this share each way.
_LEAST_ALIGNMENT, _LEAST_SHARE = 0.65, 0.1
# Two tasks have different maps if their fields agree less than this, relative to a task's own.
_REMAPPING = 0.5
_LEAST_SHARED_NODES = 3


def from_position(runs: Runs, n_tasks: int) -> Nodes:
    """Return the nodes of some runs. Tasks share them, unless the units remap between the tasks."""
    together = _nodes(runs, n_tasks)
    n_maps, map_of_task = connected_components(_share_a_map(runs, together.weights, n_tasks))
    if n_maps == 1:
        return together
    map_of_bin = map_of_task[runs.task]
    parts = [_nodes(runs.among(map_of_bin == k), n_tasks) for k in range(n_maps)]
    weights = np.zeros((len(map_of_bin), sum(len(part.place) for part in parts)), np.float32)
    weights[np.argsort(map_of_bin, kind="stable")] = block_diag(*(part.weights for part in parts))
    moves = [block_diag(*of_task) for of_task in zip(*(part.moves for part in parts), strict=True)]
    first_places = np.cumsum([0, *(part.place.max() + 1 for part in parts[:-1])])
    place = [part.place + first for part, first in zip(parts, first_places, strict=True)]
    position = np.concatenate([part.position for part in parts])
    return Nodes(weights, np.array(moves), np.concatenate(place), position)


def _nodes(runs: Runs, n_tasks: int) -> Nodes:
    centres = _places(runs.position)
    squares = cdist(runs.position, centres, "sqeuclidean")
    nearest = squares.argmin(axis=1)
    sides = [(k, side) for k in np.unique(nearest) for side in _sides(runs.heading[nearest == k])]
    place, heading = (np.array(each) for each in zip(*sides, strict=True))
    # A node without a heading takes every bin at its place.
    distance = np.where(runs.heading @ heading.T > -1e-9, squares[:, place], 1e300)
    node, follows = distance.argmin(axis=1), runs.follows
    moves = np.zeros((n_tasks, len(place), len(place)))
    np.add.at(moves, (runs.task[follows], np.roll(node, 1)[follows], node[follows]), 1)
    spacing = np.median(np.sort(cdist(centres, centres), axis=1)[:, 1])
    weights = softmax(-distance.clip(max=1e3 * spacing**2) / (2 * (_SMOOTHING * spacing) ** 2), 1)
    numbers = np.unique(place, return_inverse=True)[1]
    return Nodes(weights.astype(np.float32), moves, numbers, centres[place])


def _places(position: Floats) -> Floats:
    """Return the centres of as many k-means clusters as the shape of the arena needs."""
    from sklearn.cluster import KMeans  # slow to import

    sample = np.unique(position[:: 1 + len(position) // _MOST_CLUSTERED], axis=0)
    extent = np.ptp(np.quantile(position, [0.005, 0.995], axis=0), axis=0).max()
    # Positions on a grid, such as pixels, would leave ties for rounding errors to break.
    sample += np.random.default_rng(0).normal(0, 1e-6 * extent, sample.shape)
    most = min(max(len(position) // _BINS_PER_PLACE, 2), len(sample))
    for n_places in _N_PLACES:
        clusters = KMeans(min(n_places, most), n_init=1, max_iter=30, random_state=0).fit(sample)
        if clusters.inertia_ / len(sample) < (_NEARNESS * extent) ** 2:
            break
    # Threads add up the centres in any order, and the rounding hides that.
    return np.asarray(np.round(clusters.cluster_centers_ / extent, 9) * extent)


def _sides(headings: Floats) -> list[Floats]:
    """Return the two opposite headings of a place that is run both ways, or else one of zeros."""
    variances, axes = np.linalg.eigh(headings.T @ headings / len(headings))
    axis = axes[:, -1] * np.sign(axes[np.abs(axes[:, -1]).argmax(), -1])
    along = np.mean(headings @ axis > 1e-9)
    if variances[-1] < _LEAST_ALIGNMENT or min(along, 1 - along) < _LEAST_SHARE:
        return [np.zeros(headings.shape[1])]
    return [axis, -axis]


def _share_a_map(runs: Runs, weights: Floats, n_tasks: int) -> Ints:
    """Return, for each two tasks, whether the units have the same fields where both tasks go.

    With the fields a₁, a₂ and b₁, b₂ of two halves of each, the noise drops out of

        agreement = mean(a_i · b_j) / √(a₁ · a₂ × b₁ · b₂).
    """
    share, is_even = np.ones((n_tasks, n_tasks), int), runs.folds(2) == 0
    if n_tasks == 1:
        return share
    halves = [[(runs.task == k) & (is_even == side) for side in (0, 1)] for k in range(n_tasks)]
    visits = np.array([[weights[half].sum(axis=0) for half in task] for task in halves]).min(axis=1)
    fields = np.sqrt([[runs.among(h).mean_counts(weights[h]) for h in task] for task in halves])
    for a, b in zip(*np.triu_indices(n_tasks, 1), strict=True):
        shared = np.minimum(visits[a], visits[b]) >= _BINS_PER_PLACE / 2
        if shared.sum() >= _LEAST_SHARED_NODES:
            both = fields[[a, b]][:, :, shared].reshape(4, shared.sum(), -1)
            both = (both - both.mean(axis=1, keepdims=True)).reshape(4, -1)
            products = both @ both.T
            own = np.sqrt(max(products[0, 1], 0) * max(products[2, 3], 0))
            has_remapped = own > 0 and products[:2, 2:].mean() < _REMAPPING * own
            share[a, b] = share[b, a] = not has_remapped
    return share
