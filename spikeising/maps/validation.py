"""How well a map predicts runs that it was not learnt from."""

from typing import NamedTuple

import numpy as np

from spikeising._arrays import Floats, Ints
from spikeising.maps import from_spikes as hidden
from spikeising.maps.markov import smooth
from spikeising.maps.nodes import Nodes
from spikeising.maps.runs import BIN_WIDTH, Runs
from spikeising.stats.contrast import Contrast

_N_FOLDS = 5
_N_BLOCKS = 20
_FEWEST_SPIKES = 20
# A window needs this many spikes to be decoded.
_FEWEST_DECODED = 2
# The variance of a unit's rate over the map, relative to its squared mean, if it has a field.
_LEAST_CONTRAST = 0.3
# The share of spikes that a prediction leaves to chance, so that one stray spike cannot ruin it.
_STRAY = 0.1
_MOST_STRETCHES = 200


class Prediction(NamedTuple):
    """On held-out runs: a map's gain in bits per spike, its `_arrow_of_time`, and its errors."""

    information: Contrast
    arrow: Contrast
    error: float = np.nan
    chance_error: float = np.nan


def units_with_fields(runs: Runs, weights: Floats) -> Ints:
    """Return the units whose rates vary over the nodes, alike in two halves of the runs.

    With those two rates a(x) and b(x), each divided by its mean, and the occupancy p(x), a unit
    needs Σ p(x) a(x) b(x) − 1 ≥ 0.3. Noise adds nothing to this sum.
    """
    # Each task counts alike, or a route that is seldom run would lose its weaker fields.
    occupancy = np.mean(
        [weights[runs.task == k].mean(axis=0) for k in np.unique(runs.task)], axis=0
    )
    is_even = runs.folds(2) == 0
    a, b = (runs.among(half).mean_counts(weights[half]) for half in (is_even, ~is_even))
    contrast = occupancy @ (a * b) / ((occupancy @ a) * (occupancy @ b)) - 1
    return np.flatnonzero(
        (contrast >= _LEAST_CONTRAST) & (runs.counts.sum(axis=0) >= _FEWEST_SPIKES)
    )


def predicted_from_position(runs: Runs, nodes: Nodes) -> Prediction:
    """Return how well each fifth of the runs is predicted by the rates in the other four."""
    fold = runs.folds(_N_FOLDS)
    gains, decoded = np.zeros(len(fold)), np.zeros(runs.position.shape)
    for is_held in fold == np.unique(fold)[:, None]:
        held, means = runs.among(is_held), runs.among(~is_held).mean_counts(nodes.weights[~is_held])
        gains[is_held] = _gains(held, nodes.weights[is_held], means, nodes.weights.mean(axis=0))
        decoded[is_held] = nodes.position[_likeliest_nodes(held, means)]
    is_held = runs.folds(max(3, runs.stretch[-1] // _MOST_STRETCHES)) == 0
    others, weights = runs.among(~is_held), nodes.weights[~is_held]
    node, moves = weights.argmax(axis=1), np.zeros(nodes.moves.shape[1:])
    np.add.at(moves, (np.roll(node, 1)[others.follows], node[others.follows]), 1)
    arrow = _arrow_of_time(runs.among(is_held), others.mean_counts(weights), moves)
    return Prediction(_per_spike(gains, runs), arrow, *_errors(decoded, runs))


def predicted_from_spikes(runs: Runs, n_tasks: int) -> Prediction:
    """Return how well each half of the units predicts the other half, in a third of the runs.

    The states are learnt from the other two thirds.
    """
    is_held = runs.folds(3) == 1
    held, others = runs.among(is_held), runs.among(~is_held)
    nodes = hidden.from_spikes(others, n_tasks)
    means, roots = (each.mean_counts(nodes.weights) for each in (others, hidden.damped(others)))
    is_real, gains = held.in_stretches(held.times, 0)[1], np.zeros(len(held.times))
    # Alternate ranks give the two halves about as many spikes.
    by_rate = np.argsort(means.mean(axis=0))
    for seen, unseen in ((by_rate[::2], by_rate[1::2]), (by_rate[1::2], by_rate[::2])):
        damped = hidden.damped(held.of_units(seen))
        found = hidden.follow(damped, roots[:, seen], nodes.moves.sum(axis=0))
        weights = found.posterior.swapaxes(0, 1)[is_real.T]
        gains += _gains(held.of_units(unseen), weights, means[:, unseen], weights.mean(axis=0))
    decoded = nodes.position[_likeliest_nodes(held, means)]
    arrow = _arrow_of_time(held, means, nodes.moves.sum(axis=0))
    return Prediction(_per_spike(gains, held), arrow, *_errors(decoded, held))


def _arrow_of_time(held: Runs, means: Floats, moves: Floats) -> Contrast:
    """Return by how many nats per second held-out spikes fit the moves better than reversed moves.

    It is near zero if the units fire alike on the way out and on the way back.
    """
    log_likelihood, moves = _log_likelihood(held, means), moves + 1e-3
    likelihood = np.exp((log_likelihood - log_likelihood.max(axis=1, keepdims=True)).clip(-20) / 2)
    steps = np.array([each / each.sum(axis=1, keepdims=True) for each in (moves, moves.T)])
    start = np.tile((moves + moves.T).sum(axis=0) / (2 * moves.sum()), (2, 1, 1))
    found = smooth(held.in_stretches(likelihood, 1)[0], steps, start)
    forward, reverse = found.log_likelihood.sum(axis=0)
    gains, seconds = forward - reverse, BIN_WIDTH * np.bincount(held.stretch)
    mean = float(gains.sum() / seconds.sum())
    return Contrast(mean, {"runs": (gains - mean * seconds) / seconds.sum()})


def _gains(runs: Runs, weights: Floats, means: Floats, occupancy: Floats) -> Floats:
    """Return each bin's log-likelihood of which units fired, minus that without the map.

    The total count is taken as given, so a rhythm or a speed that moves all rates earns nothing.
    """
    usual, spikes = occupancy @ means, runs.counts.tocoo()
    expected = (weights @ means.astype(np.float32))[spikes.row, spikes.col]
    ratio = expected / (weights @ means.sum(axis=1))[spikes.row] / (usual / usual.sum())[spikes.col]
    gains = spikes.data * np.log2((1 - _STRAY) * ratio + _STRAY)
    return np.asarray(np.bincount(spikes.row, gains, len(weights)), float)


def _per_spike(gains: Floats, runs: Runs) -> Contrast:
    """Return the mean gain per spike, with its errors from blocks of the runs."""
    block = np.arange(len(gains)) * _N_BLOCKS // len(gains)
    counts: Floats = runs.counts.sum(axis=1)
    mean = float(gains.sum() / max(counts.sum(), 1))
    return Contrast(
        mean, {"runs": np.bincount(block, gains - mean * counts) / max(counts.sum(), 1)}
    )


def _log_likelihood(runs: Runs, means: Floats) -> Floats:
    return np.asarray(runs.counts @ np.log(means).T - means.sum(axis=1))


def _in_windows(runs: Runs, values: Floats) -> Floats:
    """Return each bin's row of values, plus those of its two neighbours."""
    follows, summed = runs.follows[1:, None], values.copy()
    summed[1:] += follows * values[:-1]
    summed[:-1] += follows * values[1:]
    return summed


def _likeliest_nodes(runs: Runs, means: Floats) -> Ints:
    """Return the node that the window around each bin decodes to, with a flat prior."""
    return np.asarray(_in_windows(runs, _log_likelihood(runs, means)).argmax(axis=1))


def _errors(decoded: Floats, runs: Runs) -> tuple[float, float]:
    """Return the median distance from the true position, and from the position at other times."""
    has_spikes = _in_windows(runs, runs.counts.sum(axis=1)[:, None])[:, 0] >= _FEWEST_DECODED
    if not (runs.position.shape[1] and has_spikes.any()):
        return np.nan, np.nan
    decoded, position = decoded[has_spikes], runs.position[has_spikes]
    shuffled = np.random.default_rng(0).permutation(position)
    own, chance = (
        np.median(np.linalg.norm(decoded - each, axis=1)) for each in (position, shuffled)
    )
    return float(own), float(chance)
