"""The sentences of a methods paragraph that all analyses share."""

from collections.abc import Sequence
from typing import NamedTuple

from spikeising.replay.parameters import Parameters
from spikeising.replay.text import in_state

GAPS = "Time that was not recorded, and pauses in which no unit fired, were left out."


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
        f"We found population bursts in the summed spikes of units under "
        f"{parameters.burst_max_rate:g} Hz, smoothed by a Gaussian of SD "
        f"{1000 * parameters.burst_smoothing:g} ms: they peaked {parameters.burst_peak:g} SD above "
        f"the mean over all rest, extended to {parameters.burst_edge:g} SD, lasted "
        f"{1000 * shortest:g} to {1000 * longest:g} ms and had at least "
        f"{parameters.burst_min_units} units."
    )


def paragraph(sentences: Sequence[str]) -> str:
    """Return the sentences as one paragraph, with each sentence once."""
    return " ".join(dict.fromkeys(filter(None, sentences)))
