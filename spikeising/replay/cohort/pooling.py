"""From the recordings of each condition to its effect, and to the differences between them."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from spikeising._arrays import Floats
from spikeising.replay.cohort.assemblies import animal_contrasts, sign_flip_p_value
from spikeising.replay.cohort.parameters import PoolingParameters
from spikeising.replay.cohort.rows import Row
from spikeising.stats.evidence import sided
from spikeising.stats.random_effects import Estimates, Mean

IN_GENERAL = "animals in general"
THESE_ANIMALS = "these animals"
THESE_RECORDINGS = "these recordings"


class Condition:
    """The recordings of one condition. Those that are untestable do not count.

    Its `rows` has one row for each recording, however many results that recording has.
    """

    def __init__(self, rows: Sequence[Row], parameters: PoolingParameters) -> None:
        self._all, self.parameters = rows, parameters
        by_recording: dict[int, list[Row]] = {}
        for row in rows:
            if not row["reason"]:
                by_recording.setdefault(row["recording"], []).append(row)
        self.rows = [*map(_averaged, by_recording.values())]
        self.animals = [*dict.fromkeys(row["animal"] for row in self.rows)]
        self._numbers = np.array([self.animals.index(row["animal"]) for row in self.rows], int)
        variances = self._column("standard_error") ** 2
        self._recordings = Estimates.of(
            self._column("effect"), variances, self._column("degrees_of_freedom")
        )

    @cached_property
    def effects(self) -> Estimates:
        """Each animal's effect, which is the mean of its recordings' effects."""
        return self._recordings.means(self._numbers)

    def mean(self, of: Estimates | None = None, in_general: bool = True) -> tuple[Mean, str]:
        """Return the mean over animals of the effects, or `of` other estimates, and its scope."""
        animals = self.effects if of is None else of.means(self._numbers)
        n, n_repeats = len(animals), len(self.rows) - len(animals)
        if in_general and n >= self.parameters.min_animals:
            return animals.in_general, IN_GENERAL
        # Repeated recordings must give the degrees of freedom that enough animals would.
        if n_repeats < self.parameters.min_animals - 1:
            return animals.of_these, THESE_RECORDINGS
        variance = float(animals.variances.sum()) / n**2
        return Mean(animals.of_these.value, variance, n_repeats), THESE_ANIMALS

    def summary(self) -> dict[str, Any]:
        """Return the condition's row of `Cohort.table`, before the correction."""
        row = {"n_animals": len(self.animals), "n_recordings": len(self.rows)}
        row |= self._assemblies()
        if not self.rows:
            return row
        effects = self.effects
        mean, scope = self.mean()
        p_effect = sided(mean.p_value, is_two_sided=True)
        p_guards = max(map(self._p_guard, self.rows[0]["guards"]), default=0.0)
        has_repeats = len(self.rows) > len(self.animals)
        names = "animal_sd", "animal_sd_low", "animal_sd_high", "i_squared"
        return {
            **row,
            **_estimate("effect", mean),
            "scope": scope,
            **dict(zip(("these_low", "these_high"), effects.of_these.interval, strict=True)),
            **dict(zip(names, effects.heterogeneity, strict=True)),
            "recording_sd": self._recordings.spread(self._numbers) if has_repeats else np.nan,
            "p_effect": p_effect,
            "p_guards": p_guards,
            "p_value": max(p_effect, p_guards),
        }

    def by_animal(self) -> list[dict[str, Any]]:
        """Return the condition's rows of `Cohort.by_animal`."""
        if not self.rows:
            return []
        effects, sizes = self.effects, np.bincount(self._numbers)
        before = np.bincount(self._numbers, self._column("before")) / sizes
        return [
            {
                "animal": animal,
                "n_recordings": int(sizes[k]),
                **_estimate("effect", effects[np.array([k])].of_these),
                "before": before[k],
                "after": before[k] + effects.values[k],
                "recordings": " | ".join(r["name"] for r in self.rows if r["animal"] == animal),
            }
            for k, animal in enumerate(self.animals)
        ]

    def _p_guard(self, name: str) -> float:
        """Return the p-value of one guard's z-scores, averaged as the effects are.

        A confound that raises the effect a little in every recording would otherwise add up.
        """
        limit = (
            self.parameters.max_z if len(self.animals) >= self.parameters.min_animals else np.inf
        )
        scores = np.clip([row["guards"][name] for row in self.rows], -limit, limit)
        mean, _ = self.mean(Estimates.of(scores, np.ones(len(scores))))
        return sided(mean.p_value, name in self.rows[0]["two_sided_guards"])

    def _assemblies(self) -> dict[str, Any]:
        results = pd.DataFrame(self._all, columns=["animal", "recording", "contrast"])
        recordings = results.groupby(["animal", "recording"], sort=False).mean()
        contrasts = animal_contrasts(recordings.reset_index())
        p_value = sign_flip_p_value(contrasts.to_numpy()) if len(contrasts) else np.nan
        return {"p_assemblies": p_value}

    def _column(self, name: str) -> Floats:
        return np.array([row[name] for row in self.rows], float)


def _averaged(results: Sequence[Row]) -> Row:
    """Return one recording's row, from its K results, such as those of two later rests.

    The effect is y = Σ y_k / K, and its standard error e = Σ e_k / K. The results share data, so
    their errors are correlated, and e is the largest that any correlation can give.
    """
    first, n = results[0], len(results)
    averaged = "effect", "standard_error", "before"
    return first | {
        **{name: sum(row[name] for row in results) / n for name in averaged},
        "guards": {k: sum(row["guards"][k] for row in results) / n for k in first["guards"]},
        "degrees_of_freedom": min(row["degrees_of_freedom"] for row in results),
        "name": " | ".join(row["name"] for row in results),
    }


def difference(a: Condition, b: Condition) -> Mapping[str, Any]:
    """Return a row of `Cohort.differences`, before the correction.

    Taking a few shared animals as independent errs on the wide side.
    """
    enough = a.parameters.min_animals
    shared = [animal for animal in a.animals if animal in b.animals]
    is_within = len(shared) >= enough or len(shared) == len(a.animals) == len(b.animals)
    if len(shared) >= enough:
        first, second = (
            each.effects[np.array([*map(each.animals.index, shared)])] for each in (a, b)
        )
        mean, scopes = (second - first).in_general, {IN_GENERAL}
    else:
        in_general = min(len(a.animals), len(b.animals)) >= enough
        means, found = zip(*(each.mean(in_general=in_general) for each in (a, b)), strict=True)
        mean, scopes = means[1] - means[0], set(found)
    scope = THESE_RECORDINGS if THESE_RECORDINGS in scopes else scopes.pop()
    # Otherwise a small p would show only that some days, or some animals, differ.
    tests_conditions = scope == IN_GENERAL or (is_within and scope == THESE_ANIMALS)
    return _estimate("difference", mean) | {
        "p_value": mean.two_sided_p_value if tests_conditions else np.nan,
        "design": "within animals" if is_within else "between animals",
        "n_animals": len(shared) if is_within else len({*a.animals, *b.animals}),
        "scope": scope,
    }


def _estimate(name: str, mean: Mean) -> dict[str, Any]:
    return dict(zip((name, "low", "high"), (mean.value, *mean.interval), strict=True))
