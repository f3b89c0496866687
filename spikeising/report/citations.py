"""References, and the words for fitting, that all methods paragraphs share."""

from collections.abc import Iterable
from typing import Any

from spikeising.inference.registry import method_name
from spikeising.inference.result import Fit
from spikeising.inference.settings import BUDGETS, method_settings
from spikeising.spikes.binned.blocks import block_edges

# Each method's words, and its reference if any.
_METHODS = {
    "pseudolikelihood": ("maximum pseudo-likelihood", "Besag 1975"),
    "boltzmann": ("Boltzmann learning", None),
    "k_pairwise": ("maximum likelihood, using Gibbs sampling", None),
    "kinetic": ("maximum likelihood", None),
    "maximum_likelihood": ("maximum likelihood", None),
    "graphical_lasso": ("the graphical lasso", None),
    "exact": ("exact maximum likelihood", None),
    "mean_field": ("the mean-field approximation", None),
    "bethe": ("the Bethe approximation", None),
    "trw": ("the tree-reweighted approximation", "Sano 2022"),
}
_REFERENCES = {
    "Benjamini and Hochberg 1995": "Controlling the false discovery rate: a practical and powerful "
    "approach to multiple testing. J R Stat Soc B 57:289",
    "Besag 1975": "Statistical analysis of non-lattice data. The Statistician 24:179",
    "Besag and Clifford 1991": "Sequential Monte Carlo p-values. Biometrika 78:301",
    "Denovellis et al. 2021": "Hippocampal replay of experience at real-world speeds. eLife "
    "10:e64505",
    "Holm 1979": "A simple sequentially rejective multiple test procedure. Scand J Stat 6:65",
    "Holmes and Friston 1998": "Generalisability, random effects and population inference. "
    "NeuroImage 7:S754",
    "Lazarus et al. 2018": "HAR inference: recommendations for practice. J Bus Econ Stat 36:541",
    "Maboudi et al. 2018": "Uncovering temporal structure in hippocampal output patterns. eLife "
    "7:e34467",
    "Paule and Mandel 1982": "Consensus values and weighting factors. J Res Natl Bur Stand 87:377",
    "Sano 2022": "A noniterative solution to the inverse Ising problem using a convex upper bound "
    "on the partition function. J Stat Mech 023406",
    "Schneidman et al. 2006": "Weak pairwise correlations imply strongly correlated network states "
    "in a neural population. Nature 440:1007",
    "Spearman 1904": "The proof and measurement of association between two things. Am J Psychol "
    "15:72",
    "Tavoni et al. 2017": "Functional coupling networks inferred from prefrontal cortex activity "
    "show experience-related effective plasticity. Netw Neurosci 1:275",
    "Tkačik et al. 2014": "Searching for collective behavior in a large network of sensory "
    "neurons. PLoS Comput Biol 10:e1003408",
    "Viechtbauer 2007": "Confidence intervals for the amount of heterogeneity in meta-analysis. "
    "Stat Med 26:37",
}


class Citations(set[str]):
    """The references that a text has cited so far."""

    def __call__(self, key: str) -> str:
        self.add(key)
        return key

    @property
    def references(self) -> list[str]:
        return [f"{key}. {rest}." for key, rest in _REFERENCES.items() if key in self]


def fitted_by(fit: Fit[Any], cite: Citations) -> str:
    """The method, with its reference and its settings."""
    return method_in_words(method_name(fit.method), cite) + _settings(fit)


def method_in_words(described: str, cite: Citations) -> str:
    """Return a method in words, with its reference. Its name may be followed by its settings."""
    name, _, settings = described.partition(" ")
    method, reference = _METHODS.get(name, (f"the method {name}", None))
    details = "; ".join(filter(None, [reference and cite(reference), settings.strip("()")]))
    return f"{method} ({details})" if details else method


def block_lengths(fits: Iterable[Fit[Any]]) -> str:
    """The length of the fits' blocks, or the range of them: in seconds, or else in bins."""
    every = [fit.bins for fit in fits]
    is_timed = all(each.bin_width for each in every)
    sizes = [(e.duration if is_timed else e.n_bins) / (len(block_edges(e)) - 1) for e in every]
    ends = dict.fromkeys(
        f"{size:.0f}" if size >= 1 else f"{size:.1g}" for size in (min(sizes), max(sizes))
    )
    return " to ".join(ends) + (" s" if is_timed else " bins")


def _settings(fit: Fit[Any]) -> str:
    words = {"l2": "a Gaussian prior of precision {:g} on each coupling", "graph": "a given graph"}
    if fit.family.name == "K-pairwise":
        words["l2"] += "'s distance from their mean, and one on the curvature of ln P(K)"
    parts, asked = [], method_settings(fit.requested)
    for name, value in method_settings(fit.method).items():
        if value and name not in BUDGETS:
            shown = f"{value:.3g}" if isinstance(value, float) else value
            chosen = " (chosen by cross-validation)" if asked.get(name) == "cv" else ""
            parts.append(
                (words[name].format(value) if name in words else f"{name} = {shown}") + chosen
            )
    return f", with {' and '.join(parts)}" if parts else ""
