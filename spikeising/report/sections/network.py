"""The network's methods, figures and tables."""

from functools import partial

import pandas as pd

from spikeising import plot
from spikeising.plot.reactivation import pattern_drawers
from spikeising.replay.network.parameters import NetworkParameters
from spikeising.replay.network.result import NetworkReactivation
from spikeising.replay.text import milliseconds
from spikeising.report.citations import Citations
from spikeising.report.rendering import Panel, panel
from spikeising.report.sections.section import Section
from spikeising.report.shared_methods import Setting
from spikeising.spikes.recording import Recording

# An untestable network has no rows, and its files keep their headings.
_TESTS = [
    *(f"similarity_{rest}{end}" for rest in ("pre", "post") for end in ("", "_low", "_high")),
    *("effect", "standard_error", "low", "high", "p_effect", "p_cofiring", "p_value", "verdict"),
    "p_similarity",
]
_BEHAVIOUR_COLUMNS = ["behaviour", "seconds", "fraction", *_TESTS, "reason", "task", "post"]
_EVENT_COLUMNS = ["epoch", "start", "stop", "n_units", "score", "task"]
_COURSE_COLUMNS = ["epoch", "time", "reactivation", "smoothed", "low", "high", "task"]


def _describe(setting: Setting, event_counts: str = "") -> str:
    parameters, sentences = setting.parameters, []
    assert isinstance(parameters, NetworkParameters)
    sides, third = "one-sided", ""
    if setting.per != "second":
        sides, third = "two-sided", ", and the later similarity lay above zero (one-sided)"
        sentences += [
            f"The rests were compared within {setting.per}s alone{event_counts}, each weighing the "
            "same. There, the bins below moved through each by half their width, and coincidences "
            "counted beyond those expected from each unit's participation and the number of active "
            "units. Co-firing had to rise by more than the events' strength, the mean square of "
            "their drive above the background."
        ]
    pooling = ""
    if "," in setting.bin_widths:
        pooling = ", and averaged over the widths in proportion to their number of bins"
    offsets = " and ".join(f"{each:g}" for each in parameters.grid_offsets)
    sentences += [
        f"To measure reactivation of the whole network, we took the {setting.n_units} units with "
        f"at least {parameters.min_spikes} spikes both in the task and at rest, and estimated "
        f"mean-field couplings (shrinkage {parameters.shrinkage:g}) from their 0/1 states in bins "
        f"of {setting.bin_widths} ms, averaged over grids that were offset by {offsets} bins. We "
        "removed the terms of single units and of shared excitability, and any pairs that were "
        "masked as possible errors of spike sorting. A rest's similarity to the task was the "
        "cosine between their couplings, corrected for noise by a jackknife over blocks of "
        f"time{pooling}. The effect was the similarity after the task minus the similarity before "
        "it. We concluded reactivation if its 95% interval lay above zero, and excess "
        "coincidences along the task's pattern rose by a larger factor than all other "
        f"coincidences did ({sides}, at {parameters.level:g}){third}."
    ]
    return " ".join(sentences)


def _methods(network: NetworkReactivation, cite: Citations) -> list[str]:
    widths = milliseconds(network.by_width["bin_width"].unique().tolist())
    setting = Setting(
        network.parameters, str(len(network.unit_ids)), widths, network.event_kind or "second"
    )
    counts = " and ".join(f"{n:,}" for n in network.event_rates.get("n_events", ()))
    sentences = [_describe(setting, f" (n = {counts})" if counts else "")]
    if network.region:
        sentences += [f"The pairs were those of {network.region}."]
    if network.behaviour is not None:
        sentences += [
            "We repeated that with the task's bouts of running and of stillness, of at least "
            f"{network.parameters.min_bout_seconds:g} s, correcting for the two. "
            f"{network.behaviour_rule}"
        ]
    return sentences


def _panels(recording: Recording, network: NetworkReactivation) -> dict[str, list[Panel]]:
    if network.reason:
        return {}
    similarity = partial(plot.similarity, network)
    panels: dict[str, list[Panel]] = {"time_course": [], "patterns": [], "events": []}
    panels["evidence"] = [panel("Each rest's similarity to the task", 4.4, 3.8, similarity)]
    tasks = network.trend["task"].unique()
    for task in tasks:
        of_task = f", for {task}" if len(tasks) > 1 else ""
        scatter = partial(plot.rest_against_task, network, task=task)
        panels["evidence"] += [
            panel(f"Couplings at rest against the task's{of_task}", 4.4, 3.8, scatter)
        ]
        course = partial(plot.time_course, network, task=task)
        panels["time_course"] += [panel(f"Reactivation in time{of_task}", 8, 2.8, course)]
        panels["patterns"] += [
            panel(f"The compared couplings of {epoch}{of_task}", 4, 3.6, draw)
            for epoch, draw in pattern_drawers(network, task).items()
        ]
        if network.event_kind:
            around = partial(plot.around, network, task=task)
            panels["events"] += [
                panel(f"Reactivation around the events{of_task}", 4.4, 3.8, around)
            ]
    if network.event_kind:
        participation = partial(plot.participation, network)
        panels["events"] += [
            panel("Each unit's participation in the events", 4.4, 3.8, participation)
        ]
    return panels


def _by_width(network: NetworkReactivation) -> pd.DataFrame:
    rows = pd.concat([network.table.assign(bin_width="pooled"), network.by_width])
    return rows.reindex(columns=["bin_width", *_TESTS, "task", "post"])


SECTION = Section(
    "The network",
    _describe,
    _methods,
    "replay/network.html",
    _panels,
    {
        "network.csv": _by_width,
        "time_course.csv": lambda network: network.time_course.reindex(columns=_COURSE_COLUMNS),
        "behaviour.csv": lambda network: network.by_behaviour.reindex(columns=_BEHAVIOUR_COLUMNS),
        "events.csv": lambda network: network.events.reindex(columns=_EVENT_COLUMNS),
    },
)
