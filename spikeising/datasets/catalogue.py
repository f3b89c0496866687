"""The data sets: where their files are, whom to credit, and how to read them."""

import os
import sys
import warnings
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType

import numpy as np

from spikeising._compute import progress_bar
from spikeising.errors import InputError, listing
from spikeising.io.formats.matlab.intervals import matlab_intervals
from spikeising.io.mat_file import load_variables
from spikeising.io.position_files import read_position
from spikeising.io.reading import read
from spikeising.spikes.recording import Recording

with warnings.catch_warnings():
    warnings.filterwarnings(
        "ignore", "IProgress not found"
    )  # of a notebook widget that is not used
    import pooch

# As sha256sum prints them, for each "data set/file".
_CHECKSUMS = Path(__file__).with_name("SHA256SUMS")
_GITHUB = "https://raw.githubusercontent.com"
# The folder that publishes each data set, or one file of it, pinned to a commit.
_ADDRESSES = {
    "ca1-R050": f"{_GITHUB}/vandermeerlab/vandermeerlab/fb88b01d6c521b31db940dbae88d77613cc46ae3"
    "/code-matlab/tests/io/testdata/R050-2014-04-02",
    "ca1-R042": f"{_GITHUB}/vandermeerlab/hc_hyperalign/b55a923deeab6377104ddb7ee4361b2fde8260db"
    "/Data/R042-2013-08-18",
    "ca1-R042/ExpKeys.mat": f"{_GITHUB}/vandermeerlab/hc_hyperalign"
    "/60e24ee04b6dc41af718aa25918437093d4a26fc/Data/R042-2013-08-18",
    "ca1-R042/metadata.mat": f"{_GITHUB}/vandermeerlab/hc_hyperalign"
    "/60e24ee04b6dc41af718aa25918437093d4a26fc/Data/R042-2013-08-18",
    "ca1-R042/pos.mat": f"{_GITHUB}/vandermeerlab/hc_hyperalign"
    "/f73b3353256f04a80ab6af5c14f84cf706ec7c26/Data/R042-2013-08-18",
    "wmaze": f"{_GITHUB}/nelpy/example-data/099548c0608ffaa92933c66346c0d96f05a18622/w-maze",
    "retina-40": f"{_GITHUB}/StatPhys2DataDrivenModel/DDM_Book_Tutorials"
    "/0204b1e8f5a6f4f9c4c69e3a1868ee674ff7c6bf/Tutorial2/Data",
}

_R042_EPOCHS = {
    "trials": "trial_iv",
    "left trials": "trial_iv_L",
    "right trials": "trial_iv_R",
    "waits": "rest_iv",
    "marked ripples": "SWRtimes",
}

Quality = str | Collection[str] | None


@dataclass(frozen=True)
class Dataset:
    """A Dataset describes a public recording. Print it to see whom to credit, and its terms."""

    description: str
    credit: str
    terms: str
    read: Callable[[Path, Quality], Recording] = field(repr=False)

    def __str__(self) -> str:
        return f"{self.description}\nCredit: {self.credit}\nTerms: {self.terms}"


def _read_r050(folder: Path, quality: Quality) -> Recording:
    # From the laboratory's session keys.
    epochs = {
        "pre": (4371.442104, 5872.369604),
        "task": (5879.163104, 8056.698604),
        "post": (8062.073104, 8976.760604),
    }
    return read(folder, format="mclust", epochs=epochs, quality=quality)


def _read_r042(folder: Path, quality: Quality) -> Recording:
    keys = load_variables(folder / "ExpKeys.mat")["ExpKeys"]
    epochs = {"pre": keys["prerecord"], "task": keys["task"], "post": keys["postrecord"]}
    marked = matlab_intervals(folder / "metadata.mat")
    epochs |= {name: marked[own] for name, own in _R042_EPOCHS.items()}
    # The file states no unit, but the maze has the size in it that the session keys give in cm.
    position = read_position(folder / "pos.mat", unit="cm")
    return read(folder / "Spikes.mat", epochs=epochs, position=position, quality=quality)


def _read_wmaze(folder: Path, quality: Quality) -> Recording:
    # No epochs are published. These were inferred from the tracking, which stops in the rests.
    epochs = {
        "run1": (100, 1170),
        "rest1": (1200, 2200),
        "run2": (2230, 3410),
        "rest2": (3440, 4360),
    }
    position = folder / "trajectory.videoPositionTracking"
    return read(
        folder / "spikes.mat", epochs=epochs, position=position, time_unit="s", quality=quality
    )


def _read_retina(folder: Path, quality: Quality) -> Recording:
    if quality not in (None, "all"):
        raise InputError("These units have no quality labels. Leave quality= out.")
    # Each cell begins with the marker 4000 and one header value.
    values = np.loadtxt(folder / "dati2-berry.dat")
    cells = np.split(values, np.flatnonzero(values == 4000))[1:]
    trains = [cell[2:] for cell in cells if len(cell) > 2]
    return Recording.from_spike_times(trains, time_unit="s", epochs={"movie": (0, 3180)})


_MOTIVATIONAL_T = 'van der Meer laboratory, "Motivational T" experiment (github.com/vandermeerlab)'

DATASETS: Mapping[str, Dataset] = MappingProxyType(
    {
        "ca1-R050": Dataset(
            "Rat CA1: 92 good and 36 questionable units in rest, a T-maze and rest again.",
            _MOTIVATIONAL_T,
            "MIT licence",
            _read_r050,
        ),
        "ca1-R042": Dataset(
            "Rat CA1: 67 good and 40 questionable units in rest, a T-maze and rest again; with "
            "position, trials, the waits between them, and a sample of 50 marked ripples.",
            _MOTIVATIONAL_T,
            "MIT licence",
            _read_r042,
        ),
        "wmaze": Dataset(
            "Rat hippocampus: 25 units in two runs on a W-maze, each followed by a rest; with "
            "position in pixels.",
            "Kemere laboratory (github.com/nelpy/example-data)",
            "MIT licence",
            _read_wmaze,
        ),
        "retina-40": Dataset(
            "Salamander retina: 40 cells for 3,180 s.",
            "Schneidman, Berry, Segev and Bialek 2006, Nature 440:1007; from the tutorials of "
            "Cocco, Monasson and Zamponi's book",
            "non-commercial use only",
            _read_retina,
        ),
    }
)


def load(name: str, *, quality: Quality = None) -> Recording:
    """Return a public data set as a `Recording` with its epochs, downloading it if necessary.

    Parameters
    ----------
    name : {"ca1-R050", "ca1-R042", "wmaze", "retina-40"}
        ``print(si.datasets.DATASETS[name])`` shows whom to credit, and the terms of use.
    quality : str or list of str, optional
        As for `spikeising.read`. ``"all"`` adds the questionable units.
    """
    folder = fetch(name)
    return DATASETS[name].read(folder, quality).with_name(name)


def fetch(name: str) -> Path:
    """Return the folder that holds a data set's files, after verifying their checksums.

    Missing files are downloaded, and the data set's credit and terms of use are shown first.
    """
    if name not in DATASETS:
        raise InputError(f"Unknown data set {name!r}. Use one of {listing(DATASETS)}.")
    files = _published_files(name)

    root = os.environ.get("SPIKEISING_DATA")
    if root and (folder := Path(root).expanduser() / name).is_dir():
        if wrong := [row["file"] for row in files if not _is_intact(folder, row)]:
            raise InputError(
                f"In {folder}, {listing(wrong, 3)} is missing or not the published file. Restore "
                "it, or unset SPIKEISING_DATA to download a fresh copy."
            )
        return folder

    folder = Path(pooch.os_cache("spikeising")) / name
    if missing := [row for row in files if not _is_intact(folder, row)]:
        print(f"Downloading {name} to {folder}\n{DATASETS[name]}", file=sys.stderr)
        with progress_bar("Downloading", len(missing), "file") as bar:
            for row in missing:
                _download(folder, row)
                bar.update()
    return folder


def _published_files(name: str) -> list[dict[str, str]]:
    files = []
    for line in _CHECKSUMS.read_text(encoding="utf-8").splitlines():
        checksum, path = line.split()
        dataset, _, file = path.partition("/")
        if dataset == name:
            address = _ADDRESSES.get(path, _ADDRESSES[name])
            files.append({"file": file, "sha256": checksum, "url": f"{address}/{file}"})
    return files


def _is_intact(folder: Path, row: Mapping[str, str]) -> bool:
    file = folder / row["file"]
    return file.is_file() and pooch.file_hash(str(file)) == row["sha256"]


def _download(folder: Path, row: Mapping[str, str]) -> None:
    # pooch would log a line for each of over a hundred files.
    logger = pooch.get_logger()
    level = logger.level
    logger.setLevel("WARNING")
    try:
        pooch.retrieve(row["url"], row["sha256"], row["file"], folder)
    except ValueError:
        raise InputError(
            f"What came from {row['url']} does not match its SHA-256, and was discarded."
        ) from None
    except OSError as error:
        raise InputError(
            f"Could not download {row['url']} to {folder} ({error}). Check the connection and the "
            "room on that disk, or set SPIKEISING_DATA to a folder that holds a copy."
        ) from error
    finally:
        logger.setLevel(level)
