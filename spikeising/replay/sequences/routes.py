"""The bias of replay between routes. Only events that enter an arm count, so the stem does not."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spikeising._arrays import Floats
from spikeising.maps.routes import arm_units
from spikeising.replay.finding import reported_p_value
from spikeising.replay.prepare import Comparisons, Epoch
from spikeising.replay.sequences import share, single_events
from spikeising.replay.sequences.epochs import ScoredEpoch, evidence_for
from spikeising.replay.sequences.events import Event
from spikeising.replay.sequences.order import EpochOrder, path_weights, views_of
from spikeising.stats.contrast import Contrast
from spikeising.stats.evidence import Evidence, Guard

_COLUMNS = ["epoch", "a", "b", "bias", "low", "high", "p_value"]
_COLUMNS += ["share_a", "share_b", "n_a", "n_b"]
_FEWEST_UNITS = 4
# Below this weight, an event's arm makes no difference.
_NEGLIGIBLE = 0.005


class RouteShare(NamedTuple):
    """The share of an epoch's events that replay one route, and the sensitivity behind it.

    `noise` is the variance of the estimate, divided by the true share.
    """

    share: Contrast
    sensitivity: float
    noise: float


def route_shares(epoch: ScoredEpoch) -> dict[str, RouteShare]:
    """Return the share of each route whose arm has enough fields to show its replays.

    Each event adds its evidence of being a path to the arm that the path enters. The sensitivity S
    is the mean of that evidence for simulated replays of the route, and dividing by S allows for
    unequal numbers of fields and runs. Simulated replays overstate the sensitivity of an arm with
    few fields, so S is multiplied by (S / S_best)^`route_exponent`.
    """
    order, task_map, found = epoch.order, epoch.models.task_map, {}
    routes = np.flatnonzero(arm_units(task_map).sum(axis=1) >= _FEWEST_UNITS).tolist()
    if not routes:
        return {}
    real = _excess_by_arm(order, order.events, order.factors)
    planted = {k: _excess_by_arm(order, *share.planted(order, k))[:, k] for k in routes}
    best = max(each.mean() for each in planted.values())
    for route, own in planted.items():
        if own.mean() > share.LEAST_SENSITIVITY:
            exponent = epoch.models.parameters.route_exponent
            sensitivity = float(own.mean() * (own.mean() / best) ** exponent)
            estimate = order.mean(real[:, route]) * (len(real) / epoch.n_events / sensitivity)
            noise = float(np.mean(own**2) / own.mean() / sensitivity / epoch.n_events)
            found[task_map.tasks[route]] = RouteShare(estimate, sensitivity, noise)
    return found


def _excess_by_arm(order: EpochOrder, events: Sequence[Event], factors: Floats) -> Floats:
    """Return each event's evidence of a path on each arm, shape (n_events, n_routes).

    The evidence of the event's time-reversed copies is subtracted from the arms that those copies
    enter, so the mean is zero for cells that fire in no order.
    """
    models = order.models
    own, others = path_weights(factors[:, :1, 0], factors[:, 1:, 0], models.parameters.prior_odds)
    weights = np.column_stack([own.sum(axis=1), -others]) / others.shape[1]
    found = np.zeros((len(events), len(models.task_map.tasks) + 1))
    counted = np.flatnonzero(np.abs(weights).max(axis=1) > _NEGLIGIBLE)
    if len(counted):
        views = [view for k in counted.tolist() for view in views_of(models, events[k])]
        arms = single_events.arms(models, views, order.likelihoods).reshape(len(counted), -1)
        np.add.at(found, (counted[:, None], arms), weights[counted])
    return found[:, :-1]


Shares = Mapping[Epoch, Mapping[str, RouteShare]]


def biases(
    scored: Mapping[Epoch, ScoredEpoch], shares: Shares, events: pd.DataFrame
) -> pd.DataFrame:
    """Return a row for each epoch and each two routes that have a share in it."""
    paths = events[events["kind"] == "path"]
    rows = [row for epoch, own in shares.items() for row in _rows(scored[epoch], own, paths)]
    return pd.DataFrame(rows, columns=_COLUMNS)


def _rows(
    epoch: ScoredEpoch, shares: Mapping[str, RouteShare], paths: pd.DataFrame
) -> Iterator[list[Any]]:
    """Yield the bias of each two routes.

    The two routes' sensitivities S₁ and S₂ are estimates, and their errors matter more the more the
    sensitivities differ. The bias therefore gets the further standard error √(e² + ε² ln²(S₁ / S₂))
    times the mean of the two shares, where e is the `route_error` and ε the `sensitivity_error`.
    """
    routes, parameters = paths["route"][paths["epoch"] == epoch.name], epoch.models.parameters
    for a, b in combinations(shares, 2):
        first, second = shares[a], shares[b]
        bias, values = first.share - second.share, np.array([first.share.value, second.share.value])
        mismatch = parameters.sensitivity_error * np.log(first.sensitivity / second.sensitivity)
        added = np.hypot(parameters.route_error, mismatch) * max(values.mean(), 0)
        # An arm without any clear replay looks steadier than it is.
        variance = max(bias.standard_error**2, (first.noise + second.noise) * values.mean())
        bias = bias.with_error_of_at_least(float(np.sqrt(variance + added**2)))
        yield [
            *(epoch.name, a, b, float(np.clip(bias.value, -1, 1))),
            *share.widened(*bias.interval, epoch.scale_error),
            *(bias.two_sided_p_value, *values.clip(-1, 1)),
            *(int((routes == route).sum()) for route in (a, b)),
        ]


def route_effects(
    compared: Comparisons, scored: Mapping[Epoch, ScoredEpoch], shares: Shares
) -> pd.DataFrame:
    """Return what a cohort pools of each route: its effect, with the whole map's guards."""
    baseline, by_route = compared.baseline, dict[str, list[Evidence]]()

    @cache
    def guards_of(rest: Epoch) -> Mapping[str, Guard]:
        return evidence_for(scored[baseline] if baseline else None, scored[rest]).guards

    for task, rest in compared.pairs:
        if all(task.name in shares[each] for each in filter(None, (baseline, rest))):
            before = shares[baseline][task.name].share if baseline else Contrast(0.0, {})
            after = shares[rest][task.name].share
            by_route.setdefault(task.name, []).append(
                Evidence(before, after, after - before, guards_of(rest))
            )
    rows = {route: _row(Evidence.mean(each)) for route, each in by_route.items()}
    return pd.DataFrame.from_dict(rows, "index").rename_axis("route")


def _row(evidence: Evidence) -> dict[str, float]:
    effect = evidence.effect
    return {
        "before": evidence.before.value,
        "effect": effect.value,
        **dict(zip(("low", "high"), effect.interval, strict=True)),
        "standard_error": effect.standard_error,
        "degrees_of_freedom": effect.degrees_of_freedom,
        "p_value": reported_p_value(evidence.p_values["effect"], evidence.p_value),
        **evidence.guard_scores,
    }
