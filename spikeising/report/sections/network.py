"""The network's methods, figures and tables."""

from functools import partial

import pandas as pd

from spikeising import plot
from spikeising.inference.settings import described_method
from spikeising.plot.reactivation import pattern_drawers
from spikeising.replay.network.parameters import NetworkParameters
from spikeising.replay.network.result import NetworkReactivation
from spikeising.replay.text import milliseconds
from spikeising.report.citations import Citations, method_in_words
from spikeising.report.rendering import Panel, panel
from spikeising.report.sections.section import Section
from spikeising.report.shared_methods import Setting, Topic, bursts
from spikeising.spikes.recording import Recording

# An untestable network has no rows, and its files keep their headings.
_TESTS = [
    *(f"similarity_{rest}{end}" for rest in ("pre", "post") for end in ("", "_low", "_high")),
    *("effect", "standard_error", "low", "high", "p_effect", "p_cofiring", "p_value", "verdict"),
    "p_relabelling",
]
_BEHAVIOUR_COLUMNS = ["behaviour", "seconds", "fraction", *_TESTS, "reason", "task", "post"]
_EVENT_COLUMNS = ["epoch", "start", "stop", "n_units", "score", "task"]
_COURSE_COLUMNS = ["epoch", "time", "reactivation", "smoothed", "low", "high", "task"]


def _describe(setting: Setting, event_counts: str = "", drift_source: str = "") -> list[str]:
    parameters = setting.parameters
    assert isinstance(parameters, NetworkParameters)
    pooling = ""
    if "," in setting.bin_widths:
        pooling = " We averaged it over the bin widths, weighted by their numbers of bins."
    return [
        Topic("Couplings"),
        f"We used the {setting.n_units} units with at least {parameters.min_spikes} spikes both in "
        "the task and at rest, and recorded whether each unit fired in bins of "
        f"{setting.bin_widths} ms. We divided each epoch into segments of up to "
        f"{parameters.max_piece_seconds:g} s, of equal length in all rests, and fitted a pairwise "
        f"maximum-entropy (Ising) model to each segment by {setting.method}. An epoch's couplings "
        "were the mean over its segments, weighted by the product of the two units' variances.",
        _weighting(setting, parameters, event_counts),
        "We subtracted the part of each coupling that could be attributed to single units or to "
        "fluctuations of the whole population, and left out pairs that spike sorting could have "
        "confused.",
        Topic("Network reactivation"),
        "A rest's similarity to the task was the cosine similarity between the two epochs' "
        "couplings, scaled as correlations and corrected for attenuation by noise."
        f"{pooling} {_conclusion(setting, parameters)}",
        Topic("Standard errors"),
        "Standard errors came from the variation between blocks of time. To allow for slow drift"
        f"{drift_source}, we computed the ratio F of the mean power in the "
        f"{parameters.drift_cosines} slowest cosine components of each rest's time course to the "
        "power expected without drift. Components that described a decay after the task were left "
        "out. We multiplied the variance by max(F, 1) + 1.5 max(F − 2, 0), and reduced the degrees "
        "of freedom by Satterthwaite's formula. The manual of spikeising gives the error rates of "
        "this procedure.",
    ]


def _conclusion(setting: Setting, parameters: NetworkParameters) -> str:
    if not setting.has_baseline:
        return (
            "There was no rest before the task. We concluded that the task's pattern was present "
            "if the 95% interval of the similarity lay above zero, and the similarity exceeded "
            "that obtained after shuffling the identities of units with similar rates (two-sided, "
            f"α = {parameters.level:g})."
        )
    text = (
        "The effect was the similarity after the task minus the similarity before it. We concluded "
        "reactivation if the effect's 95% interval lay above zero, and the excess coincidences of "
        "the pairs, weighted by their couplings in the task, also increased (one-sided, "
        f"α = {parameters.level:g})."
    )
    if setting.is_per_second:
        return text
    text += (
        f" To rule out stronger {_events(setting)} as the cause, the coincidences had to increase "
        f"by more than a factor of R^{parameters.strength_exponent:g}, where R is the ratio (after "
        f"to before) of the mean squared excess population rate within {_events(setting)}."
    )
    if setting.per == "second":
        text += (
            " If bursts were weighted more heavily in the later rest, the coincidences also had to "
            f"increase by the ratio of the two weights, up to {parameters.max_magnification:g}; "
            "for larger ratios, they also had to increase without any weighting."
        )
    return text


def _events(setting: Setting) -> str:
    return "bursts" if setting.per == "second" else f"{setting.per}s"


def _weighting(setting: Setting, parameters: NetworkParameters, event_counts: str) -> str:
    if setting.per != "second":
        return (
            f"The rests were compared within {setting.per}s alone{event_counts}. The bins slid "
            f"through each {setting.per}, and each {setting.per} had the same weight."
        )
    if setting.is_per_second:
        return "A rest had too few population bursts to correct for their frequency."
    return (
        "We weighted the bins within population bursts so that bursts made up the same fraction "
        f"of each rest (the target was {parameters.burst_share:.0%})."
    )


def _methods(network: NetworkReactivation, cite: Citations) -> list[str]:
    setting = Setting(
        network.parameters,
        str(len(network.unit_ids)),
        milliseconds(network.by_width["bin_width"].unique().tolist()),
        network.event_kind or "second",
        method_in_words(described_method(network.method, network.method_settings), cite),
        network.has_baseline,
        not (network.event_kind or network.are_bursts_balanced),
    )
    counts = " and ".join(f"{n:,}" for n in network.event_rates.get("n_events", ()))
    drift_source = f" (after {cite('Lazarus et al. 2018')})"
    sentences = [bursts(network.parameters)] if network.are_bursts_balanced else []
    sentences += _describe(setting, f" (n = {counts})" if counts else "", drift_source)
    sentences += [Topic("Network reactivation")]
    if network.region:
        sentences += [f"The pairs were those of {network.region}."]
    if network.behaviour is not None:
        sentences += [
            "We repeated the test for the task's bouts of running and of stillness of at least "
            f"{network.parameters.min_bout_seconds:g} s, correcting for the two comparisons. "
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
        panels["time_course"] += [panel(f"Reactivation in time{of_task}", 8, 2.7, course)]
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
    meaning="Do the same cells fire together at rest as in the task? A rest's similarity to the "
    "task is 0 if its pattern of co-firing is unrelated to the task's, and 1 if it is identical.",
    main_codes=(
        *("similarity", "beyond bursts", "more per event", "more per second"),
        *(
            "fall",
            "no clear change",
            "overstated",
            "row",
            "relabelling",
            "epoch names",
            "one state",
        ),
    ),
)
