"""Which of a result's cautions call for action.

Nearly every real recording has a brief pause, and a few units whose rates change. A reader who is
told so each time stops reading cautions, so those are only recorded, unless they bear on a result.
"""

from collections.abc import Iterator, Sequence

from spikeising.replay import text
from spikeising.replay.notes import Caution
from spikeising.spikes.units import UnitIds

UNSTABLE_RATES = ("drift", "unit rates")
# These were also given as warnings, when the recording was read and binned.
WARNED = ("reading", "binning")
_ONLY_RECORDED = (*UNSTABLE_RATES, "binning")
# Both are signs that the rests were in different states, and they have one remedy.
_UNLIKE_STATES = ("rates", "silence")


def calling_for_action(cautions: Sequence[Caution]) -> Iterator[Caution]:
    """Yield the cautions that matter whatever the result is, one for each remedy."""
    unlike_states = [each for each in cautions if each.check in _UNLIKE_STATES]
    for each in cautions:
        if each.check not in _ONLY_RECORDED and each not in unlike_states[1:]:
            yield each


def unstable_units(cautions: Sequence[Caution], among: UnitIds) -> UnitIds:
    """Return the units whose rates drift within a rest, or differ between the rests."""
    flagged = {unit for each in cautions if each.check in UNSTABLE_RATES for unit in each.units}
    return tuple(unit for unit in among if unit in flagged)


def printed_lines(advice: Sequence[Caution]) -> list[str]:
    """Return a line for each piece of advice that the user has not already had as a warning."""
    return [text.printed(each) for each in advice if each.check not in WARNED]
