"""From each bin width's similarities to the tables of a result."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from spikeising._arrays import Floats
from spikeising.replay.design import LEVEL
from spikeising.replay.network import time_course
from spikeising.replay.network.covariances import Blocks
from spikeising.replay.network.result import verdict_of
from spikeising.replay.network.similarity import Resemblance
from spikeising.stats.contrast import Contrast
from spikeising.stats.corrections import holm


class Evidence(NamedTuple):
    """The similarities before and after a task, and the rise in co-firing."""

    before: Contrast
    after: Contrast
    cofiring_rise: Contrast

    @classmethod
    def mean(
        cls, parts: Sequence["Evidence"], weights: Sequence[float] | None = None
    ) -> "Evidence":
        return cls(*(Contrast.mean(each, weights) for each in zip(*parts, strict=True)))

    @property
    def effect(self) -> Contrast:
        return self.after - self.before

    @property
    def p_effect(self) -> float:
        """Doubled, so that it passes 0.05 just when the 95% interval leaves zero."""
        return min(2 * self.effect.p_value, 1.0)

    @property
    def p_value(self) -> float:
        """Both tests must pass, so it is the larger (intersection–union)."""
        return max(self.p_effect, self.cofiring_rise.p_value)

    def columns(self) -> dict[str, float]:
        row: dict[str, float] = {}
        for name, each in (("similarity_pre", self.before), ("similarity_post", self.after)):
            row |= {
                name: each.value,
                f"{name}_low": each.interval[0],
                f"{name}_high": each.interval[1],
            }
        effect, (low, high) = self.effect, self.effect.interval
        row |= {
            "effect": effect.value,
            "standard_error": effect.standard_error,
            "low": low,
            "high": high,
        }
        tests = {"p_effect": self.p_effect, "p_cofiring": self.cofiring_rise.p_value}
        return row | tests | {"p_value": self.p_value}


class Pooled:
    """Averages over the bin widths at which each task is reliable, and then over rows.

    A width counts in proportion to its number of bins, as its precision does.
    """

    def __init__(
        self, by_width: Mapping[float, Resemblance], tasks: Sequence[str], rests: Sequence[str]
    ) -> None:
        self._pre, *posts = self._rests = rests
        self._rows = [(task, post) for task in tasks for post in posts]
        reliable = {t: {w: r for w, r in by_width.items() if t in r.patterns} for t in tasks}
        self.widths = {task: widths for task, widths in reliable.items() if widths}
        self._by_width = {
            (task, post): {
                width: self._evidence(each, task, post) for width, each in widths.items()
            }
            for task, widths in self.widths.items()
            for post in posts
        }
        self._tested = {
            row: Evidence.mean([*e.values()], _weights(e)) for row, e in self._by_width.items()
        }

    def _evidence(self, found: Resemblance, task: str, post: str) -> Evidence:
        before, after = (found.similarity(task, rest) for rest in (self._pre, post))
        return Evidence(before, after, found.cofiring_rise[task, post])

    @property
    def average(self) -> Evidence:
        """Over the rows that could be tested."""
        return Evidence.mean([*self._tested.values()])

    def table(self) -> pd.DataFrame:
        """See `NetworkReactivation`."""
        columns = {row: each.columns() for row, each in self._tested.items()}
        for each, p in zip(
            columns.values(), holm(np.array([c["p_value"] for c in columns.values()])), strict=True
        ):
            each["p_value"] = p
        table = pd.DataFrame(
            [{"task": t, "post": p} | columns.get((t, p), {}) for t, p in self._rows]
        )
        return table.assign(verdict=table["p_value"].map(verdict_of))

    def by_width(self) -> pd.DataFrame:
        """See `NetworkReactivation`."""
        return pd.DataFrame(
            {"task": task, "post": post, "bin_width": width} | each.columns()
            for (task, post), widths in self._by_width.items()
            for width, each in widths.items()
        )

    def differences(self) -> pd.DataFrame:
        """See `NetworkReactivation`."""
        rows = []
        for (a, first), (b, second) in combinations(self._tested.items(), 2):
            difference = second.effect - first.effect
            p_value = 2 * min(difference.p_value, (difference * -1).p_value, 0.5)
            rows.append((*a, *b, difference.value, *difference.interval, p_value))
        names = ["task_a", "post_a", "task_b", "post_b", "difference", "low", "high", "p_value"]
        table = pd.DataFrame(rows, columns=names)
        return table.assign(p_value=holm(table["p_value"].to_numpy(float)))

    def through_time(self, blocks: Mapping[str, Blocks]) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The ``time_course`` and the ``trend``."""

        def course(task: str, rest: str, scale: str) -> Floats:
            parts = (
                r.overlap[task, rest] * (1 / r.length(task, scale))
                for r in self.widths[task].values()
            )
            return Contrast.mean([*parts], _weights(self.widths[task])).through_time(
                rest, blocks[rest].fractions
            )

        courses, trends = [], []
        for task in self.widths:
            for rest in self._rests:
                values, times = course(task, rest, rest), blocks[rest].middles
                labels = {"task": task, "epoch": rest}
                columns = {"time": times, "reactivation": values} | time_course.smoothed(values)
                courses.append(pd.DataFrame(labels | columns))
                trend, decay = time_course.trend(times / 60, values), (np.nan,) * 3
                is_reactivated = rest != self._pre and self._tested[task, rest].p_value <= LEVEL
                if is_reactivated and trend["high"] < 0:
                    baseline = course(task, self._pre, rest)
                    decay = time_course.decay_time(times - blocks[rest].starts[0], values, baseline)
                trends.append(
                    labels
                    | trend
                    | dict(zip(("decay_time", "decay_low", "decay_high"), decay, strict=True))
                )
        return pd.concat(courses, ignore_index=True), pd.DataFrame(trends)

    def couplings(self) -> dict[str, Floats]:
        """Each epoch's, averaged over the widths that were used."""
        used = {width: r for widths in self.widths.values() for width, r in widths.items()}
        couplings = {}
        for epoch in (self._pre, *self.widths, *self._rests[1:]):
            widths = self.widths.get(epoch, used)
            values = [each.patterns[epoch].couplings for each in widths.values()]
            couplings[epoch] = np.average(values, 0, _weights(widths))
        return couplings

    def contributions(self) -> Floats:
        """Each pair's part of the average effect."""
        return np.asarray(
            sum(
                weight * task.direction * (post.direction - pre.direction)
                for weight, pre, task, post in self._terms()
            )
        )

    def effects_without(self, dropped: "sparse.csr_array[Any]") -> Floats:
        """The average effect without each row's pairs. The other couplings are not fitted again."""

        def kept(values: Floats) -> Floats:
            return np.asarray(values.sum() - dropped @ values)

        def length(pattern: Any) -> Floats:
            return np.asarray(np.sqrt(np.maximum(kept(pattern.squares), pattern.least_square)))

        total = np.zeros(dropped.shape[0])
        for weight, pre, task, post in self._terms():
            before, after = (kept(task.couplings * r.couplings) / length(r) for r in (pre, post))
            total += weight * (after - before) / length(task)
        return total

    def _terms(self) -> Iterator[tuple[Any, ...]]:
        """Each term's weight in the average effect, and its patterns of pre, task and post."""
        for task, post in self._tested:
            widths = self.widths[task]
            for each, weight in zip(widths.values(), _weights(widths), strict=True):
                patterns = (each.patterns[epoch] for epoch in (self._pre, task, post))
                yield weight / len(self._tested), *patterns


def _weights(widths: Collection[float]) -> list[float]:
    return [1 / width / sum(1 / each for each in widths) for width in widths]
