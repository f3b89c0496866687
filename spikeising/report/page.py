"""A replay analysis as one self-contained web page."""

from spikeising._display import LONGEST_LIST, plural
from spikeising.plot.style import assembly_colour
from spikeising.replay.analyses import HEADLINE
from spikeising.replay.assemblies.assembly import TESTS
from spikeising.replay.controls.text import NULL_CONTROLS
from spikeising.report.citations import Citations
from spikeising.report.contents import Contents
from spikeising.report.rendering import rendered
from spikeising.report.replay_methods import replay_sentences
from spikeising.report.sections.assemblies import assembly_panels
from spikeising.report.sections.table import SECTIONS
from spikeising.report.shared_methods import paragraph
from spikeising.spikes.units import short_names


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
    methods = paragraph(replay_sentences(result, contents.controls, contents.findings, cite))
    return rendered(
        "replay.html",
        name=recording.name or "Unnamed recording",
        result=result,
        sections=sections,
        headline_analysis=HEADLINE,
        assembly_panels=assembly_panels(recording, result, contents.activations),
        controls=contents.controls,
        measures=contents.measures,
        names=short_names([*result.unit_ids, *result.excluded]),
        paragraph=methods,
        references=cite.references,
        longest_list=LONGEST_LIST,
        plural=plural,
        colour=assembly_colour,
        tests=TESTS,
        null_controls=NULL_CONTROLS,
    )
