import neo
import numpy as np
import pynapple as nap
import pytest
import quantities as pq
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

import spikeising as si
from spikeising.replay.measures.surrogates import _active_time_of_kept
from tests.replay.test_sliding import poisson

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
    assert found.rates.shifted_rate.max() < 0.02
    assert found.rates.chance_rate.isna().all()  # there are no other units


def test_random_groups_show_the_rise_that_ripples_give_to_any_group():
    epochs = {"pre": si.SimulatedEpoch(600), "post": si.SimulatedEpoch(600, ripple_rate=1.5)}
    recording = si.simulate(40, epochs=epochs, assemblies=[], rng=0).recording
    found = [si.activation(recording, range(k, k + 5)) for k in range(0, 40, 5)]
    total = sum(each.rates for each in found)
    np.testing.assert_allclose(total.chance_rate, total.rate, rtol=0.2)
    assert total.shifted_rate["post"] < 0.75 * total.rate["post"]
    ax = si.plot.activation(found[0], ax=Figure().subplots())
    lines = [each for each in ax.collections if isinstance(each, LineCollection)]
    assert [each.get_segments()[0][0, 1] for each in lines] == found[0].rates.chance_rate.tolist()


@pytest.mark.parametrize("rates", [[30, 2, 2, 2] + [2] * 40, [2] * 20 + [50] * 3])
def test_independent_units_have_the_events_of_random_groups_whatever_their_rates(rates):
    rates = si.activation(poisson(1000, rates), range(4)).rates.loc["all"]
    assert rates.chance_rate == pytest.approx(rates.rate, rel=0.2)


def test_the_average_around_triggers_peaks_at_their_lead(found):
    for triggers in (EVENTS - 0.2, neo.Event((EVENTS - 0.2) * 1000 * pq.ms)):
        average = found.around(triggers)
        assert average["mean"].sel(lag=0.2, method="nearest") == 1
        assert average["mean"].sel(lag=0, method="nearest") < 0.05


def test_lags_outside_the_epochs_do_not_count(found):
    assert found.around([199.8, 50]).n.values[[0, -1]].tolist() == [2, 1]
    with pytest.raises(si.InputError, match="clock and unit"):
        found.around([150_000])


def test_around_takes_intervals_of_any_kind_by_their_centres(sample):
    active = si.activation(sample, [2, 5, 11, 14, 17], epochs=["post"])
    bounds = active.event_times[:20, None] + np.array([-0.01, 0.01])
    expected = active.around(active.event_times[:20], "200ms")
    epoch = neo.Epoch(bounds[:, 0], np.full(20, 0.02), units="s")
    for given in (bounds, si.Intervals(bounds), nap.IntervalSet(bounds), epoch):
        np.testing.assert_allclose(active.around(given, 0.2)["mean"], expected["mean"], atol=0.03)
    lags, means = si.plot.around(expected).lines[0].get_xydata().T
    assert abs(lags[means.argmax()]) <= 0.01


@pytest.mark.parametrize("fraction", [0, 0.3, 1])
def test_the_active_time_of_thinned_spikes_is_that_of_their_gaps(fraction):
    rng = np.random.default_rng(0)
    train, draws = np.sort(rng.uniform(-5, 5, 300)), rng.random(300)
    expected = np.minimum(np.diff(train[draws < fraction], prepend=-np.inf), 0.05).sum()
    assert _active_time_of_kept(train, draws, float(fraction), 0.05) == pytest.approx(expected)
