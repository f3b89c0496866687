"""Compiled kernels, the threads that run them, and progress bars."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar, cast

import numba
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")


def kernel(function: Function) -> Function:
    """Compile a serial function that releases the GIL."""
    options = {"nogil": True, "error_model": "numpy"}
    try:
        return cast(Function, numba.njit(function, cache=True, **options))
    except RuntimeError:  # a read-only install has nowhere to cache
        return cast(Function, numba.njit(function, **options))


def thread_count() -> int:
    """The cores available to this process, or ``NUMBA_NUM_THREADS`` when that is set."""
    return int(numba.config.NUMBA_NUM_THREADS)


def map_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Apply a function to each item on threads, keeping the order."""
    items = list(items)
    if len(items) == 1 or thread_count() == 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(thread_count()) as pool:
        return list(pool.map(function, items))


@cache
def _native_pools() -> Any:
    import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that it is found too)

    return ThreadpoolController()


def serial_blas() -> AbstractContextManager[Any]:
    """Keep BLAS on one thread, since its rounding depends on how it divides the work."""
    return cast(AbstractContextManager[Any], _native_pools().limit(limits=1, user_api="blas"))


def progress_bar(description: str, total: int | None, unit: str) -> "tqdm[Any]":
    """A bar that appears only when work takes a while, and leaves no trace."""
    return tqdm(desc=description, total=total, unit=unit, delay=2.0, leave=False, mininterval=0.5)
