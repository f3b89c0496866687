"""What a fitting method is, and what it returns."""

from collections.abc import Mapping, Sequence
from dataclasses import InitVar, dataclass, field
from functools import cached_property
from typing import Any, Literal, Protocol, runtime_checkable

import numpy as np

from spikeising._arrays import Bools, Floats
from spikeising.errors import InputError, option
from spikeising.spikes.binned.moments import Moments
from spikeising.spikes.binned.states import States
from spikeising.stats.contrast import block_variance

Strength = float | Literal["cv"]


@dataclass(frozen=True, eq=False)
class Estimate:
    """An Estimate is what `Method.estimate` returns: a model, and a record of how the fit went.

    Attributes
    ----------
    model : IsingModel, or a model of another family
    convergence_message : str or None
        If the method did not converge, a message that says how far it got and what to try. It is
        also called ``shortfall``.
    details : mapping
        Numbers and text worth keeping, such as the number of steps. They must be serialisable as
        JSON.
    floored : ndarray of bool, shape (N, N), or None
        True for the pairs whose coupling was set by a limit that keeps a formula finite, rather
        than by the data.
    """

    model: Any
    convergence_message: str | None = None
    details: Mapping[str, Any] = field(default_factory=dict)
    floored: Bools | None = None
    shortfall: InitVar[str | None] = None

    def __post_init__(self, shortfall: str | None) -> None:
        message = self.convergence_message or shortfall
        vars(self).update(convergence_message=message, shortfall=message)


@runtime_checkable
class Method(Protocol):
    """A Method is a way of fitting: a frozen dataclass of settings with an `estimate` function.

    To use a method of your own, pass such an object to `spikeising.fit`.
    """

    def estimate(self, data: Any, rng: np.random.Generator) -> Estimate:
        """Fit a model to states, moments or samples in which every unit varies."""
        ...


@dataclass(frozen=True, eq=False)
class RecordedMethod:
    """Stands in for a lab's own method in a loaded result, since files hold no code."""

    name: str
    settings: Mapping[str, Any]

    def estimate(self, data: Any, rng: np.random.Generator) -> Estimate:
        """Refuse to fit."""
        raise InputError(
            f"This needs a refit by {self.name}, which is not part of spikeising. "
            "Call si.fit(fit.data, method=...) with that method, and use the new fit."
        )


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """How the couplings would vary if the recording were repeated.

    Attributes
    ----------
    influence : ndarray, shape (n_blocks, n_pairs)
        What each block of time adds to the error of each coupling. Blocks are nearly
        independent, whereas neighbouring bins are not.
    fisher_variance : ndarray, shape (n_pairs,)
        The variance if bins were independent. It stays honest for a pair with too few
        coincidences for the blocks to show any spread.
    is_informed : ndarray of bool, shape (n_pairs,), or True
        Whether the data say anything about each coupling.
    """

    influence: Floats
    fisher_variance: Floats
    is_informed: Bools | bool = True

    @classmethod
    def of_fixed_couplings(cls, n_blocks: int, n_pairs: int) -> "Uncertainty":
        """None at all."""
        return cls(np.zeros((n_blocks, n_pairs)), np.zeros(n_pairs))

    @cached_property
    def variance(self) -> Floats:
        """The larger of each coupling's block and Fisher variances, shape (n_pairs,)."""
        return np.maximum(block_variance(self.influence), self.fisher_variance)


@runtime_checkable
class HasUncertainty(Protocol):
    """A method with a quicker way to its standard errors than a refit without each block."""

    def uncertainty(self, data: Any, model: Any, rng: np.random.Generator, /) -> Uncertainty:
        """The uncertainty of `model`, which this method fitted to `data`."""
        ...


@runtime_checkable
class Tunable(Protocol):
    """A method that can choose some of its settings from the data."""

    def tuned(self, epochs: Sequence[Any]) -> Method:
        """The method with its open settings fixed, at one choice for all these epochs."""
        ...


@runtime_checkable
class Resumable(Protocol):
    """A method that can go on from an earlier answer."""

    def resume(self, data: Any, earlier: Estimate, rng: np.random.Generator) -> Estimate:
        """Improve on `earlier`, whose model has the same units as the data."""
        ...


@runtime_checkable
class Limited(Protocol):
    """A method that can fit only so many units."""

    def require_few_enough(self, n_units: int) -> None:
        """Raise `InputError` if there are too many."""
        ...


def require_within_limit(method: Method, n_units: int) -> None:
    """Refuse too many units for a method, before any long work that leads up to its fit."""
    if isinstance(method, Limited):
        method.require_few_enough(n_units)


def as_moments(data: States | Moments) -> Moments:
    """The moments of either kind of data."""
    return data.moments() if isinstance(data, States) else data


def require_states(data: States | Moments, purpose: str) -> States:
    """Refuse bare moments, for methods that need the bins themselves."""
    if isinstance(data, States):
        return data
    raise InputError(
        f"{purpose} needs states, not {type(data).__name__}. Pass states; for moments alone, use "
        f"a closed form such as {option('method', 'bethe')}."
    )


def require_in_range(name: str, value: Any, low: float, high: float = np.inf) -> None:
    """Refuse a setting that is not a finite number from `low` to `high`."""
    is_number = isinstance(value, int | float | np.number)
    if not (is_number and np.isfinite(value) and low <= value <= high):
        limits = f"from {low:g} to {high:g}" if high < np.inf else f"of at least {low:g}"
        raise InputError(f"{name} must be a number {limits}, not {value!r}.")


def require_strength(name: str, value: Any, low: float = 0, high: float = np.inf) -> None:
    """Refuse a penalty that is neither ``"cv"`` nor a number from `low` to `high`."""
    if not (isinstance(value, str) and value == "cv"):
        require_in_range(f"{name}, unless it is 'cv',", value, low, high)
