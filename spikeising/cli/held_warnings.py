"""Warnings that wait until it is known whether a result already says the same."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from spikeising.errors import SpikeisingWarning


@contextmanager
def held_warnings() -> Iterator[set[str]]:
    """Show each warning once, at the end, unless its message was added to the yielded set."""
    dealt_with: set[str] = set()
    try:
        with warnings.catch_warnings(
            record=True, action="always", category=SpikeisingWarning
        ) as caught:
            yield dealt_with
    finally:
        for message, each in {str(each.message): each for each in caught}.items():
            if message not in dealt_with:
                warnings.warn_explicit(message, each.category, each.filename, each.lineno)
