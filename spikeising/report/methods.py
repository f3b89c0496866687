"""The methods for a paper, from the settings and parameters that a result really used."""

from typing import Any

from spikeising.comparison.couplings import Comparison
from spikeising.errors import InputError
from spikeising.inference.result import Fit
from spikeising.replay.cohort.result import Cohort, require_cohort
from spikeising.replay.controls.result import Controls
from spikeising.replay.finding import Finding
from spikeising.replay.result import ReplayResult
from spikeising.replay.sequences.result import Sequences
from spikeising.report.citations import Citations
from spikeising.report.cohort_methods import cohort_sentences
from spikeising.report.fit_methods import comparison_sentences, fit_sentences
from spikeising.report.replay_methods import replay_sentences, require_companions
from spikeising.report.sections.table import SECTIONS
from spikeising.report.shared_methods import paragraphs


def methods_paragraph(
    result: ReplayResult | Finding | Cohort | Fit[Any] | Comparison,
    controls: Controls | None = None,
    sequences: Sequences | None = None,
) -> str:
    """Describe an analysis for a paper, in short paragraphs that end with the references.

    It takes the result of `detect_replay`, with any controls and sequences; or that of
    `network_reactivation`, `detect_sequences`, `cohort_test`, `fit` or `compare`. Add how the
    spikes were sorted and chosen, and how the epochs were scored.

    Examples
    --------
    >>> import spikeising as si
    >>> methods_paragraph(si.detect_replay(si.read("data"), rng=0))[:42]
    'We tested for reactivation with spikeising'
    """
    cite = Citations()
    if isinstance(result, ReplayResult):
        findings = {} if sequences is None else {"sequences": sequences}
        require_companions(result, controls, findings)
        sentences = replay_sentences(result, controls, findings, cite)
    else:
        sentences = _alone(result, cite)
        if controls is not None or sequences is not None:
            raise InputError("controls= and sequences= go with the result of detect_replay.")
    return "\n\n".join([*map(str, paragraphs(sentences)), "\n".join(cite.references)]).rstrip()


def _alone(result: object, cite: Citations) -> list[str]:
    match result:
        case Fit():
            return fit_sentences(result, cite)
        case Comparison():
            return comparison_sentences(result, cite)
        case Cohort():
            require_cohort(result, "methods_paragraph")
            return cohort_sentences([result], cite)
        case Finding():
            seed = getattr(result, "seed", None)
            seeded = "" if seed is None else f" (random seed {seed})"
            opening = f"We used spikeising {result.version}{seeded}."
            return [opening, *SECTIONS[result.words.name].sentences(result, cite)]
    raise InputError(
        "methods_paragraph takes results of detect_replay, network_reactivation, "
        f"detect_sequences, cohort_test, fit and compare, not {type(result).__name__}."
    )
