import neo
import numpy as np
import pytest
import quantities as pq

import spikeising as si

EVENTS = np.arange(103.3, 200, 2.17)


@pytest.fixture(scope="module")
def found():
    rng = np.random.default_rng(0)
    trains = [np.sort(np.r_[rng.normal(EVENTS, 0.003), rng.uniform(0, 200, 40)]) for _ in range(5)]
    epochs = {"pre": (0, 100), "post": (100, 200)}
    return si.activation(
        si.Recording.from_spike_times(trains, time_unit="s", epochs=epochs), range(5)
    )


def test_planted_events_are_found_at_their_times(found):
    np.testing.assert_allclose(found.to_neo().rescale("s").magnitude, EVENTS, atol=0.015)
    assert found.events.contains(EVENTS).all()
    assert found.rates.rate.to_dict() == {"pre": 0, "post": len(EVENTS) / 100}
    assert found.rates.chance_rate.max() < 0.02


def test_the_average_around_triggers_peaks_at_their_lead(found):
    for triggers in (EVENTS - 0.2, neo.Event((EVENTS - 0.2) * 1000 * pq.ms)):
        average = found.around(triggers)
        assert average["mean"].sel(lag=0.2, method="nearest") == 1
        assert average["mean"].sel(lag=0, method="nearest") < 0.05


def test_lags_outside_the_epochs_do_not_count(found):
    assert found.around([199.8, 50]).n.values[[0, -1]].tolist() == [2, 1]
    with pytest.raises(si.InputError, match="clock and unit"):
        found.around([150_000])
