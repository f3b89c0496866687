"""The numbers that can change the network's verdict."""

from dataclasses import dataclass

from spikeising.replay.pairwise.covariances import GRID_OFFSETS
from spikeising.replay.parameters import (
    ARGUMENT,
    DEVELOPMENT,
    FEWEST_SPIKES,
    Parameters,
    recorded,
    tuned,
)


@dataclass(frozen=True)
class NetworkParameters(Parameters):
    """The parameters of `network_reactivation`."""

    min_spikes: int = tuned(
        FEWEST_SPIKES,
        DEVELOPMENT,
        "A unit needs this many spikes in the tasks, and as many in the rests.",
    )
    min_units: int = tuned(8, DEVELOPMENT, "The test needs this many units.")
    min_spare_pairs: int = tuned(
        15, DEVELOPMENT, "Each unit's own term takes up one pair, and this many more must remain."
    )
    min_firing_fraction: float = tuned(
        0.5, ARGUMENT, "A rest in which a smaller fraction of the units fire was hardly recorded."
    )
    grid_offsets: tuple[float, ...] = recorded(
        GRID_OFFSETS,
        ARGUMENT,
        "The grids of bins start at these fractions of a bin, so that two spikes that an edge "
        "parts on one grid are together on the other.",
    )
    variance_pooling: float = tuned(
        0.3,
        DEVELOPMENT,
        "A unit's variance in one rest is drawn this far to its mean over the rests.",
    )
    task_z: float = tuned(
        4.0,
        DEVELOPMENT,
        "A task's squared couplings must exceed noise by this many standard errors, or the task "
        "has no pattern to look for.",
    )
    rest_z: float = tuned(
        2.0,
        DEVELOPMENT,
        "The squared norm of a rest's couplings counts as at least this many standard errors of "
        "noise, which keeps the similarity finite.",
    )
    max_rescaling: float = tuned(
        3.0,
        DEVELOPMENT,
        "The guard on co-firing allows for a rise of all other co-firing by up to this factor.",
    )
    silent_fraction: float = tuned(
        0.1,
        DEVELOPMENT,
        "A unit is nearly silent before the task if it has under this fraction of its later rate.",
    )
    notable_fraction: float = tuned(
        0.1,
        ARGUMENT,
        "If such units give this fraction of the effect, the test is repeated without them. A "
        "smaller part would hardly change the verdict.",
    )
