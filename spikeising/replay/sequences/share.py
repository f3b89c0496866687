"""From an epoch's excess order to the share of its events that are replays.

Most replays are too faint to be recognised one by one. So replays are drawn from the map and
scored like the real events. Their mean excess order is the sensitivity, and

    share = mean excess order of the real events / sensitivity.
"""

import numpy as np
from scipy.special import expit

from spikeising._arrays import Floats
from spikeising.replay.sequences.events import Event
from spikeising.replay.sequences.order import (
    FIXED_SEED,
    EpochOrder,
    excess_over_reversed,
    factors_of_views,
    views_of,
)
from spikeising.replay.sequences.planting import planted_replays

# The prior of the power of an event's size with which its odds of being a replay grow.
_USUAL_POWER, _POWER_SD = 2.0, 1.5
# A smaller one is mostly noise of the planted replays.
LEAST_SENSITIVITY = 0.01


def sensitivity(order: EpochOrder) -> float:
    """Return the mean excess order of planted replays: 1 if each is obvious, 0 if none shows."""
    found = excess_over_reversed(planted(order)[1], order.models.parameters.prior_odds).mean()
    return max(float(found), LEAST_SENSITIVITY)


def planted(order: EpochOrder, route: int | None = None) -> tuple[list[Event], Floats]:
    """Return replays of one route or of any, like an epoch's events, and their Bayes factors."""
    models, rng = order.models, np.random.default_rng(FIXED_SEED)
    n = models.parameters.n_planted
    chosen = np.cumsum(_chances_of_replay(order)).searchsorted((np.arange(n) + 0.5) / n)
    times = [order.events[k].times for k in rng.permutation(chosen)]
    replays = planted_replays(models, route, order.participation, times, rng)
    views = [views_of(models, each) for each in replays]
    return replays, factors_of_views(models, views, order.likelihoods)


def widened(low: float, high: float, factor: float) -> tuple[float, float]:
    """Return an interval of shares that allows for a scale that is off by a factor either way.

    Each end keeps its sign, so the interval still agrees with the p-value.
    """
    low, high = min(low * factor, low / factor), max(high * factor, high / factor)
    return float(np.clip(low, -1, 1)), float(np.clip(high, -1, 1))


def _chances_of_replay(order: EpochOrder) -> Floats:
    """Return each event's chance to be a replay, by its size alone, scaled to sum to 1.

    Replays tend to be the larger events, in which order shows more clearly. The odds are taken to
    be a · size^b, with a and b from the likelihood of the events' Bayes factors B,

        Π (1 − π + π B),    π = odds / (1 + odds).
    """
    sizes, index = np.unique([len(each.cells) for each in order.events], return_inverse=True)
    log_size = np.log(sizes) - np.log(sizes)[index].mean()
    factors = np.exp(order.log_bayes_factors.clip(max=50))
    powers, log_odds = np.linspace(0, 6, 13), np.linspace(-5, 1, 13)
    chances = expit(log_odds[:, None, None] + powers[:, None] * log_size)
    fit = np.array([np.log1p(each[:, index] * (factors - 1)).sum(axis=1) for each in chances])
    fit -= ((powers - _USUAL_POWER) / _POWER_SD) ** 2 / 2
    mean = np.tensordot(np.exp(fit - fit.max()), chances, 2)[index]
    return np.asarray(mean / mean.sum())
