"""A time unit counts wherever a table states it."""

import pandas as pd
import pytest

import spikeising as si

SPIKES = pd.DataFrame({"unit": [1, 2], "time_s": [0.5, 3000.5]})


@pytest.fixture
def task(tmp_path):
    def task(text, **options):
        (tmp_path / "e.csv").write_text(text, encoding="utf-8")
        return list(si.read(SPIKES, epochs=tmp_path / "e.csv", **options).epochs["task"])

    return task


@pytest.mark.parametrize(
    "title",
    [
        "Times in minutes",
        "All times are in min.,,",
        "Rat 5, day 3, times in minutes",
        "Epochs (min)",
        "# time_unit = min",
        "Rat,5\nTime unit,min",
        "Units,min,",
        "MINUTES",
        "Rat 5,minutes",
        "Times given as min, 2024",
        ",min,min",
        ",Time [min],",
        "30 min of sleep; start and stop in minutes from the start of the session",
    ],
)
def test_a_unit_above_the_header(task, title):
    assert task(f"{title}\nlabel,start,stop\ntask,2,3\n") == [(120, 180)]


@pytest.mark.parametrize(
    "title",
    [
        "Rat 5, 30 min of sleep",
        "Rat 5 slept for 30 minutes",
        "Recorded in MS",
        "Rat 5 in sample box",
        "Session length (min),45",
        "Session length,45,min",
        "Bin width: 25 ms",
        "Durations in ms",
        "Latencies in ms",
        "Sleep (min) = 25; rat 5",
        "Sleep,45,minutes",
        "Sampled at 30000 samples/s",
        "Ms Smith's rat",
    ],
)
def test_a_title_that_states_no_unit(task, title):
    assert task(f"{title}\nlabel,start,stop\ntask,2,3\n") == [(2, 3)]


@pytest.mark.parametrize(
    "text",
    [
        "label,start,stop\n,(min),(min)\ntask,2,3",
        "label,start,stop,Time Units\ntask,2,3,min",
        "label,start,stop,scale\ntask,2,3,minutes",
        "label,start,stop,,all times in minutes\ntask,2,3",
        "label,start,stop,notes\ntask,2,3,times in min",
        "Times in minutes\ntask,2,3",
        "label,start,stop (min)\ntask,2,3",
        "label,start (min),duration\ntask,2,1",
        "label,start,duration (ms)\ntask,120,60000",
        "label,start,duration,duration unit\ntask,120,1,min",
        "Start in min, duration in s\nlabel,start,duration\ntask,2,60",
        "Times in minutes\nlabel,start,duration_s\ntask,2,60",
        ",,,ms\nlabel,start,stop,latency\ntask,120,180,4",
        "label,start,stop,latency,latency unit\ntask,120,180,4,ms",
        "label,start,stop,area\ntask,120,180,MS",
        "label,start,stop,notes\ntask,120,180,lap times in ms",
        "label,start,stop,pulse,unit\ntask,120,180,5,ms",
        "label,start,stop,duration (min)\ntask,120,180,1",
    ],
)
def test_each_unit_is_for_its_own_columns(task, text):
    assert task(text) == [(120, 180)]


def test_a_start_without_a_unit_takes_the_option_and_the_duration_its_own():
    epochs = pd.DataFrame({"label": ["a"], "start": [500], "duration (s)": [2]})
    recording = si.read(pd.DataFrame({"unit": [1], "t": [900.0]}), epochs=epochs, time_unit="ms")
    assert list(recording.epochs["a"]) == [(0.5, 2.5)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Times in ms\nlabel,start (s),stop (s)\ntask,2,3", "several time units"),
        ("label,start_s,stop_s\n,ms,ms\ntask,2,3", "several time units"),
        ("label,start,stop,unit\ntask,2,3,s\npost,4,5,min", "several time units"),
        ("Times in 0.1 ms\nlabel,start,stop\ntask,2,3", "'0.1 ms'"),
        ("label,start (10 ms),stop (10 ms)\ntask,2,3", "'10 ms'"),
        ("Times in frames\nlabel,start,stop\ntask,2,3", "'frames'"),
        ("label,start,stop,time unit\ntask,2,3,days", "'days'"),
        ("label,start,stop,unit\ntask,2,3,cs", "'cs'"),
        ("label,start,stop,scorer\ntask,2,3,ms", "'scorer' holds 'ms'. If that is the unit"),
        ("label,start,stop,duration (min)\ntask,2,3,1", "last 60 s, but from start to stop 1 s"),
        ("label,start,stop\ntask,2,3\n# times in minutes", "move it above the header"),
        ("label,start,stop\ntask,00:02:00,00:03:00", "on a clock to seconds"),
        ("label,start,stop\npre,0,900\ntask,1.000,1.900", "decimals or thousands"),
        ("Times in samples\nlabel,start,stop\ntask,2,3", "sampling_rate="),
    ],
)
def test_units_that_contradict_or_are_unknown_are_refused(task, text, cause):
    with pytest.raises(si.InputError, match=cause):
        task(text)


@pytest.mark.parametrize(
    "text",
    [
        "Spike times in ms\nunit,time\n1,500\n2,750",
        "Time unit,ms\ntime,unit\n500,1\n750,2",
        "unit,time\nid,ms\n1,500\n2,750",
        "cell,time,unit\n1,500,ms\n2,750,ms",
        "# unit, time in ms\nunit timeMS\n1 500\n2 750",
    ],
)
def test_spike_tables_state_their_unit_in_the_same_ways(tmp_path, text):
    (tmp_path / "s.csv").write_text(text)
    assert [t.tolist() for t in si.read(tmp_path / "s.csv").trains] == [[0.5], [0.75]]
    with pytest.raises(si.InputError, match="contradicts"):
        si.read(tmp_path / "s.csv", time_unit="s")
