"""The scan of an Ising model under a rising drive, and its result."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from spikeising._arrays import Floats, Seed, read_only, resolve_seed
from spikeising._compute import serial_blas
from spikeising._display import Summarised, plural
from spikeising.diagnostics.drive.groups import DrivenModel, beyond_drift, self_sustaining_groups
from spikeising.diagnostics.drive.links import Links, reference_fit
from spikeising.diagnostics.drive.response import Response, response
from spikeising.errors import InputError
from spikeising.inference.ising.family import ISING
from spikeising.inference.result import Fit, require_fit
from spikeising.models.ising import IsingModel
from spikeising.spikes.binned.masking import mask_of_bins
from spikeising.spikes.binned.states import States
from spikeising.spikes.recording import Recording
from spikeising.spikes.units import UnitId, UnitIds, from_short_names, positions, short_names

_N_DRIVES = 41
_MOST_DRIVES = 1000
_MOST_PRINTED_GROUPS = 20


@dataclass(frozen=True, eq=False)
class DriveScan(Summarised):
    """A DriveScan holds the groups of units that `drive_scan` found, and each unit's response.

    The drive H is a number that is added to every unit's field. Drives are in log odds, as fields
    are.

    Attributes
    ----------
    groups : tuple of tuple
        The unit ids of each self-sustaining group, in the order in which the groups switch on.
    switching_drives : ndarray, shape (n_groups,)
        The drive at which each group, with all other units silent, is as likely to be wholly active
        as wholly silent. The members of a strongly coupled group are most susceptible there.
    recurrence : ndarray, shape (n_groups,)
        The fraction of bootstrap resamples of the data in which each group is found again; NaN for
        a model that was not fitted to data.
    response : xarray.Dataset
        Each unit's ``activity`` ⟨x_i⟩ and ``susceptibility`` d⟨x_i⟩/dH in the whole model, along
        the dimensions ``drive`` and ``unit``.
    model : IsingModel
        The model that was scanned, in which the couplings of masked pairs are zero.
    n_masked : int or None
        The number of masked pairs; None if no recording was given.
    n_drifting : int
        The number of further groups that were dropped, because slow changes of rate could explain
        their couplings.
    seed : int
        Pass it as `rng` to repeat the scan.
    """

    groups: tuple[UnitIds, ...]
    switching_drives: Floats
    recurrence: Floats
    response: xr.Dataset
    model: IsingModel
    n_masked: int | None
    n_drifting: int
    seed: int

    @property
    def table(self) -> pd.DataFrame:
        """Return one row per group, from 1, with its ``units``, ``drive`` and ``recurrence``."""
        columns = {
            "units": list(self.groups),
            "drive": self.switching_drives,
            "recurrence": self.recurrence,
        }
        return pd.DataFrame(columns, pd.RangeIndex(1, len(self.groups) + 1, name="group"))

    def response_of(self, units: Iterable[UnitId], drives: ArrayLike | None = None) -> xr.Dataset:
        """Return the `response` of some units while all the others are held silent.

        In the whole model, the first large group to switch on can carry the other groups along.
        Silencing the other units shows a group's own response, whether the group was found in this
        epoch or in another. By default, the `drives` are the scan's.
        """
        model, listed = self.model, list(units) if np.iterable(units) else []
        if not listed:
            raise InputError("Give a list of unit ids, such as scan.groups[0].")
        members = positions(model.unit_ids, from_short_names(model.unit_ids, listed))
        levels = _checked_drives(self.response["drive"] if drives is None else drives)
        rng = np.random.default_rng(self.seed)
        found = response(model.h[members], model.J[np.ix_(members, members)], levels, rng)
        return _labelled(found, levels, tuple(model.unit_ids[k] for k in members))

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        yield f"{self._headline}."
        names = short_names(self.model.unit_ids)
        for number, units in enumerate(self.groups[:_MOST_PRINTED_GROUPS], 1):
            listed, fraction = ", ".join(names[unit] for unit in units), self.recurrence[number - 1]
            drive = self.switching_drives[number - 1]
            again = "" if np.isnan(fraction) else f", and recur in {fraction:.0%} of resampled data"
            yield f"  {number}. Units {listed} switch on at a drive of {drive:.2f}{again}."
        if len(self.groups) > _MOST_PRINTED_GROUPS:
            yield f"  The scan's table lists all {len(self.groups)} groups."
        if self.groups:
            yield (
                "The drive is an input to every unit, in log odds. Each group was tested with all "
                "other units silent."
            )
        if self.n_drifting:
            yield (
                f"The scan dropped {plural(self.n_drifting, 'coupled group')}. Slow changes of "
                "rate could explain the couplings, or the data are too short to tell."
            )
        if self.n_masked:
            yield (
                f"The scan ignored {plural(self.n_masked, 'pair')} of units that a spike sorter "
                "could have confused, such as those on one electrode."
            )
        elif self.n_masked is None and np.isfinite(self.recurrence).any():
            yield "Errors of spike sorting can also make a group. To mask them, give recording=."

    @property
    def _headline(self) -> str:
        n_groups = plural(len(self.groups), "self-sustaining group")
        found = n_groups if self.groups else "No self-sustaining group"
        return f"{found} among {self.model.n_units} units"

    def __repr__(self) -> str:
        return f"<DriveScan: {self._headline}>"


def drive_scan(
    fit: Fit | IsingModel,
    *,
    recording: Recording | None = None,
    drives: ArrayLike | None = None,
    rng: Seed = None,
) -> DriveScan:
    """Add a rising drive H to all fields of a model, and find the groups that switch on together.

    The driven model is P(x) ∝ exp(Σ (h_i + H) x_i + Σ J_ij x_i x_j), after Tavoni and others
    (2017). A group is three or more units that are clearly coupled to each other, and that are a
    local minimum of the energy once the drive has switched them on. Each group is sought with all
    other units held silent, so a model that runs away can be scanned too.

    Whether a pair is clearly coupled is judged by pseudo-likelihood, whatever the fit's method. The
    members must also coincide more than their rates over 10 s explain, which takes at least a few
    minutes of data to show.

    Parameters
    ----------
    fit : Fit or IsingModel
        A fit of states by any Ising method, or a model whose couplings are known exactly.
    recording : Recording, optional
        The fit's own recording. The pairs that `detect_replay` would mask, because a spike sorter
        could have confused their units, then count as uncoupled.
    drives : array_like, optional
        The rising drives at which to give the ``response``. They do not change the groups. By
        default there are 41, from below the first group's drive until most units are active.
    rng : int or numpy.random.Generator, optional

    Examples
    --------
    >>> import spikeising as si
    >>> recording = si.read("data")
    >>> fit = si.fit(si.binarize(recording, epoch="task"))
    >>> drive_scan(fit, recording=recording, rng=0).groups
    ((2, 5, 11, 14, 17),)
    """
    model, states = _model_and_states(fit)
    levels = None if drives is None else _checked_drives(drives)
    usable, n_masked = model.pairs.usable, None
    if recording is not None:
        if states is None:
            raise InputError("recording= needs a fit of that recording's states, not a model.")
        mask = mask_of_bins(recording, [states])
        usable, n_masked = mask.usable, sum(mask.counts.values())
    seed = resolve_seed(rng)
    resampling, sampling = np.random.default_rng(seed).spawn(2)
    with serial_blas():
        links = Links.of(model, usable, None if states is None else reference_fit(states))
        driven = DrivenModel(model.h, model.J * usable, links)
        coupled = self_sustaining_groups(driven)
        groups = coupled if states is None else beyond_drift(coupled, states, usable)
        recurrence = [driven.recurrence(members, resampling) for members in groups]
        switching = np.array([*map(driven.switching_drive, groups)])
        if levels is None:
            # A model that runs away is busy at zero drive, and needs a negative one to fall silent.
            of_all = driven.switching_drive(np.arange(model.n_units))
            lowest = min(np.min(switching - 1, initial=0), of_all - 2, -model.h.max() - 2)
            highest = np.max(switching + 1, initial=1.5 - np.median(model.h))
            levels = np.linspace(lowest, highest, _N_DRIVES)
        found = response(driven.h, driven.J, levels, sampling)
    return DriveScan(
        groups=tuple(tuple(model.unit_ids[k] for k in members) for members in groups),
        switching_drives=read_only(switching),
        recurrence=read_only(recurrence),
        response=_labelled(found, levels, model.unit_ids),
        model=IsingModel(driven.h, driven.J, model.unit_ids, data_activity=model.data_activity),
        n_masked=n_masked,
        n_drifting=len(coupled) - len(groups),
        seed=seed,
    )


def _model_and_states(fit: Any) -> tuple[IsingModel, States | None]:
    """Return the model, and the states that tell its noise; None if its couplings are exact."""
    if isinstance(fit, IsingModel):
        model = fit
    else:
        require_fit(fit, "drive_scan", ISING)
        model = fit.model
        if isinstance(fit.data, States):
            return model, fit.data
    if model.data_activity and model.data_activity.n_bins:
        raise InputError(
            "Noise alone can give a fitted model groups, so the scan needs the fitted states. Give "
            "the result of si.fit(states), and not its model or a fit of moments. To take the "
            "couplings as exact, give si.IsingModel(model.h, model.J)."
        )
    return model, None


def _checked_drives(drives: ArrayLike) -> Floats:
    try:
        levels = np.atleast_1d(np.asarray(drives, float))
    except (TypeError, ValueError):
        levels = np.zeros(0)
    is_list = levels.ndim == 1 and 1 <= len(levels) <= _MOST_DRIVES
    if not (is_list and np.isfinite(levels).all() and np.all(np.diff(levels) > 0)):
        raise InputError(
            f"drives must be from 1 to {_MOST_DRIVES:,} finite numbers in rising order, such as "
            "np.linspace(0, 6, 31)."
        )
    return levels


def _labelled(found: Response, drives: Floats, unit_ids: UnitIds) -> xr.Dataset:
    variables = {name: (("drive", "unit"), each) for name, each in found._asdict().items()}
    return xr.Dataset(variables, {"drive": drives, "unit": list(unit_ids)})
