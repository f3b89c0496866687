"""Cholesky factors and inverses, in place, that release the GIL. SciPy's wrappers hold it.

Each takes a C-ordered square matrix of float32 or float64, and reads and writes its lower triangle.
"""

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba.extending import get_cython_function_address

from spikeising._arrays import Floats

_STRIP = 64
_IS_UPPER = ~np.tri(_STRIP, dtype=bool)


def factorise(matrix: Floats) -> bool:
    """Turn a symmetric matrix into L, where it is L Lᵀ. False if it is not positive definite."""
    return _call("potrf", matrix)


def invert_factor(factor: Floats) -> None:
    """Turn L into its inverse."""
    _call("trtri", factor, b"N")


def invert_factorised(factor: Floats) -> None:
    """Turn L into the inverse of L Lᵀ."""
    _call("potri", factor)


def mirrored(lower: Floats) -> Floats:
    """Copy the lower triangle into the upper one, and return the same array."""
    # In narrow strips, the transposed reading stays within the cache.
    for first in range(0, len(lower), _STRIP):
        last = first + _STRIP
        lower[first:last, last:] = lower[last:, first:last].T
        corner = lower[first:last, first:last]
        np.copyto(corner, corner.T, where=_IS_UPPER[: len(corner), : len(corner)])
    return lower


def _call(name: str, matrix: Floats, *options: bytes) -> bool:
    assert matrix.flags.c_contiguous
    assert matrix.flags.writeable
    size, failure = ctypes.byref(ctypes.c_int(len(matrix))), ctypes.c_int()
    # In Fortran's order, the lower triangle is the upper one.
    arguments = b"U", *options, size, matrix.ctypes.data, size, ctypes.byref(failure)
    _routine({"f": "s", "d": "d"}[matrix.dtype.char] + name, len(arguments))(*arguments)
    return failure.value == 0


@cache
def _routine(name: str, n_arguments: int) -> Callable[..., Any]:
    address = get_cython_function_address("scipy.linalg.cython_lapack", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * n_arguments)(address)
