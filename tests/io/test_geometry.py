"""Every source that knows where its units are must give the right masked pairs."""

import struct
from itertools import combinations

import numpy as np
import pytest
from spikeinterface import core as spikeinterface

import spikeising as si
from spikeising.spikes.sorting.geometry import neighbours
from tests import recordings
from tests.io import writers
from tests.io.writers import cells

# One shank of 40 channels, and units of which only the first two and the last two are close.
POSITIONS = np.array([(16.0 * (k % 2), 20.0 * k) for k in range(40)])
MAIN = [0, 4, 15, 30, 33]
CLOSE = {(0, 1), (3, 4)}
TRAINS = [[100 + k, 900 + k] for k in range(5)]


def masked(recording):
    near = neighbours(recording.units, 100)
    return set(zip(*np.nonzero(np.triu(near.same_electrode | near.close, 1)), strict=True))


def alike(labels):
    return {(i, j) for i, j in combinations(range(len(labels)), 2) if labels[i] == labels[j]}


def kilosort(folder, positions=POSITIONS, main=MAIN, **arrays):
    writers.phy(folder, TRAINS)
    templates = np.zeros((len(main), 3, len(positions)))
    templates[range(len(main)), 1, main] = -1
    clusters = np.load(folder / "spike_clusters.npy")
    standard = {"templates": templates, "spike_templates": clusters, "channel_positions": positions}
    for name, array in (standard | arrays).items():
        if array is not None:
            np.save(folder / f"{name}.npy", array)
    return folder


@pytest.mark.parametrize("scale", [1, 1e-3, 1e-6, 1 / 20], ids=["µm", "mm", "m", "rows"])
def test_kilosort_gives_positions_in_any_unit(tmp_path, scale):
    assert masked(si.read(kilosort(tmp_path, scale * POSITIONS))) == CLOSE


def test_without_templates_kilosorts_spike_positions_serve(tmp_path):
    located = np.tile(POSITIONS[MAIN] + 3, (2, 1))
    assert masked(si.read(kilosort(tmp_path, templates=None, spike_positions=located))) == CLOSE


def test_without_templates_phys_channels_are_looked_up_in_the_map(tmp_path):
    numbers = np.random.default_rng(0).permutation(40)
    kilosort(tmp_path, templates=None, channel_map=numbers)
    rows = "".join(f"{k}\t{numbers[row]}\n" for k, row in enumerate(MAIN))
    (tmp_path / "cluster_info.tsv").write_text("cluster_id\tch\n" + rows)
    assert masked(si.read(tmp_path)) == CLOSE


def test_kilosorts_tetrodes_count_whole_wherever_the_map_puts_them(tmp_path):
    main = [0, 3, 4, 8, 11]
    folder = kilosort(tmp_path, POSITIONS[:12], main, channel_shanks=np.arange(12.0) // 4)
    assert masked(si.read(folder)) == {(0, 1), (3, 4)}
    assert si.read(folder).electrodes.tolist() == [0, 0, 1, 2, 2]


def test_a_tetrode_beside_a_dense_shank(tmp_path):
    folder = kilosort(tmp_path, main=[0, 3, 4, 30, 33], channel_shanks=np.arange(40) > 3)
    assert masked(si.read(folder)) == CLOSE


def test_merged_probes_keep_their_own_coordinates(tmp_path):
    twice = np.tile(POSITIONS, (2, 1))
    folder = kilosort(tmp_path, twice, [0, 4, 40, 70, 73], channel_probe=np.arange(80) // 40)
    assert masked(si.read(folder)) == CLOSE


def test_discarded_clusters_do_not_decide_what_an_electrode_is(tmp_path):
    rows = [(0, "good"), (0, "good"), (1, "good"), *[(0, "noise")] * 60]
    text = "".join(f"{k},{k}.5,{shank},{label}\n" for k, (shank, label) in enumerate(rows))
    (tmp_path / "spikes.csv").write_text("unit,time_s,sh,group\n" + text)
    assert masked(si.read(tmp_path)) == {(0, 1)}


def nwb_probes(columns, n_probes=2):
    file = writers.nwb_file()
    device = file.create_device("headstage")
    for name in set(columns(0)) - {"x", "y", "z", "rel_x", "rel_y", "rel_z"}:
        file.add_electrode_column(name, "")
    for probe in range(n_probes):
        group = file.create_electrode_group(f"probe{'AB'[probe]}", "", "CA1", device)
        for k in range(40):
            file.add_electrode(group=group, location="CA1", id=900 + 40 * probe + k, **columns(k))
    return file


COORDINATES = {
    "relative": lambda k: {"rel_x": POSITIONS[k, 0], "rel_y": POSITIONS[k, 1]},
    "Allen": lambda k: {"probe_vertical_position": 20 * k, "x": -1.0},
    "in the brain": lambda k: {"x": 4000 + 12.0 * k, "y": 700.0, "z": 16.0 * k},
}


@pytest.mark.parametrize("columns", COORDINATES.values(), ids=COORDINATES)
@pytest.mark.parametrize("link", ["electrodes", "several", "waveforms", "region", "id"])
def test_nwb_positions_count_within_a_probe(tmp_path, columns, link):
    file = nwb_probes(columns)
    if link == "region":
        file.add_unit_column("max_electrode", "", table=file.electrodes)
    if link == "id":
        file.add_unit_column("peak_channel_id", "")
    for row in [2, 6, 15, 42, 45]:
        probe = list(range(row // 40 * 40, row // 40 * 40 + 40))
        links = {
            "electrodes": {"electrodes": [row]},
            "several": {"electrodes": list(range(row - 2, row + 3))},
            "waveforms": {
                "electrodes": probe,
                "waveform_mean": np.outer([0, 1.0], np.eye(40)[row % 40]),
            },
            "region": {"max_electrode": row, "electrodes": probe},
            "id": {"peak_channel_id": 900 + row},
        }
        file.add_unit(spike_times=[0.5], **links[link])
    assert masked(si.read(writers.save_nwb(tmp_path, file))) == CLOSE


@pytest.mark.parametrize("names", [("one", "other"), ("other", "one")])
def test_of_two_nwb_columns_of_electrodes_the_first_counts(tmp_path, names):
    file = nwb_probes(COORDINATES["relative"])
    for name in names:
        file.add_unit_column(name, "", table=file.electrodes)
    for row in [2, 6, 15, 42, 45]:
        file.add_unit(spike_times=[0.5], electrodes=[row], **{names[0]: row, names[1]: 0})
    assert masked(si.read(writers.save_nwb(tmp_path, file))) == CLOSE


def test_a_whole_nwb_probe_is_no_electrode(tmp_path):
    file = nwb_probes(COORDINATES["relative"])
    for name in ["probeA", "probeA", "probeB"]:
        file.add_unit(spike_times=[0.5], electrode_group=file.electrode_groups[name])
    assert not masked(si.read(writers.save_nwb(tmp_path, file)))


@pytest.mark.parametrize(
    ("description", "numbers", "shanks"),
    [
        (
            "0-indexed id of cluster from the shank",
            [0, 1, 2, 0, 1, 0, 1, 2],
            [1, 1, 1, 2, 2, 3, 3, 3],
        ),
        ("", [0, 1, 2, 0, 1, 0, 1, 2], range(8)),
        ("the shank", [1, 1, 2, 3, 3, 4], [1, 1, 2, 3, 3, 4]),
    ],
)
def test_shank_id_may_count_clusters(tmp_path, description, numbers, shanks):
    file = writers.nwb_file()
    file.add_unit_column("shank_id", description)
    for number in numbers:
        file.add_unit(spike_times=[0.5], shank_id=number)
    assert masked(si.read(writers.save_nwb(tmp_path, file))) == alike(shanks)


@pytest.mark.parametrize("extensions", [[], ["random_spikes", "templates", "unit_locations"]])
@pytest.mark.filterwarnings("ignore")
def test_a_spikeinterface_analyzer_places_its_units(extensions):
    # Equal amplitudes keep a weak unit's template from being that of a strong one's collisions.
    templates = {"unit_params": {"alpha": 400.0}}
    near = {"margin_um": 0.0, "minimum_z": 5.0, "maximum_z": 10.0, "minimum_distance": 20}
    traces, sorting = spikeinterface.generate_ground_truth_recording(
        [2.0],
        num_channels=64,
        num_units=8,
        seed=0,
        generate_templates_kwargs=templates,
        generate_unit_locations_kwargs=near,
    )
    true = sorting.get_property("gt_unit_locations")[:, :2]
    np.testing.assert_allclose(si.read(sorting).units[["x_um", "y_um"]], true)
    sorting.delete_property("gt_unit_locations")
    analyzer = spikeinterface.create_sorting_analyzer(sorting, traces, progress_bar=False)
    analyzer.compute(extensions, progress_bar=False)
    np.testing.assert_allclose(si.read(analyzer).units["y_um"], true[:, 1], atol=40)


@pytest.mark.parametrize("version", ["5", "7.3"])
@pytest.mark.parametrize("where", ["session", "metrics", "trilateration"])
def test_cellexplorer_places_its_units(tmp_path, where, version):
    uid, ones = np.arange(1.0, 6), np.ones(5)
    spikes = {"times": cells(np.divide(TRAINS, 7)), "UID": uid, "shankID": ones}
    spikes["maxWaveformCh1"] = np.add(MAIN, 1.0)
    writers.save_mat(tmp_path / "a.spikes.cellinfo.mat", {"spikes": spikes}, version)
    coordinates = {"chanCoords": {"x": POSITIONS[:, 0], "y": POSITIONS[:, 1]}}
    groups = {"electrodeGroups": {"channels": cells([np.arange(1.0, 41)])}}
    located = {"trilat_x": POSITIONS[MAIN, 0], "trilat_y": POSITIONS[MAIN, 1]}
    name, variables = {
        "session": ("session", {"session": {"extracellular": coordinates | groups}}),
        "metrics": (
            "cell_metrics.cellinfo",
            {"cell_metrics": {"UID": uid, "general": coordinates}},
        ),
        "trilateration": ("cell_metrics.cellinfo", {"cell_metrics": {"UID": uid, **located}}),
    }[where]
    writers.save_mat(tmp_path / f"a.{name}.mat", variables, version)
    assert masked(si.read(tmp_path)) == CLOSE


@pytest.mark.parametrize(
    ("names", "electrodes"),
    [
        ("TT1_1 TT01r_2 TT2_1", [1, 1, 2]),
        ("CA1-tt3_1 CA1-tt3_2 PFC-tt3_1", [1, 1, 2]),
        ("ST10_01 ST10_02 ST11_01", [1, 1, 2]),
        ("rat.4_1 rat.4_2 rat.5_1", [1, 1, 2]),
        ("Sc2_SS_01 Sc2_SS_02 Sc3_SS_01", [1, 1, 2]),
        ("rat1_cell_1 rat1_cell_2 rat1_cell_3", [1, 2, 3]),
    ],
)
def test_mclust_names_tell_the_electrode(tmp_path, names, electrodes):
    for name in names.split():
        (tmp_path / f"{name}.t").write_bytes(np.array([5, 9], ">u4").tobytes())
    assert masked(si.read(tmp_path).select(names.split())) == alike(electrodes)


@pytest.mark.parametrize(
    ("version", "variables"),
    [
        (101, [("w", 1, 0), ("x", 1, 1), ("y", 1, 2), ("z", 2, 1)]),
        (100, [("sig001i", 0, 0), ("sig001a", 0, 0), ("sig001b", 0, 0), ("sig002a", 0, 0)]),
    ],
)
def test_neuroexplorer_tells_wires_and_unsorted_spikes(tmp_path, version, variables):
    content = struct.pack("<4si256sdiii", b"NEX1", 104, b"", 40_000, 0, 0, 4).ljust(544)
    for name, wire, unit in variables:
        entry = struct.pack("<ii64siiii", 0, version, name.encode(), 544 + 4 * 208, 1, wire, unit)
        content += entry.ljust(208, b"\0")
    (tmp_path / "a.nex").write_bytes(content + struct.pack("<i", 7))
    recording = si.read(tmp_path)
    assert recording.unit_ids == tuple(name for name, *_ in variables[1:])
    assert masked(recording) == {(0, 1)}


def test_a_real_neuroexplorer_file_names_its_channels():
    recording = si.read(recordings.folder("nex"))
    assert masked(recording) == alike([name[:-1] for name in recording.unit_ids]) != set()


@pytest.mark.parametrize(
    ("groups", "columns", "pairs"),
    [
        ([0] * 40, {}, CLOSE),
        ([0] * 16 + [1] * 24, {}, alike([0, 0, 0, 1, 1])),
        ([0] * 40, {"tetrode": [1, 1, 2, 2, 2]}, alike([1, 1, 2, 2, 2])),
    ],
    ids=["neighbouring channels", "whole shanks", "stated tetrodes"],
)
def test_nwb_without_positions(tmp_path, groups, columns, pairs):
    file = writers.nwb_file()
    device = file.create_device("headstage")
    made = {k: file.create_electrode_group(f"g{k}", "", "CA1", device) for k in set(groups)}
    for k in groups:
        file.add_electrode(group=made[k], location="CA1")
    for row in MAIN:
        file.add_unit(spike_times=[0.5], electrodes=[row])
    for name, values in columns.items():
        file.add_unit_column(name, "", values)
    assert masked(si.read(writers.save_nwb(tmp_path, file))) == pairs


def test_nwb_channel_numbers_count_within_the_units_group(tmp_path):
    file = nwb_probes(lambda k: {"rel_z": 20.0 * k})
    file.add_unit_column("max_channel", "")
    for probe, channel in zip("AAABBB", [2, 6, 15, 2, 5, -1], strict=True):
        group = file.electrode_groups[f"probe{probe}"]
        file.add_unit(spike_times=[0.5], electrode_group=group, max_channel=channel)
    assert masked(si.read(writers.save_nwb(tmp_path, file))) == CLOSE


def test_units_that_list_the_same_four_channels_share_a_tetrode(tmp_path):
    file = nwb_probes(lambda k: {}, n_probes=1)
    for first in (0, 0, 4, 8, 8):
        file.add_unit(spike_times=[0.5], electrodes=list(range(first, first + 4)))
    assert masked(si.read(writers.save_nwb(tmp_path, file))) == {(0, 1), (3, 4)}
