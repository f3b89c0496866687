"""The network test of a task's running and still parts."""

from collections.abc import Mapping

import pandas as pd

from spikeising.replay.behaviour import behaviour_in, testable_blocks
from spikeising.replay.design import MIN_SECONDS
from spikeising.replay.network.pooling import Pooled, Row
from spikeising.replay.network.similarity import Resemblance
from spikeising.replay.pairwise.covariances import Blocks
from spikeising.spikes.recording import Recording


class TaskParts:
    """Each behaviour of each task, if the recording has tracking.

    Attributes
    ----------
    blocks : mapping of str to Blocks
        Those that can be tested, as further tasks.
    """

    def __init__(self, recording: Recording, tasks: Mapping[str, Blocks], bin_width: float) -> None:
        self._times = {
            task: behaviour_in(recording, each.intervals) for task, each in tasks.items()
        }
        self.blocks = {
            _key(task, behaviour): blocks
            for task, parts in self._times.items()
            for behaviour, during in parts.items()
            if (blocks := testable_blocks(recording, during, bin_width))
        }

    def table(
        self, rows: list[Row], found: Mapping[Row, Mapping[float, Resemblance]]
    ) -> pd.DataFrame:
        """See `NetworkReactivation.by_behaviour`."""
        labels, widths = [], {}
        for task, post in rows:
            for behaviour, during in self._times.get(task, {}).items():
                row = _key(task, behaviour), post
                widths[row], reason = found.get(row, {}), "it has no reliable pattern"
                if during.duration < MIN_SECONDS:
                    reason = f"it needs {MIN_SECONDS:g} s"
                elif row[0] not in self.blocks:
                    reason = "it is silent, or in bouts too brief for the bins"
                labels.append(
                    (task, behaviour, post, during.duration, "" if widths[row] else reason)
                )
        if not labels:
            return pd.DataFrame()
        table = pd.DataFrame(labels, columns=["task", "behaviour", "post", "seconds", "reason"])
        tests = Pooled(widths).table().drop(columns=["task", "post"])
        return pd.concat([table.iloc[:, :-1], tests, table["reason"]], axis="columns")


def _key(task: str, behaviour: str) -> str:
    """What no epoch is likely to be called."""
    return f"{task}\0{behaviour}"
