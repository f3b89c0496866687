"""Judging a model by sampling it afresh."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spikeising._arrays import Floats, upper_pairs
from spikeising.inference.method import Estimate
from spikeising.models.base import Model
from spikeising.models.ising import IsingModel
from spikeising.models.sampling import Chains
from spikeising.spikes.binned.states import States

N_CHAINS = 1000
_MIN_SAMPLES = 200_000
_BURN_IN = 500
_THIN = 5
_DRAWS_PER_BATCH = 100


class SamplingError(NamedTuple):
    """RMS of the z-scores of a model's firing and co-firing probabilities."""

    rates: float
    pairs: float

    @classmethod
    def between(cls, model: Floats, data: Floats, n_bins: int) -> "SamplingError":
        """Compare two co-firing matrices."""
        z = z_scores(model, data, n_bins)
        return cls(root_mean_square(np.diag(z)), root_mean_square(upper_pairs(z)))

    def judged(self, model: Model, n_rounds: int, at_optimum: bool, remedy: str) -> Estimate:
        """The estimate of a model with these errors. `at_optimum` means that it cannot improve."""
        message = (
            f"The model is not within sampling error of the data: RMS z is {self.rates:.2f} for "
            f"rates and {self.pairs:.2f} for pairs, and both should be at most 1. "
            + ("The prior holds it there: lower l2." if at_optimum else remedy)
        )
        details = {"rounds": n_rounds, "rms_z_rates": self.rates, "rms_z_pairs": self.pairs}
        return Estimate(model, message if max(self) > 1 else None, details)


def root_mean_square(values: Floats) -> float:
    """RMS, or 0 of no values."""
    return float(np.sqrt(np.sum(values**2) / max(values.size, 1)))


def z_scores(model: Floats, data: Floats, n_bins: int) -> Floats:
    """Model minus data probabilities, in standard errors of the data."""
    variance = np.maximum(data, 1 / n_bins) * np.maximum(1 - data, 1 / n_bins) / n_bins
    return np.asarray((model - data) / np.sqrt(variance))


def fresh_draws(
    model: IsingModel, states: States, rng: np.random.Generator, samples_per_bin: int = 20
) -> Iterator[States]:
    """Equal batches of samples, at least `samples_per_bin` for each bin of the data.

    Row r of a batch comes from chain ``r % N_CHAINS``. The first half of the chains start from
    silence and the rest from bins of the data, so that both find any second mode.
    """
    start = np.zeros((N_CHAINS, states.n_units), np.uint8)
    start[N_CHAINS // 2 :] = states.matrix[
        rng.integers(states.n_bins, size=N_CHAINS // 2)
    ].toarray()
    chains = Chains(start, rng)
    chains.advance(model.h, model.J, _BURN_IN)
    n_samples = max(samples_per_bin * states.n_bins, _MIN_SAMPLES)
    for _ in range(0, n_samples, N_CHAINS * _DRAWS_PER_BATCH):
        yield States(chains.draw(model.h, model.J, _DRAWS_PER_BATCH, _THIN), states.unit_ids)


def sampled_cofiring(model: IsingModel, states: States, rng: np.random.Generator) -> Floats:
    """The model's co-firing probabilities, from `fresh_draws`."""
    total, n_samples = np.zeros(model.J.shape), 0
    for batch in fresh_draws(model, states, rng):
        total += batch.coincidences()
        n_samples += batch.n_bins
    return total / n_samples
