"""Whether a cohort's candidate assemblies fare better in true order than with the rests swapped."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from spikeising._arrays import Floats
from spikeising.replay.assemblies.assembly import TESTS
from spikeising.replay.result import ReplayResult
from spikeising.replay.text import no_baseline
from spikeising.stats.contrast import normal_score

# With fewer, no flipping of signs can reach p = 0.05.
FEWEST_TO_FLIP = 5
COLUMNS = ["n_candidates", "evidence", "swapped_evidence", "contrast", "assembly_reason"]
_MOST_ENUMERATED_ANIMALS = 18
_N_RANDOM_FLIPS = 199_999
# No single candidate, however clear, may outweigh many others.
_LARGEST_Z = 4.0


def animal_contrasts(recordings: pd.DataFrame) -> "pd.Series[float]":
    """Return the mean `contrast` of each animal that has one."""
    return recordings.groupby("animal", sort=False)["contrast"].mean().dropna()


def contrast(result: ReplayResult) -> dict[str, Any]:
    """Return one recording's evidence in true order and with its rests swapped."""
    true, swapped = np.nan, np.nan
    # Without a baseline there are no rests to swap.
    reason = result.assembly_reason or (no_baseline() if result.design.baseline is None else None)
    if reason is None:
        table = result.table  # an untestable candidate gives no evidence either way
        true = _evidence(
            table[[f"p_{test}" for test in TESTS]].max(axis="columns"), table["weight"]
        )
        swapped = _evidence([each.p_swapped for each in result.candidates], table["weight"])
    evidence = {"evidence": true, "swapped_evidence": swapped, "contrast": true - swapped}
    return {
        "n_candidates": len(result.candidates),
        **evidence,
        "assembly_reason": str(reason or ""),
    }


def _evidence(weakest_p_values: ArrayLike, weights: ArrayLike) -> float:
    """Return the weighted mean z-score of each candidate's weakest test, where that is positive."""
    z = np.clip(normal_score(np.asarray(weakest_p_values)), 0, _LARGEST_Z)
    return float(np.nan_to_num(z) @ np.asarray(weights))


def sign_flip_p_value(values: Floats) -> float:
    """Return the chance of a sum at least this large if the values' signs were random."""
    if len(values) <= _MOST_ENUMERATED_ANIMALS:
        flipped = np.arange(2 ** len(values))[:, None] >> np.arange(len(values)) & 1
    else:
        flipped = np.random.default_rng(0).integers(2, size=(_N_RANDOM_FLIPS + 1, len(values)))
        flipped[0] = 0
    return float(np.mean(flipped @ values <= 1e-12))
