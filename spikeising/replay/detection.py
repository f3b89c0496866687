"""The test for assemblies that a task leaves reactivated."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from spikeising._arrays import Seed, resolve_seed
from spikeising._compute import serial_blas
from spikeising.errors import InputError
from spikeising.inference.catalogue import as_method
from spikeising.inference.fitting import constant_units, fit_together
from spikeising.inference.method import Method, require_in_range
from spikeising.inference.pseudolikelihood import Pseudolikelihood
from spikeising.inference.result import Fit
from spikeising.replay.candidates import find_candidates
from spikeising.replay.cofiring import Cofiring, cofiring_change
from spikeising.replay.coupling_change import CouplingChange
from spikeising.replay.epoch_checks import require_disjoint
from spikeising.replay.multiplicity import holm
from spikeising.replay.verdict import LEVEL, ROLES, Assembly, ReplayResult, Verdict
from spikeising.spikes.binning import DEFAULT_BIN_WIDTH, binarize
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording
from spikeising.spikes.states import States
from spikeising.spikes.units import UnitId

DEFAULT_MIN_SPIKES = 50
_MIN_UNITS = 6
_MIN_SECONDS = 30.0
# A prior shrinks a short epoch's couplings more than a long one's, so keep it weak.
_REPLAY_L2 = 0.4


def detect_replay(
    recording: Recording,
    pre: str | Intervals = "pre",
    task: str | Intervals = "task",
    post: str | Intervals = "post",
    *,
    method: str | Method = "pseudolikelihood",
    bin_width: Any = DEFAULT_BIN_WIDTH,
    min_spikes: int = DEFAULT_MIN_SPIKES,
    rng: Seed = None,
) -> ReplayResult:
    """Find groups of units that fire together in a task, and more so after it than before.

    Groups are chosen from the task's couplings alone. Each must then pass four tests of the
    change from `pre` to `post`; see `Assembly`.

    Parameters
    ----------
    recording : Recording
    pre, task, post : str or Intervals
        The three epochs, which may not overlap. Use the same sleep state before and after.
    method : str or Method
        How to fit each epoch. ``"pseudolikelihood"`` here means ``Pseudolikelihood(l2=0.4)``.
    bin_width : float, quantity or str
        Seconds, ``25 * pq.ms`` or ``"25ms"``.
    min_spikes : int
        A unit with fewer spikes in any epoch is left out of all three.
    rng : int or numpy.random.Generator, optional

    Examples
    --------
    >>> import spikeising as si
    >>> result = detect_replay(si.read("data"), rng=0)
    >>> result.assemblies[0].units
    (2, 5, 11, 14, 17)
    """
    require_in_range("min_spikes", min_spikes, 1)
    fitter = as_method(method)
    if isinstance(method, str) and isinstance(fitter, Pseudolikelihood):
        fitter = Pseudolikelihood(l2=_REPLAY_L2)
    epochs = dict(zip(ROLES, (pre, task, post), strict=True))
    states = {role: binarize(recording, bin_width, epoch) for role, epoch in epochs.items()}
    require_disjoint(states)
    excluded = _unusable_units(states, min_spikes)
    seed = resolve_seed(rng)
    fits = dict(zip(ROLES, fit_together([*states.values()], fitter, excluded, seed), strict=True))
    with serial_blas():
        candidates = _judge_candidates(fits, np.random.default_rng(seed))
    return ReplayResult(candidates, fits, int(min_spikes), seed)


def _unusable_units(epochs: Mapping[str, States], min_spikes: int) -> dict[UnitId, str]:
    """The units to leave out of all epochs, or an error if too little would remain."""
    excluded: dict[UnitId, str] = {}
    for role, states in epochs.items():
        assert states.binning is not None
        name, seconds = states.epoch or role, states.binning.intervals.duration
        if seconds < _MIN_SECONDS:
            raise InputError(
                f"Epoch {name!r} lasts {seconds:g} s, and the test needs at least "
                f"{_MIN_SECONDS:g} s. Check the epoch's limits and their time unit."
            )
        counts = zip(states.unit_ids, states.binning.binned_spikes, strict=True)
        sparse = {unit: f"only {n} spikes in {name}" for unit, n in counts if n < min_spikes}
        excluded = sparse | constant_units(states) | excluded
    unit_ids = epochs["task"].unit_ids
    if (n_usable := len(unit_ids) - len(excluded)) < _MIN_UNITS:
        raise InputError(
            f"Only {n_usable} of {len(unit_ids)} units have {min_spikes} spikes in every epoch, "
            f"and the test needs {_MIN_UNITS}. Use longer epochs, more units or a lower min_spikes."
        )
    return {unit: excluded[unit] for unit in unit_ids if unit in excluded}


def _judge_candidates(fits: Mapping[str, Fit], rng: np.random.Generator) -> tuple[Assembly, ...]:
    pre, task, post = (fits[role] for role in ROLES)
    groups = find_candidates(task.model.J, task.J_error)
    if not groups:
        return ()
    couplings = CouplingChange(pre, post)
    cofiring = Cofiring(pre.states), Cofiring(post.states)
    effects = [couplings.effect(members) for members in groups]
    excesses = [cofiring_change(*cofiring, members) for members in groups]
    p_change = np.array([effect.p_value for effect in effects])
    p_specificity = np.array([couplings.specificity(members, rng) for members in groups])
    p_cofiring = np.array([change.p_value for _, change in excesses])
    p_group_wide = np.array([couplings.weakest_without_one(members) for members in groups])

    p_any_members = np.where(p_cofiring <= LEVEL, np.maximum(p_change, p_specificity), 1)
    p_overall = holm(np.where(p_group_wide <= LEVEL, p_any_members, 1))
    is_partial = (holm(p_any_members) <= LEVEL) & (p_group_wide > LEVEL)
    assemblies = [
        Assembly(
            units=tuple(task.model.unit_ids[i] for i in members),
            verdict=_verdict(p_overall[k] <= LEVEL, is_partial[k]),
            p_value=float(p_overall[k]),
            effect=effects[k].value,
            effect_low=effects[k].interval[0],
            effect_high=effects[k].interval[1],
            cofiring_pre=excesses[k][0],
            cofiring_post=excesses[k][0] + excesses[k][1].value,
            p_change=float(p_change[k]),
            p_specificity=float(p_specificity[k]),
            p_cofiring=float(p_cofiring[k]),
            p_group_wide=float(p_group_wide[k]),
        )
        for k, members in enumerate(groups)
    ]
    return tuple(
        sorted(assemblies, key=lambda a: (a.verdict == "not detected", a.p_value, a.p_change))
    )


def _verdict(passed: bool, is_partial: bool) -> Verdict:
    if passed:
        return "reactivated assembly"
    return "change not shown to be group-wide" if is_partial else "not detected"
