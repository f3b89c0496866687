"""The main numbers of the test for sequences."""

from dataclasses import dataclass

from spikeising.replay.parameters import ARGUMENT, DEVELOPMENT, Parameters, recorded, tuned
from spikeising.replay.sequences import events, scoring, template


@dataclass(frozen=True)
class SequenceParameters(Parameters):
    """The parameters of `detect_sequences` that its methods paragraph states.

    The other constants of `template` and `scoring` were chosen in development, and are not saved.
    """

    min_ordered: int = tuned(
        8, DEVELOPMENT, "This many units must fire in a reliable order in the task."
    )
    min_cells: int = recorded(
        events.FEWEST_CELLS, ARGUMENT, "An event needs this many of them, which have 120 orders."
    )
    task_bin_width: float = recorded(
        template.BIN_WIDTH, DEVELOPMENT, "The task's correlograms have bins of these seconds."
    )
    max_lag: float = recorded(
        template.LONGEST_LAG, DEVELOPMENT, "They reach to this lag in seconds."
    )
    compressions: tuple[float, float] = recorded(
        (float(scoring.COMPRESSIONS[0]), float(scoring.COMPRESSIONS[-1])),
        DEVELOPMENT,
        "An event may run through the order between these factors faster than the task.",
    )
    max_permutations: int = recorded(
        scoring.MOST_PERMUTATIONS,
        ARGUMENT,
        "With this many permutations, an event's p can reach 0.0005.",
    )
