"""Columns in any spelling, and ``columns=`` for the rest."""

import re
import shlex
import sys

import numpy as np
import pandas as pd
import pytest

import spikeising as si
from spikeising.batch.manifest import read_manifest
from spikeising.cli import main
from spikeising.spikes.conditions import select_where

SPIKES = "unit,time_s\n1,0.5\n2,9.5\n"
ODD = "Who,When (ms),unit\n7,500,a\n8,9500,a\n"


@pytest.fixture
def read(tmp_path):
    def read(spikes=SPIKES, epochs=None, **options):
        (tmp_path / "spikes.csv").write_text(spikes)
        if epochs:
            (tmp_path / "epochs.csv").write_text(epochs)
        return si.read(tmp_path, **options)

    return read


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["spikeising", *arguments])
        with pytest.raises(SystemExit):
            main()
        return "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize(
    "name", ["Epoch Name", "epoch_label", "Behavioral state", "sleep_stage", "Description", "what"]
)
def test_epoch_names_in_any_spelling_beside_notes(read, name):
    epochs = read(epochs=f"notes,{name},start,stop\nfine,rest,0,2\n,run,2,5\n").epochs
    assert {name: list(e) for name, e in epochs.items()} == {"rest": [(0, 2)], "run": [(2, 5)]}


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("sleep_stage,start,stop\n3,0,2\n5,2,4\n3,4,6", ["3", "5"]),
        ("State code,start,stop\n3,0,2\n5,2,4\n3,4,6", ["3", "5"]),
        ("epoch,start,stop,stage\n1,0,2,REM\n2,2,4,wake", ["REM", "wake"]),
        ("epoch,start,stop,description\n7,0,2,calm\n8,2,4,", ["7", "8"]),
        ("start,stop,n_spikes,notes\n0,2,7,\n2,4,9,odd", ["1", "2"]),
    ],
)
def test_numbers_name_epochs_only_under_a_clear_heading(read, text, names):
    assert list(read(epochs=text).epochs) == names


@pytest.mark.parametrize(
    "pair",
    ["Start Time,End Time", "epoch_start,epoch_end", "tStart,tEnd", "Onset [s],Offset [s]"],
)
def test_starts_and_stops_in_usual_spellings(read, pair):
    assert list(read(epochs=f"label,{pair}\na,1,2").epochs["a"]) == [(1, 2)]


def test_chosen_columns_outrank_names(read):
    columns = {"unit": "who", "time": "When (ms)", "label": "b", "start": "c", "duration": "d"}
    recording = read(ODD, "label,b,c,d,stop\nx,pre,1,2,9\n", columns=columns)
    assert (recording.unit_ids, recording.spike_times(7).tolist()) == ((7, 8), [0.5])
    assert dict(recording.epochs) == {"pre": si.Intervals([(1, 3)])}


def test_columns_without_a_header_are_chosen_by_number(read):
    recording = read("100,3\n200,4\n", time_unit="ms", columns={"time": "column 1"})
    assert recording.spike_times(3).tolist() == [0.1]


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"neuron": "unit"}, "Unknown role 'neuron'"),
        ({"unit": "Cell"}, "You named 'Cell'"),
        ({"unit": ["unit", "wire"]}, "'wire' must name exactly one"),
        ({"ignore": "notes"}, "'notes' must name exactly one"),
        ({"ignore_in_epochs": "notes"}, "'notes' must name exactly one"),
        ({"label": "notes"}, "'notes' must name exactly one"),
        ({"unit": "unit", "ignore": "UNIT"}, "for one role"),
        ({"time": ["a", "b"]}, "one column"),
        ({"stop": "stop", "duration": "start"}, "either 'stop' or 'duration'"),
        (["unit"], "Give columns="),
    ],
)
def test_a_choice_is_obeyed_or_refused(read, columns, cause):
    with pytest.raises(si.InputError, match=cause):
        read(epochs="label,start,stop\na,0,1\n", columns=columns)


def test_advice_on_columns_works_as_printed(run, tmp_path):
    rows = "a,1,0.5\nb,1,0.6\na,1,0.7\nb,1,9.9\n"
    (tmp_path / "spikes.csv").write_text(f'"rat\'s wire, left",unit,when_s\n{rows}')
    (tmp_path / "epochs.csv").write_text("by,label,start,stop\nx,pre,0,6\ny,pre,1,9\n")
    options = ["--columns", "time=when_s"]
    for _ in range(2):  # the epochs, and then the spikes
        printed = re.search(r"give (--columns .*?)\.(\s|$)", run("info", ".", *options))
        options = shlex.split(printed[1])
    assert "Read 2 units" in run("info", ".", *options)


def test_advice_on_counts_works_as_printed(run, tmp_path):
    counts = np.random.default_rng(0).poisson(0.5, (50, 3))
    np.save(tmp_path / "q.npy", counts)
    assert "give --counts," in run("info", "q.npy", "--axes", "bins,units")
    assert "50 bins" in run("info", "q.npy", "--axes", "bins,units", "--counts")
    assert "needs spikes" in run("info", "q.npy", "--counts")
    assert "does not apply" in run("info", "q.npy", "--axes", "bins,units", "--columns", "unit=a")


def test_a_manifest_chooses_columns_for_a_row_or_for_all():
    cells = ["unit=tet, cell & time=t", "columns={'ignore': 'x'}", None]
    table = pd.DataFrame({"path": ["a", "b", "c"], "columns": cells})
    jobs, _ = read_manifest(table, {"columns": ["unit=id", "time=when"]})
    assert [job.settings["columns"] for job in jobs] == [
        {"unit": ["tet", "cell"], "time": ["t"]},
        {"ignore": ["x"]},
        {"unit": ["id"], "time": ["when"]},
    ]
    with pytest.raises(si.InputError, match="Unknown role 'cell'"):
        read_manifest(table, {"columns": {"cell": "id"}})


@pytest.mark.parametrize(("name", "stages"), [("vigilance", ["W", "N"]), ("Score", [1, 2])])
def test_sleep_scoring_is_named_by_its_stages_not_its_count(name, stages):
    table = pd.DataFrame({"Epoch": range(8), "Start": range(8), "Duration": 1, name: stages * 4})
    epochs = si.read(pd.DataFrame({"unit": [1], "time_s": [0.5]}), epochs=table).epochs
    assert {key: each.duration for key, each in epochs.items()} == {str(each): 4 for each in stages}


def test_a_selection_goes_by_the_ids_that_several_columns_make():
    table = pd.DataFrame({"tetrode": [1, 2], "unit": [1, 1], "time_s": [0.5, 0.7]})
    recording = si.read(table, columns={"unit": ["tetrode", "unit"]})
    assert select_where(recording, "unit=2_1").unit_ids == ("2_1",)
