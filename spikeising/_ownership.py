"""Which files may be replaced: those that the package wrote, and nobody has changed since.

Results and reports prove that by their seal. Tables and images have no room for one, so their
folder keeps a hidden list of checksums. A result or a report is replaced only by one of its kind.
"""

import hashlib
import io
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import h5py

from spikeising._atomic import write_whole
from spikeising._kinds import kind_of
from spikeising._seal import seal_of
from spikeising.errors import InputError, listing

FIRST_SEALED_FORMAT = 3
_LIST = ".spikeising-files"
_FIGURE_LISTS = ".spikeising-figures"
# Later reports name their generator after the first <meta>, so they never match.
_UNSEALED_REPORT = (
    b'<!doctype html><html lang="en"><head><meta charset="utf-8">'
    b'<meta name="viewport" content="width=device-width, initial-scale=1">'
    b'<meta http-equiv="Content-Security-Policy" content="default-src \'none\'; img-src data:; '
    b"style-src 'unsafe-inline'\"><title>Replay analysis: "
)

Recogniser = Callable[[Path], bool]


def predates_seals(path: Path) -> bool:
    """Whether a file is a result or a report of release 0.2.0 or earlier."""
    with path.open("rb") as file:
        if file.read(1000).translate(None, b"\r\n").startswith(_UNSEALED_REPORT):
            return True
    try:
        with path.open("rb") as unlocked, h5py.File(unlocked, "r") as file:
            return bool(file.attrs["spikeising_format"] < FIRST_SEALED_FORMAT)
    except (OSError, KeyError, TypeError, ValueError, RuntimeError):
        return False


def is_replaceable(
    path: Path, recognises: Recogniser = predates_seals, list_name: str | None = _LIST
) -> bool:
    """Whether writing here loses nobody's work. `recognises` judges a file with no checksum.

    `list_name` names the list of checksums, within the file's folder, that may vouch for it.
    """
    if not path.is_file():
        return not path.exists()
    if path.stat().st_size == 0 or seal_of(path) == "intact":
        return True
    entries = _listed(path.parent / list_name) if list_name else []
    listed = {digest for digest, name in entries if name == path.name}
    return checksum(path) in listed if listed else recognises(path)


def require_replaceable(
    paths: Iterable[Path], recognises: Recogniser = predates_seals, list_name: str | None = _LIST
) -> None:
    """Refuse to write over what is not the package's own."""
    foreign = [path for path in paths if not is_replaceable(path, recognises, list_name)]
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


def write_listed(
    folder: Path, contents: Mapping[str, bytes], recognises: Recogniser, list_name: str = _LIST
) -> None:
    """Write files together, and list them as the package's own."""
    paths = {folder / name: content for name, content in contents.items()}
    require_replaceable(paths, recognises, list_name)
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

    def recognises(path: Path) -> bool:
        earlier = path.read_bytes()
        # Release 0.8.0 listed a figure's numbers among the results.
        is_earlier_table = earlier.startswith(b"panel,") and is_replaceable(path)
        return earlier == content or is_earlier_table

    list_name = f"{_FIGURE_LISTS}/{path.name}.sha256"
    write_listed(path.parent, {path.name: content}, recognises, list_name)


def checksum(path: Path) -> str:
    """A file's SHA-256."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _listed(list_path: Path) -> list[tuple[str, str]]:
    if not list_path.is_file():
        return []
    lines = list_path.read_text(encoding="utf-8", errors="replace").splitlines()
    return [line.partition("  ")[::2] for line in lines]
