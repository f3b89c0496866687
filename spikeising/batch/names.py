"""Short names for the cells of a manifest whose paths would show folders above the study."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath

from spikeising.io.files import recording_name

# A root, a drive, a URL, a home folder or a shell variable; or a step up, anywhere in the path.
_LEAVES_STUDY = re.compile(
    r"([/\\]+\S|[a-z]:[/\\]|[a-z]+://|(~[\w.-]*|\$[{a-z][\w}]*|%\w+%)[/\\])|(.*[/\\])?\.\.([/\\]|$)",
    re.IGNORECASE,
)


def full_path(cell: str, base: Path) -> Path:
    """Return the path that a cell means, if relative paths start at `base`."""
    return base / os.path.expanduser(cell)  # noqa: PTH111 (pathlib's raises on an unknown user)


def shareable_names(cells: Sequence[str], base: Path, animals: Sequence[str] = ()) -> list[str]:
    """Return the cells, with each path that leads out of the folder `base` cut to its end.

    Different paths keep different names. Those that end alike are told apart by their `animals`,
    or else by the fewest folders that do so, or else by a number.

    Examples
    --------
    >>> shareable_names(["rat1/day1", "/nas/ann/day2", "/nas/a/day3", "/nas/b/day3"], Path("/x"))
    ['rat1/day1', 'day2', 'a/day3', 'b/day3']
    """
    animal_of = dict(zip(cells, animals, strict=False))
    alike = defaultdict(list)
    for cell in dict.fromkeys(cells):
        alike[_own_parts(cell, base)[-1].casefold()].append(cell)
    names: dict[str, str] = {}
    for group in alike.values():
        paths = [_normalised(full_path(cell, base)) for cell in group]
        for choice in _choices(group, base, [animal_of.get(cell, "") for cell in group]):
            chosen = {
                cell: name if _LEAVES_STUDY.match(cell) else cell
                for cell, name in zip(group, choice, strict=True)
            }
            folded = [name.casefold() for name in chosen.values()]
            if len({*zip(folded, paths, strict=True)}) == len({*folded}):  # one path to each name
                break
        names |= chosen
    return [names[cell] for cell in cells]


def _choices(group: list[str], base: Path, animals: list[str]) -> Iterator[list[str]]:
    """Yield names for paths that end alike, starting with those that show the fewest folders."""
    parts = [_own_parts(cell, base) for cell in group]
    fewest = len(Path(recording_name(Path("/", *parts[0]))).parts)
    shortest = ["/".join(each[-fewest:]) for each in parts]
    yield shortest
    if len({*animals}) > 1:
        yield [f"{animal}/{name}" for animal, name in zip(animals, shortest, strict=True)]
    for n in range(fewest + 1, max(map(len, parts)) + 1):
        yield ["/".join(each[-n:]) for each in parts]
    yield [f"{name} ({number})" for number, name in enumerate(shortest, 1)]


def _own_parts(cell: str, base: Path) -> tuple[str, ...]:
    """Return the path's last part, after the folders that lead neither to `base` nor home."""
    path = _normalised(full_path(cell, base))
    study, home = _normalised(base), _normalised(full_path("~", base))
    n_shared = max(len(os.path.commonprefix([path, folder])) for folder in (study, home))  # noqa: RUF071
    # A folder above the study has no part that may be shown.
    return path[n_shared:] or (path[-1:] if path == study else ("recording",))


def _normalised(path: Path) -> tuple[str, ...]:
    """Return the parts of a path. A manifest from Windows may be run on any system."""
    return PureWindowsPath(os.path.normpath(str(path).replace("\\", "/"))).parts
