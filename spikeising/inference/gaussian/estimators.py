"""Precision matrices from a correlation matrix."""

import warnings

import numpy as np

from spikeising._arrays import Floats
from spikeising._compute import map_threads
from spikeising.errors import InputError
from spikeising.inference.logistic.newton import lasso_minimum

_SINGULAR = 1e-10
_MAX_STEPS = 500


def is_singular(correlation: Floats) -> bool:
    """Whether some unit is a linear function of the others."""
    return bool(np.linalg.eigvalsh(correlation)[0] < _SINGULAR)


def maximum_likelihood(correlation: Floats) -> Floats:
    """The inverse."""
    if is_singular(correlation):
        raise InputError(
            "The covariance is singular: there are no more bins than units, or a unit is a sum of "
            "others. Remove such units, or fit with method='graphical_lasso'."
        )
    return np.linalg.inv(correlation)


def graphical_lasso(correlation: Floats, alpha: float) -> tuple[Floats, bool]:
    """scikit-learn's estimate, and whether it converged."""
    from sklearn import covariance, exceptions  # slow to import

    if not alpha or len(correlation) == 1:
        return maximum_likelihood(correlation), True
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", exceptions.ConvergenceWarning)
        try:
            _, precision, n_steps = covariance.graphical_lasso(
                correlation, alpha, enet_tol=1e-8, max_iter=_MAX_STEPS, return_n_iter=True
            )
        except FloatingPointError:
            raise InputError(f"alpha={alpha:g} is too small for these data. Raise it.") from None
    return precision, n_steps < _MAX_STEPS


def pseudolikelihood(correlation: Floats, alpha: float) -> Floats:
    """Regress each unit on the others with a lasso penalty, and average each pair's two answers.

    Without the penalty, that is maximum likelihood.
    """
    if not alpha:
        return maximum_likelihood(correlation)
    n = len(correlation)

    def regress(unit: int) -> Floats:
        # The last weight is never penalised. Here it is a spare one, which stays at zero.
        others = np.delete(np.arange(n), unit)
        hessian = np.eye(n)
        hessian[:-1, :-1] = correlation[np.ix_(others, others)]
        weights = lasso_minimum(hessian, np.r_[-correlation[unit, others], 0], np.zeros(n), alpha)
        row = np.insert(-weights[:-1], unit, 1)
        return np.asarray(row / max(float(row @ correlation @ row), _SINGULAR))

    rows = np.array(map_threads(regress, range(n)))
    return np.asarray((rows + rows.T) / 2)


def graph_score(precision: Floats, training: Floats, held_out: Floats) -> float:
    """The held-out log pseudo-likelihood per bin of an unpenalised fit on the precision's graph.

    Scoring the shrunk estimate itself would favour a weak penalty, and many false edges.
    """
    total = 0.0
    for unit, row in enumerate(precision):
        kept = np.flatnonzero(row)
        block = np.ix_(kept, kept)
        own = (kept == unit).astype(float)
        weights = np.linalg.solve(training[block] + _SINGULAR * np.eye(len(kept)), own)
        inverse_variance = weights @ own
        total += np.log(inverse_variance) - weights @ held_out[block] @ weights / inverse_variance
    return total / 2
