"""The verdict on the whole map, and on each task's route."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from spikeising.maps.routes import route_map
from spikeising.maps.task_map import TaskMap
from spikeising.replay.design import BASELINE, LATER, TASK
from spikeising.replay.finding import evidence_table
from spikeising.replay.prepare import Comparisons, Epoch, Prepared
from spikeising.replay.sequences import text
from spikeising.replay.sequences.epochs import ScoredEpoch, evidence_for
from spikeising.replay.sequences.models import EventModels
from spikeising.replay.sequences.result import Sequences
from spikeising.replay.sequences.share import widened
from spikeising.stats.evidence import Evidence

Scored = Mapping[Epoch, ScoredEpoch]
# By the names of a task and a later rest: the baseline, if any, and that rest on the task's map.
Pairs = dict[tuple[str, str], tuple[ScoredEpoch | None, ScoredEpoch] | None]


def whole_task(task_map: TaskMap) -> str:
    """Return what the tables call all of a map's tasks together."""
    return " and ".join(task_map.tasks)


def _on_part(scored: Scored, part: TaskMap | None) -> Scored:
    """Return the epochs that can be tested on a part of the map."""
    if part is None:
        return {}
    models = EventModels(part, next(iter(scored.values())).models.parameters)
    parts = {epoch: each.on(models) for epoch, each in scored.items()}
    return {epoch: each for epoch, each in parts.items() if not each.reason}


def overall(data: Prepared, compared: Comparisons, scored: Scored, name: str) -> Sequences:
    """Return the finding for the whole map, which has this name, without its events."""
    baseline = scored[compared.baseline] if compared.baseline else None
    later = {rest.name: scored[rest] for _, rest in compared.pairs}
    evidence = {(name, rest): evidence_for(baseline, own) for rest, own in later.items()}
    found = Sequences.of(evidence, baseline is not None, notes=tuple(compared.notes))
    pairs: Pairs = {
        (name, rest): (baseline, later[rest]) if rest in later else None
        for rest in data.design.later
    }
    table = _table(pairs, baseline is not None)
    return replace(
        found,
        effect=float(np.clip(found.effect, -1, 1)),
        interval=widened(*found.interval, max(each.scale_error for each in later.values())),
        sampling_error=Evidence.mean([*evidence.values()]).effect.standard_error,
        table=table,
        whole_map=table,
    )


def by_task(
    data: Prepared, compared: Comparisons, scored: Scored, task_map: TaskMap
) -> pd.DataFrame:
    """Return the `Finding.table` in which each task is tested on its own route."""
    routes = {task: _on_part(scored, route_map(task_map, task)) for task in task_map.tasks}
    pairs: Pairs = dict.fromkeys(product(data.design.tasks, data.design.later))
    for task, rest in compared.pairs:
        own, baseline = routes[task.name], compared.baseline
        if rest in own and (baseline is None or baseline in own):
            pairs[task.name, rest.name] = own[baseline] if baseline else None, own[rest]
    return _table(pairs, compared.baseline is not None)


def _table(pairs: Pairs, has_baseline: bool) -> pd.DataFrame:
    """Return a `Finding.table` of shares, with widened intervals and with the excess order."""
    evidence = {names: pair and evidence_for(*pair) for names, pair in pairs.items()}
    rows = evidence_table(evidence, text.WORDS.given(has_baseline)).to_dict("records")
    for row in rows:
        if not (pair := pairs[row[TASK], row[LATER]]):
            continue
        for role, epoch in zip((BASELINE, LATER), pair, strict=True):
            name, factor = f"share_{role}", epoch.scale_error if epoch else 1
            ends = widened(row[f"{name}_low"], row[f"{name}_high"], factor)
            row[name], row[f"{name}_low"], row[f"{name}_high"] = np.clip(row[name], -1, 1), *ends
            row[f"order_{role}"] = epoch.order.beyond_groups.value if epoch else 0.0
        row["low"], row["high"] = widened(row["low"], row["high"], pair[1].scale_error)
        row["effect"] = np.clip(row["effect"], -1, 1)
    return pd.DataFrame(rows)
