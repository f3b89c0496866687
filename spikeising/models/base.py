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
    """A distribution over the activity of some units, with couplings between them."""

    SCALE: ClassVar[Scale] = Scale("J", "Coupling J (log odds)", 1.0)
    unit_ids: UnitIds

    @property
    def n_units(self) -> int:
        """Number of units."""
        return len(self.unit_ids)

    @property
    def pairs(self) -> Pairs:
        """Which couplings there are; by default, one for each two units."""
        return Pairs(self.unit_ids)

    @property
    @abstractmethod
    def couplings(self) -> Floats:
        """The numbers that get standard errors and are compared, along ``pairs.dims``."""

    @property
    def pair_strength(self) -> Floats:
        """One number for each pair, to draw, shape (N, N)."""
        return np.asarray(self.couplings)

    def fitted_to(self, data: Any) -> Self:
        """The same model, with what it needs to know of the data that it was fitted to."""
        return self

    @abstractmethod
    def to_xarray(self) -> xr.Dataset:
        """The parameters, labelled by unit id."""
