"""The sentences that all analyses share: why there is no test, cautions, and estimates."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from spikeising._display import plural
from spikeising.errors import by_interface
from spikeising.replay.notes import Caution, Note, coded
from spikeising.replay.parameters import LEVEL
from spikeising.spikes.units import UnitIds, short_names
from spikeising.stats.corrections import holm

# What the rests are restricted to if only sleep, or only waking, was scored.
OUTSIDE_SLEEP, OUTSIDE_WAKING = "outside scored sleep", "outside scored waking"
MOST_NAMED_UNITS = 8
_SAME_STATE = "The rests may differ in sleep, so score the sleep and compare the same state."


class Words(NamedTuple):
    """How the findings of one analysis are put into words, for a recording and for a cohort.

    Attributes
    ----------
    name : str
        The analysis's key in `ANALYSES`, and its ``measure`` in a cohort.
    finding : str
        The verdict if the test passes.
    found, missed : str
        How the headline opens if the test passes, and if it does not.
    quantity : str
        What is measured in each rest. The effect is its rise.
    column : str
        What tables call that quantity, as in ``similarity_pre``.
    question : str
        The question that the analysis answers, beside other analyses.
    unguarded : str
        Why a rise does not count if a guard fails.
    unit : str
        The unit of the effect, with a space before it.
    decimals : int
    pooling_caveat : str
        What a cohort adds about its interval.
    without_baseline : Words, optional
        The words for a test against chance, if the analysis has one.
    """

    name: str
    finding: str
    found: str
    missed: str
    quantity: str
    column: str
    question: str
    unguarded: str = "a test for a confound did not pass"
    unit: str = ""
    decimals: int = 2
    pooling_caveat: str = ""
    without_baseline: "Words | None" = None

    def given(self, has_baseline: bool) -> "Words":
        """Return the words for a comparison with a rest before the task, or else with chance."""
        return self if has_baseline else self.without_baseline or self

    def estimate(self, value: float, low: float, high: float) -> str:
        """Return a value with its unit and its interval."""
        n = self.decimals
        return f"{value:+z.{n}f}{self.unit} (95% interval {low:z.{n}f} to {high:z.{n}f})"


def outcome(
    words: Words,
    effect: float,
    interval: Sequence[float],
    p_value: float,
    is_corrected: bool = False,
) -> str:
    """Return an effect with its interval, and then a p-value only if that agrees with them.

    A p-value that `is_corrected` for several tests is called so.
    """
    estimate, (low, high) = f"effect {words.estimate(effect, *interval)}", interval
    if high < 0:
        return f"{estimate}, which is a decrease"
    if low > 0 and p_value > LEVEL and is_corrected:
        return (
            f"{estimate}, which is not significant after the correction for multiple comparisons "
            f"(corrected p = {p_value:.2g})"
        )
    if low > 0 and p_value > LEVEL:
        return f"{estimate}, but {words.unguarded}"
    return f"{estimate}, {'corrected ' if is_corrected else ''}p = {p_value:.2g}"


def untestable_headline(words: Words, reason: str) -> str:
    """Return the plain headline of a finding that could not be tested."""
    return f"The {words.quantity} is untestable: {reason}."


def row_result(words: Words, table: pd.DataFrame, label: Hashable) -> str:
    """Return the verdict and the numbers in one row of a finding's table."""
    row = table.loc[[label]].to_dict("records")[0]
    interval, p_value = (row["low"], row["high"]), row["p_value"]
    is_corrected = p_value > row["p_effect"] and not fails_guard(table, label)
    result = outcome(words, row["effect"], interval, p_value, is_corrected)
    if fails_guard(table, label) and table["p_value"].count() > 1:
        result += " (after the correction for multiple comparisons)"
    return f"{row['verdict']}, {result}."


def fails_guard(table: pd.DataFrame, label: Hashable) -> bool:
    """Whether one row's effect passes the correction for all rows, while a guard does not."""
    tested = table[table["p_value"].notna()]
    of_effects = holm(tested["p_effect"].to_numpy(float))
    place = tested.index.get_loc(label)
    return bool(of_effects[place] <= LEVEL < tested["p_value"].to_numpy()[place])


def row_lines(words: Words, table: pd.DataFrame) -> Iterator[Note]:
    """Yield a sentence for each tested pair of a task and a later rest, if there are several."""
    if len(table) > 1:
        for label, row in table.dropna().iterrows():
            yield Note(f"{row['task']}, in {row['post']}: {row_result(words, table, label)}", "row")


def in_state(sleep_state: str, preposition: str) -> str:
    """Return where the rests were compared, such as "within NREM" or "outside scored sleep"."""
    is_remainder = sleep_state in (OUTSIDE_SLEEP, OUTSIDE_WAKING)
    return sleep_state if is_remainder else f"{preposition} {sleep_state}"


def milliseconds(bin_widths: Sequence[float]) -> str:
    """Return bin widths as a list in ms, such as "25, 50"."""
    return ", ".join(f"{1000 * each:g}" for each in bin_widths)


def unit_list(units: Sequence[object], among: UnitIds, limit: int = MOST_NAMED_UNITS) -> str:
    """Return some units in words: "unit a", "units a, b", or beyond the `limit`, "12 units".

    The names lack the prefix that all the units `among` them share.
    """
    names = [name for unit, name in short_names(among).items() if unit in units]
    if len(names) > limit:
        return f"{len(names)} units"
    return f"unit{'s' if len(names) > 1 else ''} {', '.join(names)}"


def further_cautions(n: int) -> str:
    """Return the line that counts the cautions which a result does not print."""
    return f"The data checks made {plural(n, 'further remark')}; see the attribute cautions."


def renamed(epochs: Mapping[str, Any]) -> Iterator[Note]:
    """Yield what the result's names for the epochs stand for, where the user gave other ones."""
    meanings = [
        f"{name} is {given!r}"
        for name, given in epochs.items()
        if isinstance(given, str) and given.casefold() != name.casefold()
    ]
    if meanings:
        yield Note(f"In this result, {', and '.join(meanings)}.", "epoch names")


def printed(caution: Caution) -> Note:
    """Return a caution as the line that a result prints."""
    return Note(f"Caution: {caution.message}", caution.check)


# Why there is no test. Each is a clause.


@coded("no baseline")
def no_baseline() -> str:
    return "the test needs a rest before the task"


@coded("short epoch")
def short_epoch(name: str, seconds: float, least: float) -> str:
    return f"{name} lasts {seconds:.0f} s, and the test needs {least:g} s"


@coded("few units")
def few_units(n_usable: int, n_units: int, least: int, min_spikes: int) -> str:
    return (
        f"the test needs {least} units with {min_spikes} spikes both in the task and at rest, and "
        f"only {n_usable} of {n_units} have that many"
    )


@coded("few events")
def few_events(name: str, n_events: int, kind: str, least: int) -> str:
    return f"{name} has {n_events} {kind}s, and each rest needs {least}"


@coded("wide bins")
def wide_bins() -> str:
    return "the bins are too wide for the epochs or their intervals"


@coded("early rest")
def early_rest(task: str, rest: str) -> str:
    return f"{rest} comes before {task}"


@coded("coarse clock")
def coarse_clock(step: float) -> str:
    return f"the spike times are known only to {1000 * step:.3g} ms, which hides their order"


@coded("refused")
def refused() -> str:
    return "its data were refused, as follows"


def not_tested(reason: Note) -> Note:
    """Return the sentence about a part of an analysis that was left out for a reason."""
    return Note(f"Not tested: {reason}.", reason.code)


def few_spikes(n_spikes: int, is_at_rest: bool) -> str:
    """Return why a unit was left out."""
    return f"only {n_spikes} spikes {'at rest' if is_at_rest else 'in the task'}"


# Cautions. The code of each is its `Caution.check`.


@coded("sorting unchecked")
def unchecked_pairs(step: float, n_unlocated: int, n_pairs: int) -> str:
    which = f"All {n_pairs:,}" if n_unlocated == n_pairs else f"{n_unlocated:,} of the {n_pairs:,}"
    return (
        f"{which} pairs could not be checked for errors of spike sorting, because the spike times "
        f"are known only to {1000 * step:.3g} ms and the units' electrodes are unknown. A spike "
        "that was counted twice looks like coupling, so give each unit's electrode if you can."
    )


@coded("order")
def out_of_order(names: Sequence[str]) -> str:
    return (
        f"In time, the epochs come in the order {', '.join(names)}. Unless this is a control, "
        "check their labels."
    )


@coded("few blocks")
def few_blocks(durations: Mapping[str, float], enough_seconds: float) -> str:
    epochs = ", ".join(f"{name} ({seconds:.0f} s)" for name, seconds in durations.items())
    return (
        f"In an epoch shorter than {enough_seconds:g} s, slow fluctuations can be mistaken for a "
        f"change. Use more time for {epochs} if you can."
    )


@coded("left out")
def much_left_out(fractions: Mapping[str, float], is_stated: bool) -> str:
    amounts = " and ".join(f"{fraction:.0%} of {name}" for name, fraction in fractions.items())
    if is_stated:
        return f"{amounts} was left out, because it is marked as not recorded. Check the epochs."
    remedy = by_interface(python="rec.with_observed", command_line="--observed")
    return (
        f"{amounts} was left out, because it lies in gaps without any recorded spike. If those "
        f"gaps are true silence, repeat the analysis and give the recorded time with {remedy}."
    )


@coded("duplicates")
def duplicates(units: str) -> str:
    return (
        f"The same spikes, to within 1 ms, appear in {units}, so a neuron may have been sorted "
        "twice. The pairs that share spikes were left out."
    )


@coded("drift")
def drift(rest: str, units: str, factor: float) -> str:
    return (
        f"Within {rest}, the firing rate of {units} changes more than {factor:g}-fold relative to "
        "the population. Check for drift."
    )


@coded("unstable units")
def many_unstable_units(n_unstable: int, n_units: int) -> str:
    return (
        f"The firing rates of {n_unstable} of the {n_units} units change greatly within or between "
        "the rests. Check the recording for drift, and repeat the analysis with stable units."
    )


@coded("rates")
def unlike_rates(baseline: str, later: str, ratio: float) -> str:
    return (
        f"The population fires {ratio:.2g} times as much in {later} as in {baseline}. {_SAME_STATE}"
    )


@coded("unit rates")
def unlike_unit_rates(baseline: str, later: str, units: str, factor: float) -> str:
    return (
        f"From {baseline} to {later}, the firing rate of {units} changes more than {factor:g}-fold "
        "relative to the population. Check the sorting."
    )


@coded("silence")
def unlike_silence(baseline: str, before: float, later: str, after: float) -> str:
    return (
        f"The population is nearly silent for {before:.0%} of {baseline} and {after:.0%} of "
        f"{later}. {_SAME_STATE}"
    )


@coded("events")
def weak_events(rest: str) -> str:
    return (
        f"In {rest}, the units fire hardly more within the events than between them. Check that "
        "the events were detected in the area of these units."
    )
