"""Couplings along a range of lasso penalties."""

from collections.abc import Iterable

import numpy as np
import xarray as xr

from spikeising._compute import with_progress
from spikeising.errors import InputError
from spikeising.inference.fitting import fit_together, units_to_leave_out
from spikeising.inference.ising.family import ISING
from spikeising.inference.ising.pseudolikelihood import Pseudolikelihood, largest_l1
from spikeising.spikes.binned.states import States


def l1_path(states: States, l1: Iterable[float] | None = None, *, l2: float = 0.0) -> xr.Dataset:
    """Fit by pseudo-likelihood at each of several weights of the lasso (L1) penalty.

    Parameters
    ----------
    states : States
    l1 : list of float, optional
        The weights. By default there are 20, from the smallest weight that sets every coupling to
        zero down to a thousandth of that weight.
    l2 : float
        The L2 penalty of every fit, as in `Pseudolikelihood`.

    Returns
    -------
    xarray.Dataset
        ``h``, ``J``, ``n_couplings`` and ``converged`` along the dimension ``l1``.

    Examples
    --------
    >>> import spikeising as si
    >>> states = si.IsingModel([-2, -2], [[0, 1], [1, 0]]).sample(2000, rng=0)
    >>> l1_path(states, [1000, 1]).n_couplings.values
    array([0, 1])
    """
    excluded = units_to_leave_out(ISING.checked(states), ISING)
    if l1 is None:
        l1 = np.geomspace(1.0001, 1e-3, 20) * max(largest_l1(states), 1e-6)
    weights = [float(weight) for weight in l1]
    if not weights:
        raise InputError("l1 is empty. Give at least one weight.")
    fits = [
        fit_together([states], Pseudolikelihood(l2, each), excluded, 0)[0]
        for each in with_progress(weights, "Lasso path", "fit")
    ]
    path = xr.concat([fit.model.to_xarray() for fit in fits], "l1", data_vars="all", join="exact")
    return path.assign_coords(l1=weights).assign(
        n_couplings=("l1", [np.count_nonzero(fit.model.J) // 2 for fit in fits]),
        converged=("l1", [fit.converged for fit in fits]),
    )
