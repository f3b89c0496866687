"""Boltzmann learning: maximum likelihood by sampling."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from spikeising._arrays import Floats
from spikeising.inference.ising.boltzmann.ensemble import WeightedEnsemble
from spikeising.inference.ising.boltzmann.preconditioner import Preconditioner
from spikeising.inference.ising.boltzmann.rounds import (
    FIRST_CHAINS,
    LARGEST_CHANGE,
    SWEEPS_PER_STEP,
    LearntInRounds,
    Round,
)
from spikeising.inference.ising.boltzmann.sampled_influence import solve_sampled_fisher
from spikeising.inference.ising.features import block_deviations
from spikeising.inference.ising.prediction import fit_fields
from spikeising.models.energy import EnergyModel
from spikeising.models.ising import IsingModel
from spikeising.models.sampling import Chains
from spikeising.spikes.binned.patterns import merge_patterns
from spikeising.spikes.binned.states import States

# The more units are active, the more a step is amplified as they excite each other. The swings of
# activity that follow would be missing from the mean of the iterates.
_MOST_ACTIVE_AT_FULL_RATE = 5.0
_TRIAL_CHAINS, _TRIAL_SWEEPS = 256, 20
_MOST_RISE = 1.5
_WEAKENING = 0.75
_MOST_WEAKENINGS = 10


@dataclass(frozen=True, eq=False)
class Boltzmann(LearntInRounds):
    """Fit by maximum likelihood, adjusting h and J until the model's samples match the data.

    Learning runs in rounds of growing length, on Markov chains that persist from step to step.
    After each round, fresh chains measure z = (model − data) / standard error for every firing and
    co-firing probability. The fit has converged when the root mean square (RMS) of z is at most 1
    for the rates and for the pairs, with a margin of two standard errors for sampling noise.
    ``fit.details`` has both RMS values. To continue a fit that has not converged, pass it to
    `spikeising.fit` as ``start``. Learning also stops if only the prior keeps the RMS z high.

    Parameters
    ----------
    l2 : float or "cv"
        The L2 penalty: the precision (1/variance) of a Gaussian prior on each coupling. ``"cv"``
        takes the value that `Pseudolikelihood` would choose by cross-validation.
    max_rounds : int
        The most rounds to run. Each round takes about twice as long as the one before.

    Examples
    --------
    >>> import spikeising as si
    >>> states = si.IsingModel([-2, -2], [[0, 1], [1, 0]]).sample(20_000, rng=0)
    >>> si.fit(states, method=Boltzmann(), rng=0).converged
    True
    """

    def _learner(
        self, states: States, start: EnergyModel, rng: np.random.Generator
    ) -> Callable[[Round], EnergyModel]:
        ensemble, target = WeightedEnsemble(states, FIRST_CHAINS, rng), states.moments().cofiring
        model = _tamed(IsingModel(start.h, start.J, start.unit_ids), states, rng)
        caution = min(1.0, _MOST_ACTIVE_AT_FULL_RATE / states.n_active.mean())

        def learn(this: Round) -> IsingModel:
            """Stochastic gradient ascent. Returns the mean of its later iterates."""
            nonlocal model
            preconditioner = Preconditioner(states, model, self._stabilising_l2)
            h, J = model.h, model.J
            h_sum, J_sum = np.zeros_like(h), np.zeros_like(J)
            for is_averaged in this.steps():
                sampled = ensemble.step(h, J, SWEEPS_PER_STEP, this.n_chains)
                gradient = target - sampled - self._prior_pull(J) / states.n_bins
                h_step, J_step = preconditioner.step(caution * this.rate * gradient, LARGEST_CHANGE)
                h, J = h + h_step, J + J_step
                if is_averaged:
                    h_sum += h
                    J_sum += J
            model = IsingModel(h_sum / this.n_averaged, J_sum / this.n_averaged, states.unit_ids)
            return model

        return learn

    def _prior_pull(self, J: Floats) -> Floats:
        return float(self.l2) * J

    def _influence(
        self, states: States, model: IsingModel, l2: float, rng: np.random.Generator
    ) -> Floats:
        preconditioner, deviations = Preconditioner(states, model, l2), block_deviations(states)
        shifts = solve_sampled_fisher(states, model, preconditioner, l2, rng, deviations)
        return shifts[:, states.n_units :]


def _tamed(model: IsingModel, states: States, rng: np.random.Generator) -> IsingModel:
    """With its couplings weakened until it does not run away at once.

    In a large population, chains that have run away before learning can act never come back.
    """
    start = states.matrix[rng.integers(states.n_bins, size=_TRIAL_CHAINS)].toarray()
    for _ in range(_MOST_WEAKENINGS):
        chains = Chains(start, rng)
        chains.advance(model.h, model.J, _TRIAL_SWEEPS)
        if chains.x.sum() <= _MOST_RISE * start.sum() + _TRIAL_CHAINS * _MOST_ACTIVE_AT_FULL_RATE:
            break
        J = _WEAKENING * model.J
        model = IsingModel(fit_fields(merge_patterns(states), J, model.h), J, model.unit_ids)
    return model
