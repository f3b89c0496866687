"""What the pairwise and K-pairwise models share: exact sums, and sampling."""

from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from spikeising._arrays import Floats, Ints, Seed, is_symmetric
from spikeising._compute import kernel
from spikeising.errors import InputError
from spikeising.models.base import Model
from spikeising.models.enumeration import (
    active_in_each_state,
    all_active_probabilities,
    enumerate_states,
)
from spikeising.models.runaway import FEWEST_JUDGED_DRAWS, DataActivity, distribution
from spikeising.models.sampling import Chains
from spikeising.spikes.binned.grid import MAX_BINS
from spikeising.spikes.binned.moments import Moments
from spikeising.spikes.binned.states import States

_RUNAWAY_REMEDY = (
    "Fit the states with si.fit(states, 'boltzmann') or 'k_pairwise', for up to 1,000 units; "
    "if that is how this fit was made, go on with start=fit, or select fewer units. To study a "
    "pairwise model as it is, use si.IsingModel(model.h, model.J)."
)
_N_JUDGING_CHAINS = 1000


class EnergyModel(Model):
    """This base class of the Ising and K-pairwise models gives each 0/1 state x a probability.

    P(x) ∝ exp(h·x + Σ_{i<j} J_ij x_i x_j + V(K)), where K is the number of active units. The
    exponent is the state's log weight, and minus the exponent is its energy. V is None in the
    pairwise model. Subclasses are dataclasses.
    """

    h: Floats
    J: Floats
    V: Floats | None = None
    data_activity: DataActivity | None

    @property
    def couplings(self) -> Floats:
        """Return the couplings J, in log odds, shape (N, N)."""
        return self.J

    @property
    def boosts(self) -> Floats:
        """Return what V adds to a unit's log odds when K others are active, shape (N,).

        Entry K is V(K + 1) − V(K). All entries are zero in a pairwise model.
        """
        return np.zeros(self.n_units) if self.V is None else np.diff(self.V)

    def fitted_to(self, data: States | Moments) -> Self:
        """Return the model with a record of how many units were active at once in its data."""
        if isinstance(data, States):
            activity = DataActivity.of_bins(data.n_active)
        else:
            activity = DataActivity.of_moments(data)
        return replace(self, data_activity=activity)  # type: ignore[type-var]

    def probabilities(self) -> Floats:
        """Return the probability of each of the 2^N states, for up to 24 units.

        Bit i of a state's index is 1 if unit i is active.
        """
        return self.enumerated()[0]

    def log_partition(self) -> float:
        """Return the exact ln Z, for up to 24 units. Z normalises the probabilities to sum to 1."""
        return self.enumerated()[1]

    def enumerated(self) -> tuple[Floats, float]:
        """Return both `probabilities` and `log_partition`, from one pass over the states."""
        probabilities, log_z = enumerate_states(self.h, self.J, self.V)
        if self.data_activity:
            self.require_no_runaway(distribution(active_in_each_state(self.n_units), probabilities))
        return probabilities, log_z

    def require_no_runaway(self, activity: Floats) -> None:
        """Raise `InputError` if a fitted model runs away to activity far above its data's.

        `activity` is the model's probability of each number of active units.
        """
        if self.data_activity:
            self.data_activity.require_kept_by(activity, _RUNAWAY_REMEDY)

    @cached_property
    def sampled_activity(self) -> Floats:
        """Return the probability of each number of active units, from a sample of fixed seed."""
        draws = self._draw(FEWEST_JUDGED_DRAWS, 0, _N_JUDGING_CHAINS, burn_in=500, thin=5)
        return distribution(draws.n_active)

    def moments(self) -> Moments:
        """Return the exact firing and co-firing probabilities, for up to 24 units."""
        all_active = all_active_probabilities(self.probabilities())
        bits = 1 << np.arange(self.n_units)
        return Moments(all_active[bits[:, None] | bits], None, self.unit_ids)

    def log_weights(self, states: States) -> Floats:
        """Return the log weight (minus the energy) of each bin's state, shape (n_bins,).

        The log weight minus ln Z is the log-probability of the state.
        """
        return log_weights(states.select(self.unit_ids).matrix, self.h, self.J, self.V)

    def mean_log_weight(self, data: States | Moments) -> float:
        """Return the mean of the `log_weights`. This minus ln Z is the log-likelihood per bin."""
        if isinstance(data, States):
            return float(self.log_weights(data).mean())
        if self.V is not None:
            raise InputError("Moments do not say how many units fire at once. Give states.")
        moments = data.select(self.unit_ids)
        return float(self.h @ moments.firing + np.sum(self.J * moments.cofiring) / 2)

    def sample(
        self,
        n_samples: int,
        *,
        rng: Seed = None,
        n_chains: int = 256,
        burn_in: int = 500,
        thin: int = 5,
    ) -> States:
        """Draw states from the model by Gibbs sampling, and return them as `States`.

        A fitted model that runs away, to activity far above its data's, raises `InputError`.

        Parameters
        ----------
        n_samples : int
        rng : int or numpy.random.Generator, optional
        n_chains : int
            The number of independent chains. Each chain starts as if the units were not coupled,
            and its draws form consecutive rows of the result.
        burn_in : int
            Sweeps over all units that each chain makes before its draws begin.
        thin : int
            Sweeps between draws. Strong couplings need a larger `thin` and a larger `burn_in`.
        """
        counts = {"n_samples": n_samples, "n_chains": n_chains, "thin": thin, "burn_in": burn_in}
        for name, count in counts.items():
            least = 0 if name == "burn_in" else 1
            if not isinstance(count, int | np.integer) or not least <= count <= MAX_BINS:
                raise InputError(
                    f"{name} must be an integer from {least} to {MAX_BINS:,}, not {count!r}."
                )
        states = self._draw(n_samples, rng, n_chains, burn_in, thin)
        if self.data_activity:
            is_enough = self.data_activity.can_judge(states.n_active)
            self.require_no_runaway(
                distribution(states.n_active) if is_enough else self.sampled_activity
            )
        return states

    def _draw(self, n_samples: int, rng: Seed, n_chains: int, burn_in: int, thin: int) -> States:
        n_chains = min(n_chains, n_samples)
        fields = self.h if self.V is None else self.h + self.V[1] - self.V[0]
        chains = Chains.from_fields(fields, n_chains, np.random.default_rng(rng))
        chains.advance(self.h, self.J, burn_in, self.V)
        draws = chains.draw(self.h, self.J, -(-n_samples // n_chains), thin, self.V)
        chain_by_chain = np.arange(draws.shape[0]).reshape(-1, n_chains).T.ravel()
        return States(draws[chain_by_chain[chain_by_chain < n_samples]], self.unit_ids)


def log_weights(x: Any, h: Floats, J: Floats, V: Floats | None) -> Floats:
    """Of each row of a sparse 0/1 matrix."""
    pairwise = _pairwise_log_weights(x.indptr, x.indices, h, J)
    return pairwise if V is None else pairwise + V[np.diff(x.indptr)]


@kernel
def _pairwise_log_weights(indptr: Ints, indices: Ints, h: Floats, J: Floats) -> Floats:
    sums = np.zeros(len(indptr) - 1)
    for row in range(len(sums)):
        # Unsigned positions spare the checks for negative ones.
        start, total = np.uint64(indptr[row]), 0.0
        for a in range(start, np.uint64(indptr[row + 1])):
            unit = np.uint64(indices[a])
            total += h[unit]
            for b in range(start, a):
                total += J[unit, np.uint64(indices[b])]
        sums[row] = total
    return sums


def checked_parameters(fields: ArrayLike, couplings: ArrayLike) -> tuple[Floats, Floats]:
    """h and J as arrays, or a refusal."""
    h, J = np.asarray(fields, dtype=np.float64), np.asarray(couplings, dtype=np.float64)
    if h.ndim != 1 or h.size == 0 or J.shape != (len(h), len(h)):
        raise InputError(f"h must have shape (N,) and J (N, N), not {h.shape} and {J.shape}.")
    if not (np.isfinite(h).all() and np.isfinite(J).all()):
        raise InputError("h and J must be finite, but they hold NaN or infinity.")
    if not is_symmetric(J, rtol=0, atol=0):
        if not is_symmetric(J, rtol=1e-9, atol=1e-12):
            raise InputError(
                "J must be symmetric. If it holds only the upper triangle, pass J + J.T."
            )
        J = (J + J.T) / 2
    if np.diag(J).any():
        raise InputError("J must have a zero diagonal. A unit's own term belongs in h.")
    return h, J + 0.0  # adding zero turns -0.0 into 0.0
