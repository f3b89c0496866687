"""The whole replay test: the network, and the assemblies that a task leaves reactivated."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from spikeising._arrays import Seed, resolve_seed
from spikeising.errors import InputError
from spikeising.inference.method import Method
from spikeising.replay.assemblies.behaviour import with_behaviour
from spikeising.replay.assemblies.search import AssemblySearch
from spikeising.replay.assemblies.tables import epoch_table, member_table, time_course_table
from spikeising.replay.data_checks import Caution, cautions_for
from spikeising.replay.design import DEFAULT_MIN_SPIKES, ReplayDesign, as_groups
from spikeising.replay.epoch_fits import fit_epochs
from spikeising.replay.like_with_like import like_with_like
from spikeising.replay.network.analysis import analyse_network
from spikeising.replay.network.areas import origin_of
from spikeising.replay.network.result import NetworkReactivation
from spikeising.replay.result import ReplayResult
from spikeising.replay.shared_work import SharedWork
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording, require_recording
from spikeising.spikes.sorting.masking import DEFAULT_MASK_DISTANCE
from spikeising.spikes.units import UnitId, UnitIds

_FEWEST_MEMBERS = 3


def detect_replay(
    recording: Recording,
    pre: str | Intervals = "pre",
    task: str | Intervals = "task",
    post: Any = "post",
    *,
    events: Any = None,
    sleep_state: str = "auto",
    groups: Any = None,
    method: str | Method = "pseudolikelihood",
    bin_width: Any = None,
    min_spikes: int = DEFAULT_MIN_SPIKES,
    mask_electrodes: bool = True,
    mask_distance: float = DEFAULT_MASK_DISTANCE,
    rng: Seed = None,
) -> ReplayResult:
    """Test whether a task's network is reactivated after it, and find the assemblies that are.

    ``result.network`` is the `network_reactivation`. For the assemblies, groups are chosen from
    the task's couplings alone. Each must then pass four tests of the change from `pre` to `post`;
    see `Assembly`.

    Parameters
    ----------
    recording : Recording
    pre, task : str or Intervals
        As for `Recording.during`, such as ``"task & running"``. No two epochs may overlap.
    post : str or Intervals, or a list or a mapping by name of several
        Several are joined for the verdict, and ``result.by_epoch`` tests the groups in each.
    events, sleep_state
        As in `network_reactivation`. The assemblies too are then tested within the events, and
        their co-firing is per second of those. The fits are still of the whole rests.
    groups : list of lists of unit ids, or a mapping of them by name, optional
        Test these groups instead of the task's own. Choose them without looking at the rests, or
        their p-values mean nothing.
    method : str or Method
        How to make ``result.fits``, which the figures show. The verdicts do not depend on it.
        Pseudo-likelihood has ``l2=0.4`` here, unless you give another.
    bin_width : float, quantity or str, or a list of them
        Seconds, ``25 * pq.ms`` or ``"25ms"``. By default the tests pool 25, 50 and 100 ms. The
        fits are at the first width.
    min_spikes : int
        A unit with fewer spikes in the task, or in the rests together, is in no assembly.
    mask_electrodes : bool
        Take no evidence from pairs that sorting errors could make look coupled: those that share
        an electrode, lie close on one probe, or have spikes that coincide to within 0.5 ms far
        beyond chance. Duplicates are masked regardless. ``result.mask`` lists them all.
    mask_distance : float
        What counts as close, in µm. 0 turns that rule off.
    rng : int or numpy.random.Generator, optional
        For the members' stability, and fits that sample. The verdicts involve no chance.

    Examples
    --------
    >>> import spikeising as si
    >>> result = detect_replay(si.read("data"), rng=0)
    >>> result.assemblies[0].units
    (2, 5, 11, 14, 17)
    """
    require_recording(recording)
    design = ReplayDesign.of_parts(
        recording,
        pre,
        task,
        post,
        groups=None if groups is None else _checked_groups(groups, recording.unit_ids),
        method=method,
        bin_widths=bin_width,
        min_spikes=min_spikes,
        mask_electrodes=mask_electrodes,
        mask_distance=mask_distance,
        seed=resolve_seed(rng),
    )
    result = analyse(recording, like_with_like(design, recording, sleep_state, events))
    return (
        _with_names(result, groups, recording.unit_ids) if isinstance(groups, Mapping) else result
    )


def _with_names(result: ReplayResult, groups: Mapping[Any, Any], unit_ids: UnitIds) -> ReplayResult:
    names: dict[frozenset[UnitId], list[str]] = {}
    for name, units in zip(groups, as_groups(groups, unit_ids), strict=True):
        names.setdefault(frozenset(units).difference(result.excluded), []).append(str(name))
    named = (replace(c, name=", ".join(names[frozenset(c.units)])) for c in result.candidates)
    return replace(result, candidates=tuple(named))


def _checked_groups(given: Any, unit_ids: UnitIds) -> tuple[UnitIds, ...]:
    """Each group once, with its units in the recording's order."""
    groups = [tuple(sorted(each, key=unit_ids.index)) for each in as_groups(given, unit_ids)]
    if not groups:
        raise InputError("groups is empty. Leave it out to test the task's own groups.")
    if small := [list(each) for each in groups if len(each) < _FEWEST_MEMBERS]:
        raise InputError(
            f"A group needs {_FEWEST_MEMBERS} units, unlike {small[0]}. For the change of a "
            "pair's coupling, use si.compare."
        )
    return tuple(dict.fromkeys(groups))


def analyse(recording: Recording, design: ReplayDesign) -> ReplayResult:
    """Test the assemblies, and the whole network."""
    design = replace(design, shared=SharedWork(room=0))
    result = analyse_assemblies(recording, design)
    # Any warning about the time that was really recorded has now been given.
    design = replace(design, epochs=result.epochs, events=result.events)
    return replace(result, network=network_or_reason(analyse_network, recording, design))


def network_or_reason(
    test: Callable[[Recording, ReplayDesign], NetworkReactivation],
    recording: Recording,
    design: ReplayDesign,
) -> NetworkReactivation:
    """The network test, which is untestable where alone it would be refused."""
    try:
        return test(recording, design)
    except InputError as error:
        widths, reason = tuple(map(float, design.bin_widths)), "its data were refused, as follows"
        origin = origin_of(recording)
        return NetworkReactivation(bin_widths=widths, reason=reason, notes=(str(error),), **origin)


def analyse_assemblies(recording: Recording, design: ReplayDesign) -> ReplayResult:
    """Find and test the groups, check the data, and fit the epochs."""
    search = AssemblySearch(recording, design)
    binned = search.binned
    cautions = (
        *(Caution("reading", note) for note in recording.notes),
        *(Caution("binning", note) for note in binned.notes),
        *search.cautions(),
        *cautions_for(binned.states, binned.mask, [each.units for each in search.assemblies]),
    )
    task = search.recording, search.blocks["task"].intervals, binned.mask.usable, search.bin_widths
    return ReplayResult(
        with_behaviour(search.candidates, search.groups, *task),
        fit_epochs(binned, design),
        binned.mask,
        cautions,
        search.reason,
        design.min_spikes,
        design.mask_electrodes,
        design.seed,
        recording.quality_filter,
        bin_widths=tuple(map(float, search.bin_widths)),
        members=member_table(search),
        time_course=time_course_table(search),
        by_epoch=epoch_table(search),
        groups=design.groups,
        later={name: each.binning.intervals for name, each in binned.later.items() if each.binning},
        sleep_state=design.sleep_state,
        event_kind=design.event_kind,
        events=search.event_rests.events,
    )
