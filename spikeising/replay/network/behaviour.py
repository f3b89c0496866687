"""The network test of a task's running and still parts."""

from collections.abc import Hashable, Iterator, Mapping

import pandas as pd

from spikeising.replay.behaviour import behaviour_in, testable_blocks
from spikeising.replay.design import LATER, TASK
from spikeising.replay.finding import evidence_table
from spikeising.replay.network import text
from spikeising.replay.network.evidence import ByWidth, over_widths
from spikeising.replay.network.selection import Selection
from spikeising.replay.notes import Caution
from spikeising.replay.pairwise.covariances import Blocks
from spikeising.replay.prepare import Epoch

# A task, and one of the behaviours in it.
Part = tuple[Epoch, str]

# A part that is this much of its task has the task's own result.
_WHOLE = 0.99
_WELL_TRACKED = 0.8


class TaskParts:
    """Each behaviour of each task, if the recording has tracking.

    Attributes
    ----------
    blocks : mapping of (task's name, behaviour) to Blocks
        The parts to test as further tasks.
    """

    def __init__(self, selection: Selection) -> None:
        self._selection, recording = selection, selection.recording
        self._min_seconds = selection.parameters.min_task_seconds
        self._times = {
            (task, behaviour): during
            for task in selection.compared.tasks
            for behaviour, during in behaviour_in(recording, task.time).items()
        }
        self.blocks: dict[Hashable, Blocks] = {}
        for (task, behaviour), during in self._times.items():
            if self._fraction((task, behaviour)) < _WHOLE:
                blocks = testable_blocks(recording, during, selection.widths[0], self._min_seconds)
                if blocks:
                    self.blocks[task.name, behaviour] = blocks

    def table(self, found: Mapping[tuple[Hashable, str], ByWidth]) -> pd.DataFrame:
        """Return `NetworkReactivation.by_behaviour`."""
        rows, evidence = [], {}
        for task, rest in self._selection.compared.pairs:
            for part, during in self._times.items():
                if part[0] is not task:
                    continue
                behaviour, fraction = part[1], self._fraction(part)
                key = task.name if fraction >= _WHOLE else (task.name, behaviour)
                own = over_widths(found.get((key, rest.name), {}), rest, self._selection)
                evidence[f"{behaviour} in {task.name}", rest.name] = own
                reason = "" if own else self._reason(part)
                rows.append((task.name, behaviour, rest.name, during.duration, fraction, reason))
        if not rows:
            return pd.DataFrame()
        table = pd.DataFrame(
            rows, columns=[TASK, "behaviour", LATER, "seconds", "fraction", "reason"]
        )
        words = text.WORDS.given(self._selection.compared.baseline is not None)
        tests = evidence_table(evidence, words).drop(columns=[TASK, LATER])
        return pd.concat([table.drop(columns="reason"), tests, table["reason"]], axis="columns")

    def cautions(self) -> Iterator[Caution]:
        """Yield a caution for each task that the tracking hardly covers."""
        if tracking := self._selection.recording.tracking:
            for task in self._selection.compared.tasks:
                fraction = (tracking.tracked & task.time).duration / task.time.duration
                if fraction < _WELL_TRACKED:
                    yield Caution.of(text.partly_tracked(task.name, fraction))

    def _fraction(self, part: Part) -> float:
        return self._times[part].duration / part[0].time.duration

    def _reason(self, part: Part) -> str:
        task, behaviour = part
        if self._times[part].duration < self._min_seconds:
            return text.brief_behaviour(self._min_seconds)
        if (task.name, behaviour) in self.blocks or self._fraction(part) >= _WHOLE:
            return text.BEHAVIOUR_WITHOUT_PATTERN
        return text.FRAGMENTED_BEHAVIOUR
