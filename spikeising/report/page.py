"""A replay analysis as one self-contained web page."""

import re
from html import escape

from spikeising._display import LONGEST_LIST, plural
from spikeising._seal import sealed, unsealed
from spikeising.plot.style import assembly_colour
from spikeising.replay.advice import unstable_units
from spikeising.replay.analyses import HEADLINE
from spikeising.replay.assemblies.text import FAILED_TESTS, effect_scale
from spikeising.replay.sequences.result import Sequences
from spikeising.replay.text import MOST_NAMED_UNITS
from spikeising.report.citations import Citations
from spikeising.report.contents import Contents
from spikeising.report.event_browser import browser_data
from spikeising.report.rendering import rendered
from spikeising.report.replay_methods import replay_sentences
from spikeising.report.sections.assemblies import assembly_panels
from spikeising.report.sections.table import SECTIONS
from spikeising.report.shared_methods import paragraphs
from spikeising.spikes.sorting.quality import counted
from spikeising.spikes.units import short_names

_ORIGIN = re.compile(rb'(<p class="note" id="origin">).*?(</p>)', re.DOTALL)


def report_page(contents: Contents) -> bytes:
    """Return the content of a replay analysis's report. This only draws and formats."""
    recording, result, cite = contents.recording, contents.result, Citations()
    sections = {}
    for name, finding in contents.findings.items():
        section = SECTIONS[name]
        sections[name] = (
            section,
            finding,
            section.panels(recording, finding) if section.panels else {},
        )
    sequences = contents.findings["sequences"]
    assert isinstance(sequences, Sequences)
    # Each kind of caution stands once, beside the first result that has it.
    told = {each.check for each in result.advice}
    own_advice = {
        name: [each for each in finding.advice if each.check not in told]
        for name, finding in contents.findings.items()
    }
    flagged = [
        u for each in (result, sequences) for caution in each.cautions for u in caution.units
    ]
    analysed = (*result.unit_ids, *result.excluded, *result.network.unit_ids)
    return rendered(
        "replay.html",
        about=recording.name,
        name=recording.name or "Unnamed recording",
        result=result,
        sections=sections,
        own_advice=own_advice,
        headline_analysis=HEADLINE,
        assembly_panels=assembly_panels(recording, result, contents.activations),
        events=browser_data(recording, result, sequences),
        controls=contents.controls,
        measures=contents.measures,
        names=short_names([*analysed, *flagged]),
        unstable=unstable_units(result.cautions, result.unit_ids),
        methods=paragraphs(replay_sentences(result, contents.controls, contents.findings, cite)),
        references=cite.references,
        longest_list=LONGEST_LIST,
        most_named=MOST_NAMED_UNITS,
        plural=plural,
        counted=counted,
        colour=assembly_colour,
        effect_scale=effect_scale(),
        failed_tests=FAILED_TESTS,
    )


def in_study(page: bytes, animal: str, study_address: str) -> bytes:
    """Return a report that names its animal, and links to its study's page.

    It is a step of its own, so that correcting an animal's name repeats no analysis.
    """
    line = f'<a href="{escape(study_address)}">← All recordings of the study</a>'
    line += f" · Animal: <b>{escape(animal)}</b>" if animal else ""
    return sealed(_ORIGIN.sub(lambda p: p[1] + line.encode() + p[2], unsealed(page), count=1))
