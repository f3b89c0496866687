"""Running jobs on a dask cluster, one on each worker at a time.

Left to itself, dask gives a worker several tasks. They then wait there while other workers idle,
and all take the blame when one of them kills it.
"""

import time
import uuid
from asyncio import CancelledError
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

from spikeising.batch.job import failure
from spikeising.batch.summary import Row
from spikeising.batch.workers import DIED, Tasks
from spikeising.errors import InputError
from spikeising.io.files import optional_package

# A worker also goes when its wall time ends, which is not the recording's fault.
_MOST_DEATHS = 3
_POLL_SECONDS = 0.1
_FETCH_SECONDS = 60


def run_on_cluster(tasks: Tasks, scheduler: Any) -> Iterator[tuple[int, Row]]:
    """As `run_locally`, given a dask client, or a cluster or address to connect to."""
    distributed = optional_package("distributed", "cluster")
    try:
        is_client = isinstance(scheduler, distributed.Client)
        connection = (
            nullcontext(scheduler)
            if is_client
            else distributed.Client(scheduler, set_as_default=False)
        )
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"Could not reach the dask scheduler {scheduler!r} ({error}).") from None
    with connection as client:
        yield from _dispatch(tasks, client)


def _dispatch(tasks: Tasks, client: Any) -> Iterator[tuple[int, Row]]:
    def submit(function: Any, worker: str) -> Any:
        return client.submit(function, key=f"recording-{uuid.uuid4().hex}", workers=[worker])

    # Each waiting task has a stand-in that no worker may run, so that an adaptive cluster grows.
    # Dask cancels a task once its future is dropped.
    waiting = deque((number, submit(int, "nobody")) for number in tasks)
    running: dict[str, tuple[int, Any]] = {}
    deaths: Counter[int] = Counter()
    try:
        while waiting or running:
            workers = _workers(client)
            for worker, (number, future) in list(running.items()):
                if worker in workers and not future.done():
                    continue
                del running[worker]
                row = _row(future) if future.done() else None
                future.cancel()
                if row is not None:
                    yield number, row
                    continue
                deaths[number] += 1
                if deaths[number] < _MOST_DEATHS:
                    waiting.append((number, submit(int, "nobody")))
                else:
                    yield number, failure(DIED)
            for worker in workers:
                if waiting and worker not in running:
                    number = waiting.popleft()[0]
                    running[worker] = number, submit(tasks[number], worker)
            time.sleep(_POLL_SECONDS)
    finally:
        waiting.clear()
        running.clear()


def _workers(client: Any) -> list[str]:
    try:
        return list(client.nthreads())
    except (OSError, RuntimeError, AttributeError) as error:  # the last, once the client has closed
        raise InputError(
            f"Lost the dask scheduler ({error}). Run the batch again: it reuses what was finished."
        ) from None


def _row(future: Any) -> Row | None:
    """A finished task's row, or None if it went with its worker."""
    try:
        return dict(future.result(_FETCH_SECONDS))
    except (TimeoutError, optional_package("distributed", "cluster").KilledWorker):
        return None
    except (Exception, CancelledError) as error:  # such as a worker without the package
        return failure(error)
