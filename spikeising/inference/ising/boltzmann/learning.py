"""Boltzmann learning: maximum likelihood by sampling."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from spikeising._arrays import Floats
from spikeising._compute import progress_bar
from spikeising.errors import InputError, option
from spikeising.inference.ising.boltzmann.ensemble import WeightedEnsemble
from spikeising.inference.ising.boltzmann.fresh_chains import SamplingError, sampled_cofiring
from spikeising.inference.ising.boltzmann.preconditioner import Preconditioner
from spikeising.inference.ising.boltzmann.sampled_influence import sampled_influence
from spikeising.inference.ising.pseudolikelihood import (
    DEFAULT_L2,
    Pseudolikelihood,
    fisher_variance,
)
from spikeising.inference.method import (
    Estimate,
    Strength,
    Uncertainty,
    require_in_range,
    require_states,
    require_strength,
)
from spikeising.models.ising import IsingModel
from spikeising.spikes.binned.moments import Moments
from spikeising.spikes.binned.states import States

if TYPE_CHECKING:
    from tqdm import tqdm

MAX_BOLTZMANN_UNITS = 500

_FIRST_CHAINS = 4000
_FIRST_STEPS = 150
_FIRST_RATE = 0.1
_SWEEPS_PER_STEP = 2
_LARGEST_CHANGE = 0.3
# Checks are noisy, so learning goes on until one passes with room to spare.
_CLEAR_PASS = 0.65
_NOTHING_TO_LEARN = 0.4
_MOST_EFFORT = 8
# A pair that the samples never show has no curvature but the prior's.
_LEAST_SAMPLED_L2 = 0.01
# The prior that shapes the start and the steps, when the user asks for less.
_LEAST_STABILISING_L2 = 0.4


@dataclass(frozen=True, eq=False)
class Boltzmann:
    """Maximum likelihood, by moving h and J until sampled moments match the data's.

    Learning runs in rounds of growing effort on persistent chains. After each round, fresh
    chains measure z = (model − data) / standard error for every firing and co-firing
    probability. The fit has converged when the RMS of z is at most 1 for the rates and for the
    pairs; ``fit.details`` has both figures. To go on from a fit that fell short, pass it to
    `spikeising.fit` as ``start``.

    Parameters
    ----------
    l2 : float or "cv"
        Precision of the Gaussian prior on each coupling. ``"cv"`` takes the value that
        `Pseudolikelihood` would choose.
    max_rounds : int
        Each round takes about twice as long as the one before.

    Examples
    --------
    >>> import spikeising as si
    >>> states = si.IsingModel([-2, -2], [[0, 1], [1, 0]]).sample(20_000, rng=0)
    >>> si.fit(states, method=Boltzmann(), rng=0).converged
    True
    """

    l2: Strength = DEFAULT_L2
    max_rounds: int = 6

    def __post_init__(self) -> None:
        require_strength("l2", self.l2)
        require_in_range("max_rounds", self.max_rounds, 1, 12)

    def tuned(self, epochs: Sequence[States]) -> "Boltzmann":
        """Choose `l2` if it is ``"cv"``; see `Tunable`."""
        if self.l2 != "cv":
            return self
        return replace(self, l2=Pseudolikelihood("cv").tuned(epochs).l2 or 0)

    def estimate(self, data: States | Moments, rng: np.random.Generator) -> Estimate:
        """Fit a model, starting from the pseudo-likelihood fit; see `Method`."""
        states = _checked(data)
        return self.resume(
            states, Pseudolikelihood(self._stabilising_l2).estimate(states, rng), rng
        )

    def resume(
        self, data: States | Moments, earlier: Estimate, rng: np.random.Generator
    ) -> Estimate:
        """Learn for up to `max_rounds` more rounds; see `Resumable`."""
        states, model, n_done = _checked(data), earlier.model, earlier.details.get("rounds", 0)
        target = states.moments().cofiring
        ensemble = WeightedEnsemble(states, _FIRST_CHAINS, rng)
        with progress_bar("Boltzmann learning", None, "step") as bar:
            for effort in range(n_done, n_done + int(self.max_rounds)):
                model = self._learn(states, model, ensemble, min(effort, _MOST_EFFORT), bar)
                sampled = sampled_cofiring(model, states, rng)
                error = SamplingError.between(sampled, target, states.n_bins)
                bar.set_postfix_str(f"z {error.rates:.2f} / {error.pairs:.2f}", refresh=False)
                with_prior = sampled + float(self.l2) * model.J / states.n_bins
                remaining = SamplingError.between(with_prior, target, states.n_bins)
                at_optimum = max(remaining) < _NOTHING_TO_LEARN
                if max(error) <= _CLEAR_PASS or at_optimum:
                    break
        remedy = "To go on, fit again with start= this fit."
        return error.judged(model, effort + 1, at_optimum, remedy)

    def uncertainty(
        self, states: States, model: IsingModel, rng: np.random.Generator
    ) -> Uncertainty:
        """Block influences through the model's sampled Fisher matrix."""
        l2 = max(float(self.l2), _LEAST_SAMPLED_L2)
        return Uncertainty(
            sampled_influence(states, model, l2, rng),
            fisher_variance(states, rng, l2=l2),
        )

    @property
    def _stabilising_l2(self) -> float:
        return max(float(self.l2), _LEAST_STABILISING_L2)

    def _learn(
        self,
        states: States,
        model: IsingModel,
        ensemble: WeightedEnsemble,
        effort: int,
        bar: "tqdm[Any]",
    ) -> IsingModel:
        """One round of stochastic gradient ascent. Returns the mean of its later iterates."""
        growth = 2 ** (effort / 2)
        n_steps, n_chains = round(_FIRST_STEPS * growth), round(_FIRST_CHAINS * growth)
        rate = _FIRST_RATE / np.sqrt(growth)
        preconditioner = Preconditioner(states, model, self._stabilising_l2)
        target = states.moments().cofiring
        h: Floats = model.h.copy()
        J: Floats = model.J.copy()
        h_sum, J_sum, n_burn_in = np.zeros_like(h), np.zeros_like(J), n_steps // 3
        for step in range(n_steps):
            sampled = ensemble.step(h, J, _SWEEPS_PER_STEP, n_chains)
            gradient = target - sampled - float(self.l2) * J / states.n_bins
            h_step, J_step = preconditioner.step(rate * gradient, _LARGEST_CHANGE)
            h, J = h + h_step, J + J_step
            if step >= n_burn_in:
                h_sum += h
                J_sum += J
            bar.update()
        n_averaged = n_steps - n_burn_in
        return IsingModel(h_sum / n_averaged, J_sum / n_averaged, states.unit_ids)


def _checked(data: States | Moments) -> States:
    if data.n_units > MAX_BOLTZMANN_UNITS:
        raise InputError(
            f"Boltzmann learning is limited to {MAX_BOLTZMANN_UNITS} units, and there are "
            f"{data.n_units}. Use {option('method', 'pseudolikelihood')}, or select fewer units."
        )
    return require_states(data, "Boltzmann learning")
