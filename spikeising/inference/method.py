"""What a fitting method is, and what it returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

import numpy as np

from spikeising._arrays import Bools, Floats
from spikeising.errors import InputError
from spikeising.models.ising import IsingModel
from spikeising.spikes.binned.moments import Moments
from spikeising.spikes.binned.states import States
from spikeising.stats.contrast import block_variance


@dataclass(frozen=True, eq=False)
class Estimate:
    """A method's answer.

    Attributes
    ----------
    model : IsingModel
    shortfall : str or None
        If the method did not converge: how far it got, and what to try.
    details : mapping
        Numbers and text worth keeping, such as the number of steps. They must suit JSON.
    floored : ndarray of bool, shape (N, N), or None
        Pairs whose coupling was set by a floor rather than by the data.
    """

    model: IsingModel
    shortfall: str | None = None
    details: Mapping[str, Any] = field(default_factory=dict)
    floored: Bools | None = None


@runtime_checkable
class Method(Protocol):
    """A frozen dataclass of settings with one function. Pass your own to `spikeising.fit`."""

    def estimate(self, data: States | Moments, rng: np.random.Generator) -> Estimate:
        """Fit a model to data in which every unit is sometimes active and sometimes silent."""
        ...


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """How the couplings i < j would vary if the recording were repeated.

    Attributes
    ----------
    influence : ndarray, shape (n_blocks, n_pairs)
        What each block of time adds to the error of each coupling. Blocks are nearly
        independent, whereas neighbouring bins are not.
    fisher_variance : ndarray, shape (n_pairs,)
        The variance if bins were independent. It stays honest for a pair with too few
        coincidences for the blocks to show any spread.
    """

    influence: Floats
    fisher_variance: Floats

    @property
    def variance(self) -> Floats:
        """The larger of each coupling's block and Fisher variances, shape (n_pairs,)."""
        return np.maximum(block_variance(self.influence), self.fisher_variance)


@runtime_checkable
class HasUncertainty(Protocol):
    """A method with a quicker way to its error bars than a refit without each block."""

    def uncertainty(
        self, states: States, model: IsingModel, rng: np.random.Generator
    ) -> Uncertainty:
        """The uncertainty of `model`, which this method fitted to `states`."""
        ...


@runtime_checkable
class Tunable(Protocol):
    """A method that can choose some of its settings from the data."""

    def tuned(self, epochs: Sequence[States]) -> Method:
        """The method with its open settings fixed, at one choice for all these epochs."""
        ...


@runtime_checkable
class Resumable(Protocol):
    """A method that can go on from an earlier answer."""

    def resume(
        self, data: States | Moments, earlier: Estimate, rng: np.random.Generator
    ) -> Estimate:
        """Improve on `earlier`, whose model has the same units as the data."""
        ...


def as_moments(data: States | Moments) -> Moments:
    """The moments of either kind of data."""
    return data.moments() if isinstance(data, States) else data


def require_states(data: States | Moments, purpose: str) -> States:
    """Refuse bare moments, for methods that need the bins themselves."""
    if isinstance(data, States):
        return data
    raise InputError(
        f"{purpose} needs states, not {type(data).__name__}. Pass states; for moments alone, use "
        "a closed form such as method='bethe'."
    )


def require_in_range(name: str, value: Any, low: float, high: float = np.inf) -> None:
    """Refuse a setting that is not a finite number from `low` to `high`."""
    is_number = isinstance(value, int | float | np.number)
    if not (is_number and np.isfinite(value) and low <= value <= high):
        limits = f"from {low:g} to {high:g}" if high < np.inf else f"of at least {low:g}"
        raise InputError(f"{name} must be a number {limits}, not {value!r}.")
