"""Judging a model by sampling it afresh."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spikeising._arrays import Floats
from spikeising.inference.method import Estimate
from spikeising.models.base import Model
from spikeising.models.energy import EnergyModel
from spikeising.models.sampling import Chains
from spikeising.spikes.binned.states import States

N_CHAINS = 1000
_MIN_SAMPLES = 200_000
_BURN_IN = 500
_THIN = 5
_DRAWS_PER_BATCH = 100


class SamplingError(NamedTuple):
    """RMS z of a model's firing and co-firing probabilities, and of P(K) if that is fitted.

    `bound` is the most that any could be, given the noise of the chains, if that is known.
    """

    rates: float
    pairs: float
    activity: float | None = None
    bound: float = 0.0

    @property
    def is_within(self) -> bool:
        """Whether the model is within the sampling error of its data."""
        return max(self.worst, self.bound) <= 1

    @property
    def worst(self) -> float:
        """The largest of them."""
        return max(self.rates, self.pairs, self.activity or 0.0)

    def judged(self, model: Model, n_rounds: int, at_optimum: bool, remedy: str) -> Estimate:
        """The estimate of a model with these errors. `at_optimum` means that it cannot improve."""
        kinds = {"rates": self.rates, "pairs": self.pairs, "activity": self.activity}
        measured = {name: z for name, z in kinds.items() if z is not None}
        figures = ", ".join(f"{z:.2f} for {name}" for name, z in measured.items())
        finding, doubt = "is not", ""
        if self.worst <= 1:
            finding, doubt = "may not be", f", or up to {self.bound:.2f} given the chains' noise"
        message = (
            f"The model {finding} within sampling error of the data: RMS z is {figures}{doubt}, "
            "and each should be at most 1. "
            + ("The prior keeps the model from fitting better: lower l2." if at_optimum else remedy)
        )
        details = {"rounds": n_rounds} | {f"rms_z_{name}": z for name, z in measured.items()}
        return Estimate(model, None if self.is_within else message, details)


def root_mean_square(values: Floats) -> float:
    """RMS, or 0 of no values."""
    return float(np.sqrt(np.sum(values**2) / max(values.size, 1)))


def z_scores(model: Floats, data: Floats, n_bins: int) -> Floats:
    """Model minus data probabilities, in standard errors of the data."""
    variance = np.maximum(data, 1 / n_bins) * np.maximum(1 - data, 1 / n_bins) / n_bins
    return np.asarray((model - data) / np.sqrt(variance))


def fresh_draws(
    model: EnergyModel, states: States, rng: np.random.Generator, samples_per_bin: int = 20
) -> Iterator[States]:
    """Equal batches of samples, at least `samples_per_bin` for each bin of the data.

    Row r of a batch comes from chain ``r % N_CHAINS`` of the `burnt_in_chains`.
    """
    chains = burnt_in_chains(model, states, N_CHAINS, rng)
    n_samples = max(samples_per_bin * states.n_bins, _MIN_SAMPLES)
    for _ in range(0, n_samples, N_CHAINS * _DRAWS_PER_BATCH):
        yield States(
            chains.draw(model.h, model.J, _DRAWS_PER_BATCH, _THIN, model.V), states.unit_ids
        )


def burnt_in_chains(
    model: EnergyModel, states: States, n_chains: int, rng: np.random.Generator
) -> Chains:
    """The first half start from silence and the rest from bins of the data, so that both find any
    second mode."""
    start = np.zeros((n_chains, states.n_units), np.uint8)
    start[n_chains // 2 :] = states.matrix[
        rng.integers(states.n_bins, size=n_chains // 2)
    ].toarray()
    chains = Chains(start, rng)
    chains.advance(model.h, model.J, _BURN_IN, model.V)
    return chains
