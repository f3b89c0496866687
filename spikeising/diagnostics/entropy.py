"""Partition function, entropy and likelihood of a fit."""

from dataclasses import dataclass

import numpy as np
from scipy.special import digamma, entr, logit

from spikeising._arrays import Floats, Seed
from spikeising._compute import serial_blas
from spikeising._display import Summarised
from spikeising.errors import InputError
from spikeising.inference.ising.family import ISING
from spikeising.inference.method import as_moments
from spikeising.inference.result import Fit, require_fit
from spikeising.models.annealing import Measured, anneal
from spikeising.models.enumeration import MAX_ENUMERATED_UNITS
from spikeising.spikes.binned.patterns import merge_patterns
from spikeising.spikes.binned.states import States

# Patterns seen once measure how much is unseen, and so how far the data's entropy may be off.
_LARGEST_DOUBT = 0.1
# Approximate methods match the firing rates only this well, even where they are at their best.
_LARGEST_EXCESS_ENTROPY = 0.01


@dataclass(frozen=True, eq=False)
class Information(Summarised):
    """Entropies and likelihoods in nats per bin, each a (value, error) pair.

    Attributes
    ----------
    log_partition, entropy : Measured
        Of the fitted model.
    independent_entropy : float
        Of independent units with the data's firing probabilities.
    log_likelihood : Measured
        Of the fitted data.
    held_out_log_likelihood : Measured or None
    multi_information_share : Measured or None
        The model's gain in log-likelihood over independent units, as a fraction of the most that
        any model could gain. None when the bins are too few to estimate the data's own entropy.
    """

    log_partition: Measured
    entropy: Measured
    independent_entropy: float
    log_likelihood: Measured
    held_out_log_likelihood: Measured | None
    multi_information_share: Measured | None

    def __str__(self) -> str:
        rows = {
            "ln Z": self.log_partition,
            "Entropy (nats per bin)": self.entropy,
            "Entropy of independent units": Measured(self.independent_entropy),
            "Log-likelihood": self.log_likelihood,
            "Held-out log-likelihood": self.held_out_log_likelihood or "no held_out given",
            "Fraction of multi-information": self.multi_information_share
            or "too few bins for correlations this weak",
        }
        return "\n".join(f"{name:<30}{value}" for name, value in rows.items())


def information(
    fit: Fit, held_out: States | None = None, *, exact: bool | None = None, rng: Seed = None
) -> Information:
    """Measure a fit's ln Z, entropy and likelihood.

    A model that runs away, or whose entropy is above that of independent units, is refused: fit
    with ``method="boltzmann"`` instead.

    Parameters
    ----------
    fit : Fit
    held_out : States, optional
        Bins that were not fitted, for example from `hold_out`.
    exact : bool, optional
        Whether to enumerate all states rather than use annealed importance sampling. By default,
        up to 24 units.
    rng : int or numpy.random.Generator, optional

    Examples
    --------
    >>> import spikeising as si
    >>> fit = si.fit(si.States.from_array([[0, 0], [0, 1], [1, 0], [1, 1]]))
    >>> print(information(fit).entropy)
    1.3863
    """
    require_fit(fit, "information", ISING)
    model, p = fit.model, as_moments(fit.data).firing
    if model.n_units <= MAX_ENUMERATED_UNITS if exact is None else exact:
        probabilities, value = model.enumerated()
        log_z, entropy = Measured(value), Measured(float(entr(probabilities).sum()))
    else:
        with serial_blas():
            log_z, entropy = anneal(model, logit(p), np.random.default_rng(rng))
    independent = float(np.sum(entr(p) + entr(1 - p)))
    if entropy.value - 4 * entropy.error > independent * (1 + _LARGEST_EXCESS_ENTROPY):
        raise InputError(
            f"The fitted model has an entropy of {entropy.value:.3g} nats, above the "
            f"{independent:.3g} of independent units, so it does not have the data's firing rates. "
            "Fit the states with si.fit(states, 'boltzmann'), or 'exact' for up to 20 units."
        )
    likelihood = Measured(model.mean_log_weight(fit.data) - log_z.value, log_z.error)
    unseen, fraction = None, None
    if held_out is not None:
        if (
            fit.bin_width
            and held_out.bin_width
            and not np.isclose(fit.bin_width, held_out.bin_width)
        ):
            raise InputError(f"held_out needs the fit's bin width, {fit.bin_width:g} s.")
        unseen = Measured(model.mean_log_weight(held_out) - log_z.value, log_z.error)
    if isinstance(fit.data, States):
        fraction = _captured_fraction(merge_patterns(fit.data).counts, independent, likelihood)
    return Information(log_z, entropy, independent, likelihood, unseen, fraction)


def _captured_fraction(counts: Floats, independent: float, likelihood: Measured) -> Measured | None:
    n_bins = counts.sum()
    # Grassberger's (2003) estimator, which corrects most of the bias of counting patterns.
    parity = (-1) ** counts * (digamma((counts + 1) / 2) - digamma(counts / 2)) / 2
    data_entropy = np.log(n_bins) - counts @ (digamma(counts) + parity) / n_bins
    multi_information = independent - data_entropy
    doubt = (np.count_nonzero(counts == 1) + np.sqrt(len(counts))) / n_bins
    if doubt > _LARGEST_DOUBT * multi_information:
        return None
    fraction = (independent + likelihood.value) / multi_information
    return Measured(
        float(fraction), float(np.hypot(likelihood.error, fraction * doubt) / multi_information)
    )
