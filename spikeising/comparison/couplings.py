"""Which couplings differ between epochs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import stdtr

from spikeising._arrays import Floats, Ints, read_only, upper_pairs
from spikeising._display import Summarised
from spikeising.comparison.epochs import require_disjoint
from spikeising.comparison.network import network_p_value
from spikeising.errors import InputError, listing, warn
from spikeising.inference.fitting import fit_together
from spikeising.inference.registry import method_name, method_settings
from spikeising.inference.result import Fit, require_fit
from spikeising.inference.sibling import SiblingFit
from spikeising.spikes.binned.base import Binned
from spikeising.spikes.units import PAIR_DIMS, STATE_DIMS, UnitIds, unit_coords
from spikeising.stats.corrections import benjamini_hochberg, holm

AnyFit: TypeAlias = Fit | SiblingFit


@dataclass(frozen=True, eq=False)
class Comparison(Summarised):
    """The change in each coupling between each two epochs.

    Of Gaussian fits, the partial correlations are compared. Of Potts fits, each pair has a coupling
    for every two states other than 0, in the reference gauge.

    Attributes
    ----------
    fits : mapping of name to Fit
        The fits, on the units that all could use.
    error : ndarray, shape (n_contrasts, n_pairs)
        Standard error of each change. `table` and `to_xarray` label it.
    p_value, q_value : ndarray, shape (n_contrasts, n_pairs)
        Two-sided p-values, and their Benjamini–Hochberg adjustment over all pairs and contrasts.
    """

    fits: Mapping[str, AnyFit]
    error: Floats
    p_value: Floats
    q_value: Floats

    @property
    def unit_ids(self) -> UnitIds:
        """The compared units."""
        return next(iter(self.fits.values())).model.unit_ids

    @property
    def contrasts(self) -> list[tuple[str, str]]:
        """Each two epochs, as (before, after)."""
        return list(combinations(self.fits, 2))

    @property
    def table(self) -> pd.DataFrame:
        """One row per pair and contrast, the clearest changes first."""
        rows, columns, *states = self._index
        ids, values = pd.Index(self.unit_ids), self._values()
        parts = [
            pd.DataFrame(
                {"unit_i": ids[rows], "unit_j": ids[columns]}
                | dict(zip(STATE_DIMS, states, strict=False))
                | {"before": before, "after": after}
                | {name: each[k] for name, each in values.items()}
            )
            for k, (before, after) in enumerate(self.contrasts)
        ]
        return pd.concat(parts).sort_values("p_value", kind="stable", ignore_index=True)

    @cached_property
    def network(self) -> pd.DataFrame:
        """For each contrast, a ``p_value`` that the networks differ at all, Holm-corrected.

        It asks whether the pattern of change in the epochs' first halves recurs in their second
        halves. The halves are fitted by pseudo-likelihood, when this is first used.
        """
        fits = {name: fit for name, fit in self.fits.items() if isinstance(fit, Fit)}
        if not fits:
            raise InputError("The test of the whole network is for Ising fits. See the table.")
        p = np.array([network_p_value(fits[a].states, fits[b].states) for a, b in self.contrasts])
        return pd.DataFrame(self.contrasts, columns=["before", "after"]).assign(p_value=holm(p))

    def to_xarray(self) -> xr.Dataset:
        """The columns of `table` as matrices, along a dimension ``contrast``."""
        n, (i, j, *states) = len(self.unit_ids), self._index
        sizes = dict.fromkeys(PAIR_DIMS, n)
        sizes |= {
            dim: each.max(initial=0) + 1 for dim, each in zip(STATE_DIMS, states, strict=False)
        }
        variables = {}
        for name, rows in self._values().items():
            full: Any = np.full((len(rows), *sizes.values()), float("_value" in name))
            full[:, i, j, *states] = full[:, j, i, *states[::-1]] = rows
            variables[name] = ("contrast", *sizes), full
        labels = [f"{after} - {before}" for before, after in self.contrasts]
        return xr.Dataset(variables, {**unit_coords(self.unit_ids), "contrast": labels})

    @property
    def _index(self) -> tuple[Ints, ...]:
        first = next(iter(self.fits.values()))
        return np.triu_indices(len(self.unit_ids), 1) if isinstance(first, Fit) else first.index

    def _values(self) -> dict[str, Floats]:
        J = np.array([[_couplings(self.fits[name]) for name in each] for each in self.contrasts])
        before, after = J[:, 0], J[:, 1]
        return {
            "J_before": before,
            "J_after": after,
            "change": after - before,
            "error": self.error,
            "z": (after - before) / np.where(self.error > 0, self.error, np.inf),
            "p_value": self.p_value,
            "q_value": self.q_value,
        }

    def _summary(self) -> tuple[str, pd.DataFrame | None]:
        return repr(self), self.table.drop(columns=["error", "p_value"])

    def __repr__(self) -> str:
        q = self.q_value
        return f"<Comparison: {np.sum(q <= 0.05)} of {q.size:,} couplings changed at q ≤ 0.05>"


def compare(*fits: AnyFit, names: Sequence[str] | None = None) -> Comparison:
    """Test each coupling for a change between two or more fits.

    A coupling depends on which other units are in the model. So if one fit had to leave a unit
    out, all are fitted again without it. Likewise, fits that chose different settings on
    held-out data are fitted again with one choice.

    A changed coupling is not yet evidence of replay, since firing rates and sleep depth also
    move J. `detect_replay` guards against that.

    Parameters
    ----------
    *fits : Fit, PottsFit or GaussianFit
        In order of time.
    names : list of str, optional
        By default, the names of the fitted epochs.

    Examples
    --------
    >>> import spikeising as si
    >>> weak, strong = (si.IsingModel([-2, -2], [[0, J], [J, 0]]) for J in (0, 1))
    >>> compare(si.fit(weak.sample(20_000, rng=0)), si.fit(strong.sample(20_000, rng=1)))
    <Comparison: 1 of 1 couplings changed at q ≤ 0.05>
    """
    named = _named(fits, names)
    require_disjoint({name: _binned(fit) for name, fit in named.items()})
    first = fits[0]
    for other in fits[1:]:
        _require_alike(first, other)
    if any((f.model.unit_ids, f.chosen) != (first.model.unit_ids, first.chosen) for f in fits):
        named = dict(zip(named, _refit_alike(fits), strict=True))

    tests = [_test_changes(before, after) for before, after in combinations(named.values(), 2)]
    error, p = np.array(tests).swapaxes(0, 1)
    q = np.ones_like(p)
    q[error > 0] = benjamini_hochberg(p[error > 0])
    return Comparison(named, read_only(error), read_only(p), read_only(q))


def _couplings(fit: AnyFit) -> Floats:
    return upper_pairs(fit.model.J) if isinstance(fit, Fit) else fit.couplings


def _binned(fit: AnyFit) -> Binned:
    return fit.states if isinstance(fit, Fit) else fit.data


def _test_changes(before: AnyFit, after: AnyFit) -> tuple[Floats, Floats]:
    """Each change's standard error, and its p-value by Welch's test."""
    first, second = before.uncertainty, after.uncertainty
    parts = np.array([first.variance, second.variance])
    if isinstance(before, SiblingFit) and isinstance(after, SiblingFit):
        # A short epoch can miss a rare event altogether, and then looks deceptively sure. If
        # nothing changed, its variance per bin is the other's.
        n_bins = np.array([[before.data.n_bins], [after.data.n_bins]])
        parts = np.maximum(parts, parts[n_bins.argmax()] * n_bins.max() / n_bins)
        parts *= before.is_informed & after.is_informed
    variance = parts.sum(axis=0)
    change = _couplings(after) - _couplings(before)
    free = variance > 0  # not so outside a known graph, or for a state that was never seen
    spread = sum(
        part[free] ** 2 / (len(each.influence) - 1)
        for part, each in zip(parts, (first, second), strict=True)
    )
    p = np.ones(len(change))
    p[free] = 2 * stdtr(variance[free] ** 2 / spread, -np.abs(change[free]) / variance[free] ** 0.5)
    return np.sqrt(variance), p


def _named(fits: Sequence[AnyFit], names: Sequence[str] | None) -> dict[str, AnyFit]:
    for fit in fits:
        if not isinstance(fit, SiblingFit):
            require_fit(fit, "compare")
        if type(fit) is not type(fits[0]):
            raise InputError("The fits are of different kinds of model. Fit them all alike.")
    if len(fits) < 2:
        raise InputError("compare needs at least two fits.")
    if names is None:
        names = [epoch for fit in fits if (epoch := _binned(fit).epoch)]
        if len(set(names)) < len(fits):
            names = [f"fit {number}" for number in range(1, len(fits) + 1)]
    if len(set(names)) != len(fits) or len(names) != len(fits):
        raise InputError(f"Give each of the {len(fits)} fits its own name, not {listing(names)}.")
    return dict(zip(map(str, names), fits, strict=True))


def _refit_alike(fits: Sequence[Any]) -> Sequence[AnyFit]:
    excluded = {unit: why for fit in reversed(fits) for unit, why in fit.excluded.items()}
    if excluded.keys() >= set(fits[0].model.unit_ids):
        raise InputError("No unit is active in all the fits, so there is nothing to compare.")
    if any(fit.excluded.keys() != excluded.keys() for fit in fits):
        warn(f"Fitted every epoch again without unit {listing(excluded)}, which some of them lack.")
    together = fit_together if isinstance(fits[0], Fit) else fits[0].together
    return together([fit.data for fit in fits], fits[0].requested, excluded, fits[0].seed)


def _require_alike(a: AnyFit, b: AnyFit) -> None:
    if getattr(a.data, "cap", None) != getattr(b.data, "cap", None):
        raise InputError("The counts were capped differently. Bin them all with one q.")
    methods = [
        (method_name(f.method), method_settings(f.requested)) if isinstance(f, Fit) else f.requested
        for f in (a, b)
    ]
    if methods[0] != methods[1]:
        raise InputError(
            f"The fits used different methods or settings ({a.requested} and {b.requested}), "
            "which alone changes the couplings. Fit them all alike."
        )
    if a.bin_width and b.bin_width and not np.isclose(a.bin_width, b.bin_width, rtol=1e-6):
        raise InputError(
            f"The fits used bins of {a.bin_width:g} and {b.bin_width:g} s, which alone changes "
            "the couplings. Use one bin width."
        )
    if unmatched := {*a.model.unit_ids, *a.excluded} ^ {*b.model.unit_ids, *b.excluded}:
        raise InputError(
            f"Unit {listing(sorted(unmatched, key=str))} is in only some of the fits. "
            "Fit the same units in all, using states.select(...)."
        )
