"""The outcome of the controls."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from spikeising._display import Summarised
from spikeising.replay.analyses import HEADLINE, words_of
from spikeising.replay.controls import text

# The fraction of planted runs that must be found, as for the usual power of a test.
_RELIABLY = 0.8


@dataclass(frozen=True, eq=False)
class Controls(Summarised):
    """What `replay_controls` found. Printing it gives a summary.

    Attributes
    ----------
    table : pandas.DataFrame
        One row per run of the test for assemblies: the ``control``, its ``setting``, the
        ``verdict``, the smallest ``p_value`` and the reactivated ``assemblies``. ``found`` says
        whether there were any; for a bin width, units left out or bins moved, any that match the
        original's; and for a planted assembly, that one. ``note`` says why a run was untestable.
    analysis : int or None
        The `ReplayResult.checksum` of the analysis that these are the controls of.
    runs : mapping of str to pandas.DataFrame
        By the name of each other analysis, its runs as in `table`, with their ``effect``.
    """

    table: pd.DataFrame
    analysis: int | None = None
    runs: Mapping[str, pd.DataFrame] = field(default_factory=dict)

    @property
    def network(self) -> pd.DataFrame | None:
        """The runs of the network test; None if the network itself was untestable."""
        return self.runs.get(HEADLINE)

    @property
    def stability(self) -> dict[str, str]:
        """In words, what became of the assemblies with units left out and with the bins moved."""
        return text.stability(self.table)

    @property
    def sensitivity(self) -> "pd.Series[float]":
        """The fraction of the planted assemblies that were found, by their rate in post (Hz)."""
        return _by_planted_rate(self.table, "found")

    @property
    def weakest_detectable(self) -> float | None:
        """The lowest planted rate from which 80% were found, or None if no rate was enough."""
        return _lowest_reliable(self.sensitivity)

    @property
    def network_sensitivity(self) -> pd.DataFrame:
        """The network's `sensitivity_of`."""
        return self.sensitivity_of(HEADLINE)

    @property
    def weakest_detectable_effect(self) -> float | None:
        """The network's `weakest_effect_of`."""
        return self.weakest_effect_of(HEADLINE)

    def sensitivity_of(self, name: str) -> pd.DataFrame:
        """Return the fraction ``found`` and the mean ``effect``, by the planted rate (Hz)."""
        if name not in self.runs:
            return pd.DataFrame(columns=["found", "effect"])
        return pd.DataFrame({k: _by_planted_rate(self.runs[name], k) for k in ("found", "effect")})

    def weakest_effect_of(self, name: str) -> float | None:
        """Return the effect at the lowest planted rate from which 80% were found, or None."""
        planted = self.sensitivity_of(name)
        rate = _lowest_reliable(planted["found"])
        return None if rate is None else float(planted["effect"][rate])

    @property
    def headline(self) -> str:
        """How many of the runs that should find nothing gave a false positive."""
        of_assemblies = {text.ASSEMBLIES: self.table} if len(self.table) else {}
        return text.headline({**self.runs, **of_assemblies})

    @property
    def power(self) -> list[str]:
        """Sentences on how weak a replay each test could detect in this recording."""
        lines = [
            line
            for name in self.runs
            for line in text.power(
                words_of(name), len(self.sensitivity_of(name)) > 0, self.weakest_effect_of(name)
            )
        ]
        return [*lines, *text.assembly_power(len(self.sensitivity) > 0, self.weakest_detectable)]

    @property
    def outcomes(self) -> pd.DataFrame:
        """A row for each ``test`` and ``control``, with the ``expected`` and real ``outcome``."""
        rows = [
            (name, *outcome)
            for name, runs in self.runs.items()
            for outcome in text.analysis_outcomes(words_of(name), runs)
        ]
        rows += [(text.ASSEMBLIES, *each) for each in text.assembly_outcomes(self.table)]
        return pd.DataFrame(rows, columns=["test", "control", "expected", "outcome"])

    def __str__(self) -> str:
        lines = [self.headline, *self.power]
        for test, own in self.outcomes.groupby("test", sort=False):
            lines += [f"\nThe controls of the {test}:"]
            lines += [f"  {row.control}: {row.outcome}" for row in own.itertuples()]
        return "\n".join(lines)

    def _summary(self) -> tuple[str, pd.DataFrame | None]:
        null_outcomes = self.outcomes.query("expected == 'nothing'").drop(columns="expected")
        return "\n".join([self.headline, *self.power]), null_outcomes.reset_index(drop=True)

    def __repr__(self) -> str:
        return f"<Controls: {len(self.table) or sum(map(len, self.runs.values()))} runs>"


def _by_planted_rate(table: pd.DataFrame, column: str) -> "pd.Series[float]":
    planted = table[table["control"] == "planted"]
    return planted.groupby(planted["setting"].astype(float))[column].mean()


def _lowest_reliable(found: "pd.Series[float]") -> float | None:
    """Return the lowest rate at and above which the planted runs were found reliably."""
    reliable = (found[::-1] >= _RELIABLY).cummin()
    return float(reliable.index[reliable].min()) if reliable.any() else None
