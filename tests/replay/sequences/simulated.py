"""Changes to simulated place cells that add no order."""

from dataclasses import replace

import numpy as np

from spikeising.replay.controls.altered import relabelled


def with_groups(recording, n_groups, fraction, rng):
    """In a fraction of post's ripples, each group of neighbours fires within about 8 ms."""
    ripples = np.asarray(recording.epochs["ripples"].within(recording.epochs["post"]))
    chosen = np.repeat(ripples[rng.random(len(ripples)) < fraction], n_groups, axis=0)
    times, centres = rng.uniform(chosen[:, 0] + 0.01, chosen[:, 1] - 0.01), rng.random(len(chosen))
    trains = []
    for train, place in zip(recording.trains, recording.units.place_field, strict=True):
        joins = (np.abs(place - centres) < 0.2 / max(n_groups, 1)) & (rng.random(len(times)) < 0.6)
        trains.append(np.sort(np.r_[train, rng.normal(times[joins], 0.008)]))
    return replace(recording, trains=tuple(trains))


def slowed(recording, epoch, factor):
    """With everything in one epoch taking longer, and all that follows coming later."""
    [(start, stop)] = recording.epochs[epoch]

    def moved(times):
        return times + (factor - 1) * (np.clip(times, start, stop) - start)

    epochs = {name: moved(np.asarray(each)) for name, each in recording.epochs.items()}
    return replace(recording, trains=tuple(map(moved, recording.trains))).with_epochs(epochs)


def with_groups_in_turn(recording, fraction, rng):
    """In a fraction of post's ripples, the same two groups of neighbours fire, 50 ms apart."""
    ripples = recording.epochs["ripples"].within(recording.epochs["post"])
    times, trains = ripples.starts[rng.random(len(ripples)) < fraction], list(recording.trains)
    for delay, centre in zip((0.015, 0.065), rng.random(2), strict=True):
        for k in np.flatnonzero(np.abs(recording.units.place_field - centre) < 0.1):
            added = rng.normal(times[rng.random(len(times)) < 0.6] + delay, 0.008)
            trains[k] = np.sort(np.r_[trains[k], added])
    return replace(recording, trains=tuple(trains))


def with_fields_exchanged(recording, task, rng):
    """With the units' spikes in the task exchanged at random, and their electrodes kept."""
    return relabelled(recording, recording.during(task), rng.permutation(recording.n_units))


def with_stem_alone(recording, ripples, rng):
    """With each spike in a ripple moved to any other, for the units of a fork's arms."""
    trains = list(recording.trains)
    for k in np.flatnonzero(recording.units.arm != "stem"):
        is_inside = ripples.contains(trains[k])
        others = np.asarray(ripples)[rng.integers(len(ripples), size=is_inside.sum())]
        trains[k] = np.sort(np.r_[trains[k][~is_inside], rng.uniform(*others.T)])
    return replace(recording, trains=tuple(trains))
