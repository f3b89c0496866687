"""The couplings as they are compared: those of the fits, or without the units' own terms."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from spikeising._arrays import Bools, Floats
from spikeising.errors import InputError
from spikeising.inference.gaussian.family import GaussianMaximumLikelihood
from spikeising.inference.ising.closed_forms.base import ClosedForm
from spikeising.inference.method import HasUncertainty, Uncertainty
from spikeising.inference.result import Fit
from spikeising.models.k_pairwise import KPairwiseModel
from spikeising.spikes.binned.states import States
from spikeising.spikes.units import PAIR_DIMS
from spikeising.stats.shared_terms import SharedTerms

# With fewer units, their terms can explain any couplings.
_FEWEST_UNITS = 4

Projection = Callable[[Floats], Floats]


class Compared(NamedTuple):
    """One epoch's couplings. Their influences are linearised unless they come from refits."""

    couplings: Floats
    uncertainty: Uncertainty
    n_bins: int
    is_linearised: bool


def compared(fit: Fit[Any], kept: Projection | None) -> Compared:
    """What is `kept` of a fit's couplings and of their influences. Fisher variances stay."""
    couplings, uncertainty = fit.couplings, fit.uncertainty
    if kept:
        rows = [kept(row).astype(row.dtype) for row in uncertainty.influence]
        couplings, uncertainty = kept(couplings), replace(uncertainty, influence=np.array(rows))
    is_refitted = isinstance(fit.method, ClosedForm | GaussianMaximumLikelihood)
    is_linearised = isinstance(fit.method, HasUncertainty) and not is_refitted
    return Compared(couplings, uncertainty, fit.bins.n_bins, is_linearised)


def compared_part(
    fits: Sequence[Fit[Any]], remove_unit_terms: bool, masked: Bools | None
) -> Projection | None:
    """What to keep of each epoch's couplings; None for all."""
    if remove_unit_terms:
        return _without_unit_terms(fits, masked)
    if isinstance(fits[0].model, KPairwiseModel) and fits[0].model.n_units > 1:
        # V can take over the mean coupling, and how much it does depends on the epoch's P(K).
        return lambda values: values - values.mean()
    return None


def _without_unit_terms(fits: Sequence[Fit[Any]], masked: Bools | None) -> Projection:
    """Takes a_i + a_j from each coupling, by least squares in which busier pairs weigh more.

    When rates or the depth of sleep change, a unit's couplings to all the others move together.
    """
    first, pairs = fits[0], fits[0].model.pairs
    if pairs.directed or pairs.dims != PAIR_DIMS or getattr(first.method, "graph", None):
        raise InputError("Unit terms can be removed only if every two units have one coupling.")
    if first.model.n_units < _FEWEST_UNITS:
        raise InputError(f"Removing unit terms needs at least {_FEWEST_UNITS} units.")
    spread = np.ones(first.model.n_units)
    if isinstance(first.data, States):
        p = np.array([fit.data.active_bins / fit.data.n_bins for fit in fits])
        spread = np.mean(1 / (p * (1 - p)), axis=0) ** -0.5
    (i, j), used = pairs.index, slice(None) if masked is None else ~masked
    terms, scale = SharedTerms((i[used], j[used]), spread), (spread[i] * spread[j])[used]

    def kept(values: Floats) -> Floats:
        a = terms.unit_terms(values[used] * scale) / spread
        return np.asarray(values - a[i] - a[j])

    return kept
