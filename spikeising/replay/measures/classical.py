"""The field's usual measures of reactivation, as descriptions to set beside a verdict."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from spikeising._arrays import Floats, Seed, resolve_seed
from spikeising._compute import serial_blas
from spikeising._display import Summarised, plural
from spikeising.inference.epoch_couplings import WHOLE_EPOCH_L2
from spikeising.inference.ising.pseudolikelihood import Pseudolikelihood
from spikeising.replay.design import ROLES
from spikeising.replay.detect import detect_replay
from spikeising.replay.epoch_fits import fit_epochs
from spikeising.replay.measures.explained import (
    DEFAULT_WINDOW,
    ExplainedVariance,
    explained_variance_of,
)
from spikeising.replay.measures.ica import (
    ica_patterns,
    reactivation_strength,
)
from spikeising.replay.result import ReplayResult, require_result
from spikeising.spikes.binned.binning import count_spikes
from spikeising.spikes.recording import Recording
from spikeising.spikes.units import PAIR_DIMS, UnitIds, positions, unit_coords

_POTENTIATION_METHOD = Pseudolikelihood(WHOLE_EPOCH_L2)
_RELIABLE_Z = 3.0
_LEADING_FRACTION = 0.4


@dataclass(frozen=True, eq=False)
class ClassicalMeasures(Summarised):
    """Descriptions, not tests: on one recording they often suggest replay where there is none.

    Attributes
    ----------
    explained_variance, reverse_explained_variance : float
        The squared partial correlation of the pairs' correlations in task and post, given pre;
        and the same with the rests swapped.
    explained_variance_interval, reverse_explained_variance_interval : (float, float)
        Their 95% intervals.
    ica : xarray.Dataset
        The task's ``pattern`` (component, unit) and ``member`` flags; ``eigenvalue`` and the
        Marchenko–Pastur ``threshold``; each pattern's reactivation ``strength`` along ``time``, and
        its ``mean_strength`` by ``epoch``.
    potentiation : float
        Summed rise from pre to post of the couplings that are reliable in task and post, and
        larger in the task than before. They are fitted to the whole epochs by pseudo-likelihood.
    potentiation_matrix : xarray.DataArray
        The positive terms of that sum.
    potentiated_group : tuple
        Units with at least 40% of the largest weight in that matrix's leading eigenvector.
    coactivation : pandas.DataFrame
        For each candidate and epoch: how often two members fire in one window, over how often
        their rates alone would have them do so. Both are summed over its pairs, and 1 is chance.
    """

    explained_variance: float
    reverse_explained_variance: float
    ica: xr.Dataset
    potentiation: float
    potentiation_matrix: xr.DataArray
    potentiated_group: UnitIds
    coactivation: pd.DataFrame
    explained_variance_interval: tuple[float, float]
    reverse_explained_variance_interval: tuple[float, float]

    def __str__(self) -> str:
        strength = self.ica["mean_strength"]
        rose = strength.sel(epoch="post") > strength.sel(epoch="pre")
        group = ", ".join(map(str, self.potentiated_group)) or "none"
        forward = self.explained_variance, self.explained_variance_interval
        reverse = self.reverse_explained_variance, self.reverse_explained_variance_interval
        return (
            f"{ExplainedVariance(*forward, *reverse)}\n"
            f"ICA finds {plural(rose.size, 'pattern')} in the task, with {int(rose.sum())} "
            "stronger in post than in pre.\n"
            f"Potentiation {self.potentiation:.3g}; leading group: {group}.\n"
            "These are descriptions, not tests."
        )

    def __repr__(self) -> str:
        return f"<ClassicalMeasures: explained variance {self.explained_variance:.1%}>"


def classical_measures(
    recording: Recording,
    result: ReplayResult | None = None,
    *,
    window: Any = DEFAULT_WINDOW,
    rng: Seed = None,
) -> ClassicalMeasures:
    """Describe a recording by explained variance, PCA/ICA, potentiation and co-activation.

    They use the units and epochs of `result`. All but ICA leave out the pairs that it masks.

    Parameters
    ----------
    recording : Recording
    result : ReplayResult, optional
        From `detect_replay` on this recording; by default, at its default settings. ICA uses its
        bin width.
    window : float, quantity or str
        Bin width for explained variance and co-activation.
    rng : int or numpy.random.Generator, optional
        For ICA.

    Examples
    --------
    >>> import spikeising as si
    >>> recording = si.read("data")
    >>> classical_measures(recording, si.detect_replay(recording), rng=0).potentiated_group
    (2, 5, 11, 14, 17)
    """
    if result is None:
        result = detect_replay(recording, sleep_state="any", rng=0)
    require_result(result, "classical_measures", needs_units=True)
    recording = result.analysed_part(recording)
    counts = {r: count_spikes(recording, window, result.epochs[r])[0].tocsc() for r in ROLES}
    explained = explained_variance_of(
        recording, result.states, result.mask, result.min_spikes, window
    )
    with serial_blas():
        total, matrix = _potentiation(result)
        labelled = xr.Dataset({"matrix": (PAIR_DIMS, matrix)}, unit_coords(result.unit_ids))
        return ClassicalMeasures(
            explained_variance=explained.value,
            explained_variance_interval=explained.interval,
            reverse_explained_variance=explained.reverse,
            reverse_explained_variance_interval=explained.reverse_interval,
            ica=_ica(recording, result, resolve_seed(rng)),
            potentiation=total,
            potentiation_matrix=labelled["matrix"].rename("potentiation"),
            potentiated_group=_leading_group(matrix, result.unit_ids),
            coactivation=_coactivation(result, counts),
        )


def _ica(recording: Recording, result: ReplayResult, seed: int) -> xr.Dataset:
    binned = [count_spikes(recording, result.bin_width, result.epochs[role]) for role in ROLES]
    patterns, eigenvalues, threshold = ica_patterns(binned[1][0], seed)
    strengths = [reactivation_strength(counts, patterns) for counts, _, _ in binned]
    times = np.concatenate([times for _, times, _ in binned])
    cutoff = patterns.mean(axis=1, keepdims=True) + patterns.std(axis=1, keepdims=True)
    variables = {
        "pattern": (("component", "unit"), patterns),
        "member": (("component", "unit"), patterns > cutoff),
        "eigenvalue": ("rank", eigenvalues),
        "threshold": threshold,
        "strength": (("time", "component"), np.concatenate(strengths)),
        "mean_strength": (("epoch", "component"), [each.mean(axis=0) for each in strengths]),
    }
    coords = {"unit": list(result.unit_ids), "time": times, "epoch": list(ROLES)}
    return xr.Dataset(variables, coords).sortby("time")


def _potentiation(result: ReplayResult) -> tuple[float, Floats]:
    fits = fit_epochs(result.states, _POTENTIATION_METHOD, result.excluded, result.seed)
    pre, task, post = (fits[role].model.J for role in ROLES)
    counted = result.pairs.usable & (task > pre)
    for role, J in (("task", task), ("post", post)):
        counted &= np.abs(J) > _RELIABLE_Z * fits[role].J_error
    rise = (post - pre) * counted
    return float(result.pairs.listed(rise).sum()), np.maximum(rise, 0)


def _leading_group(matrix: Floats, unit_ids: UnitIds) -> UnitIds:
    if not matrix.any():
        return ()
    weights = np.abs(np.linalg.eigh(matrix)[1][:, -1])
    return tuple(unit_ids[i] for i in np.flatnonzero(weights >= _LEADING_FRACTION * weights.max()))


def _coactivation(result: ReplayResult, counts: Mapping[str, Any]) -> pd.DataFrame:
    def ratio(role: str, units: UnitIds) -> float:
        members = positions(result.unit_ids, units)
        active = (counts[role][:, members].toarray() > 0).astype(np.float64)
        usable, p = result.mask.usable[np.ix_(members, members)], active.mean(axis=0)
        expected = np.outer(p, p)[usable].sum() or np.nan
        return float((active.T @ active)[usable].sum() / len(active) / expected)

    ratios = {role: [ratio(role, each.units) for each in result.candidates] for role in ROLES}
    return pd.DataFrame(ratios, index=result.table.index)
