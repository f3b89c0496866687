"""Running jobs on local processes."""

import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import BrokenExecutor

import joblib

from spikeising._compute import thread_count
from spikeising.batch.job import failure
from spikeising.batch.lifeline import start_worker
from spikeising.batch.summary import Row

Tasks = Mapping[int, Callable[[], Row]]

DIED = "Its worker died, most likely for lack of memory."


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
                yield number, failure(DIED)


def _on_processes(tasks: Tasks, n_workers: int) -> Iterator[tuple[int, Row]]:
    # Asked for one worker, joblib would use this process, and a crash would end the batch.
    n_threads = min(thread_count(), max(1, joblib.cpu_count() // n_workers))
    processes = joblib.parallel_config(
        "loky", inner_max_num_threads=n_threads, initializer=start_worker, initargs=(os.getpid(),)
    )
    with processes, warnings.catch_warnings():
        # Between two jobs, joblib replaces a worker that has grown by 300 MB, as one does by
        # compiling or after a larger recording. No job is lost, so its warning asks nothing.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs", UserWarning)
        parallel = joblib.Parallel(max(n_workers, 2), return_as="generator_unordered", batch_size=1)
        calls = [joblib.delayed(_numbered)(*each) for each in tasks.items()]
        for group in [calls] if n_workers > 1 else [[call] for call in calls]:
            yield from parallel(group)


def _numbered(number: int, task: Callable[[], Row]) -> tuple[int, Row]:
    return number, task()
