"""The sentences of a methods paragraph for a fit, or for a comparison of fits."""

from typing import Any

from spikeising._version import __version__
from spikeising.comparison.couplings import Comparison
from spikeising.comparison.similarity import FEWEST_COINCIDENCES
from spikeising.errors import InputError
from spikeising.inference.result import Fit
from spikeising.report.citations import Citations, block_lengths, fitted_by
from spikeising.spikes.binned.base import Binned
from spikeising.spikes.binned.states import States

_MODELS = {
    "Ising": ("a pairwise maximum-entropy (Ising) model", "Schneidman et al. 2006"),
    "K-pairwise": ("a K-pairwise maximum-entropy model", "Tkačik et al. 2014"),
    "kinetic": ("a kinetic Ising model", None),
    "Potts": ("a Potts model", None),
    "Gaussian": ("a Gaussian graphical model", None),
}


def fit_sentences(fit: Fit[Any], cite: Citations) -> list[str]:
    """What was fitted, and how."""
    sentences = _fitting({getattr(fit.data, "epoch", None) or "": fit}, cite)
    return sentences + ([_errors([fit])] if fit.has_errors else [])


def comparison_sentences(comparison: Comparison, cite: Citations) -> list[str]:
    """The fits, the test of each coupling, and the similarity."""
    sentences = [*_fitting(dict(comparison.fits), cite), _errors(list(comparison.fits.values()))]
    if comparison.unit_terms_removed:
        sentences.append(
            "From each epoch's couplings we subtracted the sum of a term for each of the two "
            "units, fitted by weighted least squares."
        )
    sentences.append(
        "We tested each coupling's change by Welch's t-test, with the pooled standard error where "
        "that was larger, and controlled the false discovery rate over all couplings and pairs of "
        f"epochs ({cite('Benjamini and Hochberg 1995')})."
    )
    try:
        counts = comparison.correlation["n_pairs"]
    except InputError:  # a lasso has no similarity
        return sentences
    which = (
        " to ".join(dict.fromkeys(f"{n:,}" for n in (counts.min(), counts.max()))) + " couplings"
    )
    if next(iter(comparison.fits.values())).family.name != "Gaussian":
        which += f" with at least {FEWEST_COINCIDENCES} coincidences expected by chance in each"
    sentences.append(
        f"We compared two epochs by the Pearson correlation of the {which}, corrected for "
        f"attenuation ({cite('Spearman 1904')}) by subtracting the noise variance from each "
        "epoch's variance; its 95% interval is from the same blocks."
    )
    if comparison.masked is not None:
        sentences.append(
            f"It leaves out {comparison.masked.sum():,} couplings between units that a spike "
            "sorter could have confused."
        )
    return sentences


def _fitting(fits: dict[str, Fit[Any]], cite: Citations) -> list[str]:
    first = next(iter(fits.values()))
    model, reference = _MODELS.get(first.family.name, (f"a {first.family.name} model", None))
    model += f" ({cite(reference)})" if reference else ""
    sizes = ", ".join(
        f"{fit.n_bins:,}" + (f" in epoch {name}" if name else "")
        for name, fit in fits.items()
        if fit.n_bins
    )
    subject = f"{first.model.n_units} units"
    if first.excluded:
        subject += (
            f", after leaving out {len(first.excluded)} that were constant or repeated another"
        )
    seed = f" (random seed {first.seed})" if "rounds" in first.details else ""
    sentences = [
        f"We analysed {_data(first)} of {subject}"
        + (f" (number of bins: {sizes})." if sizes else "."),
        f"We fitted {model}{' to each epoch' if len(fits) > 1 else ''} by "
        f"{fitted_by(first, cite)}, using spikeising {__version__}{seed}.",
    ]
    judged = [{k: v for k, v in f.details.items() if k.startswith("rms_z_")} for f in fits.values()]
    if all(judged):
        names = {"rates": "firing", "pairs": "co-firing", "activity": "the number of active units"}
        worst = ", ".join(
            f"{max(each[f'rms_z_{key}'] for each in judged):.2f} for {words}"
            for key, words in names.items()
            if f"rms_z_{key}" in judged[0]
        )
        sentences.append(
            "In fresh samples, the root mean square difference between the probabilities of model "
            f"and data, in standard errors, was {'at most ' if len(fits) > 1 else ''}{worst}."
        )
    sentences += [
        f"The fit{f' of {name}' if name else ''} did not converge."
        for name, fit in fits.items()
        if not fit.converged
    ]
    return sentences


def _data(fit: Fit[Any]) -> str:
    if not isinstance(fit.data, Binned):
        return "the firing and co-firing probabilities"
    values = "the 0/1 states" if isinstance(fit.data, States) else "the values"
    if cap := getattr(fit.data, "cap", None):
        values = f"the spike counts, capped at {cap},"
    if fit.data.event_stops is not None:
        return f"{values} in events, each as one bin,"
    return f"{values} in {1000 * fit.bin_width:g} ms bins" if fit.bin_width else values


def _errors(fits: list[Fit[Any]]) -> str:
    return f"Standard errors came from the spread over blocks of about {block_lengths(fits)}."
