"""The numbers that can change the verdict on assemblies."""

from dataclasses import dataclass

from spikeising.replay.couplings import CouplingParameters
from spikeising.replay.parameters import ARGUMENT, DEVELOPMENT, tuned

Ramp = tuple[float, float]


@dataclass(frozen=True)
class AssemblyParameters(CouplingParameters):
    """The parameters of the search for assemblies, and of their tests.

    A pair of numbers is a ramp: a unit's weight is multiplied by 0 at the first, and by 1 at the
    second, so that membership changes smoothly with the data.
    """

    min_spikes: int = tuned(
        50, DEVELOPMENT, "A unit needs this many spikes in the tasks, and as many in the rests."
    )
    min_units: int = tuned(
        6, ARGUMENT, "A group of three needs three other units to compare it with."
    )
    n_grids: int = tuned(
        16,
        ARGUMENT,
        "With this many grids of bins, a verdict hardly depends on where the bins start.",
    )
    burst_share: float = tuned(
        0.0,
        DEVELOPMENT,
        "Bursts are balanced at the fraction that they fill in the typical rest. More weight "
        "would add noise to an assembly that fires between them.",
    )
    local_seconds: float = tuned(
        1.0, DEVELOPMENT, "Coincidences count beyond what rates over these seconds explain."
    )
    local_widths: float = tuned(
        10.0,
        ARGUMENT,
        "Those rates span at least this many bins, or they would absorb the coincidences.",
    )

    # The task's couplings.
    added_variance: float = tuned(
        0.2,
        DEVELOPMENT,
        "This fraction of the median unit's variance is added to each unit's variance in the "
        "task, so that a few spikes cannot give a large correlation.",
    )
    task_shrinkage: float = tuned(
        0.5,
        DEVELOPMENT,
        "The task's correlations are shrunk by this fraction before they are inverted.",
    )
    task_outlier_z: float = tuned(
        2.0,
        DEVELOPMENT,
        "A pair this far above its units' expected coupling counts half in estimating that.",
    )
    min_shared_coupling: float = tuned(
        0.05,
        DEVELOPMENT,
        "This is added to each unit's mean coupling, to keep the product of two means steady where "
        "the population shares next to nothing.",
    )

    max_task_seconds: float = tuned(
        3600.0,
        DEVELOPMENT,
        "A longer task's couplings get the standard errors of a task this long. Otherwise the "
        "faint couplings that many pairs have would become clear, and add members to a group.",
    )
    slow_width: float = tuned(
        0.5,
        ARGUMENT,
        "Replay is about ten times as fast as behaviour. Cells that share a bin at rest therefore "
        "share about this many seconds in the task.",
    )

    # Growing the groups.
    seed_z: float = tuned(
        2.0, DEVELOPMENT, "A group grows from three units whose couplings have this z-score."
    )
    seeds_per_unit: int = tuned(
        2, DEVELOPMENT, "Each unit starts a group with this many of its strongest partners."
    )
    link_z: Ramp = tuned(
        (1.0, 3.0), DEVELOPMENT, "Two units are linked if their coupling has this z-score."
    )
    linked_fraction: Ramp = tuned(
        (0.4, 0.8), DEVELOPMENT, "A member is linked to this fraction of the group."
    )
    group_z: Ramp = tuned(
        (2.0, 4.0), DEVELOPMENT, "A member's summed coupling to the group has this z-score."
    )
    usable_pairs: Ramp = tuned(
        (0.5, 1.5), ARGUMENT, "A member has about two unmasked partners in the group."
    )
    membership: Ramp = tuned(
        (0.3, 0.99), DEVELOPMENT, "This ramp turns the converged weights into the final ones."
    )
    min_weight: float = tuned(
        0.1, ARGUMENT, "A unit with less weight adds next to nothing, and is not named."
    )
    max_overlap: float = tuned(
        0.7, DEVELOPMENT, "A group with more of its weight in a clearer group is the same group."
    )

    # Sharing the error rate among the groups.
    budget_power: float = tuned(
        3.0, DEVELOPMENT, "A group's share goes with its strength to this power."
    )
    equal_budget: float = tuned(
        0.1, DEVELOPMENT, "This fraction is shared equally, so that no group goes untested."
    )
    slow_budget: float = tuned(
        0.5,
        DEVELOPMENT,
        "Groups that show only on the slower time scale get this factor, since place fields alone "
        "make many.",
    )

    # The tests at rest.
    linked_pair_weight: float = tuned(
        0.05,
        ARGUMENT,
        "A pair that is linked in the task counts this little in the background that a group is "
        "compared with, since that pair may be reactivated too.",
    )
    kept_rise: float = tuned(
        0.4,
        DEVELOPMENT,
        "A group of four or more gets an allowance in the test without one member if this fraction "
        "of its rise remains.",
    )
    kept_rise_allowance: float = tuned(
        4.0,
        DEVELOPMENT,
        "The p-value of the test without one member is then divided by this number.",
    )
    group_wide_level_without_baseline: float = tuned(
        0.01,
        DEVELOPMENT,
        "Without an earlier rest, lasting synapses among a few members are not subtracted. The "
        "group must then fire together without any one member at this stricter level.",
    )
    min_loading: float = tuned(
        0.2,
        DEVELOPMENT,
        "A unit's loading on the population is at least this, so that it cannot follow noise.",
    )
    rest_outlier_z: float = tuned(
        3.0, DEVELOPMENT, "A pair this far above the fitted loadings counts half in fitting them."
    )
    min_burst_gain: float = tuned(
        2.0,
        DEVELOPMENT,
        "A group fires in population bursts if the other units fire this many times as much "
        "as usual at its events. Only then can stronger bursts explain its rise.",
    )
    min_random_groups: int = tuned(
        40,
        ARGUMENT,
        "Among fewer possible groups of its size, even the best has a p-value over 0.025.",
    )
    min_outside_pairs: int = tuned(
        3, ARGUMENT, "The loadings of the other units need this many pairs."
    )
    min_kept_fraction: float = tuned(
        0.02,
        DEVELOPMENT,
        "This fraction of a group's pattern must remain once the shared terms are removed.",
    )
    min_behaviour_share: float = tuned(
        0.2,
        DEVELOPMENT,
        "A behaviour carries a group if it has this fraction of the other behaviour's co-firing. "
        "Less may have leaked across the starts and stops.",
    )

    def rate_seconds(self, widest_bin: float) -> float:
        """Return the time over which rates are followed.

        Brief co-firing stands out if it is short.
        """
        return max(self.local_seconds, self.local_widths * widest_bin)
