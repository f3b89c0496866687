"""The package's error and warning, and help with wording them."""

import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType

_collectors: ContextVar[tuple[list[str], ...]] = ContextVar("collectors", default=())


class InputError(ValueError):
    """Input that cannot be analysed. The message names the cause and the remedy."""


class SpikeisingWarning(UserWarning):
    """Something about the data or a fit that the user should know."""


def warn(message: str) -> None:
    """Warn at the user's line of code, however deep in the package the cause was found."""
    for messages in _collectors.get():
        if message not in messages:
            messages.append(message)
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "spikeising":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, SpikeisingWarning, stacklevel=level)


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Also keep what `warn` says, for a result to carry, whatever the warning filters are."""
    messages: list[str] = []
    token = _collectors.set((*_collectors.get(), messages))
    try:
        yield messages
    finally:
        _collectors.reset(token)


def listing(items: Iterable[object], limit: int = 8, quote: bool = True) -> str:
    """The first few items, for a message."""
    quoted = [repr(item) if quote else str(item) for item in items]
    rest = f" and {len(quoted) - limit} more" if len(quoted) > limit else ""
    return ", ".join(quoted[:limit]) + rest if quoted else "none"
