"""Which groups are found, and that they do not hang on an accident."""

from dataclasses import replace

import numpy as np
import pytest

import spikeising as si
from benchmarks.scenarios import simulate
from spikeising.replay.assemblies.search import search_assemblies
from spikeising.replay.controls.altered import random_times, starting_later
from spikeising.replay.design import ROLES, ReplayDesign
from spikeising.replay.prepare import Prepared
from spikeising.spikes.units import mostly_shared
from tests import recordings

REPLAYED = {"task": 0.8, "post": 0.8}
EPOCHS = {role: si.SimulatedEpoch(600, asleep=role != "task") for role in ROLES}


def search(recording, offset=0.0, **settings):
    epochs = {role: starting_later(recording.epochs[role], offset) for role in ROLES}
    return search_assemblies(Prepared(recording, ReplayDesign.of(**epochs, **settings)))


def simulated(*assemblies, n_units=40, seed=0):
    return si.simulate(n_units, epochs=EPOCHS, assemblies=assemblies, rng=seed).recording


def with_spikes(recording, added):
    trains = [np.sort(np.r_[t, added.get(k, [])]) for k, t in enumerate(recording.trains)]
    return replace(recording, trains=tuple(trains))


def test_a_large_assembly_is_named_whole():
    [found] = search(simulated(si.PlantedAssembly(REPLAYED, range(16)), seed=1)).assemblies
    assert found.units == tuple(range(16))


def test_assemblies_may_overlap():
    planted = [si.PlantedAssembly(REPLAYED, units) for units in (range(6), range(4, 10))]
    found = {each.units for each in search(simulated(*planted)).assemblies}
    assert found == {tuple(range(6)), tuple(range(4, 10))}


def test_cells_that_fire_in_turn_are_found_by_pooling_widths():
    recording, rng = si.simulate(assemblies=[], rng=0).recording, np.random.default_rng(0)
    events = random_times(recording.epochs["task"] | recording.epochs["post"], 0.4, rng)
    added = {k: events[rng.random(len(events)) < 0.65] + 0.01 * k for k in range(8)}
    recording = with_spikes(recording, added)
    pooled, narrow = (
        {unit for each in search(recording, bin_widths=widths).assemblies for unit in each.units}
        for widths in (None, 0.01)
    )
    assert pooled <= set(range(8))
    assert len(narrow) < 6 <= len(pooled)


def test_cells_that_share_slow_periods_of_the_task_are_candidates():
    recording, rng = (
        simulated(si.PlantedAssembly({"post": 0.8}, range(5))),
        np.random.default_rng(0),
    )
    added = {k: 600 + 30 * rng.integers(20, size=900) + rng.uniform(0, 8, 900) for k in range(5)}
    assert mostly_shared(search(with_spikes(recording, added)).assemblies[0].units, range(5))


def test_bursts_of_the_whole_population_hide_no_assembly():
    epochs = {role: replace(epoch, ripple_rate=1.0) for role, epoch in EPOCHS.items()}
    planted = [si.PlantedAssembly(REPLAYED, range(6))]
    found = search(si.simulate(40, epochs=epochs, assemblies=planted, rng=0).recording)
    assert [each.units for each in found.assemblies] == [tuple(range(6))]
    assert found.assemblies[0].weight > 0.25


def test_interneurons_are_no_assembly_when_ripples_grow():
    recording, _ = simulate("place cells, no replay; stronger ripples", 7, 100, (10, 15))
    assert not search(recording).assemblies


def test_the_stronger_group_of_the_task_gets_more_of_the_error_budget():
    def budget(rate):
        rival = si.PlantedAssembly({"task": 1.5}, range(5))
        found = search(
            simulated(rival, si.PlantedAssembly({"task": rate}, range(5, 10)))
        ).candidates
        return sum(each.weight for each in found if set(each.units) <= set(range(5, 10)))

    assert budget(0.8) > 1.2 * budget(0.1) > 0


@pytest.mark.parametrize(("n_electrodes", "n_assemblies"), [(2, 0), (3, 1)])
def test_a_candidate_spans_three_electrodes(n_electrodes, n_assemblies):
    recording = simulated(si.PlantedAssembly(REPLAYED, range(6)), n_units=20)
    recording.units["electrode"] = np.r_[np.arange(6) % n_electrodes, 6:20]
    assert sum(set(c.units) <= set(range(6)) for c in search(recording).candidates) == n_assemblies


@pytest.mark.filterwarnings("ignore::spikeising.SpikeisingWarning")
@pytest.mark.parametrize("name", ["r050", "r042_good", "pfc"])
def test_a_real_result_hangs_on_neither_the_bins_nor_the_order_of_units(name):
    recording = getattr(recordings, name)()
    best = search(recording).candidates[0]
    moved = search(recording, 0.013).candidates[0]
    assert (moved.units, moved.p_value) == (best.units, pytest.approx(best.p_value, rel=0.5))
    other = search(recording.select(recording.unit_ids[::-1])).candidates[0]
    assert other.units[::-1] == best.units
    assert other.p_value == pytest.approx(best.p_value, rel=0.01)


@pytest.mark.filterwarnings("ignore::spikeising.SpikeisingWarning")
def test_a_clear_real_assembly_survives_the_questionable_units():
    best = search(recordings.r042_good()).assemblies[0]
    assert best.p_value < 0.01
    assert any(mostly_shared(best.units, c.units) for c in search(recordings.r042()).assemblies)
