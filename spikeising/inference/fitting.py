"""The entry points for fitting."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np

from spikeising._arrays import Seed, is_symmetric, read_only, resolve_seed
from spikeising._compute import serial_blas
from spikeising.errors import InputError, listing, warn
from spikeising.inference.family import Family
from spikeising.inference.gaussian.family import GAUSSIAN
from spikeising.inference.method import Estimate, Method, Resumable, Tunable, require_within_limit
from spikeising.inference.potts.family import POTTS
from spikeising.inference.registry import as_method, family_of, method_name
from spikeising.inference.result import Fit, require_fit
from spikeising.inference.settings import plain_data
from spikeising.models.gaussian import GaussianModel
from spikeising.models.potts import PottsModel
from spikeising.spikes.binned.base import Binned
from spikeising.spikes.binned.moments import Moments
from spikeising.spikes.units import UnitId


def fit(
    data: Binned | Moments,
    method: str | Method = "pseudolikelihood",
    *,
    start: Fit | None = None,
    rng: Seed = None,
) -> Fit:
    """Fit an Ising model to binned activity, and return a `Fit`.

    The model has a field h for each unit and a coupling J for each pair; see `IsingModel`. A unit
    that is always silent or always active has no finite field, so it is left out with a warning and
    listed in ``fit.excluded``. A unit that is an exact copy or the exact opposite of an earlier
    unit is left out too, since the pair has no finite coupling.

    Parameters
    ----------
    data : States or Moments
        The states, as from `binarize`. The closed-form methods need only their moments.
    method : str or Method
        ``"pseudolikelihood"``, ``"boltzmann"``, ``"exact"`` or ``"independent"``; one of the closed
        forms ``"mean_field"``, ``"tap"``, ``"independent_pair"``, ``"sessak_monasson"``,
        ``"density_consistency"``, ``"bethe"`` and ``"trw"``; ``"k_pairwise"``, which also matches
        how many units fire at once; ``"kinetic"``, for directed couplings from earlier bins; or a
        settings object such as ``Pseudolikelihood(l2=0.4)``. To repeat an earlier fit of any kind
        of model, pass that fit's ``method``.
    start : Fit, optional
        An earlier fit of the same units, from which ``"boltzmann"`` or ``"k_pairwise"`` continues
        learning.
    rng : int or numpy.random.Generator, optional
        The seed, for methods that draw random samples.

    Examples
    --------
    >>> import spikeising as si
    >>> states = si.IsingModel([-2, -2], [[0, 1], [1, 0]]).sample(200_000, rng=0)
    >>> fit(states)
    <Fit: pseudolikelihood, 2 units, 200,000 bins, converged>
    """
    method = as_method(method)
    family = family_of(method)
    data = family.checked(data)
    excluded = units_to_leave_out(data, family)
    return fit_together([data], method, excluded, resolve_seed(rng), start)[0]


def fit_potts(
    data: Any,
    method: str = "pseudolikelihood",
    *,
    q: int | None = None,
    rng: Seed = None,
    **settings: Any,
) -> Fit[PottsModel]:
    """Fit a Potts model, in which each unit takes one of q states, such as 0, 1 or 2 spikes.

    A state that a unit never takes is counted as if it occurred in half a bin. A unit that
    duplicates an earlier unit, even with its states relabelled, is left out with a warning. The
    fitted model is in the reference gauge: every field and coupling of state 0 is zero.

    Parameters
    ----------
    data : Samples, or array_like of shape (n_samples, n_units)
        Whole numbers from 0, such as those of ``si.bin_counts(rec, 0.1, q=4)``.
    method : {"pseudolikelihood", "boltzmann", "mean_field", "independent"}
    q : int, optional
        The number of states. By default, the q that was given to `bin_counts`, or else the largest
        value plus one.
    rng : int or numpy.random.Generator, optional
    **settings
        Pseudo-likelihood and Boltzmann learning take the penalty ``l2`` (1 by default, or ``"cv"``
        for cross-validation), which for q = 2 equals the Ising model's ``l2``. Boltzmann learning
        also takes ``max_rounds``. Mean field takes ``pseudocount``, the weight from 0 to 1 with
        which uniform frequencies are mixed into the data's (by default ``"cv"``).

    Examples
    --------
    >>> import spikeising as si
    >>> fit_potts(si.bin_counts(si.read("data"), 0.1, "task", q=3))
    <Fit: Potts, pseudolikelihood, 20 units, 3,000 bins, converged>
    """
    return cast(Fit[PottsModel], fit(data, POTTS.method(method, q=q, **settings), rng=rng))


def fit_gaussian(
    data: Any, method: str = "maximum_likelihood", **settings: Any
) -> Fit[GaussianModel]:
    """Fit a Gaussian graphical model, whose couplings are partial correlations.

    A unit that never varies, or that is a rescaled copy of an earlier unit, is left out with a
    warning.

    Parameters
    ----------
    data : Samples, or array_like of shape (n_bins, n_units)
    method : {"maximum_likelihood", "graphical_lasso", "pseudolikelihood"}
        Maximum likelihood inverts the covariance matrix. The graphical lasso is scikit-learn's.
        Pseudo-likelihood is a lasso regression of each unit on all the others. Standard errors are
        always those of maximum likelihood, so no unit may be a sum of other units.
    **settings
        ``alpha`` is the lasso penalty per bin on standardised data, as in scikit-learn, or ``"cv"``
        to choose it on held-out blocks. By default it is ``"cv"`` for the graphical lasso and 0
        for pseudo-likelihood.

    Examples
    --------
    >>> import spikeising as si
    >>> samples = si.GaussianModel([0, 0], [[2, -1], [-1, 2]]).sample(10_000, rng=0)
    >>> fit_gaussian(samples).model.partial_correlations.round(1)
    array([[1. , 0.5],
           [0.5, 1. ]])
    """
    return cast(Fit[GaussianModel], fit(data, GAUSSIAN.method(method, **settings), rng=0))


def units_to_leave_out(data: Binned | Moments, family: Family) -> dict[UnitId, str]:
    """The constant and the repeated units of a user's data, with a warning."""
    constant = family.constant_units(data)
    if len(constant) == data.n_units:
        raise InputError(
            "Every unit always has the same value, so nothing can be fitted. "
            "Check the time unit and the bin width."
        )
    if constant:
        warn(f"Left out unit {listing(constant)}: always the same value.")
    repeated = {u: why for u, why in family.repeated_units(data).items() if u not in constant}
    if repeated:
        named = listing([f"{unit!r} ({why})" for unit, why in repeated.items()], quote=False)
        warn(
            f"Left out unit {named}: such a pair has no finite coupling. Check whether one neuron "
            "is listed twice."
        )
    return constant | repeated


def fit_together(
    datasets: Sequence[Binned | Moments],
    requested: Method,
    excluded: Mapping[UnitId, str],
    seed: int,
    start: Fit | None = None,
) -> list[Fit]:
    """Fit several epochs alike: the same units, in the same order, with the same settings."""
    units = tuple(unit for unit in datasets[0].unit_ids if unit not in excluded)
    require_within_limit(requested, len(units))
    datasets = [data if data.unit_ids == units else data.select(units) for data in datasets]
    epochs = [data for data in datasets if isinstance(data, Binned)]
    with serial_blas():
        method = requested.tuned(epochs) if epochs and isinstance(requested, Tunable) else requested
        estimates = [_estimate(data, method, start, seed) for data in datasets]
    nowhere = np.zeros((len(units), len(units)), bool)
    return [
        Fit(
            model=estimate.model,
            family=family_of(method),
            method=method,
            requested=requested,
            data=data,
            excluded=dict(excluded),
            convergence_message=estimate.convergence_message,
            floored=read_only(nowhere if estimate.floored is None else estimate.floored, bool),
            details=plain_data(estimate.details),
            seed=seed,
        )
        for data, estimate in zip(datasets, estimates, strict=True)
    ]


def _estimate(data: Binned | Moments, method: Method, start: Fit | None, seed: int) -> Estimate:
    rng, name = np.random.default_rng(seed), method_name(method)
    if start is None:
        estimate = checked_estimate(data, method, rng)
    else:
        require_fit(start, "start=", family_of(method))
        if not isinstance(method, Resumable):
            raise InputError(f"{name} takes no start. Give method='boltzmann'.")
        if start.model.unit_ids != data.unit_ids:
            raise InputError("start= must be a fit of the same units, in the same order.")
        estimate = method.resume(data, Estimate(start.model, details=start.details), rng)
        _require_sound_model(estimate.model, data, method)
    if estimate.convergence_message:
        where = f" of {data.epoch}" if isinstance(data, Binned) and data.epoch else ""
        warn(f"The {name} fit{where} did not converge. {estimate.convergence_message}")
    return estimate


def checked_estimate(data: Binned | Moments, method: Method, rng: np.random.Generator) -> Estimate:
    """Return a method's estimate, if its model is one of the family and of these units."""
    estimate = method.estimate(data, rng)
    _require_sound_model(estimate.model, data, method)
    return estimate


def _require_sound_model(model: Any, data: Binned | Moments, method: Method) -> None:
    """Catch the slips of a lab's own method or family."""
    name, kind = method_name(method), family_of(method).model
    if not isinstance(model, kind):
        raise InputError(
            f"{name} must give an instance of {kind.__name__}, or register its family."
        )
    if model.unit_ids != data.unit_ids:
        raise InputError(f"{name} must give its model unit_ids=data.unit_ids.")
    if not (model.pairs.directed or is_symmetric(model.pair_strength)):
        raise InputError(
            f"{name} gave asymmetric couplings, so its model's pairs must be directed."
        )
