"""The whole replay test: the network, and the assemblies that a task leaves reactivated."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from spikeising._arrays import Seed, resolve_seed
from spikeising.errors import InputError
from spikeising.inference.epoch_couplings import DEFAULT_METHOD
from spikeising.inference.method import Method
from spikeising.replay.analyses import ANALYSES, HEADLINE
from spikeising.replay.analysis import parameters_for, with_checks
from spikeising.replay.assemblies.behaviour import with_behaviour
from spikeising.replay.assemblies.finders import require_finder
from spikeising.replay.assemblies.parameters import AssemblyParameters
from spikeising.replay.assemblies.search import AssemblySearch, search_assemblies
from spikeising.replay.assemblies.tables import epoch_table, member_table, time_course_table
from spikeising.replay.checks import check_data
from spikeising.replay.design import DEFAULT_FINDER
from spikeising.replay.finding import Finding
from spikeising.replay.groups import as_groups
from spikeising.replay.network.result import NetworkReactivation
from spikeising.replay.prepare import Prepared, design_for
from spikeising.replay.result import ReplayResult
from spikeising.spikes.recording import Recording, require_recording
from spikeising.spikes.sorting.masking import DEFAULT_MASK_DISTANCE
from spikeising.spikes.units import UnitId, UnitIds

_FEWEST_MEMBERS = 3


def detect_replay(
    recording: Recording,
    pre: Any = "pre",
    task: Any = "task",
    post: Any = "post",
    *,
    events: Any = None,
    sleep_state: str = "auto",
    groups: Any = None,
    candidates: str = DEFAULT_FINDER,
    method: str | Method = DEFAULT_METHOD,
    bin_width: Any = None,
    min_spikes: int | None = None,
    mask_electrodes: bool = True,
    mask_distance: float = DEFAULT_MASK_DISTANCE,
    rng: Seed = None,
) -> ReplayResult:
    """Test whether a task's network is reactivated after it, and find the assemblies that are.

    The result's ``verdict``, ``effect`` and ``p_value`` are those of `network_reactivation`, whose
    whole result is ``result.network``. For the assemblies, groups are chosen from the task's
    couplings alone. Each must then pass four tests of the change from `pre` to `post`, at a false
    discovery rate of 5%; see `Assembly`.

    Parameters
    ----------
    recording : Recording
    pre, task, post
        As in `network_reactivation`. For the assemblies, several tasks are joined, and so are
        several later rests. ``result.by_epoch`` also tests the groups in each later rest. With
        ``pre=None``, an assembly is a group of the task that fires together beyond chance in
        `post`.
    events, sleep_state
        As in `network_reactivation`. The assemblies too are then tested within the events, and
        their co-firing is per second of those.
    groups : list of lists of unit ids, or a mapping of them by name, optional
        Test these groups instead of the task's own. Choose them without looking at the rests, or
        their p-values mean nothing.
    candidates : {"coincidences", "drive", "ica"}
        How the task's own groups are found: by growing them in the partial correlations of
        coincidences, as the self-sustaining groups of `drive_scan`, or as the members of
        independent components. The default finds the most planted assemblies in simulations.
    method : str or Method
        The Ising method whose couplings the network test and the assemblies' test of ``change``
        compare, as in `network_reactivation`. `replay_by_method` tries several.
    bin_width : float, quantity or str, or a list of them
        Seconds, ``25 * pq.ms`` or ``"25ms"``. By default the tests pool 25, 50 and 100 ms. For
        binned counts, these are rounded to whole multiples of the counts' own width.
    min_spikes : int, optional
        The spikes that a unit needs in the tasks, and in the rests together. By default it needs 10
        for the network, and 50 for the assemblies.
    mask_electrodes : bool
        Take no evidence from pairs that sorting errors could make look coupled: those that share
        an electrode, lie close on one probe, or have spikes that coincide to within 0.5 ms far
        beyond chance. Duplicates are masked regardless. ``result.mask`` lists them all.
    mask_distance : float
        What counts as close, in µm. 0 turns that rule off.
    rng : int or numpy.random.Generator, optional
        For the members' stability, and for a `method` that samples.

    Examples
    --------
    >>> import spikeising as si
    >>> result = detect_replay(si.read("data"), rng=0)
    >>> result.verdict, result.assemblies[0].units
    ('reactivation', (2, 5, 11, 14, 17))
    """
    require_recording(recording)
    require_finder(candidates)
    if groups is not None and candidates != DEFAULT_FINDER:
        raise InputError("groups= takes the place of the task's candidates. Give only one of them.")
    design = design_for(
        recording,
        pre,
        task,
        post,
        sleep_state=sleep_state,
        events=events,
        groups=None if groups is None else _checked_groups(groups, recording.unit_ids),
        candidates=candidates,
        bin_widths=bin_width,
        min_spikes=min_spikes,
        mask_electrodes=mask_electrodes,
        mask_distance=mask_distance,
        method=method,
        seed=resolve_seed(rng),
    )
    result = _analysed(Prepared(recording, design))
    return (
        _with_names(result, groups, recording.unit_ids) if isinstance(groups, Mapping) else result
    )


def findings_beside(
    recording: Recording, result: ReplayResult, **given: Finding
) -> dict[str, Finding]:
    """Return the finding of each of the `ANALYSES`, with a replay result's epochs and settings.

    Those that are not `given` are made now. They have the result's cautions about the data, and
    leave it to the result to print them.
    """
    result.analysed_part(recording)  # refuses another recording
    # Only the network's own test of each behaviour uses the tracking.
    about_data = tuple(each for each in result.network.cautions if each.check != "tracking")
    findings: dict[str, Finding] = {}
    for name, analysis in ANALYSES.items():
        if name == HEADLINE:
            findings[name] = result.network
        elif name in given:
            findings[name] = given[name]
        else:
            found = analysis.repeat(recording, result.design)
            findings[name] = replace(found, cautions=(*found.cautions, *about_data))
    return findings


def tested(data: Prepared) -> tuple[NetworkReactivation, AssemblySearch]:
    """Return the tests of the network and of the assemblies."""
    search = _assemblies(data)
    return ANALYSES[HEADLINE].run(data), search


def _assemblies(data: Prepared) -> AssemblySearch:
    return search_assemblies(data, parameters_for(data.design, AssemblyParameters()))


def _analysed(data: Prepared) -> ReplayResult:
    """Test the assemblies and the network, and check the data."""
    design, recording, search = data.design, data.recording, _assemblies(data)
    members = member_table(search)
    # Only that table needs the task's networks, which take much memory.
    search = replace(search, groups=[each._replace(origin=None) for each in search.groups])
    network = ANALYSES[HEADLINE].run(data)

    if units := search.units:
        states, mask = units.states, units.mask
    else:
        epochs = [*filter(None, [data.baseline]), *data.joined]
        states = {epoch.name: epoch.states for epoch in epochs}
        mask = data.mask(recording.unit_ids)
    about_data = list(data.cautions)
    if units or not network.reason:
        about_data += check_data(data, [each.units for each in search.assemblies])
    network = with_checks(network, data, about_data)

    return ReplayResult(
        network=network,
        candidates=with_behaviour(search),
        assembly_reason=search.reason,
        cautions=(*network.cautions, *search.cautions()),
        members=members,
        time_course=time_course_table(search),
        by_epoch=epoch_table(search),
        states=states,
        has_usable_units=units is not None,
        mask=mask,
        excluded=units.excluded if units else network.excluded,
        bin_widths=tuple(map(float, search.bin_widths)),
        parameters=search.parameters,
        design=replace(
            design,
            baseline=data.baseline.time if data.baseline else None,
            tasks={task.name: task.time for task in data.tasks},
            later={rest.name: rest.time for rest in data.later},
            events=data.events,
        ),
        quality_filter=recording.quality_filter,
    )


def _with_names(result: ReplayResult, groups: Mapping[Any, Any], unit_ids: UnitIds) -> ReplayResult:
    names: dict[frozenset[UnitId], list[str]] = {}
    for name, units in zip(groups, as_groups(groups, unit_ids), strict=True):
        names.setdefault(frozenset(units).difference(result.excluded), []).append(str(name))
    named = (replace(c, name=", ".join(names[frozenset(c.units)])) for c in result.candidates)
    return replace(result, candidates=tuple(named))


def _checked_groups(given: Any, unit_ids: UnitIds) -> tuple[UnitIds, ...]:
    """Return each group once, with its units in the recording's order."""
    groups = [tuple(sorted(each, key=unit_ids.index)) for each in as_groups(given, unit_ids)]
    if not groups:
        raise InputError("groups is empty. Leave it out to test the task's own groups.")
    if small := [list(each) for each in groups if len(each) < _FEWEST_MEMBERS]:
        raise InputError(
            f"A group needs {_FEWEST_MEMBERS} units, unlike {small[0]}. For the change of a "
            "pair's coupling, use si.compare."
        )
    return tuple(dict.fromkeys(groups))
