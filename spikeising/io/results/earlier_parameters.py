"""The parameters of the releases whose results did not store them. Never change these values.

The network's were the same from release 0.4.0 to 0.9.0, the assemblies' from 0.5.0, and the
sequences' from 0.6.0.
"""

from typing import Any

_SHARED: dict[str, Any] = {
    "min_spikes": 0,
    "level": 0.05,
    "min_task_seconds": 30.0,
    "min_rest_seconds": 120.0,
    "block_seconds": 30.0,
    "max_blocks": 30,
    "shrinkage": 0.5,
    "added_variance": 0.2,
    "min_events": 50,
    "strength_window": 0.1,
    "min_strength": 0.01,
    "burst_max_rate": 5.0,
    "burst_smoothing": 0.015,
    "burst_peak": 3.0,
    "burst_edge": 0.5,
    "burst_seconds": (0.05, 0.5),
    "burst_min_units": 4,
    "duplicate_window": 0.001,
    "duplicate_fraction": 0.3,
    "min_bout_seconds": 1.0,
}
NETWORK = _SHARED | {
    "min_spikes": 10,
    "min_units": 8,
    "min_spare_pairs": 15,
    "min_firing_fraction": 0.5,
    "grid_offsets": (0.0, 0.5),
    "variance_pooling": 0.3,
    "task_z": 4.0,
    "rest_z": 2.0,
    "max_rescaling": 3.0,
    "silent_fraction": 0.1,
    "notable_fraction": 0.1,
}
ASSEMBLIES = _SHARED | {
    "min_spikes": 50,
    "min_units": 6,
    "local_seconds": 1.0,
    "local_widths": 10.0,
    "task_outlier_z": 2.0,
    "min_shared_coupling": 0.05,
    "rate_exponent": 0.25,
    "seed_z": 2.0,
    "seeds_per_unit": 2,
    "link_z": (1.0, 3.0),
    "linked_fraction": (0.4, 0.8),
    "group_z": (2.0, 4.0),
    "relative_strength": (0.05, 0.2),
    "usable_pairs": (0.5, 1.5),
    "membership": (0.3, 0.99),
    "min_weight": 0.1,
    "max_overlap": 0.7,
    "budget_power": 3.0,
    "equal_budget": 0.1,
    "slow_budget": 0.5,
    "reach_level": 0.2,
    "rest_added_variance": 0.1,
    "min_loading": 0.2,
    "rest_outlier_z": 3.0,
    "min_random_groups": 40,
    "min_outside_pairs": 3,
    "min_kept_fraction": 0.02,
    "min_behaviour_share": 0.2,
}
SEQUENCES = _SHARED | {
    "min_ordered": 8,
    "min_cells": 5,
    "task_bin_width": 0.1,
    "max_lag": 3.0,
    "compressions": (5.0, 120.0),
    "max_permutations": 1999,
}
POOLING = {"min_animals": 3, "max_z": 4.0}
