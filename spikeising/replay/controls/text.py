"""The sentences and the table that sum up the controls."""

from collections.abc import Iterator, Mapping

import pandas as pd

from spikeising.replay.controls.runs import PLANTED_SIZE
from spikeising.replay.text import Words

# What each control does, by its name in the tables of runs.
NULL_CONTROLS = {
    "rests swapped": "The two rests swapped",
    "one rest split": "One rest split at random into two",
    "halves of pre": "The earlier rest's halves compared",
    "task relabelled": "Cell identities shuffled in the task",
}
STABILITY_CONTROLS = {
    "units left out": "A fifth of the other units left out",
    "bins moved": "The bins shifted in time",
}
ASSEMBLIES = "assemblies"

# The control, its expected outcome and its outcome.
Outcome = tuple[str, str, str]


def headline(runs_by_test: Mapping[str, pd.DataFrame]) -> str:
    """Return how many of the runs that should find nothing gave a false positive."""
    tested = {
        name: runs[runs["control"].isin(NULL_CONTROLS) & (runs["verdict"] != "untestable")]
        for name, runs in runs_by_test.items()
    }
    if not (n_runs := sum(map(len, tested.values()))):
        return "None of the control runs that should find nothing could be tested."
    false_positives = [
        f"{runs['found'].sum()} of {len(runs)} for the {name}"
        for name, runs in tested.items()
        if runs["found"].any()
    ]
    if not false_positives:
        return f"None of the {n_runs} control runs that should find nothing gave a false positive."
    return (
        "Among the control runs that should find nothing, there were false positives: "
        f"{', and '.join(false_positives)}. By chance, up to 1 in 20 is expected."
    )


def power(words: Words, has_planted: bool, weakest_effect: float | None) -> Iterator[str]:
    """Yield how large an effect one analysis can detect, if artificial replay was added."""
    if weakest_effect is not None:
        yield (
            f"With artificial replay added, the test of the {words.name} reliably detected effects "
            f"of about {weakest_effect:.{words.decimals}f} and more."
        )
    elif has_planted:
        yield (
            f"The test of the {words.name} did not reliably detect artificial replay, so it has "
            "little power in this recording."
        )


def assembly_power(has_planted: bool, weakest_rate: float | None) -> Iterator[str]:
    """Yield how often an assembly must fire to be detected, if artificial ones were added."""
    if weakest_rate is not None:
        yield (
            f"An artificial assembly was reliably detected if it fired {weakest_rate:g} times per "
            "second or more."
        )
    elif has_planted:
        yield (
            "Artificial assemblies were not reliably detected, so the test for assemblies has "
            "little power in this recording."
        )


def stability(table: pd.DataFrame) -> dict[str, str]:
    """Return what became of the assemblies with units left out, and with the bins moved."""
    outcomes = {}
    for name in STABILITY_CONTROLS:
        if len(runs := table[table["control"] == name]):
            n_with_any = runs["assemblies"].map(bool).sum()
            outcomes[name] = f"an assembly in {n_with_any} of {len(runs)} runs"
            if n_with_any:
                outcomes[name] += f", matching the original in {runs['found'].sum()}"
            outcomes[name] += _untestable(runs)
    return outcomes


def analysis_outcomes(words: Words, runs: pd.DataFrame) -> Iterator[Outcome]:
    """Yield the outcome of each control of one of the `ANALYSES`."""
    yield from _null_outcomes(runs, words.finding)
    for rate, own in runs[runs["control"] == "planted"].groupby("setting"):
        outcome = f"{_detected(own)}, with an effect of {own['effect'].mean():+.{words.decimals}f}"
        yield f"Artificial replay added at {rate:g} Hz", "detection", outcome


def assembly_outcomes(runs: pd.DataFrame) -> Iterator[Outcome]:
    """Yield the outcome of each control of the test for assemblies."""
    yield from _null_outcomes(runs, "an assembly")
    for name, outcome in stability(runs).items():
        yield STABILITY_CONTROLS[name], "no change", outcome
    for run in runs[runs["control"] == "bin width"].to_dict("records"):
        other = ", other than the original" if run["assemblies"] else ""
        same = ", matching the original" if run["found"] else other
        yield f"Bins of {1000 * run['setting']:g} ms", "little change", f"{run['verdict']}{same}"
    for rate, own in runs[runs["control"] == "planted"].groupby("setting"):
        control = f"An assembly of {PLANTED_SIZE} units added at {rate:g} Hz"
        yield control, "detection", _detected(own)


def _detected(runs: pd.DataFrame) -> str:
    return f"detected in {runs['found'].sum()} of {len(runs)} runs"


def _null_outcomes(table: pd.DataFrame, finding: str) -> Iterator[Outcome]:
    for name, control in NULL_CONTROLS.items():
        if len(runs := table[table["control"] == name]):
            outcome = f"{finding} in {runs['found'].sum()} of {len(runs)} runs{_untestable(runs)}"
            yield control, "nothing", outcome


def _untestable(runs: pd.DataFrame) -> str:
    n_untestable = (runs["verdict"] == "untestable").sum()
    return f" ({n_untestable} untestable)" if n_untestable else ""
