"""Probes that were sorted into folders of their own, read as one recording."""

import shutil

import numpy as np
import pandas as pd
import pytest

import spikeising as si
from spikeising.batch.job import _read
from spikeising.batch.manifest import read_manifest
from spikeising.io.probes import joined_probes
from spikeising.io.reading_options import read_selection
from spikeising.spikes.sorting.geometry import neighbours
from spikeising.spikes.trains import is_same_recording
from tests.io import writers

RATE = 30_000


def sorted_probe(folder, seed, seconds=300):
    """Kilosort's files for three good clusters and one of multi-unit activity, 20 µm apart."""
    folder.mkdir(parents=True)
    samples = np.sort(np.random.default_rng(seed).integers(0, seconds * RATE, 6000))
    np.save(folder / "spike_times.npy", samples)
    np.save(folder / "spike_clusters.npy", np.arange(6000) % 4)
    (folder / "params.py").write_text(f"sample_rate = {RATE}")
    table = {"group": ["good"] * 3 + ["mua"], "ch": range(4), "depth": range(0, 80, 20)}
    pd.DataFrame(table).to_csv(folder / "cluster_info.tsv", sep="\t", index_label="cluster_id")
    return folder


@pytest.fixture
def folders(tmp_path):
    return [sorted_probe(tmp_path / f"day1/imec{k}/kilosort4", k) for k in range(2)]


def test_each_unit_keeps_its_spikes_and_gets_its_probe(folders):
    rec = si.read(folders)
    assert rec.unit_ids == tuple(f"imec{probe}/{unit}" for probe in (0, 1) for unit in range(3))
    assert rec.units["probe"].tolist() == ["imec0"] * 3 + ["imec1"] * 3
    second = np.load(folders[1] / "spike_times.npy")[2::4] / RATE
    np.testing.assert_array_equal(rec.spike_times("imec1/2"), second)
    assert (rec.quality_filter.kept, rec.quality_filter.left_out) == ({"good": 6}, {"mua": 2})
    assert rec.name == "imec0/kilosort4 & imec1/kilosort4"


def test_a_list_of_one_path_is_that_path(folders):
    assert si.read(folders[:1]).unit_ids == (0, 1, 2)


def test_units_at_one_depth_of_two_probes_are_no_neighbours(folders):
    rec = si.read(folders)
    found = neighbours(rec.units, 100)
    assert found.known.all()
    np.testing.assert_array_equal(found.close, np.kron(np.eye(2), np.ones((3, 3))))
    assert rec.electrodes.nunique() == 6


def test_the_probes_are_one_recording_in_either_order_and_of_any_quality(folders):
    source = si.read(folders).source
    assert is_same_recording(source, si.read(folders[::-1], quality="all").source)
    assert not is_same_recording(source, si.read(folders[0]).source)


def test_epochs_are_found_in_the_folder_above_or_in_a_probes_own(folders, tmp_path):
    (tmp_path / "day1/epochs.csv").write_text("label,start,stop\ntask,0,100")
    assert list(si.read(folders).epochs["task"]) == [(0, 100)]
    (folders[1] / "epochs.csv").write_text("label,start,stop\ntask,0,200")
    assert list(si.read(folders).epochs["task"]) == [(0, 200)]
    (folders[0] / "epochs.csv").write_text("label,start,stop\ntask,0,250")
    with pytest.raises(si.InputError, match=r"share their epochs\.csv"):
        si.read(folders)


def test_another_session_a_copy_or_a_repeat_is_refused(folders, tmp_path):
    longer = sorted_probe(tmp_path / "day2", 2, seconds=320)
    copy = shutil.copytree(folders[0], tmp_path / "copy")
    for other, cause in (
        (longer, "recorded together"),
        (copy, "same spikes"),
        (folders[0], "twice"),
    ):
        with pytest.raises(si.InputError, match=cause):
            si.read([folders[0], other])


def test_the_folder_above_is_refused_with_the_list_to_give(folders, tmp_path):
    with pytest.raises(si.InputError, match="several sorted folders") as caught:
        si.read(tmp_path / "day1")
    assert str(caught.value).endswith(f"si.read({[*map(str, folders)]})")


def test_a_manifest_joins_probes_and_shows_no_folder_above_them(folders, tmp_path):
    lone = sorted_probe(tmp_path / "R & D/day3", 3)
    (tmp_path / "study").mkdir()
    manifest = tmp_path / "study/manifest.csv"
    manifest.write_text(f"path,animal\n{folders[0]} & {folders[1]},rat1\n{lone},rat2\n")
    jobs, _ = read_manifest(manifest, {})
    assert [job.name for job in jobs] == ["imec0/kilosort4 & imec1/kilosort4", "day3"]
    assert [_read(job).n_units for job in jobs] == [6, 3]


@pytest.mark.parametrize("epochs_in", ["", "imec0/kilosort4", "imec1/kilosort4"])
@pytest.mark.parametrize("position_in", ["", "imec1/kilosort4"])
def test_epochs_and_position_may_lie_in_different_folders(
    epochs_in, position_in, folders, tmp_path
):
    (tmp_path / "day1" / epochs_in / "epochs.csv").write_text("label,start,stop\ntask,0,100")
    times = np.arange(1500) / 5
    position = pd.DataFrame({"time": times, "x (cm)": 80 * np.sin(times / 3)})
    position.to_csv(tmp_path / "day1" / position_in / "position.csv", index=False)
    for named in ({}, {"epochs": "epochs.csv", "position": "position.csv"}):
        for rec in (si.read(folders, **named), read_selection(folders, **named).recording):
            assert list(rec.epochs["task"]) == [(0, 100)]
            assert len(rec.tracking.times) == 1500


def test_probes_may_be_folders_of_nwb_files_or_files_called_spikes(tmp_path):
    (tmp_path / "epochs.csv").write_text("label,start,stop\ntask,0,100")
    folders = [tmp_path / "a", tmp_path / "b"]
    for seed, folder in enumerate(folders):
        folder.mkdir()
        writers.nwb(folder, [np.arange(1, 300) * 19_001 + seed])
    assert list(si.read(folders).epochs["task"]) == [(0, 100)]
    (folders[1] / "trials.csv").write_text("label,start,stop\ntrials,0,50")
    both = read_selection(folders, epochs="epochs.csv & trials.csv").recording
    assert list(both.epochs) == ["task", "trials"]
    files = [
        writers.text(folder, [np.arange(1, 300) * 19_001 + seed]).rename(folder / "spikes.csv")
        for seed, folder in enumerate(folders)
    ]
    assert list(si.read(files).epochs["task"]) == [(0, 100)]


def firing(start, stop, n_spikes=3000):
    """A recording of two units."""
    times = np.linspace(start + 0.1, stop, n_spikes)
    return si.Recording.from_spike_times([times[::2], times[1::2]], time_unit="s")


def test_a_list_with_an_object_in_it_is_refused(folders):
    with pytest.raises(si.InputError, match="Cannot read a list"):
        si.read([folders[0], None])


def test_a_probe_may_start_late_if_only_briefly_or_if_it_seldom_fires():
    for late in (firing(5, 300, 30_000), firing(20, 300, 10)):
        assert joined_probes({"a": firing(0, 300), "b": late}).n_units == 4
    with pytest.raises(si.InputError, match="recorded together"):
        joined_probes({"a": firing(0, 300), "b": firing(20, 300)})


def test_the_probes_own_epochs_must_agree():
    first = firing(0, 300).with_epochs({"task": (0, 100)})
    second = firing(1, 300).with_epochs({"task": (0, 200)})
    with pytest.raises(si.InputError, match="'task' of 'b' differs"):
        joined_probes({"a": first, "b": second})


def test_time_that_one_probe_did_not_observe_concerns_only_its_units():
    gapped = firing(1, 300).with_observed([(0, 100), (200, 300)])
    joined = joined_probes({"a": firing(0, 300), "b": gapped})
    assert [bool(each & (120, 180)) for each in joined.observed] == [True, True, False, False]


def test_probes_and_tetrodes_within_one_sorting_stay_apart():
    first, second = firing(0, 300), firing(1, 300)
    first.units["probe"] = ["left", "right"]
    first.units["tetrode"] = second.units["tetrode"] = 1
    units = joined_probes({"a": first, "b": second}).units
    assert units["probe"].tolist() == ["a/left", "a/right", "b", "b"]
    assert pd.factorize(units["electrode"])[0].tolist() == [0, 1, 2, 2]
