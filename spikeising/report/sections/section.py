"""How one analysis is shown."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from spikeising.replay.finding import Finding
from spikeising.replay.parameters import Parameters
from spikeising.report.citations import Citations
from spikeising.report.rendering import Panel
from spikeising.report.shared_methods import Setting, Topic, earlier_procedure, rests
from spikeising.spikes.recording import Recording


@dataclass(frozen=True)
class Section:
    """An analysis's part of a report, of a methods paragraph and of a folder of results.

    Attributes
    ----------
    title : str
    describe : callable
        ``describe(setting)`` returns the methods' text on what is measured and tested, or a list
        of sentences in which each `Topic` begins a paragraph.
    methods : callable, optional
        ``methods(finding, cite)`` returns the sentences for one recording, if those say more.
    template : str
        The default shows the finding's sentences, and its figures.
    panels : callable, optional
        ``panels(recording, finding)`` returns lists of figures by name.
    tables : mapping of file name to callable
        Each function returns one table of a finding.
    summary_prefix : str, optional
        How its columns in a batch's summary begin; by default with the analysis's name.
    meaning : str
        A sentence that says what the analysis measures, for a study's page.
    main_codes : tuple of str, optional
        The codes of the sentences that a report shows openly. By default it shows them all.
    """

    title: str
    describe: Callable[[Setting], str | Sequence[str]]
    methods: Callable[[Any, Citations], Sequence[str]] | None = None
    template: str = "replay/finding.html"
    panels: Callable[[Recording, Any], Mapping[str, Sequence[Panel]]] | None = None
    tables: Mapping[str, Callable[[Any], pd.DataFrame]] = field(default_factory=dict)
    summary_prefix: str | None = None
    meaning: str = ""
    main_codes: tuple[str, ...] | None = None

    def divided(self, finding: Finding) -> tuple[list[str], list[str]]:
        """Return the `Finding.details` that a report shows openly, and those that it folds away."""
        lines = finding.details
        if self.main_codes is None:
            return lines, []
        main = [line for line in lines if getattr(line, "code", None) in self.main_codes]
        return main, [line for line in lines if line not in main]

    def described(self, setting: Setting) -> list[str]:
        """Return what `describe` says, under the section's title unless it has its own topic."""
        found = self.describe(setting)
        sentences = [found] if isinstance(found, str) else [*found]
        return sentences if isinstance(sentences[0], Topic) else [Topic(self.title), *sentences]

    def sentences(self, finding: Finding, cite: Citations) -> list[str]:
        """Return the methods of one recording's finding, with the parameters that made it."""
        topic, name = Topic(self.title), finding.words.name
        if finding.reason:
            return [topic, f"We did not test the {name}, because {finding.reason}."]
        if not isinstance(finding.parameters, Parameters):
            return [topic, earlier_procedure(f"the {name}", finding.version)]
        setting = Setting(
            finding.parameters, str(len(finding.unit_ids)), "", finding.event_kind or "second"
        )
        sentences = [Topic(""), *rests(finding.sleep_state, setting.per, finding.parameters)]
        sentences += self.methods(finding, cite) if self.methods else self.described(setting)
        if (n_pairs := len(finding.averaged)) > 1:
            sentences += [
                f"The effect was averaged over {n_pairs} pairings of a "
                "task and a later rest, whose own p-values were corrected by Holm's method "
                f"({cite('Holm 1979')})."
            ]
        return sentences
