"""Corrections for testing many hypotheses."""

import numpy as np

from spikeising._arrays import Floats


def holm(p_values: Floats) -> Floats:
    """Adjusted p-values that control the chance of any false positive (Holm 1979)."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def benjamini_hochberg(p_values: Floats) -> Floats:
    """q-values, which control the false discovery rate (Benjamini and Hochberg 1995)."""
    order = np.argsort(p_values)[::-1]
    adjusted = np.empty(len(order))
    scaled = p_values[order] * len(order) / np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum.accumulate(scaled)
    return adjusted
