"""The whole replay test: the network, and the assemblies that a task leaves reactivated."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import comb
from typing import Any

import numpy as np

from spikeising._arrays import Seed, resolve_seed
from spikeising.errors import InputError
from spikeising.inference.method import Method
from spikeising.inference.result import Fit
from spikeising.replay.assemblies.candidates import find_candidates, has_usable_triangle
from spikeising.replay.assemblies.significance import judge_candidates
from spikeising.replay.calibration import why_uncalibrated
from spikeising.replay.data_checks import Caution, cautions_for
from spikeising.replay.design import (
    DEFAULT_MIN_SPIKES,
    MIN_REST_SECONDS,
    ROLES,
    FittedEpochs,
    ReplayDesign,
)
from spikeising.replay.network.analysis import analyse_network
from spikeising.replay.network.result import NetworkReactivation
from spikeising.replay.result import TESTS, Assembly, ReplayResult, Verdict
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording
from spikeising.spikes.sorting.masking import DEFAULT_MASK_DISTANCE

# With fewer possible groups of its size, even the best cannot stand out.
_MIN_GROUPS = 40


def detect_replay(
    recording: Recording,
    pre: str | Intervals = "pre",
    task: str | Intervals = "task",
    post: str | Intervals = "post",
    *,
    method: str | Method = "pseudolikelihood",
    bin_width: Any = None,
    min_spikes: int = DEFAULT_MIN_SPIKES,
    mask_electrodes: bool = True,
    mask_distance: float = DEFAULT_MASK_DISTANCE,
    rng: Seed = None,
) -> ReplayResult:
    """Test whether a task's network is reactivated after it, and find the assemblies that are.

    ``result.network`` is the `network_reactivation`. For the assemblies, groups are chosen from
    the task's couplings alone. Each must then pass four tests of the change from `pre` to `post`;
    see `Assembly`.

    Parameters
    ----------
    recording : Recording
    pre, task, post : str or Intervals
        The three epochs, which may not overlap. Use the same sleep state before and after.
    method : str or Method
        How to fit each epoch for the assemblies. Pseudo-likelihood has ``l2=0.4`` here, unless
        you give another. A method whose error rate is not known to be safe gives effect sizes
        and no verdict.
    bin_width : float, quantity or str, optional
        Seconds, ``25 * pq.ms`` or ``"25ms"``. By default the network pools 25, 50 and 100 ms, and
        assemblies are sought at 25 ms. A list is pooled too, and assemblies use its first.
    min_spikes : int
        A unit with fewer spikes in any epoch is in no assembly.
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
    epochs = dict(zip(ROLES, (pre, task, post), strict=True))
    settings = method, bin_width, min_spikes, mask_electrodes, mask_distance, resolve_seed(rng)
    return analyse(recording, ReplayDesign(epochs, *settings))


def analyse(recording: Recording, design: ReplayDesign) -> ReplayResult:
    """Test the assemblies, and the whole network."""
    result = analyse_assemblies(recording, design)
    # Any warning about the time that was really recorded has now been given.
    return replace(
        result, network=network_or_reason(recording, replace(design, epochs=result.epochs))
    )


def network_or_reason(recording: Recording, design: ReplayDesign) -> NetworkReactivation:
    """The network test, which is untestable where alone it would be refused."""
    try:
        return analyse_network(recording, design)
    except InputError as error:
        widths, reason = tuple(map(float, design.bin_widths)), "its data were refused, as follows"
        return NetworkReactivation(bin_widths=widths, reason=reason, notes=(str(error),))


def analyse_assemblies(recording: Recording, design: ReplayDesign) -> ReplayResult:
    """Fit the epochs, find the task's groups, and test them."""
    fitted = design.fit(recording)
    candidates, reason = _judged_groups(fitted, design)
    reactivated = [each.units for each in candidates if each.verdict == "reactivated assembly"]
    states = {role: fit.states for role, fit in fitted.fits.items()}
    cautions = (
        *(Caution("reading", note) for note in recording.notes),
        *(Caution("binning", note) for note in fitted.notes),
        *cautions_for(states, fitted.mask, reactivated),
    )
    return ReplayResult(
        candidates,
        fitted.fits,
        fitted.mask,
        cautions,
        reason,
        design.min_spikes,
        design.mask_electrodes,
        design.seed,
        recording.quality_filter,
    )


def _judged_groups(
    fitted: FittedEpochs, design: ReplayDesign
) -> tuple[tuple[Assembly, ...], str | None]:
    """The candidates with their verdicts, and the reason if they could not be tested."""
    fits, pairs = fitted.fits, fitted.pairs
    if not has_usable_triangle(pairs.usable):
        return (), (
            "a group needs three units that a sorter could not have confused, and of any three "
            "here two are masked; if the sorting is beyond doubt, lower the mask's distance or "
            "turn off the mask of electrodes"
        )
    if not (groups := find_candidates(fits["task"], pairs.usable)):
        return (), "no group of three or more units is reliably coupled in the task"
    candidates = judge_candidates(groups, fits["pre"], fits["post"], pairs, design.seed)
    if withheld := _withheld_verdict(fits, candidates, design):
        return _without_tests(candidates, withheld[0]), withheld[1]
    return candidates, None


def _withheld_verdict(
    fits: Mapping[str, Fit], candidates: Sequence[Assembly], design: ReplayDesign
) -> tuple[Verdict, str] | None:
    """The verdict to give in place of the tests' own, and why, if they cannot be trusted here."""
    for role in ("pre", "post"):
        if (seconds := fits[role].states.duration) < MIN_REST_SECONDS - 1:
            return "untestable", (
                f"{role} lasts {seconds:.0f} s, and each rest needs {MIN_REST_SECONDS:g} s to "
                "show how much it fluctuates"
            )
    if all(comb(fits["task"].model.n_units, len(each.units)) < _MIN_GROUPS for each in candidates):
        return "untestable", "too few units lie outside the task's groups to compare them with"
    for role, fit in fits.items():
        if not fit.converged:
            return "no verdict", f"the fit of {role} did not converge"
    if not design.trusts_method and (reason := why_uncalibrated(design.method)):
        return "no verdict", f"{reason}, so only effect sizes are given"
    return None


def _without_tests(candidates: Sequence[Assembly], verdict: Verdict) -> tuple[Assembly, ...]:
    blanks: dict[str, Any] = {f"p_{name}": np.nan for name in ("value", *TESTS)}
    by_strength = sorted(candidates, key=lambda each: -each.weight)
    return tuple(replace(each, verdict=verdict, **blanks) for each in by_strength)
