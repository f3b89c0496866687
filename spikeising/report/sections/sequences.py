"""The methods, figures and tables of the test for replay in order."""

from functools import partial

from spikeising import plot
from spikeising.replay.design import BASELINE
from spikeising.replay.sequences.parameters import SequenceParameters
from spikeising.replay.sequences.result import Sequences
from spikeising.report.citations import Citations
from spikeising.report.rendering import Panel, panel
from spikeising.report.sections.section import Section
from spikeising.report.shared_methods import Setting, Topic
from spikeising.spikes.recording import Recording

_MAP = "Map of the task"
_FROM_POSITION = (
    "clusters of the animal's positions, split by heading where the animal ran in both directions"
)
_FROM_SPIKES = "the states of a Poisson hidden Markov model of the spikes"


def _describe(setting: Setting, nodes: str = "") -> list[str]:
    parameters, per = setting.parameters, setting.per
    assert isinstance(parameters, SequenceParameters)
    either = f"{_FROM_POSITION}, or without a position {_FROM_SPIKES}"
    nodes = nodes or (either if parameters.use_position else _FROM_SPIKES)
    needs = f"at least {parameters.min_cells}"
    if parameters.min_participation:
        needs += f", and {parameters.min_participation:.0%},"
    spikes = ""
    if parameters.min_spikes:
        spikes = f" with {parameters.min_spikes} spikes both in the task and at rest"
    clusters = " and ".join(f"{1000 * each:g}" for each in parameters.cluster_seconds)
    conclusion = "the fraction's interval lay above zero"
    if setting.has_baseline:
        conclusion = (
            "the intervals of the fraction after the task and of its increase both lay above zero, "
            "the order score increased by more than the events' size and duration explained "
            "(two-sided)"
        )
    return [
        Topic(_MAP),
        f"We learnt a map of the task from the runs, in {1000 * parameters.task_bin_width:g} ms "
        f"bins. Its places were {nodes}. The map held the transition probabilities between places, "
        f"and the firing rate at each place of the place cells{spikes} (n = {setting.n_units}).",
        Topic("Replay of paths"),
        f"We analysed each {per} in which {needs} of the place cells fired. A cell's time in the "
        f"{per} was its mean spike time minus its typical delay across all events. We "
        "computed the posterior probability that these times came from a random walk on the map, "
        f"forward or in reverse, at {min(parameters.compressions):g} to "
        f"{max(parameters.compressions):g} times the running speed, "
        f"with {parameters.stray:.0%} of the cells firing independently of the "
        "walk. The event's order score was this probability minus the same probability after "
        f"reversing time within clusters of spikes up to {clusters} ms long. That reversal "
        "destroys paths, but preserves groups of cells that merely fire together. To allow for "
        f"groups that spanned two clusters, we also subtracted {parameters.group_leak:.0%} of the "
        "further decrease that shuffling all the times caused.",
        Topic("Amount of replay"),
        f"We estimated the fraction of {per}s that replayed the task as their mean order score "
        "divided by that of replays simulated from the map. The standard error came from blocks of "
        f"events and from {parameters.n_relabellings} shuffles of cell identities, and the 95% "
        "interval was widened for uncertainty about the simulated replays. We concluded ordered "
        f"replay if {conclusion}, and the events were more ordered than shuffles of their spike "
        f"times (one-sided, α = {parameters.level:g}).",
    ]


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
        *_describe(setting, nodes),
        Topic(_MAP),
        task_map.sentences[1].replace("It decodes", "The map decoded"),
        Topic("Replay of paths"),
        "We tested single events with the Bayes factor of a walk against groups of cells that fire "
        f"together (after {cite('Denovellis et al. 2021')}), by permuting the cells' times up to "
        f"{parameters.max_permutations:,} times ({cite('Besag and Clifford 1991')}). These "
        "p-values were not corrected for multiple comparisons.",
        Topic("Amount of replay"),
    ]
    if len(task_map.tasks) > 1:
        sentences += [
            "The tasks were the routes of one map, with separate places where the place "
            "fields differed. Each task was also tested on its own route."
        ]
    if len(found.routes):
        sentences += [
            "The bias between two routes was the difference of their fractions, from the events "
            "whose paths entered an arm."
        ]
    untested = found.table[found.table["p_value"].isna()].to_dict("records")
    return sentences + [f"{row['task']} could not be tested in {row['post']}." for row in untested]


def _panels(recording: Recording, found: Sequences) -> dict[str, list[Panel]]:
    later = found.events[found.events["epoch"] != BASELINE]
    if later.empty:
        return {}
    summary = [panel("The place fields", 4.6, 3.8, partial(plot.place_fields, found))]
    if found.rests["share"].notna().any():
        summary += [panel("The fraction that replays", 4.6, 3.8, partial(plot.replay_share, found))]
    if found.detected and (later["kind"] == "path").any():
        summary += [panel("Where the replays go", 4.6, 3.8, partial(plot.replay_places, found))]
    return {"summary": summary}


SECTION = Section(
    "Ordered replay",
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
    meaning="This measure is the fraction of bursts or ripples in which the cells replay a path "
    "through the task, from 0 (chance) to 1 (all of them).",
    main_codes=("row", "route bias", "no arm", "no baseline", "low sensitivity"),
)
