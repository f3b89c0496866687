"""The entry point for fitting."""

from collections.abc import Mapping, Sequence

import numpy as np

from spikeising._arrays import Seed, read_only, resolve_seed
from spikeising._compute import serial_blas
from spikeising.errors import InputError, listing, warn
from spikeising.inference.duplicates import perfectly_correlated, warn_of_duplicates
from spikeising.inference.method import Estimate, Method, Resumable, Tunable, as_moments
from spikeising.inference.registry import as_method, method_name, plain_data
from spikeising.inference.result import Fit, require_fit
from spikeising.spikes.binned.moments import Moments
from spikeising.spikes.binned.states import States
from spikeising.spikes.units import UnitId


def fit(
    data: States | Moments,
    method: str | Method = "pseudolikelihood",
    *,
    start: Fit | None = None,
    rng: Seed = None,
) -> Fit:
    """Fit an Ising model.

    A unit that is always silent or always active has no finite field. It is left out with a
    warning, and listed in ``fit.excluded``. So is a unit that is an exact copy or the exact
    opposite of an earlier one, since the pair has no finite coupling.

    Parameters
    ----------
    data : States or Moments
        Moments are enough for the closed forms.
    method : str or Method
        ``"pseudolikelihood"``, ``"boltzmann"``, ``"exact"`` or ``"independent"``; one of the closed
        forms ``"mean_field"``, ``"tap"``, ``"independent_pair"``, ``"sessak_monasson"``,
        ``"density_consistency"``, ``"bethe"`` and ``"trw"``; or a settings object such as
        ``Pseudolikelihood(l2=0.4)``.
    start : Fit, optional
        An earlier fit of the same units for Boltzmann learning to go on from.
    rng : int or numpy.random.Generator, optional
        For methods that sample.

    Examples
    --------
    >>> import spikeising as si
    >>> states = si.IsingModel([-2, -2], [[0, 1], [1, 0]]).sample(200_000, rng=0)
    >>> fit(states)
    <Fit: pseudolikelihood, 2 units, 200,000 bins, converged>
    """
    method = as_method(method)
    excluded = units_to_leave_out(data)
    return fit_together([data], method, excluded, resolve_seed(rng), start)[0]


def units_to_leave_out(data: States | Moments) -> dict[UnitId, str]:
    """Check what a user gave as data, and warn of its constant and its duplicate units."""
    if not isinstance(data, States | Moments):
        raise InputError(
            f"Expected States or Moments, not {type(data).__name__}. Use si.binarize on a "
            "recording, or si.States.from_array on a bins × units matrix."
        )
    excluded = constant_units(data)
    if len(excluded) == data.n_units:
        raise InputError(
            "Every unit is always silent or always active, so nothing can be fitted. "
            "Check the time unit and the bin width."
        )
    if excluded:
        warn(f"Left out unit {listing(excluded)}: always silent or always active.")
    duplicates = perfectly_correlated(as_moments(data).correlation, data.unit_ids)
    warn_of_duplicates(duplicates)
    return excluded | duplicates


def constant_units(data: States | Moments) -> dict[UnitId, str]:
    """The units that never change state, each with a reason for the record."""
    firing = data.active_bins / data.n_bins if isinstance(data, States) else data.firing
    where = f" in {data.epoch}" if isinstance(data, States) and data.epoch else ""
    return {
        unit: ("silent" if p <= 0 else "always active") + where
        for unit, p in zip(data.unit_ids, firing, strict=True)
        if not 0 < p < 1
    }


def fit_together(
    datasets: Sequence[States | Moments],
    requested: Method,
    excluded: Mapping[UnitId, str],
    seed: int,
    start: Fit | None = None,
) -> list[Fit]:
    """Fit several epochs alike: the same units, in the same order, with the same settings."""
    units = tuple(unit for unit in datasets[0].unit_ids if unit not in excluded)
    datasets = [data if data.unit_ids == units else data.select(units) for data in datasets]
    epochs = [data for data in datasets if isinstance(data, States)]
    with serial_blas():
        method = requested.tuned(epochs) if epochs and isinstance(requested, Tunable) else requested
        estimates = [_estimate(data, method, start, seed) for data in datasets]
    nowhere = np.zeros((len(units), len(units)), bool)
    return [
        Fit(
            model=estimate.model,
            method=method,
            requested=requested,
            data=data,
            excluded=dict(excluded),
            shortfall=estimate.shortfall,
            floored=read_only(nowhere if estimate.floored is None else estimate.floored, bool),
            details=plain_data(estimate.details),
            seed=seed,
        )
        for data, estimate in zip(datasets, estimates, strict=True)
    ]


def _estimate(data: States | Moments, method: Method, start: Fit | None, seed: int) -> Estimate:
    rng = np.random.default_rng(seed)
    if start is None:
        estimate = method.estimate(data, rng)
    else:
        require_fit(start, "start=")
        if not isinstance(method, Resumable):
            raise InputError(f"{method_name(method)} takes no start. Give method='boltzmann'.")
        if start.model.unit_ids != data.unit_ids:
            raise InputError("start= must be a fit of the same units, in the same order.")
        estimate = method.resume(data, Estimate(start.model, details=start.details), rng)
    if estimate.model.unit_ids != data.unit_ids:
        raise InputError(f"{method_name(method)} must give its model unit_ids=data.unit_ids.")
    if estimate.shortfall:
        where = f" of {data.epoch}" if isinstance(data, States) and data.epoch else ""
        warn(f"The {method_name(method)} fit{where} did not converge. {estimate.shortfall}")
    return estimate
