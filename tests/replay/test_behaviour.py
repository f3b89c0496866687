from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import spikeising as si
from tests.replay.codes import codes


@cache
def planted(behaviour):
    rest, task = si.SimulatedEpoch(600), si.SimulatedEpoch(800, asleep=False, still_share=0.5)
    group = si.PlantedAssembly({"task": 0.6, "post": 0.6}, participation=0.8, behaviour=behaviour)
    epochs = {"pre": rest, "task": task, "post": rest}
    simulation = si.simulate(24, epochs=epochs, assemblies=[group], rng=0)
    return simulation.recording, si.detect_replay(simulation.recording, method="mean_field", rng=0)


@pytest.mark.parametrize(
    ("behaviour", "sentence", "words"),
    [
        ("still", "still periods, and not for its running", "mainly while the animal is still"),
        ("running", "found for running; still periods could", "mainly while the animal runs"),
        (None, "found both for the task's running and", "both while the animal runs and"),
    ],
)
def test_a_group_is_said_to_belong_to_the_behaviour_that_it_fires_in(behaviour, sentence, words):
    result = planted(behaviour)[1]
    assert result.network.behaviour == result.assemblies[0].behaviour == (behaviour or "both")
    assert sentence in result.network.headline
    assert words in str(result)


def test_each_behaviour_has_the_numbers_of_that_time_alone():
    rec, result = planted("still")
    table, assembly = result.network.by_behaviour.set_index("behaviour"), result.assemblies[0]
    alone = si.network_reactivation(rec, task="task & still")
    assert table.effect["still"] == pytest.approx(alone.effect)
    assert table.p_value["still"] == pytest.approx(2 * alone.p_value)
    rates = si.activation(rec, assembly, epochs=["task & running"]).rates["rate"]
    assert assembly.rate_running == pytest.approx(rates.iloc[0])
    assert assembly.rate_still > assembly.rate_running
    assert assembly.cofiring_still > 0.3 > 0.05 > abs(assembly.cofiring_running)


def test_without_tracking_the_verdict_covers_the_whole_task():
    rec, result = planted("still")
    net = si.network_reactivation(replace(rec, tracking=None))
    assert (net.behaviour, net.effect) == (None, result.network.effect)
    assert net.headline.endswith("analysed together, since no position was given.")


def test_a_behaviour_that_is_too_brief_is_untestable():
    rec = planted("running")[0]
    task = rec.during("(task & running) | 620:640")
    net = si.network_reactivation(rec, task=task)
    assert net.headline.endswith("The animal runs throughout the task.")
    assert net.by_behaviour.reason.tolist() == ["", "it needs 30 s"]


def test_a_behaviour_that_was_not_tracked_is_not_denied():
    rec = planted(None)[0]
    while_running = rec.speed[rec.running().contains(rec.speed.time)]
    result = si.detect_replay(rec.with_speed(while_running), method="mean_field")
    assert result.network.headline.endswith("for running; still periods could not be tested.")
    assert "was not tested while the animal is still" in str(result)
    assert "tracked for only 5" in str(result)
    elsewhere = rec.with_position(rec.tracking.position[:5000], rec.tracking.times[:5000] - 600)
    net = si.network_reactivation(elsewhere)
    assert net.behaviour is None
    assert "were analysed together" in net.headline
    assert "tracked for only 0% of task" in str(net)


def test_the_map_puts_events_where_the_animal_was(tmp_path, unrendered):
    rec, result = planted("still")
    _, running, others = si.plot.places(rec, result.assemblies[0]).lines
    events = si.activation(rec, result.assemblies[0], epochs=["task"]).event_times
    assert len(running.get_xdata()) + len(others.get_xdata()) == pytest.approx(len(events), abs=2)
    minutes, places = running.get_xydata().T
    np.testing.assert_allclose(places, rec.position[:, 0].interp(time=60 * minutes))
    assert others.get_ydata().max() < 5
    si.write_report(rec, result, tmp_path / "report.html", controls=0)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "The places of assembly 1" in page
    assert "together mainly while the animal is still" in page


def scored(**states):
    return replace(planted("still")[0], tracking=None).with_epochs(states)


NREM = [(100, 400), (1500, 1900)]


@pytest.mark.parametrize(
    ("states", "option", "state", "pre", "post"),
    [
        ({"NREMstate": NREM, "WAKEstate": (400, 1500)}, "auto", "NREM", (100, 400), (1500, 1900)),
        ({"SWS": (1700, 2000), "Wake": (0, 1700)}, "auto", "wake", (0, 600), (1400, 1700)),
        ({"N3": (1700, 2000)}, "wake", "outside scored sleep", (0, 600), (1400, 1700)),
        ({"N3": [(0, 9), (1700, 2000)]}, "auto", "outside scored sleep", (9, 600), (1400, 1700)),
        ({"nrem": NREM, "rem": [(400, 600), (1400, 1500)]}, "REM", "REM", (400, 600), (1400, 1500)),
        ({"NREM": NREM}, "any", None, (0, 600), (1400, 2000)),
        ({"wake": (599, 1400)}, "auto", None, (0, 600), (1400, 2000)),
        ({"wake": (300, 1500)}, "auto", "outside scored waking", (0, 300), (1500, 2000)),
    ],
)
def test_rests_are_compared_in_one_state(states, option, state, pre, post):
    net = si.network_reactivation(scored(**states), sleep_state=option)
    assert (net.sleep_state, *net.epochs["pre"], *net.epochs["post"]) == (state, pre, post)
    assert ("one state" in codes(net)) == bool(state)


def test_assemblies_and_parts_of_post_are_in_that_state_too():
    parts = {"early": si.Intervals((1400, 1700)), "late": si.Intervals((1700, 2000))}
    result = si.detect_replay(scored(NREM=NREM), post=parts, method="mean_field")
    assert result.epochs["pre"] | result.epochs["post"] == si.Intervals(NREM)
    assert list(result.later["early"]) == [(1500, 1700)]
    assert "restricted to time in NREM" in si.methods_paragraph(result)


@pytest.mark.parametrize(
    "states", [{"NREM": (1500, 1900)}, {"wake": (0, 1400), "sleep": (1400, 2000)}]
)
def test_sleep_in_one_rest_alone_is_refused(states):
    with pytest.raises(si.InputError, match="share no scored state"):
        si.network_reactivation(scored(**states), post=f"post & {[*states][-1]}")


def test_a_later_rest_without_the_state_does_not_change_the_choice():
    rec = scored(NREM=NREM, wake=[(400, 1500), (1900, 2000)])
    with pytest.warns(si.SpikeisingWarning, match="Left out 'awake'"):
        net = si.network_reactivation(rec, post={"awake": (1400, 1500), "later": (1500, 2000)})
    assert (net.sleep_state, net.table.post.tolist()) == ("NREM", ["later"])


def test_rests_without_a_shared_state_are_refused():
    rec = scored(NREM=(1400, 2000), wake=(0, 1400))
    with pytest.raises(si.InputError, match=r"pre has 0 s NREM, 600 s wake.*sleep_state='any'"):
        si.network_reactivation(rec)
    with pytest.raises(si.InputError, match="no NREM in 'pre'"):
        si.network_reactivation(rec, sleep_state="NREM")


def test_a_rest_that_is_called_sws_is_no_scoring():
    assert si.network_reactivation(scored(SWS=(0, 600)), pre="SWS").sleep_state is None
