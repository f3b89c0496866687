"""A fitted model, with the record of how it was made."""

import json
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic

import numpy as np
import pandas as pd
import xarray as xr
from typing_extensions import TypeVar

from spikeising._arrays import Bools, Floats, read_only
from spikeising._compute import serial_blas
from spikeising._display import Summarised
from spikeising.errors import InputError, listing, warn
from spikeising.inference.family import Family
from spikeising.inference.jackknife import refitting_uncertainty
from spikeising.inference.method import HasUncertainty, Method, Uncertainty
from spikeising.inference.settings import method_settings
from spikeising.models.base import Model
from spikeising.models.energy import EnergyModel
from spikeising.models.ising import IsingModel
from spikeising.spikes.binned.base import Binned
from spikeising.spikes.binned.disjoint import shared_time
from spikeising.spikes.binned.states import States
from spikeising.spikes.units import PAIR_DIMS, UnitId
from spikeising.stats.contrast import Contrast, weighted_sum

if TYPE_CHECKING:
    import networkx as nx

FittedModel = TypeVar("FittedModel", bound=Model, default=IsingModel)


@dataclass(frozen=True, eq=False)
class Fit(Summarised, Generic[FittedModel]):
    """A Fit holds a fitted model of any family, with the record of how it was made.

    Attributes
    ----------
    model : IsingModel, KPairwiseModel, KineticModel, PottsModel or GaussianModel
    family : Family
        The kind of model. Its ``name`` is ``"Ising"``, ``"K-pairwise"``, ``"kinetic"``, ``"Potts"``
        or ``"Gaussian"``.
    method : Method
        The method, with the settings that were used.
    requested : Method
        The method as it was given, before any settings were chosen from the data.
    data : States, Moments or Samples
        What was fitted, without the excluded units.
    excluded : mapping of unit id to str
        Units that were left out, and why.
    convergence_message : str or None
        If the fit did not converge, a message that says how far it got and what to try.
    floored : ndarray of bool, shape (N, N)
        True for the pairs whose coupling was set by a limit that keeps a closed form finite, rather
        than by the data. This can happen when a pair never fires together.
    details : mapping
        What the method reports about its run, such as the number of steps.
    seed : int
        Pass it as `rng` to repeat the fit.
    """

    model: FittedModel
    family: Family
    method: Method
    requested: Method
    data: Any
    excluded: Mapping[UnitId, str]
    convergence_message: str | None
    floored: Bools
    details: Mapping[str, Any]
    seed: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "model", self.model.fitted_to(self.data))

    @property
    def converged(self) -> bool:
        """Return True if the method converged. Otherwise, see `convergence_message`."""
        return self.convergence_message is None

    @property
    def shortfall(self) -> str | None:
        """Return the `convergence_message`, for which this is another name."""
        return self.convergence_message

    @property
    def settings(self) -> dict[str, Any]:
        """Return the name of the ``method`` and the settings that were used, as a dict."""
        return {"method": self.family.name_of(self.method), **method_settings(self.method)}

    @property
    def chosen(self) -> dict[str, Any]:
        """Return the settings that were chosen from the data, as by cross-validation."""
        given, used = method_settings(self.requested), method_settings(self.method)
        return {name: value for name, value in used.items() if value != given.get(name)}

    @property
    def n_bins(self) -> int | None:
        """Return the number of bins that were fitted; None for exact moments."""
        n_bins: int | None = self.data.n_bins
        return n_bins

    @property
    def bin_width(self) -> float | None:
        """Return the width of the fitted bins in seconds, or None if it is unknown."""
        return self.data.bin_width if isinstance(self.data, Binned) else None

    @property
    def bins(self) -> Binned:
        """Return the fitted states or samples. A fit of moments raises `InputError`."""
        if not isinstance(self.data, Binned):
            raise InputError(
                "This needs the binned data, but only moments were fitted. Fit states instead of "
                "moments."
            )
        return self.data

    @property
    def states(self) -> States:
        """Return the fitted 0/1 states. A fit of any other data raises `InputError`."""
        if not isinstance(bins := self.bins, States):
            raise InputError(f"This needs a fit of 0/1 states, not a {self.family.name} fit.")
        return bins

    @property
    def never_coactive(self) -> Bools:
        """Return True for each pair of an Ising fit that never fired together, shape (N, N).

        The data give only an upper bound on the coupling of such a pair.
        """
        return np.asarray(self.to_xarray().never_coactive)

    @property
    def couplings(self) -> Floats:
        """Return the model's couplings as one vector, in the order of ``model.pairs``."""
        return self.model.pairs.listed(self.model.couplings)

    @property
    def has_errors(self) -> bool:
        """Return True if standard errors can be computed for this fit.

        They need binned data rather than moments, and some methods limit the number of units.
        """
        most = getattr(self.method, "MOST_UNITS_FOR_ERRORS", np.inf)
        return isinstance(self.data, Binned) and self.model.n_units <= most

    @cached_property
    def uncertainty(self) -> Uncertainty:
        """Return the uncertainty from which `standard_error` is derived, computed on first use.

        It holds each block of time's influence on the `couplings`, and the Fisher variances, which
        would apply if the bins were independent.
        """
        rng = np.random.default_rng([self.seed, 1])
        with serial_blas():
            if isinstance(self.method, HasUncertainty):
                return self.method.uncertainty(self.bins, self.model, rng)
            return refitting_uncertainty(self.family, self.method, self.bins, self.model, rng)

    def contrast(self, weights: Floats, epoch: Hashable) -> Contrast:
        """Return a weighted sum of the `couplings`, with what each block of time adds to its error.

        Sums that are given the same `epoch` label are treated as coming from the same blocks.
        """
        return weighted_sum(weights, self.couplings, self.uncertainty.influence, epoch)

    @property
    def standard_error(self) -> Floats:
        """Return the standard error of each entry of ``model.couplings``, in the same shape.

        The errors allow for correlation between neighbouring bins.
        """
        return read_only(self.model.pairs.full(np.sqrt(self.uncertainty.variance)))

    @property
    def J_error(self) -> Floats:
        """Return the `standard_error` of each entry of an Ising or Potts model's J."""
        return self._standard_error_of("J")

    @property
    def partial_correlation_error(self) -> Floats:
        """Return the `standard_error` of a Gaussian model's partial correlations, shape (N, N)."""
        return self._standard_error_of("partial_correlation")

    def _standard_error_of(self, name: str) -> Floats:
        if (own := self.model.SCALE.name) != name:
            raise AttributeError(f"This fit has standard errors for {own}, not for {name}.")
        return self.standard_error

    def to_networkx(self, min_z: float = 3.0) -> "nx.Graph[UnitId]":
        """Return a graph of the couplings that lie at least `min_z` standard errors from zero.

        The nodes are unit ids, and carry each unit's values from `to_xarray`. An edge has the
        ``weight`` (the coupling), its standard ``error`` and its ``z``. Where a pair has several
        couplings, the edge is the coupling with the largest absolute z, and also has its
        ``state_i`` and ``state_j`` (Potts) or its ``lag`` (kinetic). A kinetic graph is directed.
        Pairs that are `floored` are left out. ``networkx.write_graphml`` can save the graph.
        """
        import networkx as nx

        pairs, dataset = self.model.pairs, self.to_xarray()
        kind = nx.DiGraph if pairs.directed else nx.Graph
        graph: nx.Graph[UnitId] = kind(method=self.settings["method"])
        by_unit = {name: each.values for name, each in dataset.items() if each.dims == ("unit",)}
        for k, unit in enumerate(pairs.unit_ids):
            graph.add_node(unit, **{str(name): float(each[k]) for name, each in by_unit.items()})
        error = np.sqrt(self.uncertainty.variance) * self.uncertainty.is_informed
        z = self.couplings / np.where(error > 0, error, np.inf)
        edges = pairs.labels.assign(weight=self.couplings, error=error, z=z)
        edges = edges[(z != 0) & (np.abs(z) >= min_z) & ~pairs.listed(self.floored)]
        clearest = edges.sort_values("z", key=abs).drop_duplicates(list(PAIR_DIMS), keep="last")
        rows: list[Any] = clearest.sort_index().to_dict("records")
        graph.add_edges_from((row.pop("unit_i"), row.pop("unit_j"), row) for row in rows)
        return graph

    def to_xarray(self) -> xr.Dataset:
        """Return a Dataset of the model's parameters and ``floored``, with settings as attributes.

        An Ising fit also has ``firing_probability`` and ``never_coactive``.
        """
        provenance = {
            "method": self.settings["method"],
            "settings": json.dumps(method_settings(self.method)),
            "chosen": json.dumps(self.chosen),
            "converged": int(self.converged),
            "n_bins": self.n_bins,
            "bin_width": self.bin_width,
            "excluded": json.dumps(list(self.excluded.items())),
            "details": json.dumps(dict(self.details)),
        }
        of_data = self.family.describe(self.data) if self.family.describe else {}
        return (
            self.model.to_xarray()
            .assign(floored=(PAIR_DIMS, self.floored), **of_data)
            .assign_attrs({key: value for key, value in provenance.items() if value is not None})
        )

    def _summary(self) -> tuple[str, pd.DataFrame | None]:
        table = self.model.pairs.labels.assign(**{self.model.SCALE.name: self.couplings})
        largest = table.iloc[np.argsort(-np.abs(self.couplings), kind="stable")[:5]]
        settings = method_settings(self.method)
        simple = [f"{k}={v}" for k, v in settings.items() if isinstance(v, str | int | float)]
        lines = [repr(self)[1:-1], f"Settings: {', '.join(simple) or 'none'}"]
        text = "\n".join(filter(None, [*lines, self.convergence_message, "The largest couplings:"]))
        return text, largest.reset_index(drop=True)

    def __repr__(self) -> str:
        is_plain = (
            isinstance(self.model, EnergyModel) or self.family.name == self.settings["method"]
        )
        notes = [] if is_plain else [self.family.name]
        notes += [self.settings["method"], f"{self.model.n_units} units"]
        notes += [f"{len(self.excluded)} left out"] if self.excluded else []
        notes += [f"{self.n_bins:,} bins"] if self.n_bins else []
        notes += ["converged" if self.converged else "NOT converged"]
        return f"<Fit: {', '.join(notes)}>"


# The manual's names for what `fit_potts` and `fit_gaussian` give.
PottsFit = GaussianFit = Fit


def require_fit(value: object, function: str, *families: Family) -> None:
    """Refuse anything but a fit, and if families are given, a fit of another."""
    if not isinstance(value, Fit):
        raise InputError(f"{function} takes results of si.fit, not {type(value).__name__}.")
    if (names := [each.name for each in families]) and value.family.name not in names:
        wanted = " or ".join(names)
        raise InputError(f"{function} takes {wanted} fits, not a {value.family.name} fit.")


def like_fitted(states: States, fit: Fit[Any] | Model, name: str) -> States:
    """Other states than a fit's own, with its units in its order; or a refusal."""
    if not isinstance(states, States):
        raise InputError(f"{name} must be States, not {type(states).__name__}.")
    if isinstance(fit, Model):
        return states.select(fit.unit_ids)
    if fit.bin_width and states.bin_width and not np.isclose(fit.bin_width, states.bin_width):
        raise InputError(f"{name} needs the fit's bin width, {fit.bin_width:g} s.")
    of_events = getattr(fit.data, "event_stops", None) is not None
    if (of_events and states.bin_width) or (fit.bin_width and states.event_stops is not None):
        raise InputError(f"{name} and the fit must both be of events, or both of fixed bins.")
    fitted = states.select(fit.model.unit_ids)
    varies = dict(zip(states.unit_ids, states.active_bins % states.n_bins > 0, strict=True))
    if ignored := [u for u in fit.excluded if varies.get(u) and states is not fit.data]:
        warn(f"The fit left out unit {listing(ignored)}, so its firing in {name} is ignored too.")
    return fitted


def require_unseen(states: States, fit: Fit[Any]) -> None:
    """Refuse bins that were fitted, where that can be told."""
    if isinstance(fit.data, Binned) and shared_time(fit.data, states):
        raise InputError(
            "These bins overlap the fitted ones, so the model would look better than it is. Split "
            "the states with si.hold_out, and fit only the first part; or give another epoch."
        )
