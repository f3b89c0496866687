"""The field's usual scores of replay in single events. Both are given the true positions."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import softmax
from scipy.stats import spearmanr

N_PLACES = 50
DECODING_BIN = 0.02
N_SHUFFLES = 200


def rank_order(recording, events):
    """Spearman's correlation of the cells' mean spike times with their fields, as a z-score."""
    cells = recording.select(recording.units.place_field.notna())
    places, scores = cells.units.place_field.to_numpy(), np.zeros(len(events))
    for k, bounds in enumerate(events):
        spikes = [train[slice(*train.searchsorted(bounds))] for train in cells.trains]
        if len(active := np.flatnonzero([*map(len, spikes)])) >= 5:
            times = [spikes[i].mean() for i in active]
            scores[k] = spearmanr(times, places[active]).statistic * np.sqrt(len(active) - 1)
    return scores


def weighted_correlation(recording, events, rng):
    """That of time and decoded position in 20 ms bins, as a z-score among shuffles of the bins."""
    cells = recording.select(recording.units.place_field.notna())
    rates, scores = _rate_maps(cells), np.zeros(len(events))
    for k, (start, stop) in enumerate(events):
        edges = np.arange(start, stop + DECODING_BIN, DECODING_BIN).clip(None, stop)
        counts = np.array([np.diff(train.searchsorted(edges)) for train in cells.trains]).T
        if counts.any(axis=0).sum() >= 5 and len(bins := np.flatnonzero(counts.any(axis=1))) >= 3:
            posterior = softmax(counts[bins] @ np.log(rates) - DECODING_BIN * rates.sum(axis=0), 1)
            # Shuffling leaves both weighted variances as they are, so the covariance will do.
            places, times = posterior @ np.arange(N_PLACES), bins - bins.mean()
            shuffled = rng.permuted(np.tile(times, (N_SHUFFLES, 1)), axis=1) @ places
            scores[k] = times @ places / max(shuffled.std(), 1e-12)
    return scores


def _rate_maps(cells):
    tracking = cells.tracking
    edges = np.linspace(0, tracking.position.max(), N_PLACES + 1)
    seconds = np.histogram(tracking.position, edges)[0] * np.median(np.diff(tracking.times))
    counts = [np.histogram(tracking.at(train), edges)[0] for train in cells.trains]
    return gaussian_filter1d(np.array(counts) / seconds, 1, axis=1) + 0.01
