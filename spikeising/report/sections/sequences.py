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
_FROM_POSITION = "clusters of the animal's position, split by its heading where it ran both ways"
_FROM_SPIKES = "the states of a Poisson hidden Markov model of the spikes"


def _describe(setting: Setting, nodes: str = "") -> str:
    parameters, per = setting.parameters, setting.per
    assert isinstance(parameters, SequenceParameters)
    either = f"{_FROM_POSITION}, or without a position {_FROM_SPIKES}"
    nodes = nodes or (either if parameters.use_position else _FROM_SPIKES)
    needs = f"at least {parameters.min_cells}"
    if parameters.min_participation:
        needs += f", and {parameters.min_participation:.0%},"
    spikes = ""
    if parameters.min_spikes:
        spikes = f" and {parameters.min_spikes} spikes both in the task and at rest"
    clusters = " and ".join(f"{1000 * each:g}" for each in parameters.cluster_seconds)
    conclusion = "the share's interval lay above zero"
    if setting.has_baseline:
        conclusion = (
            "the intervals of the later share and of its rise from the first rest lay above zero, "
            "the excess order rose by more than the events' size and length explain (two-sided)"
        )
    return (
        f"To test for replay in order, we learnt a map from the runs, in "
        f"{1000 * parameters.task_bin_width:g} ms bins. Its nodes were {nodes}. It had the moves "
        f"between nodes, and the rates of the units with fields{spikes} (n = {setting.n_units}). "
        f"In each {per} with {needs} of those units, a unit's time was the mean of its spikes, "
        "minus its usual latency. We computed the Bayes factor for a walk on the map, forward or "
        f"reversed and {min(parameters.compressions):g} to {max(parameters.compressions):g} times "
        f"as fast as the runs, in which {parameters.stray:.0%} of the units fire regardless of the "
        "walk. An event's excess order was the posterior probability of a walk, minus that with "
        f"the event's clusters of up to {clusters} ms reversed in time, which leaves groups that "
        f"fire together unchanged; {parameters.group_leak:.0%} of the further order that shuffles "
        f"destroyed was subtracted, for groups that the clusters split. The share of {per}s that "
        "replay the task was the mean excess "
        "order, divided by that of replays simulated from the map. Its error came from blocks of "
        f"events and from {parameters.n_relabellings} relabellings of the units, and its 95% "
        "interval was widened for the uncertainty of the simulated replays. We concluded replay "
        f"in order if {conclusion}, and the events were more ordered than shuffles of their times "
        f"(one-sided, at {parameters.level:g})."
    )


def _methods(found: Sequences, cite: Citations) -> list[str]:
    parameters, task_map = found.parameters, found.task_map
    assert isinstance(parameters, SequenceParameters)
    assert task_map is not None
    setting = Setting(
        parameters, str(len(found.unit_ids)), "", found.event_kind, has_baseline=found.has_baseline
    )
    nodes = _FROM_POSITION
    if not task_map.used_position:
        nodes = f"{_FROM_SPIKES} ({cite('Maboudi et al. 2018')})"
    sentences = [
        _describe(setting, nodes),
        task_map.sentences[1].replace("It decodes", "The map decoded"),
        "Single events were tested by the Bayes factor of a walk against groups that fire together "
        f"(after {cite('Denovellis et al. 2021')}), by permuting their times among their units up "
        f"to {parameters.max_permutations:,} times ({cite('Besag and Clifford 1991')}), without "
        "correction.",
    ]
    if len(task_map.tasks) > 1:
        sentences += [
            "The tasks were the routes of one map, with separate nodes where the units' fields "
            "differed. Each task was also tested on its own route."
        ]
    if len(found.routes):
        sentences += [
            "The bias between two routes was the difference of their shares, from the events whose "
            "paths entered an arm."
        ]
    untested = found.table[found.table["p_value"].isna()].to_dict("records")
    return sentences + [f"{row['task']} could not be tested in {row['post']}." for row in untested]


def _panels(recording: Recording, found: Sequences) -> dict[str, list[Panel]]:
    def gallery(n_events: int, ax: Any) -> None:
        figure = ax.figure
        ax.remove()
        plot.sequences(recording, found, axes=figure.subplots(1, 1 + n_events))

    later = found.events[found.events["epoch"] != BASELINE]
    if later.empty:
        return {"rasters": [], "summary": []}
    n_events = min(len(later), _MOST_RASTERS)
    summary = [panel("The place fields", 4.6, 3.8, partial(plot.place_fields, found))]
    if found.rests["share"].notna().any():
        summary += [panel("The share of replay", 4.6, 3.8, partial(plot.replay_share, found))]
    if found.detected and (later["kind"] == "path").any():
        summary += [panel("Where the replays go", 4.6, 3.8, partial(plot.replay_places, found))]
    return {
        "rasters": [panel("The best events", 10, 3.6, partial(gallery, n_events))],
        "summary": summary,
    }


SECTION = Section(
    "Sequences",
    _describe,
    _methods,
    "replay/sequences.html",
    _panels,
    {
        "sequences.csv": lambda found: found.events.rename_axis("event").reset_index(),
        "sequence-epochs.csv": lambda found: found.rests,
        "routes.csv": lambda found: found.routes,
    },
    summary_prefix="sequence",
)
