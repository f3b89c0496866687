"""Running independent cases on all cores."""

import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from tqdm import tqdm


def run_cases(function, cases):
    """The list of `each_result`."""
    return list(each_result(function, cases))


def each_result(function, cases):
    """The results of ``function(*case)``, in order, from single-threaded processes."""
    cases = list(cases)
    os.environ.update(NUMBA_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", TQDM_DISABLE="1")
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        results = pool.map(function, *zip(*cases, strict=True))
        yield from tqdm(results, total=len(cases), disable=None)
