"""A multinomial regression of each unit on all the others."""

from itertools import pairwise
from typing import Any

import numpy as np
from scipy import optimize, sparse
from scipy.special import softmax

from spikeising._arrays import Floats, pair_positions
from spikeising._compute import checkpoint, map_threads
from spikeising.errors import InputError
from spikeising.inference.method import Estimate, Uncertainty
from spikeising.inference.potts.encoding import Indicators
from spikeising.models.potts import PottsModel
from spikeising.spikes.binned.blocks import block_edges
from spikeising.spikes.binned.samples import Samples

_MAX_STEPS = 2000
# Of the gradient, in standard errors of each weight.
_TOLERANCE = 1e-4
_MOST_WEIGHTS_FOR_ERRORS = 3000


def prior_precision(l2: float, q: int) -> float:
    """The weight of ‖J_ij‖²/2 in the zero-sum gauge.

    It gives each entry the prior variance that an Ising coupling has in that gauge, so it treats
    all states alike, and for q = 2 is the Ising prior.
    """
    return 16 * l2 * (1 - 1 / q) ** 2


def estimate(data: Indicators, l2: float) -> Estimate:
    """Average each pair's two regressions and fit the fields again."""
    n, q, precision = data.n, data.q, prior_precision(l2, data.q)
    answers = map_threads(lambda unit: _regress(data, unit, precision), range(n), "Fitting")
    W = np.hstack([columns for columns, _ in answers])
    W = (W + W.T) / 2
    h = map_threads(lambda i: _fields(data, i, data.times(W[:, i * q : (i + 1) * q])), range(n))
    n_unconverged = sum(not converged for _, converged in answers)
    message = f"The couplings of {n_unconverged} units were still changing. Raise l2."
    return Estimate(
        PottsModel.from_matrix(np.array(h), W, None), message if n_unconverged else None
    )


def _targets(data: Indicators, unit: int) -> Floats:
    unseen = data.unseen[unit]
    fractions = np.eye(data.q)[data.x[:, unit]] * (1 - unseen.sum()) + unseen
    return np.asarray(fractions * data.weights[:, None])


def _regress(data: Indicators, unit: int, precision: float) -> tuple[Floats, bool]:
    q, targets = data.q, _targets(data, unit)
    p, means = targets.sum(axis=0) / data.total, data.counts.ravel() / data.total
    # Centring the predictors, and scaling by a guess of the curvature, saves most of the steps.
    together = data.sums(targets * (1 - p))
    apart = data.total * np.outer(means * (1 - means), p * (1 - p))
    scale = ((apart + together * (1 - means[:, None])) / 2 + precision + 1e-9) ** -0.5
    scale[unit * q : (unit + 1) * q] = 0
    scale = np.vstack([scale, (data.total * p * (1 - p)) ** -0.5])

    # With a row for each state, the sums over the states run along whole rows.
    by_state = targets.T.copy()

    def loss(point: Floats) -> tuple[float, Floats]:
        checkpoint()
        weights = point.reshape(scale.shape) * scale
        columns, field = _in_zero_sum_gauge(weights[:-1], q), weights[-1] + np.log(p)
        logs = np.add(data.times(columns).T, (field - means @ columns)[:, None], order="C")
        logs -= logs.max(axis=0)
        odds = np.exp(logs)
        norm = odds.sum(axis=0)
        excess = odds * (data.weights / norm) - by_state
        total = excess.sum(axis=1)
        slope = data.sums(excess.T) - np.outer(means, total) + precision * columns
        log_likelihood = np.vdot(by_state, logs) - data.weights @ np.log(norm)
        value = precision / 2 * np.vdot(columns, columns) - log_likelihood
        return float(value), (np.vstack([_in_zero_sum_gauge(slope, q), total]) * scale).ravel()

    options = {"gtol": _TOLERANCE, "ftol": 0, "maxiter": _MAX_STEPS}
    found = optimize.minimize(
        loss, np.zeros(scale.size), jac=True, method="L-BFGS-B", options=options
    )  # type: ignore[call-overload]
    columns = _in_zero_sum_gauge((found.x.reshape(scale.shape) * scale)[:-1], q)
    # Rounding may stop the search a little early.
    return columns, np.abs(found.jac).max() < 100 * _TOLERANCE


def _in_zero_sum_gauge(columns: Floats, q: int) -> Floats:
    """Return one unit's couplings, shape (N q, q), with each pair's rows and columns centred.

    The optimum lies in this gauge. Out of it only the prior gives any curvature, which is so slight
    that a search would take most of its steps there.
    """
    by_pair = columns.reshape(-1, q, q)
    by_pair = by_pair - by_pair.mean(axis=1, keepdims=True)
    return np.asarray(by_pair - by_pair.mean(axis=2, keepdims=True)).reshape(columns.shape)


def _fields(data: Indicators, unit: int, inputs: Floats) -> Floats:
    """Newton's method, for the fields with which each state is as frequent as in the data."""
    counts = _targets(data, unit).sum(axis=0)
    h: Floats = np.log(counts) - data.weights @ inputs / data.total
    for count in range(500):
        p = softmax(inputs + h, axis=1)
        expected = data.weights @ p
        curvature = np.diag(expected) - (p.T * data.weights) @ p
        step = np.linalg.lstsq(curvature, counts - expected, rcond=1e-12)[0]
        h = h + step / max(np.abs(step).max() * (1 + count / 10), 1)
        if np.abs(step).max() < 1e-8:
            break
    return h


def uncertainty(samples: Samples, model: PottsModel, l2: float) -> Uncertainty:
    """As for the Ising model. A coupling is informed if both units took its state, and state 0."""
    n, q, r = model.n_units, model.q, model.q - 1
    if (n * r + 1) * r > _MOST_WEIGHTS_FOR_ERRORS:
        raise InputError(
            f"Standard errors are limited to {_MOST_WEIGHTS_FOR_ERRORS:,} weights per unit, and "
            f"{n} units of {q} states have {(n * r + 1) * r:,}. Use a smaller q or fewer units."
        )
    x, edges = samples.matrix.astype(np.uint8), block_edges(samples)
    data, (rows, units) = Indicators(x, q), np.nonzero(x)
    entries = np.ones(len(rows)), (rows, units * r + x[rows, units] - 1)
    columns: Any = [sparse.csr_array(entries, (len(x), n * r)), np.ones((len(x), 1))]
    X: Any = sparse.hstack(columns, "csr")
    blocks = [(slice(*ends), X[slice(*ends)].T) for ends in pairwise(edges)]
    centring = np.eye(r) - 1 / q
    prior = prior_precision(l2, q) * np.pad(np.kron(np.eye(n), centring), (0, 1))

    def regression_errors(unit: int) -> tuple[Floats, Floats]:
        checkpoint()
        p = np.exp(data.log_conditionals(model, unit))[:, 1:]
        hessian = np.kron(centring, prior).reshape(r, len(prior), r, len(prior))
        for a, b in zip(*np.triu_indices(r), strict=True):
            sums = (X.T @ X.multiply((p[:, a] * ((a == b) - p[:, b]))[:, None])).toarray()
            hessian[a, :, b] += sums
            hessian[b, :, a] = hessian[a, :, b]
        excess = np.eye(q)[x[:, unit], 1:] - p
        scores = np.array([(part @ excess[bins]).T.ravel() for bins, part in blocks])
        scores -= np.outer(np.diff(edges) / len(x), scores.sum(axis=0))
        free = np.tile(np.arange(len(prior)) // r != unit, r)
        kept = hessian.reshape(len(free), -1)[np.ix_(free, free)]
        inverse = np.linalg.inv(kept + 1e-9 * np.eye(len(kept)))
        # The first row is the Fisher variance, and the rest are the blocks' influences.
        both = np.vstack([np.diag(inverse), scores[:, free] @ inverse]).astype(np.float32)
        both = both.reshape(len(both), r, -1)[:, :, :-1].reshape(len(both), r, n - 1, r)
        own_first = both.transpose(0, 2, 1, 3)
        return own_first[:, :unit].swapaxes(2, 3), own_first[:, unit:]

    total = np.zeros((len(edges), n * (n - 1) // 2, r, r), np.float32)
    for unit, parts in enumerate(map_threads(regression_errors, range(n), "Standard errors")):
        pairs = pair_positions(unit, np.delete(np.arange(n), unit), n)
        total[:, pairs] += np.concatenate(parts, axis=1) / 2
    seen, (i, j, a, b) = (data.counts > 0) & (data.counts[:, :1] > 0), model.pairs.index
    influence, fisher = total[1:].reshape(len(blocks), -1), total[0].ravel().astype(np.float64)
    return Uncertainty(influence, fisher, is_informed=seen[i, a] & seen[j, b])
