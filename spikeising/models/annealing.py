"""ln Z and entropy of large models, by annealed importance sampling (Neal 2001)."""

import zlib
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from spikeising._arrays import Floats
from spikeising._compute import progress_bar
from spikeising.errors import warn
from spikeising.models.energy import EnergyModel, log_weights
from spikeising.models.runaway import distribution
from spikeising.models.sampling import Chains
from spikeising.stats.contrast import Contrast

_N_CHAINS = 1000
_N_GROUPS = 100
_N_STEPS = 1000
_N_ENERGY_DRAWS = 300
_FEWEST_EFFECTIVE_CHAINS = 30


class _Run(NamedTuple):
    log_z: Contrast
    entropy: Contrast
    effective_chains: float
    activity: Floats


def anneal(
    model: EnergyModel, start_fields: Floats, rng: np.random.Generator
) -> tuple[Contrast, Contrast]:
    """ln Z and the entropy, in nats, with the influences of groups of chains.

    Chains move slowly from independent units with `start_fields` to the model. They can miss a
    mode of high activity, which only ever lowers ln Z, so a second run starts from half the
    units firing. It is used instead if it finds clearly more. A fitted model that
    runs away is refused.
    """
    near = _run(model, start_fields, rng)
    far = _run(model, np.zeros(model.n_units), rng)
    margin = 4 * np.hypot(near.log_z.standard_error, far.log_z.standard_error)
    best = far if far.log_z.value > near.log_z.value + margin else near
    model.require_no_runaway(best.activity)
    if best.effective_chains < _FEWEST_EFFECTIVE_CHAINS:
        warn(
            f"The estimate of ln Z rests on {best.effective_chains:.0f} of {_N_CHAINS} chains, so "
            "it may be too low by more than its error. The model probably has several modes."
        )
    return best.log_z, best.entropy


def _run(model: EnergyModel, start: Floats, rng: np.random.Generator) -> _Run:
    chains = Chains.from_fields(start, _N_CHAINS, rng)
    x: Any = chains.draw(start, 0 * model.J, 1)
    log_ratios = np.full(_N_CHAINS, np.logaddexp(0, start).sum())
    with progress_bar("Estimating ln Z", _N_STEPS, "step") as bar:
        for beta in np.arange(1, _N_STEPS + 1) / _N_STEPS:
            log_ratios += log_weights(x, model.h - start, model.J, model.V) / _N_STEPS
            V = None if model.V is None else beta * model.V
            x = chains.draw(start + beta * (model.h - start), beta * model.J, 1, V=V)
            bar.update()
    energies, n_active = [], []
    for _ in range(_N_ENERGY_DRAWS):
        x = chains.draw(model.h, model.J, 1, thin=2, V=model.V)
        energies.append(log_weights(x, model.h, model.J, model.V))
        n_active.append(np.diff(x.indptr))
    per_chain = np.mean(energies, axis=0)

    fractions = softmax(log_ratios)
    log_z = float(logsumexp(log_ratios) - np.log(_N_CHAINS))
    mean = float(fractions @ per_chain)
    log_z_influence = fractions - 1 / _N_CHAINS
    entropy_influence = log_z_influence - fractions * (per_chain - mean)
    name = f"chains {zlib.crc32(log_ratios.tobytes())}"
    return _Run(
        Contrast(log_z, {name: log_z_influence.reshape(_N_GROUPS, -1).sum(axis=1)}),
        Contrast(log_z - mean, {name: entropy_influence.reshape(_N_GROUPS, -1).sum(axis=1)}),
        float(1 / np.sum(fractions**2)),
        distribution(np.concatenate(n_active), np.tile(fractions, _N_ENERGY_DRAWS)),
    )
