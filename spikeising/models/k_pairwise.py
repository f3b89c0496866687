"""The pairwise model with a potential on the number of active units (Tkačik and others 2014)."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from spikeising._arrays import Floats, read_only
from spikeising.errors import InputError
from spikeising.models.energy import EnergyModel, checked_parameters
from spikeising.models.runaway import DataActivity
from spikeising.spikes.units import PAIR_DIMS, UnitIds, as_unit_ids, unit_coords


@dataclass(frozen=True, eq=False, init=False)
class KPairwiseModel(EnergyModel):
    """A KPairwiseModel is an Ising model with a further term V(K) for the number of active units.

    P(x) ∝ exp(Σ_i h_i x_i + Σ_{i<j} J_ij x_i x_j + V(K)), where K = Σ_i x_i and x_i is 0 or 1.

    A part of V that is linear in K could equally be added to every h, and a part that is quadratic
    in K to every J. A fit assigns those parts to h and J, so that V holds only what a pairwise
    model cannot express.

    Parameters
    ----------
    h, J : array_like
        As in `IsingModel`.
    V : array_like, shape (N + 1,)
        What each number of active units, from 0 to N, adds to a state's log-probability.
    unit_ids, data_activity
        As in `IsingModel`.

    Examples
    --------
    >>> model = KPairwiseModel([0, 0], np.zeros((2, 2)), V=np.log([6, 1, 2]))
    >>> model.probabilities()
    array([0.6, 0.1, 0.1, 0.2])
    """

    h: Floats
    J: Floats
    V: Floats = field()
    unit_ids: UnitIds
    data_activity: DataActivity | None

    def __init__(
        self,
        h: ArrayLike,
        J: ArrayLike,
        V: ArrayLike,
        unit_ids: Iterable[Any] | None = None,
        *,
        data_activity: DataActivity | None = None,
    ) -> None:
        (h, J), V = checked_parameters(h, J), read_only(V)
        if V.shape != (len(h) + 1,) or not np.isfinite(V).all():
            raise InputError(
                f"V needs {len(h) + 1} finite values, one for each number of active units from 0 "
                f"to {len(h)}. It has the shape {V.shape}, with {np.isfinite(V).sum()} finite."
            )
        object.__setattr__(self, "h", read_only(h))
        object.__setattr__(self, "J", read_only(J))
        object.__setattr__(self, "V", V)
        object.__setattr__(self, "unit_ids", as_unit_ids(unit_ids, len(h)))
        object.__setattr__(self, "data_activity", data_activity)

    def to_xarray(self) -> xr.Dataset:
        """Return a Dataset of ``h`` and ``J``, labelled by unit id, and of ``V`` along ``K``."""
        variables = {"h": ("unit", self.h), "J": (PAIR_DIMS, self.J), "V": ("K", self.V)}
        coords = {**unit_coords(self.unit_ids), "K": np.arange(self.n_units + 1)}
        return xr.Dataset(variables, coords, {"convention": "x in {0, 1}"})

    def __repr__(self) -> str:
        return f"<KPairwiseModel: {self.n_units} units>"
