"""Which couplings differ between epochs, and how alike the networks are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from spikeising._arrays import Bools, Floats, read_only
from spikeising._display import Summarised
from spikeising.comparison.compared import Compared, Projection, compared, compared_part
from spikeising.comparison.network import network_p_value
from spikeising.comparison.similarity import in_words, similarity, well_measured
from spikeising.errors import InputError, by_interface, listing, warn
from spikeising.inference.fitting import fit_together
from spikeising.inference.registry import ENERGY_FAMILIES
from spikeising.inference.result import Fit, require_fit
from spikeising.inference.settings import method_settings
from spikeising.models.pairs import Pairs
from spikeising.spikes.binned.disjoint import require_disjoint
from spikeising.spikes.binned.masking import mask_of_bins
from spikeising.spikes.recording import Recording
from spikeising.spikes.units import UnitIds, unit_coords
from spikeising.stats.contrast import welch_test
from spikeising.stats.corrections import benjamini_hochberg, holm


@dataclass(frozen=True, eq=False)
class Comparison(Summarised):
    """A Comparison holds the change in each coupling, for each pair of epochs.

    Each pair of epochs is called a contrast. For Gaussian fits, the partial correlations are
    compared. For Potts fits, a pair of units has a coupling for each pair of non-zero states, in
    the reference gauge. For K-pairwise fits, the mean coupling is subtracted before the comparison.

    Attributes
    ----------
    fits : mapping of name to Fit
        The fits, restricted to the units that every fit could use.
    error : ndarray, shape (n_contrasts, n_pairs)
        The standard error of each change. `table` and `to_xarray` give it with labels.
    p_value, q_value : ndarray, shape (n_contrasts, n_pairs)
        Two-sided p-values, and their Benjamini–Hochberg adjustment over all pairs and contrasts.
    unit_terms_removed : bool
        Whether `compare` was called with ``remove_unit_terms=True``.
    masked : ndarray of bool, shape (n_pairs,), or None
        The pairs that `correlation` leaves out because a sorter could have confused their units.
    """

    fits: Mapping[str, Fit[Any]]
    error: Floats
    p_value: Floats
    q_value: Floats
    unit_terms_removed: bool = False
    masked: Bools | None = None

    @property
    def unit_ids(self) -> UnitIds:
        """Return the ids of the compared units."""
        return self._pairs.unit_ids

    @property
    def contrasts(self) -> list[tuple[str, str]]:
        """Return the names of each compared pair of epochs, as (before, after)."""
        return list(combinations(self.fits, 2))

    @property
    def table(self) -> pd.DataFrame:
        """Return one row per pair of units and contrast, with the smallest p-values first."""
        labels, values = self._pairs.labels, self._values()
        parts = [
            labels.assign(before=a, after=b, **{name: each[k] for name, each in values.items()})
            for k, (a, b) in enumerate(self.contrasts)
        ]
        return pd.concat(parts).sort_values("p_value", kind="stable", ignore_index=True)

    @cached_property
    def couplings(self) -> dict[str, Floats]:
        """Return each epoch's couplings as they are compared, each of shape (n_pairs,)."""
        kept = self._kept or (lambda values: values)
        return {name: kept(fit.couplings) for name, fit in self.fits.items()}

    @property
    def _kept(self) -> Projection | None:
        return compared_part(list(self.fits.values()), self.unit_terms_removed, self.masked)

    @cached_property
    def correlation(self) -> pd.DataFrame:
        """Return the correlation between two epochs' couplings, corrected for noise, per contrast.

        ``value`` is the corrected correlation, and ``low`` to ``high`` is its 95% interval.
        ``uncorrected`` is the Pearson correlation over the same ``n_pairs`` pairs, which `counted`
        selects. ``reliability_before`` and ``reliability_after`` are the fractions of the variance
        of each epoch's couplings that are not noise. If ``value`` is NaN, ``reason`` says why:
        under three pairs count, or an epoch's couplings do not stand three standard errors above
        their noise. The value and its interval are limited to the range −1 to 1.

        The noise is the couplings' variance over blocks of time. Place cells fire together in only
        a few laps or bursts, so a block that holds the fraction u of a pair's coincidences counts
        as moving that pair's coupling by −ln(1 − u). Methods whose errors come from refitting
        without each block, such as the closed forms, do not need this correction.
        """
        kept = self._kept
        epochs = {name: compared(fit, kept) for name, fit in self.fits.items()}
        return pd.DataFrame(
            {"before": a, "after": b, **similarity(epochs[a], epochs[b], self.counted(a, b))}
            for a, b in self.contrasts
        )

    @property
    def similarity(self) -> pd.DataFrame:
        """Return `correlation`, for which this is another name.

        It is a different quantity from the similarity of `network_reactivation`.
        """
        return self.correlation

    def counted(self, before: str, after: str) -> Bools:
        """Return True for each pair of units that enters the `correlation`, shape (n_pairs,).

        Such a pair is not masked, and its units fire often enough for at least ten coincidences to
        be expected by chance in each of the two epochs.
        """
        both = well_measured(self.fits[before]) & well_measured(self.fits[after])
        return both if self.masked is None else both & ~self.masked

    @cached_property
    def network(self) -> pd.DataFrame:
        """Return a Holm-corrected ``p_value`` per contrast for any difference between the networks.

        The test asks whether the pattern of change between the epochs' first halves recurs between
        their second halves. The halves are fitted by pseudo-likelihood when this property is first
        used.
        """
        fits = self.fits
        require_fit(next(iter(fits.values())), "The test of the whole network", *ENERGY_FAMILIES)
        p = np.array([network_p_value(fits[a].states, fits[b].states) for a, b in self.contrasts])
        return pd.DataFrame(self.contrasts, columns=["before", "after"]).assign(p_value=holm(p))

    def to_xarray(self) -> xr.Dataset:
        """Return the columns of `table` as matrices, along a dimension ``contrast``."""
        pairs, variables = self._pairs, {}
        for name, rows in self._values().items():
            fill = 1 if name in ("p_value", "q_value") else 0
            variables[name] = ("contrast", *pairs.dims), [pairs.full(row, fill) for row in rows]
        labels = [f"{after} - {before}" for before, after in self.contrasts]
        return xr.Dataset(variables, {**unit_coords(self.unit_ids), "contrast": labels})

    @property
    def _pairs(self) -> Pairs:
        pairs: Pairs = next(iter(self.fits.values())).model.pairs
        return pairs

    def _values(self) -> dict[str, Floats]:
        J = np.array([[self.couplings[name] for name in each] for each in self.contrasts])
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
        return str(self), self.table.drop(columns=["error", "p_value"])

    @property
    def _n_changed(self) -> str:
        return (
            f"{np.sum(self.q_value <= 0.05)} of {self.q_value.size:,} couplings changed at q ≤ 0.05"
        )

    def __str__(self) -> str:
        try:
            similarities = [in_words(row) for _, row in self.correlation.iterrows()]
        except InputError:  # a lasso has no corrected correlation
            similarities = []
        if similarities and self.masked is not None and self.masked.any():
            similarities.append(
                f"The correlation leaves out {self.masked.sum():,} of {len(self.masked):,} "
                "couplings, between units that a spike sorter could have confused. These "
                "couplings may be real too. To count them, "
                + by_interface(python="omit recording=.", command_line="give --no-mask-electrodes.")
            )
        return "\n".join([f"{self._n_changed} (false discovery rate).", *similarities])

    def __repr__(self) -> str:
        return f"<Comparison: {self._n_changed}>"


def compare(
    *fits: Fit[Any],
    names: Sequence[str] | None = None,
    remove_unit_terms: bool = False,
    recording: Recording | None = None,
) -> Comparison:
    """Test each coupling for a change between two or more fits, and measure their correlation.

    A coupling depends on which other units are in the model. So if one fit had to leave a unit out,
    all epochs are fitted again without that unit. Likewise, fits that chose different settings on
    held-out data are fitted again with one choice.

    A changed coupling is not yet evidence of replay, since firing rates and sleep depth also change
    J. `detect_replay` controls for those confounds.

    Parameters
    ----------
    *fits : Fit
        The fits, all of one kind of model, in order of time.
    names : list of str, optional
        By default, the names of the fitted epochs.
    remove_unit_terms : bool
        Compare J_ij − a_i − a_j, where a_i is a term for unit i that is fitted in each epoch. A
        change in a unit's rate then does not make all of its couplings look changed. Masked pairs
        are left out when the terms are fitted, and pairs of busier units get more weight. The test
        in `Comparison.network` is not affected.
    recording : Recording, optional
        The recording that the fits come from. The correlation then leaves out the pairs that
        `detect_replay` would mask, since errors of spike sorting recur in every epoch.

    Examples
    --------
    >>> import spikeising as si
    >>> weak, strong = (si.IsingModel([-2, -2], [[0, J], [J, 0]]) for J in (0, 1))
    >>> compare(si.fit(weak.sample(20_000, rng=0)), si.fit(strong.sample(20_000, rng=1)))
    <Comparison: 1 of 1 couplings changed at q ≤ 0.05>
    """
    named = _named(fits, names)
    require_disjoint({name: fit.bins for name, fit in named.items()})
    first = fits[0]
    for other in fits[1:]:
        _require_alike(first, other)
    if any((f.model.unit_ids, f.chosen) != (first.model.unit_ids, first.chosen) for f in fits):
        named = dict(zip(named, _refit_alike(fits), strict=True))

    masked = None if recording is None else _masked(recording, list(named.values()))
    kept = compared_part(list(named.values()), remove_unit_terms, masked)
    epochs = [compared(fit, kept) for fit in named.values()]
    tests = [_test_changes(before, after) for before, after in combinations(epochs, 2)]
    error, p = np.array(tests).swapaxes(0, 1)
    q = np.ones_like(p)
    q[error > 0] = benjamini_hochberg(p[error > 0])
    return Comparison(
        named, read_only(error), read_only(p), read_only(q), bool(remove_unit_terms), masked
    )


def _masked(recording: Recording, fits: Sequence[Fit[Any]]) -> Bools:
    mask = mask_of_bins(recording, [fit.bins for fit in fits])
    return read_only(fits[0].model.pairs.listed(mask.masked), bool)


def _test_changes(before: Compared, after: Compared) -> tuple[Floats, Floats]:
    """Each change's standard error, and its p-value by Welch's test."""
    first, second = before.uncertainty, after.uncertainty
    parts = np.array([first.variance, second.variance]) * (first.is_informed & second.is_informed)
    n_blocks = [len(first.influence), len(second.influence)]
    # The error is zero outside a known graph, and for a state that was never seen.
    changes = after.couplings - before.couplings
    return welch_test(changes, parts, n_blocks, [before.n_bins, after.n_bins])


def _named(fits: Sequence[Fit[Any]], names: Sequence[str] | None) -> dict[str, Fit[Any]]:
    for fit in fits:
        require_fit(fit, "compare")
        if fit.family.name != fits[0].family.name:
            raise InputError("The fits are of different kinds of model. Fit them all alike.")
    if len(fits) < 2:
        raise InputError("compare needs at least two fits.")
    if names is None:
        names = [epoch for fit in fits if (epoch := fit.bins.epoch)]
        if len(set(names)) < len(fits):
            names = [f"fit {number}" for number in range(1, len(fits) + 1)]
    if len(set(names)) != len(fits) or len(names) != len(fits):
        raise InputError(f"Give each of the {len(fits)} fits its own name, not {listing(names)}.")
    return dict(zip(map(str, names), fits, strict=True))


def _refit_alike(fits: Sequence[Fit[Any]]) -> Sequence[Fit[Any]]:
    excluded = {unit: why for fit in reversed(fits) for unit, why in fit.excluded.items()}
    if excluded.keys() >= set(fits[0].model.unit_ids):
        raise InputError("No unit is active in all the fits, so there is nothing to compare.")
    if any(fit.excluded.keys() != excluded.keys() for fit in fits):
        warn(f"Fitted every epoch again without unit {listing(excluded)}, which some of them lack.")
    return fit_together([fit.data for fit in fits], fits[0].requested, excluded, fits[0].seed)


def _require_alike(a: Fit[Any], b: Fit[Any]) -> None:
    if getattr(a.data, "cap", None) != getattr(b.data, "cap", None):
        raise InputError("The counts were capped differently. Bin them all with one q.")
    methods = [(fit.settings["method"], method_settings(fit.requested)) for fit in (a, b)]
    if methods[0] != methods[1]:
        raise InputError(
            f"The fits used different methods or settings ({a.requested} and {b.requested}), "
            "which alone changes the couplings. Fit them all alike."
        )
    if len({getattr(fit.data, "event_stops", None) is None for fit in (a, b)}) > 1:
        raise InputError(
            "One fit is of events and another of fixed bins, which alone changes the couplings. "
            "Give binarize events= for all, or for none."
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
