"""Changes to simulated place cells that add no order."""

from dataclasses import replace

import numpy as np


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
