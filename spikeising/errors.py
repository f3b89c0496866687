"""The package's error and warning, and help with wording them."""

import sys
import warnings
from collections.abc import Iterable
from types import FrameType


class InputError(ValueError):
    """Input that cannot be analysed. The message names the cause and the remedy."""


class SpikeisingWarning(UserWarning):
    """Something about the data or a fit that the user should know."""


def warn(message: str) -> None:
    """Warn at the user's line of code, however deep in the package the cause was found."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "spikeising":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, SpikeisingWarning, stacklevel=level)


def listing(items: Iterable[object], limit: int = 8, quote: bool = True) -> str:
    """The first few items, for a message."""
    quoted = [repr(item) if quote else str(item) for item in items]
    rest = f" and {len(quoted) - limit} more" if len(quoted) > limit else ""
    return ", ".join(quoted[:limit]) + rest if quoted else "none"
