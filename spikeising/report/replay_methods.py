"""The methods paragraph of a replay result."""

from collections.abc import Mapping
from statistics import median_low

from spikeising.errors import InputError
from spikeising.inference.registry import method_name
from spikeising.replay.analyses import ANALYSES, HEADLINE
from spikeising.replay.controls.result import Controls
from spikeising.replay.design import BASELINE, LATER, TASK
from spikeising.replay.finding import Finding
from spikeising.replay.result import ReplayResult
from spikeising.replay.text import milliseconds, unit_list
from spikeising.report import shared_methods
from spikeising.report.citations import Citations, method_in_words
from spikeising.report.sections.table import SECTIONS
from spikeising.report.shared_methods import Topic
from spikeising.spikes.trains import ordered_checksum

_ROLES = {BASELINE: "the rest before the task", TASK: "the task", LATER: "the rest after it"}
_MOST_NAMED_UNITS = 12
_JOINED = "For the controls, several tasks were joined, and so were several later rests."


def require_companions(
    result: ReplayResult, controls: object, findings: Mapping[str, object]
) -> None:
    """Refuse controls of another result, and findings of another recording or analysis."""
    if controls is not None and getattr(controls, "analysis", 0) not in (None, result.checksum):
        raise InputError("controls must come from si.replay_controls on this very result.")
    for name, finding in findings.items():
        if not (
            isinstance(finding, ANALYSES[name].result)
            and ordered_checksum(finding.source) == ordered_checksum(result.source)
        ):
            raise InputError(f"{name} must come from the test for {name} on the same recording.")


def replay_sentences(
    result: ReplayResult,
    controls: Controls | None,
    findings: Mapping[str, Finding],
    cite: Citations,
) -> list[str]:
    """Return the methods of a result, its controls, and the `findings` of other analyses."""
    sentences = [
        f"We tested for reactivation with spikeising {result.version} (random seed {result.seed}), "
        f"by comparing coupling networks across epochs (after {cite('Tavoni et al. 2017')}).",
        _epochs(result),
        *_procedure(result, cite),
    ]
    for name, finding in findings.items():
        if name != HEADLINE:
            sentences += SECTIONS[name].sentences(finding, cite)
    is_joined = controls and len(result.design.epochs) > len(_ROLES)
    return [*sentences, Topic("Controls"), _controls(controls), _JOINED if is_joined else ""]


def _procedure(result: ReplayResult, cite: Citations) -> list[str]:
    if not result.is_repeatable:
        return [shared_methods.earlier_procedure("the network and the assemblies", result.version)]
    of_rests = shared_methods.rests(
        result.sleep_state, result.event_kind or "second", result.parameters
    )
    of_network = SECTIONS[HEADLINE].sentences(result.network, cite)
    return [
        *of_rests,
        *of_network,
        Topic("Cell assemblies"),
        _units(result) if result.has_usable_units else "",
        _masking(result),
        *_testing(result, cite),
    ]


def _epochs(result: ReplayResult) -> str:
    described = []
    for role, states in result.states.items():
        n_parts = len(result.epochs[role])
        name = f"“{states.epoch}”, " if states.epoch and states.epoch.lower() != role else ""
        parts = f" in {n_parts} intervals" if n_parts > 1 else ""
        described += [f"{_ROLES[role]} ({name}{states.duration:,.0f} s{parts})"]
    sentences = [f"The epochs were {', '.join(described[:-1])} and {described[-1]}."]
    in_time = sorted(result.epochs, key=lambda role: result.epochs[role].starts[0])
    if in_time != [*result.epochs]:
        sentences += [f"In time, the epochs come in the order {', '.join(in_time)}."]
    if result.has_gaps:
        sentences += [shared_methods.GAPS]
    return " ".join([*sentences, *_quality(result)])


def _units(result: ReplayResult) -> str:
    n, every_unit = len(result.unit_ids), (*result.unit_ids, *result.excluded)
    rule = f"at least {result.min_spikes} spikes both in the task and at rest"
    if not result.excluded:
        return f"All {n} selected units had {rule}."
    left_out = unit_list([*result.excluded], every_unit, _MOST_NAMED_UNITS)
    return (
        f"Of {len(every_unit)} selected units, we kept the {n} that had {rule} and were not always "
        f"active (excluded: {left_out})."
    )


def _quality(result: ReplayResult) -> list[str]:
    used = result.quality_filter
    if used is None or not used.left_out:
        return []
    counts = ", ".join(f"“{label}” (n = {n})" for label, n in used.left_out.items())
    return [f"We left out the sorted units that were labelled {counts}."]


def _masking(result: ReplayResult) -> str:
    counts, parameters = result.mask.counts, result.parameters
    window = 1000 * parameters.duplicate_window
    reasons = {
        "electrode": "were on one electrode",
        "distance": f"lay within {result.mask.distance:g} µm of each other on one probe",
        "coincidence": f"had a sharp excess of spikes within {window / 2:g} ms of each other",
        "duplicate": (
            f"shared over {parameters.duplicate_fraction:.0%} of their spikes to within {window:g} "
            "ms"
        ),
    }
    parts = [f"{text} (n = {counts[rule]:,})" for rule, text in reasons.items() if counts[rule]]
    sentences = ["No pair of units was left out as a possible error of spike sorting."]
    if parts:
        sentences = [f"Pairs of units were left out (masked) if they {', or '.join(parts)}."]
    if set(result.network.unit_ids) - set(result.unit_ids):
        of_network = (
            note.replace("Masked", "masked") for note in result.network.notes if note.code == "mask"
        )
        sentences = [f"In the test of assemblies, {sentences[0][0].lower()}{sentences[0][1:]}"]
        sentences += [f"In the network test, we {note}" for note in of_network]
    if any(each.check == "sorting unchecked" for each in result.cautions):
        sentences += ["The spike times were too coarse to look for spikes that were counted twice."]
    if not result.mask_electrodes:
        sentences += ["Pairs were not masked by electrode."]
    elif result.mask.n_unlocated:
        sentences += [
            f"For {result.mask.n_unlocated:,} pairs, the units' electrodes were not known."
        ]
    return " ".join(sentences)


def _testing(result: ReplayResult, cite: Citations) -> list[str]:
    if result.assembly_reason:
        return [f"We did not test for assemblies, because {result.assembly_reason}."]
    n = len(result.candidates)
    widths = milliseconds(result.bin_widths)
    parameters = result.parameters
    pooling = ""
    if len(result.bin_widths) > 1:
        pooling = " (weighted equally in the task, and by their numbers of bins at rest)"
    search = (
        f"Candidate assemblies (n = {n}) were groups of three or more units, found in the task "
        f"alone {_finder(result, cite)}."
    )
    if result.states[TASK].duration > parameters.max_task_seconds:
        search += (
            " In this search, the standard errors of the couplings were increased to those of a "
            f"task of {parameters.max_task_seconds:,.0f} s, so that faint couplings added no "
            "members."
        )
    budget = ", giving more weight to the groups that were stronger in the task"
    if result.groups:
        search, budget = f"The candidate assemblies (n = {n}) were specified beforehand.", ""
    parts = ""
    if len(result.design.tasks) > 1:
        parts += f" For the assemblies, the {len(result.design.tasks)} tasks were joined."
    if result.later:
        parts += (
            f" We repeated the tests in each of the {len(result.later)} parts of the second rest, "
            "correcting over all candidates and parts."
        )
    method = method_in_words(method_name(result.design.method), cite)
    fitted_width = milliseconds([median_low(result.bin_widths)])
    is_balanced = result.network.are_bursts_balanced
    balancing = " with the same fraction of bursts in each rest" if is_balanced else ""
    beyond_bursts = " and by more than the change in bursts explained" if is_balanced else ""
    where = "In the task, we" if result.event_kind else "We"
    compared = "reactivated if, from the first rest to the second"
    rose, more = "increased", "increased more than"
    group_wide = (
        f"uncorrected p ≤ {parameters.level:g}; or, in groups of four or more, p ≤ "
        f"{parameters.level * parameters.kept_rise_allowance:g} with at least "
        f"{parameters.kept_rise:.0%} of the increase remaining"
    )
    if result.design.baseline is None:
        group_wide = f"uncorrected p ≤ {parameters.group_wide_level_without_baseline:g}"
        compared = "present if, in the rest after the task"
        rose, more = "lay above chance", "exceeded"
        balancing = beyond_bursts = ""
    merging = (
        " If two assemblies shared more than half of the smaller one, we reported the one with the "
        "larger z√n, where z is its score against random groups and n its size."
    )
    return [
        f"{where} counted coincident spikes in sliding windows of {widths} ms{pooling}, and "
        "subtracted the number expected from the firing rates in the surrounding "
        f"{parameters.rate_seconds(max(result.bin_widths)):g} s. {search} The contributions of "
        "single units and of population-wide fluctuations were estimated mainly from pairs that "
        "were not coupled in the task, and were subtracted.",
        Topic("Tests of the assemblies"),
        f"A candidate counted as {compared}, four conditions held. (1) Its mean coupling, as "
        f"fitted by {method} in bins of {fitted_width} ms{balancing}, {rose}, with a 95% interval "
        f"above zero that allowed for slow drift. (2) Its excess coincidences {more} those of "
        f"random groups of the same size. (3) Its excess coincidences {rose} per second"
        f"{beyond_bursts}. (4) The result held without any one pair, and without any one member "
        f"and the units masked with that member ({group_wide}). Standard errors came from the "
        "variation between blocks of time. The tests of the coupling and of the excess "
        "coincidences were two-sided, and the other tests one-sided.",
        Topic("Multiple comparisons"),
        f"We controlled the false discovery rate among the candidates at {parameters.level:g} "
        f"({cite('Benjamini and Hochberg 1995')}){budget}. A first step selected candidates by "
        "condition 2 and by their excess coincidences, with and without any one pair. A second "
        "step tested conditions 1 and 3 among the selected candidates."
        f"{'' if result.groups else merging}{parts}",
    ]


def _finder(result: ReplayResult, cite: Citations) -> str:
    match result.design.candidates:
        case "drive":
            return (
                "as the self-sustaining groups of its Ising model, fitted by pseudo-likelihood, "
                f"under a rising drive (after {cite('Tavoni et al. 2017')})"
            )
        case "ica":
            return "as the members of the independent components of its spike counts"
    return (
        "from the partial correlations of those coincidences, and of coincidences within about "
        f"{result.parameters.slow_width:g} s"
    )


def _controls(controls: Controls | None) -> str:
    if controls is None:
        return ""
    table = controls.table if len(controls.table) else controls.runs[HEADLINE]
    counts = table["control"].value_counts()
    widths = [f"{1000 * width:g}" for width in table["setting"][table["control"] == "bin width"]]
    null_controls = {
        "rests swapped": "with the rests swapped",
        "one rest split": "with one rest split at random into two (n = {})",
        "halves of pre": "with the two halves of the rest before the task, in both orders",
        "task relabelled": "with the units' identities shuffled during the task (n = {})",
    }
    runs = [words.format(counts[name]) for name, words in null_controls.items() if name in counts]
    if "bins moved" in counts:
        runs.append(f"without a random fifth of the other units (n = {counts['units left out']})")
        runs.append(f"with the bins shifted in time (n = {counts['bins moved']})")
    if widths:
        runs.append(f"in bins of {', '.join(widths)} ms")
    if "planted" in counts and len(controls.table):
        runs.append(f"with artificial assemblies added (n = {counts['planted']})")
    listed = f"{'; '.join(runs[:-1])}; and {runs[-1]}" if len(runs) > 1 else runs[0]
    text = f"As controls, we repeated the analysis {listed}."
    for name in controls.runs:
        if len(controls.sensitivity_of(name)):
            text += (
                f" To measure the power of the test of the {name}, we shuffled the units' "
                "identities in the task, and added brief excerpts of that task to the later rest."
            )
    if n_untested := (table["verdict"] == "untestable").sum():
        text += f" Of these runs, {n_untested} could not be tested."
    return text
