"""Corrections for testing many hypotheses."""

import numpy as np

from spikeising._arrays import Floats


def holm(p_values: Floats, weights: Floats | None = None) -> Floats:
    """Adjusted p-values that control the chance of any false positive (Holm 1979).

    `weights` divide the error budget, and must not depend on the p-values.
    """
    weights = np.ones(len(p_values)) if weights is None else weights
    order = np.argsort(p_values / weights)
    remaining = np.cumsum(weights[order][::-1])[::-1]
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate((p_values / weights)[order] * remaining)
    return np.minimum(adjusted, 1)


def benjamini_hochberg(p_values: Floats) -> Floats:
    """q-values, which control the false discovery rate (Benjamini and Hochberg 1995)."""
    order = np.argsort(p_values)[::-1]
    adjusted = np.empty(len(order))
    scaled = p_values[order] * len(order) / np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum.accumulate(scaled)
    return adjusted
