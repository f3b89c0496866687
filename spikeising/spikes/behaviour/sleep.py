"""Scored sleep states, under the names that laboratories give them."""

import re
from collections.abc import Mapping
from functools import reduce
from operator import or_

from spikeising.spikes.intervals import Intervals

# In the order in which rests are best compared.
_SPELLINGS = {
    "NREM": r"n(on)?rem\d?|nr|sws|slowwave|n[23]",
    "sleep": r"a?sleep",
    "wake": r"(quiet)?(a?wake|waking|wakefulness)",
    "REM": r"rem|paradoxical",
}


def sleep_state_called(name: str) -> str | None:
    """The state that a name such as "NREMstate", "slow-wave sleep" or "states:REM" stands for."""
    letters = re.sub(r"[\W_]", "", name.rpartition(":")[2].lower())
    for state, spelling in _SPELLINGS.items():
        # buzcode's episodes and packets are coarser views of its states, so they do not match.
        if re.fullmatch(f"({spelling})(sleep)?(state|stage)?", letters):
            return state
    return None


def scored_states(epochs: Mapping[str, Intervals]) -> dict[str, Intervals]:
    """The time in each sleep state that any epoch is named for."""
    found = {
        state: [each for name, each in epochs.items() if sleep_state_called(name) == state]
        for state in _SPELLINGS
    }
    return {state: reduce(or_, parts) for state, parts in found.items() if parts}
