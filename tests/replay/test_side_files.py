"""Sleep scoring, ripples and trials that are not on the clock of the spikes, or not understood."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import spikeising as si
from spikeising.replay.prepare import design_for
from spikeising.spikes.behaviour.sleep import sleep_state_called
from spikeising.spikes.clock import require_extra_firing
from tests import recordings

ROLES = {"pre": "pre", "task": "task", "post": "post"}
NREM, WAKE = [(20, 160), (180, 280), (640, 880)], [(0, 20), (280, 640)]


@cache
def simulation():
    epochs = {name: si.SimulatedEpoch(300, asleep=name != "task") for name in ROLES}
    return si.simulate(40, epochs=epochs, place_cells=si.PlaceCells(), rng=0)


def design(recording, sleep_state="auto", events=None, **roles):
    return design_for(recording, **roles, sleep_state=sleep_state, events=events)


def scored(**states):
    return simulation().recording.with_epochs(states)


def read_with(text, tmp_path, name="b.csv"):
    rec = simulation().recording
    units = np.repeat(rec.unit_ids, [*map(len, rec.trains)])
    (tmp_path / "a.csv").write_text("pre,0,300\ntask,300,600\npost,600,900")
    (tmp_path / name).write_text(text)
    spikes = pd.DataFrame({"unit": units, "time (s)": np.concatenate(rec.trains)})
    return si.read(spikes, epochs=[tmp_path / "a.csv", tmp_path / name])


@pytest.mark.parametrize(
    ("scale", "offset", "cause"),
    [
        (1000, 0, "times as long"),
        (30, 0, "times as long"),
        (1 / 60, 0, "as minutes"),
        (1, 36_000, "never meet"),
        (1, 200, "shifted by about 180 s"),
        (1, -200, "shifted by about 200 s"),
    ],
)
def test_times_on_another_clock_are_refused_wherever_they_are_used(scale, offset, cause):
    rec = scored(NREM=scale * np.array(NREM) + offset, wake=scale * np.array(WAKE) + offset)
    for use in (
        lambda: design(rec),
        lambda: design(rec, "wake"),
        lambda: rec.during("post - NREM"),
    ):
        with pytest.raises(si.InputError, match=f"The sleep scoring runs from .*{cause}"):
            use()
    parts = np.array([(0, 100), (400, 500), (800, 880)])
    trials = rec.with_epochs({"trials": scale * parts + offset})
    with pytest.raises(si.InputError, match=f"Epoch 'trials' runs from .*{cause}"):
        trials.during("task & trials")
    assert design(trials, "any").sleep_state is None


@pytest.mark.parametrize("extra", [[], [(900, 9000)], [(-5000, -1)]])
def test_scoring_of_a_longer_session_is_on_the_clock(extra):
    chosen = design(scored(NREM=NREM + extra, wake=WAKE))
    assert (chosen.sleep_state, chosen.epochs["pre"].duration) == ("NREM", 240)


def test_scoring_that_misses_the_rests_is_refused_unless_it_names_the_task():
    with pytest.raises(si.InputError, match="at no time of the rests"):
        design(scored(NREM=[(350, 500)]))
    assert design(scored(wake=[(300, 600)]), task="wake & running").sleep_state is None


@pytest.mark.parametrize(
    ("name", "state"),
    [
        *((name, "NREM") for name in ("SWS_pre", "post-NREM", "Sleep stage 3", "SWSEpoch", "QS")),
        *((name, "REM") for name in ("Sleep stage R", "REM sleep", "rem_2")),
        *((name, "wake") for name in ("Sleep stage W", "active wake", "QW")),
        *((name, None) for name in ("pre_sleep", "sleep1", "NREMpacket", "stage 1", "reward")),
    ],
)
def test_usual_spellings_of_states(name, state):
    assert sleep_state_called(name, [name]) == state


def test_letters_are_states_beside_each_other_but_not_as_directions():
    assert design(scored(N=NREM, W=WAKE)).sleep_state == "NREM"
    for arms in ("LR", "NESW"):
        assert design(scored(**dict.fromkeys(arms, NREM))).sleep_state is None


def test_rests_that_are_named_for_one_state_are_in_it():
    rec = scored(SWS_pre=[(0, 300)], SWS_post=[(600, 900)])
    for pre in ("SWS_pre", "SWS_pre & 0:200"):
        assert design(rec, pre=pre, post="SWS_post").sleep_state == "NREM"


def test_the_time_outside_rem_is_no_state():
    with pytest.raises(si.InputError, match="share no scored state"):
        design(scored(REM=[(100, 130), (700, 730)]))


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("state,start,stop\n1,0,100\n2,100,300\n1,300,600\n2,600,900", "b.csv"),
        ("stage,start,stop\nwake,0,100\n2,100,300\nwake,300,600\n2,600,900", "b.csv"),
        ("label,start,stop\n1,0,100\n2,100,300\n1,300,600\n2,600,900", "sleep_scores.csv"),
    ],
)
def test_scoring_that_is_not_understood_is_refused_until_its_state_is_named(text, name, tmp_path):
    rec = read_with(text, tmp_path, name)
    si.save(rec, tmp_path / "rec.nc")
    for each in (rec, si.load(tmp_path / "rec.nc")):
        with pytest.raises(si.InputError, match="'2' seem to be sleep scoring"):
            design(each)
    assert design(rec, "2").epochs["pre"] == si.Intervals((100, 300))
    assert design(rec, pre="pre & 2", post="post & 2").sleep_state is None


@pytest.mark.parametrize(
    "text",
    [
        "behavioural state,start,stop\ngroom,0,100\nsit,100,900",
        "stage,start,stop\npre-sleep,0,300\nmaze,300,600\npost-sleep,600,900",
        "state,start,stop\nleft,300,400\nright,400,500",
    ],
)
def test_other_states_and_stages_stop_nothing(text, tmp_path):
    assert design(read_with(text, tmp_path)).sleep_state is None


def test_names_that_mention_a_state_are_refused_unless_they_are_brief_events():
    with pytest.raises(si.InputError, match="not understood"):
        design(scored(nrem_by_eye=NREM))
    assert design(scored(nrem_ripples=simulation().ripples)).sleep_state is None


@pytest.mark.parametrize(
    ("shift", "cause"),
    [(17.0, "hold no extra firing"), (0.3, "comes 0.30 s before"), (-2, "comes 2.00 s after")],
)
def test_ripples_without_extra_firing_get_no_verdict(shift, cause):
    rec, ripples = simulation().recording, simulation().ripples
    assert design(rec, events=ripples).event_kind == "event"
    late = si.Intervals(np.asarray(ripples & (600, 900)) + shift) & (600, 900)
    for analysis in (si.network_reactivation, si.detect_replay, si.detect_sequences):
        with pytest.raises(si.InputError, match=f"events in post .*{cause}"):
            analysis(rec, events=(ripples & (0, 300)) | late)


def test_a_real_detectors_ripples_pass_and_their_shifted_copies_do_not():
    rec = si.read(recordings.folder("klusters-A2929"))
    ripples, sleep = max(rec.epochs.values(), key=len), rec.epochs["1"]
    require_extra_firing("Ripples", ripples.within(sleep), rec.trains, sleep, "")
    for shift in (-30, -0.5, 0.25, 7, 100):
        shifted = si.Intervals(np.asarray(ripples) + shift).within(sleep)
        with pytest.raises(si.InputError, match="not to be on the clock"):
            require_extra_firing("Ripples", shifted, rec.trains, sleep, "")


def test_an_epoch_that_was_not_asked_for_stops_nothing():
    rec = scored(size_of_maze=[(-185, -139)])
    with pytest.warns(si.SpikeisingWarning, match="Left out the epochs 'size_of_maze'"):
        assert list(si.activation(rec, [0, 1, 2]).rates.index) == list(ROLES)
    with pytest.warns(si.SpikeisingWarning, match="Left out the epochs 'size_of_maze'"):
        assert list(si.epoch_statistics(rec).epoch) == list(ROLES)
    with pytest.raises(si.InputError):
        si.epoch_statistics(rec, epochs=["size_of_maze"])
