"""Corrections for testing many hypotheses."""

import numpy as np

from spikeising._arrays import Floats


def holm(p_values: Floats) -> Floats:
    """Adjusted p-values that control the chance of any false positive (Holm 1979)."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def benjamini_hochberg(p_values: Floats, weights: Floats | None = None) -> Floats:
    """q-values, which control the false discovery rate (Benjamini and Hochberg 1995).

    `weights` divide the error budget, and must not depend on the p-values (Genovese, Roeder and
    Wasserman 2006). No q-value is below its own p-value, however large its weight.
    """
    weighted = p_values if weights is None else p_values * weights.mean() / weights
    order = np.argsort(weighted)[::-1]
    adjusted = np.empty(len(order))
    scaled = weighted[order] * len(order) / np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum.accumulate(scaled)
    return np.asarray(np.clip(adjusted, p_values, 1))
