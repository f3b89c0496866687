"""Ising fits of whole epochs, which a result makes only when something reads them."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from spikeising._arrays import read_only
from spikeising.inference.fitting import fit_together
from spikeising.inference.method import Method
from spikeising.inference.result import Fit
from spikeising.inference.unusable_units import constant_units
from spikeising.models.ising import IsingModel
from spikeising.replay.design import TASK
from spikeising.spikes.binned.states import States
from spikeising.spikes.units import UnitId, positions


def fit_epochs(
    states: Mapping[str, States], method: Method, excluded: Mapping[UnitId, str], seed: int
) -> dict[str, Fit]:
    """Return each role's fit, with the same settings and on all of the units."""
    epochs = [*states.values()]
    if not any(silent := [constant_units(each) for each in epochs]):
        fits = fit_together(epochs, method, excluded, seed)
    else:
        [task] = fit_together([states[TASK]], method, excluded, seed)
        fits = [
            task if each is task.data else _with_silent_units(task, each, own)
            for each, own in zip(epochs, silent, strict=True)
        ]
    return dict(zip(states, fits, strict=True))


def _with_silent_units(task: Fit, states: States, silent: Mapping[UnitId, str]) -> Fit:
    """Return a rest's fit, made as the task's was.

    A silent unit is uncoupled, and fires in half a bin.
    """
    [fit] = fit_together([states], task.method, silent, task.seed)
    firing, n = positions(states.unit_ids, fit.model.unit_ids), states.n_units
    h, J, floored = np.full(n, -np.log(2 * states.n_bins)), np.zeros((n, n)), ~np.eye(n, dtype=bool)
    block = np.ix_(firing, firing)
    h[firing], J[block], floored[block] = fit.model.h, fit.model.J, fit.floored
    return replace(
        fit,
        model=IsingModel(h, J, states.unit_ids),
        data=states,
        floored=read_only(floored, bool),
        requested=task.requested,
        excluded=task.excluded,
    )
