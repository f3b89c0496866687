"""How the network and the sequences are measured, in the words of a methods paragraph."""

from spikeising.replay.design import LEVEL
from spikeising.replay.network.selection import FEWEST_SPIKES
from spikeising.replay.pairwise.couplings import SHRINKAGE
from spikeising.replay.sequences.events import FEWEST_CELLS
from spikeising.replay.sequences.scoring import COMPRESSIONS
from spikeising.replay.sequences.template import BIN_WIDTH, LONGEST_LAG
from spikeising.spikes import bursts

GAPS = "Time that was not recorded, and pauses in which no unit fired, were left out."
BURSTS = (
    f"We found population bursts in the summed spikes of units under "
    f"{bursts.FASTEST_RATE:g} Hz, smoothed by a Gaussian of SD "
    f"{1000 * bursts.SMOOTHING_SECONDS:g} ms: they peaked "
    f"{bursts.PEAK_SD:g} SD above the mean of both rests together, extended to "
    f"{bursts.EDGE_SD:g} SD, lasted {1000 * bursts.SHORTEST_BURST:g} to "
    f"{1000 * bursts.LONGEST_BURST:g} ms and had at least {bursts.FEWEST_UNITS} units."
)


def within_state(sleep_state: str) -> str:
    """To which state the rests were cut down."""
    where = sleep_state if sleep_state.startswith("outside") else f"in {sleep_state}"
    return f"Both rests were restricted to time {where}."


def within_events(kind: str, counts: str = "") -> str:
    """What changes when the rests are compared per event."""
    return (
        f"The rests were compared within {kind}s alone{counts}, each weighing the same. There, the "
        "bins below moved through each by half their width, and coincidences counted beyond those "
        "expected from each unit's participation and the number of active units. Co-firing had to "
        "rise by more than the events' strength, the mean square of their drive above the "
        "background."
    )


def network_effect(n_units: str, widths: str) -> str:
    """How the effect is measured, from these numbers of units and bin widths in ms."""
    pooling = ""
    if "," in widths:
        pooling = ", and averaged over the widths in proportion to their number of bins"
    return (
        f"To measure reactivation of the whole network, we took the {n_units} units "
        f"with at least {FEWEST_SPIKES} spikes both in the task and at rest, and estimated "
        f"mean-field couplings (shrinkage {SHRINKAGE:g}) from their 0/1 states in bins of "
        f"{widths} ms, on two grids half a bin apart. We removed the terms of single units and of "
        "shared excitability, and any pairs that were masked as possible errors of spike sorting. "
        "A rest's similarity to the task was the cosine between their couplings, corrected for "
        f"noise by a jackknife over blocks of time{pooling}. The effect was the similarity after "
        "the task less that before it."
    )


def network_verdict(is_per_event: bool) -> str:
    """What must be shown besides the effect."""
    sides, third = "one-sided", ""
    if is_per_event:
        sides, third = "two-sided", ", and the later similarity lay above zero (one-sided)"
    return (
        "We concluded reactivation if its 95% interval lay above zero, and excess coincidences "
        "along the task's pattern rose by more than the others were rescaled "
        f"({sides}, at {LEVEL:g}){third}."
    )


def order_test(n_units: str, kind: str, turned: str = "") -> str:
    """How order is measured and tested, from these numbers of ordered units."""
    return (
        f"To test for replay in order, we took the lag between each two units with fields (n = "
        f"{n_units}) from the peak of their correlogram in the task, in {1000 * BIN_WIDTH:g} ms "
        f"bins and up to {LONGEST_LAG:g} s.{turned} In each {kind} with at least "
        f"{FEWEST_CELLS} of them, a unit's time was the mean of its spikes, less its usual "
        "latency. We averaged the likelihood of those times over the task's lags, compressed "
        f"{COMPRESSIONS[0]:g} to {COMPRESSIONS[-1]:g} times, forward and reversed, and divided "
        "it by that of co-firing without order. The excess order was ln(1 + this Bayes factor), "
        "less that with the event's brief clusters of times reversed, which leaves co-firing "
        "unchanged. The effect was the rise of its mean from the first rest to the second, with "
        "errors from blocks of events. We concluded replay in order if its 95% interval lay above "
        "zero, and the excess order rose by more than the events' size and length explain, and lay "
        f"above zero afterwards (each two-sided, at {LEVEL:g})."
    )
