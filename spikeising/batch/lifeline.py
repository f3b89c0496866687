"""Ending a worker with its parent. Idle workers import this too, so it stays light."""

import os
import time
from threading import Thread

import psutil

_POLL_SECONDS = 0.2


def end_with_parent(parent_id: int) -> None:
    """Watch from a thread, since a parent that is killed outright tells nobody."""

    def watch() -> None:
        while (parent := psutil.Process().parent()) and parent.pid == parent_id:
            time.sleep(_POLL_SECONDS)
        os._exit(1)

    Thread(target=watch, daemon=True).start()
