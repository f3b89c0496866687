"""The order of a task, learnt from its spikes alone: how long after one cell each other fires."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.sparse.csgraph import connected_components

from spikeising._arrays import Bools, Floats, Ints
from spikeising.spikes.binned.states import States

BIN_WIDTH = 0.1
LONGEST_LAG = 3.0
_N_LAGS = round(LONGEST_LAG / BIN_WIDTH)
# In bins. It averages over the cycles of theta.
_SMOOTHING = 1.5
# A cell has a field if its firing predicts itself this well over the next 300 ms, and clearly so.
_LEAST_PERSISTENCE, _PERSISTENCE_Z = 0.03, 3.0
# Two cells are linked from these heights of their peak, in part and in full.
_PEAK_Z = (4.0, 7.0)
_PEAK_CORRELATION = (0.1, 0.3)
# The animal ran both ways if reversing some runs makes the correlograms this much more one-sided.
_CLEARLY_MORE = 1.5
_NEIGHBOURING_LAG = 1.0
_HEADING_SMOOTHING, _HEADING_LAGS = 5.0, 10
_LEAST_LINKS = 2.0
MOST_CELLS = 500
_FEWEST_BINS = 10


class Template(NamedTuple):
    """For each two units, the `lag` in seconds from the first to the second, and its `weight`.

    A weight runs from 0, for units that are not known to follow each other, to 1. `is_directed`
    is False if the task runs through its order both ways.
    """

    lag: Floats
    weight: Floats
    is_directed: bool

    @classmethod
    def of(cls, states: States, usable: Bools) -> "Template":
        """From a task's states in bins of `BIN_WIDTH`, and the pairs that are not masked."""
        lag, weight = np.zeros((2, states.n_units, states.n_units))
        if len(cells := _with_fields(states)) <= _LEAST_LINKS:
            return cls(lag, weight, True)
        x, usable = (
            states.matrix[:, cells].toarray().astype(np.float32),
            usable[np.ix_(cells, cells)],
        )
        runs = np.split(x - x.mean(axis=0), np.flatnonzero(states.follows_gap)[1:])
        peaks = _Peaks.of(runs, usable)
        is_directed, places = True, _seriation(peaks)
        if np.count_nonzero(~np.isnan(places)) > _LEAST_LINKS:
            turned = _Peaks.of(_one_way(runs, places), usable)
            if turned.asymmetry > _CLEARLY_MORE * peaks.asymmetry:
                is_directed, peaks = False, turned
        is_linked = peaks.weight.sum(axis=1) >= _LEAST_LINKS
        block = np.ix_(cells, cells)
        lag[block], weight[block] = peaks.lag, peaks.weight * np.outer(is_linked, is_linked)
        return cls(lag * (weight > 0), weight, is_directed)

    def among(self, units: Ints) -> "Template":
        """That of the units at these positions."""
        block = np.ix_(units, units)
        return Template(self.lag[block], self.weight[block], self.is_directed)

    @property
    def cells(self) -> Ints:
        """The units that have a place in the order."""
        return np.flatnonzero(self.weight.any(axis=1))

    def times(self) -> Floats:
        """One time for each of the `cells`, from 0, whose differences best fit the lags."""
        lag, weight, _ = self.among(self.cells)
        if not len(lag):
            return np.zeros(0)
        times = np.linalg.lstsq(np.diag(weight.sum(axis=0)) - weight, (weight * lag).sum(axis=0))[0]
        misfit = weight * (lag - times + times[:, None]) ** 2
        if misfit.sum() > np.sum(weight * lag**2) / 2:  # a loop, which is cut open
            phase = np.angle(np.linalg.eigh(1j * weight * lag)[1][:, -1])
            turns = np.angle(np.exp(1j * (phase - phase[:, None])))
            times = phase * np.sum(weight * lag * turns) / np.sum(weight * turns**2)
        # Chains that never meet stand one after another.
        chains, end = connected_components(weight > 0)[1], 0.0
        for chain in range(chains.max() + 1):
            times[chains == chain] += end - times[chains == chain].min()
            end = times[chains == chain].max() + LONGEST_LAG
        return np.asarray(times)


class _Peaks(NamedTuple):
    """The peak of each pair's correlogram, and how much the two sides of them all differ."""

    lag: Floats
    weight: Floats
    asymmetry: float

    @classmethod
    def of(cls, runs: list[Floats], usable: Bools) -> "_Peaks":
        x, inside = _apart(runs)
        n_bins = np.array([inside[k:] @ inside[: len(x) - k] for k in range(_N_LAGS + 1)]).clip(1)
        later = np.array([x[: len(x) - k].T @ x[k:] / n for k, n in enumerate(n_bins)])
        both = np.concatenate([later[:0:-1].transpose(0, 2, 1), later])
        both = gaussian_filter1d(both, _SMOOTHING, axis=0, mode="nearest")
        own, scale = np.einsum("kii->ki", both), np.sqrt(np.diag(later[1]).clip(1e-12))
        # Bartlett's formula, for cells that fire independently.
        chance = (
            np.sqrt((own.T @ own).clip(1e-24))
            / np.sqrt(np.r_[n_bins[:0:-1], n_bins])[:, None, None]
        )
        peak = np.argmax(both / chance, axis=0)

        def at(values: Floats, lags: Ints) -> Floats:
            return np.asarray(np.take_along_axis(values, lags.clip(0, 2 * _N_LAGS)[None], 0)[0])

        height = at(both, peak) / np.outer(scale, scale)
        weight = np.interp(at(both, peak) / at(chance, peak), _PEAK_Z, (0, 1))
        weight *= np.interp(height, _PEAK_CORRELATION, (0, 1)) * usable * (peak % (2 * _N_LAGS) > 0)
        around = np.array([at(both, peak + k).clip(0) ** 2 for k in range(-3, 4)])
        shift = np.tensordot(np.arange(-3, 4), around, 1) / around.sum(axis=0).clip(1e-300)
        lag = (peak + shift - _N_LAGS) * BIN_WIDTH
        # Sums, not means, so that cutting a run can only lose some of it.
        lead = np.tensordot(n_bins[:_HEADING_LAGS], later[:_HEADING_LAGS], 1)
        lead = (lead - lead.T) / np.sqrt(np.outer(np.diag(later[0]), np.diag(later[0])))
        return cls((lag - lag.T) / 2, np.minimum(weight, weight.T), float(np.sum(usable * lead**2)))


def _apart(runs: list[Floats]) -> tuple[Floats, Floats]:
    """The runs, parted by enough zeros that no lag spans two; and 1 for each bin of theirs."""
    gap = np.zeros((_N_LAGS, runs[0].shape[1]), np.float32)
    inside = [part for each in runs for part in (np.ones(len(each)), np.zeros(_N_LAGS))]
    return np.concatenate([part for each in runs for part in (each, gap)]), np.concatenate(inside)


def _with_fields(states: States) -> Ints:
    """The units whose firing persists. That counts from two bins on, since a burst may span two."""
    x, p = states.matrix, states.active_bins / states.n_bins
    again = np.mean([x[k:].multiply(x[:-k]).sum(axis=0) for k in (2, 3)], axis=0) / states.n_bins
    persistence = (again - p**2) / (p * (1 - p)).clip(1e-12)
    least = max(_LEAST_PERSISTENCE, _PERSISTENCE_Z / np.sqrt(2 * states.n_bins))
    cells = np.flatnonzero((persistence > least) & (states.active_bins >= _FEWEST_BINS))
    return np.sort(cells[np.argsort(-persistence[cells])[:MOST_CELLS]])


def _seriation(peaks: _Peaks) -> Floats:
    """A place along one axis for each cell of the largest chain, and NaN for the others."""
    closeness = peaks.weight * np.exp(-((peaks.lag / _NEIGHBOURING_LAG) ** 2))
    chains = connected_components(closeness > 0)[1]
    chain = np.flatnonzero(chains == np.bincount(chains).argmax())
    closeness, places = closeness[np.ix_(chain, chain)], np.full(len(chains), np.nan)
    if len(chain) < 2:
        return places
    root = np.sqrt(closeness.sum(axis=1))
    fiedler = np.linalg.eigh(closeness / np.outer(root, root))[1][:, -2] / root
    places[chain] = fiedler.argsort().argsort()
    return places


def _one_way(runs: list[Floats], places: Floats) -> list[Floats]:
    """The runs cut at each turn, with those that go against the first one reversed in time."""
    known = ~np.isnan(places)
    pieces, headings = [], []
    for run in runs:
        active = (run[:, known] > 0).astype(float)
        total, n = (
            gaussian_filter1d(active @ each, _HEADING_SMOOTHING, mode="nearest")
            for each in (places[known], np.ones(known.sum()))
        )
        is_rising = np.diff(total / n.clip(1e-12), prepend=np.nan) > 0
        for first, last in pairwise([0, *np.flatnonzero(np.diff(is_rising)) + 1, len(run)]):
            pieces.append(run[first:last])
            headings.append(is_rising[first])
    lengths = np.array([len(each) for each in pieces])
    first_heading = headings[np.argmax(lengths >= np.average(lengths, weights=lengths) / 2)]
    return [p if h == first_heading else p[::-1] for p, h in zip(pieces, headings, strict=True)]
