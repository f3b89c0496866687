"""The pairwise model of 0/1 population states."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from spikeising._arrays import Floats, Seed, read_only
from spikeising.errors import InputError
from spikeising.models.base import Model
from spikeising.models.enumeration import all_active_probabilities, enumerate_states
from spikeising.models.runaway import FEWEST_JUDGED_DRAWS, DataActivity, distribution
from spikeising.models.sampling import Chains
from spikeising.spikes.binned.grid import MAX_BINS
from spikeising.spikes.binned.moments import Moments
from spikeising.spikes.binned.states import States
from spikeising.spikes.units import PAIR_DIMS, UnitIds, as_unit_ids, unit_coords

_RUNAWAY_REMEDY = (
    "Fit the states with si.fit(states, 'boltzmann'), which takes up to 500 units; if that is how "
    "this fit was made, go on with start=fit, or select fewer units. To study the model as it is, "
    "use si.IsingModel(model.h, model.J)."
)
_N_JUDGING_CHAINS = 1000


@dataclass(frozen=True, eq=False, init=False)
class IsingModel(Model):
    """P(x) ∝ exp(Σ_i h_i x_i + Σ_{i<j} J_ij x_i x_j), with each x_i in {0, 1}.

    Parameters
    ----------
    h : array_like, shape (N,)
        Fields: the log-odds that a unit fires when all the others are silent.
    J : array_like, shape (N, N)
        Couplings, symmetric with a zero diagonal: what one unit's firing adds to another's
        log-odds.
    unit_ids : sequence, optional
        By default 0, 1, 2, ...
    data_activity : DataActivity, optional
        Set by `spikeising.fit`. If the model runs away from it, whatever needs samples or Z is
        refused.

    Examples
    --------
    >>> model = IsingModel([-1.0, -1.0], [[0.0, 2.0], [2.0, 0.0]])
    >>> model.moments().firing
    array([0.5, 0.5])
    >>> model.sample(1000, rng=0)
    <States: 1,000 bins × 2 units>
    """

    h: Floats
    J: Floats
    unit_ids: UnitIds
    data_activity: DataActivity | None

    def __init__(
        self,
        h: ArrayLike,
        J: ArrayLike,
        unit_ids: Iterable[Any] | None = None,
        *,
        data_activity: DataActivity | None = None,
    ) -> None:
        h, J = _checked_parameters(h, J)
        object.__setattr__(self, "h", read_only(h))
        object.__setattr__(self, "J", read_only(J))
        object.__setattr__(self, "unit_ids", as_unit_ids(unit_ids, len(h)))
        object.__setattr__(self, "data_activity", data_activity)

    @classmethod
    def from_spin(
        cls, h: ArrayLike, J: ArrayLike, unit_ids: Iterable[Any] | None = None
    ) -> "IsingModel":
        """The model that has fields `h` and couplings `J` for spins s = 2x − 1 = ±1."""
        h, J = _checked_parameters(h, J)
        return cls(2 * h - 2 * J.sum(axis=1), 4 * J, unit_ids)

    def to_spin(self) -> tuple[Floats, Floats]:
        """Fields and couplings of the same distribution over spins s = 2x − 1 = ±1."""
        return self.h / 2 + self.J.sum(axis=1) / 4, self.J / 4

    @property
    def couplings(self) -> Floats:
        """J."""
        return self.J

    def fitted_to(self, data: States | Moments) -> "IsingModel":
        """The same model, knowing how active its data were."""
        if isinstance(data, States):
            return replace(self, data_activity=DataActivity.of_bins(data.n_active))
        return replace(self, data_activity=DataActivity.of_moments(data))

    def probabilities(self) -> Floats:
        """The probability of each of the 2^N states; bit i of the index is unit i. N ≤ 24."""
        return self.enumerated()[0]

    def log_partition(self) -> float:
        """ln Z, exactly. N ≤ 24."""
        return self.enumerated()[1]

    def enumerated(self) -> tuple[Floats, float]:
        """`probabilities` and `log_partition`, from one pass over the states."""
        probabilities, log_z = enumerate_states(self.h, self.J)
        if self.data_activity:
            n_active = np.bitwise_count(np.arange(len(probabilities), dtype=np.uint32))
            self.require_no_runaway(distribution(n_active, probabilities))
        return probabilities, log_z

    def require_no_runaway(self, activity: Floats) -> None:
        """Refuse a fitted model, given its probability of each number of active units."""
        if self.data_activity:
            self.data_activity.require_kept_by(activity, _RUNAWAY_REMEDY)

    @cached_property
    def sampled_activity(self) -> Floats:
        """The probability of each number of active units, from a sample of fixed seed."""
        draws = self._draw(FEWEST_JUDGED_DRAWS, 0, _N_JUDGING_CHAINS, burn_in=500, thin=5)
        return distribution(draws.n_active)

    def moments(self) -> Moments:
        """Firing and co-firing probabilities, exactly. N ≤ 24."""
        all_active = all_active_probabilities(self.probabilities())
        bits = 1 << np.arange(self.n_units)
        return Moments(all_active[bits[:, None] | bits], None, self.unit_ids)

    def mean_log_weight(self, data: States | Moments) -> float:
        """The mean of h·x + Σ J_ij x_i x_j over data; less ln Z, it is the log-likelihood."""
        data = data.select(self.unit_ids)
        moments = data.moments() if isinstance(data, States) else data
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
        """Draw states by Gibbs sampling. A fitted model that runs away is refused.

        Parameters
        ----------
        n_samples : int
        rng : int or numpy.random.Generator, optional
        n_chains : int
            Independent chains. Each starts as if the units were not coupled, and its draws form
            consecutive rows of the result.
        burn_in : int
            Sweeps over all units that each chain makes before its draws begin.
        thin : int
            Sweeps between draws. Strong couplings need more of these, and of `burn_in`.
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
        chains = Chains.from_fields(self.h, n_chains, np.random.default_rng(rng))
        chains.advance(self.h, self.J, burn_in)
        draws = chains.draw(self.h, self.J, -(-n_samples // n_chains), thin)
        chain_by_chain = np.arange(draws.shape[0]).reshape(-1, n_chains).T.ravel()
        return States(draws[chain_by_chain[chain_by_chain < n_samples]], self.unit_ids)

    def to_xarray(self) -> xr.Dataset:
        """``h`` and ``J``, labelled by unit id."""
        variables = {"h": ("unit", self.h), "J": (PAIR_DIMS, self.J)}
        return xr.Dataset(variables, unit_coords(self.unit_ids), {"convention": "x in {0, 1}"})

    def __repr__(self) -> str:
        return f"<IsingModel: {self.n_units} units>"


def _checked_parameters(fields: ArrayLike, couplings: ArrayLike) -> tuple[Floats, Floats]:
    h, J = np.asarray(fields, dtype=np.float64), np.asarray(couplings, dtype=np.float64)
    if h.ndim != 1 or h.size == 0 or J.shape != (len(h), len(h)):
        raise InputError(f"h must have shape (N,) and J (N, N), not {h.shape} and {J.shape}.")
    if not (np.isfinite(h).all() and np.isfinite(J).all()):
        raise InputError("h and J must be finite, but they hold NaN or infinity.")
    if not np.allclose(J, J.T, rtol=1e-9, atol=1e-12):
        raise InputError("J must be symmetric. If it holds only the upper triangle, pass J + J.T.")
    if np.diag(J).any():
        raise InputError("J must have a zero diagonal. A unit's own term belongs in h.")
    return h, (J + J.T) / 2 + 0.0  # adding zero turns -0.0 into 0.0
