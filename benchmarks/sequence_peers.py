"""Single events beside weighted correlation and replay_trajectory_classification; and speed.

    python -m benchmarks.sequence_peers events | speed | scale

Each method's threshold passes 5% of the same events with their cells relabelled (Takigawa and
others 2024). The peers need a linear track, so they are given each route and direction as one, and
their best score counts.
"""

import argparse
import logging
import resource
import warnings
from time import perf_counter

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d
from scipy.special import softmax

import spikeising as si
from benchmarks.real_sequences import EPOCHS, RUNS, load
from benchmarks.sequences import FIRST_SEED, simulate
from benchmarks.workers import run_cases
from spikeising.replay.sequences import single_events
from spikeising.replay.sequences.events import events_in, participation
from spikeising.replay.sequences.models import EventModels
from spikeising.replay.sequences.parameters import SequenceParameters
from spikeising.spikes.binned.events import event_counts
from spikeising.spikes.binned.grid import Grid
from tests.recordings import r042_distance

TRACK_CM, N_PLACES, DECODING_BIN, N_SHUFFLES = 200, 50, 0.02, 200
CLASSIFIER_BIN, N_RELABELLINGS, MOST_TRAINING = 0.002, 3, 100_000
SIMULATED = ("steady", "steady; both ways", "varying speed", "jumping")


def tracks_of(name, recording, runs):
    """For each route and direction: the times of its 2 ms bins, and the distance run, in cm."""
    if name == "ca1-R042":
        for trials in ("left trials", "right trials"):
            times = Grid.over(recording.during(trials) & runs, CLASSIFIER_BIN, "").bin_times()
            yield times, r042_distance(recording, trials, times)
        return
    times = Grid.over(runs, CLASSIFIER_BIN, "").bin_times()[:MOST_TRAINING]
    x, later = (recording.tracking.at(times + delay)[:, 0] for delay in (0, 0.1))
    for chosen in (later > x, later < x):
        yield times[chosen], TRACK_CM * (x[chosen] - np.nanmin(x)) / (np.nanmax(x) - np.nanmin(x))


def counts_in(trains, starts, width):
    return event_counts(trains, np.column_stack([starts, starts + width])).toarray()


class WeightedCorrelation:
    """That of time and decoded position in 20 ms bins, as a z-score among shuffles of the bins."""

    def __init__(self, trains, times, distance):
        place = np.minimum(N_PLACES * distance / distance.max(), N_PLACES - 1).astype(int)
        counts = counts_in(trains, times, CLASSIFIER_BIN)
        spikes = np.array([np.bincount(place, each, N_PLACES) for each in counts.T])
        seconds = CLASSIFIER_BIN * np.bincount(place, minlength=N_PLACES)
        self.rates = gaussian_filter1d(spikes, 1) / gaussian_filter1d(seconds, 1).clip(0.01) + 0.01

    def scores(self, trains, start, stop):
        counts = counts_in(trains, np.arange(start, stop, DECODING_BIN), DECODING_BIN)
        if len(bins := np.flatnonzero(counts.any(axis=1))) < 3:
            return {"weighted correlation": 0.0}
        expected = DECODING_BIN * self.rates.sum(axis=0)
        posterior = softmax(counts[bins] @ np.log(self.rates) - expected, axis=1)
        # Shuffling leaves both weighted variances as they are, so the covariance will do.
        places, times = posterior @ np.arange(N_PLACES), bins - bins.mean()
        rng = np.random.default_rng(0)
        shuffled = rng.permuted(np.tile(times, (N_SHUFFLES, 1)), axis=1) @ places
        return {"weighted correlation": abs(times @ places) / max(shuffled.std(), 1e-12)}


class Classifier:
    """The classifier of Denovellis and others (2021), with its default settings."""

    def __init__(self, trains, times, distance):
        from replay_trajectory_classification import Environment, SortedSpikesClassifier

        logging.disable(logging.WARNING)
        self.model = SortedSpikesClassifier(Environment())
        self.model.fit(distance, counts_in(trains, times, CLASSIFIER_BIN).clip(max=1).astype(float))

    def decode(self, trains, start, stop):
        counts = counts_in(trains, np.arange(start, stop, CLASSIFIER_BIN), CLASSIFIER_BIN)
        return self.model.predict(counts.clip(max=1).astype(float))

    def scores(self, trains, start, stop):
        posterior = self.decode(trains, start, stop).acausal_posterior.to_numpy()
        continuous = np.nansum(posterior[:, 0], axis=1)
        return {
            "classifier, share continuous": continuous.mean(),
            "classifier, time continuous": np.sum(continuous > 0.8) + continuous.mean(),
        }


def own_scores(task_map, trains, bounds, rng):
    models, unmasked = (
        EventModels(task_map, SequenceParameters()),
        np.zeros((len(trains),) * 2, bool),
    )
    events = events_in(trains, bounds, unmasked, task_map.rates, models.parameters)
    likelihoods = models.likelihoods(participation(events, len(trains)))
    factors = [models.log_bayes_factors(e.times, e.cells[None], likelihoods)[0, 0] for e in events]
    p_values = np.array([single_events.p_values(models, e, likelihoods, rng, 199) for e in events])
    return {"spikeising, score": factors, "spikeising, p-value": -p_values[:, 0]}


def compared(name, which):
    """Each method's fraction of the events, or of the true replays, that pass its threshold."""
    warnings.simplefilter("ignore")
    if name in RUNS:
        recording = load(name)
        runs, events = recording.during(RUNS[name]), si.find_bursts(recording, EPOCHS[name, which])
    else:
        simulation, recording = simulate(name, FIRST_SEED + which, 50)
        runs, events = recording.during("task & running"), simulation.ripples
    task_map, rng = si.learn_map(recording, runs), np.random.default_rng(0)
    trains = recording.select(task_map.unit_ids).trains
    bounds = np.asarray(events)[(event_counts(trains, np.asarray(events)) > 0).sum(axis=1) >= 4]
    tracks = list(tracks_of(name, recording, runs))
    peers = [kind(trains, *track) for kind in (WeightedCorrelation, Classifier) for track in tracks]

    def scores(trains, bounds):
        tables = [pd.DataFrame([peer.scores(trains, *each) for each in bounds]) for peer in peers]
        best = pd.concat(tables).groupby(level=0).max()
        return best.assign(**own_scores(task_map, trains, bounds, rng))

    orders = [rng.permutation(len(trains)) for _ in range(N_RELABELLINGS)]
    chance = pd.concat([scores([trains[k] for k in order], bounds) for order in orders])
    passes = scores(trains, bounds) > chance.quantile(0.95)
    if name not in RUNS:
        passes = passes[(simulation.forward | simulation.reverse).contains(bounds.mean(axis=1))]
    label = f"{name}, {which}" if name in RUNS else name
    return passes.assign(data=label)


def events():
    real = [epoch for epoch in EPOCHS if epoch[0] != "wmaze"]
    rows = pd.concat(run_cases(compared, [*real, *((name, 0) for name in SIMULATED)]))
    by_data = rows.groupby("data", sort=False)
    print(by_data.mean().round(3).assign(n=by_data.size()).to_string())


def speed():
    """Run it with TQDM_DISABLE=1, or the classifier spends time on its progress bars."""
    warnings.simplefilter("ignore")
    simulation, recording = simulate("steady; both ways", FIRST_SEED, 50)
    task_map, ripples = si.learn_map(recording), simulation.ripples
    trains = recording.select(task_map.unit_ids).trains
    peer = Classifier(trains, *next(tracks_of("", recording, recording.during("task"))))
    counts = [
        counts_in(trains, np.arange(*each, CLASSIFIER_BIN), CLASSIFIER_BIN) for each in ripples
    ]
    calls = {
        "replay_trajectory_classification": lambda: [peer.model.predict(1.0 * c) for c in counts],
        "spikeising, 10 ms": lambda: task_map.decode(recording, ripples, 0.01, movement=True),
        "spikeising, 2 ms": lambda: task_map.decode(recording, ripples, 0.002, movement=True),
        "spikeising, the whole test": lambda: si.detect_sequences(recording, None, events=ripples),
    }
    times = {}
    for name, call in calls.items():
        call()
        start = perf_counter()
        call()
        times[name] = (perf_counter() - start) / len(ripples)
        print(
            f"{name}: {1000 * times[name]:.3f} ms; "
            f"{next(iter(times.values())) / times[name]:.0f} times"
        )


def timed_test(path, n_events):
    recording = si.load(path)
    ripples = si.Intervals(np.asarray(recording.epochs["ripples"])[:n_events])
    post = [(recording.epochs["post"].starts[0], ripples.stops[-1] + 0.1)]
    si.detect_sequences(recording, None, post=post, events=si.Intervals(np.asarray(ripples)[:60]))
    start = perf_counter()
    found = si.detect_sequences(recording, None, post=post, events=ripples, rng=0)
    seconds, peak = perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return f"{len(found.events):,} events: {seconds:.1f} s, {peak / 1e6:.2f} GB. {found.headline}"


def scale():
    """Each size runs in a new process on all cores, so that its peak memory is its own."""
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context
    from tempfile import TemporaryDirectory

    epochs = {
        "task": si.SimulatedEpoch(900, asleep=False),
        "post": si.SimulatedEpoch(14_000, ripple_rate=0.9),
    }
    with TemporaryDirectory() as folder:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            pool.submit(_save_large, epochs, f"{folder}/large.nc").result()
        for n_events in (2_500, 5_000, 10_000):
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                print(pool.submit(timed_test, f"{folder}/large.nc", n_events).result())


def _save_large(epochs, path):
    simulation = si.simulate(300, epochs=epochs, place_cells=si.PlaceCells({"post": 0.2}), rng=0)
    si.save(simulation.recording.with_epochs({"ripples": simulation.ripples}), path)


if __name__ == "__main__":
    studies = {study.__name__: study for study in (events, speed, scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    studies[parser.parse_args().study]()
