"""How any analysis is run: alone, beside a replay result, or as a control."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from spikeising.errors import InputError, silenced_warnings
from spikeising.replay import text
from spikeising.replay.checks import check_data
from spikeising.replay.design import ReplayDesign
from spikeising.replay.finding import Finding
from spikeising.replay.notes import Caution, Note, UntestableError
from spikeising.replay.parameters import Parameters
from spikeising.replay.prepare import Prepared, design_for
from spikeising.replay.regions import region_of
from spikeising.spikes.recording import Recording

Found = TypeVar("Found", bound=Finding)
Own = TypeVar("Own", bound=Parameters)


def parameters_for(design: ReplayDesign, defaults: Own) -> Own:
    """Return an analysis's parameters, with the one of them that a user can set."""
    return (
        defaults if design.min_spikes is None else replace(defaults, min_spikes=design.min_spikes)
    )


def with_checks(finding: Found, data: Prepared, cautions: Sequence[Caution]) -> Found:
    """Return the finding with a note on its masked pairs, and with the cautions about its data."""
    if not finding.reason:
        mask = data.mask(finding.unit_ids or data.recording.unit_ids)
        finding = replace(finding, notes=(*finding.notes, Note(str(mask), "mask")))
    return finding.with_cautions(cautions)


@dataclass(frozen=True)
class Analysis(Generic[Found]):
    """A test of whether some pattern of the task is stronger after the task than before.

    Attributes
    ----------
    result : subclass of Finding
    test : callable
        ``test(data, parameters)`` returns the finding from `Prepared` data, or raises
        `UntestableError`.
    parameters : Parameters
        The default values.
    quick_test : callable, optional
        A version of `test` that gives the verdict alone, which is all that a control needs.
    finds_planted : bool
        Whether the analysis should find stretches of the task that the controls plant in a rest.
    """

    result: type[Found]
    test: Callable[..., Found]
    parameters: Parameters = Parameters()
    quick_test: Callable[..., Found] | None = None
    finds_planted: bool = True

    def __call__(self, recording: Recording, *epochs: Any, **settings: Any) -> Found:
        """Analyse a recording, with the arguments of `design_for`."""
        return self.alone(Prepared(recording, design_for(recording, *epochs, **settings)))

    def alone(self, data: Prepared, **options: Any) -> Found:
        """Return the finding with all the cautions about its data. `options` go to the `test`."""
        finding = self.run(data, **options)
        checks = () if finding.reason else check_data(data)
        return with_checks(finding, data, [*data.cautions, *checks])

    def run(
        self,
        data: Prepared,
        parameters: Parameters | None = None,
        is_quick: bool = False,
        **options: Any,
    ) -> Found:
        """Return the finding, with a record of how it was made. The data are not checked."""
        parameters = parameters or parameters_for(data.design, self.parameters)
        test = self.quick_test if is_quick and self.quick_test else self.test
        try:
            finding = test(data, parameters, **options)
        except UntestableError as error:
            finding = self.result(reason=error.reason)
        return replace(
            self._of_recording(finding, data.recording, parameters),
            notes=(*text.renamed(data.design.epochs), *finding.notes),
            epochs={epoch.name: epoch.time for epoch in data.epochs},
            sleep_state=data.design.sleep_state,
            event_kind=data.design.event_kind or finding.event_kind,
        )

    def repeat(
        self,
        recording: Recording,
        design: ReplayDesign,
        parameters: Parameters | None = None,
        is_quick: bool = False,
        **known: Any,
    ) -> Found:
        """Return the finding for a design whose warnings have been given already.

        Data that would be refused are untestable here. `known` goes to `Prepared`.
        """
        parameters = parameters or parameters_for(design, self.parameters)
        try:
            with silenced_warnings():
                return self.run(
                    Prepared(recording, design, parameters, **known), parameters, is_quick
                )
        except InputError as error:
            finding = self.result(reason=text.refused(), notes=(Note(str(error), "refused"),))
            return self._of_recording(finding, recording, parameters)

    @staticmethod
    def _of_recording(finding: Found, recording: Recording, parameters: Parameters) -> Found:
        return replace(
            finding,
            parameters=parameters,
            source=recording.source,
            name=recording.name,
            region=finding.region or region_of(recording),
        )
