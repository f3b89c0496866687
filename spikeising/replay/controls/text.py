"""The sentences that sum up the controls."""

from collections.abc import Iterator, Mapping

import pandas as pd

from spikeising.replay.controls.runs import PLANTED_SIZE
from spikeising.replay.text import Words

NULL_CONTROLS = ("rests swapped", "one rest split", "halves of pre", "task relabelled")
STABILITY_CONTROLS = ("units left out", "bins moved")


def stability(table: pd.DataFrame) -> dict[str, str]:
    """Return what became of the assemblies with units left out, and with the bins moved."""
    outcomes = {}
    for name in STABILITY_CONTROLS:
        if len(runs := table[table["control"] == name]):
            n_with_any, p = runs["assemblies"].map(bool).sum(), runs["p_value"].dropna()
            outcomes[name] = f"an assembly in {n_with_any} of {len(runs)} runs"
            if n_with_any:
                outcomes[name] += f", matching the original in {runs['found'].sum()}"
            outcomes[name] += _untestable(runs)
            if len(p):
                outcomes[name] += f"; smallest p from {p.min():.2g} to {p.max():.2g}"
    return outcomes


def analysis_lines(
    words: Words, runs: pd.DataFrame, sensitivity: pd.DataFrame, weakest_effect: float | None
) -> Iterator[str]:
    """Yield the outcome of the controls of one of the `ANALYSES`."""
    yield f"The controls of the {words.name} that should find nothing:"
    yield from _null_lines(runs, words.finding)
    if len(sensitivity):
        yield "Stretches of a relabelled task planted in post, by their rate:"
    for rate, (found, effect) in sensitivity.iterrows():
        yield f"  {rate:g} Hz: {found:.0%} found, with an effect of {effect:+.{words.decimals}f}"
    if weakest_effect is not None:
        yield f"This recording can reveal an effect from about {weakest_effect:.{words.decimals}f}."


def assembly_lines(
    runs: pd.DataFrame, sensitivity: Mapping[float, float], weakest_rate: float | None
) -> Iterator[str]:
    """Yield the outcome of the controls of the test for assemblies."""
    yield "The controls of the assemblies that should find nothing:"
    yield from _null_lines(runs, "an assembly")
    if outcomes := stability(runs):
        yield "Controls that should change nothing:"
        yield from (f"  {name}: {outcome}" for name, outcome in outcomes.items())
    yield "Other bin widths:"
    for run in runs[runs["control"] == "bin width"].to_dict("records"):
        other = ", other than the original" if run["assemblies"] else ""
        same = ", matching the original" if run["found"] else other
        yield f"  {1000 * run['setting']:g} ms: {run['verdict']}{same}"
    yield f"Planted assemblies of {PLANTED_SIZE} units, by event rate in post:"
    yield from (f"  {rate:g} Hz: {fraction:.0%} found" for rate, fraction in sensitivity.items())
    if weakest_rate is not None:
        yield f"This recording can reveal an assembly from {weakest_rate:g} Hz."
    elif sensitivity:
        yield "This recording cannot reliably reveal an assembly at any of these rates."


def _null_lines(table: pd.DataFrame, finding: str) -> Iterator[str]:
    for name in NULL_CONTROLS:
        if len(runs := table[table["control"] == name]):
            yield (
                f"  {name}: {finding} in {runs['found'].sum()} of {len(runs)} "
                f"runs{_untestable(runs)}"
            )


def _untestable(runs: pd.DataFrame) -> str:
    n_untestable = (runs["verdict"] == "untestable").sum()
    return f" ({n_untestable} untestable)" if n_untestable else ""
