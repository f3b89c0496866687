"""Explained variance (after Kudrimoti and others 1999), with an interval."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from spikeising._arrays import Floats
from spikeising._compute import serial_blas
from spikeising._display import Summarised
from spikeising.models.pairs import Pairs
from spikeising.replay.assemblies.parameters import AssemblyParameters
from spikeising.replay.assemblies.units import usable_units
from spikeising.replay.design import ROLES, ReplayDesign
from spikeising.replay.ica import count_products
from spikeising.replay.prepare import Prepared, spike_counts
from spikeising.spikes.binned.binning import count_spikes
from spikeising.spikes.binned.blocks import BLOCK_SECONDS
from spikeising.spikes.binned.states import States
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording, require_recording
from spikeising.spikes.sorting.masking import DEFAULT_MASK_DISTANCE, PairMask
from spikeising.spikes.times import bin_width_in_seconds
from spikeising.stats.contrast import Contrast

DEFAULT_WINDOW = 0.1
_N_BLOCKS = (10, 30)
_FEWEST_PAIRS = 4


@dataclass(frozen=True, eq=False)
class ExplainedVariance(Summarised):
    """Explained variance (Kudrimoti et al. 1999), from `explained_variance`.

    It is a description and not a test: even without replay, it often exceeds its reverse.

    Attributes
    ----------
    value, reverse : float
        The squared partial correlation of the pairs' correlations in task and post, given pre;
        and the same with the rests swapped.
    interval, reverse_interval : (float, float)
        Their 95% intervals, for a recording of this length. Noise lowers both values.
    """

    value: float
    interval: tuple[float, float]
    reverse: float
    reverse_interval: tuple[float, float]

    def __str__(self) -> str:
        (low, high), (reverse_low, reverse_high) = self.interval, self.reverse_interval
        return (
            f"Explained variance {self.value:.1%} (95% interval {low:.1%} to {high:.1%}), reversed "
            f"{self.reverse:.1%} ({reverse_low:.1%} to {reverse_high:.1%})."
        )

    def __repr__(self) -> str:
        return f"<ExplainedVariance: {self.value:.1%}, reversed {self.reverse:.1%}>"


def explained_variance(
    recording: Recording,
    pre: str | Intervals = "pre",
    task: str | Intervals = "task",
    post: str | Intervals = "post",
    *,
    window: Any = DEFAULT_WINDOW,
    min_spikes: int = AssemblyParameters.min_spikes,
    mask_electrodes: bool = True,
    mask_distance: float = DEFAULT_MASK_DISTANCE,
) -> ExplainedVariance:
    """Measure how well the task explains the later pairwise correlations, given the earlier ones.

    `window` is the bin width of the spike counts. The other arguments are those of `detect_replay`,
    and choose the same pairs, of the units with `min_spikes` in every epoch.

    Examples
    --------
    >>> import spikeising as si
    >>> found = explained_variance(si.read("data"))
    >>> found.interval[0] > found.reverse_interval[1]
    True
    """
    require_recording(recording)
    design = ReplayDesign.of(
        pre,
        task,
        post,
        min_spikes=min_spikes,
        mask_electrodes=mask_electrodes,
        mask_distance=mask_distance,
    )
    units = usable_units(Prepared(recording, design), min_spikes, AssemblyParameters.min_units)
    return explained_variance_of(units.recording, units.states, units.mask, min_spikes, window)


def explained_variance_of(
    recording: Recording, states: Mapping[str, States], mask: PairMask, min_spikes: int, window: Any
) -> ExplainedVariance:
    """Return the `explained_variance`, with errors from leaving out one block after another."""
    # A unit that hardly fires in an epoch has no correlations there.
    is_sparse = np.min([spike_counts(each) for each in states.values()], axis=0) < min_spikes
    pairs = Pairs(mask.unit_ids).without(mask.masked | is_sparse | is_sparse[:, None])
    epochs = {role: each.binning.intervals for role, each in states.items() if each.binning}
    if np.count_nonzero(pairs.listed(pairs.usable)) < _FEWEST_PAIRS:
        return ExplainedVariance(np.nan, (np.nan, np.nan), np.nan, (np.nan, np.nan))
    width = bin_width_in_seconds(window)
    with serial_blas():
        found = {
            role: _correlations(count_spikes(recording, window, epochs[role])[0], width, pairs)
            for role in ROLES
        }
        whole = {role: next(rows) for role, rows in found.items()}
        influence = {}
        for role, rows in found.items():
            without = np.array([_partial_correlations(whole | {role: row}) for row in rows])
            influence[role] = (without.mean(axis=0) - without) * (1 - 1 / len(without))
        forward, reverse = (
            Contrast(value, {role: each[:, k] for role, each in influence.items()})
            for k, value in enumerate(_partial_correlations(whole))
        )
    return ExplainedVariance(*_squared(forward), *_squared(reverse))


def _correlations(counts: Any, width: float, pairs: Pairs) -> Iterator[Floats]:
    """Yield the pairs' correlations, standardised: of the whole epoch, then without each block."""
    n_bins = counts.shape[0]
    n_blocks = min(int(np.clip(round(n_bins * width / BLOCK_SECONDS), *_N_BLOCKS)), n_bins)
    products, sums = count_products(counts), counts.sum(axis=0, dtype=float)
    for first, last in [(0, 0), *pairwise(np.arange(n_blocks + 1) * n_bins // n_blocks)]:
        block, n_kept = counts[first:last], n_bins - (last - first)
        mean = (sums - block.sum(axis=0)) / n_kept
        covariance = (products - count_products(block)) / n_kept - np.outer(mean, mean)
        spread = np.sqrt(np.where(np.diag(covariance) > 1e-12, np.diag(covariance), np.inf))
        r = pairs.counted(covariance / np.outer(spread, spread))
        yield (r - r.mean()) / max(r.std() * np.sqrt(len(r)), 1e-300)


def _partial_correlations(vectors: Mapping[str, Floats]) -> tuple[float, float]:
    """Return the partial correlation of the task with each rest, given the other rest.

    r_ta·b = (r_ta − r_tb r_ab) / √((1 − r_tb²)(1 − r_ab²))
    """
    pre, task, post = (vectors[role] for role in ROLES)
    before, after, rests = float(task @ pre), float(task @ post), float(pre @ post)

    def partial(own: float, given: float) -> float:
        return float((own - given * rests) / np.sqrt((1 - given**2) * (1 - rests**2)))

    return partial(after, before), partial(before, after)


def _squared(correlation: Contrast) -> tuple[float, tuple[float, float]]:
    low, high = np.clip(correlation.interval, -1, 1).tolist()
    least = 0.0 if low < 0 < high else min(low**2, high**2)
    return correlation.value**2, (least, max(low**2, high**2))
