"""Maximum likelihood for the K-pairwise model.

Among the states with one number of active units, probabilities depend on h and J alone. So those
are learnt from samples that are reweighted to the data's distribution of that number, free of the
slow swings of activity that are most of Boltzmann learning's noise. V then only has to keep the
model at that distribution.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from spikeising._arrays import Floats, upper_pairs
from spikeising.inference.family import Family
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
from spikeising.inference.ising.family import ISING
from spikeising.inference.k_pairwise.flows import Measurement, balancing_change, measure
from spikeising.inference.k_pairwise.influence import coupling_influence
from spikeising.inference.k_pairwise.potential import finished_model, target_activity
from spikeising.models.energy import EnergyModel
from spikeising.models.ising import IsingModel
from spikeising.models.k_pairwise import KPairwiseModel
from spikeising.spikes.binned.patterns import merge_patterns
from spikeising.spikes.binned.states import States

_BINS_FOR_FIRST_ROUND = 50_000
_BOOST_RATE = 0.3
_LARGEST_IMBALANCE = 2.0
_FIRST_BALANCINGS = 5
# A boost of this size keeps the chains among the numbers of active units that are learnt.
_WALL = 40.0


@dataclass(frozen=True, eq=False)
class KPairwise(LearntInRounds):
    """Fit the K-pairwise model (Tkačik and others 2014) by maximum likelihood, using sampling.

    The fit matches the firing and co-firing probabilities, as `Boltzmann` does, and also how often
    each number K of units is active at once. It has converged when fresh samples match all three
    statistics with a root-mean-square z-score of at most 1. ``fit.details`` has these z-scores.

    Parameters
    ----------
    l2 : float or "cv"
        The L2 penalty: the precision (1/variance) of a Gaussian prior on each coupling's difference
        from the mean coupling. ``"cv"`` takes the value that `Pseudolikelihood` would choose by
        cross-validation.
    max_rounds : int
        The most rounds to run. Each round takes about twice as long as the one before.

    Examples
    --------
    >>> import spikeising as si
    >>> bursting = si.KPairwiseModel([-2] * 4, np.zeros((4, 4)), V=[0, 0, 0, 0, 5])
    >>> si.fit(bursting.sample(20_000, rng=0), "k_pairwise", rng=0)
    <Fit: k_pairwise, 4 units, 20,000 bins, converged>
    """

    def _learner(
        self, states: States, start: EnergyModel, rng: np.random.Generator
    ) -> Callable[[Round], EnergyModel]:
        # Only a pairwise model's fields and couplings tell how each unit follows the others.
        pairwise = start if isinstance(start, IsingModel) else self._start(states, rng).model
        preconditioner = Preconditioner(states, pairwise, self._stabilising_l2)
        return _Learner(states, start, preconditioner, self._prior_pull, rng).learn

    def _skipped_rounds(self, states: States) -> int:
        # A longer recording has smaller errors to get within, and its check takes longer.
        return max(0, int(np.log2(states.n_bins / _BINS_FOR_FIRST_ROUND)))

    def _prior_pull(self, J: Floats) -> Floats:
        # V can take over the mean coupling, so a prior on that would only be dodged.
        mean = upper_pairs(J).mean() if len(J) > 1 else 0.0
        return np.asarray(float(self.l2) * (J - mean * (1 - np.eye(len(J)))))

    def _influence(
        self, states: States, model: KPairwiseModel, l2: float, rng: np.random.Generator
    ) -> Floats:
        preconditioner = Preconditioner(states, self._start(states, rng).model, l2)
        solve = partial(solve_sampled_fisher, states, model, preconditioner, l2, rng)
        return coupling_influence(states, model.V, solve)


class _Learner:
    """Stochastic gradient ascent in h and J, while V's `boosts` keep the flows in balance."""

    def __init__(
        self,
        states: States,
        start: EnergyModel,
        preconditioner: Preconditioner,
        prior_pull: Callable[[Floats], Floats],
        rng: np.random.Generator,
    ) -> None:
        self._states, self._preconditioner, self._prior_pull = states, preconditioner, prior_pull
        self._cofiring = states.moments().cofiring
        self._target = target_activity(states.n_active, states.n_units)
        self._ensemble = WeightedEnsemble(states, FIRST_CHAINS, rng)
        self._h, self._J = start.h, start.J
        self._boosts = self._boosts_from_data()
        first, last = np.flatnonzero(self._target)[[0, -1]]
        self._boosts[:first], self._boosts[last:] = _WALL, -_WALL

    def learn(self, this: Round) -> KPairwiseModel:
        """The mean of the round's later iterates, with V balanced anew."""
        h_sum, J_sum, boost_sum = (np.zeros_like(a) for a in (self._h, self._J, self._boosts))
        for is_averaged in this.steps():
            self._step(this)
            if is_averaged:
                h_sum, J_sum, boost_sum = h_sum + self._h, J_sum + self._J, boost_sum + self._boosts
        self._h, self._J, self._boosts = (a / this.n_averaged for a in (h_sum, J_sum, boost_sum))
        # The iterates' scatter favoured busy states, so their mean V is too low there.
        for n_steps in (this.n_steps // 10, this.n_steps * 2 // 5):
            flows = np.sum([self._measure(this).flows for _ in range(n_steps)], axis=0)
            self._boosts = self._boosts + np.nan_to_num(balancing_change(flows))
        return finished_model(self._h, self._J, self._boosts, self._target, self._states.unit_ids)

    def _step(self, this: Round) -> None:
        sampled, flows = self._measure(this)
        # Given the target, the sums of the rates and of the pairs are right; a lag of V moves them.
        is_rate, gradient = np.eye(len(sampled), dtype=bool), self._cofiring.copy()
        for kind in (is_rate, ~is_rate):
            gradient[kind] -= sampled[kind] * gradient[kind].sum() / (sampled[kind].sum() or 1)
        gradient -= self._prior_pull(self._J) / self._states.n_bins
        h_step, J_step = self._preconditioner.step(this.rate * gradient, LARGEST_CHANGE)
        imbalance = np.nan_to_num(balancing_change(flows))
        self._h, self._J = self._h + h_step, self._J + J_step
        self._boosts += _BOOST_RATE * np.clip(imbalance, -_LARGEST_IMBALANCE, _LARGEST_IMBALANCE)

    def _measure(self, this: Round) -> Measurement:
        V = np.r_[0, np.cumsum(self._boosts)]
        drawn = self._ensemble.draw(self._h, self._J, SWEEPS_PER_STEP, this.n_chains, V)
        return measure(drawn, self._target, self._h, self._J, self._boosts)

    def _boosts_from_data(self) -> Floats:
        patterns, boosts = merge_patterns(self._states), np.zeros(self._states.n_units)
        for _ in range(_FIRST_BALANCINGS):
            flows = measure(patterns, self._target, self._h, self._J, boosts).flows
            balanced = boosts + balancing_change(flows)
            if len(seen := np.flatnonzero(~np.isnan(balanced))):
                boosts = np.interp(np.arange(len(boosts)), seen, balanced[seen])
        return boosts


K_PAIRWISE = Family(
    "K-pairwise",
    KPairwiseModel,
    parameters=("h", "J", "V"),
    methods={"k_pairwise": KPairwise},
    describe=ISING.describe,
)
