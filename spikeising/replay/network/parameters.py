"""The numbers that can change the network's verdict."""

from dataclasses import dataclass

from spikeising.replay.couplings import CouplingParameters
from spikeising.replay.parameters import (
    ARGUMENT,
    DEVELOPMENT,
    FEWEST_SPIKES,
    tuned,
)


@dataclass(frozen=True)
class NetworkParameters(CouplingParameters):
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
    added_variance: float = tuned(
        0.1,
        DEVELOPMENT,
        "This fraction of the median unit's variance is added to each unit's variance, so that a "
        "few spikes cannot give a pair much weight.",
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
        3.0,
        DEVELOPMENT,
        "The squared norm of a rest's couplings counts as at least this many standard errors of "
        "noise, which keeps the similarity finite.",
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
