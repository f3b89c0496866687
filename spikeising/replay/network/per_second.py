"""How much of a task's pattern a rest has per second, whatever its bursts do."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from spikeising._arrays import Floats
from spikeising.replay.network.selection import Selection
from spikeising.replay.pairwise.covariances import Blocks
from spikeising.replay.pairwise.pair_list import padded
from spikeising.replay.prepare import Epoch
from spikeising.spikes.binned.states import States
from spikeising.stats.contrast import Contrast


def amounts_per_second(
    selection: Selection, pattern: Floats, epochs: Sequence[Epoch]
) -> list[Contrast]:
    """Return the amount of a task's pattern in some epochs, Σ C_ij J_ij / (s_i s_j).

    J is the matrix of the `pattern`, s the units' standard deviations at rest, and C a pair's
    coincidences per second beyond chance, in the narrowest bins.
    """
    units, rests = selection.recording.unit_ids, selection.compared.rests
    at_rest = [rest.states.select(units) for rest in rests]
    firing = np.mean([each.active_bins / each.n_bins for each in at_rest], axis=0)
    spread = np.sqrt(padded(firing * (1 - firing), selection.parameters.added_variance))
    weights = pattern / np.outer(spread, spread)
    return [_amount(epoch.states.select(units), epoch, weights) for epoch in epochs]


def relative_to_task(
    selection: Selection, pattern: Floats, task: Epoch, rests: Sequence[Epoch]
) -> list[Contrast]:
    """Return each rest's amount per second as a fraction of the task's own.

    The pattern was estimated from the task, whose noise therefore raises the task's amount. Without
    noise the pattern would have a norm of 1, so that amount is divided by the squared norm.
    """
    in_task, *at_rest = amounts_per_second(selection, pattern, [task, *rests])
    squared_norm = float(np.sum(pattern[selection.pairs] ** 2))
    scale = squared_norm / in_task.value if in_task.value > 0 else np.nan
    return [amount * scale for amount in at_rest]


def _amount(states: States, epoch: Epoch, weights: Floats) -> Contrast:
    """Return Σ w C, with chance taken from each block's own rates."""
    assert states.bin_times is not None
    assert states.bin_width is not None
    blocks, by_block = Blocks.of(epoch.states), []
    for first, last in pairwise(blocks.edges(states.bin_times)):
        both = states.select_bins(slice(first, last)).coincidences() / (last - first)
        firing = np.diag(both)
        by_block.append((np.vdot(weights, both) - firing @ weights @ firing) / states.bin_width)
    mean = float(blocks.fractions @ by_block)
    return Contrast(mean, {epoch.name: (np.array(by_block) - mean) * blocks.fractions})
