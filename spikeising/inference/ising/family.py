"""The Ising model's methods, by name."""

from typing import Any

from spikeising.inference.family import Family
from spikeising.inference.ising.boltzmann.learning import Boltzmann
from spikeising.inference.ising.closed_forms import mean_field, pair_expansions, reweighted
from spikeising.inference.ising.exact import Exact
from spikeising.inference.ising.independent import Independent
from spikeising.inference.ising.pseudolikelihood import Pseudolikelihood, fisher_variance
from spikeising.inference.method import as_moments
from spikeising.models.ising import IsingModel
from spikeising.spikes.binned.moments import Moments
from spikeising.spikes.binned.states import States
from spikeising.spikes.units import PAIR_DIMS


def _describe(data: States | Moments) -> dict[str, Any]:
    moments = as_moments(data)
    return {
        "firing_probability": ("unit", moments.firing),
        "never_coactive": (PAIR_DIMS, moments.cofiring == 0),
    }


ISING = Family(
    "Ising",
    IsingModel,
    parameters=("h", "J"),
    methods={
        "pseudolikelihood": Pseudolikelihood,
        "boltzmann": Boltzmann,
        "exact": Exact,
        "independent": Independent,
        "mean_field": mean_field.MeanField,
        "tap": mean_field.TAP,
        "independent_pair": pair_expansions.IndependentPair,
        "sessak_monasson": pair_expansions.SessakMonasson,
        "density_consistency": pair_expansions.DensityConsistency,
        "bethe": reweighted.Bethe,
        "trw": reweighted.TRW,
    },
    describe=_describe,
    fisher_variance=fisher_variance,
)
