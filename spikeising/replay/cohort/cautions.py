"""The cautions of a cohort's recordings, grouped by kind."""

from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from spikeising.replay.cohort.recordings import n_recordings
from spikeising.replay.data_checks import Caution


class _Kind(NamedTuple):
    """A kind of caution in a few words, and a phrase that all its messages contain.

    The results of the network and of sequences keep only the text of their cautions.
    """

    description: str
    phrase: str | None = None


# By `Caution.check`, where there is one. Those that bear most on the effect come first.
_KINDS = {
    "order": _Kind("epochs that are out of order in time", "the epochs come in the order"),
    "events": _Kind("events with hardly any extra firing", "hardly more within the events"),
    "rates": _Kind("population rates that differ between the rests", "The population fires"),
    "silence": _Kind("unequal amounts of silence in the rests", "population is nearly silent"),
    "unit rates": _Kind("units whose rates differ between the rests", "From pre to post, the rate"),
    "drift": _Kind("units whose rates drift within a rest", "Check for drift"),
    "duplicates": _Kind("units that may be one neuron sorted twice", "one neuron sorted twice"),
    "few blocks": _Kind("short epochs", "With fewer than ten blocks"),
    "tracking": _Kind("a task that was tracked only in part", "is tracked for only"),
    "binning": _Kind("time that was left out of an epoch"),
    "reading": _Kind("warnings on reading the files"),
    "bin width": _Kind("bins too wide for the test of assemblies"),
    "groups": _Kind("groups of units that could not be tested whole"),
    "other": _Kind("other cautions, which the recording's own result gives"),
}
_SEPARATOR = " | "


class Flagged(NamedTuple):
    """A kind of caution in words, the number of recordings that have it, and their rows' names."""

    description: str
    n_recordings: int
    names: list[str]


def caution_kinds(notes: Iterable[str], cautions: Iterable[Caution] = ()) -> str:
    """The kinds of a result's cautions, as the cell of a table."""
    found = {each.check if each.check in _KINDS else "other" for each in cautions}
    for note in notes:
        if note.startswith("Caution"):
            told = (k for k, kind in _KINDS.items() if kind.phrase and kind.phrase in note)
            found.add(next(told, "other"))
    return _SEPARATOR.join(name for name in _KINDS if name in found)


def flagged(rows: pd.DataFrame) -> list[Flagged]:
    """Each kind of caution that some rows of `Cohort.recordings` have."""
    if "cautions" not in rows:  # a cohort from release 0.8.0 or earlier
        return []
    found = []
    for name, kind in _KINDS.items():
        own = rows.loc[[name in cell.split(_SEPARATOR) for cell in rows["cautions"]]]
        if len(own):
            found.append(Flagged(kind.description, n_recordings(own), own["name"].tolist()))
    return found
