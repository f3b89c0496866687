"""What the fits of the Ising model's siblings share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from spikeising._arrays import Bools, Floats, Ints
from spikeising._display import Summarised
from spikeising.errors import InputError, listing
from spikeising.inference.cross_validation import Settings, climb, fold_masks
from spikeising.inference.ising.pseudolikelihood import require_strength
from spikeising.inference.method import Uncertainty
from spikeising.inference.registry import letters
from spikeising.models.potts import PottsModel
from spikeising.spikes.binned.samples import Samples
from spikeising.spikes.units import UnitId


@dataclass(frozen=True, eq=False)
class SiblingFit(Summarised, ABC):
    """A fitted Potts or Gaussian model, with the record of how it was made."""

    model: Any
    settings: Settings
    requested: Settings
    data: Samples
    excluded: Mapping[UnitId, str]
    shortfall: str | None
    details: Mapping[str, Any]
    seed: int

    def __post_init__(self) -> None:
        if isinstance(self.model, PottsModel):  # a Gaussian model has only one mode
            object.__setattr__(self, "model", self.model.fitted_to(self.data))

    @classmethod
    @abstractmethod
    def together(
        cls,
        datasets: Sequence[Samples],
        requested: Settings,
        excluded: Mapping[UnitId, str],
        seed: int,
    ) -> list[Self]:
        """Fit several epochs alike: the same units, in the same order, with the same settings."""

    @property
    @abstractmethod
    def index(self) -> tuple[Ints, ...]:
        """The two units, and the two states if any, of each of the `couplings`."""

    @property
    @abstractmethod
    def couplings(self) -> Floats:
        """The numbers that `spikeising.compare` tests, as one vector."""

    @property
    @abstractmethod
    def uncertainty(self) -> Uncertainty:
        """That of the `couplings`, computed on first use."""

    @property
    def is_informed(self) -> Bools:
        """Which of the `couplings` the data say anything about."""
        return np.ones(len(self.couplings), bool)

    @property
    def method(self) -> str:
        """The method's name."""
        return str(self.settings["method"])

    @property
    def converged(self) -> bool:
        """Whether the method reached its goal."""
        return self.shortfall is None

    @property
    def chosen(self) -> dict[str, Any]:
        """The settings that were chosen from the data."""
        return {k: value for k, value in self.settings.items() if value != self.requested[k]}

    @property
    def bin_width(self) -> float | None:
        """In seconds, if known."""
        return self.data.bin_width

    def __repr__(self) -> str:
        notes = [self.method, *(f"{k}={v}" for k, v in self.settings.items() if k != "method")]
        notes += [f"{self.model.n_units} units", f"{self.data.n_bins:,} bins"]
        notes += ["converged" if self.converged else "NOT converged"]
        return f"<{type(self).__name__}: {', '.join(notes)}>"


def full_settings(method: Any, given: Settings, defaults: Mapping[str, Settings]) -> dict[str, Any]:
    """A method's name and settings, checked, with the defaults of those not given."""
    name = next((each for each in defaults if letters(each) == letters(str(method))), None)
    if name is None:
        raise InputError(f"Unknown method {method!r}. Use one of {listing(defaults)}.")
    if unknown := given.keys() - defaults[name].keys():
        raise InputError(
            f"{name} has no setting {listing(unknown)}. It has {listing(defaults[name])}."
        )
    for setting, value in given.items():
        require_strength(setting, value)
    return {"method": name, **defaults[name], **given}


def tuned(
    requested: Settings,
    grids: Mapping[str, Sequence[float]],
    datasets: Sequence[Samples],
    scorer: Callable[[Samples, Samples], Callable[[Settings], float]],
) -> Settings:
    """The settings, with any that is ``"cv"`` chosen on held-out blocks of all the datasets.

    `scorer` takes a training and a held-out part, and gives the score of any settings.
    """
    grid = {
        name: grids[name] for name, value in requested.items() if value == "cv" and name in grids
    }
    if not grid:
        return requested
    folds = [
        scorer(data.select_bins(~mask), data.select_bins(mask))
        for data in datasets
        for mask in fold_masks(data)
    ]
    best = climb(grid, lambda at: sum(score({**requested, **at}) for score in folds))
    return {**requested, **best}
