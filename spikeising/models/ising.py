"""The pairwise model of 0/1 population states."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import xarray as xr
from numpy.typing import ArrayLike

from spikeising._arrays import Floats, read_only
from spikeising.models.energy import EnergyModel, checked_parameters
from spikeising.models.runaway import DataActivity
from spikeising.spikes.units import PAIR_DIMS, UnitIds, as_unit_ids, unit_coords


@dataclass(frozen=True, eq=False, init=False)
class IsingModel(EnergyModel):
    """An IsingModel gives the probability of each pattern of active and silent units in a bin.

    P(x) ∝ exp(Σ_i h_i x_i + Σ_{i<j} J_ij x_i x_j), where x_i is 1 if unit i is active, and else 0.

    Parameters
    ----------
    h : array_like, shape (N,)
        Fields: the log-odds that a unit fires when all the others are silent.
    J : array_like, shape (N, N)
        Couplings, symmetric with a zero diagonal: what one unit's firing adds to another's
        log-odds.
    unit_ids : sequence, optional
        By default 0, 1, 2, ...
    data_activity : DataActivity, optional
        How many units were active at once in the fitted data; `spikeising.fit` sets it. If the
        model runs away to far higher activity, anything that needs samples or the partition
        function Z raises `InputError`.

    Examples
    --------
    >>> model = IsingModel([-1.0, -1.0], [[0.0, 2.0], [2.0, 0.0]])
    >>> model.moments().firing
    array([0.5, 0.5])
    >>> model.sample(1000, rng=0)
    <States: 1,000 bins × 2 units>
    """

    h: Floats
    J: Floats
    unit_ids: UnitIds
    data_activity: DataActivity | None

    def __init__(
        self,
        h: ArrayLike,
        J: ArrayLike,
        unit_ids: Iterable[Any] | None = None,
        *,
        data_activity: DataActivity | None = None,
    ) -> None:
        h, J = checked_parameters(h, J)
        object.__setattr__(self, "h", read_only(h))
        object.__setattr__(self, "J", read_only(J))
        object.__setattr__(self, "unit_ids", as_unit_ids(unit_ids, len(h)))
        object.__setattr__(self, "data_activity", data_activity)

    @classmethod
    def from_spin(
        cls, h: ArrayLike, J: ArrayLike, unit_ids: Iterable[Any] | None = None
    ) -> "IsingModel":
        """Build a model from fields `h` and couplings `J` that are for spins s = 2x − 1 = ±1."""
        h, J = checked_parameters(h, J)
        return cls(2 * h - 2 * J.sum(axis=1), 4 * J, unit_ids)

    def to_spin(self) -> tuple[Floats, Floats]:
        """Return the fields and couplings of the same distribution for spins s = 2x − 1 = ±1."""
        return self.h / 2 + self.J.sum(axis=1) / 4, self.J / 4

    def to_xarray(self) -> xr.Dataset:
        """Return a Dataset of ``h`` and ``J``, labelled by unit id."""
        variables = {"h": ("unit", self.h), "J": (PAIR_DIMS, self.J)}
        return xr.Dataset(variables, unit_coords(self.unit_ids), {"convention": "x in {0, 1}"})

    def __repr__(self) -> str:
        return f"<IsingModel: {self.n_units} units>"
