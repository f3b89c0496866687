"""The yardstick for a model on bins that it was not fitted to.

Both the fitted bins and the others are samples, and their bins are correlated. So even the true
kind of model is off by both their errors, which come from blocks of time.
"""

from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from spikeising._arrays import Floats
from spikeising.spikes.binned.blocks import block_edges
from spikeising.spikes.binned.states import States
from spikeising.stats.contrast import block_variance

_MOST_BLOCKS = 50
_N_FLIPS = 2000
_LEVEL = 0.99
# For the noise in the errors themselves, and in a model that was learnt and judged by sampling.
_MARGIN = 1.25


class Yardstick(NamedTuple):
    """The standard error of each of some probabilities, and the largest RMS z that chance gives."""

    error: Floats
    limit: float


def yardsticks(
    fitted: States,
    other: States,
    probabilities: Callable[[States], Mapping[str, Floats]],
    rng: np.random.Generator,
) -> dict[str, Yardstick]:
    """For the difference in each kind of `probabilities` between two sets of bins."""
    both = [_deviations(each, probabilities) for each in (fitted, other)]
    n_bins, found = np.array([fitted.n_bins, other.n_bins], float), {}
    for name in both[0]:
        means, deviations = zip(*(each[name] for each in both), strict=True)
        p = np.average(means, axis=0, weights=n_bins)
        variances = np.array([block_variance(each) for each in deviations])
        # A short stretch can miss rare events, so it varies at least as the pooled bins do.
        independent = np.maximum(p, 1 / n_bins.min()) * np.maximum(1 - p, 1 / n_bins.min())
        per_bin = np.maximum(n_bins**2 @ variances / n_bins.sum(), independent)
        error = np.sqrt(np.maximum(variances.sum(axis=0), per_bin * np.sum(1 / n_bins)))
        found[name] = Yardstick(error, _limit(np.vstack(deviations) / error, rng))
    return found


def _deviations(
    states: States, probabilities: Callable[[States], Mapping[str, Floats]]
) -> dict[str, tuple[Floats, Floats]]:
    """Each kind's means, and what each block adds to their errors."""
    edges, whole = block_edges(states, _MOST_BLOCKS), probabilities(states)
    found = {name: (p, np.empty((len(edges) - 1, len(p)), np.float32)) for name, p in whole.items()}
    for k, (first, last) in enumerate(pairwise(edges)):
        for name, p in probabilities(states.select_bins(slice(first, last))).items():
            found[name][1][k] = (p - whole[name]) * (last - first) / states.n_bins
    return dict(found)


def _limit(z_by_block: Floats, rng: np.random.Generator) -> float:
    """Probabilities move together, so their RMS z varies. Flipping blocks shows how far."""
    products = z_by_block @ z_by_block.T / max(z_by_block.shape[1], 1)
    np.fill_diagonal(products, 0)
    signs = rng.choice([-1.0, 1.0], (_N_FLIPS, len(products)))
    excess = np.quantile(np.sum(signs @ products * signs, axis=1), _LEVEL)
    return float(np.sqrt(_MARGIN * (1 + excess)))
