"""The sentences of a methods paragraph that all analyses share."""

from collections.abc import Sequence
from typing import NamedTuple

from spikeising.replay.parameters import Parameters
from spikeising.replay.text import in_state

GAPS = "Time that was not recorded, and pauses in which no unit fired, were left out."


class Topic(str):
    """Among the sentences of some methods, the heading with which a new paragraph begins."""


class Paragraph(NamedTuple):
    """A paragraph of the methods. The first one has an empty `topic`."""

    topic: str
    text: str

    def __str__(self) -> str:
        return f"{self.topic}. {self.text}" if self.topic else self.text


class Setting(NamedTuple):
    """How an analysis was made, for one recording or for several that were analysed alike.

    `n_units` and `bin_widths` are text, such as "40 to 60" and "25, 50" (ms). `per` is "second",
    "burst" or "event". `method` is the Ising method in words, if the analysis has one.
    `is_per_second` says that the rests could not be balanced for bursts.
    """

    parameters: Parameters
    n_units: str
    bin_widths: str
    per: str
    method: str = ""
    has_baseline: bool = True
    is_per_second: bool = False


def earlier_procedure(what: str, version: str) -> str:
    """Return the methods of a result whose procedure this release does not have."""
    return f"We tested {what} by the procedure of spikeising {version}, which its manual describes."


def rests(sleep_state: str | None, per: str, parameters: Parameters) -> list[str]:
    """Return to which state the rests were restricted, and how any bursts were found."""
    sentences = [within_state(sleep_state)] if sleep_state else []
    return [*sentences, bursts(parameters)] if per == "burst" else sentences


def within_state(sleep_state: str) -> str:
    """Return to which state the rests were restricted."""
    return f"Both rests were restricted to time {in_state(sleep_state, 'in')}."


def bursts(parameters: Parameters) -> str:
    """Return how population bursts were found."""
    shortest, longest = parameters.burst_seconds
    return (
        f"To detect population bursts, we summed the spikes of units that fired at under "
        f"{parameters.burst_max_rate:g} Hz and smoothed the sum with a Gaussian kernel (SD "
        f"{1000 * parameters.burst_smoothing:g} ms). A burst peaked {parameters.burst_peak:g} SD "
        f"above the mean at rest, extended to {parameters.burst_edge:g} SD, lasted "
        f"{1000 * shortest:g} to {1000 * longest:g} ms and involved at least "
        f"{parameters.burst_min_units} units."
    )


def paragraphs(sentences: Sequence[str]) -> list[Paragraph]:
    """Return the sentences, each of them once, in paragraphs that begin at each `Topic`."""
    by_topic: dict[str, list[str]] = {"": []}
    current, seen = by_topic[""], {""}
    for sentence in sentences:
        if isinstance(sentence, Topic):
            current = by_topic.setdefault(sentence, [])
        elif sentence not in seen:
            current.append(sentence)
            seen.add(sentence)
    return [Paragraph(topic, " ".join(own)) for topic, own in by_topic.items() if own]
