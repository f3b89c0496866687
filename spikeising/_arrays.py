"""Array types and helpers that every layer shares."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Seed: TypeAlias = int | np.random.SeedSequence | np.random.Generator | None


def read_only(values: ArrayLike, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Copy values into an array that cannot be changed."""
    array = np.array(values, dtype=dtype, order="C")
    array.flags.writeable = False
    return array


def unwritable(array: NDArray[Any]) -> NDArray[Any]:
    """A contiguous view that cannot be written to.

    numba compiles a kernel again for each combination of writable and read-only arguments.
    """
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def is_symmetric(matrix: NDArray[Any], rtol: float = 1e-5, atol: float = 1e-8) -> bool:
    """Whether a matrix is close to its transpose. Most are equal to it, which is quicker to see."""
    return np.array_equal(matrix, matrix.T) or np.allclose(matrix, matrix.T, rtol, atol)


def upper_pairs(matrix: NDArray[Any]) -> NDArray[Any]:
    """The entries i < j of the last two axes, in the order of ``np.triu_indices``."""
    rows, columns = np.triu_indices(matrix.shape[-1], 1)
    return matrix[..., rows, columns]


def pair_positions(unit: int | Ints, others: Ints, n_units: int) -> Ints:
    """Where a unit's pairs with some others lie in `upper_pairs`."""
    i, j = np.minimum(unit, others), np.maximum(unit, others)
    return np.asarray(i * (2 * n_units - i - 3) // 2 + j - 1)


def triangle_positions(i: Ints, j: Ints) -> Ints:
    """Where entries of a symmetric matrix lie in its lower triangle, listed row after row."""
    row = np.maximum(i, j)
    return np.asarray(row * (row + 1) // 2 + np.minimum(i, j))


def lower_triangle(matrix: NDArray[Any]) -> NDArray[Any]:
    """The entries i ≥ j of a matrix, row after row."""
    return np.asarray(matrix[np.tri(len(matrix), dtype=bool)])


def pair_matrix(pairs: NDArray[Any], n_units: int, diagonal: ArrayLike = 0) -> NDArray[Any]:
    """The symmetric matrix whose entries i < j are `pairs`."""
    matrix = np.zeros((n_units, n_units), pairs.dtype)
    rows, columns = np.triu_indices(n_units, 1)
    matrix[rows, columns] = matrix[columns, rows] = pairs
    np.fill_diagonal(matrix, diagonal)
    return matrix


def resolve_seed(rng: Seed) -> int:
    """An integer that repeats the work when passed as `rng`, for a result to record."""
    if isinstance(rng, int | np.integer):
        return int(rng)
    return int(np.random.default_rng(rng).integers(2**32))


def softplus(x: Floats) -> Floats:
    """ln(1 + exp(x)), without overflow. It is several times as fast as ``np.logaddexp(0, x)``."""
    return np.asarray(np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x))))
