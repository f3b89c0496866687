"""The tables that describe the similarities of all rows and bin widths."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from spikeising._arrays import Floats
from spikeising.replay import time_course
from spikeising.replay.design import BASELINE, LATER, TASK
from spikeising.replay.finding import evidence_columns
from spikeising.replay.network.evidence import (
    ByWidth,
    averaged,
    effect_of,
    task_pattern,
    width_weights,
)
from spikeising.replay.network.per_second import relative_to_task
from spikeising.replay.network.selection import Selection
from spikeising.replay.network.similarity import Pattern, Similarity
from spikeising.replay.network.text import WORDS
from spikeising.replay.prepare import Epoch
from spikeising.stats.contrast import Contrast
from spikeising.stats.corrections import holm
from spikeising.stats.drift import allowing_for_slow_drift

_DECAY = ("decay_time", "decay_low", "decay_high")


class Pooled:
    """The similarities of each tested pair of a task and a later rest, at each bin width."""

    def __init__(self, selection: Selection, rows: Mapping[tuple[Epoch, Epoch], ByWidth]) -> None:
        self._selection, self._baseline = selection, selection.compared.baseline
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
            sum(
                weight
                for weight, each in self._terms()
                if each.before and not each.before.pattern.is_reliable
            )
            > 0.5
        )

    def by_width(self) -> pd.DataFrame:
        """Return `NetworkReactivation.by_width`."""
        return pd.DataFrame(
            {TASK: task.name, LATER: rest.name, "bin_width": width}
            | evidence_columns(averaged({width: similarity}, rest, self._selection), WORDS)
            for (task, rest), by_width in self._rows.items()
            for width, similarity in by_width.items()
        )

    def differences(self) -> pd.DataFrame:
        """Return `NetworkReactivation.differences`, from the widths that both rows have."""
        rows = []
        for (a, first), (b, second) in combinations(self._rows.items(), 2):
            if shared := [width for width in first if width in second]:
                effects = [effect_of({w: each[w] for w in shared}) for each in (first, second)]
                # The later rests enter with opposite signs, so a decay is not told from drift.
                rests = [rest.name for rest in self._selection.compared.rests]
                n_cosines = self._selection.parameters.drift_cosines
                difference = allowing_for_slow_drift(effects[1] - effects[0], n_cosines, rests)
                names = [epoch.name for epoch in (*a, *b)]
                rows.append(
                    (*names, difference.value, *difference.interval, difference.two_sided_p_value)
                )
        columns = ["task_a", "post_a", "task_b", "post_b", "difference", "low", "high", "p_value"]
        table = pd.DataFrame(rows, columns=columns)
        return table.assign(p_value=holm(table["p_value"].to_numpy(float)))

    def per_second(self) -> pd.DataFrame:
        """Return `NetworkReactivation.per_second`."""
        rows, n_cosines = [], self._selection.parameters.drift_cosines
        for (task, rest), by_width in self._rows.items():
            pattern = task_pattern(by_width, self._selection)
            rests = [each for each in (self._baseline, rest) if each]
            *earlier, after = relative_to_task(self._selection, pattern, task, rests)
            before = earlier[0] if earlier else Contrast(0.0, {})
            rise = allowing_for_slow_drift(after - before, n_cosines, [BASELINE], [rest.name])
            rows.append(
                (task.name, rest.name, before.value, after.value, rise.value, *rise.interval)
            )
        return pd.DataFrame(rows, columns=[TASK, LATER, "before", "after", "rise", "low", "high"])

    def through_time(
        self, detected: Collection[tuple[str, str]]
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the ``time_course`` and the ``trend``.

        A decay time is fitted only to the `detected` pairs whose trend falls. The baseline is on
        the scale of a task's first row.
        """
        courses, trends = {}, {}
        fits, n_cosines = self._selection.fits, self._selection.parameters.drift_cosines
        for (task, later), by_width in self._rows.items():
            found = list(by_width.values())
            strengths = {later: [each.strength(each.after, each.after) for each in found]}
            baseline: Floats = np.zeros(0)
            if self._baseline:
                pairs = [(each, each.before) for each in found if each.before]
                own = [each.strength(before, before) for each, before in pairs]
                strengths = {self._baseline: own} | strengths
                on_later_scale = [each.strength(before, each.after) for each, before in pairs]
                baseline = self._by_block(on_later_scale, by_width, self._baseline)
            for rest, by_rest in strengths.items():
                if (task, rest) in courses:
                    continue
                values, blocks = self._by_block(by_rest, by_width, rest), fits.blocks(rest)
                times, decay = blocks.middles, (np.nan,) * 3
                trend = time_course.trend(times / 60, values, n_cosines, may_fade=rest is later)
                if rest is later and (task.name, later.name) in detected and trend["high"] < 0:
                    decay = time_course.decay_time(times - blocks.starts[0], values, baseline)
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
                patterns = {task: each.task, later: each.after.pattern}
                if self._baseline and each.before:
                    patterns = {self._baseline: each.before.pattern} | patterns
                for epoch, pattern in patterns.items():
                    found.setdefault(epoch, {})[width] = pattern.couplings
        return {
            epoch.name: np.average([*by_width.values()], 0, width_weights(by_width))
            for epoch, by_width in found.items()
        }

    def contributions(self) -> Floats:
        """Return each pair's part of the average effect, Ĵ_task (Ĵ_after − Ĵ_before).

        Here Ĵ is a pair's coupling divided by the norm of all the epoch's couplings.
        """
        parts = []
        for weight, each in self._terms():
            task, after = (each.task.couplings / each.task.norm), each.after.pattern
            rise = after.couplings / after.norm
            if each.before:
                rise = rise - each.before.pattern.couplings / each.before.pattern.norm
            parts.append(weight * task * rise)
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
                sum_of_kept(each.task.couplings * rest.pattern.couplings) / norm(rest.pattern)
                if rest
                else 0.0
                for rest in (each.before, each.after)
            )
            total += weight * (after - before) / norm(each.task)
        return total

    def _terms(self) -> Iterator[tuple[float, Similarity]]:
        """Yield the terms of the average effect, with their weights."""
        for by_width in self._rows.values():
            for each, weight in zip(by_width.values(), width_weights(by_width), strict=True):
                yield weight / len(self._rows), each

    def _by_block(self, strengths: Sequence[Contrast], widths: ByWidth, rest: Epoch) -> Floats:
        """Return what each block of a rest would give alone, averaged over the widths."""
        fractions = self._selection.fits.blocks(rest).fractions
        return Contrast.mean(strengths, width_weights(widths)).through_time(rest.name, fractions)
