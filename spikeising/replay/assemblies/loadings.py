"""How closely each unit follows the whole population at rest."""

import numpy as np

from spikeising._arrays import Floats
from spikeising.replay.assemblies.parameters import AssemblyParameters
from spikeising.replay.pairwise.pair_list import PairList

_MEDIAN_TO_SD = 1.48
_REWEIGHTINGS = 5
_ROUNDS = 4


def population_loadings(
    values: Floats,
    errors: Floats,
    weights: Floats,
    pairs: PairList,
    independent: Floats,
    parameters: AssemblyParameters,
) -> Floats:
    """Return the loadings l whose products l_i·l_j best fit the pairs' excess coincidences.

    The products of `independent` are the chance coincidences. The fit starts from what the median
    pair shares and discounts outliers, so that it does not converge on one strong assembly.
    """
    (i, j), least = pairs.units, parameters.min_loading * independent
    ratios = values / (independent[i] * independent[j]).clip(1e-150)
    loadings = np.maximum(np.sqrt(max(np.median(ratios), 0)) * independent, least)
    for _ in range(_REWEIGHTINGS):
        z = (values - loadings[i] * loadings[j]) / errors.clip(1e-12)
        scatter = max(_MEDIAN_TO_SD * np.median(np.abs(z)), 1)
        excess = z.clip(0) / (parameters.rest_outlier_z * scatter)
        counted = weights / (1 + (excess**2) ** 2)
        weighted, totals = pairs.upper(counted * values), pairs.upper(counted)
        for _ in range(_ROUNDS):
            squares = totals @ loadings**2 + loadings**2 @ totals
            fitted = (weighted @ loadings + loadings @ weighted) / squares.clip(1e-300)
            loadings = np.sqrt(loadings * np.maximum(fitted, least))
    return np.asarray(loadings)
