"""Averages of the similarities over bin widths, and the tables that describe them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from spikeising._arrays import Floats
from spikeising.replay import time_course
from spikeising.replay.design import LATER, TASK
from spikeising.replay.finding import evidence_columns
from spikeising.replay.network.similarity import Pattern, Similarity
from spikeising.replay.network.text import WORDS
from spikeising.replay.prepare import Epoch
from spikeising.stats.contrast import Contrast
from spikeising.stats.corrections import holm
from spikeising.stats.evidence import Evidence

ByWidth = Mapping[float, Similarity]

_DECAY = ("decay_time", "decay_low", "decay_high")


def over_widths(similarities: ByWidth) -> Evidence | None:
    """Return the evidence averaged over the bin widths; None if no width showed a pattern."""
    return _averaged(similarities) if similarities else None


class Pooled:
    """The similarities of each tested pair of a task and a later rest, at each bin width."""

    def __init__(self, baseline: Epoch, rows: Mapping[tuple[Epoch, Epoch], ByWidth]) -> None:
        self._baseline = baseline
        self._rows = {pair: by_width for pair, by_width in rows.items() if by_width}

    @property
    def is_later_floored(self) -> bool:
        """Whether the floor, rather than the later rests' own norm, scales most of the effect."""
        return (
            sum(weight for weight, each in self._terms() if not each.after.pattern.is_reliable)
            > 0.5
        )

    @property
    def is_baseline_floored(self) -> bool:
        """Whether the floor shrinks most of the baseline's similarity."""
        return (
            sum(weight for weight, each in self._terms() if not each.before.pattern.is_reliable)
            > 0.5
        )

    def by_width(self) -> pd.DataFrame:
        """Return `NetworkReactivation.by_width`."""
        return pd.DataFrame(
            {TASK: task.name, LATER: rest.name, "bin_width": width}
            | evidence_columns(_averaged({width: similarity}), WORDS)
            for (task, rest), by_width in self._rows.items()
            for width, similarity in by_width.items()
        )

    def differences(self) -> pd.DataFrame:
        """Return `NetworkReactivation.differences`, from the widths that both rows have."""
        rows = []
        for (a, first), (b, second) in combinations(self._rows.items(), 2):
            if shared := [width for width in first if width in second]:
                effects = [
                    _averaged({w: each[w] for w in shared}).effect for each in (first, second)
                ]
                difference = effects[1] - effects[0]
                names = [epoch.name for epoch in (*a, *b)]
                rows.append(
                    (*names, difference.value, *difference.interval, difference.two_sided_p_value)
                )
        columns = ["task_a", "post_a", "task_b", "post_b", "difference", "low", "high", "p_value"]
        table = pd.DataFrame(rows, columns=columns)
        return table.assign(p_value=holm(table["p_value"].to_numpy(float)))

    def through_time(
        self, detected: Collection[tuple[str, str]]
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the ``time_course`` and the ``trend``.

        A decay time is fitted only to the `detected` pairs whose trend falls. The baseline is on
        the scale of a task's first row.
        """
        courses, trends = {}, {}
        for (task, later), by_width in self._rows.items():
            found = list(by_width.values())
            strengths = {
                self._baseline: [each.strength(each.before, each.before) for each in found],
                later: [each.strength(each.after, each.after) for each in found],
            }
            for rest, by_rest in strengths.items():
                if (task, rest) in courses:
                    continue
                values, times = _by_block(by_rest, by_width, rest), rest.blocks.middles
                trend, decay = time_course.trend(times / 60, values), (np.nan,) * 3
                if rest is later and (task.name, later.name) in detected and trend["high"] < 0:
                    on_its_scale = [each.strength(each.before, each.after) for each in found]
                    baseline = _by_block(on_its_scale, by_width, self._baseline)
                    decay = time_course.decay_time(times - rest.blocks.starts[0], values, baseline)
                labels = {TASK: task.name, "epoch": rest.name}
                columns = {"time": times, "reactivation": values} | time_course.smoothed(values)
                courses[task, rest] = pd.DataFrame(labels | columns)
                trends[task, rest] = labels | trend | dict(zip(_DECAY, decay, strict=True))
        return pd.concat(courses.values(), ignore_index=True), pd.DataFrame(trends.values())

    def couplings(self) -> dict[str, Floats]:
        """Return each epoch's couplings by its name, averaged over the widths that were used."""
        found: dict[Epoch, dict[float, Floats]] = {}
        for (task, later), by_width in self._rows.items():
            for width, each in by_width.items():
                patterns = {
                    self._baseline: each.before.pattern,
                    task: each.task,
                    later: each.after.pattern,
                }
                for epoch, pattern in patterns.items():
                    found.setdefault(epoch, {})[width] = pattern.couplings
        return {
            epoch.name: np.average([*by_width.values()], 0, _weights(by_width))
            for epoch, by_width in found.items()
        }

    def contributions(self) -> Floats:
        """Return each pair's part of the average effect, Ĵ_task (Ĵ_after − Ĵ_before).

        Here Ĵ is a pair's coupling divided by the norm of all the epoch's couplings.
        """
        parts = []
        for weight, each in self._terms():
            patterns = each.task, each.before.pattern, each.after.pattern
            task, before, after = (pattern.couplings / pattern.norm for pattern in patterns)
            parts.append(weight * task * (after - before))
        return np.asarray(np.sum(parts, axis=0))

    def effects_without(self, dropped: "sparse.csr_array[Any]") -> Floats:
        """Return the average effect without the pairs in each row of `dropped`.

        The other couplings are not estimated again.
        """

        def sum_of_kept(values: Floats) -> Floats:
            return np.asarray(values.sum() - dropped @ values)

        def norm(pattern: Pattern) -> Floats:
            square = np.maximum(sum_of_kept(pattern.squares), pattern.squared_norm_floor)
            return np.asarray(np.sqrt(square))

        total = np.zeros(dropped.shape[0])
        for weight, each in self._terms():
            before, after = (
                sum_of_kept(each.task.couplings * rest.couplings) / norm(rest)
                for rest in (each.before.pattern, each.after.pattern)
            )
            total += weight * (after - before) / norm(each.task)
        return total

    def _terms(self) -> Iterator[tuple[float, Similarity]]:
        """Yield the terms of the average effect, with their weights."""
        for by_width in self._rows.values():
            for each, weight in zip(by_width.values(), _weights(by_width), strict=True):
                yield weight / len(self._rows), each


def _averaged(similarities: ByWidth) -> Evidence:
    return Evidence.mean([each.evidence for each in similarities.values()], _weights(similarities))


def _by_block(strengths: Sequence[Contrast], widths: Collection[float], rest: Epoch) -> Floats:
    """Return what each block of a rest would give alone, averaged over the widths."""
    return Contrast.mean(strengths, _weights(widths)).through_time(rest.name, rest.blocks.fractions)


def _weights(widths: Collection[float]) -> list[float]:
    """Return each width's weight. It is in proportion to the number of bins, as precision is."""
    return [1 / width / sum(1 / each for each in widths) for width in widths]
