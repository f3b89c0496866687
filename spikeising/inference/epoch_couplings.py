"""An epoch's couplings by any Ising method, with their variation over time.

A prior or a shrinkage acts more strongly on less data, so whole epochs of unequal length cannot be
compared. Instead, each epoch is cut into pieces of one length, and the pieces' fits are averaged.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import fields, replace
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np

from spikeising._arrays import Bools, Floats, Ints
from spikeising._compute import checkpoint, map_threads, serial_blas
from spikeising.errors import InputError, option
from spikeising.inference.fitting import checked_estimate
from spikeising.inference.ising.boltzmann.learning import Boltzmann
from spikeising.inference.ising.closed_forms.base import ClosedForm
from spikeising.inference.ising.closed_forms.reweighted import TRW
from spikeising.inference.ising.independent import Independent
from spikeising.inference.ising.pseudolikelihood import Pseudolikelihood
from spikeising.inference.method import Method
from spikeising.inference.registry import as_ising_method
from spikeising.spikes.binned.states import States
from spikeising.stats.couplings import Couplings

DEFAULT_METHOD = "mean_field"
# These were chosen on the simulations of benchmarks/, with the seeds for development.
PIECE_SHRINKAGE = 0.5
PIECE_L2 = 16.0
# A prior shrinks a short epoch's couplings more than a long one's, so there it must be weak.
WHOLE_EPOCH_L2 = 0.4
# On the complete graph, TRW's own edge weights are so small that every coupling saturates.
PIECE_TOWARD_BETHE = 0.75
# With fewer units, a fit is over before another thread could take its turn.
_FEWEST_UNITS_FOR_THREADS = 100


def method_with_couplings(given: str | Method) -> Method:
    """Return an Ising method that fits couplings. Settings that the user left open stay open."""
    method = as_ising_method(given, default_l2=None)
    if isinstance(method, Independent):
        raise InputError(
            "The independent model has no couplings to compare. Give a method that fits them, such "
            f"as {option('method', DEFAULT_METHOD)}."
        )
    return method


def method_for_pieces(given: str | Method) -> Method:
    """Return an Ising method with the settings for pieces, wherever the user left them open."""
    method = as_ising_method(given, PIECE_L2)
    if not isinstance(method, ClosedForm):
        return method
    if any(getattr(method, f.name) is not None for f in fields(method) if f.name != "graph"):
        return method
    if isinstance(method, TRW):
        method = replace(method, toward_bethe=PIECE_TOWARD_BETHE)
    return replace(method, shrinkage=PIECE_SHRINKAGE)


class EpochCouplings(NamedTuple):
    """The mean of the couplings J_k that a method fits to the pieces k of an epoch.

    Let v_ki be the variance of unit i's state in piece k. A piece's information about a coupling is
    in proportion to v_ki · v_kj, so the pieces are weighted by that:

        J_ij = mean_k(v_ki v_kj J_kij) / mean_k(v_ki v_kj).

    The numerator is on the scale of a covariance. For weak couplings, it is the pair's coincidences
    per bin beyond those that the rates and the other units explain. A unit that is silent in a
    piece has no weight there. A prior of precision l2 shrinks a coupling by n v v / (n v v + l2)
    in a piece of n bins, and so most for sparse units. To undo that, l2 / n is added to the weights
    of the numerator.

    Attributes
    ----------
    weighted : Couplings
        The numerator for each pair i < j, row after row, with each block's influence.
    variances : ndarray, shape (n_pieces, n_units)
    sizes : ndarray, shape (n_pieces,)
        Each piece's fraction of the bins, by which it counts in the means.
    n_unconverged : int
        The number of pieces whose fits fell short.
    """

    weighted: Couplings
    variances: Floats
    sizes: Floats
    n_unconverged: int

    @property
    def variance(self) -> Floats:
        """Each unit's mean variance, shape (n_units,)."""
        return np.asarray(self.sizes @ self.variances)

    @property
    def information(self) -> Floats:
        """The denominator, shape (n_units, n_units)."""
        return np.asarray((self.variances.T * self.sizes) @ self.variances)


def fit_in_pieces(
    piece: Callable[[int], States],
    block_edges: Sequence[int],
    method: Method,
    seed: int,
    epoch: Hashable,
    n_units: int,
) -> EpochCouplings:
    """Fit each piece of an epoch, and average the couplings.

    Parameters
    ----------
    piece : callable
        ``piece(k)`` returns the states of piece k. It is called once, when the piece's turn comes.
    block_edges : sequence of int
        The first piece of each block of time, followed by the number of pieces.
    method : Method
    seed : int
        For methods that sample. Each piece has random numbers of its own.
    epoch : hashable
        The key of the blocks' influences.
    n_units : int
    """
    prior = float(method.l2 or 0) if isinstance(method, Pseudolikelihood | Boltzmann) else 0.0
    is_upper = np.triu(np.ones((n_units, n_units), bool), 1)
    sums = np.zeros((len(block_edges) - 1, n_units * (n_units - 1) // 2), np.float32)
    variances, n_bins = np.zeros((block_edges[-1], n_units)), np.zeros(block_edges[-1])

    def fit_block(block: int) -> int:
        n_unconverged = 0
        for k in range(block_edges[block], block_edges[block + 1]):
            checkpoint()
            states = piece(k)
            firing = states.active_bins / states.n_bins
            variances[k], n_bins[k] = firing * (1 - firing), states.n_bins
            varies = variances[k] > 0
            if varies.sum() < 2:
                continue
            varying = (
                states.select(compress(states.unit_ids, varies)) if not varies.all() else states
            )
            estimate = checked_estimate(varying, method, np.random.default_rng([seed, k]))
            n_unconverged += bool(estimate.convergence_message)
            information = states.n_bins * np.outer(variances[k, varies], variances[k, varies])
            weighted = estimate.model.J * (information + prior)
            sums[block, _pairs_among(varies, is_upper)] += weighted[
                is_upper[: len(weighted), : len(weighted)]
            ]
        return n_unconverged

    blocks = range(len(sums))
    with serial_blas():
        is_slow = n_units >= _FEWEST_UNITS_FOR_THREADS or not isinstance(method, ClosedForm)
        n_unconverged = sum(map_threads(fit_block, blocks) if is_slow else map(fit_block, blocks))
    sizes = n_bins / n_bins.sum()
    sums /= np.float32(n_bins.sum())
    mean = sums.sum(axis=0, dtype=np.float64)
    for row, (first, last) in zip(sums, pairwise(block_edges), strict=True):
        row -= sizes[first:last].sum() * mean
    return EpochCouplings(Couplings(mean, sums, epoch), variances, sizes, n_unconverged)


def _pairs_among(is_kept: Bools, is_upper: Bools) -> Ints | slice:
    """Return the positions, in the list of all pairs, of the pairs of some units."""
    if is_kept.all():
        return slice(None)
    return np.flatnonzero(np.outer(is_kept, is_kept)[is_upper])
