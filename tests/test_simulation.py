import numpy as np
import pytest

import spikeising as si
from spikeising.simulation.place_cells import Hippocampus

EPOCHS = {"a": si.SimulatedEpoch(600), "b": si.SimulatedEpoch(600, down_share=0.6)}


def test_an_assembly_adds_its_expected_spikes_and_nothing_else():
    planted = si.PlantedAssembly({"b": 1.0}, units=[1, 4, 6], participation=0.7)
    plain = si.simulate(8, epochs=EPOCHS, assemblies=[], rng=0).recording
    extra = si.simulate(8, epochs=EPOCHS, assemblies=[planted], rng=0).recording
    for unit in range(8):
        added = np.setdiff1d(extra.spike_times(unit), plain.spike_times(unit))
        assert len(added) == pytest.approx(420 if unit in planted.units else 0, rel=0.15)
        assert np.all(added > 599.9)


def test_down_states_and_the_refractory_period_show():
    recording = si.simulate(epochs=EPOCHS, assemblies=[], rng=1).recording
    silent = si.epoch_statistics(recording).n_active_probability.sel(n_active=0)
    assert silent.sel(epoch="b") > silent.sel(epoch="a") + 0.15
    assert min(np.diff(train).min() for train in recording.trains) >= 0.002


@pytest.mark.parametrize(
    ("assembly", "cause"),
    [(si.PlantedAssembly({"c": 1}), "No epoch 'c'"), (si.PlantedAssembly({}, [9]), "Cannot pick")],
)
def test_impossible_assemblies_are_refused(assembly, cause):
    with pytest.raises(si.InputError, match=cause):
        si.simulate(8, epochs=EPOCHS, assemblies=[assembly])


@pytest.fixture(scope="module")
def hippocampus():
    epochs = {
        "pre": si.SimulatedEpoch(900),
        "task": si.SimulatedEpoch(400, asleep=False),
        "post": si.SimulatedEpoch(900),
    }
    return si.simulate(60, epochs=epochs, place_cells=si.PlaceCells({"post": 0.6}), rng=0).recording


def test_place_cells_fire_in_their_fields_at_ever_earlier_phases(hippocampus):
    units, slopes = hippocampus.units, []
    assert (units.cell_type == "interneuron").sum() == 5
    assert np.median(si.epoch_statistics(hippocampus).rate.sel(epoch="pre")) < 1
    for unit, place in units.place_field[units.place_field.between(0.15, 0.85)].items():
        times = hippocampus.spike_times(unit)
        times = times[hippocampus.epochs["task"].contains(times)] - 900
        outward = times[times % 16 < 8]
        offset = outward % 16 / 8 - place
        assert np.mean(np.abs(offset) < 0.1) > 0.25
        phases = np.exp(2j * np.pi * 8 * outward)
        early, late = (phases[np.abs(offset - at) < 0.02].mean() for at in (-0.025, 0.025))
        slopes.append(np.angle(late / early))
    # It is a quarter cycle, less what the background spikes dilute.
    assert -np.pi / 2 - 0.2 < np.median(slopes) < -1


def test_only_a_rest_that_replays_joins_cells_with_near_fields(hippocampus):
    places = hippocampus.units.place_field.dropna()
    distance = np.abs(np.subtract.outer(places.values, places.values))
    near, far = (distance > 0) & (distance < 0.1), distance > 0.5
    r = si.epoch_statistics(hippocampus.select(places.index), 0.05).correlation.values
    before, _, after = (each[near].mean() - each[far].mean() for each in r)
    assert abs(before) < 0.2 * after


@pytest.mark.parametrize("ordered", [True, False])
def test_a_replay_is_in_the_order_of_the_fields_unless_asked(ordered):
    rng = np.random.default_rng(0)
    cells = Hippocampus(200, si.PlaceCells({"post": 1}, ordered=ordered, old_replay=0), rng)
    ripples = cells.ripples("post", np.arange(40.0), 1.0, np.ones(40), rng)
    placed = np.flatnonzero(~np.isnan(cells.places))
    trains = [cells.ripple_spikes(unit, ripples, 1.0, rng) for unit in placed]
    times, places = np.concatenate(trains), np.repeat(cells.places[placed], [*map(len, trains)])
    r = [
        np.corrcoef(times[np.round(times) == k], places[np.round(times) == k])[0, 1]
        for k in range(40)
    ]
    assert (np.mean(np.sign(ripples.last - ripples.first) * r) > 0.15) == ordered


def test_an_inherited_map_keeps_the_old_fields():
    cells = Hippocampus(400, si.PlaceCells(inherited=0.5), np.random.default_rng(0))
    assert np.sum(cells.places == cells._old_places) / np.sum(cells.places >= 0) == pytest.approx(
        0.5, abs=0.1
    )


def test_impossible_place_cells_are_refused():
    with pytest.raises(si.InputError, match="more than all ripples"):
        si.PlaceCells({"post": 0.8})
    with pytest.raises(si.InputError, match="No epoch 'sleep'"):
        si.simulate(place_cells=si.PlaceCells({"sleep": 0.1}))


def test_a_drifting_state_makes_the_ripples_wander():
    def simulated(state_sd):
        epochs = {"pre": si.SimulatedEpoch(300), "post": si.SimulatedEpoch(3000, state_sd=state_sd)}
        return si.simulate(10, epochs=epochs, place_cells=si.PlaceCells({}), rng=0)

    steady, drifting = simulated(0), simulated(0.6)
    counts = [
        np.histogram(e.ripples.starts, np.arange(300, 3301, 150))[0] for e in (steady, drifting)
    ]
    assert np.std(np.log(counts[1])) > 2 * np.std(np.log(counts[0]))
    assert np.corrcoef(counts[1][:-1], counts[1][1:])[0, 1] > 0.3


def test_a_fork_has_its_runs_fields_and_replays_on_each_arm():
    fork = si.Fork(left_fields=0.8, left_runs=0.25, left_replays=0.9)
    epochs = {"task": si.SimulatedEpoch(320, asleep=False), "post": si.SimulatedEpoch(400)}
    cells = si.PlaceCells({"post": 0.7}, fork=fork)
    simulation = si.simulate(120, epochs=epochs, place_cells=cells, rng=0)
    rec = simulation.recording
    assert (rec.epochs["left"].duration, rec.epochs["right"].duration) == pytest.approx((80, 240))
    assert (
        np.nanmax(
            rec.tracking.at(rec.tracking.times[rec.epochs["left"].contains(rec.tracking.times)])[
                :, 0
            ]
        )
        == 0
    )
    left, right = (rec.select(arm=arm) for arm in ("left", "right"))
    assert left.n_units > 2 * right.n_units
    assert left.rates("left").mean() > 1.5 * left.rates("right").mean()
    assert len(simulation.left) > 5 * len(simulation.right) > 0
    assert left.rates(simulation.left).mean() > 1.3 * left.rates(simulation.right).mean()


@pytest.mark.parametrize(
    ("motion", "least", "most"),
    [("steady", 0, 1e-6), ("varying", 0.01, 0.05), ("jumping", 0.004, 0.012)],
)
def test_a_replays_motion_sets_when_its_cells_fire(motion, least, most):
    rng = np.random.default_rng(0)
    cells = Hippocampus(5, si.PlaceCells(motion=motion), rng)
    ripples = cells.ripples("post", np.arange(500.0), 1, np.ones(500), rng)
    progress = rng.random(500)
    assert least <= np.std(cells._time_at(progress, ripples) - progress * ripples.durations) < most
