"""The forward algorithms of the two models of an event.

Event e has the entries from ``edges[e]`` up to ``edges[e + 1]`` of the `bins` and of each row of
`cells`. Both kernels add to `found`, which has the shape (n_variants, n_events, n_rows).
"""

from typing import Any

import numpy as np

from spikeising._arrays import Floats, Ints
from spikeising._compute import kernel, kernel_part, summing_part

_LEAST_LIKELIHOOD = 1e-6
# Single precision can hold the product of this many cells, over this many bins.
_CELLS_PER_PRODUCT, _BINS_PER_PRODUCT = 3, 4
_FAR_FROM_ONE = 1e100


@kernel
def log_path_factors(
    bins: Ints,
    cells: Ints,
    edges: Ints,
    narrow: Floats,
    powers: Floats,
    start: Floats,
    found: Floats,
) -> None:
    """Find the log Bayes factor of each walk.

    α begins as the `start`. In each bin, α ← (α · step) Π_i L_i for the units i that fire. The
    Bayes factor is Σ α. ``powers[k]`` holds each walk's step to the power k + 1.
    """
    n_walks, n_rows, n_nodes = len(found), len(cells), len(start)
    forward = np.empty((n_walks, n_rows, n_nodes), np.float32)
    moved = np.empty((n_walks, n_rows, n_nodes), np.float32)
    product, likelihood = np.empty(n_nodes), np.empty(n_nodes, np.float32)
    for event in range(len(edges) - 1):
        for walk in range(n_walks):
            for row in range(n_rows):
                for node in range(n_nodes):
                    forward[walk, row, node] = start[node]
        first, end, previous, n_occupied = edges[event], edges[event + 1], 0, 0
        while first < end:
            while previous < bins[first]:
                n_bins = min(bins[first] - previous, len(powers))
                for walk in range(n_walks):
                    np.dot(forward[walk], powers[n_bins - 1, walk], moved[walk])
                forward, moved, previous = moved, forward, previous + n_bins
            last, n_occupied = first + 1, n_occupied + 1
            while last < end and bins[last] == bins[first]:
                last += 1
            for row in range(n_rows):
                log_scale = _fill_likelihood(narrow, cells[row, first:last], product, likelihood)
                for walk in range(n_walks):
                    for node in range(n_nodes):
                        forward[walk, row, node] *= likelihood[node]
                    found[walk, event, row] += log_scale
                    if n_occupied % _BINS_PER_PRODUCT == 0 or last == end:
                        found[walk, event, row] += np.log(_normalise(forward[walk, row]))
            first = last


@kernel_part
def _fill_likelihood(narrow: Floats, cells: Ints, product: Floats, likelihood: Floats) -> float:
    """Write Π_i L_i of one bin's cells, divided by a scale. Return the scale's logarithm."""
    for node in range(len(product)):
        product[node] = narrow[cells[0], node]
    for k in range(1, len(cells)):
        for node in range(len(product)):
            product[node] *= narrow[cells[k], node]
    scale = 1.0
    if len(cells) > _CELLS_PER_PRODUCT:
        scale = product[0]
        for value in product:
            scale = max(scale, value)
    for node in range(len(product)):
        likelihood[node] = max(product[node] * (1 / scale), _LEAST_LIKELIHOOD)
    return 0.0 if scale == 1 else np.log(scale)


@summing_part
def _normalise(alpha: Floats) -> Any:
    """Divide some single-precision numbers by their sum, and return that sum."""
    total = np.float32(0)
    for node in range(len(alpha)):
        total += alpha[node]
    factor = np.float32(1) / total
    for node in range(len(alpha)):
        alpha[node] *= factor
    return total


@kernel
def log_group_factors(
    cells: Ints,
    edges: Ints,
    narrow: Floats,
    wide: Floats,
    start: Floats,
    kept: Floats,
    fractions: Floats,
    found: Floats,
) -> None:
    """Find the log Bayes factor of each variant of the groups.

    The state is a narrow group at a node, a wide group, or a lull in which any unit may fire. It
    lasts from one cell to the next with the chance `kept`, which has a row for each variant.
    Otherwise it is drawn afresh, and is then a group with the variant's one of the `fractions`.
    This is like the fragmented state of Denovellis and others (2021).
    """
    of_narrow, of_wide = np.zeros(len(start)), np.zeros(len(start))
    for event in range(len(edges) - 1):
        for row in range(len(cells)):
            for variant, fraction in enumerate(fractions):
                lull, total, product = 0.0, 1.0, 1.0
                for k in range(edges[event], edges[event + 1]):
                    stays = kept[variant, k] if k > edges[event] else 0.0
                    old, fresh, cell = stays / total, (1 - stays) * fraction / 2, cells[row, k]
                    lull = old * lull + (1 - stays) * (1 - fraction)
                    total = lull + _advance(of_narrow, old, fresh, start, narrow, cell)
                    total += _advance(of_wide, old, fresh, start, wide, cell)
                    product *= total  # one logarithm then serves many cells
                    if not 1 / _FAR_FROM_ONE < product < _FAR_FROM_ONE:
                        found[variant, event, row] += np.log(product)
                        product = 1.0
                found[variant, event, row] += np.log(product)


@summing_part
def _advance(
    alpha: Floats, old: float, fresh: float, start: Floats, likelihoods: Floats, cell: int
) -> float:
    """Set α ← (old · α + fresh · start) L for one cell's likelihoods L, and return Σ α."""
    total = 0.0
    for node in range(len(alpha)):
        alpha[node] = (old * alpha[node] + fresh * start[node]) * likelihoods[cell, node]
        total += alpha[node]
    return total
