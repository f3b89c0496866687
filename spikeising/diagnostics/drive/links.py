"""How clearly the data couple each pair, beyond the couplings that all pairs have."""

from typing import NamedTuple

import numpy as np

from spikeising._arrays import Bools, Floats, Ints, pair_positions
from spikeising.inference.fitting import fit_together
from spikeising.inference.ising.pseudolikelihood import Pseudolikelihood
from spikeising.inference.result import Fit
from spikeising.models.ising import IsingModel
from spikeising.models.pairs import Pairs
from spikeising.spikes.binned.blocks import block_edges
from spikeising.spikes.binned.states import States
from spikeising.stats.contrast import Contrast, bootstrap_factors

# In log odds. Shared excitability gives only weak couplings, so a larger median is a group's.
_LARGEST_BACKGROUND = 0.25
# Weak couplings scatter by about this much. However precise, such a coupling is no link.
_SCATTER = 0.05
_LOCAL_SECONDS = 10.0
_FEWEST_LOCAL_BINS = 10


class Links(NamedTuple):
    """Each pair's coupling J as a z-score, z = (J − b) / √(SE² + τ²).

    The background b is the median coupling, SE is the coupling's standard error, and τ is 0.05. For
    a fit of any method, J and SE are those of pseudo-likelihood, whose errors are quick to find and
    hold for sparsely firing units.

    Attributes
    ----------
    z : ndarray, shape (n_units, n_units)
        It is zero for the pairs that are not `usable`.
    usable : ndarray of bool, shape (n_units, n_units)
    influence : ndarray of shape (n_blocks, n_pairs), or None
        What each block of time adds to the error of each z; None if there are no data.
    """

    z: Floats
    usable: Bools
    influence: Floats | None

    @classmethod
    def of(cls, model: IsingModel, usable: Bools, reference: Fit | None) -> "Links":
        """Return the links of a model, given its data's `reference_fit`; None if it is exact."""
        pairs = Pairs(model.unit_ids)
        couplings, influence = pairs.listed(model.J), None
        variance: Floats = np.zeros(len(pairs))
        counts = pairs.listed(usable)
        if reference is not None and counts.any():
            couplings, uncertainty = reference.couplings, reference.uncertainty
            variance, influence = uncertainty.variance, uncertainty.influence
        median = np.median(couplings[counts]) if counts.any() else 0.0
        background = np.clip(median, 0, _LARGEST_BACKGROUND)
        # A pair that the model itself leaves uncoupled, as a lasso may, is no link.
        scale = (counts & (pairs.listed(model.J) != 0)) / np.sqrt(variance + _SCATTER**2)
        return cls(
            pairs.full((couplings - background) * scale),
            usable,
            None if influence is None else influence * scale.astype(np.float32),
        )

    def resampled(self, units: Ints, n_resamples: int, rng: np.random.Generator) -> list["Links"]:
        """Return the links among some units when the blocks of time are drawn with replacement.

        The `units` are positions in ascending order. Each z moves by its blocks' influences, which
        is the bootstrap to first order.
        """
        assert self.influence is not None
        n_blocks, among = len(self.influence), np.ix_(units, units)
        i, j = np.triu_indices(len(units), 1)
        factors = bootstrap_factors(n_blocks, n_resamples, rng)
        shifts = np.zeros((n_resamples, len(units), len(units)))
        own = self.influence[:, pair_positions(units[i], units[j], len(self.z))]
        shifts[:, i, j] = shifts[:, j, i] = factors @ own
        return [Links(z, self.usable[among], None) for z in self.z[among] + shifts]


def reference_fit(states: States) -> Fit:
    """Return the fit by pseudo-likelihood that gives the `Links` of any model of these states."""
    return fit_together([states], Pseudolikelihood(), {}, seed=0)[0]


def cofiring_beyond_drift(states: States, groups: list[Ints], usable: Bools) -> list[Contrast]:
    """Return each group's coincidences beyond those that its rates over ten seconds explain.

    This is Σ_t Σ_ij y_ti y_tj / (s_i s_j) over the usable pairs, where y is a unit's state minus
    its mean in that stretch, and s is its standard deviation. Units whose rates merely drift
    together have couplings in a fitted model, but for them this sum is zero.
    """
    length = max(round(_LOCAL_SECONDS / (states.bin_width or np.inf)), _FEWEST_LOCAL_BINS)
    n_stretches, columns = states.n_bins // length, states.matrix.tocsc()
    starts = np.unique(block_edges(states)[:-1] // length)
    found = []
    for members in groups:
        if len(starts) < 2:
            found.append(Contrast(0.0, {}))
            continue
        x = columns[:, members][: n_stretches * length].astype(np.float32).toarray(order="F").T
        y = x.reshape(len(members), n_stretches, length)
        y -= y.mean(axis=2, keepdims=True)
        spread = np.sqrt(np.einsum("isb,isb->i", y, y)).clip(1e-12)
        weights = (usable[np.ix_(members, members)] / np.outer(spread, spread)).astype(np.float32)
        by_stretch = np.einsum("isb,isb->s", y, np.tensordot(weights, y, 1), dtype=np.float64)
        influence = np.add.reduceat(by_stretch - by_stretch.mean(), starts[starts < n_stretches])
        found.append(Contrast(float(by_stretch.sum()), {"states": influence}))
    return found
