"""Learning by sampling, in rounds of growing effort that fresh chains judge."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from spikeising._arrays import Floats
from spikeising._compute import progress_bar
from spikeising.errors import InputError, option
from spikeising.inference.ising.boltzmann.check import checked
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
from spikeising.models.energy import EnergyModel
from spikeising.spikes.binned.moments import Moments
from spikeising.spikes.binned.states import States

MAX_BOLTZMANN_UNITS = 1000
FIRST_CHAINS = 4000
SWEEPS_PER_STEP = 2
LARGEST_CHANGE = 0.3

_FIRST_STEPS = 150
_FIRST_RATE = 0.1
_MOST_EFFORT = 8
# A pair that the samples never show has no curvature but the prior's.
_LEAST_SAMPLED_L2 = 0.01
# The prior that shapes the start and the steps, when the user asks for less.
_LEAST_STABILISING_L2 = 0.4


class Round(NamedTuple):
    """The effort of one round, and what to call after each of its steps."""

    n_steps: int
    n_chains: int
    rate: float
    after_step: Callable[[], object]

    @classmethod
    def number(cls, number: int, after_step: Callable[[], object]) -> "Round":
        """Each is twice the work of the one before."""
        growth = 2 ** (min(number, _MOST_EFFORT) / 2)
        n_steps, n_chains = round(_FIRST_STEPS * growth), round(FIRST_CHAINS * growth)
        return cls(n_steps, n_chains, _FIRST_RATE / np.sqrt(growth), after_step)

    @property
    def n_averaged(self) -> int:
        """The number of last steps whose mean is the round's answer."""
        return self.n_steps - self.n_steps // 3

    def steps(self) -> Iterator[bool]:
        """For each step, whether it is averaged."""
        for step in range(self.n_steps):
            yield step >= self.n_steps - self.n_averaged
            self.after_step()


@dataclass(frozen=True, eq=False)
class LearntInRounds(ABC):
    """This base class runs the rounds of learning for `Boltzmann` and `KPairwise`."""

    l2: Strength = DEFAULT_L2
    max_rounds: int = 6

    # Every sample's pairs are held, for every block.
    MOST_UNITS_FOR_ERRORS: ClassVar[int] = 500

    def __post_init__(self) -> None:
        require_strength("l2", self.l2)
        require_in_range("max_rounds", self.max_rounds, 1, 12)

    @abstractmethod
    def _learner(
        self, states: States, start: EnergyModel, rng: np.random.Generator
    ) -> Callable[[Round], EnergyModel]:
        """A function that learns for one more round."""

    @abstractmethod
    def _prior_pull(self, J: Floats) -> Floats:
        """The gradient of the penalty."""

    @abstractmethod
    def _influence(self, states: States, model: Any, l2: float, rng: np.random.Generator) -> Floats:
        """Each block's, on the couplings."""

    def _skipped_rounds(self, states: States) -> int:
        """How many of the first rounds are too short to be worth their check."""
        return 0

    def require_few_enough(self, n_units: int) -> None:
        """Raise `InputError` if there are too many units for Boltzmann learning."""
        if n_units > MAX_BOLTZMANN_UNITS:
            raise InputError(
                f"Boltzmann learning is limited to {MAX_BOLTZMANN_UNITS:,} units, and there are "
                f"{n_units:,}. Use {option('method', 'pseudolikelihood')}, or select fewer units."
            )

    def tuned(self, epochs: Sequence[States]) -> Self:
        """Return the method with `l2` chosen by cross-validation, if `l2` is ``"cv"``."""
        if self.l2 != "cv":
            return self
        return replace(self, l2=Pseudolikelihood("cv").tuned(epochs).l2 or 0)

    def estimate(self, data: States | Moments, rng: np.random.Generator) -> Estimate:
        """Fit a model, starting from the pseudo-likelihood fit; see `Method`."""
        states = self._usable(data)
        return self.resume(states, self._start(states, rng), rng)

    def resume(
        self, data: States | Moments, earlier: Estimate, rng: np.random.Generator
    ) -> Estimate:
        """Continue from an `earlier` estimate, for up to `max_rounds` more rounds."""
        states, n_done = self._usable(data), earlier.details.get("rounds", 0)
        n_done = n_done or self._skipped_rounds(states)
        learn = self._learner(states, earlier.model, rng)
        rounds = range(n_done, n_done + int(self.max_rounds))
        with progress_bar("Boltzmann learning", None, "step") as bar:
            for number in rounds:
                model = learn(Round.number(number, bar.update))
                pull = self._prior_pull(model.J) / states.n_bins
                is_last = number == rounds[-1]
                error, at_optimum, is_clear_pass = checked(model, states, pull, is_last, rng)
                bar.set_postfix_str(f"z {error.rates:.2f} / {error.pairs:.2f}", refresh=False)
                if is_clear_pass or at_optimum:
                    break
        remedy = "To continue learning, pass this fit to si.fit as start=."
        return error.judged(model, number + 1, at_optimum, remedy)

    def uncertainty(
        self, states: States, model: EnergyModel, rng: np.random.Generator
    ) -> Uncertainty:
        """Return the couplings' uncertainty, from blocks of time and a sampled Fisher matrix."""
        if states.n_units > self.MOST_UNITS_FOR_ERRORS:
            raise InputError(
                f"Standard errors by sampling are limited to {self.MOST_UNITS_FOR_ERRORS} units, "
                f"and there are {states.n_units}. Use {option('method', 'pseudolikelihood')}."
            )
        l2 = max(float(self.l2), _LEAST_SAMPLED_L2)
        influence = self._influence(states, model, l2, rng)
        return Uncertainty(influence, fisher_variance(states, rng, l2=l2))

    @property
    def _stabilising_l2(self) -> float:
        return max(float(self.l2), _LEAST_STABILISING_L2)

    def _start(self, states: States, rng: np.random.Generator) -> Estimate:
        return Pseudolikelihood(self._stabilising_l2).estimate(states, rng)

    def _usable(self, data: States | Moments) -> States:
        self.require_few_enough(data.n_units)
        return require_states(data, "Boltzmann learning")
