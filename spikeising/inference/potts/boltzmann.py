"""Maximum likelihood for a Potts model, by sampling. It follows `spikeising.Boltzmann`."""

from typing import Any

import numpy as np
from scipy.special import softmax

from spikeising._arrays import Floats
from spikeising._compute import progress_bar
from spikeising.inference.ising.boltzmann.ensemble import resample
from spikeising.inference.ising.boltzmann.fresh_chains import (
    N_CHAINS,
    SamplingError,
    root_mean_square,
    z_scores,
)
from spikeising.inference.method import Estimate
from spikeising.inference.potts.encoding import Indicators, between_units, with_own_blocks
from spikeising.inference.potts.pseudolikelihood import prior_precision
from spikeising.models.potts import PottsModel
from spikeising.models.potts_sampling import sweep

_FIRST_CHAINS = 3000
_FIRST_STEPS = 150
_FIRST_RATE = 0.05
_LARGEST_CHANGE = 0.2
_SHRINKAGE = 0.1
_CLEAR_PASS = 0.65
_NOTHING_TO_LEARN = 0.4
_SAMPLES_PER_BIN = 20


def estimate(
    data: Indicators, start: PottsModel, l2: float, max_rounds: int, rng: np.random.Generator
) -> Estimate:
    """Learn in rounds of growing effort, until fresh chains match the data."""
    learner, model = _Learner(data, l2, rng), start.to_gauge("reference", data.usual)
    with progress_bar("Boltzmann learning", None, "step") as bar:
        for effort in range(max_rounds):
            model = learner.learn(model, 2 ** (effort / 2), bar)
            sampled = _fresh_frequencies(model, data, rng)
            error = learner.error(sampled)
            pull = learner.prior_pull(model.matrix)
            at_optimum = learner.error(sampled + pull).worst < _NOTHING_TO_LEARN
            if error.worst <= _CLEAR_PASS or at_optimum:
                break
    return error.judged(model, effort + 1, at_optimum, "Raise max_rounds.")


class _Learner:
    """Stochastic gradient ascent, in the gauge that zeroes each unit's usual state."""

    def __init__(self, data: Indicators, l2: float, rng: np.random.Generator) -> None:
        n, q = data.n, data.q
        self._data, self._rng, self._target = data, rng, data.smoothed_frequencies
        self._precision = prior_precision(l2, q) / data.total
        self._is_free = np.arange(n * q) % q != np.repeat(data.usual, q)
        self._free_pairs = between_units(n, q) & np.outer(self._is_free, self._is_free)

        self._means = p = np.diag(self._target)
        covariance = self._target - np.outer(p, p)
        spread = np.sqrt(np.diag(covariance))
        free = np.ix_(self._is_free, self._is_free)
        correlation = (1 - _SHRINKAGE) * (covariance / np.outer(spread, spread))[free]
        np.fill_diagonal(correlation, 1)
        self._whitening = np.zeros_like(covariance)
        self._whitening[free] = np.linalg.inv(correlation)
        self._field_steps = self._whitening / np.outer(spread, spread)
        # The variance of (x − p)(x' − p'), from the data's own coincidences.
        variance = np.outer(spread, spread) ** 2 + np.outer(1 - 2 * p, 1 - 2 * p) * covariance
        least = np.outer(spread, spread) ** 2 + max(self._precision, 1 / data.total)
        self._scale = np.maximum(variance + self._precision, least) ** -0.5 * self._free_pairs

        self._x, self._weights = data.x, data.weights / data.total
        self._split(_FIRST_CHAINS)

    def learn(self, model: PottsModel, growth: float, bar: Any) -> PottsModel:
        """One round. Returns the mean of its later iterates."""
        n_steps, rate = round(_FIRST_STEPS * growth), _FIRST_RATE / np.sqrt(growth)
        h, W = model.h.copy(), model.matrix.copy()
        h_sum, W_sum, n_burn_in = np.zeros_like(h), np.zeros_like(W), n_steps // 3
        for step in range(n_steps):
            sweep(self._x, h, W, 2, self._rng)
            mismatch = rate * (self._target - self._expected(h, W) - self.prior_pull(W))
            self._split(round(_FIRST_CHAINS * growth))
            singles = np.diag(mismatch)
            explained = np.outer(singles, self._means)
            scaled = (mismatch - explained - explained.T) * self._scale
            W_step = self._whitening @ scaled @ self._whitening * self._scale
            W_step = np.clip((W_step + W_step.T) / 2, -_LARGEST_CHANGE, _LARGEST_CHANGE)
            h_step = np.clip(self._field_steps @ singles, -_LARGEST_CHANGE, _LARGEST_CHANGE)
            h, W = h + (h_step - W_step @ self._means).reshape(h.shape), W + W_step
            if step >= n_burn_in:
                h_sum += h
                W_sum += W
            bar.update()
        n_averaged = n_steps - n_burn_in
        return PottsModel.from_matrix(h_sum / n_averaged, W_sum / n_averaged, None)

    def prior_pull(self, W: Floats) -> Floats:
        """The prior's slope per bin, which is in proportion to the couplings at zero sum."""
        blocks = W.reshape(2 * (self._data.n, self._data.q))
        blocks = blocks - blocks.mean(axis=1, keepdims=True)
        blocks = blocks - blocks.mean(axis=3, keepdims=True)
        return np.asarray(self._precision * blocks.reshape(W.shape))

    def error(self, frequencies: Floats) -> SamplingError:
        """RMS z of the one- and two-site frequencies that are free."""
        z = z_scores(frequencies, self._target, round(self._data.total))
        return SamplingError(
            root_mean_square(np.diag(z)[self._is_free]), root_mean_square(z[self._free_pairs])
        )

    def _expected(self, h: Floats, W: Floats) -> Floats:
        """Frequencies from each chain's conditional probabilities, which are far less noisy."""
        chains = Indicators(self._x, self._data.q, self._weights)
        p = softmax(chains.times(W).reshape(-1, *h.shape) + h, axis=2).reshape(len(self._x), -1)
        pairs = chains.sums(p * self._weights[:, None])
        return with_own_blocks((pairs + pairs.T) / 2, self._weights @ p, self._data.q)

    def _split(self, n_chains: int) -> None:
        activity = np.count_nonzero(self._x != self._data.usual, axis=1)
        kept, self._weights = resample(activity, self._weights, n_chains, self._rng)
        self._x = self._x[kept]


def _fresh_frequencies(model: PottsModel, data: Indicators, rng: np.random.Generator) -> Floats:
    """From chains that start half at rest and half at bins of the data, to find any second mode."""
    x, W = data.x[rng.choice(len(data.x), N_CHAINS, p=data.weights / data.total)], model.matrix
    x[: N_CHAINS // 2] = data.usual
    sweep(x, model.h, W, 500, rng)
    draws = np.empty((50, *x.shape), np.uint8)
    n_batches = max(2, int(np.ceil(_SAMPLES_PER_BIN * data.total / N_CHAINS / len(draws))))
    total = np.zeros_like(W)
    for _ in range(n_batches):
        for draw in draws:
            sweep(x, model.h, W, 5, rng)
            draw[:] = x
        total += Indicators(draws.reshape(-1, data.n), data.q).frequencies
    return total / n_batches
