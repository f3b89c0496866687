"""From neo's containers to spike trains, epochs and unit properties, and back."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spikeising._arrays import Floats
from spikeising.errors import InputError, listing
from spikeising.spikes.intervals import Intervals, bounds_in_seconds
from spikeising.spikes.times import as_seconds, edge_tolerance
from spikeising.spikes.units import UnitId, UnitIds, as_unit_ids

_ID_ANNOTATIONS = ("unit_id", "cluster_id", "id")
# What to_neo and the file formats add, which are no properties of a unit.
_BOOKKEEPING = ("bounds_inferred", "nix_name", "neo_name")


class NeoContent(NamedTuple):
    """What a recording needs from a neo container, with all segments on one clock."""

    trains: dict[UnitId, Any]
    observed: tuple[Intervals, ...] | None
    properties: pd.DataFrame
    epochs: Mapping[str, Any]


class _Segment(NamedTuple):
    name: str | None
    trains: list[Any]
    epochs: list[Any]
    offset: float

    def bounds(self, train: Any) -> tuple[float, float]:
        start, stop = as_seconds([train.t_start, train.t_stop]) + self.offset
        return float(start), float(stop)

    def observed(self, train: Any) -> Floats:
        stated = train.annotations.get("observed")
        pairs = self.bounds(train) if stated is None else as_seconds(stated) + self.offset
        return np.reshape(pairs, (-1, 2))

    @property
    def span(self) -> tuple[float, float]:
        starts, stops = zip(*map(self.bounds, self.trains), strict=True)
        return min(starts), max(stops)


def unpack_neo(data: Any, epochs: Any, offsets: Any, match_by_position: bool) -> NeoContent:
    """Join the segments of `data`, matching their units by id."""
    all_segments = _segments(data, offsets)
    segments = sorted((each for each in all_segments if each.trains), key=lambda s: s.span)
    if not segments:
        raise InputError("The neo object holds no spike trains.")
    _require_one_clock(segments)

    pieces: dict[UnitId, list[tuple[Any, _Segment]]] = defaultdict(list)
    for segment, ids in zip(segments, _unit_ids(segments, match_by_position), strict=True):
        for unit, train in zip(ids, segment.trains, strict=True):
            pieces[unit].append((train, segment))
    properties = [_scalar_annotations(parts[0][0]) for parts in pieces.values()]

    found: dict[str, Any] = defaultdict(list)
    for segment in segments:
        if segment.name:
            found[str(segment.name)].append(segment.span)
    found.update(_labelled([(e, each.offset) for each in all_segments for e in each.epochs]))
    if epochs is not None and not isinstance(epochs, Mapping):
        epochs = labelled_epochs(epochs)

    observed = tuple(
        Intervals(np.concatenate([segment.observed(train) for train, segment in parts]))
        for parts in pieces.values()
    )
    is_inferred = all(t.annotations.get("bounds_inferred") for s in segments for t in s.trains)
    return NeoContent(
        trains={unit: _joined(parts) for unit, parts in pieces.items()},
        observed=None if is_inferred else observed,
        properties=pd.DataFrame(properties, index=list(pieces)),
        epochs={**found, **(epochs or {})},
    )


def labelled_epochs(epochs: Any) -> dict[str, Intervals]:
    """The intervals of each label in one neo.Epoch, or in a list of them."""
    listed = epochs if isinstance(epochs, Sequence) else [epochs]
    pairs = _labelled([(_loaded(epoch), 0.0) for epoch in listed])
    return {label: Intervals(each) for label, each in pairs.items()}


def pack_neo(content: NeoContent) -> Any:
    """The inverse of `unpack_neo`."""
    import neo

    known = [*content.trains.values(), *map(np.ravel, content.epochs.values())]
    hull = [end for times in known if len(times) for end in (times[0], times[-1])] or [0.0]
    segment = neo.Segment()
    for k, (unit, times) in enumerate(content.trains.items()):
        notes = {str(name): c.iloc[k] for name, c in content.properties.items()}
        notes = {n: np.asarray(v).item() for n, v in notes.items() if np.isscalar(v) and v == v}
        if content.observed is None:
            ends, notes["bounds_inferred"] = hull, True
        else:
            observed = np.ravel(content.observed[k]).tolist()
            ends = [*observed, *times[:1], *times[-1:]] or hull
            if observed != [min(ends), max(ends)]:
                notes["observed"] = observed
        train = neo.SpikeTrain(times.copy(), max(ends), "s", t_start=min(ends), name=str(unit))
        train.annotations.update(notes, unit_id=unit)
        segment.spiketrains.append(train)
    for name, each in content.epochs.items():
        labels = np.full(len(each), name)
        durations = each.stops - each.starts
        segment.epochs.append(neo.Epoch(each.starts.copy(), durations, labels, "s", name=name))
    block = neo.Block()
    block.segments.append(segment)
    return block


def _loaded(item: Any) -> Any:
    return item.load() if hasattr(item, "load") else item


def _segments(data: Any, offsets: Any) -> list[_Segment]:
    import neo  # slow to import, and only needed by those who already have

    if isinstance(data, neo.Block | neo.Segment):
        containers = data.segments if isinstance(data, neo.Block) else [data]
        parts = [(each.name, each.spiketrains, each.epochs) for each in containers]
    else:
        is_single = isinstance(data, neo.SpikeTrain) or not np.iterable(data)
        parts = [(None, [data] if is_single else data, [])]
    shifts = np.zeros(len(parts)) if offsets is None else np.atleast_1d(as_seconds(offsets))
    if shifts.shape != (len(parts),):
        raise InputError(f"There are {len(parts)} segments but {shifts.size} offsets.")
    segments = [
        _Segment(name, [_loaded(t) for t in trains], [_loaded(e) for e in epochs], float(shift))
        for (name, trains, epochs), shift in zip(parts, shifts, strict=True)
    ]
    for train in (train for segment in segments for train in segment.trains):
        if not isinstance(train, neo.SpikeTrain):
            raise InputError(
                "from_neo takes a Block, a Segment or a list of SpikeTrains, but found "
                f"{type(train).__name__}. For plain arrays use Recording.from_spike_times."
            )
    return segments


def _require_one_clock(segments: list[_Segment]) -> None:
    for (start, stop), (next_start, next_stop) in pairwise(each.span for each in segments):
        if next_start < stop - edge_tolerance(stop):
            raise InputError(
                f"Two segments overlap in time ({start:g} to {stop:g} s and {next_start:g} to "
                f"{next_stop:g} s), so their clocks probably restart. Give offsets= with the "
                "time to add to each segment, or build a recording from each one."
            )


def _unit_ids(segments: list[_Segment], match_by_position: bool) -> list[UnitIds]:
    counts = [len(segment.trains) for segment in segments]
    if match_by_position:
        if len(set(counts)) > 1:
            raise InputError(
                f"Units cannot be matched by position: the segments hold {listing(counts)} "
                "spike trains. Name each train after its unit."
            )
        return [as_unit_ids(None, count) for count in counts]

    labellings = [
        [[train.annotations.get(key) for train in segment.trains] for segment in segments]
        for key in _ID_ANNOTATIONS
    ] + [[[train.name for train in segment.trains] for segment in segments]]
    complete = [each for each in labellings if all(None not in ids for ids in each)]
    for labelling in complete:
        if all(len(set(ids)) == len(ids) for ids in labelling):
            return [as_unit_ids(ids) for ids in labelling]
    if not complete and len(segments) == 1:
        return [as_unit_ids(None, counts[0])]
    cause = f"have repeated ids ({listing(complete[0][0])})" if complete else "are not all named"
    raise InputError(
        f"The spike trains {cause}. Give each unit its own name or 'unit_id' annotation, or pass "
        "match_by_position=True if every segment lists the units in the same order."
    )


def _joined(parts: list[tuple[Any, _Segment]]) -> Any:
    import quantities

    if len(parts) == 1 and parts[0][1].offset == 0:
        return parts[0][0]  # untouched, so that its precision can be checked
    seconds = np.concatenate([as_seconds(train) + segment.offset for train, segment in parts])
    return seconds * quantities.s


def _scalar_annotations(train: Any) -> dict[str, Any]:
    notes = train.annotations.items()
    return {key: value for key, value in notes if np.isscalar(value) and key not in _BOOKKEEPING}


def _labelled(epochs: list[tuple[Any, float]]) -> dict[str, list[tuple[float, float]]]:
    pairs = defaultdict(list)
    for epoch, offset in epochs:
        if not hasattr(epoch, "durations"):
            raise InputError(
                "epochs must be neo.Epoch objects, or a mapping such as {'pre': [(0, 600)]}."
            )
        starts, stops = bounds_in_seconds(epoch).T + offset
        labels = epoch.labels.astype(str) if len(epoch.labels) else [""] * len(starts)
        for label, start, stop in zip(labels, starts, stops, strict=True):
            pairs[str(label or epoch.name or "unnamed")].append((start, stop))
    return pairs
