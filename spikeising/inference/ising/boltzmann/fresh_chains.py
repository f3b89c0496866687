"""Judging a model by sampling it afresh."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spikeising._arrays import Floats, upper_pairs
from spikeising.inference.method import Estimate
from spikeising.models.base import Model
from spikeising.models.energy import EnergyModel
from spikeising.models.sampling import Chains
from spikeising.spikes.binned.states import States

N_CHAINS = 1000
_MIN_SAMPLES = 200_000
_BURN_IN = 500
_THIN = 5
_FEWEST_BINS_FOR_Z = 20
_DRAWS_PER_BATCH = 100


class SamplingError(NamedTuple):
    """RMS z of a model's firing and co-firing probabilities, and of P(K) if that is fitted."""

    rates: float
    pairs: float
    activity: float | None = None

    @classmethod
    def between(
        cls, model: Floats, data: Floats, n_bins: int, activity: float | None = None
    ) -> "SamplingError":
        """Compare two co-firing matrices."""
        z = z_scores(model, data, n_bins)
        return cls(root_mean_square(np.diag(z)), root_mean_square(upper_pairs(z)), activity)

    @property
    def worst(self) -> float:
        """The largest of them."""
        return max(self.rates, self.pairs, self.activity or 0.0)

    def judged(self, model: Model, n_rounds: int, at_optimum: bool, remedy: str) -> Estimate:
        """The estimate of a model with these errors. `at_optimum` means that it cannot improve."""
        measured = {name: z for name, z in self._asdict().items() if z is not None}
        figures = ", ".join(f"{z:.2f} for {name}" for name, z in measured.items())
        message = (
            f"The model is not within sampling error of the data: RMS z is {figures}, and each "
            "should be at most 1. "
            + ("The prior holds it there: lower l2." if at_optimum else remedy)
        )
        details = {"rounds": n_rounds} | {f"rms_z_{name}": z for name, z in measured.items()}
        return Estimate(model, message if self.worst > 1 else None, details)


def activity_error(model: Floats, states: States) -> float:
    """RMS z of P(K), over the K that the data or the model have in enough bins for a z-score."""
    data = np.bincount(states.n_active, minlength=len(model)) / states.n_bins
    is_common = np.maximum(data, model) * states.n_bins >= _FEWEST_BINS_FOR_Z
    return root_mean_square(z_scores(model, data, states.n_bins)[is_common])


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

    Row r of a batch comes from chain ``r % N_CHAINS``. The first half of the chains start from
    silence and the rest from bins of the data, so that both find any second mode.
    """
    start = np.zeros((N_CHAINS, states.n_units), np.uint8)
    start[N_CHAINS // 2 :] = states.matrix[
        rng.integers(states.n_bins, size=N_CHAINS // 2)
    ].toarray()
    chains = Chains(start, rng)
    chains.advance(model.h, model.J, _BURN_IN, model.V)
    n_samples = max(samples_per_bin * states.n_bins, _MIN_SAMPLES)
    for _ in range(0, n_samples, N_CHAINS * _DRAWS_PER_BATCH):
        yield States(
            chains.draw(model.h, model.J, _DRAWS_PER_BATCH, _THIN, model.V), states.unit_ids
        )


def sampled_statistics(
    model: EnergyModel, states: States, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """The model's co-firing probabilities and its P(K), from `fresh_draws`."""
    together, activity = np.zeros(model.J.shape), np.zeros(model.n_units + 1)
    for batch in fresh_draws(model, states, rng):
        together += batch.coincidences()
        activity += np.bincount(batch.n_active, minlength=len(activity))
    return together / activity.sum(), activity / activity.sum()
