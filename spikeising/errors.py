"""The package's error and warning, and help with wording them."""

import shlex
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType
from typing import Literal, TypeVar

Interface = Literal["python", "command line"]
Wording = TypeVar("Wording")

_interface: ContextVar[Interface] = ContextVar("interface", default="python")
_collectors: ContextVar[tuple[list[str], ...]] = ContextVar("collectors", default=())
_is_silenced = ContextVar("is_silenced", default=False)


class InputError(ValueError):
    """Input that cannot be analysed. The message names the cause and the remedy."""


class SpikeisingWarning(UserWarning):
    """Something about the data or a fit that the user should know."""


def warn(message: str) -> None:
    """Warn at the user's line of code, however deep in the package the cause was found."""
    if _is_silenced.get():
        return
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


@contextmanager
def silenced_warnings() -> Iterator[None]:
    """Have `warn` say nothing meanwhile. Unlike Python's filters, this is safe in threads."""
    token = _is_silenced.set(True)
    try:
        yield
    finally:
        _is_silenced.reset(token)


def option(name: str, value: object = ...) -> str:
    """An option, with or without a value, as the user would type it in the interface in use.

    Call it when the message is made, not at import.

    Examples
    --------
    >>> option("time_unit", "ms"), option("epochs")
    ("time_unit='ms'", 'epochs=')
    >>> with using_interface("command line"):
    ...     option("time_unit", "ms"), option("epochs"), option("mask_electrodes", False)
    ('--time-unit ms', '--epochs', '--no-mask-electrodes')
    """
    if current_interface() == "python":
        return f"{name}=" if value is ... else f"{name}={value!r}"
    flag = name.replace("_", "-")
    if value is ... or value is True:
        return f"--{flag}"
    if value is False:
        return f"--no-{flag}"
    return f"--{flag} {shlex.quote(str(value))}"


def by_interface(*, python: Wording, command_line: Wording) -> Wording:
    """Choose between wordings that differ in more than the spelling of an `option`."""
    return python if current_interface() == "python" else command_line


def current_interface() -> Interface:
    """The interface that messages are worded for. Other threads and processes must be told it."""
    return _interface.get()


@contextmanager
def using_interface(interface: Interface) -> Iterator[None]:
    """Word the messages that are made meanwhile for this interface."""
    token = _interface.set(interface)
    try:
        yield
    finally:
        _interface.reset(token)


def listing(items: Iterable[object], limit: int = 8, quote: bool = True) -> str:
    """The first few items, for a message."""
    quoted = [repr(item) if quote else str(item) for item in items]
    rest = f" and {len(quoted) - limit} more" if len(quoted) > limit else ""
    return ", ".join(quoted[:limit]) + rest if quoted else "none"
