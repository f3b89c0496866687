"""A fitted model's samples, against the data."""

from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations
from typing import Any

import numpy as np
import xarray as xr

from spikeising._arrays import Floats, Ints, Seed, pair_matrix, upper_pairs
from spikeising._compute import kernel
from spikeising._display import Summarised
from spikeising.diagnostics.other_data import yardsticks
from spikeising.inference.ising.boltzmann.fresh_chains import (
    N_CHAINS,
    fresh_draws,
    root_mean_square,
    z_scores,
)
from spikeising.inference.registry import ENERGY_FAMILIES
from spikeising.inference.result import Fit, like_fitted, require_fit, require_unseen
from spikeising.models.runaway import DataActivity
from spikeising.spikes.binned.coincidences import n_bits
from spikeising.spikes.binned.states import States
from spikeising.spikes.units import PAIR_DIMS, unit_coords

_TRIPLET_UNITS = 50
_MIXED_R_HAT = 1.1


@dataclass(frozen=True, eq=False)
class GoodnessOfFit(Summarised):
    """A GoodnessOfFit holds the result of `goodness_of_fit`. Print it for the verdict in words.

    Attributes
    ----------
    statistics : xarray.Dataset
        The probabilities that each unit, pair and triplet is active (``rates``, ``pairs`` and
        ``triplets``), and of each number of active units (``activity``). Each has a dimension
        ``source``, for data and model, and z-scores under ``rates_z`` and so on. Triplets are
        formed from the 50 most active units.
    n_bins : int
        The number of bins in the data.
    r_hat : float
        Gelman and Rubin's R-hat for the number of active units. It is near 1 when the sampler's
        chains agree.
    activity_from_silence, activity_from_data : float
        The mean number of active units in the chains that started from silence, and in the chains
        that started from bins of the data.
    on_fitted : GoodnessOfFit or None
        If the model was compared with other data than it was fitted to, the comparison of the same
        samples with the fitted data.
    limits : (float, float)
        The largest `rms_z` of the rates, and of the pairs, that counts as within sampling error.
    """

    statistics: xr.Dataset
    n_bins: int
    r_hat: float
    activity_from_silence: float
    activity_from_data: float
    on_fitted: "GoodnessOfFit | None" = None
    limits: tuple[float, float] = (1.0, 1.0)

    @property
    def rms_z(self) -> dict[str, float]:
        """Return the root-mean-square z-score of the rates, of the pairs and of the triplets.

        Each is the typical difference between model and data, in standard errors. Up to about 1 is
        as good as the data allow.
        """
        return {
            "rates": root_mean_square(self.statistics["rates_z"].values),
            "pairs": root_mean_square(upper_pairs(self.statistics["pairs_z"].values)),
            "triplets": root_mean_square(self.statistics["triplets_z"].values),
        }

    @property
    def within_sampling_error(self) -> bool:
        """Return True if the `rms_z` of the rates and of the pairs are within the `limits`."""
        return self.rms_z["rates"] <= self.limits[0] and self.rms_z["pairs"] <= self.limits[1]

    @property
    def chains_agree(self) -> bool:
        """Return True if the chains mixed (R-hat below 1.1), so the samples represent the model."""
        return self.r_hat < _MIXED_R_HAT

    @property
    def runs_away(self) -> bool:
        """Return True if the model's samples are far more active than the fitted data.

        The model must have more active units on average than the data, and meet one of three
        further conditions. It has over 1.5 times as many active units; or it spends over 2% of its
        time in busy bins; or the fraction of its firing that lies in busy bins exceeds the data's
        by over 0.2. Busy bins have more active units than the data's 99.9th percentile, and the
        last two conditions count only if the model's busy bins lie well above that percentile.
        """
        if self.on_fitted:
            return self.on_fitted.runs_away
        data, model = self.statistics["activity"].values
        in_data = DataActivity.of_distribution(data, self.n_bins)
        return not self.within_sampling_error and in_data.is_left_by(model)

    @property
    def _mean_activity(self) -> Floats:
        return np.asarray(self.statistics["activity"].values @ self.statistics["n_active"].values)

    def __str__(self) -> str:
        in_data, in_model = self._mean_activity
        if self.runs_away:
            verdict = (
                "The model runs away: its samples are far more active than the data. Its "
                "couplings may still describe how units predict each other, but do not use its "
                "samples, entropy or likelihood. If you need these, fit with method='boltzmann'."
            )
        else:
            matches = "matches" if self.within_sampling_error else "does not match"
            whose = "these other bins'" if self.on_fitted else "the"
            verdict = f"The model {matches} {whose} rates and pairs within sampling error."
        listed = ", ".join(f"{name} {z:.2f}" for name, z in self.rms_z.items())
        scores = f"Typical misfit, in standard errors (RMS z): {listed}."
        if self.on_fitted:
            scores += "\nChance allows up to {:.2f} for rates and {:.2f} for pairs.".format(
                *self.limits
            )
        mixing = "The sampler's chains " + ("agree" if self.chains_agree else "disagree")
        return "\n".join(
            [
                verdict,
                scores,
                f"Active units per bin: {in_model:.3g} in the model, {in_data:.3g} in the data.",
                f"{mixing} (R-hat {self.r_hat:.2f}; 1 is ideal): {self.activity_from_silence:.3g} "
                f"active units when started from silence, {self.activity_from_data:.3g} when "
                "started from the data.",
            ]
        )

    def __repr__(self) -> str:
        good = "within" if self.within_sampling_error else "outside"
        return f"<GoodnessOfFit: {'runs away' if self.runs_away else good + ' sampling error'}>"


def goodness_of_fit(fit: Fit, states: States | None = None, *, rng: Seed = None) -> GoodnessOfFit:
    """Draw new samples from a fitted model, and compare them with the fitted data or other data.

    Firing probabilities, co-firing of pairs and triplets, and the number of active units are
    compared by z-scores. On the fitted data, z = (model − data) / √(max(p, 1/T)(1 − p)/T), for a
    probability p in T bins. On other data, the divisor is the standard error of the difference
    between the two sets of bins, which is estimated from blocks of time.

    The samples come from 1,000 Markov chains, of which half start from silence and half from bins
    of the data. At least 20 states are drawn for each bin of data, except that sampling stops early
    if the model runs away to over three times the data's activity.

    Parameters
    ----------
    fit : Fit
    states : States, optional
        Bins that were not fitted: from `hold_out`, or another epoch.
    rng : int or numpy.random.Generator, optional

    Examples
    --------
    >>> import spikeising as si
    >>> states = si.IsingModel([-2, -2], [[0, 1], [1, 0]]).sample(20_000, rng=0)
    >>> goodness_of_fit(si.fit(states), rng=0)
    <GoodnessOfFit: within sampling error>
    >>> goodness_of_fit(si.fit(states, "independent"), rng=0)
    <GoodnessOfFit: outside sampling error>
    """
    require_fit(fit, "goodness_of_fit", *ENERGY_FAMILIES)
    other = None if states is None else like_fitted(states, fit, "states")
    generator = np.random.default_rng(rng)
    busiest = np.sort(np.argsort(-fit.states.active_bins, kind="stable")[:_TRIPLET_UNITS])
    if (
        other
        and other.n_bins == fit.n_bins
        and not (other.matrix - fit.data.matrix).count_nonzero()
    ):
        other = None
    if other:
        require_unseen(other, fit)
    own = _against_fitted(fit, busiest, generator)
    if other is None:
        return own
    return _against_other(own, fit.states, other, busiest, generator)


def _against_other(
    own: GoodnessOfFit, fitted: States, other: States, busiest: Ints, rng: np.random.Generator
) -> GoodnessOfFit:
    def listed(states: States) -> dict[str, Floats]:
        found = _probabilities(states, busiest)
        return found | {"pairs": upper_pairs(found["pairs"])}

    statistics, scales = own.statistics.copy(deep=True), yardsticks(fitted, other, listed, rng)
    for name, observed in _probabilities(other, busiest).items():
        error = scales[name].error
        if name == "pairs":
            error = pair_matrix(error, other.n_units, scales["rates"].error)
        statistics[name].values[0] = observed
        statistics[f"{name}_z"].values = (statistics[name].values[1] - observed) / error
    limits = scales["rates"].limit, scales["pairs"].limit
    return replace(own, statistics=statistics, n_bins=other.n_bins, on_fitted=own, limits=limits)


def _against_fitted(fit: Fit, busiest: Ints, rng: np.random.Generator) -> GoodnessOfFit:
    states = fit.states
    data = _probabilities(states, busiest)
    model = dict.fromkeys(data, np.zeros(()))
    in_data, means, squares = DataActivity.of_bins(states.n_active), [], []
    for batch in fresh_draws(fit.model, states, rng):
        model = {name: model[name] + p for name, p in _probabilities(batch, busiest).items()}
        by_chain = batch.n_active.reshape(-1, N_CHAINS).astype(np.float64)
        means.append(by_chain.mean(axis=0))
        squares.append((by_chain**2).mean(axis=0))
        # Such samples are the slowest to draw, and describe nothing but the runaway.
        if in_data.is_plainly_left_by(model["activity"] / len(means)):
            break

    dims = {
        "rates": ("unit",),
        "pairs": PAIR_DIMS,
        "triplets": ("triplet",),
        "activity": ("n_active",),
    }
    variables: dict[str, Any] = {}
    for name, observed in data.items():
        sampled = model[name] / len(means)
        variables[name] = ("source", *dims[name]), np.array([observed, sampled])
        variables[f"{name}_z"] = dims[name], z_scores(sampled, observed, states.n_bins)
    members = np.array(states.unit_ids)[busiest[_triplets(len(busiest))]]
    coords = {
        **unit_coords(states.unit_ids),
        "source": ["data", "model"],
        "n_active": np.arange(states.n_units + 1),
        "triplet_units": (("triplet", "member"), members),
    }
    chain_means = np.mean(means, axis=0)
    within = np.mean(np.mean(squares, axis=0) - chain_means**2)
    return GoodnessOfFit(
        statistics=xr.Dataset(variables, coords),
        n_bins=states.n_bins,
        r_hat=float(np.sqrt(1 + chain_means.var() / max(within, 1e-12))),
        activity_from_silence=float(chain_means[: N_CHAINS // 2].mean()),
        activity_from_data=float(chain_means[N_CHAINS // 2 :].mean()),
    )


@cache
def _triplets(n_units: int) -> Ints:
    return np.array(list(combinations(range(n_units), 3)), int).reshape(-1, 3)


def _probabilities(states: States, busiest: Ints) -> dict[str, Floats]:
    chosen = states.matrix[:, busiest]
    cube = _triple_coincidences(chosen.indptr, chosen.indices, len(busiest))
    counts = {
        "rates": states.active_bins,
        "pairs": states.coincidences(),
        "triplets": cube[tuple(_triplets(len(busiest)).T)],
        "activity": np.bincount(states.n_active, minlength=states.n_units + 1),
    }
    return {name: count / states.n_bins for name, count in counts.items()}


@kernel
def _triple_coincidences(indptr: Ints, indices: Ints, n_units: int) -> Ints:
    """C[a, b, c] = Σ_t x_ta x_tb x_tc for a < b < c, from the sparse rows of 0/1 states x.

    A unit's states in 64 bins are the bits of one word. Visiting each bin's triplets instead would
    take a time that grows with the cube of its active units.
    """
    counts, n_bins = np.zeros((n_units, n_units, n_units), np.int64), len(indptr) - 1
    words = np.empty(n_units, np.uint64)
    for first in range(0, n_bins, 64):
        words[:] = 0
        for t in range(first, min(first + 64, n_bins)):
            if indptr[t + 1] - indptr[t] >= 3:
                for unit in indices[indptr[t] : indptr[t + 1]]:
                    words[unit] |= np.uint64(1) << np.uint64(t - first)
        for a in range(n_units):
            for b in range(a + 1, n_units):
                both = words[a] & words[b]
                if both:
                    for c in range(b + 1, n_units):
                        counts[a, b, c] += n_bits(both & words[c])
    return counts
