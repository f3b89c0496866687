"""The numbers of the test for sequences."""

from dataclasses import dataclass

from spikeising.maps import learning, markov, runs
from spikeising.replay.parameters import (
    ARGUMENT,
    CONVENTION,
    DEVELOPMENT,
    Parameters,
    recorded,
    tuned,
)


@dataclass(frozen=True)
class SequenceParameters(Parameters):
    """The parameters of `detect_sequences`.

    They were chosen on simulations. The recordings ca1-R042, wmaze and track-gor01 were also looked
    at. The other constants of `spikeising.maps` are not saved, but the map that they made is.
    """

    # The map.
    use_position: bool = tuned(
        True, ARGUMENT, "The map is learnt from the position, if it is known."
    )
    task_bin_width: float = recorded(
        runs.BIN_WIDTH, DEVELOPMENT, "The map is learnt in bins of these seconds."
    )
    min_fields: int = recorded(
        learning.FEWEST_UNITS, DEVELOPMENT, "A map needs this many place cells."
    )

    # The events.
    min_cells: int = tuned(
        4, ARGUMENT, "An event needs this many of the map's units, which have 24 orders."
    )
    min_participation: float = tuned(
        0.0, CONVENTION, "An event also needs this fraction of the map's units."
    )
    echo_seconds: float = tuned(
        0.01, ARGUMENT, "Masked units that fire this close may hold the spikes of one burst."
    )

    latency_level: float = tuned(
        0.01,
        ARGUMENT,
        "The cells' mean latencies in events are subtracted, except for a trend along the fields "
        "that has at most this p-value, which is taken to be replay.",
    )
    min_latency_share: float = tuned(
        0.15,
        DEVELOPMENT,
        "The trend of the latencies along the fields is kept only if it explains this fraction of "
        "the variance of spike times. Two fixed groups of cells make a smaller trend.",
    )

    # The models of an event.
    event_bin_width: float = tuned(0.01, CONVENTION, "An event's times count to these seconds.")
    compressions: tuple[float, ...] = tuned(
        markov.COMPRESSIONS, DEVELOPMENT, "A replay is about so many times as fast as the runs."
    )
    stray: float = tuned(
        0.3, DEVELOPMENT, "This fraction of a replay's cells fire regardless of its path."
    )
    group_seconds: tuple[float, ...] = tuned(
        (0.02, 0.06, 0.03),
        DEVELOPMENT,
        "In the rival model, a group or a lull lasts about this long.",
    )
    group_fractions: tuple[float, ...] = tuned(
        (0.4, 0.4, 0.95), DEVELOPMENT, "With each of those, groups take up this much of an event."
    )
    group_spread: int = tuned(
        6, DEVELOPMENT, "A wide group spreads as far as a slow replay does in so many bins."
    )
    place_bayes_factor: float = tuned(
        20.0, CONVENTION, "An event that is no path is of one place from this Bayes factor."
    )

    # The tests.
    max_permutations: int = tuned(
        999, ARGUMENT, "With this many permutations, an event's p can reach 0.001."
    )
    min_path_factor: float = tuned(
        2.0,
        DEVELOPMENT,
        "An event's p-value is raised unless a path fits this much better than groups do.",
    )
    cluster_seconds: tuple[float, ...] = tuned(
        (0.045, 0.06),
        DEVELOPMENT,
        "Clusters of up to these lengths are reversed. A group that fires together fits in one.",
    )
    group_leak: float = tuned(
        0.04,
        DEVELOPMENT,
        "Clusters sometimes split a group. So this fraction of the order that is no path is "
        "subtracted, and as much again is added to the error.",
    )
    prior_odds: float = tuned(
        4.0, DEVELOPMENT, "A score takes groups, and unrelated cells, to be this much likelier."
    )
    n_shuffles: int = tuned(7, ARGUMENT, "More shuffles would hardly steady an event's score.")
    n_relabellings: int = tuned(
        20, ARGUMENT, "The spread of this many relabellings is known to about 16%."
    )
    max_relabelled_events: int = tuned(
        1500, ARGUMENT, "More events would hardly change that spread."
    )

    # The share.
    n_planted: int = tuned(800, ARGUMENT, "This many replays give the sensitivity to about 6%.")
    planted_compressions: tuple[float, float] = tuned(
        (15.0, 60.0), DEVELOPMENT, "They run steadily, between these factors faster than the runs."
    )
    planted_sharpness: float = tuned(
        2.0,
        DEVELOPMENT,
        "Their cells fire by their fields to this power, which narrows the fields.",
    )
    sensitivity_error: float = tuned(
        0.25,
        DEVELOPMENT,
        "The share's interval allows for a true sensitivity of S to the power 1 ± this, where S is "
        "that for the planted replays.",
    )
    min_scale_error: float = tuned(
        1.5, DEVELOPMENT, "The share's interval is widened by at least this factor either way."
    )
    route_exponent: float = tuned(
        0.33,
        DEVELOPMENT,
        "A route's sensitivity is lowered by its ratio to the best, to this power.",
    )
    route_error: float = tuned(
        0.45,
        DEVELOPMENT,
        "By the layout of their fields alone, two routes' shares differ by about this fraction.",
    )
