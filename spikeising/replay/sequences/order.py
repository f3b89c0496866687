"""The excess order of an epoch's events: how much better they fit a path than groups could."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TypeVar

import numpy as np

from spikeising._arrays import Floats, Ints
from spikeising._compute import checkpoint, map_threads
from spikeising.replay.sequences.events import Event, participation, with_clusters_reversed
from spikeising.replay.sequences.models import EventModels, Likelihoods
from spikeising.stats.contrast import Contrast, block_variance

Result = TypeVar("Result")

_EVENTS_PER_TASK = 64
# A verdict must not depend on the user's seed.
FIXED_SEED = 0


def in_threads(
    function: Callable[[int, np.random.Generator], Result],
    n: int,
    seed: int,
    label: str | None = None,
) -> list[Result]:
    """Return ``function(k, rng)`` for each k below n, the same for any number of threads."""
    parts = in_batches(lambda batch, rng: [function(k, rng) for k in batch], n, seed, label)
    return [each for part in parts for each in part]


def in_batches(
    function: Callable[[range, np.random.Generator], Result],
    n: int,
    seed: int = FIXED_SEED,
    label: str | None = None,
) -> list[Result]:
    """Return ``function(batch, rng)`` for each batch of the numbers below n, on threads."""

    def run(first: int) -> Result:
        checkpoint()
        rng = np.random.default_rng([seed, first])
        return function(range(first, min(first + _EVENTS_PER_TASK, n)), rng)

    return map_threads(run, range(0, n, _EVENTS_PER_TASK), label)


def excess(own: Floats, other: Floats, prior_odds: float) -> Floats:
    """Return how much more an event looks like a path than an altered event does.

    That is the difference of their `path_weights`, from −1 to 1. Its mean is zero if the altered
    event is as likely to have been recorded as the event itself.
    """
    return np.asarray(np.subtract(*path_weights(own, other, prior_odds)))


def path_weights(own: Floats, other: Floats, prior_odds: float) -> Floats:
    """Return the probability that an event is a path, and the same for an altered event.

    Both have two log Bayes factors along their last axis: B for a path, and G for groups. With
    primes for the altered event, and the `prior_odds` c,

        weights = B / (B + B′ + c G + c)    and    B′ / (B + B′ + c G′ + c).
    """
    both = np.stack(np.broadcast_arrays(own, other))
    top = both.max(axis=(0, -1)).clip(0)
    paths, groups = np.exp(both[..., 0] - top), np.exp(both[..., 1] - top)
    return np.asarray(paths / (paths.sum(axis=0) + prior_odds * (groups + np.exp(-top)) + 1e-300))


def views_of(models: EventModels, event: Event) -> list[Event]:
    """Return an event, and then the event with its clusters of each length reversed."""
    lengths = models.parameters.cluster_seconds
    return [event, *(with_clusters_reversed(event, longest) for longest in lengths)]


def factors_of_views(
    models: EventModels, views: Sequence[list[Event]], likelihoods: Likelihoods, n_tables: int = 1
) -> Floats:
    """Return the log Bayes factors of the `views_of` some events.

    The shape is (n_events, n_views, n_tables, 2), if that many tables of `likelihoods` are stacked.
    """
    offsets = np.arange(n_tables)[:, None] * (len(likelihoods.narrow) // n_tables)

    def score(batch: range, _: object) -> Floats:
        cells, times = zip(*(view for k in batch for view in views[k]), strict=True)
        return models.log_bayes_factors_of_each(times, np.concatenate(cells) + offsets, likelihoods)

    return np.concatenate(in_batches(score, len(views))).reshape(len(views), -1, n_tables, 2)


def excess_over_reversed(factors: Floats, prior_odds: float) -> Floats:
    """Return the mean `excess` over the reversed views, given the `factors_of_views`."""
    return np.asarray(excess(factors[:, :1], factors[:, 1:], prior_odds).mean(axis=1))


class EpochOrder:
    """Scores the events of one epoch, and gives the means of the scores with their errors.

    `blocks` has each event's block of time.
    """

    def __init__(
        self, name: str, models: EventModels, events: Sequence[Event], blocks: Ints
    ) -> None:
        self.name, self.models, self.events, self._blocks = name, models, events, blocks
        self.participation = participation(events, len(models.task_map.unit_ids))
        self.likelihoods = models.likelihoods(self.participation)

    @cached_property
    def factors(self) -> Floats:
        """The events' `factors_of_views`."""
        return factors_of_views(self.models, self._views, self.likelihoods)

    @property
    def log_bayes_factors(self) -> Floats:
        """Each event's log Bayes factor for a path."""
        return self.factors[:, 0, 0, 0]

    @cached_property
    def beyond_groups(self) -> Contrast:
        """The mean excess over reversed clusters.

        Patterns that recur, such as the replay of another map, can match this map by accident. That
        error does not shrink with more events. Its variance is that of the mean over relabellings
        of the cells, minus what their own blocks explain, and it is added. So is the square of
        the `_leak`, which is known only roughly.
        """
        found = self.mean(self._beyond_groups)
        relabelled, blocks = self._relabelled, self._blocks[self._relabelled_events]
        noise = block_variance(_influences(relabelled, blocks)).mean()
        accidental = max(float(np.mean(relabelled.mean(axis=0) ** 2) - noise), 0)
        variance = found.standard_error**2 + accidental + self._leak.mean() ** 2
        return found.with_error_of_at_least(float(np.sqrt(variance)))

    @property
    def beyond_shuffles(self) -> Contrast:
        """The mean excess over shuffled times."""
        return self.mean(self._beyond_shuffles)

    def mean(self, values: Floats) -> Contrast:
        """Return the mean of a value for each event, with its errors from the blocks."""
        return Contrast(float(values.mean()), {self.name: _influences(values, self._blocks)})

    @cached_property
    def _beyond_reversed(self) -> Floats:
        return excess_over_reversed(self.factors, self.models.parameters.prior_odds)[:, 0]

    @property
    def _beyond_groups(self) -> Floats:
        return self._beyond_reversed - self._leak

    @cached_property
    def _leak(self) -> Floats:
        """The excess that groups add because a cluster splits them.

        It is a fraction of the order, of paths and of groups, that shuffles destroy and reversed
        clusters do not.
        """
        parameters = self.models.parameters
        either = (
            np.logaddexp.reduce(each, axis=-1) for each in (self.factors[:, 0], self._shuffled)
        )
        own, shuffled = (np.stack([each, np.full_like(each, -np.inf)], -1) for each in either)
        any_order = excess(own, shuffled, parameters.prior_odds).mean(axis=1)
        return np.asarray(parameters.group_leak * (any_order - self._beyond_reversed))

    @cached_property
    def _beyond_shuffles(self) -> Floats:
        odds = self.models.parameters.prior_odds
        return np.asarray(excess(self.factors[:, 0], self._shuffled, odds).mean(axis=1))

    @cached_property
    def _views(self) -> list[list[Event]]:
        return [views_of(self.models, each) for each in self.events]

    @cached_property
    def _shuffled(self) -> Floats:
        """The log Bayes factors of each event's shuffles, shape (n_events, n_shuffles, 2)."""
        models, repeats = self.models, (self.models.parameters.n_shuffles, 1)

        def score(batch: range, rng: np.random.Generator) -> Floats:
            cells, times = zip(*(self.events[k] for k in batch), strict=True)
            orders = np.hstack([rng.permuted(np.tile(each, repeats), axis=1) for each in cells])
            return models.log_bayes_factors_of_each(times, orders, self.likelihoods)

        return np.concatenate(in_batches(score, len(self.events)))

    @cached_property
    def _relabelled_events(self) -> Ints:
        n_chosen = min(len(self.events), self.models.parameters.max_relabelled_events)
        return np.arange(n_chosen) * len(self.events) // n_chosen

    @cached_property
    def _relabelled(self) -> Floats:
        """The excess of some events by relabelling. A relabelling lasts the epoch."""
        rng, parameters = np.random.default_rng(FIXED_SEED), self.models.parameters
        tables = [self.relabelled_likelihoods(rng) for _ in range(parameters.n_relabellings)]
        stacked = Likelihoods(*map(np.concatenate, zip(*tables, strict=True)))
        views = [self._views[k] for k in self._relabelled_events]
        factors = factors_of_views(self.models, views, stacked, len(tables))
        return excess_over_reversed(factors, parameters.prior_odds)

    def relabelled_likelihoods(self, rng: np.random.Generator) -> Likelihoods:
        """Return the likelihoods if each unit had the fields of another, at random."""
        other = rng.permutation(len(self.participation))
        found = self.models.likelihoods(self.participation[other.argsort()])
        return Likelihoods(found.narrow[other], found.wide[other])


def _influences(values: Floats, blocks: Ints) -> Floats:
    """Return what each block adds to the error of the mean over the first axis."""
    firsts = np.flatnonzero(np.diff(blocks, prepend=-1))
    return np.asarray(np.add.reduceat(values - values.mean(axis=0), firsts) / len(values))
