"""The brain areas in which a recording's units lie."""

from typing import Any

import pandas as pd

from spikeising._arrays import Bools
from spikeising.spikes.columns import column_named
from spikeising.spikes.recording import Recording

# As `bare_name` spells them.
REGION_COLUMNS = ("area", "brainarea", "region", "brainregion", "structure")
# NWB's electrodes have a "location". In a table of recordings, that word could as well be a room.
_UNIT_COLUMNS = " ".join([*REGION_COLUMNS[:-1], "location", REGION_COLUMNS[-1]])
_NO_AREA = ("", "unknown", "none", "n/a", "na")


def unit_areas(recording: Recording) -> "pd.Series[Any] | None":
    """Return each unit's area, if a property names it."""
    return column_named(recording.units, _UNIT_COLUMNS)


def region_of(recording: Recording, *sides: Bools) -> str | None:
    """Return the areas of all units, or of the two `sides` of some pairs; None if none is known.

    The result reads as "CA1", "CA1 + CA3" or "CA1 with PFC".
    """
    if (areas := unit_areas(recording)) is None:
        return None
    regions = set()
    for own in [areas[side] for side in sides] or [areas]:
        names = {str(each).strip() for each in own.dropna()}
        regions.add(" + ".join(sorted(each for each in names if each.casefold() not in _NO_AREA)))
    return " with ".join(sorted(regions)) or None
