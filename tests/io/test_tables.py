import pandas as pd
import pytest

import spikeising as si

SPIKES = "unit,time (s)\n1,0.5\n2,0.75\n1,1.25\n10,2.5\n"
EXPECTED = {1: [0.5, 1.25], 2: [0.75], 10: [2.5]}
EPOCHS = "label,start,stop\npre,0,1.5\ntask,1.5,2\npre,2.25,2.5\n"


@pytest.fixture
def read(tmp_path):
    def read(spikes=SPIKES, epochs=None, **options):
        (tmp_path / "spikes.csv").write_bytes(
            spikes.encode() if isinstance(spikes, str) else spikes
        )
        if epochs:
            (tmp_path / "epochs.csv").write_bytes(epochs.encode())
        return si.read(tmp_path / "spikes.csv", **options)

    return read


AS_PEOPLE_SAVE = {
    "clean": lambda text: text,
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces": lambda text: text.replace(",", "   "),
    "padded": lambda text: text.replace(",", " , "),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "spaces and decimal commas": lambda text: text.replace(",", " ").replace(".", ","),
    "byte-order mark": lambda text: "\ufeff" + text,
    "Windows line ends": lambda text: text.replace("\n", "\r\n"),
    "title": lambda text: "Rat 5, day 3\n\n" + text,
    "title like a header": lambda text: "Unit time, label start stop\n" + text,
    "empty rows": lambda text: text.replace("\n", "\n\n,\n"),
    "capitals": str.upper,
    "trailing separators": lambda text: text.replace("\n", ",,\n"),
    "quotes": lambda text: '"' + text.replace(",", '","').replace("\n", '"\n"')[:-1],
    "commented header": lambda text: "# " + text.replace(",", " "),
    "no header": lambda text: text.split("\n", 1)[1],
}


@pytest.mark.parametrize("change", AS_PEOPLE_SAVE.values(), ids=AS_PEOPLE_SAVE)
def test_tables_as_people_save_them(read, change):
    recording = read(change(SPIKES), change(EPOCHS), time_unit="s")
    assert recording.unit_ids == (1, 2, 10)
    assert {unit: recording.spike_times(unit).tolist() for unit in EXPECTED} == EXPECTED
    assert recording.epochs["pre"] == si.Intervals([(0, 1.5), (2.25, 2.5)])


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("Time (ms),Cluster ID\n1250,1\n500,1\n", {}),
        ("spike_time_ms,neuron\n500,1.0\n1250,1.0\n", {}),
        ('unit,time_ms\n1,500.0\n1,"1,250.0"\n', {}),
        ("unit;time_ms\n1;500,0\n1;1.250,0\n", {}),
        ("unit,sample\n1,10000\n1,25000\n", {"sampling_rate": 20_000}),
        ("5.0e-1 1.0e+0\n1.25e+0 1.0e+0\n", {"time_unit": "s"}),
    ],
)
def test_columns_and_units_are_found_by_name_or_content(read, text, options):
    assert read(text, **options).spike_times(1).tolist() == [0.5, 1.25]


def test_names_stay_text_and_properties_are_kept(read):
    recording = read("unit,time_s,tetrode\n01,0.5,a\n1,0.6,b\nx,0.7,b\ncélula,0.8,c\n")
    assert recording.units["electrode"].to_dict() == {"01": "a", "1": "b", "x": "b", "célula": "c"}


@pytest.mark.parametrize(
    "epochs",
    [
        "Epoch,Start (ms),End (ms)\npre,500,2000\n",
        "what,start,stop,units\npre,500,2000,ms\n",
        "start_s,duration_ms,name\n0.5,1500,pre\n",
        "label,start,stop\npre,0.5,1.5\nPRE,1,2\n",
    ],
)
def test_ways_to_write_an_epoch(read, epochs):
    assert dict(read(epochs=epochs).epochs) == {"pre": si.Intervals([(0.5, 2)])}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"spikes": "unit,time\n1,0.5\n"}, "no time unit"),
        ({"time_unit": "ms"}, "contradicts"),
        ({"spikes": SPIKES + "2,NaN\n"}, "line 6: the time is NaN"),
        ({"spikes": SPIKES + "\n2,\n"}, "line 7: the time is NaN, missing"),
        ({"spikes": SPIKES + ",3.5\n"}, "line 6: the unit is missing"),
        ({"spikes": "unit,time_s\n1,0,5\n"}, "more cells than columns"),
        ({"spikes": "unit;time_s\n1;1,234\n"}, "decimals or thousands"),
        ({"spikes": "unit;time_s\n1;1,5\n1;2.5\n"}, "mixes decimal"),
        ({"spikes": "3,100\n4,200\n", "time_unit": "ms"}, "either column"),
        ({"spikes": "tetrode,unit,time_s\n1,1,0.5\n2,1,0.7\n"}, "more than one tetrode"),
        ({"spikes": "Channel,Unit,Timestamp (s)\n1,1,0.5\n2,1,0.7\n"}, "more than one Channel"),
        ({"spikes": "unit,trial,time_s\n1,1,0.5\n1,1,0.9\n1,2,0.7\n"}, "clocks probably restart"),
        ({"spikes": SPIKES + "#N/A,3.5\n"}, "line 6: the unit is missing"),
        ({"spikes": "unit;time_ms\n1;987\n1;1.234\n"}, "line 3: The point could mark"),
        ({"spikes": "1,0.1\n1,0.2\n" + SPIKES}, "rows above its header"),
        ({"spikes": "1,0.1\n" + SPIKES}, "rows above its header"),
        ({"spikes": "unit,time_s,x\n1,0.1,2\nunit,time_s,x\n1,0.2,2\n"}, "line 3"),
        (
            {"spikes": "unit,time_s\n" + "".join(f"{k},1\n" for k in range(60_000))},
            "changed places",
        ),
        ({"epochs": "what,who,start,stop\npre,me,0,2\n"}, "not all recognised"),
        ({"epochs": "day,label,start,stop\n1,pre,0,2\n2,pre,0,3\n"}, "differ in 'day' overlap"),
        ({"spikes": "unit,time_s,Area\n1,0.5,CA1\n1,0.6,PFC\n"}, "more than one Area"),
        ({"spikes": "unit,time_s,tetrode_id\n1,0.5,1\n1,0.6,2\n"}, "more than one tetrode_id"),
        ({"spikes": "unit,trial_no,time_s\n1,1,0.5\n1,1,0.9\n1,2,0.7\n"}, "clocks probably"),
        ({"spikes": SPIKES + "Total,5.0\n"}, "line 6: this sums up"),
        ({"spikes": "1,\n2,0.5\n", "time_unit": "s"}, "not all recognised"),
        ({"variable": "S"}, "for MATLAB, NWB and NIX"),
        ({"spikes": "unit,time_s\n"}, "no rows"),
        ({"spikes": ""}, "is empty"),
        ({"spikes": SPIKES.encode("utf-16")}, "UTF-8"),
        ({"epochs": "what,t0,span\npre,0,2\n"}, "not all recognised"),
        ({"epochs": "label,start,stop\npre,2,1\n"}, "line 2: the interval stops before"),
        ({"format": "abc"}, "Unknown format"),
        ({"quality": "good"}, "no quality labels"),
    ],
)
def test_doubtful_tables_name_the_cause(read, options, cause):
    with pytest.raises(si.InputError, match=cause):
        read(**options)


@pytest.mark.parametrize("ids", [("3.1", "3.10"), ("01", "1"), ("123456781", "0123456781")])
def test_ids_that_are_equal_as_numbers_stay_apart(read, ids):
    assert set(read(f"unit,time_s\n{ids[0]},0.5\n{ids[1]},1.5\n").unit_ids) == set(ids)


@pytest.mark.parametrize("ids", [("01", "1"), ("10234", "010234"), (10234, 7_000_001)])
def test_without_a_header_long_ids_are_read_as_short_ones_are(read, ids):
    assert set(read(f"{ids[0]},0.5\n{ids[1]},1.5\n", time_unit="s").unit_ids) == set(ids)


def test_noise_is_left_out_unless_asked_for(read):
    text = "unit,time_s,quality\n1,0.5,Noise\n2,0.6,mua\n3,0.7,good\n"
    assert [read(text, quality=q).unit_ids for q in (None, "good", "all")] == [
        (2, 3),
        (3,),
        (1, 2, 3),
    ]


def test_an_epochs_table_is_found_beside_the_spikes_but_never_guessed(tmp_path, monkeypatch):
    (tmp_path / "day").mkdir()
    (tmp_path / "day/rat1.csv").write_text(SPIKES)
    (tmp_path / "day/epochs.csv").write_text(EPOCHS)
    monkeypatch.chdir(tmp_path)
    assert not si.read("day/rat1.csv").epochs
    assert "task" in si.read("day/rat1.csv", epochs="epochs.csv").epochs
    (tmp_path / "epochs.csv").write_text("label,start,stop\nother,0,1\n")
    with pytest.raises(si.InputError, match="which differ"):
        si.read("day/rat1.csv", epochs="epochs.csv")


@pytest.mark.parametrize(
    "text", ["0,1.5\n2,3\n", "0 1,5\n2 3\n", "start_ms;end_ms\n0;1500\n2000;3000"]
)
def test_rows_without_labels_are_numbered_or_given_one_name(read, text, tmp_path):
    epochs = read(epochs=text).epochs
    assert (list(epochs["1"]), list(epochs["2"])) == ([(0, 1.5)], [(2, 3)])
    named = si.read(tmp_path, epochs={"sws": "epochs.csv"}).epochs
    assert dict(named) == {"sws": epochs["1"] | epochs["2"]}


def test_epochs_from_a_workbook(read, tmp_path):
    read()
    rows = [
        ["Rat 5", *[""] * 3],
        [""] * 4,
        ["", "Epoch", "Start (min)", "End (min)"],
        ["", "pré", 0, 1.5],
    ]
    with pd.ExcelWriter(tmp_path / "e.xlsx") as book:
        pd.DataFrame([["notes"]]).to_excel(book, sheet_name="about", header=False, index=False)
        pd.DataFrame(rows).to_excel(book, sheet_name="day 1", header=False, index=False)
    assert dict(si.read(tmp_path, epochs="e.xlsx").epochs) == {"pré": si.Intervals([(0, 90)])}
    with pd.ExcelWriter(tmp_path / "e.xlsx", mode="a") as book:
        pd.DataFrame(rows).to_excel(book, sheet_name="day 2", header=False, index=False)
    with pytest.raises(si.InputError, match="sheets 'day 1', 'day 2'"):
        si.read(tmp_path, epochs="e.xlsx")


def test_a_doubtful_number_far_below_the_top_is_still_examined(read):
    rows = "".join(f"1;{k},5\n" for k in range(200))
    assert read("unit;time_s\n" + rows + "1;1.234,5\n").trains[0][-1] == 1234.5
    with pytest.raises(si.InputError, match="line 202"):
        read("unit;time_s\n" + rows + "1;300.5\n")


@pytest.mark.parametrize("late_id", ["01", "1.0", "123456", "x"])
def test_an_unusual_id_far_below_the_top_stays_apart(read, late_id):
    rows = "".join(f"1,{k}.5\n" for k in range(200))
    recording = read(f"unit,time_s\n{rows} , \n{late_id},0.25\n")
    assert {str(unit): len(recording.spike_times(unit)) for unit in recording.unit_ids} == {
        "1": 200,
        late_id: 1,
    }


def test_a_result_knows_its_recording_whichever_qualities_are_read(read):
    text = "unit,time_s,quality\n1,0.5,noise\n2,0.6,mua\n3,0.7,good\n"
    assert len({read(text, quality=q).source for q in (None, "good", "all")}) == 1


def test_a_sorters_labels_are_the_quality_under_any_usual_name(read):
    recording = read("unit,time_s,group\n1,0.5,noise\n2,0.6,mua\n3,0.7,good\n")
    assert (recording.unit_ids, recording.electrodes) == ((2, 3), None)
    with pytest.warns(si.SpikeisingWarning, match="'mau'"):
        assert read("unit,time_s,KSLabel\n2,0.6,mua\n3,0.7,good\n", quality="good,mau").n_units == 1


def test_a_table_given_as_one_epoch_keeps_to_its_label_and_its_unit(read, tmp_path):
    read(epochs=EPOCHS)
    assert list(si.read(tmp_path, epochs={"Task": "epochs.csv"}).epochs["Task"]) == [(1.5, 2)]
    with pytest.raises(si.InputError, match="not all 'sws'"):
        si.read(tmp_path, epochs={"sws": "epochs.csv"})
    in_ms = pd.DataFrame({"unit": [1, 1], "time": [500.0, 9e5]})
    with pytest.raises(si.InputError, match="If the epochs are in seconds"):
        si.read(in_ms, time_unit="ms", epochs={"sws": pd.DataFrame([[0, 900]])})


def test_another_columns_decimal_mark_makes_no_thousands(read):
    assert read('unit,time_s,wires\n1,1.234,"1,2"\n').spike_times(1).tolist() == [1.234]
    with pytest.raises(si.InputError, match="decimals or thousands"):
        read("unit;time_s;depth\n1;1.234;12,5\n")


def test_accents_are_the_same_however_they_are_encoded(read):
    assert read("unit,time_s\n\u00e9,0.5\ne\u0301,0.7\n").unit_ids == ("\u00e9",)


def test_every_column_with_one_value_per_unit_keeps_its_name_and_kind(read):
    units = read("unit,time_s,Wire,x,kind\n1,0.5,3,NA, a\n\n1,0.6,,,a\n2,0.7,4,1.5,\n").units
    assert read("unit,time_s,ok\n1,0.5,TRUE\n2,0.7,FALSE\n").select(ok=True).unit_ids == (1,)
    expected = {"Wire": [3, 4], "x": [None, 1.5], "kind": ["a", None]}
    pd.testing.assert_frame_equal(units, pd.DataFrame(expected, units.index))
