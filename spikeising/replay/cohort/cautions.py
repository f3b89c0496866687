"""The cautions of a cohort's recordings, grouped by kind."""

from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from spikeising.replay.cohort.recordings import n_recordings
from spikeising.replay.notes import Caution

# By `Caution.check`. Those that bear most on the effect come first.
_DESCRIPTIONS = {
    "order": "epochs that are out of order in time",
    "events": "events with hardly any extra firing",
    "rates": "population rates that differ between the rests",
    "silence": "unequal amounts of silence in the rests",
    "silent units": "a finding that depends on units that hardly fired before the task",
    "one electrode": "an effect that comes mostly from one electrode",
    "unstable units": "an effect that may come from units with unstable rates",
    "unit rates": "units whose rates differ between the rests",
    "drift": "units whose rates drift within a rest",
    "duplicates": "units that may be one neuron sorted twice",
    "sorting unchecked": "pairs that could not be checked for errors of spike sorting",
    "convergence": "fits that did not converge",
    "few blocks": "short epochs",
    "tracking": "a task that was tracked only in part",
    "left out": "a large part of an epoch left out",
    "binning": "time that was left out of an epoch",
    "reading": "warnings on reading the files",
    "bin width": "bins too wide for the test of assemblies",
    "groups": "groups of units that could not be tested whole",
    "other": "other cautions, which the recording's own result gives",
}
_SEPARATOR = " | "


class Flagged(NamedTuple):
    """A kind of caution, and the number and the names of the recordings that have it."""

    check: str
    description: str
    n_recordings: int
    names: list[str]


def caution_kinds(cautions: Iterable[Caution]) -> str:
    """Return the kinds of a result's cautions, as the cell of a table."""
    found = {each.check if each.check in _DESCRIPTIONS else "other" for each in cautions}
    return _SEPARATOR.join(check for check in _DESCRIPTIONS if check in found)


def described(kinds: str) -> list[str]:
    """Return each kind of caution in a cell from `caution_kinds`, in words."""
    return [_DESCRIPTIONS[check] for check in kinds.split(_SEPARATOR) if check]


def flagged(rows: pd.DataFrame) -> list[Flagged]:
    """Return each kind of caution that some rows of `Cohort.recordings` have."""
    found = []
    for check, description in _DESCRIPTIONS.items():
        own = rows.loc[[check in cell.split(_SEPARATOR) for cell in rows["cautions"]]]
        if len(own):
            found.append(Flagged(check, description, n_recordings(own), own["name"].tolist()))
    return found
