"""Two models of an event: a fast walk through the map, and groups that fire together.

Each gives the likelihood of which unit fires, given that one does. So an event's size and the
rhythm of its spikes count for nothing. A Bayes factor is that likelihood, divided by the likelihood
if each unit fires by its usual participation alone.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.linalg import matrix_power

from spikeising._arrays import Floats, Ints
from spikeising.maps.markov import Walks
from spikeising.maps.routes import balanced_moves
from spikeising.maps.task_map import TaskMap
from spikeising.replay.sequences.forward import log_group_factors, log_path_factors
from spikeising.replay.sequences.parameters import SequenceParameters

# A unit's rate outside its fields is about this quantile of its rates.
_BACKGROUND_QUANTILE, _BACKGROUND_REMOVED = 0.3, 0.9
_SCALING_ROUNDS = 20
# The chance in each bin that a walk starts afresh, which keeps the numbers within range.
_RESTART = 1e-4
# In bins. A longer gap between two cells takes several products.
_LONGEST_STEP = 8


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
        return self._bins_after(times - times[0])

    def log_bayes_factors(self, times: Floats, cells: Ints, likelihoods: Likelihoods) -> Floats:
        """Return the log Bayes factors if each row of `cells` fires at these times.

        The first column is for a path, and the second for groups that fire together.
        """
        return np.asarray(self.log_bayes_factors_of_each([times], cells, likelihoods)[0])

    def log_bayes_factors_of_each(
        self, times: Sequence[Floats], cells: Ints, likelihoods: Likelihoods
    ) -> Floats:
        """Return the `log_bayes_factors` of several events, shape (n_events, n_rows, 2).

        Each row of `cells` has the cells of one event after those of another.
        """
        sizes = [len(each) for each in times]
        edges, joined = np.cumsum([0, *sizes]), np.concatenate(times)
        bins = self._bins_after(joined - joined[edges[:-1]].repeat(sizes))
        events = np.ascontiguousarray(cells), edges
        of_walks = np.zeros((len(self.steps), len(times), len(cells)))
        of_groups = np.zeros((len(self._stays), len(times), len(cells)))
        log_path_factors(bins, *events, likelihoods.narrow, self._powers, self.start, of_walks)
        kept = self._stays[:, None] ** np.diff(bins, prepend=0).clip(0)
        log_group_factors(*events, *likelihoods, self.start, kept, self._fractions, of_groups)
        return np.stack([_log_of_mean(of_walks), _log_of_mean(of_groups)], axis=-1)

    def _bins_after(self, seconds: Floats) -> Ints:
        return np.asarray(seconds / self.parameters.event_bin_width + 0.5, np.int64)

    def log_bayes_factor_of_place(self, cells: Ints, likelihoods: Likelihoods) -> float:
        """Return the log Bayes factor for a whole event that stays at one node."""
        summed = np.log(likelihoods.narrow[cells]).sum(axis=0)
        return float(summed.max() + np.log(self.start @ np.exp(summed - summed.max()) + 1e-300))


def _log_of_mean(logs: Floats) -> Floats:
    """Return the logarithm of the mean over the first axis, given the terms' logarithms."""
    top = logs.max(axis=0)
    return np.asarray(top + np.log(np.exp(logs - top).sum(axis=0) / len(logs)))
