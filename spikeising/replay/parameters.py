"""The numbers that can change a verdict. A result keeps the values that made it."""

from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields, make_dataclass, replace
from functools import cache
from typing import Any, Self, TypeVar, cast

import pandas as pd

from spikeising.spikes import bursts
from spikeising.spikes.behaviour.tracking import SHORTEST_BOUT
from spikeising.spikes.binned.blocks import BLOCK_SECONDS
from spikeising.spikes.sorting import coincidences

Value = TypeVar("Value")

LEVEL = 0.05
MAX_BLOCKS = 30
FEWEST_SPIKES = 10

# Where a number comes from.
CONVENTION = "convention"
"""It is the usual value in the field, or in the named program."""
ARGUMENT = "argument"
"""It follows, at least roughly, from the reason that is given with it."""
DEVELOPMENT = "development"
"""It was chosen by trial, on the scenarios of benchmarks/ with seeds that the reported error rates
do not use. The recordings ca1-R042, ca1-R050 and pfc-200206 were also looked at."""


def tuned(value: Value, source: str, meaning: str) -> Value:
    """Declare a parameter that the analysis reads from its record."""
    return field(default=value, metadata={"source": source, "meaning": meaning})


def recorded(value: Value, source: str, meaning: str) -> Value:
    """Declare a constant of another module, which a result records but a record cannot change."""
    return field(default=value, metadata={"source": source, "meaning": meaning, "is_fixed": True})


@dataclass(frozen=True)
class Record:
    """Named numbers, each with its source and meaning."""

    @classmethod
    def from_values(cls, values: Mapping[str, Any]) -> Any:
        """Return the record with these values, as JSON holds them.

        Values that lack some of this class's names are of another procedure. They give a plain
        `Record` of just those values.
        """
        kind = _record_type(cast(Any, cls), tuple(values))
        return kind(**{k: tuple(v) if isinstance(v, list) else v for k, v in values.items()})

    @property
    def table(self) -> pd.DataFrame:
        """A row for each parameter: its ``value``, its ``source`` and its ``meaning``."""
        rows = {
            each.name: {"value": getattr(self, each.name), **each.metadata} for each in fields(self)
        }
        table = pd.DataFrame.from_dict(rows, "index", dtype=object)
        return table.reindex(columns=["value", "source", "meaning"]).rename_axis("parameter")

    def varied(self, **changes: Any) -> Self:
        """Return the record with other values, for a study of what each parameter does."""
        if fixed := [
            each.name for each in fields(self) if each.name in changes and _is_fixed(each)
        ]:
            raise ValueError(f"{fixed} are only recorded here. Change them in their own modules.")
        return replace(self, **changes)


@cache
def _record_type(kind: type[Record], names: tuple[str, ...]) -> type[Record]:
    own = {each.name for each in fields(kind)}
    if own == set(names):
        return kind
    base, known = (kind, own) if own < set(names) else (Record, set())
    added = [(name, Any, field(default=None)) for name in names if name not in known]
    return make_dataclass(base.__name__, added, bases=(base,), frozen=True)


def _is_fixed(parameter: Field[Any]) -> bool:
    return bool(parameter.metadata.get("is_fixed"))


@dataclass(frozen=True)
class Parameters(Record):
    """The parameters that all analyses share. Each analysis adds its own in a subclass."""

    min_spikes: int = tuned(
        0, ARGUMENT, "A unit needs this many spikes in the tasks, and as many in the rests."
    )
    level: float = recorded(LEVEL, CONVENTION, "A finding has a p-value of at most this.")
    min_task_seconds: float = tuned(30.0, ARGUMENT, "A task must last one usual block of time.")
    min_rest_seconds: float = tuned(
        120.0, DEVELOPMENT, "A rest must last this long, to show how much it fluctuates."
    )
    block_seconds: float = recorded(
        BLOCK_SECONDS, DEVELOPMENT, "Blocks of about this length are taken to be independent."
    )
    max_blocks: int = recorded(
        MAX_BLOCKS,
        ARGUMENT,
        "More blocks would cost time, and hardly change Student's t.",
    )
    min_events: int = tuned(50, DEVELOPMENT, "A rest needs this many events for a test per event.")
    strength_window: float = tuned(
        0.1, ARGUMENT, "An event's strength is measured in these seconds, about a ripple's length."
    )
    min_strength: float = tuned(
        0.01, ARGUMENT, "Weaker events count as this strong, which keeps a ratio finite."
    )
    burst_max_rate: float = recorded(
        bursts.FASTEST_RATE, CONVENTION, "Bursts are found in the units under this rate in Hz."
    )
    burst_smoothing: float = recorded(
        bursts.SMOOTHING_SECONDS, CONVENTION, "Their spikes are smoothed with this SD in seconds."
    )
    burst_peak: float = recorded(
        bursts.PEAK_SD, CONVENTION, "A burst peaks this many SD above the mean."
    )
    burst_edge: float = recorded(
        bursts.EDGE_SD, DEVELOPMENT, "A burst ends this many SD above the mean."
    )
    burst_seconds: tuple[float, float] = recorded(
        (bursts.SHORTEST_BURST, bursts.LONGEST_BURST),
        CONVENTION,
        "A burst lasts between these times.",
    )
    burst_min_units: int = recorded(
        bursts.FEWEST_UNITS, CONVENTION, "A burst has at least this many units."
    )
    duplicate_window: float = recorded(
        coincidences.WINDOW_SECONDS,
        CONVENTION,
        "Spikes this many seconds apart may be one spike. As in Kilosort, an excess of spikes "
        "within half of this time masks a pair.",
    )
    duplicate_fraction: float = recorded(
        coincidences.DUPLICATE_FRACTION,
        DEVELOPMENT,
        "Units that share more of their spikes are taken to be one neuron.",
    )
    min_bout_seconds: float = recorded(
        SHORTEST_BOUT, DEVELOPMENT, "A bout of running or of stillness lasts at least this long."
    )
