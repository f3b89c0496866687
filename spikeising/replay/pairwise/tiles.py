"""Matrices over units, cut into tiles of `WIDTH` columns, so that one tile stays in the cache."""

from typing import Any

from numpy.typing import DTypeLike, NDArray

from spikeising._arrays import Floats
from spikeising._compute import kernel
from spikeising._vectors import WIDTH, zero_rows


def zero_tiles(n_rows: int, n_units: int, dtype: DTypeLike) -> NDArray[Any]:
    """Entry (i, j) of the matrix is at ``[j // WIDTH, i, j % WIDTH]``."""
    n_tiles = -(-n_units // WIDTH)
    return zero_rows(n_tiles * n_rows, dtype).reshape(n_tiles, n_rows, WIDTH)


@kernel
def fill_covariance(covariance: Floats, tiles: NDArray[Any], factor: float, chance: Floats) -> None:
    """With `factor` times a matrix plus its transpose, less the coincidences by `chance`."""
    n = len(covariance)
    for top in range(0, n, WIDTH):
        for left in range(0, n, WIDTH):
            own, mirrored = tiles[left // WIDTH], tiles[top // WIDTH]
            for i in range(top, min(top + WIDTH, n)):
                for j in range(left, min(left + WIDTH, n)):
                    together = factor * own[i, j - left] + factor * mirrored[j, i - top]
                    covariance[i, j] = together - chance[i, j]
