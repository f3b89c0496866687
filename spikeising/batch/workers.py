"""Running jobs on local processes or on a dask cluster."""

import os
from asyncio import CancelledError
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import BrokenExecutor
from contextlib import nullcontext
from typing import Any

import joblib

from spikeising._compute import thread_count
from spikeising.batch.job import Row, failure
from spikeising.batch.lifeline import end_with_parent
from spikeising.errors import InputError
from spikeising.io.files import optional_package

Tasks = Mapping[int, Callable[[], Row]]

_DIED = "Its worker died, most likely for lack of memory."


def run_locally(tasks: Tasks, n_workers: int) -> Iterator[tuple[int, Row]]:
    """Each task's number and row, as it finishes."""
    pending = dict(tasks)
    try:
        for number, row in _on_processes(tasks, min(n_workers, len(tasks))):
            del pending[number]
            yield number, row
    except BrokenExecutor:
        # The pool cannot say which task killed it, and together they may need too much memory.
        for number, task in pending.items():
            try:
                yield from _on_processes({number: task}, 1)
            except BrokenExecutor:
                yield number, failure(_DIED)


def _on_processes(tasks: Tasks, n_workers: int) -> Iterator[tuple[int, Row]]:
    # Asked for one worker, joblib would use this process, and a crash would end the batch.
    n_threads = min(thread_count(), max(1, joblib.cpu_count() // n_workers))
    with joblib.parallel_config(
        "loky",
        inner_max_num_threads=n_threads,
        initializer=end_with_parent,
        initargs=(os.getpid(),),
    ):
        parallel = joblib.Parallel(max(n_workers, 2), return_as="generator_unordered", batch_size=1)
        calls = [joblib.delayed(_numbered)(*each) for each in tasks.items()]
        for group in [calls] if n_workers > 1 else [[call] for call in calls]:
            yield from parallel(group)


def _numbered(number: int, task: Callable[[], Row]) -> tuple[int, Row]:
    return number, task()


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
        futures = {client.submit(task, pure=False): number for number, task in tasks.items()}
        try:
            for future in distributed.as_completed(futures, loop=client.loop):
                try:
                    row = future.result()
                except distributed.KilledWorker:
                    row = failure(_DIED)
                except (Exception, CancelledError) as error:  # such as a worker without the package
                    row = failure(error)
                yield futures[future], row
        finally:
            client.cancel(list(futures))
