import numpy as np
import pandas as pd
import pytest
from pynwb import TimeSeries
from pynwb.behavior import CompassDirection, Position, SpatialSeries

import spikeising as si
from tests import recordings
from tests.io import writers

TIMES = np.arange(0, 20, 0.125)
XY = np.column_stack([10 + 8 * TIMES, 200 - 6 * TIMES])
SPIKES = pd.DataFrame({"unit": [1, 1], "time (s)": [0.5, 20.0]})


def rows(separator=",", time=1, length=1, order=(0, 1, 2)):
    table = np.column_stack([time * TIMES, length * XY])[:, list(order)]
    return "".join(separator.join(f"{cell:.8g}" for cell in row) + "\n" for row in table)


TABLES = {
    "clean": ("time (s),x (cm),y (cm)\n" + rows(), "cm"),
    "no units": ("t,X,Y\n" + rows(), None),
    "no header": (rows("\t"), None),
    "other units": ("Timestamp_ms,pos_x_m,pos_y_m\n" + rows(time=1000, length=0.01), "cm"),
    "a row of units": ("time,x,y\nms,mm,mm\n" + rows(time=1000, length=10), "cm"),
    "EthoVision": ("Trial time,X center,Y center\n" + rows(), None),
    "Bonsai": ("Timestamp,Item1.X,Item1.Y\n" + rows(), None),
    "other order": ("y [px],x [px],time\n" + rows(order=(2, 1, 0)), None),
    "title and commas": ("Rat 5\n\nTime (s);X (cm);Y (cm)\n" + rows(";").replace(".", ","), "cm"),
}


@pytest.mark.parametrize(("text", "unit"), TABLES.values(), ids=TABLES)
def test_tables_as_people_save_them(text, unit, tmp_path):
    (tmp_path / "p.csv").write_text(text)
    tracking = si.read(SPIKES, position=tmp_path / "p.csv").tracking
    np.testing.assert_allclose(np.c_[tracking.times, tracking.position], np.c_[TIMES, XY])
    np.testing.assert_allclose(tracking.speed, 10)
    assert tracking.unit == unit


@pytest.mark.parametrize("cell", ["", "NaN", "NA", "-"])
def test_empty_cells_are_gaps(cell, tmp_path):
    lines = [f"{t},{cell},{cell}" if t < 1 or 5 < t < 8 else f"{t},{t},0" for t in TIMES]
    (tmp_path / "p.csv").write_text("\n".join(["time,x,y", *lines]))
    assert list(si.read_position(tmp_path / "p.csv").tracked) == [(1, 5), (8, 19.875)]


def test_a_table_of_speed():
    tracking = si.read_position(pd.DataFrame({"time": TIMES, "Speed (m/s)": 0.2}))
    assert (tracking.has_position, tracking.speed[0]) == (False, pytest.approx(20))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,x,y\n0,1,1\n0.1,lost,1\n", "line 3: the x is .* not a number"),
        ("time,a,b\n0,1,1\n", r"such as 'time \(s\),x \(cm\),y \(cm\)'.*position_time"),
        ("time,x (cm),y (m)\n" + rows(), "different units"),
        ("time,x,y\n" + rows(time=1000), "Check its time unit"),
    ],
)
def test_bad_tables_name_the_cause(text, message, tmp_path):
    (tmp_path / "p.csv").write_text(text)
    with pytest.raises(si.InputError, match=message):
        si.read(SPIKES, position=tmp_path / "p.csv")


def test_a_folders_own_table_is_read_and_never_stops_the_spikes(tmp_path):
    (tmp_path / "spikes.csv").write_text("unit,time\n1,500\n1,20000")
    (tmp_path / "position.csv").write_text("time,x,y\n" + rows(time=1000))
    assert si.read(tmp_path, time_unit="ms").tracking.times[-1] == TIMES[-1]
    SPIKES.to_csv(tmp_path / "spikes.csv", index=False)
    with pytest.warns(si.SpikeisingWarning, match="position was left out"):
        assert si.read(tmp_path).tracking is None


@pytest.mark.parametrize("version", ["5", "7.3"])
@pytest.mark.parametrize(
    ("struct", "unit"),
    [
        ({"tvec": TIMES, "data": XY.T}, None),
        ({"timestamps": TIMES, "position": {"x": XY[:, 0], "y": XY[:, 1], "units": "cm"}}, "cm"),
    ],
)
def test_matlab(struct, unit, version, tmp_path):
    tracking = si.read_position(writers.save_mat(tmp_path / "p.mat", {"pos": struct}, version))
    np.testing.assert_allclose(tracking.position, XY)
    assert tracking.unit == unit


def nwb_with(folder, **series):
    file = writers.nwb_file()
    file.add_unit(spike_times=[0.5, 20.0])
    module = file.create_processing_module("behavior", "")
    made = [SpatialSeries(name=k, reference_frame="", **each) for k, each in series.items()]
    module.add(Position(spatial_series=made))
    heading = SpatialSeries(name="heading", data=TIMES, timestamps=TIMES, reference_frame="")
    module.add(CompassDirection(spatial_series=heading))
    return writers.save_nwb(folder, file)


@pytest.mark.parametrize(
    ("series", "unit"),
    [
        ({"a": {"data": XY, "rate": 8.0, "conversion": 0.01}}, "cm"),
        ({"a": {"data": XY, "timestamps": TIMES}}, None),
        (
            {k: {"data": v / 100, "timestamps": TIMES} for k, v in zip("xy", XY.T, strict=True)},
            "cm",
        ),
        (
            {
                "late": {"data": XY[50:], "timestamps": TIMES[50:], "unit": "centimeters"},
                "early": {"data": XY[:50], "timestamps": TIMES[:50], "unit": "centimeters"},
            },
            "cm",
        ),
    ],
    ids=["rate and conversion", "metres by default", "x and y", "parts"],
)
def test_nwb(series, unit, tmp_path):
    tracking = si.read(nwb_with(tmp_path, **series)).tracking
    np.testing.assert_allclose(np.c_[tracking.times, tracking.position], np.c_[TIMES, XY])
    assert tracking.unit == unit


def test_a_track_may_lie_along_the_third_axis(tmp_path):
    data = np.column_stack([0 * TIMES, 0 * TIMES + 0.05, 0.2 * TIMES])
    rec = si.read(nwb_with(tmp_path, body={"data": data, "timestamps": TIMES}))
    np.testing.assert_allclose(rec.speed, 20)


def test_a_unit_of_length_can_be_given_and_must_be_used():
    table = pd.DataFrame({"time": TIMES, "x": XY[:, 0] / 100})
    assert si.read(SPIKES, position=table, length_unit="m").speed[50] == pytest.approx(8)
    with pytest.raises(si.InputError, match="no position is read"):
        si.read(SPIKES, length_unit="m")


def test_among_several_nwb_series_one_is_chosen_by_name(tmp_path):
    path = nwb_with(tmp_path, red={"data": XY, "rate": 8.0}, green={"data": XY + 3, "rate": 8.0})
    with pytest.warns(si.SpikeisingWarning, match="Choose one"):
        assert si.read(path).tracking is None
    assert si.read(path, position="green").position[0, 0] == 13


def test_an_nwb_speed_is_read_by_its_name(tmp_path):
    file = writers.nwb_file()
    file.add_unit(spike_times=[0.5, 20.0])
    file.add_acquisition(TimeSeries(name="running_speed", data=TIMES, unit="m/s", rate=8.0))
    rec = si.read(writers.save_nwb(tmp_path, file), position="running_speed")
    np.testing.assert_allclose(rec.speed[16:-16], 100 * TIMES[16:-16], rtol=1e-6)


def test_r042_runs_during_its_trials_more_than_in_its_waits():
    folder = recordings.folder("ca1-R042")
    own, rec = si.read(folder, position="pos.mat"), si.datasets.load("ca1-R042")
    assert (own.position.shape, len(rec.epochs["trials"])) == ((130_363, 2), 18)
    for running in (own.running(), rec.running()):
        trials, waits, rest = (
            (running & rec.epochs[k]).duration / rec.epochs[k].duration
            for k in ("trials", "waits", "pre")
        )
        assert trials > 0.5 > 0.1 > waits > rest


def test_epochs_come_from_several_files(tmp_path):
    for name, line in (("a.csv", "pre,0,5"), ("b.csv", "NREM,1,2")):
        (tmp_path / name).write_text(line)
    a, b = tmp_path / "a.csv", tmp_path / "b.csv"
    assert list(si.read(SPIKES, epochs=[a, b]).epochs) == ["pre", "NREM"]
    with pytest.raises(si.InputError, match="Several sources of epochs have 'pre'"):
        si.read(SPIKES, epochs=[a, a])
