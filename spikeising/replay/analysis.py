"""The test for assemblies that a task leaves reactivated."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import comb
from typing import Any

import numpy as np

from spikeising._arrays import Seed, resolve_seed
from spikeising.comparison.epochs import require_disjoint
from spikeising.errors import InputError, collected_warnings
from spikeising.inference.fitting import fit_together
from spikeising.inference.method import Method, require_in_range
from spikeising.inference.registry import as_ising_method
from spikeising.inference.result import Fit
from spikeising.inference.unusable_units import constant_units
from spikeising.replay.assemblies.candidates import has_usable_triangle
from spikeising.replay.assemblies.significance import judge_candidates
from spikeising.replay.calibration import REPLAY_L2, why_uncalibrated
from spikeising.replay.data_checks import Caution, cautions_for
from spikeising.replay.result import ROLES, TESTS, Assembly, ReplayResult, Verdict
from spikeising.spikes.binned.binning import DEFAULT_BIN_WIDTH, binarize
from spikeising.spikes.binned.states import States
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording
from spikeising.spikes.sorting.masking import DEFAULT_MASK_DISTANCE, mask_pairs
from spikeising.spikes.units import UnitId

DEFAULT_MIN_SPIKES = 50
_MIN_UNITS = 6
_MIN_SECONDS = 30.0
_MIN_REST_SECONDS = 120.0
# With fewer possible groups of its size, even the best cannot stand out.
_MIN_GROUPS = 40


def detect_replay(
    recording: Recording,
    pre: str | Intervals = "pre",
    task: str | Intervals = "task",
    post: str | Intervals = "post",
    *,
    method: str | Method = "pseudolikelihood",
    bin_width: Any = DEFAULT_BIN_WIDTH,
    min_spikes: int = DEFAULT_MIN_SPIKES,
    mask_electrodes: bool = True,
    mask_distance: float = DEFAULT_MASK_DISTANCE,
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
        How to fit each epoch. Pseudo-likelihood has ``l2=0.4`` here, unless you give another.
        A method whose error rate is not known to be safe gives effect sizes and no verdict.
    bin_width : float, quantity or str
        Seconds, ``25 * pq.ms`` or ``"25ms"``.
    min_spikes : int
        A unit with fewer spikes in any epoch is left out of all three.
    mask_electrodes : bool
        Take no evidence from pairs that sorting errors could make look coupled: those that share
        an electrode, lie close on one probe, or have spikes that coincide to within 0.5 ms far
        beyond chance. Duplicates are masked regardless. ``result.mask`` lists them all.
    mask_distance : float
        What counts as close, in µm. 0 turns that rule off.
    rng : int or numpy.random.Generator, optional

    Examples
    --------
    >>> import spikeising as si
    >>> result = detect_replay(si.read("data"), rng=0)
    >>> result.assemblies[0].units
    (2, 5, 11, 14, 17)
    """
    require_in_range("min_spikes", min_spikes, 1)
    require_in_range("mask_distance", mask_distance, 0, 100_000)
    fitter = as_ising_method(method, REPLAY_L2)
    epochs = dict(zip(ROLES, (pre, task, post), strict=True))
    with collected_warnings() as binning_notes:
        states = {role: binarize(recording, bin_width, epoch) for role, epoch in epochs.items()}
    require_disjoint(states)
    excluded = _unusable_units(states, min_spikes)
    seed = resolve_seed(rng)
    fits = dict(zip(ROLES, fit_together([*states.values()], fitter, excluded, seed), strict=True))
    analysed = recording.select(fits["task"].model.unit_ids)
    states = {role: fit.states for role, fit in fits.items()}
    during = states["pre"].intervals | states["task"].intervals | states["post"].intervals
    mask = mask_pairs(analysed, during, mask_distance, only_duplicates=not mask_electrodes)
    pairs = fits["task"].model.pairs.without(mask.masked)
    candidates, obstacle = judge_candidates(fits, pairs, seed), None
    if not has_usable_triangle(mask.usable):
        obstacle = (
            "a group needs three units that a sorter could not have confused, and of any three "
            "here two are masked; if the sorting is beyond doubt, lower the mask's distance or "
            "turn off the mask of electrodes"
        )
    elif not candidates:
        obstacle = "no group of three or more units is reliably coupled in the task"
    elif withheld := _withheld_verdict(fits, candidates):
        candidates, obstacle = _without_tests(candidates, withheld[0]), withheld[1]
    reactivated = [each.units for each in candidates if each.verdict == "reactivated assembly"]
    cautions = (
        *(Caution("reading", note) for note in recording.notes),
        *(Caution("binning", note) for note in binning_notes),
        *cautions_for(states, mask, reactivated),
    )
    return ReplayResult(
        candidates,
        fits,
        mask,
        cautions,
        obstacle,
        int(min_spikes),
        bool(mask_electrodes),
        seed,
        recording.quality_filter,
    )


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
            f"and the test needs {_MIN_UNITS}. Check the time unit of spikes and epochs; or use "
            "longer epochs, more units or a lower min_spikes."
        )
    return {unit: excluded[unit] for unit in unit_ids if unit in excluded}


def _withheld_verdict(
    fits: Mapping[str, Fit], candidates: Sequence[Assembly]
) -> tuple[Verdict, str] | None:
    """The verdict to give in place of the tests' own, and why, if they cannot be trusted here."""
    for role in ("pre", "post"):
        if (seconds := fits[role].states.duration) < _MIN_REST_SECONDS - 1:
            return "untestable", (
                f"{role} lasts {seconds:.0f} s, and each rest needs {_MIN_REST_SECONDS:g} s to "
                "show how much it fluctuates"
            )
    if all(comb(fits["task"].model.n_units, len(each.units)) < _MIN_GROUPS for each in candidates):
        return "untestable", "too few units lie outside the task's groups to compare them with"
    for role, fit in fits.items():
        if not fit.converged:
            return "no verdict", f"the fit of {role} did not converge"
    if reason := why_uncalibrated(fits["task"].requested):
        return "no verdict", f"{reason}, so only effect sizes are given"
    return None


def _without_tests(candidates: Sequence[Assembly], verdict: Verdict) -> tuple[Assembly, ...]:
    blanks: dict[str, Any] = {f"p_{name}": np.nan for name in ("value", *TESTS)}
    by_strength = sorted(candidates, key=lambda each: -each.weight)
    return tuple(replace(each, verdict=verdict, **blanks) for each in by_strength)
