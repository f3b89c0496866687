"""Two models of an event: a fast walk through the map, and groups that fire together.

Each gives the likelihood of which unit fires, given that one does. So an event's size and the
rhythm of its spikes count for nothing. A Bayes factor is that likelihood, divided by the likelihood
if each unit fires by its usual participation alone.
"""

from typing import NamedTuple

import numpy as np
from numpy.linalg import matrix_power

from spikeising._arrays import Floats, Ints
from spikeising._compute import kernel
from spikeising.maps.markov import Walks
from spikeising.maps.routes import balanced_moves
from spikeising.maps.task_map import TaskMap
from spikeising.replay.sequences.parameters import SequenceParameters

# A unit's rate outside its fields is about this quantile of its rates.
_BACKGROUND_QUANTILE, _BACKGROUND_REMOVED = 0.3, 0.9
_SCALING_ROUNDS = 20
# The chance in each bin that a walk starts afresh, which keeps the numbers within range.
_RESTART = 1e-4
# In bins. A longer gap between two cells takes several products.
_LONGEST_STEP = 8
_LEAST_LIKELIHOOD = 1e-6


class Likelihoods(NamedTuple):
    """For each unit and node: how much likelier the unit is to fire there than off the map.

    `narrow` is for a path or a group at the node, and `wide` for a group spread around it.
    """

    narrow: Floats
    wide: Floats


class EventModels:
    """The models for one map.

    Attributes
    ----------
    steps : ndarray, shape (n_walks, n_nodes, n_nodes)
        The moves within one bin, for each compression forward, and then reversed.
    start : ndarray, shape (n_nodes,)
        The chance that a walk or a group starts at each node.
    """

    def __init__(self, task_map: TaskMap, parameters: SequenceParameters) -> None:
        self.task_map, self.parameters = task_map, parameters
        rates = task_map.rates
        background = _BACKGROUND_REMOVED * np.quantile(rates, _BACKGROUND_QUANTILE, axis=0)
        self._fields = (rates - background).clip(0) + 1e-3 * rates.mean(axis=0)
        # A replay shows only where there are fields, so that is where it is looked for.
        coverage = (self._fields / self._fields.mean(axis=0)).mean(axis=1)
        coverage = coverage.clip(max=np.average(coverage, weights=coverage))

        width = parameters.event_bin_width
        walks = Walks.of(balanced_moves(task_map), width, parameters.compressions)
        self.start = walks.start * coverage / (walks.start @ coverage)
        steps = (1 - _RESTART) * np.concatenate(walks.steps) + _RESTART * self.start
        self.steps = steps.astype(np.float32)
        self._powers = np.array([matrix_power(self.steps, k + 1) for k in range(_LONGEST_STEP)])
        slow = walks.steps[:, 1].mean(axis=0)
        self._spread = matrix_power(slow, parameters.group_spread)
        self._stays = np.exp(-width / np.array(parameters.group_seconds))
        self._fractions = np.array(parameters.group_fractions)

    def shares(self, participation: Floats, sharpness: float = 1.0) -> Floats:
        """Return the chance that a spike of a replay at each node is each unit's.

        Each unit's fields, to the power `sharpness`, are scaled so that the map predicts its
        `participation` in the epoch's events (iterative proportional fitting). The shape is
        (n_nodes, n_units).
        """
        shares = self._fields**sharpness
        for _ in range(_SCALING_ROUNDS):
            shares *= participation / (self.start @ shares)
            shares /= shares.sum(axis=1, keepdims=True)
        return np.asarray(shares)

    def likelihoods(self, participation: Floats) -> Likelihoods:
        """Return the likelihood ratios of the units, each of shape (n_units, n_nodes).

        With the `shares` s_i(x), their mean s̄_i and the fraction ε of stray cells,

            L_i(x) = (1 − ε) s_i(x) / s̄_i + ε.
        """
        shares, stray = self.shares(participation), self.parameters.stray
        narrow = (1 - stray) * shares / (self.start @ shares) + stray
        wide = self._spread @ narrow
        return Likelihoods(narrow.T.copy(), (wide / (self.start @ wide)).T.copy())

    def bins(self, times: Floats) -> Ints:
        """Return the bin of each of an event's ascending times, counted from the first."""
        return np.asarray((times - times[0]) / self.parameters.event_bin_width + 0.5, np.int64)

    def log_bayes_factors(self, times: Floats, cells: Ints, likelihoods: Likelihoods) -> Floats:
        """Return the log Bayes factors if each row of `cells` fires at these times.

        The first column is for a path, and the second for groups that fire together.
        """
        bins, found = self.bins(times), np.empty((len(cells), 2))
        found[:, 0] = _paths(bins, cells, likelihoods.narrow, self._powers, self.start)
        found[:, 1] = _groups(bins, cells, *likelihoods, self.start, self._stays, self._fractions)
        return found

    def log_bayes_factor_of_place(self, cells: Ints, likelihoods: Likelihoods) -> float:
        """Return the log Bayes factor for a whole event that stays at one node."""
        summed = np.log(likelihoods.narrow[cells]).sum(axis=0)
        return float(summed.max() + np.log(self.start @ np.exp(summed - summed.max()) + 1e-300))


@kernel
def _paths(bins: Ints, cells: Ints, narrow: Floats, powers: Floats, start: Floats) -> Floats:
    """Return each row's log Bayes factor for a path, by the forward algorithm.

    α begins as the `start`. In each bin, α ← (α · step) Π_i L_i for the units i that fire. The
    Bayes factor is the mean of Σ α over the walks.
    """
    (n_rows, n_cells), n_walks, n_nodes = cells.shape, powers.shape[1], len(start)
    forward = np.empty((n_walks, n_rows, n_nodes), np.float32)
    moved, likelihood = np.empty_like(forward), np.empty((n_rows, n_nodes), np.float32)
    product, log_scale = np.empty(n_nodes), np.zeros((n_walks, n_rows))
    for walk in range(n_walks):
        for row in range(n_rows):
            for node in range(n_nodes):
                forward[walk, row, node] = start[node]
    first = n_occupied = 0
    while first < n_cells:
        gap = bins[first] - bins[max(first - 1, 0)]
        while gap:
            n_bins = min(gap, len(powers))
            for walk in range(n_walks):
                np.dot(forward[walk], powers[n_bins - 1, walk], moved[walk])
            forward, moved, gap = moved, forward, gap - n_bins
        last = first + 1
        while last < n_cells and bins[last] == bins[first]:
            last += 1
        for row in range(n_rows):
            product[:] = 1
            for k in range(first, last):
                own = narrow[cells[row, k]]
                for node in range(n_nodes):
                    product[node] *= own[node]
            # Single precision can hold the product of a few cells, over a few bins.
            top = product.max() if last - first > 3 else 1.0
            for node in range(n_nodes):
                likelihood[row, node] = max(product[node] * (1 / top), _LEAST_LIKELIHOOD)
            if top != 1:
                for walk in range(n_walks):
                    log_scale[walk, row] += np.log(top)
        first, n_occupied = last, n_occupied + 1
        for walk in range(n_walks):
            for row in range(n_rows):
                alpha, own_bin = forward[walk, row], likelihood[row]
                for node in range(n_nodes):
                    alpha[node] *= own_bin[node]
            if n_occupied % 4 == 0 or first == n_cells:
                totals = np.dot(forward[walk], np.ones(n_nodes, np.float32))
                for row in range(n_rows):
                    alpha, factor = forward[walk, row], np.float32(1 / totals[row])
                    for node in range(n_nodes):
                        alpha[node] *= factor
                    log_scale[walk, row] += np.log(totals[row])
    found = np.full(n_rows, -np.inf)
    for walk in range(n_walks):
        for row in range(n_rows):
            found[row] = np.logaddexp(found[row], log_scale[walk, row] - np.log(n_walks))
    return found


@kernel
def _groups(
    bins: Ints,
    cells: Ints,
    narrow: Floats,
    wide: Floats,
    start: Floats,
    stays: Floats,
    fractions: Floats,
) -> Floats:
    """Return each row's log Bayes factor for groups, averaged over the `stays`.

    The state is a narrow group at a node, a wide group, or a lull in which any unit may fire. It
    lasts from one bin to the next with one of the chances `stays`, and is otherwise drawn afresh:
    a group with the matching one of the `fractions`.
    This is like the fragmented state of Denovellis and others (2021).
    """
    n_nodes = len(start)
    fresh = np.empty(2 * n_nodes + 1)
    forward, ones = np.empty((len(cells), len(fresh))), np.ones(len(fresh))
    found = np.full(len(cells), -np.inf)
    for model, stay in enumerate(stays):
        for node in range(n_nodes):
            fresh[node] = fresh[n_nodes + node] = fractions[model] / 2 * start[node]
        fresh[-1] = 1 - fractions[model]
        forward[:], log_total, totals = 0, np.zeros(len(cells)), np.ones(len(cells))
        for k in range(cells.shape[1]):
            kept = stay ** (bins[k] - bins[k - 1]) if k else 0.0
            for row in range(len(cells)):
                alpha, factor = forward[row], kept / totals[row]
                for state in range(len(fresh)):
                    alpha[state] = factor * alpha[state] + (1 - kept) * fresh[state]
                near, far, of_wide = narrow[cells[row, k]], wide[cells[row, k]], alpha[n_nodes:]
                for node in range(n_nodes):
                    alpha[node] *= near[node]
                    of_wide[node] *= far[node]
            np.dot(forward, ones, totals)
            for row in range(len(cells)):
                log_total[row] += np.log(totals[row])
        for row in range(len(cells)):
            found[row] = np.logaddexp(found[row], log_total[row] - np.log(len(stays)))
    return found
