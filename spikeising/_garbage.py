"""The garbage collector's settings in the processes that this package starts itself."""

import atexit
import gc

_OBJECTS_PER_COLLECTION = 100_000


def collect_garbage_seldom() -> None:
    """Spare the searches for cycles among the million objects that imports and numba create.

    By default, those searches take a quarter of a short command's time.
    """
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)  # the last search would free only what the exit frees anyway
