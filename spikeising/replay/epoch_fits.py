"""The Ising fits of pre, task and post, for the figures and the classical measures."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from spikeising._arrays import read_only
from spikeising.inference.fitting import fit_together
from spikeising.inference.result import Fit
from spikeising.inference.unusable_units import constant_units
from spikeising.models.ising import IsingModel
from spikeising.replay.design import BinnedEpochs, ReplayDesign
from spikeising.spikes.binned.states import States
from spikeising.spikes.units import UnitId, positions


def fit_epochs(binned: BinnedEpochs, design: ReplayDesign) -> dict[str, Fit]:
    """Each role's, with the same settings and on all of the units."""
    epochs = [*binned.states.values()]
    if not any(silent := [constant_units(each) for each in epochs]):
        fits = fit_together(epochs, design.method, binned.excluded, design.seed)
    else:
        [task] = fit_together([binned.states["task"]], design.method, binned.excluded, design.seed)
        fits = [
            task if states is task.data else _with_silent_units(task, states, units)
            for states, units in zip(epochs, silent, strict=True)
        ]
    return dict(zip(binned.states, fits, strict=True))


def _with_silent_units(task: Fit, states: States, silent: Mapping[UnitId, str]) -> Fit:
    """A rest fitted as the task was. A silent unit is uncoupled, and fires in half a bin."""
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
