"""Keeping the user's folders out of the messages that results and pages repeat."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path

_SEPARATORS = r"[/\\]++"
_WORD_START = r"""(?<![^\s'"(\[{=,])"""
# What stands before a path's first separator: nothing, a drive, a home folder or a step up.
_ROOTS = ("", "[A-Za-z]:", r"~[\w.-]*", r"\.\.")


def without_folders(message: str, *given: object) -> str:
    """Return the message, with each path in it cut to its last part.

    A message does not mark where a path ends. `given` holds the paths that the message may be
    about, alone or in lists and mappings. They tell which folders have spaces in their names, and
    how a relative path starts.

    Examples
    --------
    >>> without_folders("/nas/Ann B/position.csv is in cm/s.", "/nas/Ann B/spikes.csv")
    'position.csv is in cm/s.'
    """
    roots, folders = [*_ROOTS], set()
    for path in [*_paths_in(given), "~"]:
        parts = re.split(_SEPARATORS, path)
        roots += map(re.escape, parts[:-1][:1])
        expanded = os.path.expanduser(path)  # noqa: PTH111 (pathlib's raises on an unknown user)
        for spelling in (path, Path(expanded).absolute(), os.path.realpath(expanded)):
            folders.update(re.split(_SEPARATORS, str(spelling)))
    # In advice, a path may be quoted for Python or for the shell.
    names = {
        spelling
        for name in filter(None, folders)
        for spelling in (name, repr(f'"{name}')[2:-1], shlex.quote(f" {name}")[2:-1])
    }
    root = "|".join(sorted(roots, key=len, reverse=True))
    folder = "|".join([*map(re.escape, sorted(names, key=len, reverse=True)), r"[^\s/\\]+"])
    leading = rf"{_WORD_START}(?:{root}){_SEPARATORS}(?:(?:{folder}){_SEPARATORS})*(?=[^\s'\"])"
    return re.sub(leading, "", message)


def _paths_in(given: object) -> Iterator[str]:
    if isinstance(given, str | os.PathLike):
        yield from str(given).split(" & ")  # as a manifest joins several files
        yield str(given)
    elif isinstance(given, Mapping | list | tuple):
        for each in given.values() if isinstance(given, Mapping) else given:
            yield from _paths_in(each)
