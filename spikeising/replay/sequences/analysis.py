"""The test of whether cells fire in the task's order more after it than before."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spikeising._arrays import Seed, resolve_seed
from spikeising._compute import progress_bar, serial_blas
from spikeising.errors import InputError, silenced_warnings
from spikeising.replay.design import ReplayDesign, recorded_time
from spikeising.replay.event_rests import MIN_EVENTS, EventRests
from spikeising.replay.like_with_like import like_with_like
from spikeising.replay.network.areas import origin_of
from spikeising.replay.result import ReplayResult
from spikeising.replay.sequences.events import FEWEST_CELLS, ScoredRest, fractions
from spikeising.replay.sequences.result import EVENT_COLUMNS, FINDING, Sequences
from spikeising.replay.sequences.template import BIN_WIDTH, Template
from spikeising.replay.verdict import verdict_of
from spikeising.spikes.binned.binning import DEFAULT_BIN_WIDTH, fixed_bins
from spikeising.spikes.recording import Recording, require_recording
from spikeising.spikes.sorting.masking import DEFAULT_MASK_DISTANCE
from spikeising.stats.contrast import Contrast, change, normal_score
from spikeising.stats.corrections import holm

_FEWEST_ORDERED = 8


def detect_sequences(
    recording: Recording,
    pre: Any = "pre",
    task: Any = "task",
    post: Any = "post",
    *,
    events: Any = "bursts",
    sleep_state: str = "auto",
    mask_electrodes: bool = True,
    mask_distance: float = DEFAULT_MASK_DISTANCE,
    rng: Seed = None,
) -> Sequences:
    """Test whether ripples replay a task in order, either way, more after it than before.

    The order is learnt from the task's spikes, so no position is needed. It may come 5 to 120 times
    as fast in an event.

    Parameters
    ----------
    recording : Recording
    pre, task, post
        As in `network_reactivation`. Give the runs alone as the task, and each route as a task of
        its own if you can.
    events : str or Intervals
        Ripples; by default the population bursts of `find_bursts`.
    sleep_state, mask_electrodes, mask_distance
        As in `network_reactivation`.
    rng : int or numpy.random.Generator, optional
        For the p-values of single events. The verdict involves no chance.

    Examples
    --------
    >>> import spikeising as si
    >>> cells = si.PlaceCells({"post": 0.3}, one_way=True)
    >>> detect_sequences(si.simulate(50, place_cells=cells, rng=0).recording, rng=0).verdict
    'replay in order'
    """
    require_recording(recording)
    masking: Any = {"mask_electrodes": mask_electrodes, "mask_distance": mask_distance}
    design = ReplayDesign.of_several(pre, task, post, seed=resolve_seed(rng), **masking)
    return analyse_sequences(recording, like_with_like(design, recording, sleep_state, events))


class _Order(NamedTuple):
    """The excess order before and after a task, its rise, and that beyond larger events."""

    before: Contrast
    after: Contrast
    effect: Contrast
    beyond_size: Contrast

    @property
    def p_value(self) -> float:
        """All must pass. It is doubled, to agree with 95% intervals."""
        return min(2 * max(e.p_value for e in (self.effect, self.beyond_size, self.after)), 1.0)

    @property
    def guards(self) -> dict[str, float]:
        tests = {"beyond_size": self.beyond_size, "order": self.after}
        return {name: float(normal_score(each.p_value)) for name, each in tests.items()}

    def columns(self) -> dict[str, float]:
        effect = dict(
            zip(("effect", "low", "high"), (self.effect.value, *self.effect.interval), strict=True)
        )
        return {"order_pre": self.before.value, "order_post": self.after.value, **effect}


def analyse_sequences(
    recording: Recording, design: ReplayDesign, tests_events: bool = True
) -> Sequences:
    """`detect_sequences`, from a design. The verdict alone needs no tests of single events."""
    design = replace(design, event_kind=design.event_kind or "burst")
    search = _Search(recording, design)
    with serial_blas(), progress_bar("Sequences", len(design.tasks), "task") as bar:
        for task in design.tasks:
            if scored := search.scored(task):
                search.compare(task, scored)
                for name, rest in scored.items() if tests_events else ():
                    search.test_events(task, name, rest)
            bar.update()
    tables: dict[str, Any] = {k: pd.concat(v, ignore_index=True) for k, v in search.tables.items()}
    result = Sequences(
        **tables,
        undirected=tuple(search.undirected),
        notes=tuple(f"Caution: {each}" for each in search.rests.cautions()),
        sleep_state=design.sleep_state,
        event_kind=str(design.event_kind),
        epochs=search.epochs,
        seed=design.seed,
        **origin_of(recording),
    )
    if not search.orders:
        return replace(result, reason=search.reasons[0])
    notes = (*result.notes, *(f"Not tested: {reason}." for reason in search.reasons))
    return _with_verdict(replace(result, notes=notes), search.orders, design)


def sequences_beside(recording: Recording, result: ReplayResult) -> Sequences:
    """The test with a replay result's epochs and settings, whose warnings that has given."""
    try:
        with silenced_warnings():
            return analyse_sequences(recording, result.design)
    except InputError as error:
        reason = "its data were refused, as follows"
        return Sequences(reason=reason, notes=(str(error),), **origin_of(recording))


class _Search:
    """Gathers, task by task, the `orders`, the `tables` of a result, and `reasons` for no test."""

    def __init__(self, recording: Recording, design: ReplayDesign) -> None:
        states = design.binned(recording, DEFAULT_BIN_WIDTH)
        self._recording = recording
        self._usable = design.mask(recording, recording.unit_ids, states).usable
        self._rng = np.random.default_rng(design.seed)
        self.epochs = {name: recorded_time(each) for name, each in states.items()}
        self.rests = EventRests(recording, design, {name: states[name] for name in design.rests})
        self._unusable = self.rests.too_few | {
            name: why for name, each in states.items() if (why := design.too_short(name, each))
        }
        self.reasons, self.undirected = [*self._unusable.values()], list[str]()
        self.orders: dict[tuple[str, str], _Order] = {}
        self.tables: dict[str, list[pd.DataFrame]] = defaultdict(list)

    def scored(self, task: str) -> dict[str, ScoredRest]:
        """Each rest's events against a task's order; none if it has no order."""
        if task in self._unusable:
            return {}
        template = Template.of(
            fixed_bins(self._recording, self.epochs[task], BIN_WIDTH), self._usable
        )
        if len(cells := template.cells) < _FEWEST_ORDERED:
            self.reasons.append(
                f"{len(cells)} units fire in a reliable order in {task}, and it needs "
                f"{_FEWEST_ORDERED}, with fields that last 300 ms or more"
            )
            return {}
        ordered = self._recording.select([self._recording.unit_ids[k] for k in cells])
        order = pd.DataFrame({"task": task, "unit": ordered.unit_ids, "time": template.times()})
        self.tables["order"].append(order.sort_values("time"))
        self.undirected += [] if template.is_directed else [task]
        among = template.among(cells), ~self._usable[np.ix_(cells, cells)]
        usable = (each for each in self.rests.items() if each[0] not in self._unusable)
        return {name: ScoredRest(ordered, rest, *among) for name, rest in usable}

    def compare(self, task: str, scored: Mapping[str, ScoredRest]) -> None:
        """Each later rest against pre."""
        excess = {}
        for name, each in scored.items():
            if len(each.tested) >= MIN_EVENTS:
                excess[name] = each.excess_order(name)
            else:
                self.reasons.append(
                    f"{len(each.tested)} events of {name} have {FEWEST_CELLS} of the ordered cells "
                    f"of {task}, and each rest needs {MIN_EVENTS}"
                )
        if (before := excess.pop("pre", None)) is None:
            return
        for name, after in excess.items():
            sizes = len(scored["pre"].tested), len(scored[name].tested)
            # Longer and fuller events show the same order more clearly, about as their square.
            duration, spread, n_cells = (scored[name].size / scored["pre"].size.clip(1e-300)) ** 2
            allowed = before * float(
                max(duration, spread, 1) * max(self.rests[name].strength, n_cells, 1)
            )
            rises = change(before, after, sizes), change(allowed, after, sizes)
            self.orders[task, name] = _Order(before, after, *rises)

    def test_events(self, task: str, name: str, rest: ScoredRest) -> None:
        """Each event alone, as it is and with its cells relabelled."""
        own, relabelled = rest.tests(self._rng), rest.tests(self._rng, relabels=True)
        labels = {"task": task, "epoch": name}
        counts = {"n_events": self.rests[name].states.n_bins, "n_tested": len(own)}
        chance = {"relabelled": sum(fractions(relabelled).values())}
        self.tables["rests"].append(pd.DataFrame([labels | counts | fractions(own) | chance]))
        if len(own):
            self.tables["events"].append(own.assign(**labels)[EVENT_COLUMNS])


def _with_verdict(
    result: Sequences, orders: Mapping[tuple[str, str], _Order], design: ReplayDesign
) -> Sequences:
    average = _Order(*map(Contrast.mean, zip(*orders.values(), strict=True)))
    table = pd.DataFrame(
        {"task": k[0], "post": k[1]} | each.columns() for k, each in orders.items()
    )
    table["p_value"] = holm(np.array([each.p_value for each in orders.values()]))
    rows = pd.DataFrame(product(design.tasks, design.rests[1:]), columns=["task", "post"])
    table = rows.merge(table, "left")
    return replace(
        result,
        effect=average.effect.value,
        interval=average.effect.interval,
        p_value=average.p_value,
        guards=average.guards,
        degrees_of_freedom=average.effect.degrees_of_freedom,
        table=table.assign(verdict=table["p_value"].apply(verdict_of, finding=FINDING)),
    )
