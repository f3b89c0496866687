"""Persistent chains with weights, which resolve a model's rare bursts of activity."""

import numpy as np

from spikeising._arrays import Floats, Ints
from spikeising._compute import kernel
from spikeising.inference.logistic import conditionals
from spikeising.models.sampling import Chains
from spikeising.spikes.binned.patterns import Patterns
from spikeising.spikes.binned.states import States

_NEGLIGIBLE = 1e-12


class WeightedEnsemble:
    """Chains that are split where the model rarely goes, and pruned where it usually is.

    A pairwise model of real spikes tends to have a second mode in which half the units fire.
    Plain chains find it too seldom to keep it in check, and then stay there. Here every number
    of active units keeps some chains, with weights that preserve the averages (the weighted
    ensemble of Huber and Kim 1996), so flow towards that mode shows while it is still tiny.
    """

    def __init__(self, states: States, n_chains: int, rng: np.random.Generator) -> None:
        self._rng = rng
        uniform = np.full(states.n_bins, 1 / states.n_bins)
        bins, self._weights = resample(states.n_active, uniform, n_chains, rng)
        self._chains = Chains(states.matrix[bins].astype(np.uint8).toarray(), rng)

    def draw(
        self, h: Floats, J: Floats, n_sweeps: int, n_chains: int, V: Floats | None = None
    ) -> Patterns:
        """Advance the chains, and return their states with weights that add up to 1."""
        x = self._chains.draw(h, J, 1, n_sweeps, V)
        drawn = Patterns(x.indptr.astype(np.int64), x.indices, self._weights)
        kept, self._weights = resample(np.diff(x.indptr), self._weights, n_chains, self._rng)
        self._chains = self._chains.copies(kept, self._rng)
        return drawn

    def step(self, h: Floats, J: Floats, n_sweeps: int, n_chains: int) -> Floats:
        """Advance the chains, and return their estimate of the co-firing probabilities."""
        return _conditional_cofiring(self.draw(h, J, n_sweeps, n_chains), h, J)


def _conditional_cofiring(patterns: Patterns, h: Floats, J: Floats) -> Floats:
    """Average x_j P(x_i = 1 | the rest), which has the mean of x_i x_j and far less noise."""
    sums = conditionals.expected(patterns, np.vstack([J, h]), np.float32)
    cofiring = (sums[:-1] + sums[:-1].T) / 2
    np.fill_diagonal(cofiring, sums[-1])
    return np.asarray(cofiring)


def resample(
    n_active: Ints, weights: Floats, n_chains: int, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """Which states the next chains copy, and their weights."""
    mass = np.bincount(n_active, weights)
    # Flatter than the mass, and leaning towards busy states since they hold more pairs.
    fraction = (mass > _NEGLIGIBLE) * mass**0.3 * np.sqrt(1 + np.arange(len(mass)))
    order = np.argsort(n_active.astype(np.uint16), kind="stable")
    per_weight = n_chains * fraction / fraction.sum() / np.maximum(mass, _NEGLIGIBLE)
    kept = _comb(order, weights * per_weight[n_active], n_chains, rng.random())
    levels = n_active[kept]
    new_weights = (mass / np.bincount(levels, minlength=len(mass)).clip(1))[levels]
    return kept, new_weights / new_weights.sum()


@kernel
def _comb(order: Ints, lengths: Floats, n_teeth: int, offset: float) -> Ints:
    """The state under each tooth of a comb, if they lie end to end in this order."""
    first_states, end = np.zeros(n_teeth + 1, np.int64), 0.0
    for place in range(len(order) - 1):
        end += lengths[order[place]]
        first_states[min(int(np.ceil(end - offset)), n_teeth)] = place + 1
    kept, reached = np.empty(n_teeth, np.int64), 0
    for tooth in range(n_teeth):
        reached = max(reached, first_states[tooth])
        kept[tooth] = order[reached]
    return kept
