"""What must hold whatever the format."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import spikeising as si
from tests import recordings
from tests.io.writers import RATE, WRITERS

BIN_SAMPLES, N_BINS = 500, 4000


@pytest.fixture(scope="module")
def trains():
    """Even sample numbers, which MClust's clock can hold. A tenth lie on the edge of a bin."""
    rng = np.random.default_rng(0)

    def train():
        anywhere = 2 * rng.integers(BIN_SAMPLES * N_BINS // 2, size=450)
        return np.union1d(anywhere, BIN_SAMPLES * rng.integers(N_BINS, size=50))

    return [train() for _ in range(12)]


def snapshot(folder):
    return {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in folder.iterdir()}


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_every_format_gives_the_same_states_and_is_left_untouched(write, trains, tmp_path):
    path = write(tmp_path, trains)
    before = snapshot(tmp_path)
    recording = si.read(path, epochs={"all": (0, N_BINS * BIN_SAMPLES / RATE)})
    expected = np.zeros((N_BINS, len(trains)), int)
    for unit, train in enumerate(trains):
        expected[train // BIN_SAMPLES, unit] = 1
    states = si.binarize(recording, BIN_SAMPLES / RATE, "all")
    np.testing.assert_array_equal(states.to_array(), expected)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("name", [name for name in WRITERS if name not in ("text", "mclust")])
@pytest.mark.parametrize("share", [0.001, 0.5, 0.9])
def test_a_file_that_is_cut_short_is_named(name, share, trains, tmp_path):
    path = WRITERS[name](tmp_path, trains)
    largest = max(tmp_path.iterdir(), key=lambda file: file.stat().st_size)
    content = largest.read_bytes()
    largest.write_bytes(content[: int(share * len(content)) // 16 * 16])
    with pytest.raises(si.InputError, match="cut short") as error:
        si.read(path)
    assert largest.name in str(error.value)


class Trap:
    def __init__(self, marker):
        self.marker = marker

    def __reduce__(self):
        return Path.touch, (self.marker,)


def test_nothing_is_unpickled_or_run(trains, tmp_path):
    marker = tmp_path / "ran"
    trap = np.array([[Trap(marker)]], object)
    (tmp_path / "a.pkl").write_bytes(pickle.dumps(trap))
    np.savez(tmp_path / "a.npz", x=trap)
    with pytest.raises(si.InputError, match="is a pickle"):
        si.read(tmp_path / "a.pkl")
    with pytest.raises(si.InputError, match="not a NumPy archive of numbers"):
        si.read_states(tmp_path / "a.npz", axes="bins,units")

    WRITERS["phy"](tmp_path, trains)
    (tmp_path / "params.py").write_text(f"open({str(marker)!r}, 'w')\nsample_rate = {RATE}\n")
    assert si.read(tmp_path).n_units == len(trains)
    np.save(tmp_path / "spike_clusters.npy", trap)
    with pytest.raises(si.InputError, match="not a NumPy array of numbers"):
        si.read(tmp_path)
    assert not marker.exists()


def test_a_folder_of_two_sortings_needs_a_choice(trains, tmp_path):
    WRITERS["phy"](tmp_path, trains)
    WRITERS["matlab 5"](tmp_path, trains[:2])
    assert si.read(tmp_path).n_units == len(trains)
    WRITERS["klusters"](tmp_path, trains[:4])
    with pytest.raises(si.InputError, match="could be 'phy', 'klusters'"):
        si.read(tmp_path)
    assert [si.read(tmp_path, format=name).n_units for name in ("Klusters", "matlab")] == [4, 2]
    WRITERS["mclust"](tmp_path, trains[:3])
    assert si.read(tmp_path).n_units == 3


@pytest.mark.filterwarnings("ignore:.*spike times are repeats")
@pytest.mark.parametrize(
    ("path", "quality", "n_units", "n_spikes", "by_epoch"),
    [
        ("ca1-R050", None, 92, 192_695, {"pre": 60_323, "task": 102_741, "post": 29_631}),
        ("ca1-R050", "all", 128, 319_267, {}),
        ("ca1-R042", None, 67, None, {}),
        ("ca1-R042", "all", 107, 213_587, {"pre": 58_939, "task": 98_101, "post": 56_547}),
        ("ca1-R042/Spikes.mat", "questionable", 40, None, {}),
        ("pfc-200206", None, 21, 197_495, {"pre": 11_351, "task": 76_342, "post": 14_756}),
        ("klusters-A2929", None, 15, 98_794, {"1": 46_580, "2": 52_214}),
        ("kilosort4", None, 253, None, {}),
        ("kilosort4", "all", 403, 290_360, {}),
        ("nwb", None, 3, 21_354, {"wake": 21_354}),
        ("nex", None, 71, 63_393, {}),
        ("cellexplorer/YMV18_180208.cell_metrics.cellinfo.mat", None, 1, 150_907, {}),
        ("cellexplorer/d533101.cell_metrics.cellinfo.mat", None, 1, 849, {}),
    ],
)
def test_real_recordings_have_their_known_counts(
    path, quality, n_units, n_spikes, by_epoch, tmp_path
):
    recording = si.read(recordings.folder(path), quality=quality)
    assert recording.n_units == n_units
    assert n_spikes in (None, recording.n_spikes)
    spikes = np.concatenate(recording.trains)
    assert {name: recording.epochs[name].contains(spikes).sum() for name in by_epoch} == by_epoch
    si.save(recording, tmp_path / "copy.nc")
    assert si.load(tmp_path / "copy.nc").units.equals(recording.units)


def test_real_retinas_have_their_known_counts():
    binned, forty = recordings.retina160(), recordings.retina40()
    assert (binned.n_bins, binned.n_units, binned.matrix.nnz) == (283_041, 160, 1_622_436)
    assert (forty.n_bins, forty.n_units) == (159_000, 40)
    assert si.datasets.load("retina-40").n_spikes == 172_521
