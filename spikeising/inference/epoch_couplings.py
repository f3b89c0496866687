"""An epoch's couplings by any Ising method, with their variation over time.

A prior or a shrinkage acts more strongly on less data, so whole epochs of unequal length cannot be
compared. Instead, each epoch is cut into pieces of one length, and the pieces' fits are averaged.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import fields, replace
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np

from spikeising._arrays import Floats, Ints, unwritable
from spikeising._compute import checkpoint, kernel, map_threads, serial_blas
from spikeising.errors import InputError, option
from spikeising.inference.fitting import checked_estimate
from spikeising.inference.ising.boltzmann.learning import Boltzmann
from spikeising.inference.ising.closed_forms.base import ClosedForm
from spikeising.inference.ising.closed_forms.mean_field import MeanField
from spikeising.inference.ising.closed_forms.reweighted import TRW
from spikeising.inference.ising.family import ISING
from spikeising.inference.ising.independent import Independent
from spikeising.inference.ising.pseudolikelihood import Pseudolikelihood
from spikeising.inference.method import Method
from spikeising.inference.registry import as_ising_method
from spikeising.spikes.binned.moments import Moments
from spikeising.spikes.binned.patterns import Patterns
from spikeising.spikes.units import UnitIds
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
# With fewer units, the inverses take too little time for single precision to matter.
_FEWEST_UNITS_FOR_SINGLE = 200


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
    piece: Callable[[int], Patterns],
    block_edges: Sequence[int],
    method: Method,
    seed: int,
    epoch: Hashable,
    unit_ids: UnitIds,
    bin_width: float | None = None,
) -> EpochCouplings:
    """Fit each piece of an epoch, and average the couplings.

    Parameters
    ----------
    piece : callable
        ``piece(k)`` returns the bins of piece k. It is called once, when the piece's turn comes.
    block_edges : sequence of int
        The first piece of each block of time, followed by the number of pieces.
    method : Method
    seed : int
        For methods that sample. Each piece has random numbers of its own.
    epoch : hashable
        The key of the blocks' influences.
    unit_ids : tuple
    bin_width : float, optional
    """
    n_units = len(unit_ids)
    prior = float(method.l2 or 0) if isinstance(method, Pseudolikelihood | Boltzmann) else 0.0
    sums = np.zeros((len(block_edges) - 1, n_units * (n_units - 1) // 2), np.float32)
    variances, n_bins = np.zeros((block_edges[-1], n_units)), np.zeros(block_edges[-1])

    def fit_block(block: int) -> int:
        n_unconverged = 0
        for k in range(block_edges[block], block_edges[block + 1]):
            checkpoint()
            patterns, rng = piece(k), np.random.default_rng([seed, k])
            n_bins[k] = patterns.counts.sum()
            if not n_bins[k]:
                raise InputError(
                    f"A stretch of {epoch} has only intervals that are too short for the bins. "
                    "Leave those intervals out, or give a narrower bin width."
                )
            fitted = _fit_piece(patterns, method, unit_ids, bin_width, rng)
            variances[k], n_unconverged = fitted.variance, n_unconverged + fitted.fell_short
            units, J = np.flatnonzero(variances[k] > 0), unwritable(fitted.J)
            _add_weighted(J, units, variances[k], n_bins[k], prior, sums[block])
        return n_unconverged

    blocks = range(len(sums))
    with serial_blas():
        is_slow = n_units >= _FEWEST_UNITS_FOR_THREADS or not isinstance(method, ClosedForm)
        n_unconverged = sum(map_threads(fit_block, blocks, is_brief=not is_slow))
    sizes = n_bins / n_bins.sum()
    sums /= np.float32(n_bins.sum())
    mean = sums.sum(axis=0, dtype=np.float64)
    if not np.isfinite(mean).all():
        raise InputError(f"The method gave couplings of {epoch} that are NaN or infinite.")
    for row, (first, last) in zip(sums, pairwise(block_edges), strict=True):
        row -= sizes[first:last].sum() * mean
    return EpochCouplings(Couplings(mean, sums, epoch), variances, sizes, n_unconverged)


class _PieceFit(NamedTuple):
    """Each unit's variance in a piece, and the couplings of the units that vary."""

    variance: Floats
    J: Floats
    fell_short: bool = False


def _fit_piece(
    patterns: Patterns,
    method: Method,
    unit_ids: UnitIds,
    bin_width: float | None,
    rng: np.random.Generator,
) -> _PieceFit:
    n_units, n_bins = len(unit_ids), int(patterns.counts.sum())
    # A laboratory's own subclass may need the states.
    is_built_in = isinstance(method, ClosedForm) and type(method) in ISING.methods.values()
    counts = patterns.coincidences(n_units) if is_built_in else None
    firing = (patterns.active_bins(n_units) if counts is None else np.diag(counts)) / n_bins
    variance = firing * (1 - firing)
    varying = tuple(compress(unit_ids, variance > 0))
    if len(varying) < 2:
        return _PieceFit(variance, np.zeros((1, 1)))
    if isinstance(method, ClosedForm) and counts is not None:
        if len(varying) < n_units:
            counts = counts.compress(variance > 0, axis=0).compress(variance > 0, axis=1)
        cofiring = np.divide(counts, n_bins, dtype=_precision_for(method, n_units))
        return _PieceFit(variance, method.couplings(Moments.unchecked(cofiring, n_bins, varying)))
    estimate = checked_estimate(patterns.states(unit_ids, bin_width).select(varying), method, rng)
    return _PieceFit(variance, estimate.model.J, bool(estimate.convergence_message))


def _precision_for(method: ClosedForm, n_units: int) -> type:
    """Shrinkage keeps an inverse accurate in single precision, which takes half the time."""
    is_safe = isinstance(method, MeanField) and (method.shrinkage or 0) >= PIECE_SHRINKAGE
    return np.float32 if is_safe and n_units >= _FEWEST_UNITS_FOR_SINGLE else np.float64


@kernel
def _add_weighted(
    J: Floats, units: Ints, variance: Floats, n_bins: float, prior: float, sums: Floats
) -> None:
    """Add J_ij (n v_i v_j + l2) of some `units` to the list of all pairs i < j."""
    for a, i in enumerate(units):
        before_row = i * (2 * len(variance) - i - 3) // 2 - 1
        for b in range(a + 1, len(units)):
            j = np.uint64(units[b])
            information = n_bins * (variance[i] * variance[j])
            sums[np.uint64(before_row + units[b])] += J[a, b] * (information + prior)
