"""Which files may be replaced: those that the package wrote, and nobody has changed since.

Results and reports prove that by their seal. Tables and images have no room for one, so their
folder keeps a hidden list of checksums. A result or a report is replaced only by one of its kind.
"""

import hashlib
import io
from collections.abc import Iterable, Mapping
from pathlib import Path

from spikeising._atomic import write_whole
from spikeising._kinds import kind_of
from spikeising._seal import seal_of
from spikeising.errors import InputError, listing

_LIST = ".spikeising-files"
_FIGURE_LISTS = ".spikeising-figures"


def is_replaceable(path: Path, list_name: str | None = _LIST) -> bool:
    """Whether writing here loses nobody's work.

    `list_name` names the list of checksums, within the file's folder, that may vouch for it.
    """
    if not path.is_file():
        return not path.exists()
    if path.stat().st_size == 0 or seal_of(path) == "intact":
        return True
    entries = _listed(path.parent / list_name) if list_name else []
    listed = {digest for digest, name in entries if name == path.name}
    return bool(listed) and checksum(path) in listed


def require_replaceable(paths: Iterable[Path], list_name: str | None = _LIST) -> None:
    """Refuse to write over what is not the package's own."""
    foreign = [path for path in paths if not is_replaceable(path, list_name)]
    if folders := [path for path in foreign if path.is_dir()]:
        raise InputError(f"{folders[0]} is a folder. Move it, or name another file to write.")
    if foreign:
        raise InputError(
            f"Will not replace {listing(foreign, quote=False)}: not written by spikeising for "
            "this purpose, or changed since. Move or delete what is there, or write somewhere else."
        )


def require_same_kinds(kinds: Mapping[Path, str | None]) -> None:
    """Refuse to write each kind over another. The paths must have passed `require_replaceable`."""
    for path in filter(Path.is_file, kinds):
        with path.open("rb") as file:
            found = kind_of(file)
        if found not in (None, kinds[path]):
            raise InputError(
                f"Will not replace {path}: it is of the kind {found!r}, and the new file is of "
                f"the kind {kinds[path] or 'table or picture'!r}. Move or delete what is there, "
                "or write somewhere else."
            )


def write_sealed(path: Path, content: bytes) -> None:
    """Write one file that carries its own seal. It never replaces a table or a picture."""
    require_replaceable([path], list_name=None)
    require_same_kinds({path: kind_of(io.BytesIO(content))})
    write_whole({path: content})


def write_listed(folder: Path, contents: Mapping[str, bytes], list_name: str = _LIST) -> None:
    """Write files together, and list them as the package's own."""
    paths = {folder / name: content for name, content in contents.items()}
    require_replaceable([path for path in paths if not _holds(path, paths[path])], list_name)
    require_same_kinds({path: kind_of(io.BytesIO(content)) for path, content in paths.items()})
    # The list is replaced first, and covers the old files too, in case the process is killed.
    entries = [entry for entry in _listed(folder / list_name) if entry[1] not in contents]
    entries += [(checksum(path), path.name) for path in paths if path.exists()]
    entries += [(hashlib.sha256(content).hexdigest(), name) for name, content in contents.items()]
    lines = "".join(f"{digest}  {name}\n" for digest, name in dict.fromkeys(entries))
    write_whole({folder / list_name: lines.encode(), **paths})


def write_figure(path: Path, content: bytes) -> None:
    """Write a picture, or the table of its numbers, in place of nothing but an earlier figure.

    Each figure has a list of its own. So figures and the results of commands never vouch for each
    other, and several processes can save figures in one folder at once.
    """
    write_listed(path.parent, {path.name: content}, f"{_FIGURE_LISTS}/{path.name}.sha256")


def _holds(path: Path, content: bytes) -> bool:
    """Whether a file already has this content, so that writing it again loses nothing."""
    return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content


def checksum(path: Path) -> str:
    """A file's SHA-256."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _listed(list_path: Path) -> list[tuple[str, str]]:
    if not list_path.is_file():
        return []
    lines = list_path.read_text(encoding="utf-8", errors="replace").splitlines()
    return [line.partition("  ")[::2] for line in lines]
