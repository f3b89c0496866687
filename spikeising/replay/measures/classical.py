"""The field's usual measures of reactivation, as descriptions to set beside a verdict."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from spikeising._arrays import Floats, Seed, resolve_seed
from spikeising._compute import map_threads, serial_blas
from spikeising._display import Summarised, plural
from spikeising.errors import InputError
from spikeising.inference.epoch_couplings import WHOLE_EPOCH_L2
from spikeising.inference.ising.pseudolikelihood import Pseudolikelihood
from spikeising.replay.assemblies.assembly import Assembly
from spikeising.replay.design import ROLES
from spikeising.replay.detect import detect_replay
from spikeising.replay.epoch_fits import fit_epochs
from spikeising.replay.ica import (
    ica_members,
    ica_patterns,
    reactivation_strength,
)
from spikeising.replay.measures.coactivation import coactivation_ratio
from spikeising.replay.measures.explained import (
    DEFAULT_WINDOW,
    ExplainedVariance,
    explained_variance_of,
)
from spikeising.replay.measures.potentiation import potentiation
from spikeising.replay.result import ReplayResult, require_result
from spikeising.spikes.binned.binning import count_spikes
from spikeising.spikes.recording import Recording
from spikeising.spikes.times import bin_width_in_seconds
from spikeising.spikes.units import PAIR_DIMS, UnitIds, unit_coords

_POTENTIATION_METHOD = Pseudolikelihood(WHOLE_EPOCH_L2)
_LEADING_FRACTION = 0.4


@dataclass(frozen=True, eq=False)
class ClassicalMeasures(Summarised):
    """The usual measures of reactivation, from `classical_measures`.

    They are descriptions and not tests: in one recording, they often suggest replay without any.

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
    potentiation_interval : (float, float)
        Its 95% interval. The choice of pairs favours a positive sum, so compare the potentiation
        with its null distributions, and not with zero.
    potentiation_null : pandas.DataFrame
        500 draws of the potentiation if the rests' couplings are ``unchanged`` but for noise, and
        500 with the task's units ``relabelled``.
    potentiation_matrix : xarray.DataArray
        The positive terms of the potentiation.
    potentiated_group : tuple
        Units with at least 40% of the largest weight in that matrix's leading eigenvector.
    coactivation : pandas.DataFrame
        For each candidate and epoch: how often two members fire in one window, over how often
        their rates alone would have them do so. Both are summed over its pairs, and 1 is chance.
        `spikeising.coactivation` gives this ratio at other time scales.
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
    potentiation_interval: tuple[float, float]
    potentiation_null: pd.DataFrame

    @property
    def potentiation_p_value(self) -> float:
        """The one-sided p-value of the potentiation: the larger of those of its two nulls."""
        # A draw may count the same pairs, and add them up in another order.
        n_as_large = (self.potentiation_null >= self.potentiation - 1e-9).sum().max()
        return float((1 + n_as_large) / (1 + len(self.potentiation_null)))

    def __str__(self) -> str:
        strength = self.ica["mean_strength"]
        rose = strength.sel(epoch="post") > strength.sel(epoch="pre")
        units = ", ".join(map(str, self.potentiated_group))
        group = f"; it is largest among units {units}" if units else ""
        forward = self.explained_variance, self.explained_variance_interval
        reverse = self.reverse_explained_variance, self.reverse_explained_variance_interval
        against_chance = ""
        if len(self.potentiation_null):
            low, high = self.potentiation_interval
            chance, p_value = self.potentiation_null.mean().max(), self.potentiation_p_value
            against_chance = (
                f" log odds (95% interval {low:.3g} to {high:.3g}), against {chance:.3g} by chance "
                f"(p = {p_value:.2g})"
            )
        return (
            f"{ExplainedVariance(*forward, *reverse)}\n"
            f"ICA finds {plural(rose.size, 'pattern')} in the task, with {int(rose.sum())} "
            "stronger in post than in pre.\n"
            f"Potentiation {self.potentiation:.3g}{against_chance}{group}.\n"
            "These measures do not control for changes in sleep or in ripples."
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

    The measures use the units and epochs of `result`. All except ICA leave out its masked pairs.

    Parameters
    ----------
    recording : Recording
    result : ReplayResult, optional
        From `detect_replay` on this recording; by default, at its default settings. ICA uses its
        bin width.
    window : float, quantity or str
        Bin width for explained variance and co-activation.
    rng : int or numpy.random.Generator, optional
        For ICA, and for the potentiation's interval and null distributions.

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
    if result.design.baseline is None:
        raise InputError(
            "The classical measures compare the rests before and after the task, but pre is None."
        )
    recording = result.analysed_part(recording)
    seed = resolve_seed(rng)
    explained = explained_variance_of(
        recording, result.states, result.mask, result.min_spikes, window
    )
    with serial_blas():
        fits = fit_epochs(result.states, _POTENTIATION_METHOD, result.excluded, result.seed)
        found = potentiation(fits, result.pairs, np.random.default_rng(seed))
        matrix = result.pairs.full(found.terms.clip(0))
        labelled = xr.Dataset({"matrix": (PAIR_DIMS, matrix)}, unit_coords(result.unit_ids))
        return ClassicalMeasures(
            explained_variance=explained.value,
            explained_variance_interval=explained.interval,
            reverse_explained_variance=explained.reverse,
            reverse_explained_variance_interval=explained.reverse_interval,
            ica=_ica(recording, result, seed),
            potentiation=float(found.terms.sum()),
            potentiation_interval=found.interval,
            potentiation_null=found.null,
            potentiation_matrix=labelled["matrix"].rename("potentiation"),
            potentiated_group=_leading_group(matrix, result.unit_ids),
            coactivation=_coactivation(recording, result, bin_width_in_seconds(window)),
        )


def _ica(recording: Recording, result: ReplayResult, seed: int) -> xr.Dataset:
    binned = [count_spikes(recording, result.bin_width, result.epochs[role]) for role in ROLES]
    patterns, eigenvalues, threshold = ica_patterns(binned[1][0], seed)
    strengths = [reactivation_strength(counts, patterns) for counts, _, _ in binned]
    times = np.concatenate([times for _, times, _ in binned])
    variables = {
        "pattern": (("component", "unit"), patterns),
        "member": (("component", "unit"), ica_members(patterns)),
        "eigenvalue": ("rank", eigenvalues),
        "threshold": threshold,
        "strength": (("time", "component"), np.concatenate(strengths)),
        "mean_strength": (("epoch", "component"), [each.mean(axis=0) for each in strengths]),
    }
    coords = {"unit": list(result.unit_ids), "time": times, "epoch": list(ROLES)}
    return xr.Dataset(variables, coords).sortby("time")


def _leading_group(matrix: Floats, unit_ids: UnitIds) -> UnitIds:
    if not matrix.any():
        return ()
    weights = np.abs(np.linalg.eigh(matrix)[1][:, -1])
    return tuple(unit_ids[i] for i in np.flatnonzero(weights >= _LEADING_FRACTION * weights.max()))


def _coactivation(recording: Recording, result: ReplayResult, window: float) -> pd.DataFrame:
    def ratios(candidate: Assembly) -> list[float]:
        group, usable = (
            recording.select(candidate.units),
            result.mask.select(candidate.units).usable,
        )
        return [coactivation_ratio(group, usable, result.epochs[r], window)[0] for r in ROLES]

    rows = map_threads(ratios, result.candidates)
    return pd.DataFrame(rows, result.table.index, list(ROLES), float)
