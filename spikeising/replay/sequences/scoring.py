"""How much better an event's times fit the task's order than co-firing without order.

Each active cell in turn is an anchor. If the task is replayed some times faster, a linked cell
fires that much sooner after the anchor than it did in the task. The likelihood of the times under
this is averaged over anchors, compressions and both directions. The rival is that the linked cells
fire together, or at any time.
"""

import numpy as np

from spikeising._arrays import Floats, Ints
from spikeising._compute import kernel
from spikeising.replay.sequences.template import Template

COMPRESSIONS = np.geomspace(5, 120, 14)
_SIGNED = np.r_[COMPRESSIONS, -COMPRESSIONS]
MOST_PERMUTATIONS = 1999
# Permuting stops at this many scores as high as the event's (Besag and Clifford 1991).
_ENOUGH_AS_HIGH = 50
_MOST_ANCHORS = 12
_CROWD_SECONDS, _FEWEST_IN_CROWD = 0.035, 5
FOLDED_CLUSTERS = (0.045, 0.06)
# In seconds, the error of a time from the anchor; and its growth with that time.
_JITTER, _JITTER_PER_SECOND = 0.012, 0.12
# The chance that a fully linked cell that fires takes part.
_TAKING_PART = 0.6
# The rivals: the spread in seconds of cells that fire together, and their lags in the task at most.
_SPREADS = np.repeat([0.012, 0.025, 0.05], 2)
_REACHES = np.tile([1.0, np.inf], 3)
# The density is a triweight kernel with about unit variance, which needs no exponential.
_KERNEL_REACH, _KERNEL_HEIGHT = np.sqrt(8), 35 / 32


class EventModel:
    """The hypotheses for one event, from the template among its cells and its duration."""

    def __init__(self, template: Template, duration: float) -> None:
        # The best linked; and of equals, whatever their order, those whose partners are nearest.
        nearness = template.weight * (1 - 1e-6 * np.abs(template.lag))
        anchors = np.argsort(-nearness.sum(axis=1))[:_MOST_ANCHORS]
        k, others = np.nonzero(template.weight[anchors])
        lag, weight = (each[anchors[k], others][:, None] for each in template[:2])
        due = lag / _SIGNED
        spread = np.c_[np.hypot(_JITTER, _JITTER_PER_SECOND * due), np.tile(_SPREADS, (len(k), 1))]
        # A cell that is due long after the event has ended is no part of it.
        part = _TAKING_PART * weight * np.c_[np.abs(due) < duration, np.abs(lag) <= _REACHES]
        due, reach = np.c_[due, np.zeros((len(k), len(_SPREADS)))], _KERNEL_REACH * spread
        terms = np.stack([due, 1 / reach, 1 - part, part * _KERNEL_HEIGHT * duration / reach], 1)
        self._links = anchors, k.searchsorted(np.arange(len(anchors) + 1)), others.copy(), terms

    def tested(self, times: Floats, seed: int) -> tuple[float, float, float]:
        """The log Bayes factor for order, its p-value, and the likeliest compression.

        That is negative for the reverse order.
        """
        score, likelihoods = self._fit(times)
        by_direction = likelihoods.reshape(2, -1)
        direction = int(by_direction.sum(axis=1).argmax())
        compression = _SIGNED.reshape(2, -1)[direction, by_direction[direction].argmax()]
        # Cells that all but fire together must also beat their own times in any other order.
        movable = [np.arange(len(times)), *_synchronous_cells(times)]
        p_value = max(_p_value(times.copy(), each, *self._links, score, seed) for each in movable)
        return score, p_value, float(compression)

    def excess_order(self, times: Floats) -> float:
        """The evidence for order, ln(1 + Bayes factor), minus that after `reverse_clusters`.

        Cells that fire together in groups, in whatever turn, gain next to nothing by it.
        """
        views = times, *(reverse_clusters(times, longest) for longest in FOLDED_CLUSTERS)
        own, *others = (np.logaddexp(0, self._fit(each)[0]) for each in views)
        return float(own - np.mean(others))

    def _fit(self, times: Floats) -> tuple[float, Floats]:
        likelihoods = np.empty(len(_SIGNED) + len(_SPREADS))
        return _score(times, *self._links, likelihoods), likelihoods[: len(_SIGNED)]


def _synchronous_cells(times: Floats) -> list[Ints]:
    """The most cells that fire within one brief window, if they are many and the majority."""
    delays = times - times[:, None]
    windows = (delays >= 0) & (delays < _CROWD_SECONDS)
    crowd = np.flatnonzero(windows[np.lexsort((times, -windows.sum(axis=1)))[0]])
    return [crowd] if max(_FEWEST_IN_CROWD, len(times) / 2) <= len(crowd) < len(times) else []


def reverse_clusters(times: Floats, longest: float) -> Floats:
    """The times, with each cluster of up to `longest` seconds reversed about its own mean.

    That leaves cells that fire together as they were, and turns a sequence into a sawtooth.
    """
    clusters, result = [np.argsort(times)], times.copy()
    while clusters:
        own = times[cluster := clusters.pop()]
        if own[-1] - own[0] > longest:
            clusters += np.split(cluster, [np.diff(own).argmax() + 1])
        else:
            result[cluster] = 2 * own.mean() - own
    return result


@kernel
def _score(
    times: Floats,
    anchors: Ints,
    starts: Ints,
    others: Ints,
    terms: Floats,
    likelihoods: Floats,
) -> float:
    """Also fills in each hypothesis's likelihood, relative to times at random."""
    product = np.empty(len(likelihoods))
    likelihoods[:] = 0
    for k, anchor in enumerate(anchors):
        product[:] = 1
        for link in range(starts[k], starts[k + 1]):
            delay = times[others[link]] - times[anchor]
            due, per_reach, outside, height = (
                terms[link, 0],
                terms[link, 1],
                terms[link, 2],
                terms[link, 3],
            )
            for h in range(len(product)):
                nearness = max(1 - ((delay - due[h]) * per_reach[h]) ** 2, 0.0)
                product[h] *= outside[h] + height[h] * nearness * nearness * nearness
        for h in range(len(product)):
            likelihoods[h] += min(product[h], 1e300) / len(anchors)
    rival = max(likelihoods[len(_SIGNED) :].max(), 1.0)
    return float(np.log(likelihoods[: len(_SIGNED)].mean() / rival + 1e-300))


@kernel
def _p_value(
    times: Floats,
    movable: Ints,
    anchors: Ints,
    starts: Ints,
    others: Ints,
    terms: Floats,
    score: float,
    seed: int,
) -> float:
    """From swapping the times of the `movable` cells at random."""
    likelihoods, n_as_high, state = np.empty(terms.shape[2]), 0, np.uint64(seed)
    for count in range(1, MOST_PERMUTATIONS + 1):
        for k in range(len(movable) - 1, 0, -1):
            state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            other = ((state >> np.uint64(32)) * np.uint64(k + 1)) >> np.uint64(32)
            a, b = movable[k], movable[other]
            times[a], times[b] = times[b], times[a]
        n_as_high += _score(times, anchors, starts, others, terms, likelihoods) >= score - 1e-9
        if n_as_high == _ENOUGH_AS_HIGH:
            return n_as_high / count
    return (n_as_high + 1) / (MOST_PERMUTATIONS + 1)
