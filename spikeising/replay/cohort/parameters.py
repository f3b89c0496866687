"""The numbers that can change a cohort's verdict."""

from dataclasses import dataclass

from spikeising.replay.parameters import ARGUMENT, Record, tuned


@dataclass(frozen=True)
class PoolingParameters(Record):
    """The parameters with which `cohort_test` pools recordings."""

    min_animals: int = tuned(
        3,
        ARGUMENT,
        "An interval generalises from this many animals. With two, it would reach 13 standard "
        "errors each way.",
    )
    max_z: float = tuned(
        4.0,
        ARGUMENT,
        "A recording's z-scores are limited to this. One very clear recording would otherwise "
        "widen the spread over animals, and so weaken the others.",
    )
