"""Files of intervals as epochs=, and options that are obeyed or refused."""

import numpy as np
import pandas as pd
import pytest

import spikeising as si
from tests import recordings
from tests.io import writers

SPIKES = pd.DataFrame({"unit": [1, 1], "time_s": [0.5, 9.5]})
PAIRS = np.array([[0.0, 1.0], [2.0, 3.0]])


def epochs_of(source, **options):
    epochs = si.read(SPIKES, epochs=source, **options).epochs
    return {name: np.asarray(each).tolist() for name, each in epochs.items()}


@pytest.mark.parametrize("version", ["5", "7.3"])
@pytest.mark.parametrize(
    ("variables", "name"),
    [
        (
            {"SleepState": {"ints": {"NREMstate": PAIRS.astype("u2")}, "auto": PAIRS + 1}},
            "NREMstate",
        ),
        ({"ripples": {"timestamps": PAIRS, "peaks": [0.5, 2.5], "band": PAIRS[1]}}, "ripples"),
        ({"task": {"runs": {"tstart": PAIRS[:, 0], "tend": PAIRS[:, 1]}}}, "runs"),
        ({"sws": PAIRS, "trace": np.arange(5.0)}, "sws"),
    ],
)
def test_matlab_intervals(tmp_path, variables, name, version):
    path = writers.save_mat(tmp_path / "a.mat", variables, version)
    assert epochs_of(path) == {name: PAIRS.tolist()}
    assert epochs_of({"rest": path}) == {"rest": PAIRS.tolist()}


def test_only_matlab_intervals_of_no_convention_take_the_time_unit(tmp_path):
    spikes = pd.DataFrame({"unit": [1, 1], "time": [500, 2500]})
    for variables in ({"sws": 1000 * PAIRS}, {"states": {"ints": {"sws": PAIRS}}}):
        path = writers.save_mat(tmp_path / "a.mat", variables, "5")
        assert si.read(spikes, epochs=path, time_unit="ms").epochs["sws"] == si.Intervals(PAIRS)


def test_the_intervals_of_other_formats(tmp_path):
    file = writers.nwb_file()
    for start, stop in PAIRS:
        file.add_epoch(start, stop, ["rest"])
    (tmp_path / "a.rest.evt").write_text(
        "0 rest start\n1e3 rest stop\n2e3 rest start\n3e3 rest stop"
    )
    for path in (
        writers.save_nwb(tmp_path, file),
        writers.neuroexplorer(tmp_path, [[1]]),
        tmp_path / "a.rest.evt",
    ):
        assert epochs_of(path) == {"rest": PAIRS.tolist()}
    (tmp_path / "1_SwsPOST.dat").write_text("0 1000\n2000 3000\n")
    assert epochs_of(tmp_path / "1_SwsPOST.dat") == {"post": PAIRS.tolist()}


def test_a_file_of_several_epochs_or_of_none_is_not_guessed_at(tmp_path):
    path = writers.save_mat(tmp_path / "a.mat", {"rem": PAIRS[0], "sws": PAIRS[1]}, "5")
    assert epochs_of({"SWS": path}) == {"SWS": [[2, 3]]}
    with pytest.raises(si.InputError, match="'rem', 'sws', and none is 'rest'"):
        epochs_of({"rest": path})
    with pytest.raises(si.InputError, match="holds no intervals"):
        epochs_of(writers.save_mat(path, {"trace": np.arange(5.0)}, "5"))


def test_real_buzcode_files_have_their_known_counts():
    folder = recordings.folder("buzcode")
    states = si.read(SPIKES, epochs=folder / "merge.SleepState.states.mat").epochs
    assert (len(states["NREMstate"]), states["NREMstate"].duration) == (109, 11_297)
    assert (len(states["REMstate"]), states["REMstate"].duration) == (15, 568)
    ripples = si.read(SPIKES, epochs={"ripples": folder / "merge.RO1.evt"}).epochs["ripples"]
    assert (len(ripples), round(ripples.duration, 1)) == (4258, 130.8)


@pytest.mark.parametrize("name", [name for name in writers.WRITERS if name != "text"])
def test_no_format_ignores_an_option(tmp_path, name):
    path = writers.WRITERS[name](tmp_path, [[100, 30_000], [200, 20_000]])
    options = {"time_unit": "ms", "columns": {"unit": "cell"}}
    if name not in ("phy", "klusters"):
        options["sampling_rate"] = 30_000
    for option, value in options.items():
        with pytest.raises(si.InputError, match=f"{option}= was given, but neither"):
            si.read(path, **{option: value})
    assert si.read(path, time_unit="s").trains[0][-1] == 1.5


def test_an_option_may_be_for_the_epochs_alone(tmp_path):
    path = writers.nwb(tmp_path, [[100, 30_000]])
    in_samples = pd.DataFrame({"label": ["a"], "start (samples)": [0], "stop (samples)": [500]})
    by_rate = si.read(path, epochs=in_samples, sampling_rate=500)
    by_unit = si.read(path, epochs={"a": (0, 1000)}, time_unit="ms")
    assert list(by_rate.epochs["a"]) == list(by_unit.epochs["a"]) == [(0, 1)]
    assert by_rate.trains[0][-1] == by_unit.trains[0][-1] == 1.5
    with pytest.raises(si.InputError, match="Leave format= out"):
        si.read(SPIKES, format="phy")


def test_an_empty_or_faulty_field_is_never_replaced_by_another(tmp_path):
    def saved(name, struct):
        return writers.save_mat(tmp_path / f"{name}.mat", {name: struct}, "5")

    assert epochs_of({"REM": saved("a", {"ints": {"NREM": PAIRS, "REM": []}})}) == {"REM": []}
    with pytest.raises(si.InputError, match=r"'b\.ints\.NREM'.*stops before it starts"):
        epochs_of(saved("b", {"ints": {"NREM": PAIRS[:, ::-1], "WAKE": PAIRS}}))
    with pytest.raises(si.InputError, match="holds no intervals"):
        epochs_of(saved("ripples", {"timestamps": [], "detectorinfo": {"band": [130.0, 200.0]}}))


def test_columns_of_epochs_need_a_table_of_epochs(tmp_path):
    table = pd.DataFrame({"what": ["a"], "start": [0], "stop": [1]})
    path = writers.nwb(tmp_path, [[100, 30_000]])
    assert list(si.read(path, epochs=table, columns={"label": "what"}).epochs) == ["a"]
    with pytest.raises(si.InputError, match="'label' of a table of epochs, but none was read"):
        si.read(SPIKES, columns={"label": "what"})


def test_nwb_epochs_are_named_by_any_spelling_of_their_column(tmp_path):
    file = writers.nwb_file()
    for name in ("protocol_type", "notes"):
        file.add_epoch_column(name, "")
    file.add_epoch(0.0, 1.0, protocol_type="rest", notes="calm")
    assert epochs_of(writers.save_nwb(tmp_path, file)) == {"rest": [[0, 1]]}


@pytest.mark.parametrize(
    ("name", "is_scoring"),
    [("day1_nrem.csv", True), ("sleep_scores.csv", True), ("sleep_ripples.csv", False)],
)
def test_unlabelled_rows_are_scoring_if_their_file_is_named_so(name, is_scoring, tmp_path):
    (tmp_path / name).write_text("start,stop,score\n0,20,1\n20,160,2\n")
    spikes = pd.DataFrame({"unit": 1, "time (s)": [0.5, 160.0]})
    assert si.read(spikes, epochs=tmp_path / name).scoring == (("1", "2") if is_scoring else ())
