"""The table of sections, which has an entry for each of the `ANALYSES`."""

from spikeising.report.sections import network, sequences
from spikeising.report.sections.section import Section

SECTIONS: dict[str, Section] = {"network": network.SECTION, "sequences": sequences.SECTION}
