"""The table of analyses, over which controls, cohorts, batches and saved results loop."""

from typing import Any

from spikeising.errors import InputError, listing
from spikeising.replay.analysis import Analysis
from spikeising.replay.network.analysis import NETWORK
from spikeising.replay.sequences.analysis import SEQUENCES
from spikeising.replay.text import Words

# The first is the headline of a replay result.
ANALYSES: dict[str, Analysis[Any]] = {"network": NETWORK, "sequences": SEQUENCES}
HEADLINE = next(iter(ANALYSES))


def analysis_called(name: str) -> Analysis[Any]:
    """Return an entry of the table, or an error if a result is of an analysis that it lacks."""
    if name not in ANALYSES:
        raise InputError(
            f"The analysis {name!r} is not one of {listing(ANALYSES)}. If it is a laboratory's "
            "own, first import the code that adds it."
        )
    return ANALYSES[name]


def words_of(name: str) -> Words:
    """Return the words for the findings of the analysis with this name."""
    words: Words = analysis_called(name).result.words
    return words
