"""The test of a cohort."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from spikeising.errors import InputError, listing
from spikeising.replay.analyses import analysis_called, words_of
from spikeising.replay.cohort import assemblies
from spikeising.replay.cohort.conditions import conditions_of, regions_of, with_regions
from spikeising.replay.cohort.parameters import PoolingParameters
from spikeising.replay.cohort.pooling import IN_GENERAL, Condition, difference
from spikeising.replay.cohort.result import Cohort
from spikeising.replay.cohort.routes import ROUTE, as_names, by_route
from spikeising.replay.cohort.rows import (
    Row,
    recording_numbers,
    require_distinct_animals,
    require_poolable,
    row_of,
    unlike_scales,
    unlike_states,
)
from spikeising.replay.finding import reported_p_value, verdict_of
from spikeising.stats.corrections import holm

_RECORDINGS = [
    *("name", "animal", "condition", "region", "effect", "low", "high", "standard_error"),
    *("p_value", "verdict", "before", "after", "n_units", "per", "sleep_state", "bin_widths"),
    *("event_ratio", "depends_on_silent_units", "left_out", "has_gaps", "version", "reason"),
    *("recording", "n_tasks", "n_rests", "cautions", "parameters"),
    *("method", "has_baseline", "is_per_second"),
]
_TABLE = [
    *("n_animals", "n_recordings", "effect", "low", "high", "p_value", "verdict", "scope"),
    *("these_low", "these_high", "animal_sd", "animal_sd_low", "animal_sd_high", "i_squared"),
    *("recording_sd", "p_effect", "p_guards", "p_assemblies"),
]
_BY_ANIMAL = [
    *("condition", "animal", "n_recordings", "effect", "low", "high"),
    *("before", "after", "recordings"),
]
_DIFFERENCES = [
    *("a", "b", "difference", "low", "high", "p_value"),
    *("design", "n_animals", "scope", "note"),
]
_OWN_COLUMNS = ("animal", "result", "name")


def cohort_test(results: Any, *, by: Any = (), pool: Any = ()) -> Cohort:
    """Estimate reactivation over recordings that are nested in animals, and compare conditions.

    Every animal has the same weight, and a recording counts once however many results it has. With
    three or more animals, the interval generalises to other animals. With fewer, it describes only
    the animals that were recorded.

    Parameters
    ----------
    results : mapping, DataFrame or list of dict
        By animal: a result, a list of them, or a mapping of them by the recording's name. Or a
        table with the columns ``animal`` and ``result``, optionally ``name``, and any conditions.
        The results are those of `detect_replay` or `network_reactivation`, per second or per
        event; or else those of `detect_sequences`.
    by : str or list of str
        The columns whose values are the conditions. Regions, from a column or from the units'
        areas, and a column ``condition`` count without being named. For sequences of several
        tasks, ``"route"`` compares the routes' fractions of replay within each recording.
    pool : str or list of str
        ``"region"`` or ``"condition"``, to pool the regions or the conditions after all.

    Examples
    --------
    >>> import spikeising as si
    >>> rats = [si.simulate(50, place_cells=si.PlaceCells(), rng=k).recording for k in range(3)]
    >>> cohort = cohort_test({k: si.network_reactivation(rat) for k, rat in enumerate(rats)})
    >>> cohort.verdict, cohort.scope
    ('reactivation', 'animals in general')
    """
    table = _as_table(results)
    rows = [row_of(result) for result in table["result"]]
    given = table["name"] if "name" in table else [None] * len(rows)
    names = [
        str(name) if pd.notna(name) else row["name"] or "recording"
        for name, row in zip(given, rows, strict=True)
    ]
    names = _distinct(names, table["animal"])
    named = [
        row | {"name": name, "animal": animal}
        for row, name, animal in zip(rows, names, table["animal"], strict=True)
    ]
    return cohort_of(named, table.drop(columns=[*_OWN_COLUMNS], errors="ignore"), by, pool)


def _as_table(results: Any) -> pd.DataFrame:
    if isinstance(results, Mapping):
        results = [row for animal, each in results.items() for row in _listed(animal, each)]
    is_table = isinstance(results, pd.DataFrame) or (
        isinstance(results, list | tuple) and all(isinstance(row, Mapping) for row in results)
    )
    table = pd.DataFrame(results if is_table else None).reset_index(drop=True)
    table = table.rename(columns=lambda c: c.lower() if str(c).lower() in _OWN_COLUMNS else c)
    if table.empty or not {"animal", "result"} <= {*table}:
        raise InputError(
            "Give the results by animal, as in {'rat 1': [day_1, day_2], ...}, or as a table with "
            "the columns 'animal' and 'result'."
        )
    is_missing = table["animal"].isna() | (table["animal"].astype(str).str.strip() == "")
    if is_missing.any():
        raise InputError(f"Row {listing(table.index[is_missing])} has no animal.")
    require_distinct_animals(table["animal"])
    return table


def _listed(animal: Any, results: Any) -> Iterator[dict[str, Any]]:
    if isinstance(results, Mapping):
        yield from ({"animal": animal, "name": k, "result": each} for k, each in results.items())
    else:
        for each in results if isinstance(results, Iterable) else [results]:
            yield {"animal": animal, "result": each}


def _distinct(names: Sequence[str], animals: Iterable[Any]) -> list[str]:
    """Return unique names. A shared name gets its animal, and then if need be a number."""
    counts = Counter(names)
    names = [f"{a}: {n}" if counts[n] > 1 else n for n, a in zip(names, animals, strict=True)]
    counts = Counter(names)
    return [f"{n} {names[: k + 1].count(n)}" if counts[n] > 1 else n for k, n in enumerate(names)]


def cohort_of(rows: Sequence[Row], described: pd.DataFrame, by: Any = (), pool: Any = ()) -> Cohort:
    """Return the cohort of each `row_of` with its name and animal.

    `described` has their other columns.
    """
    if ROUTE in as_names(by) and ROUTE not in described and "routes" in rows[0]:
        rows, described = by_route(rows, described)
    described = with_regions(described, [row["region"] for row in rows])
    parts = conditions_of(described, by, pool)
    keys = [tuple(each) for each in parts.to_numpy().tolist()]
    labels = {key: ", ".join(key) or "all" for key in keys}
    rows = [
        row | {"condition": labels[key], "region": region, "recording": number}
        for row, key, region, number in zip(
            rows, keys, regions_of(described), recording_numbers(rows), strict=True
        )
    ]
    require_poolable(rows)
    measure, pooling = rows[0]["measure"], PoolingParameters()
    records = [analysis_called(measure).parameters.from_values(row["parameters"]) for row in rows]
    distinct = tuple(dict.fromkeys(records))
    rows = [
        row | {"parameters": distinct.index(own)} for row, own in zip(rows, records, strict=True)
    ]
    conditions = {
        key: Condition([row for row in rows if row["condition"] == label], pooling)
        for key, label in labels.items()
    }
    table = _table({labels[key]: each for key, each in conditions.items()}, measure)
    only = table.iloc[0] if len(table) == 1 else dict.fromkeys(_TABLE, np.nan)
    by_animal = [
        {"condition": labels[key], **row}
        for key, each in conditions.items()
        for row in each.by_animal()
    ]
    return Cohort(
        recordings=_recordings(rows),
        p_value=float(only["p_value"]),
        effect=float(only["effect"]),
        interval=(float(only["low"]), float(only["high"])),
        table=table,
        by_animal=pd.DataFrame(by_animal, columns=_BY_ANIMAL),
        differences=_differences(conditions, labels),
        measure=measure,
        parameters=distinct,
        pooling=pooling,
        by=tuple(map(str, parts.columns)),
    )


def _recordings(rows: Sequence[Row]) -> pd.DataFrame:
    table = pd.DataFrame(rows)
    return table.assign(
        after=table["before"] + table["effect"],
        n_units=table["units"].map(len),
        bin_widths=[", ".join(f"{1000 * w:g}" for w in each) for each in table["bin_widths"]],
    )[_RECORDINGS + (assemblies.COLUMNS if "contrast" in table else [])]


def _table(conditions: Mapping[str, Condition], measure: str) -> pd.DataFrame:
    index = pd.Index([*conditions], name="condition")
    table = pd.DataFrame([each.summary() for each in conditions.values()], index, _TABLE)
    is_tested = table["p_value"].notna()
    corrected = map(_corrected, (table["p_effect"], table["p_value"]))
    table["p_value"] = [*map(reported_p_value, *corrected)]
    has_baseline = any(row["has_baseline"] for each in conditions.values() for row in each.rows)
    finding = words_of(measure).given(has_baseline).finding
    verdicts = [
        verdict_of(p_value, finding if scope == IN_GENERAL else f"{finding} in {scope}")
        for p_value, scope in zip(table["p_value"], table["scope"], strict=True)
    ]
    return table.assign(verdict=verdicts, scope=table["scope"].where(is_tested, "").astype(str))


def _differences(
    conditions: Mapping[tuple[str, ...], Condition], labels: Mapping[tuple[str, ...], str]
) -> pd.DataFrame:
    """Return the differences between the conditions that differ in one column."""
    tested, rows = {key: each for key, each in conditions.items() if each.rows}, []
    for a, b in combinations(tested, 2):
        if sum(x != y for x, y in zip(a, b, strict=True)) == 1:
            settings = tested[a].rows[0], tested[b].rows[0]
            reason = unlike_scales(*settings)
            note = reason or unlike_states(*settings) or ""
            found = {} if reason else difference(tested[a], tested[b])
            rows.append({"a": labels[a], "b": labels[b], "note": note, **found})
    table = pd.DataFrame(rows, columns=_DIFFERENCES)
    return table.assign(p_value=_corrected(table["p_value"]))


def _corrected(p_values: "pd.Series[float]") -> "pd.Series[float]":
    """Return the p-values, corrected by Holm's method for the number that are not NaN."""
    tested = p_values.dropna()
    return pd.Series(holm(tested.to_numpy(float)), tested.index).reindex(p_values.index)
