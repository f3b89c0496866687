"""Tables that hold several neurons under one id, or several clocks; and those that only seem to."""

import numpy as np
import pandas as pd
import pytest

import spikeising as si

SECONDS = 200


def spikes(seed=0, n_units=4, rate=5.0, refractory=0.0):
    rng = np.random.default_rng(seed)
    n = int(rate * SECONDS)
    times = np.cumsum(refractory + rng.exponential(1 / rate, (n_units, n)), axis=1)
    table = pd.DataFrame({"unit": np.repeat(np.arange(n_units), n), "time_s": times.ravel()})
    return table.sort_values("time_s", ignore_index=True)


def parts(name, values, **options):
    return pd.concat([spikes(k, **options).assign(**{name: v}) for k, v in enumerate(values)])


ORDERS = {
    "as joined": lambda table: table,
    "by time": lambda table: table.sort_values("time_s"),
    "by unit": lambda table: table.sort_values(["unit", "time_s"]),
    "shuffled": lambda table: table.sample(frac=1, random_state=0),
}


@pytest.mark.parametrize("order", ORDERS.values(), ids=ORDERS)
@pytest.mark.parametrize("values", [["x", "y"], [1, 2, 3], [-3.5, 2.25], range(60)], ids=str)
def test_units_numbered_afresh_are_refused_and_then_kept_apart(order, values):
    table = order(parts("wire", values, n_units=2, refractory=0.003))
    with pytest.raises(si.InputError, match=r"columns=\{'unit': \['wire', 'unit'\]\}"):
        si.read(table)
    recording = si.read(table, columns={"unit": ["wire", "unit"]})
    assert [len(train) for train in recording.trains] == [1000] * 2 * len(values)
    assert recording.units["wire"][f"{values[1]}_0"] == values[1]


def test_one_id_that_recurs_on_a_neighbouring_wire_is_enough():
    table = spikes(n_units=8).assign(wire=lambda t: t.unit)
    with pytest.raises(si.InputError, match="unit 3 has more than one wire"):
        si.read(table.assign(unit=table.unit.replace(4, 3)))


def test_many_wires_with_quiet_neurons_are_no_measurement():
    table = parts("wire", range(40), rate=0.5).sort_values("time_s")
    with pytest.raises(si.InputError, match="more than one wire"):
        si.read(table)


@pytest.mark.parametrize("name", ["tetrode", "quality"])
def test_some_columns_may_never_change_within_a_unit(name):
    with pytest.raises(si.InputError, match=f"more than one {name}"):
        si.read(spikes().assign(**{name: lambda t: np.where(t.time_s < 100, "a", "b")}))


def test_a_column_that_follows_the_time_may_flicker():
    table = spikes(rate=30)
    side = (table.time_s // 10 % 2 == 0) ^ (np.random.default_rng(0).random(len(table)) < 0.01)
    assert si.read(table.assign(x=side)).n_units == 4


def test_trials_follow_each_other_or_are_folded_onto_one_clock():
    table = spikes(rate=10).assign(x=lambda t: t.time_s // 0.1)
    assert si.read(table.iloc[:8]).n_spikes == 8
    with pytest.raises(si.InputError, match="more than one x"):
        si.read(table.assign(time_s=table.time_s % 0.1).sort_values("time_s"))


@pytest.mark.parametrize("order", ORDERS.values(), ids=ORDERS)
def test_a_harmless_name_does_not_excuse_a_clock_that_restarts(order):
    with pytest.raises(si.InputError, match="more than one stage"):
        si.read(order(parts("stage", ["pre", "post"])))


@pytest.mark.parametrize(("name", "refractory"), [("channel", 0), ("peak", 0.003)])
def test_two_neurons_on_neighbouring_channels_are_no_wobble(name, refractory):
    table = parts(name, [0, 1], refractory=refractory).sort_values("time_s")
    with pytest.raises(si.InputError, match=f"more than one {name}"):
        si.read(table.assign(**{name: table[name] + 4 * table.unit}))


def test_a_blank_may_stand_for_another_electrode():
    table = pd.concat([spikes(), spikes(1, n_units=2).assign(x="right")]).sort_values("time_s")
    with pytest.raises(si.InputError, match="'x' is blank for part of a unit's spikes"):
        si.read(table)
    tracked = spikes().assign(x=lambda t: t.time_s.round().where(t.time_s % 20 < 12))
    assert si.read(tracked).n_units == 4


def test_sessions_with_their_own_ids_are_still_on_two_clocks():
    table = parts("day", [1, 2]).assign(unit=lambda t: t.unit + 10 * t.day)
    with pytest.raises(si.InputError, match="clocks probably restart"):
        si.read(table)


def test_a_clock_that_restarts_shows_without_any_column():
    table = parts("run", [1, 2]).drop(columns="run")
    with pytest.raises(si.InputError, match="start over"):
        si.read(table)
    assert si.read(table.sort_values("time_s")).n_spikes == 8000
    late_rows_first = pd.concat([spikes().iloc[2000:], spikes().iloc[:2000]])
    assert si.read(late_rows_first).n_spikes == 4000


HARMLESS = {
    "measured": lambda t, rng: rng.normal(80, 9, len(t)),
    "measured in whole numbers": lambda t, rng: rng.normal(80, 9, len(t)).astype(int),
    "wobbling channel": lambda t, rng: 10 * t.unit + rng.integers(3, size=len(t)),
    "trial": lambda t, rng: t.time_s // 2,
    "recurring state": lambda t, rng: np.where(t.time_s % 20 < 7, "wake", "sleep"),
    "position": lambda t, rng: (t.time_s % 1 * 15).astype(int),
    "short trial": lambda t, rng: t.time_s // 0.1,
    "notes": lambda t, rng: rng.choice(["odd", "check", *[None] * 200], len(t)),
}


@pytest.mark.parametrize("order", ORDERS.values(), ids=ORDERS)
@pytest.mark.parametrize("kind", HARMLESS)
def test_columns_that_describe_spikes_are_passed_over(order, kind):
    table = spikes(rate=30 if kind == "position" else 5)
    recording = si.read(order(table.assign(x=HARMLESS[kind](table, np.random.default_rng(0)))))
    assert (recording.n_units, recording.n_spikes) == (4, len(table))
    assert "x" not in recording.units


def test_a_refractory_period_or_a_usual_name_shows_that_the_parts_are_one_neuron():
    wire = np.random.default_rng(0).integers(4, size=4000)
    assert si.read(spikes(refractory=0.003).assign(x=wire)).n_units == 4
    assert si.read(spikes().assign(peak_channel=wire)).n_units == 4
    with pytest.raises(si.InputError, match=r"columns=\{'ignore': 'x'\}"):
        si.read(spikes().assign(x=wire))
    assert si.read(spikes().assign(x=wire), columns={"ignore": "x"}).n_units == 4


@pytest.fixture
def epochs(tmp_path):
    def epochs(rows, header="x,label,start,stop", **options):
        (tmp_path / "e.csv").write_text("\n".join([header, *rows.split()]))
        found = si.read(spikes(rate=0.1), epochs=tmp_path / "e.csv", **options).epochs
        return {name: list(each) for name, each in found.items()}

    return epochs


@pytest.mark.parametrize(
    "rows",
    [
        "a,pre,0,60 b,pre,10,90",
        "1,pre,0,30 1,task,30,60 2,pre,40,70 2,task,70,99",
        "a,pre,0,30 ,task,30,60 b,pre,40,70 ,task,70,99",
        "1,pre,0,30 1,task,30,60 2,pre,10,70",
        "1,ripple,1,1.1 1,ripple,50,50.1 2,ripple,7,7.1 2,ripple,60,60.1",
    ],
)
def test_epochs_of_several_recordings_are_refused(epochs, rows):
    with pytest.raises(si.InputError, match=r"differ in 'x'.*'ignore_in_epochs': 'x'"):
        epochs(rows)


def test_days_may_not_share_time_even_if_their_epochs_differ(epochs):
    with pytest.raises(si.InputError, match="differ in 'date'"):
        epochs("mon,pre,0,60 tue,task,10,90", "date,label,start,stop")


def test_epochs_that_start_over_are_refused_without_any_column(epochs):
    with pytest.raises(si.InputError, match="line 4: the epochs start over"):
        epochs("pre,0,30 task,30,60 pre,0,40 task,40,90", "label,start,stop")


@pytest.mark.parametrize("second", ["start,stop", "start.1,stop.1", "Start 2,Stop 2"])
def test_a_second_pair_of_times_is_not_dropped(epochs, second):
    with pytest.raises(si.InputError, match="only one start"):
        epochs("pre,0,10,20,30", f"label,start,stop,{second}")


@pytest.mark.parametrize(
    ("name", "rows", "expected"),
    [
        ("notes", "calm,a,0,60 moved,a,50,90", [(0, 90)]),
        ("x", "calm,a,0,60 moved,a,60,90 calm,b,0,90", [(0, 90)]),
        ("x", "0.7,a,0,60 0.9,a,50,90", [(0, 90)]),
        ("x", "1,a,0,20 2,a,10,30 3,a,50,60", [(0, 30), (50, 60)]),
        ("x", "7,a,1,1.2 9,a,1.1,1.3 7,a,5,5.2 9,a,5,5.1", [(1, 1.3), (5, 5.2)]),
        ("x", "left,a,0,9 right,a,10,19 left,a,20,29", [(0, 9), (10, 19), (20, 29)]),
        ("day", "1,a,0,9 2,a,50,59", [(0, 9), (50, 59)]),
    ],
)
def test_columns_that_describe_intervals_are_passed_over(epochs, name, rows, expected):
    assert epochs(rows, f"{name},label,start,stop")["a"] == expected


def test_a_column_of_an_epoch_table_can_be_ignored(epochs):
    assert epochs("a,pre,0,60 b,pre,10,90", columns={"ignore_in_epochs": "x"}) == {"pre": [(0, 90)]}
