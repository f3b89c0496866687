"""The network test of a task's running and still parts."""

from collections.abc import Hashable, Iterator, Mapping

import pandas as pd

from spikeising.replay.behaviour import behaviour_in, testable_blocks
from spikeising.replay.design import MIN_SECONDS
from spikeising.replay.network.pooling import Pooled
from spikeising.replay.network.selection import Selection
from spikeising.replay.network.similarity import Resemblance
from spikeising.replay.pairwise.covariances import Blocks

# A part that is this much of its task has the task's own result.
_WHOLE = 0.99
_WELL_TRACKED = 0.8


class TaskParts:
    """Each behaviour of each task, if the recording has tracking.

    Attributes
    ----------
    blocks : mapping of (task, behaviour) to Blocks
        The parts to test as further tasks.
    """

    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        self._tasks = {} if selection.reason else {k: selection.blocks[k] for k in selection.tasks}
        self._times = {
            (task, behaviour): during
            for task, blocks in self._tasks.items()
            for behaviour, during in behaviour_in(selection.recording, blocks.intervals).items()
        }
        self.blocks: dict[Hashable, Blocks] = {
            part: blocks
            for part, during in self._times.items()
            if self._fraction(part) < _WHOLE
            and (blocks := testable_blocks(selection.recording, during, selection.widths[0]))
        }

    def table(
        self, found: Mapping[tuple[Hashable, str], Mapping[float, Resemblance]]
    ) -> pd.DataFrame:
        """See `NetworkReactivation.by_behaviour`."""
        rows, widths = [], {}
        for task, post in self._selection.rows:
            for part in (each for each in self._times if each[0] == task):
                seconds, fraction = self._times[part].duration, self._fraction(part)
                own = widths[str(part), post] = found.get(
                    (task if fraction >= _WHOLE else part, post), {}
                )
                rows.append((*part, post, seconds, fraction, "" if own else self._reason(part)))
        if not rows:
            return pd.DataFrame()
        columns = ["task", "behaviour", "post", "seconds", "fraction", "reason"]
        table, tests = pd.DataFrame(rows, columns=columns), Pooled(widths).table().iloc[:, 2:]
        return pd.concat([table.iloc[:, :-1], tests, table["reason"]], axis="columns")

    def cautions(self) -> Iterator[str]:
        """Of tasks that the tracking hardly covers."""
        for task, blocks in self._tasks.items():
            if tracking := self._selection.recording.tracking:
                fraction = (
                    tracking.tracked & blocks.intervals
                ).duration / blocks.intervals.duration
                if fraction < _WELL_TRACKED:
                    yield (
                        f"The animal is tracked for only {fraction:.0%} of {task}. Check the "
                        "tracking, and that it shares the spikes' clock."
                    )

    def _fraction(self, part: tuple[str, str]) -> float:
        return self._times[part].duration / self._tasks[part[0]].intervals.duration

    def _reason(self, part: tuple[str, str]) -> str:
        if self._times[part].duration < MIN_SECONDS:
            return f"it needs {MIN_SECONDS:g} s"
        if part in self.blocks or self._fraction(part) >= _WHOLE:
            return "it has no reliable pattern"
        return "it is silent, or in bouts too brief for the bins"
