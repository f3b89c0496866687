"""A fitted model, with the record of how it was made."""

import json
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from spikeising._arrays import Bools, Floats, pair_matrix, read_only
from spikeising._compute import serial_blas
from spikeising._display import Summarised
from spikeising.errors import InputError
from spikeising.inference.jackknife import refitting_uncertainty
from spikeising.inference.method import HasUncertainty, Method, Uncertainty, as_moments
from spikeising.inference.registry import method_name, method_settings
from spikeising.models.ising import IsingModel
from spikeising.spikes.binned.moments import Moments
from spikeising.spikes.binned.states import States
from spikeising.spikes.units import PAIR_DIMS, UnitId
from spikeising.stats.contrast import Contrast

if TYPE_CHECKING:
    import networkx as nx


@dataclass(frozen=True, eq=False)
class Fit(Summarised):
    """A fitted model, with the record of how it was made.

    Attributes
    ----------
    model : IsingModel
    method : Method
        The method, with the settings that were used.
    requested : Method
        The method as it was given, before any settings were chosen from the data.
    data : States or Moments
        What was fitted, without the excluded units.
    excluded : mapping of unit id to str
        Units that were left out, and why.
    shortfall : str or None
        If the fit did not converge: how far it got, and what to try.
    floored : ndarray of bool, shape (N, N)
        Pairs whose coupling was set by a closed form's floor rather than by the data.
    details : mapping
        What the method reports of its work.
    seed : int
        Pass it as `rng` to repeat the fit.
    """

    model: IsingModel
    method: Method
    requested: Method
    data: States | Moments
    excluded: Mapping[UnitId, str]
    shortfall: str | None
    floored: Bools
    details: Mapping[str, Any]
    seed: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "model", self.model.fitted_to(self.data))

    @property
    def converged(self) -> bool:
        """Whether the method reached its goal."""
        return self.shortfall is None

    @property
    def chosen(self) -> dict[str, Any]:
        """The settings that were chosen on held-out blocks of time."""
        given, used = method_settings(self.requested), method_settings(self.method)
        return {name: value for name, value in used.items() if value != given.get(name)}

    @property
    def n_bins(self) -> int | None:
        """Number of bins fitted; None for exact moments."""
        return self.data.n_bins

    @property
    def bin_width(self) -> float | None:
        """In seconds, if known."""
        return self.data.bin_width if isinstance(self.data, States) else None

    @property
    def states(self) -> States:
        """The fitted states; an error if only moments were given."""
        if not isinstance(self.data, States):
            raise InputError("This needs the bins behind the fit. Fit states instead of moments.")
        return self.data

    @property
    def never_coactive(self) -> Bools:
        """Pairs that never fired together, shape (N, N). The data only bound their coupling."""
        return np.asarray(as_moments(self.data).cofiring == 0)

    @cached_property
    def uncertainty(self) -> Uncertainty:
        """Block influences and Fisher variances of the couplings, computed on first use."""
        rng = np.random.default_rng([self.seed, 1])
        with serial_blas():
            if isinstance(self.method, HasUncertainty):
                return self.method.uncertainty(self.states, self.model, rng)
            return refitting_uncertainty(self.method, self.states, rng)

    @property
    def couplings(self) -> Floats:
        """The model's couplings as one vector, in the order of ``model.pairs``."""
        return self.model.pairs.listed(self.model.couplings)

    def contrast(self, weights: Floats, epoch: Hashable) -> Contrast:
        """The weighted sum of the `couplings`. Contrasts of one `epoch` share its blocks."""
        influence = self.uncertainty.influence
        by_block = (influence @ weights.astype(influence.dtype)).astype(np.float64)
        return Contrast(float(weights @ self.couplings), {epoch: by_block})

    @property
    def J_error(self) -> Floats:
        """Standard error of each coupling, shape (N, N), allowing for correlated bins."""
        return read_only(pair_matrix(np.sqrt(self.uncertainty.variance), self.model.n_units))

    def to_networkx(self, min_z: float = 3.0) -> "nx.Graph[UnitId]":
        """The couplings that lie at least `min_z` standard errors from zero, as a graph.

        Nodes are unit ids, with ``h`` and ``firing_probability``. Edges have ``weight`` (J),
        ``error`` and ``z``. Floored pairs are left out. ``networkx.write_graphml`` can save it.
        """
        import networkx as nx

        ids, J, error = self.model.unit_ids, self.model.J, self.J_error
        graph: nx.Graph[UnitId] = nx.Graph(method=method_name(self.method))
        for unit, h, p in zip(ids, self.model.h, as_moments(self.data).firing, strict=True):
            graph.add_node(unit, h=float(h), firing_probability=float(p))
        reliable = (J != 0) & (error > 0) & (np.abs(J) >= min_z * error) & ~self.floored
        for i, j in np.argwhere(np.triu(reliable)):
            weight, spread = float(J[i, j]), float(error[i, j])
            graph.add_edge(ids[i], ids[j], weight=weight, error=spread, z=weight / spread)
        return graph

    def to_xarray(self) -> xr.Dataset:
        """``h``, ``J``, ``floored`` and ``never_coactive``, with the provenance as attributes."""
        provenance = {
            "method": method_name(self.method),
            "settings": json.dumps(method_settings(self.method)),
            "chosen": json.dumps(self.chosen),
            "converged": int(self.converged),
            "n_bins": self.n_bins,
            "bin_width": self.bin_width,
            "excluded": json.dumps(list(self.excluded.items())),
            "details": json.dumps(dict(self.details)),
        }
        return (
            self.model.to_xarray()
            .assign(
                floored=(PAIR_DIMS, self.floored), never_coactive=(PAIR_DIMS, self.never_coactive)
            )
            .assign_attrs({key: value for key, value in provenance.items() if value is not None})
        )

    def _summary(self) -> tuple[str, pd.DataFrame | None]:
        i, j = np.triu_indices(self.model.n_units, 1)
        top = np.argsort(-np.abs(self.model.J[i, j]), kind="stable")[:5]
        ids, i, j = pd.Index(self.model.unit_ids), i[top], j[top]
        table = pd.DataFrame({"J": self.model.J[i, j]}, [ids[i], ids[j]])
        settings = method_settings(self.method)
        simple = [f"{k}={v}" for k, v in settings.items() if isinstance(v, str | int | float)]
        lines = [repr(self)[1:-1], f"Settings: {', '.join(simple) or 'none'}", self.shortfall]
        text = "\n".join(filter(None, [*lines, "The largest couplings:"]))
        return text, table.rename_axis(list(PAIR_DIMS)).reset_index()

    def __repr__(self) -> str:
        notes = [method_name(self.method), f"{self.model.n_units} units"]
        notes += [f"{len(self.excluded)} left out"] if self.excluded else []
        notes += [f"{self.n_bins:,} bins"] if self.n_bins else []
        notes += ["converged" if self.converged else "NOT converged"]
        return f"<Fit: {', '.join(notes)}>"


def require_fit(value: object, function: str) -> None:
    """Refuse anything but a fit."""
    if not isinstance(value, Fit):
        raise InputError(f"{function} takes results of si.fit, not {type(value).__name__}.")
