"""What fits, comparisons and figures need of a model of any family."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import xarray as xr

from spikeising._arrays import Floats
from spikeising.models.pairs import Pairs
from spikeising.spikes.units import UnitIds


class Scale(NamedTuple):
    """What a family's couplings are called, the label of their axis, and a strong one's size."""

    name: str
    label: str
    strong: float


class Model(ABC):
    """A Model is a probability distribution over the activity of coupled units."""

    SCALE: ClassVar[Scale] = Scale("J", "Coupling J (log odds)", 1.0)
    unit_ids: UnitIds

    @property
    def n_units(self) -> int:
        """Return the number of units."""
        return len(self.unit_ids)

    @property
    def pairs(self) -> Pairs:
        """Return the index of the model's couplings: one coupling for each pair of units."""
        return Pairs(self.unit_ids)

    @property
    @abstractmethod
    def couplings(self) -> Floats:
        """Return the couplings that get standard errors, along ``pairs.dims``."""

    @property
    def pair_strength(self) -> Floats:
        """Return one number for each pair's coupling, as figures draw it, shape (N, N)."""
        return np.asarray(self.couplings)

    def fitted_to(self, data: Any) -> Self:
        """Return the model with what it needs to know about the data that it was fitted to."""
        return self

    @abstractmethod
    def to_xarray(self) -> xr.Dataset:
        """Return the parameters as a Dataset, labelled by unit id."""
