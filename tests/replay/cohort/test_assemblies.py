import numpy as np
import pytest
from scipy.stats import permutation_test

import spikeising as si
from spikeising.replay.cohort.assemblies import sign_flip_p_value

EPOCHS = {
    "pre": si.SimulatedEpoch(300),
    "task": si.SimulatedEpoch(400, asleep=False),
    "post": si.SimulatedEpoch(600),
}


@pytest.fixture(scope="module")
def recordings():
    planted = [si.PlantedAssembly({"task": 0.8, "post": 0.6})]
    return [si.simulate(20, epochs=EPOCHS, assemblies=planted, rng=k).recording for k in range(5)]


def test_five_replaying_animals_reach_significance_in_true_order_only(recordings):
    true = si.cohort_test({k: si.detect_replay(r, rng=0) for k, r in enumerate(recordings)})
    assert true.table.p_assemblies.item() == 1 / 32
    assert "than before it, gives p = 0.031." in str(true)
    swapped = {
        k: si.detect_replay(r, "post", "task", "pre", rng=0) for k, r in enumerate(recordings)
    }
    assert si.cohort_test(swapped).table.p_assemblies.item() == 1


def test_more_recordings_do_not_stand_in_for_animals(recordings):
    results = [si.detect_replay(recording, rng=0) for recording in recordings]
    cohort = si.cohort_test({"a": results[:3], "b": results[3:]})
    assert (cohort.scope, cohort.table.p_assemblies.item()) == ("these animals", 0.25)
    with pytest.raises(si.InputError, match="same recording"):
        si.cohort_test({"a": results[0], "b": results[0]})
    with pytest.raises(si.InputError, match="share units and time"):
        si.cohort_test({"a": [results[0], results[0]]})
    with pytest.raises(si.InputError, match="differ in bin width"):
        si.cohort_test({"a": results[0], "b": si.detect_replay(recordings[1], bin_width=0.05)})


@pytest.mark.parametrize("n", [7, 25])
def test_sign_flips_agree_with_scipy(n):
    values = np.random.default_rng(0).normal(0.3, 1, n)
    expected = permutation_test(
        (values,), np.sum, permutation_type="samples", alternative="greater", random_state=0
    )
    assert sign_flip_p_value(values) == pytest.approx(expected.pvalue, abs=0.01)
