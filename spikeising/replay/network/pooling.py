"""From each bin width's similarities to the tables of a result."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from spikeising._arrays import Floats
from spikeising.replay import time_course
from spikeising.replay.design import LEVEL
from spikeising.replay.network.result import FINDING
from spikeising.replay.network.similarity import Pattern, Resemblance
from spikeising.replay.pairwise.covariances import Blocks
from spikeising.replay.verdict import verdict_of
from spikeising.stats.contrast import Contrast, normal_score
from spikeising.stats.corrections import holm

Row = tuple[str, str]

_PRE = "pre"
_DECAY = ("decay_time", "decay_low", "decay_high")


class Evidence(NamedTuple):
    """The similarities before and after a task, their difference, and the rise in co-firing."""

    before: Contrast
    after: Contrast
    effect: Contrast
    cofiring_rise: Contrast
    is_per_event: bool

    @classmethod
    def of(cls, found: Resemblance) -> "Evidence":
        contrasts = found.similarity(0), found.similarity(1), found.effect, found.cofiring_rise
        return cls(*contrasts, found.event_seconds is not None)

    @classmethod
    def mean(
        cls, parts: Sequence["Evidence"], weights: Sequence[float] | None = None
    ) -> "Evidence":
        *contrasts, is_per_event = zip(*parts, strict=True)
        before, after, effect, rise = (Contrast.mean(each, weights) for each in contrasts)
        return cls(before, after, effect, rise, any(is_per_event))

    @property
    def p_effect(self) -> float:
        """Doubled, so that it passes 0.05 just when the 95% interval leaves zero."""
        return min(2 * self.effect.p_value, 1.0)

    @property
    def p_value(self) -> float:
        """All tests must pass, so it is the largest (intersection–union)."""
        return max(self.tests.values())

    @property
    def tests(self) -> dict[str, float]:
        p_cofiring = self.cofiring_rise.p_value
        if not self.is_per_event:
            return {"p_effect": self.p_effect, "p_cofiring": p_cofiring}
        return {
            "p_effect": self.p_effect,
            # Doubled, since the events' strength that it allows for is itself an estimate.
            "p_cofiring": min(2 * p_cofiring, 1.0),
            # Among few events, a rise may be no more than a chance dip below zero in pre.
            "p_similarity": self.after.p_value,
        }

    @property
    def guards(self) -> dict[str, float]:
        """See `NetworkReactivation`."""
        further = {"similarity": self.after} if self.is_per_event else {}
        tests = {"cofiring": self.cofiring_rise, **further}
        return {name: float(normal_score(each.p_value)) for name, each in tests.items()}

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
        return row | self.tests | {"p_value": self.p_value}


class Pooled:
    """Averages over the bin widths at which each task is reliable, and then over rows.

    A width counts in proportion to its number of bins, as its precision does.
    """

    def __init__(self, rows: Mapping[Row, Mapping[float, Resemblance]]) -> None:
        self._all_rows = [*rows]
        self._rows = {row: widths for row, widths in rows.items() if widths}
        self._evidence = {row: _pooled(widths) for row, widths in self._rows.items()}
        corrected = holm(np.array([each.p_value for each in self._evidence.values()]))
        self._p_values = dict(zip(self._rows, corrected.tolist(), strict=True))

    @property
    def average(self) -> Evidence:
        """Over the rows that could be tested."""
        return Evidence.mean([*self._evidence.values()])

    @property
    def is_shrunk(self) -> bool:
        """Whether the floor, rather than the later rests' own length, scales most of the effect."""
        floored = (weight for weight, each in self._terms() if not each.rests[1].is_reliable)
        return sum(floored) > 0.5

    @property
    def is_pre_faint(self) -> bool:
        """Whether the floor shrinks most of the earlier similarity."""
        return sum(weight for weight, each in self._terms() if not each.rests[0].is_reliable) > 0.5

    def table(self) -> pd.DataFrame:
        """See `NetworkReactivation`."""
        tested = {
            row: each.columns() | {"p_value": self._p_values[row]}
            for row, each in self._evidence.items()
        }
        blank = dict.fromkeys(("effect", "low", "high", "p_value"), np.nan)
        table = pd.DataFrame(
            {"task": task, "post": post} | tested.get((task, post), {} if tested else blank)
            for task, post in self._all_rows
        )
        return table.assign(verdict=table["p_value"].apply(verdict_of, finding=FINDING))

    def by_width(self) -> pd.DataFrame:
        """See `NetworkReactivation`."""
        return pd.DataFrame(
            {"task": task, "post": post, "bin_width": width} | _pooled({width: each}).columns()
            for (task, post), widths in self._rows.items()
            for width, each in widths.items()
        )

    def differences(self) -> pd.DataFrame:
        """See `NetworkReactivation`. Similarity depends on the width, so only shared ones count."""
        rows = []
        for (a, first), (b, second) in combinations(self._rows.items(), 2):
            if shared := [width for width in first if width in second]:
                effects = [_pooled({w: each[w] for w in shared}).effect for each in (first, second)]
                difference = effects[1] - effects[0]
                p_value = difference.two_sided_p_value
                rows.append((*a, *b, difference.value, *difference.interval, p_value))
        names = ["task_a", "post_a", "task_b", "post_b", "difference", "low", "high", "p_value"]
        table = pd.DataFrame(rows, columns=names)
        return table.assign(p_value=holm(table["p_value"].to_numpy(float)))

    def through_time(self, blocks: Mapping[str, Blocks]) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The ``time_course`` and the ``trend``. Pre is on the scale of a task's first row."""
        courses, trends = {}, {}
        for row, widths in self._rows.items():
            task, rests = row[0], (_PRE, row[1])
            for k, rest in enumerate(rests):
                if (task, rest) in courses:
                    continue
                values, times = _course(widths, k, k, rest, blocks), blocks[rest].middles
                trend, decay = time_course.trend(times / 60, values), (np.nan,) * 3
                if rest != _PRE and self._p_values[row] <= LEVEL and trend["high"] < 0:
                    baseline = _course(widths, 0, k, _PRE, blocks)
                    decay = time_course.decay_time(times - blocks[rest].starts[0], values, baseline)
                labels = {"task": task, "epoch": rest}
                columns = {"time": times, "reactivation": values} | time_course.smoothed(values)
                courses[task, rest] = pd.DataFrame(labels | columns)
                trends[task, rest] = labels | trend | dict(zip(_DECAY, decay, strict=True))
        return pd.concat(courses.values(), ignore_index=True), pd.DataFrame(trends.values())

    def couplings(self) -> dict[str, Floats]:
        """Each epoch's, averaged over the widths that were used."""
        found: dict[str, dict[float, Floats]] = {}
        for (task, post), widths in self._rows.items():
            for width, each in widths.items():
                patterns = {_PRE: each.rests[0], task: each.task, post: each.rests[1]}
                for epoch, pattern in patterns.items():
                    found.setdefault(epoch, {})[width] = pattern.couplings
        return {e: np.average([*each.values()], 0, _weights(each)) for e, each in found.items()}

    def contributions(self) -> Floats:
        """Each pair's part of the average effect."""
        parts = []
        for weight, each in self._terms():
            task, before, after = (p.couplings / p.length for p in (each.task, *each.rests))
            parts.append(weight * task * (after - before))
        return np.asarray(np.sum(parts, axis=0))

    def effects_without(self, dropped: "sparse.csr_array[Any]") -> Floats:
        """The average effect without each row's pairs. The other couplings are not fitted again."""

        def kept(values: Floats) -> Floats:
            return np.asarray(values.sum() - dropped @ values)

        def length(pattern: Pattern) -> Floats:
            return np.asarray(np.sqrt(np.maximum(kept(pattern.squares), pattern.least_square)))

        total = np.zeros(dropped.shape[0])
        for weight, each in self._terms():
            before, after = (
                kept(each.task.couplings * r.couplings) / length(r) for r in each.rests
            )
            total += weight * (after - before) / length(each.task)
        return total

    def _terms(self) -> Iterator[tuple[float, Resemblance]]:
        """The terms of the average effect, with their weights."""
        for widths in self._rows.values():
            for each, weight in zip(widths.values(), _weights(widths), strict=True):
                yield weight / len(self._rows), each


def _pooled(widths: Mapping[float, Resemblance]) -> Evidence:
    return Evidence.mean([*map(Evidence.of, widths.values())], _weights(widths))


def _course(
    widths: Mapping[float, Resemblance],
    rest: int,
    scale: int,
    name: str,
    blocks: Mapping[str, Blocks],
) -> Floats:
    strength = Contrast.mean([r.strength(rest, scale) for r in widths.values()], _weights(widths))
    return strength.through_time(name, blocks[name].fractions)


def _weights(widths: Collection[float]) -> list[float]:
    return [1 / width / sum(1 / each for each in widths) for width in widths]
