"""Where simulated units lie, and the errors that a spike sorter makes between neighbours.

A device gives the units' properties, and for each unit the neighbour that gets its spikes.
"""

import numpy as np

UNITS_PER_TETRODE = 4
# Neuropixels 1.0 has two staggered channels in each row, and a row every 20 µm.
COLUMNS = np.array([43.0, 11.0, 59.0, 27.0])
CHANNELS_PER_UNIT = 4
REACH = 80.0


def tetrodes(n_units, rng):
    """Four units on each."""
    units = np.arange(n_units)
    neighbours = units - units % UNITS_PER_TETRODE + (units + 1) % UNITS_PER_TETRODE
    neighbours = np.where(neighbours < n_units, neighbours, units - units % UNITS_PER_TETRODE)
    return {"electrode": units // UNITS_PER_TETRODE}, neighbours


def neuropixels(n_units, rng):
    """Units on random channels, one per 40 µm of probe. A neighbour is any within 80 µm."""
    channels = rng.integers(CHANNELS_PER_UNIT * n_units, size=n_units)
    x, y = COLUMNS[channels % 4], 20.0 * (channels // 2)
    is_near = (np.hypot(x[:, None] - x, y[:, None] - y) <= REACH) & ~np.eye(n_units, dtype=bool)
    # A unit with nobody near keeps its spikes.
    neighbours = [rng.choice(np.flatnonzero(row)) if row.any() else None for row in is_near]
    return {"channel": channels, "x_um": x, "y_um": y}, neighbours


def unknown_places(n_units, rng):
    """Neuropixels, read from files that do not say where the units are."""
    return {}, neuropixels(n_units, rng)[1]


def split_a_member(trains, member, neighbours, task_start, rng):
    """From the task on, 40% of one member's spikes are given to a neighbour."""
    train, neighbour = trains[member], neighbours[member]
    is_moved = (train > task_start) & (rng.random(len(train)) < 0.4)
    trains[neighbour] = np.r_[trains[neighbour], train[is_moved]]
    trains[member] = train[~is_moved]


def split_bursts(trains, member, neighbours, task_start, rng):
    """From the task on, every spike within 10 ms of its unit's last is given to a neighbour.

    Later spikes of a burst are smaller, so sorters lose them. No spike is counted twice.
    """
    own = list(trains)
    late = [(train > task_start) & (np.diff(train, prepend=-1) < 0.01) for train in own]
    givers = [unit for unit, neighbour in enumerate(neighbours) if neighbour is not None]
    for unit in givers:
        trains[unit] = own[unit][~late[unit]]
    for unit in givers:
        trains[neighbours[unit]] = np.r_[trains[neighbours[unit]], own[unit][late[unit]]]


def contaminate(trains, member, neighbours, task_start, rng):
    """From the task on, 10% of every unit's spikes are also given to a neighbour."""
    for train, neighbour in zip(list(trains), neighbours, strict=True):
        copied = train[(train > task_start) & (rng.random(len(train)) < 0.1)]
        if neighbour is not None:
            trains[neighbour] = np.r_[trains[neighbour], copied + 1e-4]
