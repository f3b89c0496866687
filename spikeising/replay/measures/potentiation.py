"""The potentiation of couplings from one rest to the next (after Tavoni and others 2017)."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from spikeising._arrays import Bools, Floats, Ints, pair_positions
from spikeising.inference.result import Fit
from spikeising.models.pairs import Pairs
from spikeising.replay.design import LATER, ROLES, TASK
from spikeising.stats.relabelling import matched_groups, order_within

_RELIABLE_Z = 3.0
# A pair that lies nearer to zero would hardly ever be reliable in resampled data.
_REACHABLE_Z = 1.0
# With fewer, an assembly's members would often be exchanged only with each other.
_MATCHED_UNITS = 15
# Draws are made in batches, to save memory.
_N_BATCHES, _BATCH = 20, 25


class Potentiation(NamedTuple):
    """The sum of `terms`, its 95% interval, and its values under two null hypotheses."""

    terms: Floats
    interval: tuple[float, float]
    null: pd.DataFrame


class _Estimates(NamedTuple):
    """One epoch's couplings of some pairs, their standard errors, and the blocks' influences."""

    value: Floats
    error: Floats
    influence: Floats

    def among(self, is_kept: Bools) -> "_Estimates":
        return _Estimates(self.value[is_kept], self.error[is_kept], self.influence[:, is_kept])

    def noise(self, rng: np.random.Generator) -> Floats:
        """Return a batch of the couplings' errors, shape (n_draws, n_pairs), by a wild bootstrap.

        Each block's influence gets a random normal factor. A pair whose blocks show less than its
        standard error, because it has few coincidences, gets independent noise for the remainder.
        """
        of_blocks = rng.standard_normal((_BATCH, len(self.influence)), np.float32) @ self.influence
        remainder = np.sqrt((self.error**2 - np.sum(self.influence**2, axis=0)).clip(0))
        return np.asarray(of_blocks + remainder * rng.standard_normal(of_blocks.shape))

    def is_reliable(self, values: Floats, z: float = _RELIABLE_Z) -> Bools:
        return np.asarray(np.abs(values) > z * self.error)


def potentiation(fits: Mapping[str, Fit], pairs: Pairs, rng: np.random.Generator) -> Potentiation:
    """Return the potentiation Σ (J_post − J_pre) of the fits of three epochs.

    The sum is over the usable pairs whose couplings lie three standard errors from zero in the task
    and in post, and are larger in the task than in pre. That choice of pairs favours a positive sum
    even if nothing changes, so the sum must be compared with its null distributions:

    - ``unchanged``: both rests have the same couplings, and differ only by their noise.
    - ``relabelled``: the rests are as observed, but the task's couplings belong to other units of
      similar rates. A change of sleep depth, which moves all couplings, remains.

    The interval is the sum plus or minus Student's t times the sum's bootstrap standard deviation.
    """
    counts = pairs.listed(pairs.usable)
    epochs = pre, task, post = [
        _Estimates(fit.couplings, np.sqrt(fit.uncertainty.variance), fit.uncertainty.influence)
        for fit in (fits[role] for role in ROLES)
    ]
    is_in_task, is_in_post = (counts & each.is_reliable(each.value) for each in (task, post))
    terms = (post.value - pre.value) * (is_in_task & is_in_post & (task.value > pre.value))

    is_near = task.is_reliable(task.value, _REACHABLE_Z) & post.is_reliable(
        post.value, _REACHABLE_Z
    )
    near = [each.among(counts & is_near) for each in epochs]
    resampled = _in_batches(_resampled, near, rng)
    degrees = min(len(each.influence) for each in epochs) - 1
    half_width = float(stdtrit(degrees, 0.975) * resampled.std())

    firing = sum(np.log1p(fits[role].states.active_bins) for role in (TASK, LATER))
    alike = matched_groups(np.asarray(firing), np.zeros(len(pairs.unit_ids), int), _MATCHED_UNITS)
    templates = np.where(is_in_task, task.value, -np.inf)
    null = {
        "unchanged": _in_batches(_if_unchanged, [each.among(is_in_task) for each in epochs], rng),
        "relabelled": _if_relabelled(
            pre.value, templates, post.value, is_in_post, pairs, alike, rng
        ),
    }
    total = float(terms.sum())
    return Potentiation(terms, (total - half_width, total + half_width), pd.DataFrame(null))


def _in_batches(
    draw: Callable[..., Floats], epochs: Sequence[_Estimates], rng: np.random.Generator
) -> Floats:
    return np.concatenate([draw(*epochs, rng) for _ in range(_N_BATCHES)])


def _resampled(
    pre: _Estimates, task: _Estimates, post: _Estimates, rng: np.random.Generator
) -> Floats:
    before, during, after = (each.value + each.noise(rng) for each in (pre, task, post))
    is_counted = task.is_reliable(during) & post.is_reliable(after) & (during > before)
    return np.asarray(np.sum((after - before) * is_counted, axis=1))


def _if_unchanged(
    pre: _Estimates, task: _Estimates, post: _Estimates, rng: np.random.Generator
) -> Floats:
    """Return draws of the sum if each pair has one coupling in both rests: their weighted mean.

    Only the difference between the rests is drawn afresh, since that mean already holds the noise
    that they share.
    """
    variances = pre.error**2 + post.error**2
    of_pre = np.divide(pre.error**2, variances, out=np.ones(len(variances)), where=variances > 0)
    common, rise = pre.value + of_pre * (post.value - pre.value), post.noise(rng) - pre.noise(rng)
    before, after = common - of_pre * rise, common + (1 - of_pre) * rise
    return np.asarray(np.sum(rise * (post.is_reliable(after) & (task.value > before)), axis=1))


def _if_relabelled(
    pre: Floats,
    task: Floats,
    post: Floats,
    is_in_post: Bools,
    pairs: Pairs,
    alike: Ints,
    rng: np.random.Generator,
) -> Floats:
    """Return draws of the sum when units that are `alike` exchange their labels in the task.

    The `task` has −∞ for the pairs that cannot count.
    """
    (i, j), n = (units[is_in_post] for units in pairs.index), len(alike)
    before, rise = pre[is_in_post], (post - pre)[is_in_post]
    sums = np.empty(_N_BATCHES * _BATCH)
    for draw in range(len(sums)):
        order = order_within(alike, rng)
        sums[draw] = rise @ (task[pair_positions(order[i], order[j], n)] > before)
    return sums
