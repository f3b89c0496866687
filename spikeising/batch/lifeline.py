"""Starting a worker that ends with its parent. Idle workers import this too, so it stays light."""

import os
import time
from threading import Thread

import psutil

from spikeising._garbage import collect_garbage_seldom
from spikeising._locks import read_hdf5_without_locks

_POLL_SECONDS = 0.2


def start_worker(parent_id: int) -> None:
    """Prepare a new process, before it imports anything that a job needs."""
    collect_garbage_seldom()
    read_hdf5_without_locks()
    _end_with_parent(parent_id)


def _end_with_parent(parent_id: int) -> None:
    """Watch from a thread, since a parent that is killed outright tells nobody."""

    def watch() -> None:
        while (parent := psutil.Process().parent()) and parent.pid == parent_id:
            time.sleep(_POLL_SECONDS)
        os._exit(1)

    Thread(target=watch, daemon=True).start()
