"""The field's usual measures of reactivation, as descriptions to set beside a verdict."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from spikeising._arrays import Floats, Seed, resolve_seed
from spikeising._compute import serial_blas
from spikeising._display import Summarised
from spikeising.replay.design import ROLES
from spikeising.replay.measures.ica import (
    ica_patterns,
    reactivation_strength,
    spike_count_correlation,
)
from spikeising.replay.result import ReplayResult, require_result
from spikeising.spikes.binned.binning import count_spikes
from spikeising.spikes.recording import Recording
from spikeising.spikes.units import PAIR_DIMS, UnitIds, positions, unit_coords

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
    ica : xarray.Dataset
        The task's ``pattern`` (component, unit) and ``member`` flags; ``eigenvalue`` and the
        Marchenko–Pastur ``threshold``; each pattern's reactivation ``strength`` along ``time``, and
        its ``mean_strength`` by ``epoch``.
    potentiation : float
        Summed rise from pre to post of the couplings that are reliable in task and post, and
        larger in the task than before.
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

    def __str__(self) -> str:
        strength = self.ica["mean_strength"]
        rose = strength.sel(epoch="post") > strength.sel(epoch="pre")
        group = ", ".join(map(str, self.potentiated_group)) or "none"
        return (
            f"Explained variance {self.explained_variance:.1%}, reversed "
            f"{self.reverse_explained_variance:.1%}.\n"
            f"ICA finds {rose.size} patterns in the task; {int(rose.sum())} are stronger in post "
            f"than in pre.\nPotentiation {self.potentiation:.3g}; leading group: {group}.\n"
            "These are descriptions, not tests."
        )

    def __repr__(self) -> str:
        return f"<ClassicalMeasures: explained variance {self.explained_variance:.1%}>"


def classical_measures(
    recording: Recording, result: ReplayResult, *, window: Any = 0.1, rng: Seed = None
) -> ClassicalMeasures:
    """Describe a recording by explained variance, PCA/ICA, potentiation and co-activation.

    They use the units and epochs of `result`. All but ICA leave out the
    pairs that it masks.

    Parameters
    ----------
    recording : Recording
    result : ReplayResult
        From `detect_replay` on this recording. ICA uses its bin width.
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
    require_result(result, "classical_measures")
    recording = result.analysed_part(recording)
    counts = {role: count_spikes(recording, window, result.epochs[role])[0] for role in ROLES}
    pairs = result.pairs
    with serial_blas():
        pre, task, post = (pairs.counted(spike_count_correlation(counts[r])) for r in ROLES)
        total, matrix = _potentiation(result)
        labelled = xr.Dataset({"matrix": (PAIR_DIMS, matrix)}, unit_coords(result.unit_ids))
        return ClassicalMeasures(
            explained_variance=_partial_correlation(task, post, pre) ** 2,
            reverse_explained_variance=_partial_correlation(task, pre, post) ** 2,
            ica=_ica(recording, result, resolve_seed(rng)),
            potentiation=total,
            potentiation_matrix=labelled["matrix"].rename("potentiation"),
            potentiated_group=_leading_group(matrix, result.unit_ids),
            coactivation=_coactivation(result, counts),
        )


def _partial_correlation(a: Floats, b: Floats, given: Floats) -> float:
    if len(a) < 4:
        return np.nan
    r = np.asarray(np.corrcoef([a, b, given]))
    return float((r[0, 1] - r[0, 2] * r[1, 2]) / np.sqrt((1 - r[0, 2] ** 2) * (1 - r[1, 2] ** 2)))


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
    pre, task, post = (result.fits[role].model.J for role in ROLES)
    counted = result.pairs.usable & (task > pre)
    for role, J in (("task", task), ("post", post)):
        counted &= np.abs(J) > _RELIABLE_Z * result.fits[role].J_error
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
        return float((active.T @ active)[usable].sum() / len(active) / np.outer(p, p)[usable].sum())

    ratios = {role: [ratio(role, each.units) for each in result.candidates] for role in ROLES}
    return pd.DataFrame(ratios, index=result.table.index)
