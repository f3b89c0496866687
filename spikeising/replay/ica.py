"""Assembly patterns by PCA and ICA (Peyrache and others 2010; Lopes-dos-Santos and others 2013)."""

from typing import Any

import numpy as np

from spikeising._arrays import Bools, Floats

_BINS_AT_ONCE = 2048


def _mean_and_deviation(counts: Any) -> tuple[Floats, Floats]:
    mean = counts.mean(axis=0)
    deviation = np.sqrt(counts.astype(np.float64).power(2).mean(axis=0) - mean**2)
    return mean, np.where(deviation > 0, deviation, np.inf)


def count_products(counts: Any) -> Floats:
    """Σ_t n_ti n_tj of a sparse bins × units matrix. Dense products are far the quicker."""
    products = np.zeros((counts.shape[1],) * 2)
    for first in range(0, counts.shape[0], _BINS_AT_ONCE):
        dense = counts[first : first + _BINS_AT_ONCE].astype(np.float32).toarray()
        products += dense.T @ dense
    return products


def spike_count_correlation(counts: Any) -> Floats:
    """Pearson correlations of a sparse bins × units matrix; 0 for a constant unit."""
    mean, deviation = _mean_and_deviation(counts)
    products = count_products(counts) / counts.shape[0]
    return np.asarray((products - np.outer(mean, mean)) / np.outer(deviation, deviation))


def _project(counts: Any, vectors: Floats) -> Floats:
    """z-scored counts times vectors, without making the counts dense."""
    mean, deviation = _mean_and_deviation(counts)
    scaled = vectors / deviation[:, None]
    return np.asarray(counts @ scaled - mean @ scaled)


def ica_patterns(counts: Any, seed: int) -> tuple[Floats, Floats, float]:
    """Unit-length patterns (n_patterns, N), all eigenvalues, and the Marchenko–Pastur threshold."""
    from sklearn.decomposition import FastICA  # slow to import

    n_bins, n_units = counts.shape
    values, vectors = np.linalg.eigh(spike_count_correlation(counts))
    threshold = float((1 + np.sqrt(n_units / n_bins)) ** 2)
    kept = values > threshold
    patterns = (vectors[:, kept] / np.sqrt(values[kept])).T
    if len(patterns) > 1:
        ica = FastICA(whiten=False, max_iter=1000, random_state=seed % 2**32)
        patterns = ica.fit(_project(counts, patterns.T)).components_ @ patterns
    largest = np.take_along_axis(patterns, np.abs(patterns).argmax(axis=1)[:, None], axis=1)
    patterns = patterns * np.sign(largest) / np.linalg.norm(patterns, axis=1, keepdims=True)
    return patterns, values[::-1], threshold


def ica_members(patterns: Floats) -> Bools:
    """Whether each unit's weight in each pattern lies over one SD above that pattern's mean."""
    cutoff = patterns.mean(axis=1, keepdims=True) + patterns.std(axis=1, keepdims=True)
    return np.asarray(patterns > cutoff)


def reactivation_strength(counts: Any, patterns: Floats) -> Floats:
    """zᵀPz, shape (n_bins, n_patterns), where P is a pattern's outer product off the diagonal."""
    mean, deviation = _mean_and_deviation(counts)
    weights = (patterns.T / deviation[:, None]) ** 2
    own = counts.astype(np.float64).power(2) @ weights - 2 * (counts @ (mean[:, None] * weights))
    return np.asarray(_project(counts, patterns.T) ** 2 - own - mean**2 @ weights)
