"""Compiled kernels, the threads that run them, and progress bars."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import copy_context
from functools import cache
from threading import Event, local
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")

_LISTENING_SECONDS = 0.1
_NOTEBOOK_PACKAGES = {"ipykernel", "marimo"}
_COMPILING = (
    "spikeising is compiling its code for this computer, which takes up to half a minute. "
    "The compiled code is normally kept for later runs."
)

_thread = local()


def kernel(function: Function) -> Function:
    """Compile a serial function that releases the GIL."""
    return _compiled(function, nogil=True)


def brief_kernel(function: Function) -> Function:
    """A `kernel` that keeps the GIL, since it is done before another thread could take over."""
    return _compiled(function, nogil=False)


def kernel_part(function: Function) -> Function:
    """Let kernels call a function. It compiles faster than a `kernel`, and Python runs it plain."""
    return cast(Function, register_jitable(error_model="numpy")(function))


def summing_part(function: Function) -> Function:
    """A `kernel_part` whose sums may be reordered, so that they can run in vectors."""
    return cast(Function, register_jitable(error_model="numpy", fastmath={"reassoc"})(function))


def _compiled(function: Function, nogil: bool) -> Function:
    options = {"nogil": nogil, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return cast(Function, numba.njit(function, cache=True, **options))
    except RuntimeError:  # a read-only install has nowhere to cache
        return cast(Function, numba.njit(function, **options))


class _FirstCompilation(event.Listener):  # type: ignore[misc]
    """Calls a function once, when numba first finds that a kernel is not in its cache."""

    def __init__(self, function: Callable[[], object]) -> None:
        self._waiting = [function]

    def on_start(self, compilation: Any) -> None:
        module = compilation.data["dispatcher"].py_func.__module__ or ""
        if self._waiting and module.startswith("spikeising."):
            self._waiting.pop()()

    def on_end(self, compilation: Any) -> None:
        """Do nothing."""


def on_first_compilation(function: Callable[[], object]) -> AbstractContextManager[Any]:
    """Within this context, call a function as soon as a kernel has to be compiled."""
    listening = event.install_listener("numba:compile", _FirstCompilation(function))
    return cast(AbstractContextManager[Any], listening)


def _say_compiling() -> None:
    if _is_watched(sys.stderr) and "TQDM_DISABLE" not in os.environ:
        tqdm.write(_COMPILING, file=sys.stderr)


event.register("numba:compile", _FirstCompilation(_say_compiling))


def thread_count() -> int:
    """The cores available to this process, or ``NUMBA_NUM_THREADS`` when that is set."""
    return int(numba.config.NUMBA_NUM_THREADS)


class _Abandoned(Exception):
    """The thread's work is no longer wanted."""


def map_threads(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    description: str | None = None,
    is_brief: bool = False,
) -> list[Result]:
    """Apply a function to each item on threads, keeping the order.

    After an error or Ctrl-C, the other threads stop at their next `checkpoint`. With a
    `description`, long work shows a progress bar. Work that `is_brief` stays on this thread, since
    it would be over before another had woken.
    """
    items = list(items)
    bar = progress_bar(description, len(items), "part") if description else None

    abandoned = Event()

    def run(item: Item) -> Result:
        result = function(item)
        if bar is not None:
            bar.update()
        return result

    def run_in_pool(item: Item) -> Result:
        _thread.abandoned = abandoned
        checkpoint()
        return run(item)

    with nullcontext() if bar is None else bar:
        if is_brief or len(items) == 1 or thread_count() == 1 or hasattr(_thread, "abandoned"):
            return [run(item) for item in items]
        try:
            pool = _pool(thread_count(), os.getpid())
            futures = [pool.submit(copy_context().run, run_in_pool, item) for item in items]
            return [_interruptible_result(future) for future in futures]
        except KeyboardInterrupt:
            _pool.cache_clear()  # interrupted while starting a thread, a pool loses count of them
            raise
        finally:
            abandoned.set()


def _interruptible_result(future: Future[Result]) -> Result:
    """A Ctrl-C that comes just before a thread goes to sleep is heard only when it next wakes."""
    while not future.done():
        wait([future], _LISTENING_SECONDS)
    return future.result()


@cache
def _pool(n_threads: int, process_id: int) -> ThreadPoolExecutor:
    """Starting threads costs as much as a small job. A forked process needs its own."""
    return ThreadPoolExecutor(n_threads, "spikeising")


def checkpoint() -> None:
    """A place for long work to stop. Only the main thread hears Ctrl-C itself."""
    if hasattr(_thread, "abandoned") and _thread.abandoned.is_set():
        raise _Abandoned


@cache
def _native_pools() -> Any:
    import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that it is found too)

    return ThreadpoolController()


def serial_blas() -> AbstractContextManager[Any]:
    """Keep BLAS on one thread, since its rounding depends on how it divides the work."""
    return cast(AbstractContextManager[Any], _native_pools().limit(limits=1, user_api="blas"))


def progress_bar(description: str | None, total: int | None, unit: str) -> "tqdm[Any]":
    """A bar that appears only when work takes a while, and leaves no trace. It needs a name."""
    is_hidden = hasattr(_thread, "abandoned") or getattr(_thread, "hides_progress", False)
    is_hidden = is_hidden or description is None
    # tqdm's own default lets TQDM_DISABLE decide.
    options: dict[str, Any] = {"disable": True} if is_hidden or not _is_watched(sys.stderr) else {}
    return tqdm(
        desc=description, total=total, unit=unit, delay=2.0, leave=False, mininterval=0.5, **options
    )


def with_progress(items: Sequence[Item], description: str, unit: str) -> Iterator[Item]:
    """Yield each item in turn, with a `progress_bar`."""
    with progress_bar(description, len(items), unit) as bar:
        for item in items:
            checkpoint()
            yield item
            bar.update()


def _is_watched(stream: Any) -> bool:
    """Whether a stream leads to a terminal or a notebook, rather than a log or a pipe."""
    packages = {kind.__module__.partition(".")[0] for kind in type(stream).__mro__}
    return bool(packages & _NOTEBOOK_PACKAGES) or (hasattr(stream, "isatty") and stream.isatty())


@contextmanager
def hidden_progress() -> Iterator[None]:
    """Show no bars from this thread, whose work has a bar elsewhere."""
    before, _thread.hides_progress = getattr(_thread, "hides_progress", False), True
    try:
        yield
    finally:
        _thread.hides_progress = before
