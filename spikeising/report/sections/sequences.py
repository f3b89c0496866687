"""The methods, figures and tables of the test for replay in order."""

from functools import partial
from typing import Any

from spikeising import plot
from spikeising.replay.design import BASELINE
from spikeising.replay.sequences.parameters import SequenceParameters
from spikeising.replay.sequences.result import Sequences
from spikeising.report.citations import Citations
from spikeising.report.rendering import Panel, panel
from spikeising.report.sections.section import Section
from spikeising.report.shared_methods import Setting
from spikeising.spikes.recording import Recording

_MOST_RASTERS = 5


def _describe(setting: Setting, has_reversed_runs: bool = False) -> str:
    parameters = setting.parameters
    assert isinstance(parameters, SequenceParameters)
    least, most = parameters.compressions
    turned = (
        " Runs that went the other way were first reversed in time." if has_reversed_runs else ""
    )
    needs = (
        f" and {parameters.min_spikes} spikes both in the task and at rest"
        if parameters.min_spikes
        else ""
    )
    return (
        f"To test for replay in order, we took the lag between each two units with fields{needs} "
        f"(n = {setting.n_units}) from the peak of their correlogram in the task, in "
        f"{1000 * parameters.task_bin_width:g} ms bins and up to {parameters.max_lag:g} s.{turned} "
        f"In each {setting.per} with at least {parameters.min_cells} of them, a unit's time was "
        "the mean of its spikes, minus its usual latency. We averaged the likelihood of those "
        f"times over the task's lags, compressed {least:g} to {most:g} times, forward and "
        "reversed, and divided it by that of co-firing without order. The excess order was ln(1 + "
        "this Bayes factor), minus the same with the event's brief clusters of times reversed, "
        "which leaves co-firing unchanged. The effect was the rise of its mean from the first "
        "rest to the second, with errors from blocks of events. We concluded replay in order if "
        "its 95% interval lay above zero, and the excess order rose by more than the events' size "
        "and length explain, and lay above zero afterwards (each two-sided, at "
        f"{parameters.level:g})."
    )


def _methods(found: Sequences, cite: Citations) -> list[str]:
    assert isinstance(found.parameters, SequenceParameters)
    counts = " and ".join(map(str, found.order.groupby("task", sort=False).size()))
    return [
        _describe(Setting(found.parameters, counts, "", found.event_kind), bool(found.undirected)),
        "Single events were tested against co-firing without order, by permuting their times among "
        f"their units up to {found.parameters.max_permutations:,} times "
        f"({cite('Besag and Clifford 1991')}), without correction.",
        *(
            f"The order of {row['task']} could not be tested in {row['post']}."
            for row in found.table[found.table["p_value"].isna()].to_dict("records")
        ),
    ]


def _panels(recording: Recording, found: Sequences) -> dict[str, list[Panel]]:
    def draw(task: str, n_events: int, ax: Any) -> None:
        figure = ax.figure
        ax.remove()
        axes = figure.subplots(1, 1 + n_events, width_ratios=[2] + [1] * n_events)
        plot.sequences(recording, found, task=task, axes=axes)

    later = found.events[found.events["epoch"] != BASELINE]
    rasters = [
        panel(
            f"The best events for {task}", 9, 3.6, partial(draw, str(task), min(n, _MOST_RASTERS))
        )
        for task, n in later["task"].value_counts(sort=False).items()
    ]
    return {"rasters": rasters}


SECTION = Section(
    "Sequences",
    _describe,
    _methods,
    "replay/sequences.html",
    _panels,
    {"sequences.csv": lambda found: found.events},
    summary_prefix="sequence",
)
