"""The Potts model: an Ising model whose units have q states."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, Literal

import numpy as np
import xarray as xr
from scipy.special import logsumexp, softmax

from spikeising._arrays import Floats, Ints, Seed, read_only
from spikeising.errors import InputError
from spikeising.models.base import Model, Scale
from spikeising.models.pairs import Pairs
from spikeising.models.potts_sampling import sweep
from spikeising.models.runaway import FEWEST_JUDGED_DRAWS, DataActivity, distribution
from spikeising.spikes.binned.samples import Samples, require_few_enough_cells
from spikeising.spikes.units import PAIR_DIMS, STATE_DIMS, as_unit_ids, unit_coords

MAX_STATES = 64
MAX_ENUMERATED = 2**24
_N_CHAINS = 1000
_RUNAWAY_REMEDY = (
    "Fit with si.fit_potts(data, 'boltzmann'); if that is how this fit was made, raise max_rounds "
    "or select fewer units. To study the model as it is, use si.PottsModel(model.h, model.J)."
)


@dataclass(frozen=True, eq=False)
class PottsModel(Model):
    """A PottsModel extends the Ising model to units with q states, such as 0, 1 or 2 spikes.

    P(σ) ∝ exp(Σ_i h_i(σ_i) + Σ_{i<j} J_ij(σ_i, σ_j)), with each state σ_i in 0, ..., q − 1.

    Many sets of parameters give the same probabilities, and a *gauge* is a convention that picks
    one set. Fits are in the reference gauge, in which the parameters of state 0 are zero. For
    q = 2, ``h[:, 1]`` and ``J[:, :, 1, 1]`` are then the Ising model's h and J.

    Parameters
    ----------
    h : array_like, shape (N, q)
    J : array_like, shape (N, N, q, q)
        With ``J[i, j, a, b] == J[j, i, b, a]``, and ``J[i, i]`` zero.
    unit_ids : sequence, optional
    data_activity, usual_states : optional
        `spikeising.fit_potts` sets these. A unit counts as active when it is not in its most
        frequent state. If the model runs away to activity far above the data's, anything that needs
        samples or the partition function Z raises `InputError`.

    Examples
    --------
    >>> J = np.zeros((2, 2, 2, 2))
    >>> J[0, 1, 1, 1] = J[1, 0, 1, 1] = 1
    >>> PottsModel(np.zeros((2, 2)), J).to_gauge("zero_sum").J[0, 1]
    array([[ 0.25, -0.25],
           [-0.25,  0.25]])
    """

    SCALE = Scale("J", "Coupling strength (log odds)", 1.0)

    h: Floats
    J: Floats
    unit_ids: Any = None
    data_activity: DataActivity | None = None
    usual_states: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        h, J = read_only(self.h), np.asarray(self.J, np.float64)
        if h.ndim != 2 or J.shape != (len(h), len(h), h.shape[1], h.shape[1]):
            raise InputError(f"The shapes {h.shape} and {J.shape} are not (N, q), (N, N, q, q).")
        if not 2 <= h.shape[1] <= MAX_STATES:
            raise InputError(f"q must be from 2 to {MAX_STATES}, not {h.shape[1]}.")
        if not (np.isfinite(h).all() and np.isfinite(J).all()):
            raise InputError("h and J must be finite.")
        mirrored = J.transpose(1, 0, 3, 2)
        if not np.allclose(J, mirrored) or np.einsum("iiab->iab", J).any():
            raise InputError("J needs J[i, j, a, b] == J[j, i, b, a], and J[i, i] zero.")
        ids = as_unit_ids(self.unit_ids, len(h))
        vars(self).update(h=h, J=read_only((J + mirrored) / 2), unit_ids=ids)
        if self.data_activity:  # a file gives back a plain tuple
            vars(self).update(data_activity=DataActivity(*self.data_activity))

    def fitted_to(self, data: Samples) -> "PottsModel":
        """Return the model with a record of how many units were active at once in its data."""
        usual = tuple(
            int(np.bincount(column.astype(np.uint8)).argmax()) for column in data.matrix.T
        )
        activity = DataActivity.of_bins(_n_active(data, usual))
        return replace(self, data_activity=activity, usual_states=usual)

    @classmethod
    def from_matrix(cls, h: Floats, W: Floats, unit_ids: Any) -> "PottsModel":
        """Build a model from fields `h` and from couplings `W` that are laid out as in `matrix`."""
        n, q = h.shape
        return cls(h, W.reshape(n, q, n, q).transpose(0, 2, 1, 3), unit_ids)

    @property
    def matrix(self) -> Floats:
        """Return J as a symmetric (N q, N q) matrix, whose row i q + a is unit i in state a."""
        return self.J.transpose(0, 2, 1, 3).reshape(self.h.size, self.h.size)

    @property
    def pairs(self) -> Pairs:
        """Return the index of the couplings: each pair of units in each two non-zero states."""
        return Pairs(self.unit_ids, n_states=self.q)

    @property
    def couplings(self) -> Floats:
        """Return the couplings J, shape (N, N, q, q)."""
        return self.J

    @property
    def pair_strength(self) -> Floats:
        """Return the `coupling_strength` of each pair, shape (N, N)."""
        return self.coupling_strength()

    @property
    def q(self) -> int:
        """Return the number of states that a unit can take."""
        return int(self.h.shape[1])

    def to_gauge(self, gauge: Literal["reference", "zero_sum"], reference: Any = 0) -> "PottsModel":
        """Return the same distribution with its parameters in another gauge.

        In the ``"reference"`` gauge, the parameters of the state `reference` are zero; that state
        may also be given for each unit. In the ``"zero_sum"`` gauge, the parameters sum to zero
        over each unit's states.
        """
        if gauge not in ("reference", "zero_sum"):
            raise InputError(f"Unknown gauge {gauge!r}. Use 'reference' or 'zero_sum'.")
        if not np.isin(reference, range(self.q)).all():
            raise InputError(f"The reference must be a state from 0 to {self.q - 1}.")
        weights = np.eye(self.q)[np.broadcast_to(reference, self.n_units)]
        if gauge == "zero_sum":
            weights = np.full(self.h.shape, 1 / self.q)
        rows = np.einsum("ijab,jb->ija", self.J, weights)
        J, h = self.J - rows[..., None], self.h + rows.sum(axis=1)
        J -= np.einsum("ijab,ia->ijb", J, weights)[:, :, None]
        return replace(self, h=h - np.sum(h * weights, axis=1, keepdims=True), J=J)

    def coupling_strength(self, *, apc: bool = False) -> Floats:
        """Return the Frobenius norm of each pair's couplings in the zero-sum gauge, shape (N, N).

        The norm has no sign, and noise biases it upwards. With `apc`, the average-product
        correction (Dunn, Wahl and Gloor 2008) subtracts the strength that is expected from the two
        units' mean strengths with all other units.
        """
        norms: Floats = np.linalg.norm(self.to_gauge("zero_sum").J, axis=(2, 3))
        if apc and norms.any():
            n, sums = self.n_units, norms.sum(axis=1)
            norms = norms - np.outer(sums, sums) / sums.sum() * n / (n - 1)
            np.fill_diagonal(norms, 0)
        return norms

    def probabilities(self) -> Floats:
        """Return the probability of every joint state, with one axis of length q for each unit."""
        return np.asarray(softmax(self._log_weights(), axis=None))

    def log_partition(self) -> float:
        """Return the exact ln Z, the log of the normalising constant. It depends on the gauge."""
        return float(logsumexp(self._log_weights()))

    def _log_weights(self) -> Floats:
        n, q = self.h.shape
        if q**n > MAX_ENUMERATED:
            raise InputError(
                f"{n} units of {q} states are too many to enumerate; the limit is "
                f"{MAX_ENUMERATED:,} combinations. Use sample() instead."
            )
        total = np.zeros(())
        for j in range(n):
            total = total[..., None] + self.h[j]
            for i in range(j):
                total += self.J[i, j].reshape(q, *[1] * (j - i - 1), q)
        if self.data_activity:
            is_active = [(np.arange(q) != usual).astype(np.uint8) for usual in self.usual_states]
            n_active = reduce(np.add.outer, is_active).ravel()
            activity = distribution(n_active, softmax(total.ravel()))
            self.data_activity.require_kept_by(activity, _RUNAWAY_REMEDY)
        return total

    def sample(self, n: int, *, burn_in: int = 500, thin: int = 5, rng: Seed = None) -> Samples:
        """Draw `n` states by Gibbs sampling. The rows hold one chain's draws after another's.

        Chains start with each unit in its most probable state, given that all others are in state
        0. They make `burn_in` sweeps first, and `thin` sweeps between draws. A fitted model that
        runs away, to activity far above its data's, raises `InputError`.
        """
        if n < 1 or thin < 1 or burn_in < 0:
            raise InputError("n and thin must be at least 1, and burn_in at least 0.")
        require_few_enough_cells((n, self.n_units))
        samples = self._draw(n, burn_in, thin, rng)
        if self.data_activity:
            n_active = _n_active(samples, self.usual_states)
            is_enough = self.data_activity.can_judge(n_active)
            activity = distribution(n_active) if is_enough else self._sampled_activity
            self.data_activity.require_kept_by(activity, _RUNAWAY_REMEDY)
        return samples

    @cached_property
    def _sampled_activity(self) -> Floats:
        draws = self._draw(FEWEST_JUDGED_DRAWS, burn_in=500, thin=5, rng=0)
        return distribution(_n_active(draws, self.usual_states))

    def _draw(self, n: int, burn_in: int, thin: int, rng: Seed) -> Samples:
        generator, W = np.random.default_rng(rng), self.matrix
        start = (self.h + self.J[:, :, :, 0].sum(axis=1)).argmax(axis=1).astype(np.uint8)
        x = np.tile(start, (min(n, _N_CHAINS), 1))
        sweep(x, self.h, W, burn_in, generator)
        draws = np.empty((len(x), -(-n // len(x)), self.n_units), np.uint8)
        for k in range(draws.shape[1]):
            sweep(x, self.h, W, thin, generator)
            draws[:, k] = x
        return Samples(draws.reshape(-1, self.n_units)[:n], self.unit_ids, cap=self.q - 1)

    def to_xarray(self) -> xr.Dataset:
        """Return a Dataset of ``h``, ``J`` and each pair's ``strength``, labelled by unit id."""
        variables = {
            "h": (("unit", "state"), self.h),
            "J": ((*PAIR_DIMS, *STATE_DIMS), self.J),
            "strength": (PAIR_DIMS, self.coupling_strength()),
        }
        return xr.Dataset(variables, unit_coords(self.unit_ids))

    def __repr__(self) -> str:
        return f"<PottsModel: {self.n_units} units of {self.q} states>"


def _n_active(samples: Samples, usual_states: tuple[int, ...]) -> Ints:
    return np.asarray(np.count_nonzero(samples.matrix != np.array(usual_states, np.uint8), axis=1))
