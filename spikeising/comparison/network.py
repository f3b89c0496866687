"""Whether two epochs' coupling networks differ at all."""

import numpy as np

from spikeising.inference.fitting import fit_together
from spikeising.inference.ising.pseudolikelihood import Pseudolikelihood
from spikeising.inference.result import Fit
from spikeising.inference.unusable_units import constant_units
from spikeising.spikes.binned.states import States
from spikeising.stats.contrast import change

# About ten coincidences. With fewer, a coupling's bias depends on the epoch's length.
_LARGEST_VARIANCE = 0.1
_WEAK_L2 = 0.1


def network_p_value(before: States, after: States) -> float:
    """Test whether the pattern of change in the epochs' first halves recurs in their second.

    A sum of squared z-scores would reject whenever the errors are a few percent too small, given
    enough pairs. A pattern learnt from other data reduces the question to one t-test.
    """
    if min(before.n_bins, after.n_bins) < 4:
        return 1.0
    halves = [*before.halves(), *after.halves()]
    excluded = {unit: why for half in halves for unit, why in constant_units(half).items()}
    if before.n_units - len(excluded) < 2:
        return 1.0
    early_before, late_before, early_after, late_after = fit_together(
        halves, Pseudolikelihood(_WEAK_L2), excluded, 0
    )
    early, late = (early_before, early_after), (late_before, late_after)
    return max(_recurrence(early, late), _recurrence(late, early))


def _recurrence(learning: tuple[Fit, Fit], testing: tuple[Fit, Fit]) -> float:
    before, after = learning
    uncertainties = before.uncertainty, after.uncertainty
    well_measured = np.max([each.fisher_variance for each in uncertainties], 0) < _LARGEST_VARIANCE
    variance = sum(each.variance for each in uncertainties)
    pattern = well_measured * (after.couplings - before.couplings) / variance
    before, after = testing
    n_bins = before.states.n_bins, after.states.n_bins
    return change(before.contrast(pattern, "a"), after.contrast(pattern, "b"), n_bins).p_value
