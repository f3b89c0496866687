"""Which units are kept."""

import numpy as np
import pandas as pd
import pytest

import spikeising as si
from tests.io import writers
from tests.io.writers import cells

TRAINS = [[100, 300], [200], [400, 500], [600]]


def read_units(wanted=None, **columns):
    frame = pd.DataFrame({"unit": [0, 1, 2], "time_s": [0.5, 0.6, 0.7], **columns})
    return si.read(frame, quality=wanted)


@pytest.mark.parametrize(
    "columns",
    [
        {"group": ["good", "Noise", "drift"]},
        {"label": ["accept", "noise,reject", None]},
        {"curation": ["accept", "artifact", "mua"]},
        {"ks2_label": ["good", "noise", "mua"]},
        {"bc_unitType": ["GOOD", "NOISE", "NON-SOMA"]},
        {"label": ["good", "Noise cluster", "nan"]},
        {"quality": ["good", "unsorted", "unsorted"], "decoder_label": ["noise", "noise", "sua"]},
        {"quality": ["good"] * 3, "labels": [None, "noise/artifact", None]},
        {"verdict": ["good", "noise", "good"]},
        {"KSLabel": ["noise", "noise", "mua"], "group": ["good", None, None]},
        {"quality": [3, 3, 1], "group": ["good", "noise", "good"]},
        {"quality": ["A", "A", "B"], "is_noise": [False, True, False]},
    ],
)
def test_noise_is_left_out_in_any_convention(columns):
    assert read_units(**columns).unit_ids == (0, 2)
    assert read_units("noise", **columns).unit_ids == (1,)


def test_a_preferred_stimulus_is_no_quality():
    assert read_units(prefers=["tone", "noise", "click"]).n_units == 3
    assert read_units(place_field_quality=["good", "bad", "bad"]).n_units == 3


def test_the_rule_and_its_counts_are_recorded():
    labels = ["mua", "mua,noise", None]
    assert read_units(label=labels).quality_filter == (
        "all but noise",
        {"mua": 1, "unlabelled": 1},
        {"mua,noise": 1},
    )
    assert str(read_units("MUA", label=labels).quality_filter) == (
        "Quality filter: mua. Kept 1 mua; left out 1 mua,noise, 1 unlabelled."
    )


def test_lists_of_labels_in_nwb(tmp_path):
    file = writers.nwb_file()
    for _ in range(3):
        file.add_unit(spike_times=[0.5])
    file.add_unit_column("curation_label", "", [["mua", "accept"], ["reject"], []], index=True)
    path = writers.save_nwb(tmp_path, file)
    assert [si.read(path, quality=q).unit_ids for q in (None, "accept")] == [(0, 2), (0,)]


INFO = "cluster_id\tgroup\tn_spikes\n0\tgood\t2\n1\tnoise\t1\n2\tnoise\t2\n3\tgood\t1\n"


@pytest.mark.parametrize(
    "tables",
    [
        {"info": INFO.replace("good\t2", "good\t7")},
        {"info": INFO + "9\tgood\t5\n"},
        {"info": INFO, "group": "cluster_id\tKSLabel\n0\tgood\n1\tgood\n2\tgood\n3\tgood\n"},
    ],
)
def test_phys_summary_of_an_earlier_sorting_is_not_used(tmp_path, tables):
    writers.phy(tmp_path, TRAINS)
    for name, text in tables.items():
        (tmp_path / f"cluster_{name}.tsv").write_text(text)
    with pytest.warns(si.SpikeisingWarning, match="from another sorting"):
        assert si.read(tmp_path).unit_ids == (0, 1, 2, 3)


def test_a_stale_summary_that_holds_the_only_labels_is_refused(tmp_path):
    (writers.phy(tmp_path, TRAINS) / "cluster_KSLabel.tsv").unlink()
    (tmp_path / "cluster_info.tsv").write_text(INFO + "9\tgood\t5\n")
    with pytest.raises(si.InputError, match=r"cluster_info\.tsv is from another.*cluster 9"):
        si.read(tmp_path)


@pytest.mark.parametrize(
    ("groups", "kept"),
    [(None, (0, 3)), ("cluster_id\tgroup\n1\tgood\n", (1,)), ("cluster_id\tgroup\n", (0, 1, 2, 3))],
)
def test_the_table_that_phy_loads_outranks_its_summary(tmp_path, groups, kept):
    (writers.phy(tmp_path, TRAINS) / "cluster_info.tsv").write_text(INFO)
    if groups:
        (tmp_path / "cluster_group.tsv").write_text(groups)
    assert si.read(tmp_path).unit_ids == kept


def test_a_merged_cluster_has_the_label_that_phy_gave_it(tmp_path):
    writers.phy(tmp_path, TRAINS)
    (tmp_path / "cluster_KSLabel.tsv").write_text("cluster_id\tKSLabel\n0\tgood\n1\tmua\n2\tmua\n")
    with pytest.warns(si.SpikeisingWarning, match="Cluster 3 has no label"):
        assert si.read(tmp_path).quality_filter.left_out == {"mua": 2, "unsorted": 1}
    (tmp_path / "cluster_info.tsv").write_text("cluster_id\tKSLabel\n1\tgood\n3\tgood\n")
    assert si.read(tmp_path).unit_ids == (0, 3)


@pytest.mark.parametrize("version", ["5", "7.3"])
def test_cellexplorers_tags_apply_whichever_file_is_named(tmp_path, version):
    def save(name, struct):
        (tmp_path / f"a.{name}.cellinfo.mat").unlink(missing_ok=True)
        return writers.save_mat(tmp_path / f"a.{name}.cellinfo.mat", {name: struct}, version)

    metrics = save("cell_metrics", {"UID": np.array([6.0, 4, 5]), "tags": {"Bad": 1.0}})
    with pytest.raises(si.InputError, match="no spike times"):
        si.read(metrics)
    times = cells([[0.5, 1], [0.6, 1], [0.7, 1]])
    spikes = save("spikes", {"times": times, "UID": np.array([4.0, 5, 6])})
    assert {si.read(each).unit_ids for each in (tmp_path, metrics, spikes)} == {(4, 5)}
    save("spikes", {"times": times, "UID": np.array([1.0, 2, 3])})
    with pytest.raises(si.InputError, match="lists other units"):
        si.read(tmp_path)


def test_mclusts_units_get_one_rule_as_files_and_in_matlab(tmp_path):
    names = ["TT1_1.t", "TT1_2._t", "TT2_1.t"]
    for name in names:
        (tmp_path / name).write_bytes(np.array([5, 9], ">u4").tobytes())
    struct = {"type": "ts", "t": cells([[0.5, 0.9]] * 3), "label": cells(names)}
    saved = writers.save_mat(tmp_path / "S.mat", {"S": struct}, "5")
    expected = ("good", {"good": 2}, {"questionable": 1})
    assert si.read(tmp_path).quality_filter == si.read(saved).quality_filter == expected


def test_phys_tables_may_have_decimal_commas(tmp_path):
    (writers.phy(tmp_path, TRAINS) / "cluster_info.tsv").write_text("id;depth\n0;12,5\n2;40\n")
    assert si.read(tmp_path).units["depth"].dropna().to_dict() == {0: 12.5, 2: 40}


def test_a_label_counts_however_it_was_typed(tmp_path):
    rows = "0\tGood.\n1\tｇｏｏｄ\n2\tgoodish\n"
    (writers.phy(tmp_path, TRAINS) / "cluster_group.tsv").write_text("id\tgroup\n" + rows, "utf-8")
    assert si.read(tmp_path).unit_ids == (0, 1)
    spikes = {"unit": [1, 1, 2], "time_s": [0.5, 0.6, 0.7], "group": ["Noise", "noise", "good"]}
    assert si.read(pd.DataFrame(spikes)).unit_ids == (2,)
