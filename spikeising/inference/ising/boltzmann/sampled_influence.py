"""How blocks of time move a maximum-likelihood fit that is too large to enumerate."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from spikeising._arrays import Floats, pair_matrix
from spikeising._compute import progress_bar
from spikeising.errors import option, warn
from spikeising.inference.ising.boltzmann.fresh_chains import fresh_draws
from spikeising.inference.ising.boltzmann.preconditioner import Preconditioner
from spikeising.inference.ising.features import as_features, feature_matrix
from spikeising.models.energy import EnergyModel
from spikeising.models.runaway import DataActivity, distribution
from spikeising.spikes.binned.patterns import merge_patterns
from spikeising.spikes.binned.states import States

_SAMPLES_PER_BIN = 5
_TOLERANCE = 0.02
_MAX_ITERATIONS = 200


def solve_sampled_fisher(
    states: States,
    model: EnergyModel,
    preconditioner: Preconditioner,
    l2: float,
    rng: np.random.Generator,
    deviations: Floats,
) -> Floats:
    """The inverse Fisher matrix times each block's deviation, shape (n_blocks, n_features).

    The Fisher matrix is the covariance of the features in samples of the model; for a K-pairwise
    model, among samples with equally many active units. It has N⁴ entries, so it is only ever
    applied, inside conjugate gradients.
    """
    n = states.n_units
    batches = [batch.matrix for batch in fresh_draws(model, states, rng, _SAMPLES_PER_BIN)]
    samples = States(sparse.vstack(batches, format="csr"), states.unit_ids)
    DataActivity.of_bins(states.n_active).require_kept_by(
        distribution(samples.n_active),
        f"Nor would its standard errors. Use {option('method', 'pseudolikelihood')} for them.",
    )
    patterns = merge_patterns(samples)
    features = feature_matrix(patterns, n)
    fractions = (patterns.counts / patterns.counts.sum()).astype(np.float32)
    prior = as_features(l2 / states.n_bins * (1 - np.eye(n)))
    group = np.zeros(len(fractions), int) if model.V is None else np.diff(patterns.indptr)
    within = fractions / np.bincount(group, fractions)[group].astype(np.float32)
    group_means = sparse.csr_array((within, (group, np.arange(len(group)))))

    def curvature(vectors: Floats) -> Floats:
        energies = np.asarray(features @ vectors.astype(np.float32))
        energies -= (group_means @ energies)[group]
        return np.asarray(features.T @ (fractions[:, None] * energies) + prior[:, None] * vectors)

    def precondition(vectors: Floats) -> Floats:
        steps = (preconditioner.step(pair_matrix(v[n:], n, v[:n])) for v in vectors.T)
        return np.column_stack([as_features(J + np.diag(h)) for h, J in steps])

    return _conjugate_gradients(curvature, precondition, deviations.T).T


def _conjugate_gradients(
    apply: Callable[[Floats], Floats], precondition: Callable[[Floats], Floats], targets: Floats
) -> Floats:
    """Solve for all columns of `targets` side by side."""
    solution, residual = np.zeros(targets.shape), targets.copy()
    direction = precondition(residual)
    size = first_size = np.sum(residual * direction, axis=0)
    with progress_bar("Standard errors", None, "step") as bar:
        for _ in range(_MAX_ITERATIONS):
            if size.sum() <= _TOLERANCE**2 * first_size.sum():
                return solution
            applied = apply(direction)
            length = size / np.maximum(np.sum(direction * applied, axis=0), 1e-300)
            solution += length * direction
            residual -= length * applied
            smoothed = precondition(residual)
            previous, size = size, np.sum(residual * smoothed, axis=0)
            direction = smoothed + size / np.maximum(previous, 1e-300) * direction
            bar.update()
    warn(
        "The standard errors did not converge, and may be too small. Check the fit with "
        "si.goodness_of_fit."
    )
    return solution
