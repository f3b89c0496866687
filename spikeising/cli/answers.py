"""What the terminal says of a replay analysis. The report has the rest."""

import textwrap
from collections.abc import Iterable

from spikeising._display import plural
from spikeising.replay.advice import printed_lines
from spikeising.replay.assemblies.text import QUESTION
from spikeising.replay.finding import Finding
from spikeising.replay.result import ReplayResult
from spikeising.spikes.units import short_names

# This leaves room, within 200 words, for what was read and for where the report is.
_MOST_WORDS = 170
_WIDTH = 100
# The codes of the sentences without which the network's headline could be misread.
_CONTEXT = ("epoch names", "one state", "relabelling")


def answers(result: ReplayResult, others: Iterable[Finding]) -> str:
    """Return each analysis's verdict, and as many cautions and members as keep the text short."""
    network, cells = [result.network.headline], [f"{QUESTION} {result.assembly_headline}"]
    network += [each for each in result.network.details if getattr(each, "code", "") in _CONTEXT]
    blocks = [network, cells, *([f"{each.words.question} {each.headline}"] for each in others)]

    def fits(*lines: str) -> bool:
        said = [line for block in blocks for line in block]
        return len(" ".join([*said, *lines]).split()) <= _MOST_WORDS

    cautions = printed_lines(result.advice)
    for k, caution in enumerate(cautions):
        if not fits(caution):
            unprinted = plural(len(cautions) - k, "further caution" if k else "caution")
            network.append(f"Read the {unprinted} in the report.")
            break
        network.append(caution)
    names = short_names([*result.unit_ids, *result.excluded])
    members = [
        f"  {number}. Units {', '.join(names[unit] for unit in each.units)}"
        for number, each in enumerate(result.assemblies, 1)
    ]
    if fits(*members):
        cells += members
    return "\n\n".join("\n".join(map(_wrapped, block)) for block in blocks)


def _wrapped(line: str) -> str:
    indent = "     " if line.startswith(" ") else ""
    return textwrap.fill(
        line, _WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )
