"""The Ising fits of the three roles, for the figures and the classical measures."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from spikeising._arrays import read_only
from spikeising.inference.fitting import fit_together
from spikeising.inference.method import Method
from spikeising.inference.result import Fit
from spikeising.inference.unusable_units import constant_units
from spikeising.models.ising import IsingModel
from spikeising.replay.assemblies.units import UsableUnits
from spikeising.replay.design import TASK
from spikeising.spikes.binned.states import States
from spikeising.spikes.units import UnitId, positions

# A prior shrinks a short epoch's couplings more than a long one's, so it must be weak.
REPLAY_L2 = 0.4


def fit_epochs(units: UsableUnits, method: Method, seed: int) -> dict[str, Fit]:
    """Return each role's fit, with the same settings and on all of the usable units."""
    epochs = [*units.states.values()]
    if not any(silent := [constant_units(each) for each in epochs]):
        fits = fit_together(epochs, method, units.excluded, seed)
    else:
        [task] = fit_together([units.states[TASK]], method, units.excluded, seed)
        fits = [
            task if states is task.data else _with_silent_units(task, states, own)
            for states, own in zip(epochs, silent, strict=True)
        ]
    return dict(zip(units.states, fits, strict=True))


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
