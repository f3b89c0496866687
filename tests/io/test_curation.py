"""Events and clusters that the user has rejected, and the files that detectors write."""

import numpy as np
import pandas as pd
import pytest
from pynwb.behavior import BehavioralEpochs
from pynwb.epoch import TimeIntervals
from pynwb.misc import IntervalSeries

import spikeising as si
from tests.io import writers

SPIKES = pd.DataFrame({"unit": 1, "time (s)": [0.5, 20.0]})
STARTS = np.arange(1.0, 7.0)
BOUNDS = np.column_stack([STARTS, STARTS + 0.125])
IS_REJECTED = np.isin(STARTS, (1, 4))
KEPT = si.Intervals(BOUNDS[~IS_REJECTED])
VERSIONS = pytest.mark.parametrize("version", ["5", "7.3"])


def ripples_in(source, **options):
    return si.read(SPIKES, epochs={"ripples": source}, **options).epochs["ripples"]


@VERSIONS
@pytest.mark.parametrize("flagged", [np.array([1.0, 4.0]), IS_REJECTED * 1.0])
def test_flagged_ripples_are_left_out(flagged, version, tmp_path):
    struct = {"timestamps": BOUNDS, "peaks": STARTS, "flagged": flagged}
    assert ripples_in(writers.save_mat(tmp_path / "r.mat", {"ripples": struct}, version)) == KEPT


def test_flags_of_another_detection_are_refused(tmp_path):
    struct = {"timestamps": BOUNDS, "peaks": STARTS, "flagged": [2, 70]}
    with pytest.raises(si.InputError, match="from another detection"):
        ripples_in(writers.save_mat(tmp_path / "r.mat", {"ripples": struct}, "5"))


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("rejected", IS_REJECTED * 1),
        ("Is valid", ~IS_REJECTED),
        ("rejected_by_user", IS_REJECTED * 1),
        ("Deleted (1 = yes)", IS_REJECTED * 1),
        ("keep", np.where(IS_REJECTED, "F", "T")),
        ("rejected", np.where(IS_REJECTED, "noise", "")),
        ("exclude", np.where(IS_REJECTED, "x", "")),
        ("status", np.where(IS_REJECTED, "Rejected", "accepted")),
    ],
)
def test_rows_that_a_column_rejects_are_left_out(name, cells, tmp_path):
    table = pd.DataFrame({"start": BOUNDS[:, 0], "stop": BOUNDS[:, 1], name: cells})
    table.to_csv(tmp_path / "r.csv", index=False)
    file = writers.nwb_file()
    renamed = table.rename(columns={"start": "start_time", "stop": "stop_time"})
    file.add_time_intervals(TimeIntervals.from_dataframe(renamed, "ripples"))
    for source in (table, tmp_path / "r.csv", writers.save_nwb(tmp_path, file)):
        with pytest.warns(si.SpikeisingWarning, match="Left out 2 of the 6 rows"):
            assert ripples_in(source) == KEPT
    assert len(ripples_in(table, columns={"ignore_in_epochs": name})) == 6


@pytest.mark.parametrize(
    ("name", "cells", "cause"),
    [
        ("rejected", [1, 0, 0, 2, 0, 0], "holds '2'"),
        ("rejected", ["yes", "no", "no", "maybe", "no", "no"], "holds 'maybe'"),
        ("status", ["rejected", "unsure", *["accepted"] * 4], "holds 'unsure'"),
        ("keep", np.where(IS_REJECTED, "", "x"), "leaves the others empty"),
    ],
)
def test_curation_that_leaves_a_row_in_doubt_gives_no_events(name, cells, cause, tmp_path):
    table = pd.DataFrame({"start_time": BOUNDS[:, 0], "stop_time": BOUNDS[:, 1], name: cells})
    with pytest.raises(si.InputError, match=f"{cause}.*'ignore_in_epochs': '{name}'"):
        ripples_in(table)
    assert len(ripples_in(table, columns={"ignore_in_epochs": name})) == 6
    file = writers.nwb_file()
    file.add_unit(spike_times=[0.5, 20.0])
    file.add_time_intervals(TimeIntervals.from_dataframe(table, "ripples"))
    with pytest.warns(si.SpikeisingWarning, match=f"Left out the table 'ripples'.*{cause}"):
        assert not si.read(writers.save_nwb(tmp_path, file)).epochs


def test_an_outcome_or_a_measure_rejects_nothing():
    table = pd.DataFrame({"start": BOUNDS[:, 0], "stop": BOUNDS[:, 1]})
    assert len(ripples_in(table.assign(correct=IS_REJECTED, noise=STARTS / 7))) == 6
    outcomes = np.where(IS_REJECTED, "bad", "good")
    assert len(ripples_in(table.assign(label="trial", outcome=outcomes))) == 6


def test_each_column_of_curation_counts_and_only_those_that_reject_are_mentioned():
    table = pd.DataFrame({"start": BOUNDS[:, 0], "stop": BOUNDS[:, 1]})
    table = table.assign(rejected=STARTS == 1, artifact=STARTS == 4, keep=True)
    with pytest.warns(si.SpikeisingWarning, match="Left out 1 of the 6 rows") as caught:
        assert ripples_in(table) == KEPT
    assert len(caught) == 2


def _frank(*tetrodes):
    structs = [{"starttime": each[:, :1], "endtime": each[:, 1:]} for each in tetrodes]
    return writers.cells([writers.cells([writers.cells(structs)])])


DETECTORS = {
    "FMAToolbox": {"ripples": np.c_[STARTS, STARTS + 0.06, STARTS + 0.125, 9 - STARTS]},
    "peak last": {"swr": np.c_[BOUNDS, STARTS + 0.06]},
    "vectors": {"rippleStart": STARTS, "rippleStop": STARTS + 0.125, "rippleAmp": STARTS},
    "one tetrode": {"ripples": _frank(BOUNDS)},
    "two tetrodes": {"ripples": _frank(BOUNDS[:4], BOUNDS[2:])},
}


@VERSIONS
@pytest.mark.parametrize("variables", DETECTORS.values(), ids=DETECTORS)
def test_detectors_files_give_their_ripples(variables, version, tmp_path):
    path = writers.save_mat(tmp_path / "r.mat", variables, version)
    assert ripples_in(path) == si.Intervals(BOUNDS)


def test_a_table_of_position_holds_no_ripples_and_two_days_share_no_clock(tmp_path):
    path = np.c_[STARTS, 100 + STARTS, 200 + STARTS]
    with pytest.raises(si.InputError, match="holds no intervals"):
        ripples_in(writers.save_mat(tmp_path / "a.mat", {"pos": path}, "5"))
    days = np.hstack([_frank(BOUNDS), _frank(BOUNDS)])
    with pytest.raises(si.InputError, match="several days"):
        ripples_in(writers.save_mat(tmp_path / "b.mat", {"ripples": days}, "5"))


def test_a_bad_variable_stops_nothing_unless_it_is_sleep_scoring(tmp_path):
    bad = np.array([[1, 2], [3, np.nan], [5, 6]])
    with pytest.warns(si.SpikeisingWarning, match="Left out 'sizes'"):
        found = ripples_in(writers.save_mat(tmp_path / "a.mat", {"r": BOUNDS, "sizes": bad}, "5"))
    assert len(found) == 6
    with pytest.raises(si.InputError, match="'SWS'"):
        ripples_in(writers.save_mat(tmp_path / "b.mat", {"r": BOUNDS, "SWS": bad}, "5"))


def test_nwb_interval_series_are_epochs(tmp_path):
    file = writers.nwb_file()
    series = [
        IntervalSeries(name="NREM", data=[1, -1, 1, -1], timestamps=[1.0, 3.0, 5.0, 9.0]),
        IntervalSeries(name="light", data=[1, 2, -1, -2], timestamps=[1.0, 2.0, 3.0, 4.0]),
    ]
    file.create_processing_module("behavior", "").add(BehavioralEpochs(series))
    epochs = si.read(SPIKES, epochs=writers.save_nwb(tmp_path, file)).epochs
    expected = {"NREM": [(1, 3), (5, 9)], "light:1": [(1, 3)], "light:2": [(2, 4)]}
    assert {name: list(each) for name, each in epochs.items()} == expected


def sorted_folder(folder, **tables):
    np.save(folder / "spike_times.npy", np.arange(1, 301) * 1001)
    np.save(folder / "spike_clusters.npy", np.tile([0, 1, 2], 100))
    (folder / "params.py").write_text("sample_rate = 30000.\n")
    for name, text in tables.items():
        (folder / f"cluster_{name}.tsv").write_text(f"cluster_id,{text}".replace(",", "\t"))
    return folder


def test_bombcell_outranks_kilosort_and_a_curator_outranks_both(tmp_path):
    tables = {
        "KSLabel": "KSLabel\n0,good\n1,good\n2,mua",
        "bc_unitType": "bc_unitType\n0,GOOD\n1,NOISE\n2,GOOD",
    }
    assert si.read(sorted_folder(tmp_path, **tables)).unit_ids == (0, 2)
    assert si.read(sorted_folder(tmp_path, group="group\n1,good")).unit_ids == (1,)


def test_a_row_without_an_id_is_passed_over(tmp_path):
    folder = sorted_folder(tmp_path, info="group\n0,noise\n1,good\n,good")
    with pytest.warns(si.SpikeisingWarning, match="row without a cluster"):
        assert si.read(folder).unit_ids == (1,)
    assert si.read(sorted_folder(folder, group="group\n1,good\n2,good")).unit_ids == (1, 2)


@VERSIONS
def test_the_frank_laboratorys_spikes_need_no_names_for_their_columns(version, tmp_path):
    units = [
        {"data": np.c_[times, np.ones((len(times), 6))], "timerange": np.array([0.0, 9.0])}
        for times in (STARTS + 0.5, np.array([2.5]))
    ]
    day = writers.cells([writers.cells([writers.cells(units)])])
    rec = si.read(writers.save_mat(tmp_path / "s.mat", {"spikes": writers.cells([day])}, version))
    assert [list(train) for train in rec.trains] == [list(STARTS + 0.5), [2.5]]
