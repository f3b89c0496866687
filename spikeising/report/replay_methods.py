"""A methods paragraph, from the settings that a result really used."""

from typing import Any

from spikeising.comparison.couplings import Comparison
from spikeising.errors import InputError, listing
from spikeising.inference.result import Fit
from spikeising.replay.assemblies.search import local_seconds
from spikeising.replay.cohort.result import Cohort, require_cohort
from spikeising.replay.controls import UNTESTED, Controls
from spikeising.replay.design import LEVEL, ROLES
from spikeising.replay.network.result import NetworkReactivation
from spikeising.replay.result import ReplayResult, require_result
from spikeising.replay.sequences.result import Sequences
from spikeising.replay.sequences.scoring import MOST_PERMUTATIONS
from spikeising.report import measure_methods as words
from spikeising.report.citations import Citations, block_lengths, fitted_by
from spikeising.report.cohort_methods import cohort_sentences
from spikeising.report.fit_methods import comparison_sentences, fit_sentences
from spikeising.spikes.behaviour.tracking import SHORTEST_BOUT
from spikeising.spikes.trains import ordered_checksum
from spikeising.spikes.units import short_names


def methods_paragraph(
    result: ReplayResult | NetworkReactivation | Sequences | Cohort | Fit[Any] | Comparison,
    controls: Controls | None = None,
    sequences: Sequences | None = None,
) -> str:
    """Describe an analysis for a paper: a paragraph, and then its references.

    It takes the result of `detect_replay`, with any controls and sequences; or that of
    `network_reactivation`, `detect_sequences`, `cohort_test`, `fit` or `compare`. Add how the
    spikes were sorted and chosen, and how the epochs were scored.

    Examples
    --------
    >>> import spikeising as si
    >>> methods_paragraph(si.detect_replay(si.read("data"), rng=0))[:42]
    'We tested for reactivation with spikeising'
    """
    if isinstance(result, ReplayResult):
        text, references = methods_and_references(result, controls, sequences)
    else:
        cite = Citations()
        text, references = " ".join(filter(None, _alone(result, cite))), cite.references
        if controls is not None or sequences is not None:
            raise InputError("controls= and sequences= go with the result of detect_replay.")
    return "\n".join([text, "", *references])


def _alone(result: object, cite: Citations) -> list[str]:
    match result:
        case Fit():
            return fit_sentences(result, cite)
        case Comparison():
            return comparison_sentences(result, cite)
        case Cohort():
            require_cohort(result, "methods_paragraph")
            return cohort_sentences([result], cite)
        case Sequences():
            opening = f"We used spikeising {result.version} (random seed {result.seed})."
            return [opening, *_sequences(result, cite, None)]
        case NetworkReactivation():
            opening = f"We used spikeising {result.version}."
            parts = _rests(result), _network(result), _several(result, cite), _behaviour(result)
            return [opening, *parts]
    raise InputError(
        "methods_paragraph takes results of detect_replay, network_reactivation, "
        f"detect_sequences, cohort_test, fit and compare, not {type(result).__name__}."
    )


def _several(network: NetworkReactivation, cite: Citations) -> str:
    """The region, and any further tasks and rests."""
    sentences = [f"The pairs were those of {network.region}."] if network.region else []
    if len(network.table) > 1:
        sentences += [
            f"The effect was averaged over {len(network.table)} pairings of a task and a later "
            f"rest, whose own p-values were corrected by Holm's method ({cite('Holm 1979')})."
        ]
    return " ".join(sentences)


def methods_and_references(
    result: ReplayResult, controls: Controls | None, sequences: Sequences | None
) -> tuple[str, list[str]]:
    """The two parts of the `methods_paragraph`."""
    require_result(result, "methods_paragraph")
    if controls is not None and getattr(controls, "analysis", 0) not in (None, result.checksum):
        raise InputError("controls must come from si.replay_controls on this very result.")
    source = ordered_checksum(result.source)
    if sequences is not None and ordered_checksum(getattr(sequences, "source", 0)) != source:
        raise InputError("sequences must come from si.detect_sequences on the same recording.")
    cite = Citations()
    subject = "reactivation" if result.network else "reactivated cell assemblies"
    sentences = [
        f"We tested for {subject} with spikeising {result.version} (random seed {result.seed}), by "
        f"comparing coupling networks across epochs (after {cite('Tavoni et al. 2017')}).",
        _epochs(result),
        _rests(result),
        _network(result.network),
        _behaviour(result.network),
        _units(result),
        _masking(result),
        _testing(result, cite),
        _fitting(result, cite),
        _controls(controls),
        *(_sequences(sequences, cite, result) if sequences else ()),
    ]
    return " ".join(filter(None, sentences)), cite.references


def _epochs(result: ReplayResult) -> str:
    def epoch(role: str, called: str) -> str:
        states = result.fits[role].states
        n_parts = len(result.epochs[role])
        name = f"“{states.epoch}”, " if states.epoch and states.epoch.lower() != role else ""
        parts = f" in {n_parts} intervals" if n_parts > 1 else ""
        return f"{called} ({name}{states.duration:,.0f} s{parts})"

    sentences = [
        f"The epochs were {epoch('pre', 'the rest before the task')}, {epoch('task', 'the task')} "
        f"and {epoch('post', 'the rest after it')}."
    ]
    if (in_time := sorted(ROLES, key=lambda role: result.epochs[role].starts[0])) != [*ROLES]:
        sentences += [f"In time, the epochs come in the order {', '.join(in_time)}."]
    sentences += [words.GAPS] if result.has_gaps else []
    return " ".join([*sentences, *_quality(result)])


def _rests(result: ReplayResult | NetworkReactivation) -> str:
    sentences = [words.within_state(result.sleep_state)] if result.sleep_state else []
    if result.event_kind == "burst":
        sentences += [words.BURSTS]
    if result.event_kind:
        network = result if isinstance(result, NetworkReactivation) else result.network
        counts = [f"{n:,}" for n in network.event_rates.get("n_events", ())] if network else []
        counted = f" (n = {' and '.join(counts)})" if counts else ""
        sentences += [words.within_events(result.event_kind, counted)]
    return " ".join(sentences)


def _behaviour(network: NetworkReactivation | None) -> str:
    if network is None or network.behaviour is None:
        return ""
    return (
        "We repeated that with the task's bouts of running and of stillness, of at least "
        f"{SHORTEST_BOUT:g} s, correcting for the two. {network.behaviour_rule}"
    )


def _network(network: NetworkReactivation | None) -> str:
    if network is None:
        return ""
    if network.reason:
        return f"The whole network was not tested, because {network.reason}."
    widths = ", ".join(f"{1000 * each:g}" for each in network.by_width["bin_width"].unique())
    verdict = words.network_verdict(bool(network.event_kind))
    return f"{words.network_effect(str(len(network.unit_ids)), widths)} {verdict}"


def _units(result: ReplayResult) -> str:
    n, names = len(result.unit_ids), short_names([*result.unit_ids, *result.excluded])
    where = "in every epoch" if result.is_from_cliques else "both in the task and at rest"
    rule = f"at least {result.min_spikes} spikes {where}"
    units = f"All {n} selected units had {rule}."
    if result.excluded:
        left_out = listing([names[unit] for unit in result.excluded], limit=12, quote=False)
        word = "units" if len(result.excluded) > 1 else "unit"
        units = (
            f"Of {len(names)} selected units, we kept the {n} that had {rule} and were not always "
            f"active (excluded: {word} {left_out})."
        )
    return f"We looked for the assemblies as follows. {units}"


def _quality(result: ReplayResult) -> list[str]:
    used = result.quality_filter
    if used is None or not used.left_out:
        return []
    counts = ", ".join(f"“{label}” (n = {n})" for label, n in used.left_out.items())
    return [f"We left out the sorted units that were labelled {counts}."]


def _fitting(result: ReplayResult, cite: Citations) -> str:
    return (
        f"{'We' if result.is_from_cliques else 'For display, we'} fitted a pairwise "
        f"maximum-entropy (Ising) model ({cite('Schneidman et al. 2006')}) of the 0/1 states in "
        f"{1000 * result.bin_width:g} ms bins to each epoch by "
        f"{fitted_by(result.fits['task'], cite)}. "
        "Its standard errors came from the spread over blocks of about "
        f"{block_lengths(result.fits.values())}."
    )


def _masking(result: ReplayResult) -> str:
    counts = result.mask.counts
    reasons = {
        "electrode": "were on one electrode",
        "distance": f"lay within {result.mask.distance:g} µm of each other on one probe",
        "coincidence": "had a sharp excess of spikes within 0.5 ms of each other",
        "duplicate": "shared over 30% of their spikes to within 1 ms",
    }
    parts = [f"{text} (n = {counts[rule]:,})" for rule, text in reasons.items() if counts[rule]]
    sentences = ["No pair of units was masked as a possible error of spike sorting."]
    if parts:
        sentences = [f"Pairs of units carried no evidence if they {', or '.join(parts)}."]
    if not result.mask_electrodes:
        sentences += ["Pairs were not masked by electrode."]
    elif result.mask.n_unlocated:
        sentences += [f"For {result.mask.n_unlocated:,} pairs, the units' places were not known."]
    return " ".join(sentences)


def _testing(result: ReplayResult, cite: Citations) -> str:
    if result.is_from_cliques:
        return f"Groups were found and tested as the manual of release {result.version} describes."
    if result.reason:
        return f"No test was made, because {result.reason}."
    n, widths = len(result.candidates), ", ".join(f"{1000 * w:g}" for w in result.bin_widths)
    pooling = ""
    if len(result.bin_widths) > 1:
        pooling = " (pooled equally in the task, and at rest in proportion to their number of bins)"
    search = (
        f"Candidate assemblies (n = {n}) were weighted groups of three or more units, found in the "
        "task alone from mean-field couplings about those rates or those of 30 s, less each unit's "
        "usual coupling."
    )
    budget = ", weighted by strength in the task"
    if result.groups:
        search, budget = f"The candidate assemblies (n = {n}) were specified beforehand.", ""
    parts = ""
    if result.later:
        parts = (
            f" We repeated the tests in each of the {len(result.later)} parts of the second rest, "
            "correcting over all candidates and parts."
        )
    where = "In the task, we" if result.event_kind else "We"
    return (
        f"{where} counted coincidences in sliding windows of {widths} ms{pooling}, beyond those "
        f"expected from running rates over {local_seconds(result.bin_widths):g} s. {search} "
        "A candidate counted as reactivated if, from the first rest to the second, (1) its excess "
        "coincidences rose relative to chance, beyond its members' other pairs and any "
        "change in shared excitability, with a 95% interval above zero, (2) they rose more than "
        "those of random groups of its size, (3) they rose per second, and (4) they did so without "
        "any one member and the units masked with it. Errors came from the spread over blocks of "
        "time, and the last three tests were one-sided. The larger p-value of the first two was "
        f"corrected over all candidates by Holm's method ({cite('Holm 1979')}){budget}, and the "
        "last two by Bonferroni's over the candidates that passed or nearly did, at a family-wise "
        f"level of {LEVEL:g}.{parts}"
    )


def _sequences(found: Sequences, cite: Citations, beside: ReplayResult | None) -> list[str]:
    """The state and the bursts are described here, unless the result `beside` has done that."""
    if found.reason:
        return [f"Replay in order was not tested, because {found.reason}."]
    sentences = []
    if found.sleep_state and not (beside and beside.sleep_state == found.sleep_state):
        sentences += [words.within_state(found.sleep_state)]
    if found.event_kind == "burst" and not (beside and beside.event_kind == "burst"):
        sentences += [words.BURSTS]
    counts = " and ".join(map(str, found.order.groupby("task", sort=False).size()))
    turned = (
        " Runs that went the other way were first reversed in time." if found.undirected else ""
    )
    return [
        *sentences,
        words.order_test(counts, found.event_kind, turned),
        "Single events were tested against co-firing without order, "
        "by permuting their times among their units up to "
        f"{MOST_PERMUTATIONS:,} times ({cite('Besag and Clifford 1991')}), without correction.",
        *(
            f"The order of {row['task']} could not be tested in {row['post']}."
            for row in found.table[found.table["p_value"].isna()].to_dict("records")
        ),
    ]


def _controls(controls: Controls | None) -> str:
    if controls is None:
        return ""
    table = controls.table
    counts = table["control"].value_counts()
    widths = [f"{1000 * width:g}" for width in table["setting"][table["control"] == "bin width"]]
    runs = [
        "with the rests swapped",
        f"with one rest split at random into two (n = {counts.get('one rest split', 0)})",
        f"with the units relabelled during the task (n = {counts.get('task relabelled', 0)})",
    ]
    if "bins moved" in counts:
        runs.append(f"without a random fifth of the other units (n = {counts['units left out']})")
        runs.append(f"with the bins moved (n = {counts['bins moved']})")
    if widths:
        runs.append(f"in bins of {', '.join(widths)} ms")
    if "planted" in counts:
        runs.append(f"with planted assemblies (n = {counts['planted']})")
    text = f"As controls, we repeated the analysis {'; '.join(runs[:-1])}; and {runs[-1]}."
    if controls.network is not None:
        text += " The network's controls had stretches of a relabelled task planted instead."
    if n_untested := table["verdict"].isin(UNTESTED).sum():
        text += f" Of these runs, {n_untested} could not be tested."
    return text
