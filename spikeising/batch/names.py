"""Short names for the cells of a manifest whose paths would show folders above the study."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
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


def listed_paths(cell: str, base: Path) -> list[str]:
    """Return the paths that a cell joins by " & ", unless that sign is part of a folder's name."""
    parts = [part.strip() for part in cell.split(" & ")]
    # Unlike pathlib's, this test does not raise on a name that is too long.
    exists = [os.path.exists(full_path(each, base)) for each in (cell, *parts)]  # noqa: PTH110
    is_list = not exists[0] and (any(exists) or any(map(_LEAVES_STUDY.match, parts[1:])))
    return parts if is_list else [cell]


def shareable_names(cells: Sequence[str], base: Path, animals: Sequence[str] = ()) -> list[str]:
    """Return the cells, with each path that leads out of the folder `base` cut to its end.

    Different paths keep different names. Those that end alike are told apart by their `animals`,
    or else by the fewest folders that do so, or else by a number.

    Examples
    --------
    >>> shareable_names(["rat1/day1", "/nas/ann/day2", "/nas/a/day3", "/nas/b/day3"], Path("/x"))
    ['rat1/day1', 'day2', 'a/day3', 'b/day3']
    """
    paths_in = {cell: listed_paths(cell, base) for cell in cells}
    pairs = zip(cells, animals, strict=False)
    animal_of = {path: animal for cell, animal in pairs for path in paths_in[cell]}
    alike = defaultdict(list)
    for cell in dict.fromkeys(chain(*paths_in.values())):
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
    return [" & ".join(names[path] for path in paths_in[cell]) for cell in cells]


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
