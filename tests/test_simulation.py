import numpy as np
import pytest

import spikeising as si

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
