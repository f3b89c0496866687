import numpy as np
import pytest

import spikeising as si
from tests.io import writers
from tests.io.writers import RATE

TRAINS = [[100, 300], [200], [400, 500], [600]]


@pytest.fixture
def phy(tmp_path):
    return writers.phy(tmp_path, TRAINS)


@pytest.fixture
def klusters(tmp_path):
    return writers.klusters(tmp_path, TRAINS)


@pytest.mark.parametrize(
    ("name", "table", "kept"),
    [
        ("cluster_group.tsv", "cluster_id\tgroup\n0\tnoise\n2\tgood\n3\t\n77\tgood\n", (2,)),
        ("cluster_group.tsv", "\ufeffCluster_ID;Group\r\n\r\n2;Good\r\n", (2,)),
        ("cluster_groups.csv", "cluster_id\tgroup\n1\tgood\n2\tmua\n", (1,)),
        ("cluster_info.tsv", "id\tKSLabel\tgroup\n0\tmua\tgood\n1\tgood\tmua\n", (0,)),
        ("cluster_group.tsv", "cluster_id\tgroup\n", (0, 1, 2, 3)),
        ("cluster_group.tsv", "cluster_id\tgroup\n0\tunsorted\n", (0, 1, 2, 3)),
        ("cluster_notes.tsv", "who\twhat\nme\tthis\n", (0, 1, 2, 3)),
        ("cluster_group_old.tsv", "cluster_id\tgroup\n0\tgood\n", (0, 1, 2, 3)),
        ("trials.tsv", "cluster_id\tgroup\n0\tnoise\n", (0, 1, 2, 3)),
    ],
)
def test_curated_labels_outrank_kilosorts(phy, name, table, kept):
    (phy / name).write_text(table, encoding="utf-8")
    assert si.read(phy).unit_ids == kept


def test_unlisted_clusters_are_unsorted_and_columns_are_properties(phy):
    (phy / "cluster_info.tsv").write_text("cluster_id\tch\tgroup\n0\t7\tgood\n1\t9\tgood\n")
    (phy / "cluster_group.tsv").write_text("cluster_id\tgroup\n0\tnoise\n1\tgood\n")
    units = si.read(phy, quality="all").units
    assert units["quality"].tolist() == ["noise", "good", "unsorted", "unsorted"]
    assert units.loc[1, ["electrode", "KSLabel"]].tolist() == [9, "good"]


def test_without_any_label_all_clusters_are_kept_with_a_warning(phy):
    (phy / "cluster_KSLabel.tsv").unlink()
    with pytest.warns(si.SpikeisingWarning, match="noise included"):
        assert si.read(phy).n_units == 4


def test_ids_come_from_the_clusters_and_channels_from_their_templates(phy):
    np.save(phy / "spike_templates.npy", [1, 0, 1, 2, 2, 0])
    templates = np.zeros((3, 5, 8))
    templates[[0, 1, 2], 2, [4, 6, 1]] = -1
    np.save(phy / "templates.npy", templates)
    assert si.read(phy).electrodes.to_dict() == {0: 6, 1: 4, 2: 1, 3: 4}
    (phy / "spike_clusters.npy").unlink()
    assert si.read(phy).spike_times(0).tolist() == [200 / RATE, 600 / RATE]


def test_times_before_the_start_are_loaded(tmp_path):
    assert si.read(writers.phy(tmp_path, [[-20, 40]])).spike_times(0).tolist() == [-0.001, 0.002]


@pytest.mark.parametrize("line", ["2e4", "20000.0  # Hz\r", "np.float64(20000.0)"])
def test_ways_to_write_the_rate(phy, line):
    (phy / "params.py").write_text(f"# sample_rate = 1\nsample_rate={line}\noffset = 0")
    assert si.read(phy / "params.py").spike_times(1) == 0.01


@pytest.mark.parametrize(
    ("write", "file"), [(writers.phy, "params.py"), (writers.klusters, "day.1.xml")]
)
def test_the_sampling_rate_is_never_assumed(tmp_path, write, file):
    write(tmp_path, TRAINS)
    with pytest.warns(si.SpikeisingWarning, match="says 20000 Hz"):
        assert si.read(tmp_path, sampling_rate=1000).trains[1] == 0.2
    (tmp_path / file).unlink()
    with pytest.raises(si.InputError, match="Give sampling_rate="):
        si.read(tmp_path)
    assert si.read(tmp_path, sampling_rate=RATE).trains[1] == 0.01


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("spike_clusters.npy", [0, 1], "2 entries but spike_times.npy has 6"),
        ("spike_times.npy", np.linspace(0, 1, 6), "one whole number per spike"),
        ("cluster_group.tsv", "0\tnoise\n", "not a table of clusters"),
        ("cluster_group.tsv", "cluster_id\tgroup\n0\tnoise\n0\tgood\n", "cluster 0 twice"),
        ("cluster_group.tsv", "cluster_id\tgroup\n0\tmua\n", "the labels are 'mua', 'unsorted'"),
        ("cluster_info.tsv", "cluster_id\tgroup\n0\tnoise\n0\tnoise\n", "cluster 0 twice"),
        ("params.py", "sample_rate = 30 * 1000\n", "gives no sampling rate"),
    ],
)
def test_doubtful_phy_folders_name_the_cause(phy, name, content, cause):
    (phy / name).write_text(content) if isinstance(content, str) else np.save(phy / name, content)
    with pytest.raises(si.InputError, match=cause):
        si.read(phy)


def test_klusters_ids_are_shank_and_cluster_without_0_and_1(klusters):
    recording = si.read(klusters)
    assert recording.electrodes.to_dict() == {"1_2": 1, "1_3": 1, "2_2": 2, "2_3": 2}
    assert recording.select(structure="CA1").spike_times("1_3") == 0.01
    assert si.read(klusters, quality="mua").unit_ids == ("1_1", "2_1")
    assert si.read(klusters / "day.1.clu.2").unit_ids == ("2_2", "2_3")


def test_klusters_times_may_be_the_last_feature(klusters):
    (klusters / "day.1.res.2").unlink()
    with pytest.raises(si.InputError, match=r"no \.res or \.fet"):
        si.read(klusters)
    (klusters / "day.1.2.fet").write_text("2\n5 7\n5 9\n-3 400\n1 500\n8 600")
    assert si.read(klusters).spike_times("2_3") == 0.03


def test_an_unsorted_shank_is_left_out_with_a_warning(klusters):
    (klusters / "day.1.clu.1").unlink()
    with pytest.warns(si.SpikeisingWarning, match="shank 1"):
        assert si.read(klusters).unit_ids == ("2_2", "2_3")


def test_two_sessions_in_a_folder_are_never_mixed(klusters):
    writers.klusters(klusters, TRAINS[:1], name="other")
    with pytest.raises(si.InputError, match=r"sessions 'day\.1', 'other'"):
        si.read(klusters)
    assert si.read(klusters / "other.xml").unit_ids == ("1_2",)


def test_events_that_start_and_stop_become_epochs(klusters):
    (klusters / "day.1.cat.evt").write_text(
        "0 beginning of sleep 1\n1000 end of sleep 1\n\n"
        "2000 beginning of sleep 2\n3e3 end of sleep 2"
    )
    (klusters / "day.1.evt.rip").write_text(
        "10\tRipple start 23\n15\tRipple peak 23\n20\tRipple stop 23\n50\tRipple start 23\n"
        "70\tRipple stop 23\n80\tsend reward\n90 run_start\n95 run_start\n99 run_end\n"
    )
    with pytest.warns(si.SpikeisingWarning, match="'run'.*do not pair up"):
        epochs = si.read(klusters).epochs
    assert {name: list(each) for name, each in epochs.items()} == {
        "sleep 1": [(0, 1)],
        "sleep 2": [(2, 3)],
        "Ripple": [(0.01, 0.02), (0.05, 0.07)],
    }


def test_a_pfc_folder_is_in_milliseconds_and_has_its_epochs(tmp_path):
    files = {
        "SpikeData": "2000 1\n500 3\n1000 1\n",
        "CellType": "2\n0\n1\n",
        "SwsPRE": "0 100\n200 300\n",
        "WakeEpoch": "400.5 900\n",
        "SwsPOST": "",
    }
    for name, content in files.items():
        (tmp_path / f"150628_{name}.dat").write_text(content)
    recording = si.read(tmp_path)
    assert [train.tolist() for train in recording.trains] == [[1, 2], [], [0.5]]
    assert recording.select(cell_type="interneuron").unit_ids == (3,)
    assert dict(recording.epochs) == {
        "pre": si.Intervals([(0, 0.1), (0.2, 0.3)]),
        "task": si.Intervals([(0.4005, 0.9)]),
    }


def test_neuroexplorer_intervals_become_epochs(tmp_path):
    recording = si.read(writers.neuroexplorer(tmp_path, TRAINS))
    assert recording.unit_ids == ("u0", "u1", "u2", "u3")
    assert list(recording.epochs["rest"]) == [(0, 1), (2, 3)]


def test_plexons_unsorted_spikes_are_left_out(tmp_path):
    path = writers.plexon(tmp_path, TRAINS[:2])
    assert si.read(path).electrodes.to_dict() == {"1_1": 1, "2_1": 2}
    assert si.read(path, quality="unsorted").unit_ids == ("1_0",)


def test_klusters_files_without_a_shank_number_have_no_electrode(tmp_path):
    (tmp_path / "day.res").write_text("100\n200\n300\n400\n")
    (tmp_path / "day.clu").write_text("3\n2\n0\n3\n2\n")
    recording = si.read(tmp_path, sampling_rate=1000)
    assert (recording.unit_ids, recording.electrodes) == ((2, 3), None)
    assert recording.spike_times(2).tolist() == [0.1, 0.4]


def test_klusters_files_of_all_shanks_do_not_repeat_the_shanks_own(tmp_path):
    writers.klusters(tmp_path, TRAINS, name="day")
    (tmp_path / "day.res").write_text("100\n")
    (tmp_path / "day.clu").write_text("1\n2\n")
    assert si.read(tmp_path).unit_ids == ("1_2", "1_3", "2_2", "2_3")
