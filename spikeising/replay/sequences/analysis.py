"""The test of whether cells fire in the task's order more after it than before."""

from collections import defaultdict
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from spikeising._arrays import Seed, resolve_seed
from spikeising._compute import progress_bar, serial_blas
from spikeising.replay.analysis import Analysis
from spikeising.replay.notes import Note, UntestableError
from spikeising.replay.prepare import Epoch, Prepared, sparse_units
from spikeising.replay.sequences import text
from spikeising.replay.sequences.events import ScoredRest, fractions
from spikeising.replay.sequences.parameters import SequenceParameters
from spikeising.replay.sequences.result import EVENT_COLUMNS, Sequences
from spikeising.replay.sequences.template import Template
from spikeising.replay.text import coarse_clock, few_units, not_tested
from spikeising.spikes.binned.binning import fixed_bins
from spikeising.spikes.recording import Recording
from spikeising.spikes.sorting.masking import DEFAULT_MASK_DISTANCE, is_too_coarse
from spikeising.stats.contrast import change
from spikeising.stats.evidence import Evidence, Guard


def detect_sequences(
    recording: Recording,
    pre: Any = "pre",
    task: Any = "task",
    post: Any = "post",
    *,
    events: Any = "bursts",
    sleep_state: str = "auto",
    min_spikes: int | None = None,
    mask_electrodes: bool = True,
    mask_distance: float = DEFAULT_MASK_DISTANCE,
    rng: Seed = None,
) -> Sequences:
    """Test whether ripples replay a task in order, either way, more after it than before.

    The order is learnt from the task's spikes, so no position is needed. It may come 5 to 120 times
    as fast in an event.

    Parameters
    ----------
    recording : Recording
    pre, task, post
        As in `network_reactivation`. Give the runs alone as the task, and each route as a task of
        its own if you can.
    events : str or Intervals
        Ripples; by default the population bursts of `find_bursts`.
    min_spikes : int, optional
        The spikes that a unit needs in the tasks, and in the rests together. By default, any unit
        may have a place in the order.
    sleep_state, mask_electrodes, mask_distance
        As in `network_reactivation`.
    rng : int or numpy.random.Generator, optional
        For the p-values of single events. The verdict involves no chance.

    Examples
    --------
    >>> import spikeising as si
    >>> cells = si.PlaceCells({"post": 0.3}, one_way=True)
    >>> detect_sequences(si.simulate(50, place_cells=cells, rng=0).recording, rng=0).verdict
    'replay in order'
    """
    return SEQUENCES(
        recording,
        pre,
        task,
        post,
        sleep_state=sleep_state,
        events=events,
        min_spikes=min_spikes,
        mask_electrodes=mask_electrodes,
        mask_distance=mask_distance,
        seed=resolve_seed(rng),
    )


def find_sequences(
    data: Prepared, parameters: SequenceParameters, tests_events: bool = True
) -> Sequences:
    """Return the verdict on order, and unless `tests_events` is off, the test of each event."""
    if is_too_coarse(data.time_step):
        raise UntestableError(coarse_clock(data.time_step))
    if data.events is None:
        data = data.with_design(replace(data.design, event_kind="burst"))
    search, notes = _Search(data, parameters), list[Note]()
    try:
        compared = data.comparisons()
        pairs, notes = compared.pairs, compared.notes
    except UntestableError as error:  # single events may still be tested
        pairs, search.reasons = [], [error.reason]

    evidence = dict.fromkeys(product(data.design.tasks, data.design.later))
    with serial_blas(), progress_bar("Sequences", len(data.tasks), "task") as bar:
        for task in data.tasks:
            if scored := search.scored(task):
                for rest in [rest for own, rest in pairs if own is task]:
                    evidence[task.name, rest.name] = search.evidence(task, rest, scored)
                if tests_events:
                    for rest, events in scored.items():
                        search.test_events(task, rest, events)
            bar.update()

    described: dict[str, Any] = {
        k: pd.concat(v, ignore_index=True) for k, v in search.tables.items()
    }
    described |= {
        "undirected": tuple(search.undirected),
        "event_kind": data.design.event_kind,
        "seed": data.design.seed,
    }
    if not any(evidence.values()):
        return Sequences(reason=search.reasons[0], **described)
    left_out = map(not_tested, dict.fromkeys(search.reasons))
    return Sequences.of(evidence, notes=(*notes, *left_out), **described)


# Scoring every event in each of forty controls would take longer than all the other controls.
SEQUENCES = Analysis(
    Sequences,
    find_sequences,
    SequenceParameters(),
    partial(find_sequences, tests_events=False),
    has_controls=False,
)


class _Search:
    """Gathers, task by task, the `tables` of a result and the `reasons` why a pair has no test."""

    def __init__(self, data: Prepared, parameters: SequenceParameters) -> None:
        self._data, self._parameters = data, parameters
        tasks, rests = ([epoch.states for epoch in role] for role in (data.tasks, data.rests))
        sparse = sparse_units(tasks, rests, parameters.min_spikes)
        unit_ids = data.recording.unit_ids
        if len(sparse) == len(unit_ids):
            raise UntestableError(
                few_units(0, len(unit_ids), parameters.min_ordered, parameters.min_spikes)
            )
        self._recording = data.recording
        if sparse:
            self._recording = data.recording.select([u for u in unit_ids if u not in sparse])
        self._usable = data.mask(self._recording.unit_ids).usable
        self._rng = np.random.default_rng(data.design.seed)
        self.reasons: list[Note] = []
        self.undirected: list[str] = []
        self.tables: dict[str, list[pd.DataFrame]] = defaultdict(list)

    def scored(self, task: Epoch) -> dict[Epoch, ScoredRest]:
        """Return each rest's events, scored against a task's order; none if it has no order."""
        if task.reason:
            return {}
        states = fixed_bins(self._recording, task.time, self._parameters.task_bin_width)
        template = Template.of(states, self._usable)
        if len(cells := template.cells) < self._parameters.min_ordered:
            self.reasons.append(
                text.few_ordered(task.name, len(cells), self._parameters.min_ordered)
            )
            return {}
        ordered = self._recording.select([self._recording.unit_ids[k] for k in cells])
        order = pd.DataFrame(
            {"task": task.name, "unit": ordered.unit_ids, "time": template.times()}
        )
        self.tables["order"].append(order.sort_values("time"))
        if not template.is_directed:
            self.undirected.append(task.name)
        among = template.among(cells), ~self._usable[np.ix_(cells, cells)]
        return {
            rest: ScoredRest(ordered, rest.events, *among)
            for rest in self._data.rests
            if rest.events and not rest.reason
        }

    def evidence(
        self, task: Epoch, later: Epoch, scored: dict[Epoch, ScoredRest]
    ) -> Evidence | None:
        """Return the rise of the excess order from the baseline to a later rest, with its guards.

        Longer and fuller events show the same order more clearly, about as the square of their
        size. So the later excess order must also exceed the baseline's, multiplied by

            max(d², s², 1) · max(strength, n², 1).

        Here d, s and n are the ratios of the events' duration, spread of times and number of cells.
        """
        baseline, parameters = self._data.rests[0], self._parameters
        sizes = len(scored[baseline].tested), len(scored[later].tested)
        for rest, n_tested in zip((baseline, later), sizes, strict=True):
            if n_tested < parameters.min_events:
                needs = parameters.min_cells, parameters.min_events
                self.reasons.append(text.few_tested(task.name, rest.name, n_tested, *needs))
                return None
        before, after = (scored[rest].excess_order(rest.name) for rest in (baseline, later))
        duration, spread, n_cells = (scored[later].size / scored[baseline].size.clip(1e-300)) ** 2
        factor = max(duration, spread, 1) * max(scored[later].events.strength, n_cells, 1)
        guards = {
            "beyond_size": Guard(change(before * float(factor), after, sizes), is_two_sided=True),
            "order": Guard(after, is_two_sided=True),
        }
        return Evidence(before, after, change(before, after, sizes), guards)

    def test_events(self, task: Epoch, rest: Epoch, scored: ScoredRest) -> None:
        """Test each event alone, as it is and with its cells relabelled."""
        own, relabelled = scored.tests(self._rng), scored.tests(self._rng, relabels=True)
        labels = {"task": task.name, "epoch": rest.name}
        counts = {"n_events": scored.events.states.n_bins, "n_tested": len(own)}
        chance = {"relabelled": sum(fractions(relabelled).values())}
        self.tables["rests"].append(pd.DataFrame([labels | counts | fractions(own) | chance]))
        if len(own):
            self.tables["events"].append(own.assign(**labels)[EVENT_COLUMNS])
