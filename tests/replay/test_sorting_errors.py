"""Errors of spike sorting that begin with the task must not pass for replay."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import spikeising as si
from spikeising.replay.assemblies.search import AssemblySearch

CHAIN = (3, 4, 6, 8)
MEMBERS = (2, 5, 11, 14, 17)


def rebuilt(sample, trains=None, **units):
    trains = [np.sort(each) for each in trains or sample.trains]
    return si.Recording.from_spike_times(trains, time_unit="s", epochs=sample.epochs, units=units)


def leaking(sample, lags):
    """From the task on, the units of CHAIN get spikes of a fifth that they lie beside."""
    rng, trains = np.random.default_rng(0), list(sample.trains)
    source = rng.uniform(300, 900, 300)
    for unit, lag in zip(CHAIN, lags, strict=True):
        trains[unit] = np.r_[trains[unit], source[rng.random(300) < 0.45] + lag]
    return trains


def groups(recording, **options):
    return {each.units for each in si.detect_replay(recording, rng=0, **options).assemblies}


def test_a_burst_split_among_neighbours_is_masked_by_distance(sample):
    depths = 1000.0 + 300 * np.arange(20)
    depths[list(CHAIN)] = 0, 20, 40, 80
    recording = rebuilt(sample, leaking(sample, [0, 0.003, 0.006, 0.009]), y_um=depths)
    assert groups(recording, mask_distance=0) == {MEMBERS, CHAIN}
    assert groups(recording) == {MEMBERS}


def test_spikes_counted_twice_are_masked_without_any_geometry(sample):
    recording = rebuilt(sample, leaking(sample, [0, 1e-4, 2e-4, 3e-4]))
    assert groups(recording, mask_electrodes=False) == {MEMBERS, CHAIN}
    assert groups(recording) == {MEMBERS}


@pytest.fixture(scope="module")
def on_a_probe(sample):
    depths = 300.0 * np.arange(20)
    depths[5] = depths[2] + 40
    recording = rebuilt(sample, y_um=depths)
    return recording, si.detect_replay(recording, mask_distance=50, rng=0)


def test_an_assembly_with_close_members_is_found_and_its_mask_is_reported(on_a_probe, tmp_path):
    _, result = on_a_probe
    assert result.assemblies[0].units == MEMBERS
    assert "Masked 1 of 190 pairs: 1 within 50 µm on one probe." in str(result)
    assert "within 50 µm of each other on one probe (n = 1)" in si.methods_paragraph(result)
    si.save(result, tmp_path / "result.nc")
    assert si.load(tmp_path / "result.nc").mask.table.values.tolist() == [[2, 5, "distance"]]


def test_networks_do_not_draw_masked_pairs(on_a_probe):
    def n_edges(ax):
        return sum(len(each.get_paths()) for each in ax.collections[:2])

    _, result = on_a_probe
    task = result.fits["task"]
    assert task.to_networkx().has_edge(2, 5)
    drawn = si.plot.networks(result, axes=Figure().subplots(1, 3))[1]
    alone = si.plot.network(task, groups=result, ax=Figure().subplots())
    assert n_edges(drawn) == n_edges(alone) == task.to_networkx().number_of_edges() - 1


def test_controls_keep_the_distance(on_a_probe, monkeypatch):
    def spy(data, parameters):
        distances.add(data.design.mask_distance)
        return AssemblySearch(data, parameters)

    distances = set()
    monkeypatch.setattr("spikeising.replay.controls.analysis.search_assemblies", spy)
    si.replay_controls(*on_a_probe, n_repeats=1)
    assert distances == {50}
