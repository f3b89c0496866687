"""Partition function, entropy and likelihood of a fit."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import digamma, entr, logit

from spikeising._arrays import Floats, Seed
from spikeising._compute import serial_blas
from spikeising._display import Summarised
from spikeising.diagnostics.overfitting import effective_parameters
from spikeising.errors import InputError, listing, warn
from spikeising.inference.ising.exact import Exact
from spikeising.inference.method import as_moments
from spikeising.inference.registry import ENERGY_FAMILIES
from spikeising.inference.result import Fit, like_fitted, require_fit, require_unseen
from spikeising.models.annealing import anneal
from spikeising.models.enumeration import MAX_ENUMERATED_UNITS
from spikeising.spikes.binned.blocks import block_edges
from spikeising.spikes.binned.patterns import numbered_patterns
from spikeising.spikes.binned.states import States
from spikeising.spikes.units import UnitIds
from spikeising.stats.contrast import Contrast, block_mean

# Patterns seen once measure how much is unseen, and so how far the data's entropy may be off.
_LARGEST_DOUBT = 0.1
# Approximate methods match the firing rates only this well, even where they are at their best.
_LARGEST_EXCESS_ENTROPY = 0.01
# Entropy follows the firing rates, which wander over minutes, so its blocks are few and long.
_N_BLOCKS = 4
_Z_95 = 1.96
_MAXIMUM_LIKELIHOOD = ("exact", "boltzmann", "k_pairwise", "independent")
_MOST_UNITS_FOR_EXACT_FIT = 20
# As a fraction of the multi-information's error.
_NEGLIGIBLE_SHORTFALL = 0.25
_BOUNDS = {"entropy": "upper", "multi_information": "lower"}
_NAMES = {
    "entropy": "Entropy",
    "independent_entropy": "Entropy of independent units",
    "multi_information": "Multi-information",
    "held_out_log_likelihood": "Held-out log-likelihood",
}


class Measured(NamedTuple):
    """A value with its error, such that 1.96 errors to each side are its 95% interval."""

    value: float
    error: float = 0.0

    @classmethod
    def of(cls, contrast: Contrast) -> "Measured":
        """With an error that allows for drift, and for being estimated from few blocks."""
        return cls(
            contrast.value, (contrast.allowing_for_drift().interval[1] - contrast.value) / _Z_95
        )

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval."""
        return self.value - _Z_95 * self.error, self.value + _Z_95 * self.error

    def __str__(self) -> str:
        return f"{self.value:.4f}" + (f" ± {self.error:.4f}" if self.error else "")


@dataclass(frozen=True, eq=False)
class Information(Summarised):
    """An Information holds a fit's entropies and log-likelihoods, in nats per bin.

    Report the values in `table`, which are corrected for overfitting. ``later - earlier`` gives the
    same table for the differences between two epochs or two models, with a ``p_value``. The first
    attributes below describe the fitted model itself, without that correction; a Measured is a
    (value, error) pair. One nat is 1.44 bits.

    Attributes
    ----------
    log_partition : Measured
        ln Z, the log of the model's normalising constant. Its error comes only from annealed
        importance sampling, whereas the other errors include sampling variation in the data.
    entropy : Measured
    independent_entropy : float
        The entropy of independent units that have the data's firing probabilities.
    log_likelihood : Measured
        The mean log-likelihood of the fitted bins.
    held_out_log_likelihood : Measured or None
    multi_information_share : Measured or None
        The model's gain in log-likelihood over independent units, as a fraction of the most that
        any model could gain. It is None if there are too few bins to estimate the data's own
        entropy, which means that patterns seen only once leave the largest possible gain in doubt
        by over a tenth. That is usual with many units or with weak correlations.
    estimates : mapping of name to Contrast
        The rows of `table`.
    is_bound : bool
        Whether the fit may fall short of maximum likelihood. The table's entropy is then an upper
        bound, and its multi-information is a lower bound. For up to 20 units, an approximate
        fit is not marked as a bound if its log-likelihood falls short of the exact fit's by at most
        a quarter of the multi-information's error.
    units : tuple
    bin_width : float or None
    """

    log_partition: Measured
    entropy: Measured
    independent_entropy: float
    log_likelihood: Measured
    held_out_log_likelihood: Measured | None
    multi_information_share: Measured | None
    estimates: Mapping[str, Contrast]
    is_bound: bool
    units: UnitIds
    bin_width: float | None

    @property
    def table(self) -> pd.DataFrame:
        """Return the estimates to report: each ``value``, its ``error``, and a 95% interval.

        The rows are ``entropy``, ``independent_entropy``, ``multi_information`` (the independent
        entropy minus the entropy), and any ``held_out_log_likelihood``. The first three rows are
        corrected for overfitting, so they estimate what unlimited data would give, and they need a
        fit of states. If `is_bound` is True, the column ``bound`` says which values are only upper
        or lower bounds.

        The intervals come from the variation between the four quarters of the data, and widen
        further if neighbouring quarters resemble each other. An ``error`` is its interval's
        half-width divided by 1.96.
        """
        bounds = [_BOUNDS.get(name, "") if self.is_bound else "" for name in self.estimates]
        return _table(self.estimates).assign(bound=bounds)

    def _summary(self) -> tuple[str, pd.DataFrame | None]:
        bounds = " The fit is approximate, so some values are bounds." if self.is_bound else ""
        return f"Estimates in nats per bin, with 95% intervals.{bounds}", self.table

    def __sub__(self, earlier: "Information") -> pd.DataFrame:
        if not isinstance(earlier, Information):
            return NotImplemented
        if not (names := [name for name in self.estimates if name in earlier.estimates]):
            raise InputError(
                "A difference needs confidence intervals, which a fit of moments lacks. Call "
                "si.information on fits of states."
            )
        if unmatched := set(self.units) ^ set(earlier.units):
            raise InputError(
                f"Unit {listing(sorted(unmatched, key=str))} is in only one of the two, which "
                "alone changes the entropy. Fit the same units, using states.select(...)."
            )
        if not np.isclose(self.bin_width or 0, earlier.bin_width or 0):
            raise InputError("The bin widths differ, or one is unknown. Give both the same.")
        if self.is_bound or earlier.is_bound:
            names = [name for name in names if name not in _BOUNDS]
            warn(
                "Left out the entropy and the multi-information: an approximate fit only bounds "
                "them, and bounds cannot be subtracted. Fit with method='boltzmann'."
            )
        changes = {name: self.estimates[name] - earlier.estimates[name] for name in names}
        p_values = [each.allowing_for_drift().two_sided_p_value for each in changes.values()]
        return _table(changes).assign(p_value=p_values)

    def __str__(self) -> str:
        lines = ["Estimates in nats per bin, with 95% intervals:"] if self.estimates else []
        for name, each in self.estimates.items():
            low, high = Measured.of(each).interval
            lines.append(f"  {_NAMES[name]:<31}{each.value:.4f} ({low:.4f} to {high:.4f})")
        if self.is_bound and "entropy" in self.estimates:
            lines.append(
                "  The fit is approximate: this entropy is an upper bound, and this\n"
                "  multi-information is a lower bound. To estimate both, fit with "
                "method='boltzmann'."
            )
        rows = {
            "ln Z": self.log_partition,
            "Entropy": self.entropy,
            "Log-likelihood": self.log_likelihood,
            "Fraction of multi-information": self.multi_information_share
            or "not measurable (too few bins for correlations this weak)",
        }
        if "entropy" not in self.estimates:
            rows[_NAMES["independent_entropy"]] = Measured(self.independent_entropy)
        if self.held_out_log_likelihood and not self.estimates:  # as saved by earlier releases
            rows[_NAMES["held_out_log_likelihood"]] = self.held_out_log_likelihood
        lines.append("The fitted model itself, not corrected for overfitting (± error):")
        return "\n".join(lines + [f"  {name:<31}{value}" for name, value in rows.items()])


def _table(estimates: Mapping[str, Contrast]) -> pd.DataFrame:
    rows = [(*each, *each.interval) for each in map(Measured.of, estimates.values())]
    return pd.DataFrame(rows, list(estimates), ["value", "error", "low", "high"])


def information(
    fit: Fit, held_out: States | None = None, *, exact: bool | None = None, rng: Seed = None
) -> Information:
    """Measure a fit's ln Z, entropy and log-likelihood, with 95% intervals from blocks of time.

    An error is raised if the model runs away to activity far above the data's, or if its entropy
    exceeds the entropy of independent units by over 1%, which shows that the model does not have
    the data's firing rates. In either case, fit with ``method="boltzmann"``.

    Annealed importance sampling can miss a mode of the model, so its chains run from both low and
    high activity.

    Parameters
    ----------
    fit : Fit
    held_out : States, optional
        Bins that were not fitted: from `hold_out`, or another epoch.
    exact : bool, optional
        Whether to enumerate all states rather than use annealed importance sampling. By default,
        the states are enumerated for up to 24 units.
    rng : int or numpy.random.Generator, optional

    Examples
    --------
    >>> import spikeising as si
    >>> states = si.IsingModel([0, 0], [[0, 2], [2, 0]]).sample(20_000, rng=0)
    >>> information(si.fit(states, "exact")).table["value"].round(1).to_dict()
    {'entropy': 0.9, 'independent_entropy': 1.0, 'multi_information': 0.1}
    """
    require_fit(fit, "information", *ENERGY_FAMILIES)
    unseen = None if held_out is None else like_fitted(held_out, fit, "held_out")
    if unseen:
        require_unseen(unseen, fit)
    model, p = fit.model, as_moments(fit.data).firing
    independent = float(np.sum(entr(p) + entr(1 - p)))
    log_z, entropy = _log_z_and_entropy(fit, independent, exact, rng)
    estimates, fraction = {}, None
    if isinstance(states := fit.data, States):
        log_weight = _mean(model.log_weights(states), states)
        likelihood = log_weight - log_z
        # The parameters' own errors cancel at the maximum of the likelihood.
        entropy -= Contrast(0.0, log_weight.influence)
        surprise = np.asarray(states.matrix @ -logit(p))
        of_units = Contrast(independent, _mean(surprise, states).influence)
        fraction = _captured_fraction(states, of_units, likelihood)
        estimates = _corrected_entropies(fit, of_units, likelihood)
    else:
        likelihood = Contrast(model.mean_log_weight(states), {}) - log_z
    predicted = None
    if unseen is not None:
        predicted = _mean(model.log_weights(unseen), unseen) - log_z
        estimates["held_out_log_likelihood"] = predicted
    return Information(
        log_partition=Measured.of(log_z),
        entropy=Measured.of(entropy),
        independent_entropy=independent,
        log_likelihood=Measured.of(likelihood),
        held_out_log_likelihood=None if predicted is None else Measured.of(predicted),
        multi_information_share=fraction,
        estimates=estimates,
        is_bound=_falls_short(fit, likelihood.value, estimates.get("multi_information")),
        units=model.unit_ids,
        bin_width=fit.bin_width,
    )


def _log_z_and_entropy(
    fit: Fit, independent: float, exact: bool | None, rng: Seed
) -> tuple[Contrast, Contrast]:
    if fit.model.n_units <= MAX_ENUMERATED_UNITS if exact is None else exact:
        probabilities, value = fit.model.enumerated()
        log_z, entropy = Contrast(value, {}), Contrast(float(entr(probabilities).sum()), {})
    else:
        with serial_blas():
            start = logit(as_moments(fit.data).firing)
            log_z, entropy = anneal(fit.model, start, np.random.default_rng(rng))
    if entropy.value - 4 * entropy.standard_error > independent * (1 + _LARGEST_EXCESS_ENTROPY):
        raise InputError(
            f"The fitted model has an entropy of {entropy.value:.3g} nats, above the "
            f"{independent:.3g} of independent units, so it does not have the data's firing rates. "
            "Fit the states with si.fit(states, 'boltzmann'), or 'exact' for up to 20 units."
        )
    return log_z, entropy


def _falls_short(fit: Fit, likelihood: float, multi_information: Contrast | None) -> bool:
    """Of maximum likelihood, by enough to matter; or if that cannot be known, perhaps."""
    if fit.settings["method"] in _MAXIMUM_LIKELIHOOD and fit.converged:
        return False
    if (
        not multi_information
        or fit.model.V is not None
        or fit.model.n_units > _MOST_UNITS_FOR_EXACT_FIT
    ):
        return True
    exact = Exact(graph=getattr(fit.method, "graph", None))
    with serial_blas():
        best = exact.estimate(fit.data, np.random.default_rng(0)).model
    lost = best.mean_log_weight(fit.data) - best.log_partition() - likelihood
    return bool(lost > _NEGLIGIBLE_SHORTFALL * Measured.of(multi_information).error)


def _mean(values: Floats, states: States) -> Contrast:
    """Named by the bins' content, so that two models' errors on the same bins are paired."""
    name = f"bins {zlib.crc32(states.n_active.astype(np.int64).tobytes())}"
    return block_mean(values, block_edges(states, _N_BLOCKS), name)


def _corrected_entropies(fit: Fit, of_units: Contrast, likelihood: Contrast) -> dict[str, Contrast]:
    with serial_blas():
        fields, others = (count / (2 * fit.states.n_bins) for count in effective_parameters(fit))
    independent = of_units + Contrast(fields, {})
    entropy = Contrast(fields + others, {}) - likelihood
    return {
        "entropy": entropy,
        "independent_entropy": independent,
        "multi_information": independent - entropy,
    }


def _captured_fraction(states: States, of_units: Contrast, likelihood: Contrast) -> Measured | None:
    patterns, numbers = numbered_patterns(states)
    counts, n_bins = patterns.counts, states.n_bins
    # Grassberger's (2003) estimator, which corrects most of the bias of counting patterns.
    parity = (-1) ** counts * (digamma((counts + 1) / 2) - digamma(counts / 2)) / 2
    value = np.log(n_bins) - counts @ (digamma(counts) + parity) / n_bins
    whole = of_units - Contrast(float(value), _mean(-np.log(counts[numbers]), states).influence)
    doubt = (np.count_nonzero(counts == 1) + np.sqrt(len(counts))) / n_bins
    if doubt > _LARGEST_DOUBT * whole.value:
        return None
    gain = of_units + likelihood
    fraction = gain.value / whole.value
    error = np.hypot(Measured.of(gain - whole * fraction).error, fraction * doubt) / whole.value
    return Measured(fraction, float(error))
