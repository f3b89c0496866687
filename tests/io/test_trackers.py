"""The files of tracking systems, and the units and speeds that tables of position state."""

import numpy as np
import pandas as pd
import pytest
from pynwb.behavior import Position, SpatialSeries

import spikeising as si
from tests import recordings
from tests.io import writers

FRAMES = np.arange(2500)
TIMES = FRAMES / 25
# At 25 cm/s round a ring for 10 s, still for 10 s, and so on.
SPEED = 25.0 * (TIMES % 20 < 10)
ANGLE = np.cumsum(SPEED) / 25 / 50
X, Y = 60 + 50 * np.cos(ANGLE), 60 + 50 * np.sin(ANGLE)
XY, ONES = np.column_stack([X, Y]), np.ones(len(TIMES))
HIDDEN = (TIMES >= 32) & (TIMES < 36)
SPIKES = pd.DataFrame({"unit": 1, "time (s)": [0.5, 100.0]})


def write(path, header, *columns, separator=","):
    rows = pd.DataFrame(dict(enumerate(columns))).to_csv(header=False, index=False, sep=separator)
    path.write_text("".join(f"{line}\n".replace(",", separator) for line in header) + rows)
    return path


def assert_is_the_path(tracking, scale=1, unit=None, hidden=False):
    expected = np.where((HIDDEN & hidden)[:, None], np.nan, scale * XY)
    np.testing.assert_allclose(tracking.times, TIMES, atol=1e-9)
    np.testing.assert_allclose(tracking.position, expected, atol=0.51 * (scale > 1), rtol=1e-6)
    assert tracking.unit == unit


def trodes(path, scale):
    pixels = np.round(4 * XY) * ~HIDDEN[:, None]
    records = np.zeros(len(TIMES), "<u4,<u2,<u2,<u2,<u2")
    records["f0"], records["f3"], records["f4"] = 1200 * FRAMES, *pixels.T
    path.write_bytes(
        f"<Start settings>\nclockrate: 30000\npixel scale: {scale} pix/cm\nFields: <time uint32>"
        "<xloc uint16><yloc uint16><xloc2 uint16><yloc2 uint16>\n<End settings>\n".encode()
        + records.tobytes()
    )
    return path


def test_trodes_gives_the_lamp_that_was_seen_at_the_stated_scale(tmp_path):
    path = tmp_path / "a.videoPositionTracking"
    assert_is_the_path(si.read_position(trodes(path, 0)), 4, hidden=True)
    scaled = si.read_position(trodes(path, 4))
    assert scaled.unit == "cm"
    np.testing.assert_allclose(scaled.position[~HIDDEN], XY[~HIDDEN], atol=0.13)
    path.write_bytes(path.read_bytes()[:-3])
    with pytest.raises(si.InputError, match="cut short"):
        si.read_position(path)


def test_a_whl_file_needs_the_frame_rate_that_fits_the_spikes(tmp_path):
    lamp = np.where(HIDDEN[:, None], -1, XY)
    path = write(tmp_path / "a.whl", [], *lamp.T, -ONES, -ONES, separator="\t")
    with pytest.raises(si.InputError, match=r"frame_rate=.*about 25 Hz"):
        si.read(SPIKES, position=path)
    with pytest.raises(si.InputError, match=r"frames end at 64\.0 s.*about 25 Hz"):
        si.read(SPIKES, position=path, frame_rate=39.0625)
    assert_is_the_path(si.read(SPIKES, position=path, frame_rate=25).tracking, hidden=True)


def test_no_frame_rate_is_suggested_for_spikes_whose_clock_starts_late(tmp_path):
    path = write(tmp_path / "a.whl", [], X, Y, separator=" ")
    with pytest.raises(si.InputError, match=r"frame_rate=\.$"):
        si.read(SPIKES.assign(**{"time (s)": [50.5, 150.0]}), position=path)


@pytest.mark.parametrize("separator", [",", ";"])
def test_deeplabcut_gives_the_body_where_it_was_likely(separator, tmp_path):
    header = ["scorer" + ",net" * 6, "bodyparts" + ",corner" * 3 + ",Body" * 3]
    header.append("coords" + ",x,y,likelihood" * 2)
    columns = FRAMES, ONES, ONES, ONES, X, Y, np.where(HIDDEN, 0.5, 0.9)
    path = write(tmp_path / "p.csv", header, *columns, separator=separator)
    assert_is_the_path(si.read(SPIKES, position=path, frame_rate=25).tracking, hidden=True)
    with pytest.raises(si.InputError, match="counts frames"):
        si.read_position(path)


def test_one_of_deeplabcuts_several_animals_must_be_chosen(tmp_path):
    header = ["scorer" + ",net" * 6, "individuals" + ",a" * 3 + ",b" * 3]
    header += ["bodyparts" + ",head" * 6, "coords" + ",x,y,likelihood" * 2]
    path = write(tmp_path / "p.csv", header, FRAMES, Y, X, ONES, X, Y, ONES)
    with pytest.raises(si.InputError, match=r"columns=\{'point': 'a head'\}"):
        si.read(SPIKES, position=path, frame_rate=25)
    rec = si.read(SPIKES, position=path, frame_rate=25, columns={"point": "b head"})
    assert_is_the_path(rec.tracking)


def test_sleap_joins_tracks_that_follow_each_other_and_not_those_that_overlap(tmp_path):
    header = ["track,frame_idx,instance.score,tail.x,tail.y,tail.score,head.score,head.x,head.y"]
    tracks = np.where(TIMES < 50, "track_0", "track_1")
    columns = tracks, FRAMES, ONES, Y, X, ONES, np.where(HIDDEN, 0.1, 0.4), X, Y
    path = write(tmp_path / "p.csv", header, *columns)
    assert_is_the_path(si.read_position(path, frame_rate=25), hidden=True)
    both = np.repeat(["a", "b"], len(X)), np.r_[FRAMES, FRAMES], np.r_[Y, X], np.r_[X, Y]
    write(path, ["track,frame_idx,head.x,head.y"], *both)
    with pytest.raises(si.InputError, match="tracks 'a head', 'b head'"):
        si.read_position(path, frame_rate=25)
    assert_is_the_path(si.read_position(path, frame_rate=25, variable="b head"))


@pytest.mark.parametrize(("unit", "per_cm"), [("Meters", 0.01), ("Millimeters", 10)])
def test_motive_gives_the_rigid_bodys_position_in_the_stated_unit(unit, per_cm, tmp_path):
    header = [
        f"Format Version,1.23,Take Name,in m,Length Units,{unit},Coordinate Space,Global",
        "",
        ",Type" + ",Marker" * 3 + ",Rigid Body" * 7,
        ",Name" + ",m1" * 3 + ",rat" * 7,
        ",ID" + ",1" * 10,
        "," + ",Position" * 3 + ",Rotation" * 4 + ",Position" * 3,
        "Frame,Time (Seconds),X,Y,Z,X,Y,Z,W,X,Y,Z",
    ]
    columns = FRAMES, TIMES, *[ONES] * 7, per_cm * X, per_cm * 5 * ONES, per_cm * Y
    tracking = si.read_position(write(tmp_path / "take.csv", header, *columns))
    np.testing.assert_allclose(tracking.position, np.c_[X, 5 * ONES, Y])
    assert tracking.unit == "cm"


TABLES = {
    "two lamps": (["time,xloc,yloc,xloc2,yloc2"], [TIMES, X, Y, Y, X], None),
    "numbered lamps": (["time,x1,y1,x2,y2"], [TIMES, X, Y, Y, X], None),
    "a body part": (["time,head_position_x,head_position_y"], [TIMES, X, Y], None),
    "a heading and no header": ([], [TIMES, X, Y, ANGLE % (2 * np.pi)], None),
    "an empty z": (["time,x,y,z"], [TIMES, X, Y, np.nan * ONES], None),
    "inches": (["time,x (inches),y (inches)"], [TIMES, X / 2.54, Y / 2.54], "cm"),
    "a unit in prose": (["Rat 5, position in mm", "time,x,y"], [TIMES, 10 * X, 10 * Y], "cm"),
    "a named unit": (["Length Units,Meters", "time,x,y"], [TIMES, X / 100, Y / 100], "cm"),
    "a joined unit": (["time,xmm,ymm"], [TIMES, 10 * X, 10 * Y], "cm"),
    "the arena's unit": (["Arena diameter in cm: 100", "time,x,y"], [TIMES, X, Y], None),
    "two units": (["Speed in m/s; position in mm", "time,x,y"], [TIMES, 10 * X, 10 * Y], "cm"),
    "the speed's unit": (["Speed in m/s", "time,x,y"], [TIMES, X, Y], None),
    "a male rat": (["Rat 5 (M)", "time,x,y"], [TIMES, X, Y], None),
    "arbitrary units": (["time,x (a.u.),y (a.u.)"], [TIMES, X, Y], None),
}


@pytest.mark.parametrize(("header", "columns", "unit"), TABLES.values(), ids=TABLES)
def test_tables_give_the_path(header, columns, unit, tmp_path):
    assert_is_the_path(si.read_position(write(tmp_path / "p.csv", header, *columns)), unit=unit)


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        (["frame,x,y"], [FRAMES, X, Y]),
        (["time,x,y"], [FRAMES, X, Y]),
        (["time (s),x,y"], [FRAMES, X, Y]),
        (["x,y"], [X, Y]),
        ([], [FRAMES, X, Y]),
        ([], [X, Y]),
    ],
)
def test_frames_are_never_seconds(header, columns, tmp_path):
    path = write(tmp_path / "p.csv", header, *columns)
    with pytest.raises(si.InputError, match=r"frame.*frame_rate="):
        si.read(SPIKES, position=path, time_unit="s", length_unit="cm")
    assert_is_the_path(si.read(SPIKES, position=path, frame_rate=25).tracking)


@pytest.mark.parametrize(
    ("header", "columns", "message"),
    [
        (["Length units: furlongs", "time,x,y"], [TIMES, X, Y], "states the unit 'furlongs'"),
        (["time,x,y", "s,cm,furlongs"], [TIMES, X, Y], "different units"),
        (["time,x,smooth_y"], [TIMES, X, Y], "a y with an unusual name"),
        ([], [TIMES, X, ONES, Y], "4 columns and no header"),
        ([], [X, Y, Y, X], "does not begin with times"),
        *(
            (["time,x (cm),y (cm),speed (cm/s)"], [TIMES, X, Y, k * SPEED], "speed beside it")
            for k in (0, 1 / 25, 10)
        ),
        (["time,x,y,confidence"], [TIMES, X, Y, np.where(HIDDEN, 5, 99)], "divide it by 100"),
        (["time,x (cm),speed"], [TIMES, X, 25 - SPEED], "speed beside the position has no unit"),
    ],
)
def test_ambiguous_tables_are_refused(header, columns, message, tmp_path):
    with pytest.raises(si.InputError, match=message):
        si.read_position(write(tmp_path / "p.csv", header, *columns))


def test_columns_name_the_roles_of_a_position(tmp_path):
    columns = np.where(HIDDEN, 0.1, 1), 10 * Y, 10 * X, 1000 * TIMES
    path = write(tmp_path / "p.csv", ["p,Hoch (mm),Quer (mm),Zeit (ms)"], *columns)
    roles = {"x": "Quer (mm)", "y": "Hoch (mm)", "confidence": "p"}
    rec = si.read(SPIKES, position=path, columns=roles | {"position_time": "Zeit (ms)"})
    alone = si.read_position(path, columns=roles | {"time": "Zeit (ms)"})
    for tracking in (rec.tracking, alone):
        assert_is_the_path(tracking, unit="cm", hidden=True)
    write(path, [], ONES, Y, X, TIMES)
    roles = {"time": "column 4", "x": "column 3", "y": "column 2"}
    assert_is_the_path(si.read_position(path, columns=roles))


@pytest.mark.parametrize("options", [{"frame_rate": 25}, {"columns": {"point": "head"}}])
def test_an_option_that_the_position_does_not_use_is_refused(options):
    for position in (None, pd.DataFrame({"time": TIMES, "x": X, "y": Y})):
        with pytest.raises(si.InputError, match="Leave it out"):
            si.read(SPIKES, position=position, **options)


@pytest.mark.parametrize(
    ("heading", "per_cm"),
    [("speed (m/min)", 0.6), ("speed_mm_per_s", 10), ("Velocity [km/h]", 0.036)],
)
def test_a_speed_beside_the_position_gives_both_their_scale(heading, per_cm):
    table = pd.DataFrame({"time": TIMES, "position": 7 * 50 * ANGLE, heading: per_cm * SPEED})
    tracking = si.read_position(table)
    assert tracking.speed[TIMES.searchsorted([25, 35])] == pytest.approx([25, 0], abs=1e-6)
    np.testing.assert_allclose(tracking.position[:, 0], 50 * ANGLE, rtol=0.01)


@pytest.mark.parametrize(
    ("header", "per_cm"),
    [
        (["time,speed_mps"], 0.01),
        (["time,speed_kmh"], 0.036),
        (["Wheel diameter in cm; speed in m/min", "time,speed"], 0.6),
    ],
)
def test_a_speed_has_the_unit_that_is_stated_for_it(header, per_cm, tmp_path):
    tracking = si.read_position(write(tmp_path / "p.csv", header, TIMES, per_cm * SPEED))
    assert tracking.speed[TIMES.searchsorted(25)] == pytest.approx(25)


@pytest.mark.parametrize("heading", ["speed_cm_per_frame", "speed cm/frame"])
def test_a_speed_per_frame_is_no_speed_per_second(heading):
    table, roles = pd.DataFrame({"time": TIMES, heading: SPEED / 25}), {"speed": heading}
    with pytest.raises(si.InputError, match=r"states the unit 'cm (per )?frame'"):
        si.read_position(table, columns=roles)
    tracking = si.read_position(table, columns=roles, unit="25 cm")
    assert tracking.speed[TIMES.searchsorted(25)] == pytest.approx(25)


def test_a_speed_without_a_unit_takes_the_scale_of_the_position():
    table = pd.DataFrame({"time": TIMES, "x (cm)": X, "y (cm)": Y, "speed": SPEED / 25})
    assert si.read_position(table).speed[TIMES.searchsorted(25)] == pytest.approx(25, rel=0.01)


@pytest.mark.parametrize("heading", ["x", "x (cm)"])
def test_on_a_treadmill_the_measured_speed_says_when_the_animal_runs(heading):
    table = pd.DataFrame({"time": TIMES, heading: np.sin(TIMES), "speed (cm/s)": SPEED})
    assert si.read_position(table).running().duration == pytest.approx(50, abs=1)


@pytest.mark.parametrize("version", ["5", "7.3"])
def test_matlab_gives_every_field_that_holds_the_path(version, tmp_path):
    def read(**fields):
        struct = {"timestamps": TIMES, "position": fields, "units": "cm"}
        path = tmp_path / f"{'_'.join(fields)}.mat"
        return si.read_position(writers.save_mat(path, {"b": struct}, version))

    np.testing.assert_allclose(read(x=X, y=ONES, z=Y).position, np.c_[X, ONES, Y])
    np.testing.assert_allclose(read(x=X, y=Y, z=np.nan * X, linearized=ANGLE).position, XY)
    np.testing.assert_allclose(read(x=np.nan * X, linearized=X).position[:, 0], X)


@pytest.mark.parametrize("version", ["5", "7.3"])
def test_the_frank_laboratorys_epochs_of_one_day_are_joined(version, tmp_path):
    def day(data):
        fields = {"fields": "time x y dir vel", "cmperpixel": 0.45}
        return writers.cells([fields | {"data": part} for part in np.split(data, 2)])

    own, other = day(np.c_[TIMES, X, Y, ONES, SPEED]), day(np.c_[TIMES, Y, X, ONES, SPEED])
    path = tmp_path / "pos.mat"
    writers.save_mat(path, {"pos": writers.cells([np.zeros(0), own])}, version)
    assert_is_the_path(si.read_position(path), unit="cm")
    writers.save_mat(path, {"pos": writers.cells([other, own])}, version)
    with pytest.raises(si.InputError, match=r"tracks 'pos\{1\}', 'pos\{2\}'"):
        si.read_position(path)
    assert_is_the_path(si.read_position(path, variable="pos{2}"), unit="cm")


TRODES_HEADER = b"clockrate: 30000\nFields: <time uint32><xloc uint16>%b\n<End settings>\n"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.videoPositionTracking", TRODES_HEADER % b"<yloc uint16>", "empty or cut short"),
        ("a.videoPositionTracking", TRODES_HEADER % b"" + bytes(60), "not a Trodes position file"),
        ("a.csv", b"Format Version,1\nFrame\n0\n1\n", "lacks Motive's rows"),
        ("a.csv", b"scorer\nbodyparts\ncoords\n0\n1\n", "lacks DeepLabCut's row"),
    ],
)
def test_a_trackers_file_without_a_path_is_refused(name, content, cause, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(si.InputError, match=cause):
        si.read_position(tmp_path / name)


def test_matlab_fields_of_the_wrong_type_are_refused(tmp_path):
    epoch = {"data": np.c_[TIMES, XY], "fields": "time x y", "cmperpixel": "unknown"}
    ragged = writers.cells([[1.0], [2.0, 3.0]])
    variables = {
        "pos": writers.cells([writers.cells([epoch])]),
        "ripples": {"tstart": ragged, "tend": ragged},
    }
    path = writers.save_mat(tmp_path / "a.mat", variables, "5")
    for option in ("position", "epochs"):
        with pytest.raises(si.InputError, match=r"a\.mat .* of numbers"):
            si.read(SPIKES, **{option: path})


def nwb_with(folder, series):
    file = writers.nwb_file()
    file.add_unit(spike_times=[0.5, 100.0])
    made = [SpatialSeries(name=k, reference_frame="", **each) for k, each in series.items()]
    file.create_processing_module("behavior", "").add(Position(spatial_series=made))
    return writers.save_nwb(folder, file)


def test_nwb_joins_the_epochs_of_the_lamp_that_was_seen_most(tmp_path):
    lamps = [np.where(HIDDEN[:, None], np.nan, XY), XY]
    series = {
        f"led_{k}_series_{epoch}": {"data": lamp[part] / 100, "timestamps": TIMES[part]}
        for k, lamp in enumerate(lamps)
        for epoch, part in enumerate([TIMES < 50, TIMES >= 50])
    }
    path = nwb_with(tmp_path, series)
    assert_is_the_path(si.read(path).tracking, unit="cm")
    assert_is_the_path(si.read(path, position="led_0").tracking, unit="cm", hidden=True)


def test_an_nwb_series_may_have_a_point_in_its_name_and_an_unknown_scale(tmp_path):
    series = {"1.6mTrack": {"data": XY, "conversion": np.nan}, "other": {"data": X}}
    path = nwb_with(tmp_path, {k: each | {"timestamps": TIMES} for k, each in series.items()})
    assert_is_the_path(si.read(path, position="1.6mTrack").tracking)


@pytest.mark.parametrize(
    ("clock", "advice", "remedy"),
    [
        ({"timestamps": 1000 * TIMES}, "time_unit='ms'", {"time_unit": "ms"}),
        ({"rate": 1 / 25}, "frame_rate=", {"frame_rate": 25}),
    ],
)
def test_the_advice_about_an_nwb_clock_works(clock, advice, remedy, tmp_path):
    path = nwb_with(tmp_path, {"body": {"data": XY, **clock}})
    with pytest.raises(si.InputError, match=advice):
        si.read_position(path)
    assert_is_the_path(si.read_position(path, **remedy))


def test_the_advice_about_nwb_timestamps_that_count_frames_works(tmp_path):
    path = nwb_with(tmp_path, {"body": {"data": XY, "timestamps": 1.0 * FRAMES}})
    with pytest.raises(si.InputError, match=r"frame numbers.*frame_rate="):
        si.read(path, position="body")
    assert_is_the_path(si.read(path, position="body", frame_rate=25).tracking)


def test_wmaze_is_lost_in_its_rests_and_tracked_in_its_runs():
    folder = recordings.folder("wmaze")
    rec = si.read(folder, time_unit="s", position="trajectory.videoPositionTracking")
    assert (len(rec.tracking.times), rec.tracking.unit) == (261_995, None)
    tracked = {k: (rec.tracking.tracked & e).duration / e.duration for k, e in rec.epochs.items()}
    assert tracked == pytest.approx({"run1": 1, "rest1": 0, "run2": 1, "rest2": 0}, abs=0.03)


def test_a_sleeping_rat_that_stays_on_one_pixel_for_a_while_is_tracked():
    recordings.folder("ca1-R042")  # skips, where loading would download
    position = si.datasets.load("ca1-R042").position.sel(time=slice(None, 3200))
    assert position.isnull().mean() < 0.1
