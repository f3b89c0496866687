"""Reactivation across recordings and animals."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtri

from spikeising._arrays import Floats
from spikeising._display import Summarised
from spikeising.errors import InputError
from spikeising.inference.registry import method_name
from spikeising.replay.assemblies.assembly import TESTS
from spikeising.replay.design import LEVEL
from spikeising.replay.result import ReplayResult, require_result
from spikeising.spikes.intervals import Intervals

FEWEST_ANIMALS = 5
_MOST_ENUMERATED_ANIMALS = 18
_N_RANDOM_FLIPS = 199_999
# No single candidate, however clear, may outweigh many others.
_LARGEST_Z = 4.0


@dataclass(frozen=True, eq=False)
class Cohort(Summarised):
    """What `cohort_test` found. Printing it gives the verdict in words.

    Attributes
    ----------
    recordings : pandas.DataFrame
        For each recording: its ``animal``, ``n_candidates``, the ``evidence`` in true order, the
        ``swapped_evidence``, and their ``contrast``; NaN where it was untestable, with the reason
        under ``obstacle``.
    p_value : float
        One-sided, from flipping the signs of the animals' mean contrasts.
    """

    recordings: pd.DataFrame
    p_value: float

    @property
    def animals(self) -> "pd.Series[float]":
        """Mean contrast of each animal that has a testable recording."""
        return _animal_means(self.recordings)

    @property
    def verdict(self) -> str:
        """``"reactivation"``, ``"not detected"`` or ``"too few animals"``."""
        if len(self.animals) < FEWEST_ANIMALS:
            return "too few animals"
        return "reactivation" if self.p_value <= LEVEL else "not detected"

    def __str__(self) -> str:
        n, n_tested = len(self.animals), self.recordings["contrast"].count()
        opening = {
            "reactivation": f"The cohort shows reactivation (p = {self.p_value:.2g}).",
            "not detected": f"No reactivation detected in the cohort (p = {self.p_value:.2g}).",
            "too few animals": f"Too few animals: with {n} testable, no result could reach "
            f"p = {LEVEL:g}. That takes {FEWEST_ANIMALS}, however many recordings each has.",
        }[self.verdict]
        return (
            f"{opening}\nThe true order beats the swapped one in {(self.animals > 0).sum()} of {n} "
            f"animals; {n_tested} of {len(self.recordings)} recordings were testable."
        )

    def __repr__(self) -> str:
        return f"<Cohort: {self.verdict}, {len(self.animals)} animals, p = {self.p_value:.2g}>"


def cohort_test(results: Mapping[Any, ReplayResult | Iterable[ReplayResult]]) -> Cohort:
    """Test whether animals, as a population, reactivate their task's groups.

    Every candidate counts, not only those that passed. Each recording is judged in true order
    and with its rests swapped.

    Parameters
    ----------
    results : mapping of animal to a result of `detect_replay`, or a list of them

    Examples
    --------
    >>> import spikeising as si
    >>> cohort_test({"rat 1": si.detect_replay(si.read("data"), rng=0)})
    <Cohort: too few animals, 1 animals, p = 0.5>
    """
    if not isinstance(results, Mapping) or not results:
        raise InputError("Give the results by animal, as in {'rat 1': [day_1, day_2], ...}.")
    listed = [
        (animal, result)
        for animal, each in results.items()
        for result in (each if isinstance(each, Iterable) else [each])
    ]
    for _, result in listed:
        require_result(result, "cohort_test", needs_current=True)
    named = [
        (f"result {number} ({animal!r})", animal, pooling_facts(result))
        for number, (animal, result) in enumerate(listed, 1)
    ]
    if reason := why_not_poolable(named):
        raise InputError(
            f"These cannot form a cohort: {reason}. List each recording once, under its own "
            "animal, and analyse them all alike."
        )
    return cohort_of([{"animal": animal, **contrast(result)} for animal, result in listed])


def cohort_of(rows: list[dict[str, Any]]) -> Cohort:
    """The test, from each recording's animal and `contrast`."""
    recordings = pd.DataFrame(rows)
    return Cohort(recordings, sign_flip_p_value(_animal_means(recordings).to_numpy()))


def pooling_facts(result: ReplayResult) -> dict[str, Any]:
    """What `why_not_poolable` needs to know of a result, as plain data."""
    return {
        "bin_width": result.bin_width,
        "bin_widths": sorted(round(width, 9) for width in result.design.bin_widths),
        "method": method_name(result.fits["task"].requested),
        "per": result.event_kind or "second",
        "sleep_state": result.sleep_state or "",
        "source": result.source,
        "post": list(result.epochs["post"]),
        "units": result.unit_ids,
    }


def why_not_poolable(recordings: Iterable[tuple[str, Any, Mapping[str, Any]]]) -> str | None:
    """Why recordings (each a name, an animal and `pooling_facts`) are unlike or not distinct."""
    for (name_a, animal_a, a), (name_b, animal_b, b) in combinations(recordings, 2):
        both = f"{name_a} and {name_b}"
        if a["bin_widths"] != b["bin_widths"]:
            return f"{both} differ in bin width"
        if a["per"] != b["per"]:
            return f"{both} are per {a['per']} and per {b['per']}"
        if a["sleep_state"] and b["sleep_state"] not in ("", a["sleep_state"]):
            return f"{both} are of the states {a['sleep_state']!r} and {b['sleep_state']!r}"
        if a["source"] == b["source"]:
            if animal_a != animal_b:
                return f"{both} are the same recording, under two animals"
            if set(a["units"]) & set(b["units"]) and Intervals(a["post"]) & b["post"]:
                return f"{both} share units and time of one recording"
    return None


def _animal_means(recordings: pd.DataFrame) -> "pd.Series[float]":
    return recordings.groupby("animal", sort=False)["contrast"].mean().dropna()


def contrast(result: ReplayResult) -> dict[str, Any]:
    """One recording's evidence in true order and with its rests swapped."""
    true, swapped = np.nan, np.nan
    if result.reason is None:
        table = result.table  # an untestable candidate gives no evidence either way
        true = _evidence(
            table[[f"p_{test}" for test in TESTS]].max(axis="columns"), table["weight"]
        )
        swapped = _evidence([each.p_swapped for each in result.candidates], table["weight"])
    evidence = {"evidence": true, "swapped_evidence": swapped, "contrast": true - swapped}
    return {"n_candidates": len(result.candidates), **evidence, "obstacle": result.reason or ""}


def _evidence(weakest_p_values: ArrayLike, weights: ArrayLike) -> float:
    """The weighted mean z-score of each candidate's weakest test, where that is positive."""
    z = np.clip(-ndtri(np.asarray(weakest_p_values)), 0, _LARGEST_Z)
    return float(np.nan_to_num(z) @ np.asarray(weights))


def sign_flip_p_value(values: Floats) -> float:
    """The chance of a sum at least this large if each value could as well have the other sign."""
    if len(values) <= _MOST_ENUMERATED_ANIMALS:
        flipped = np.arange(2 ** len(values))[:, None] >> np.arange(len(values)) & 1
    else:
        flipped = np.random.default_rng(0).integers(2, size=(_N_RANDOM_FLIPS + 1, len(values)))
        flipped[0] = 0
    return float(np.mean(flipped @ values <= 1e-12))
