"""Measuring how far a model is from its data, for as long as that is in doubt."""

from typing import NamedTuple

import numpy as np

from spikeising._arrays import Floats
from spikeising._compute import checkpoint, map_threads
from spikeising.inference.ising.boltzmann.fresh_chains import (
    SamplingError,
    burnt_in_chains,
    root_mean_square,
    z_scores,
)
from spikeising.inference.ising.features import as_features
from spikeising.models.energy import EnergyModel
from spikeising.models.sampling import Chains
from spikeising.spikes.binned.coincidences import count_coincidences
from spikeising.spikes.binned.states import States

# A check can miss rare bursts, so learning goes on until one passes with room to spare. Less room
# is needed where the chains mix fast, since their spread then bounds the error.
_CLEAR_PASS, _CLEAR_BOUND = 0.65, 0.9
_NOTHING_TO_LEARN = 0.4

_N_GROUPS, _CHAINS_PER_GROUP = 16, 64
# The states that have been drawn after each stage, for each bin of the data or of the fewest bins.
_STAGES, _FEWEST_BINS = (2, 6, 20, 30, 50, 100), 10_000
_DRAWS_TO_PASS, _MOST_SWEEPS = 20, 100
# Where chains may linger in a second mode, consecutive states would add little.
_THIN_IF_SLOW = 5
_MOST_DRAWS_AT_ONCE = 2500
_STANDARD_ERRORS = 2
# In standard errors of the data. Twenty independent states for each bin would give 0.22.
_LITTLE_NOISE = 0.3
_SWEEPS_TO_CALM = 200
_STATES_AT_A_GLANCE, _BEYOND_DOUBT = 5000, 10
_FEWEST_BINS_FOR_Z = 20


class Checked(NamedTuple):
    """A model's error, whether its prior keeps it from doing better, and whether it passes well."""

    error: SamplingError
    at_optimum: bool = False
    is_clear_pass: bool = False


class _Measured(NamedTuple):
    """The RMS z of each kind of statistic, its standard error, and the RMS noise of one z."""

    z: Floats
    error: Floats
    noise: Floats

    @property
    def sampling_error(self) -> SamplingError:
        bound = float(np.max(self.z + _STANDARD_ERRORS * self.error))
        return SamplingError(*self.z.tolist())._replace(bound=bound)

    def is_above(self, limit: float) -> bool:
        """Whether any would stay so without the noise."""
        denoised = np.sqrt(np.maximum(self.z**2 - self.noise**2, 0))
        return bool(np.any(denoised - _STANDARD_ERRORS * self.error > limit))


def checked(
    model: EnergyModel, states: States, pull: Floats, is_last: bool, rng: np.random.Generator
) -> Checked:
    """Judge a model by fresh chains. `pull` is what its prior adds to the co-firing probabilities.

    They draw at least 20 states for each bin of the data, in 100 sweeps. Fewer sweeps are enough
    for a clear pass, if the draws are nearly independent and no second mode can hold a chain. A
    clear failure ends the check at once; but if it `is_last`, whose figures are reported, only a
    gross one.
    """
    may_hide_a_mode = _holds_busy_chains(model, states, rng)
    thin = _THIN_IF_SLOW if may_hide_a_mode else 1
    samples = _Samples(model, states, thin, rng)
    if may_hide_a_mode:  # sampling a model that has run away is slow, and a glance shows it
        samples.draw_up_to(_STATES_AT_A_GLANCE)
        if np.any((glance := samples.measured(0 * pull)).z > _BEYOND_DOUBT * (1 + glance.noise)):
            return Checked(glance.sampling_error)
    for per_bin in (each for each in _STAGES if each * thin <= _MOST_SWEEPS):
        samples.draw_up_to(per_bin * max(states.n_bins, _FEWEST_BINS))
        plain, with_prior = samples.measured(0 * pull), samples.measured(pull)
        error = plain.sampling_error
        is_hopeless = plain.is_above(_CLEAR_PASS) and with_prior.is_above(_NOTHING_TO_LEARN)
        if is_hopeless and not is_last:
            return Checked(error)
        is_sure = plain.noise.max() < _LITTLE_NOISE and not may_hide_a_mode
        is_clear = error.worst <= _CLEAR_PASS or (is_sure and error.bound <= _CLEAR_BOUND)
        at_optimum = bool(with_prior.z.max() < _NOTHING_TO_LEARN)
        found = Checked(error, at_optimum, is_clear and error.is_within)
        if per_bin >= _DRAWS_TO_PASS and is_sure and found.is_clear_pass:
            break
    return found


def _holds_busy_chains(model: EnergyModel, states: States, rng: np.random.Generator) -> bool:
    """Whether any chain that starts with all units active stays busier than the data ever are."""
    chains = Chains(np.ones((_CHAINS_PER_GROUP, model.n_units), bool), rng)
    chains.advance(model.h, model.J, _SWEEPS_TO_CALM, model.V)
    return bool(chains.x.sum(axis=1).max() > states.n_active.max())


class _Samples:
    """The statistics of independent groups of chains, whose spread shows their noise."""

    def __init__(
        self, model: EnergyModel, states: States, thin: int, rng: np.random.Generator
    ) -> None:
        self._model, self._thin, self._n_bins, n = model, thin, states.n_bins, states.n_units
        chains = burnt_in_chains(model, states, _N_GROUPS * _CHAINS_PER_GROUP, rng)
        members = np.arange(_N_GROUPS * _CHAINS_PER_GROUP).reshape(-1, _N_GROUPS).T
        self._groups = [chains.copies(each, rng) for each in members]
        activity = np.bincount(states.n_active, minlength=n + 1)
        self._data = np.r_[as_features(states.coincidences()), activity] / states.n_bins
        self._sums, self._n_draws = np.zeros((_N_GROUPS, len(self._data))), 0

    def draw_up_to(self, n_states: int) -> None:
        """Until all groups together have drawn so many."""
        model, n = self._model, self._model.n_units
        n_draws = -(-(n_states - _N_GROUPS * self._n_draws) // (_N_GROUPS * _CHAINS_PER_GROUP))

        def add(group: int) -> None:
            for done in range(0, n_draws, _MOST_DRAWS_AT_ONCE):
                checkpoint()
                n_more = min(n_draws - done, _MOST_DRAWS_AT_ONCE)
                x = self._groups[group].draw(model.h, model.J, n_more, self._thin, model.V)
                together = count_coincidences(x.indptr, x.indices, n)
                self._sums[group, : -n - 1] += as_features(together)
                if model.V is not None:
                    self._sums[group, -n - 1 :] += np.bincount(np.diff(x.indptr), minlength=n + 1)

        map_threads(add, range(_N_GROUPS))
        self._n_draws += n_draws * _CHAINS_PER_GROUP

    def measured(self, pull: Floats) -> _Measured:
        """Of the rates, the pairs, and P(K) if the model has a potential."""
        n, means = self._model.n_units, self._sums / self._n_draws
        means[:, : -n - 1] += as_features(pull)
        z = z_scores(means, self._data, self._n_bins)
        kinds = [z[:, :n], z[:, n : -n - 1]]
        if self._model.V is not None:
            likeliest = np.maximum(self._data[-n - 1 :], means[:, -n - 1 :].mean(axis=0))
            kinds.append(z[:, -n - 1 :][:, likeliest * self._n_bins >= _FEWEST_BINS_FOR_Z])
        return _Measured(*np.transpose([_with_jackknife(each) for each in kinds]))


def _with_jackknife(z_by_group: Floats) -> tuple[float, float, float]:
    """See `_Measured`."""
    n, z = len(z_by_group), z_by_group.mean(axis=0)
    without = [root_mean_square((n * z - each) / (n - 1)) for each in z_by_group]
    noise = np.sqrt(np.mean([root_mean_square(each - z) ** 2 for each in z_by_group]) / (n - 1))
    return root_mean_square(z), float(np.std(without) * np.sqrt(n - 1)), float(noise)
