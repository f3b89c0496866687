"""Everything that the report of a replay analysis shows, computed before any of it is drawn."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from spikeising._compute import map_threads
from spikeising.errors import InputError
from spikeising.inference.ising.closed_forms.base import ClosedForm
from spikeising.inference.method import require_in_range
from spikeising.replay.controls.analysis import replay_controls
from spikeising.replay.controls.result import Controls
from spikeising.replay.detect import findings_beside
from spikeising.replay.finding import Finding
from spikeising.replay.measures.activity import Activation, activation
from spikeising.replay.measures.classical import ClassicalMeasures, classical_measures
from spikeising.replay.result import ReplayResult
from spikeising.report.replay_methods import require_companions
from spikeising.report.sections.assemblies import MOST_DRAWN
from spikeising.spikes.recording import Recording

_DEFAULT_REPEATS = 5
# Each one in the states costs a fixed amount, and as much again for every 300 units. Beyond this,
# 95 runs would take more than about two minutes.
_MOST_WORK_FOR_CONTROLS, _UNITS_THAT_DOUBLE_WORK = 2e7, 300


class Contents(NamedTuple):
    """A replay result, and the further results that its report and its folder hold.

    Attributes
    ----------
    recording : Recording
    result : ReplayResult
    findings : mapping of str to Finding
        One for each of the `ANALYSES`.
    controls : Controls or None
    measures : ClassicalMeasures or str
        Text says why they could not be computed.
    activations : list of Activation
        Those of the first few assemblies.
    """

    recording: Recording
    result: ReplayResult
    findings: Mapping[str, Finding]
    controls: Controls | None
    measures: ClassicalMeasures | str
    activations: Sequence[Activation]


def gather(
    recording: Recording, result: ReplayResult, controls: Controls | int | None, **findings: Finding
) -> Contents:
    """Compute what has not been given. `controls` is as for `write_report`."""
    analysed = result.analysed_part(recording)
    require_companions(result, controls if isinstance(controls, Controls) else None, findings)
    if not isinstance(controls, Controls):
        controls = _controls(recording, result, controls)
    measures: ClassicalMeasures | str
    try:
        measures = classical_measures(recording, result, rng=result.seed)
    except InputError as error:
        measures = str(error)
    activations = map_threads(
        partial(activation, analysed, epochs=result.epochs), result.assemblies[:MOST_DRAWN]
    )
    return Contents(
        recording,
        result,
        findings_beside(recording, result, **findings),
        controls,
        measures,
        activations,
    )


def _controls(recording: Recording, result: ReplayResult, n_repeats: int | None) -> Controls | None:
    if n_repeats is None:
        n_ones = sum(each.matrix.nnz for each in result.states.values())
        work = n_ones * (1 + len(result.unit_ids) / _UNITS_THAT_DOUBLE_WORK)
        is_quick = work <= _MOST_WORK_FOR_CONTROLS and isinstance(result.design.method, ClosedForm)
        n_repeats = _DEFAULT_REPEATS if is_quick and result.is_repeatable else 0
    require_in_range("controls", n_repeats, 0)
    is_untested = result.reason and not result.has_usable_units
    if not n_repeats or is_untested:
        return None
    return replay_controls(recording, result, n_repeats=int(n_repeats), rng=result.seed)
