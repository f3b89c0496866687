"""ln Z and entropy of large models, by annealed importance sampling (Neal 2001)."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from spikeising._arrays import Floats
from spikeising._compute import progress_bar
from spikeising.errors import warn
from spikeising.models.ising import IsingModel
from spikeising.models.runaway import distribution
from spikeising.models.sampling import Chains

_N_CHAINS = 1000
_N_STEPS = 1000
_N_ENERGY_DRAWS = 300
_FEWEST_EFFECTIVE_CHAINS = 30


class Measured(NamedTuple):
    """A value with its Monte Carlo standard error, which is 0 when the value is exact."""

    value: float
    error: float = 0.0

    def __str__(self) -> str:
        return f"{self.value:.4f}" + (f" ± {self.error:.4f}" if self.error else "")


class _Run(NamedTuple):
    log_z: Measured
    entropy: Measured
    effective_chains: float
    activity: Floats


def anneal(
    model: IsingModel, start_fields: Floats, rng: np.random.Generator
) -> tuple[Measured, Measured]:
    """ln Z and the entropy, in nats.

    Chains move slowly from independent units with `start_fields` to the model. They can miss a
    mode of high activity, which only ever lowers ln Z, so a second run starts from half the
    units firing. It is used instead if it finds clearly more. A fitted model that
    runs away is refused.
    """
    near = _run(model, start_fields, rng)
    far = _run(model, np.zeros(model.n_units), rng)
    margin = 4 * np.hypot(near.log_z.error, far.log_z.error)
    best = far if far.log_z.value > near.log_z.value + margin else near
    model.require_no_runaway(best.activity)
    if best.effective_chains < _FEWEST_EFFECTIVE_CHAINS:
        warn(
            f"The estimate of ln Z rests on {best.effective_chains:.0f} of {_N_CHAINS} chains, so "
            "it may be too low by more than its error. The model probably has several modes."
        )
    return best.log_z, best.entropy


def _run(model: IsingModel, start: Floats, rng: np.random.Generator) -> _Run:
    chains = Chains.from_fields(start, _N_CHAINS, rng)
    x: Any = chains.draw(start, 0 * model.J, 1)
    log_weights = np.full(_N_CHAINS, np.logaddexp(0, start).sum())
    with progress_bar("Estimating ln Z", _N_STEPS, "step") as bar:
        for beta in np.arange(1, _N_STEPS + 1) / _N_STEPS:
            log_weights += _log_weight(x, model.h - start, model.J) / _N_STEPS
            x = chains.draw(start + beta * (model.h - start), beta * model.J, 1)
            bar.update()
    energies, n_active = [], []
    for _ in range(_N_ENERGY_DRAWS):
        x = chains.draw(model.h, model.J, 1, thin=2)
        energies.append(_log_weight(x, model.h, model.J))
        n_active.append(np.diff(x.indptr))
    per_chain = np.mean(energies, axis=0)

    fractions = softmax(log_weights)
    log_z = float(logsumexp(log_weights) - np.log(_N_CHAINS))
    mean = float(fractions @ per_chain)
    log_z_influence = fractions - 1 / _N_CHAINS
    entropy_influence = log_z_influence - fractions * (per_chain - mean)
    return _Run(
        Measured(log_z, float(np.linalg.norm(log_z_influence))),
        Measured(log_z - mean, float(np.linalg.norm(entropy_influence))),
        float(1 / np.sum(fractions**2)),
        distribution(np.concatenate(n_active), np.tile(fractions, _N_ENERGY_DRAWS)),
    )


def _log_weight(x: Any, h: Floats, J: Floats) -> Floats:
    rows = np.repeat(np.arange(x.shape[0]), np.diff(x.indptr))
    terms = h[x.indices] + (x @ J)[rows, x.indices] / 2
    return np.asarray(np.bincount(rows, terms, x.shape[0]), np.float64)
