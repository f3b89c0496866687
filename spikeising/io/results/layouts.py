"""The names under which each kind of object is stored.

This is the file format: docs/reference/result-files.md has it, and a change needs a new version.
"""

from collections.abc import Callable
from dataclasses import fields, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from xarray import Variable

from spikeising._arrays import read_only
from spikeising.comparison.couplings import Comparison
from spikeising.diagnostics.drive.scan import DriveScan
from spikeising.diagnostics.entropy import Information
from spikeising.diagnostics.goodness import GoodnessOfFit
from spikeising.diagnostics.landscape import Landscape
from spikeising.errors import InputError
from spikeising.inference.ising.family import ISING
from spikeising.inference.registry import family_called, method_name, restore_method
from spikeising.inference.result import Fit
from spikeising.inference.settings import method_settings, plain_data
from spikeising.io.results.archived import (
    ArchivedActivation,
    ArchivedCohort,
    ArchivedReplayResult,
    ArchivedSequenceCohort,
    ArchivedSequences,
)
from spikeising.io.results.tagged_json import tagged, untagged
from spikeising.maps.task_map import TaskMap
from spikeising.models.base import Model
from spikeising.models.gaussian import GaussianModel
from spikeising.models.ising import IsingModel
from spikeising.models.k_pairwise import KPairwiseModel
from spikeising.models.kinetic import KineticModel
from spikeising.models.potts import PottsModel
from spikeising.models.runaway import DataActivity
from spikeising.models.tree_bound import TreeBound
from spikeising.replay.analyses import ANALYSES, analysis_called
from spikeising.replay.assemblies.assembly import Assembly
from spikeising.replay.assemblies.parameters import AssemblyParameters
from spikeising.replay.cohort.parameters import PoolingParameters
from spikeising.replay.cohort.result import Cohort
from spikeising.replay.controls.result import Controls
from spikeising.replay.design import ROLES, ReplayDesign
from spikeising.replay.finding import Finding
from spikeising.replay.measures.activity import Activation
from spikeising.replay.measures.classical import ClassicalMeasures
from spikeising.replay.measures.explained import ExplainedVariance
from spikeising.replay.network.result import NetworkReactivation
from spikeising.replay.result import ReplayResult
from spikeising.replay.sequences.result import Sequences
from spikeising.simulation.population import Simulation
from spikeising.spikes.behaviour.tracking import Tracking
from spikeising.spikes.binned.base import Binning
from spikeising.spikes.binned.moments import Moments
from spikeising.spikes.binned.samples import Samples
from spikeising.spikes.binned.states import States
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording
from spikeising.spikes.sorting.masking import PairMask
from spikeising.spikes.sorting.quality import QualityFilter
from spikeising.spikes.times import Seconds
from spikeising.spikes.units import PAIR_DIMS

Stored = dict[str, Any]


class Layout(NamedTuple):
    """A class, the function that gives its values by their stored names, and its inverse."""

    type: type
    store: Callable[[Any], Stored]
    restore: Callable[[Stored], Any]


class _Names(dict[str, str]):
    """The attribute for each stored name. After renaming one, give ``stored_name="new_name"``."""

    def __init__(self, unchanged: str, **renamed: str) -> None:
        super().__init__({name: name for name in unchanged.split()} | renamed)

    def of(self, item: Any, convert: Callable[[Any], Any] = lambda value: value) -> Stored:
        return {name: convert(getattr(item, attribute)) for name, attribute in self.items()}

    def arguments(self, stored: Stored, convert: Callable[[Any], Any] = lambda value: value) -> Any:
        return {attribute: convert(stored[name]) for name, attribute in self.items()}


def _record(kind: type, unchanged: str, **renamed: str) -> Layout:
    """The layout of a class whose attributes are stored as they are."""
    names = _Names(unchanged, **renamed)
    return Layout(
        kind, lambda item: names.of(item, tagged), lambda at: kind(**names.arguments(at, untagged))
    )


_SPIKE_COUNTS = _Names("binned_spikes dropped_spikes outside_spikes")
_FIT = _Names("details seed data", shortfall="convergence_message")
_PAIR_TESTS = _Names("error p_value q_value")
_REPLAY = _Names(
    "network assembly_reason cautions members time_course by_epoch excluded bin_widths version "
    "checksum has_usable_units"
)
_ARCHIVED_REPLAY = _Names(
    "min_spikes mask_electrodes seed version network cautions checksum", obstacle="reason"
)
_FINDING = (
    "effect interval p_value table reason cautions notes guards two_sided_guards "
    "degrees_of_freedom epochs sleep_state event_kind parameters source version name region"
)
_ASSEMBLY = _Names(
    "verdict p_value weight effect effect_low effect_high cofiring_pre cofiring_post "
    "p_change p_specificity p_cofiring p_group_wide p_swapped "
    "specificity_score specificity_skew name "
    "behaviour cofiring_running cofiring_still rate_running rate_still"
)


def _store_recording(recording: Recording) -> Stored:
    return {
        "unit": recording.unit_ids,
        "spike_time": Variable("spike", np.concatenate(recording.trains)),
        "n_spikes": Variable("unit", [len(train) for train in recording.trains]),
        "properties": [_store_property(name, column) for name, column in recording.units.items()],
        "epochs": {name: list(each) for name, each in recording.epochs.items()},
        "observed": recording.observed and [list(each) for each in recording.observed],
        "source": recording.source,
        "notes": recording.notes,
        "quality_filter": recording.quality_filter,
        "known_to_run": list(recording.known_to_run),
        "tracking": recording.tracking,
        "name": recording.name,
        "scoring": recording.scoring,
    }


def _store_property(name: Any, column: "pd.Series[Any]") -> tuple[Any, str, list[Any]]:
    values = plain_data(column.astype(object).where(column.notna(), None).tolist())
    try:
        restored = pd.Series(values, column.index, str(column.dtype))
    except (TypeError, ValueError):
        restored = None
    if restored is None or not restored.dropna().equals(column.dropna()):
        raise InputError(
            f"The unit property {name!r} cannot be saved as it is. Only numbers, booleans and "
            f"text can: convert it, as in rec.units[{name!r}] = rec.units[{name!r}].astype(str)."
        )
    return name, str(column.dtype), values


def _restore_recording(at: Stored) -> Recording:
    index = pd.Index(at["unit"], name="unit")
    columns = {name: pd.Series(values, index, dtype) for name, dtype, values in at["properties"]}
    recording = Recording(
        at["unit"],
        tuple(map(read_only, np.split(at["spike_time"], np.cumsum(at["n_spikes"])[:-1]))),
        pd.DataFrame(columns, index),
        {},
        at["observed"] and tuple(map(Intervals, at["observed"])),
        at["source"],
        tuple(at["notes"]),
        at["quality_filter"] and QualityFilter(*at["quality_filter"]),
        Intervals(at["known_to_run"]),
        at["tracking"],
        at["name"],
        tuple(at["scoring"]),
    )
    return recording.with_epochs(at["epochs"])


def _store_tracking(tracking: Tracking) -> Stored:
    return {
        "time": Variable("sample", tracking.times),
        "position": Variable(("sample", "axis"), tracking.position),
        "speed": Variable("sample", tracking.speed),
        "length_unit": tracking.unit,
    }


def _restore_tracking(at: Stored) -> Tracking:
    return Tracking(at["time"], at["position"], at["speed"], at["length_unit"])


def _store_states(states: States) -> Stored:
    stored: Stored = {
        "unit": states.unit_ids,
        "n_active": Variable("bin", states.n_active),
        "active_unit": Variable("activation", states.matrix.indices),
        "bin_width": states.bin_width,
        "binning": None,
        "source": states.source,
    }
    if states.bin_times is not None:
        stored["bin_time"] = Variable("bin", states.bin_times)
    if states.event_stops is not None:
        stored["event_stop"] = Variable("bin", states.event_stops)
    if binning := states.binning:
        stored |= _SPIKE_COUNTS.of(binning, partial(Variable, "unit"))
        stored["binning"] = {"epoch": binning.epoch, "intervals": list(binning.intervals)}
    return stored


def _restore_states(at: Stored) -> States:
    indices, indptr = at["active_unit"].copy(), np.cumsum(np.r_[0, at["n_active"]])
    shape = len(indptr) - 1, len(at["unit"])
    matrix = sparse.csr_array((np.ones(len(indices), np.int32), indices, indptr), shape=shape)
    matrix.check_format(full_check=True)  # the kernels trust these indices
    binning = None
    if origin := at["binning"]:
        intervals = Intervals(origin["intervals"])
        binning = Binning(origin["epoch"], intervals, **_SPIKE_COUNTS.arguments(at))
    clock = at["bin_width"], at.get("bin_time")
    return States(
        matrix, at["unit"], *clock, binning, at["source"], event_stops=at.get("event_stop")
    )


def _store_moments(moments: Moments) -> Stored:
    cofiring = Variable(PAIR_DIMS, moments.cofiring)
    return {"unit": moments.unit_ids, "cofiring": cofiring, "n_bins": moments.n_bins}


def _parameters(model: Model, names: tuple[str, ...]) -> Stored:
    dataset = model.to_xarray()
    return {"unit": model.unit_ids} | {name: dataset[name].variable for name in names}


def _store_ising_model(model: IsingModel) -> Stored:
    return _parameters(model, ("h", "J")) | {"data_activity": model.data_activity}


def _restore_ising_model(at: Stored) -> IsingModel:
    activity = at["data_activity"] and DataActivity(*at["data_activity"])
    return IsingModel(at["h"], at["J"], at["unit"], data_activity=activity)


def _store_k_pairwise_model(model: KPairwiseModel) -> Stored:
    return _parameters(model, ("h", "J", "V")) | {"data_activity": model.data_activity}


def _restore_k_pairwise_model(at: Stored) -> KPairwiseModel:
    activity = at["data_activity"] and DataActivity(*at["data_activity"])
    return KPairwiseModel(at["h"], at["J"], at["V"], at["unit"], data_activity=activity)


def _store_fit(fit: Fit[Any]) -> Stored:
    return {
        **_parameters(fit.model, fit.family.parameters),
        **_FIT.of(fit),
        "floored": Variable(PAIR_DIMS, fit.floored),
        "family": fit.family.name,
        "method": fit.family.name_of(fit.method),
        "settings": method_settings(fit.method),
        "requested": method_settings(fit.requested),
        "excluded": list(fit.excluded.items()),
    }


def _restore_fit(at: Stored) -> Fit[Any]:
    family = family_called(at["family"])
    return Fit(
        model=family.model(*(at[name] for name in family.parameters), at["unit"]),
        family=family,
        method=restore_method(family, at["method"], at["settings"]),
        requested=restore_method(family, at["method"], at["requested"]),
        excluded=dict(at["excluded"]),
        floored=at["floored"],
        **_FIT.arguments(at),
    )


def _store_comparison(comparison: Comparison) -> Stored:
    return {
        "unit": comparison.unit_ids,
        "names": list(comparison.fits),
        "unit_terms_removed": comparison.unit_terms_removed,
        "masked": None if comparison.masked is None else Variable("pair", comparison.masked),
        **_PAIR_TESTS.of(comparison, partial(Variable, ("contrast", "pair"))),
        **{f"fit_{k}": fit for k, fit in enumerate(comparison.fits.values())},
    }


def _restore_comparison(at: Stored) -> Comparison:
    fits = {name: at[f"fit_{k}"] for k, name in enumerate(at["names"])}
    options = {name: at[name] for name in ("unit_terms_removed", "masked")}
    return Comparison(fits, **_PAIR_TESTS.arguments(at), **options)


def _store_landscape(landscape: Landscape) -> Stored:
    stored = {"model": landscape.model, "minima": landscape.minima, "names": list(landscape.states)}
    for k, name in enumerate(landscape.states):
        stored |= {f"states_{k}": landscape.states[name], f"basins_{k}": landscape.basins[name]}
    return stored


def _restore_landscape(at: Stored) -> Landscape:
    states, basins = (
        {name: at[f"{kind}_{k}"] for k, name in enumerate(at["names"])}
        for kind in ("states", "basins")
    )
    return Landscape(at["model"], at["minima"], states, basins)


def _store_assemblies(result: ReplayResult | ArchivedReplayResult) -> Stored:
    rows, unit_ids = [_ASSEMBLY.of(each) for each in result.candidates], result.unit_ids
    member = np.array([[u in each.units for u in unit_ids] for each in result.candidates], bool)
    return {
        "unit": unit_ids,
        **{name: Variable("candidate", [row[name] for row in rows]) for name in _ASSEMBLY},
        "member": Variable(("candidate", "unit"), member.reshape(-1, len(unit_ids))),
        "mask_rule": Variable(PAIR_DIMS, result.mask.rule),
        "mask_distance": result.mask.distance,
        "n_unlocated": result.mask.n_unlocated,
        "quality_filter": result.quality_filter,
        **(vars(result).get("fits") or result.states),  # a fit that was made holds its states
    }


def _restore_assemblies(at: Stored) -> Stored:
    unit_ids, evidence = at["unit"], _ASSEMBLY.arguments(at, np.ndarray.tolist)
    candidates = tuple(
        Assembly(
            units=tuple(unit_ids[i] for i in np.flatnonzero(member)),
            **{name: values[k] for name, values in evidence.items()},
        )
        for k, member in enumerate(at["member"])
    )
    rule = read_only(at["mask_rule"], np.int8)
    return {
        "candidates": candidates,
        "fits": {role: at[role] for role in ROLES if isinstance(at.get(role), Fit)},
        "mask": PairMask(unit_ids, rule, at["mask_distance"], at["n_unlocated"]),
        "quality_filter": at["quality_filter"] and QualityFilter(*at["quality_filter"]),
    }


def _store_replay(result: ReplayResult) -> Stored:
    method = result.design.method
    design = vars(result.design) | {"method": None}
    records = {
        "design": tagged(design),
        "method": method_name(method),
        "settings": method_settings(method),
        "parameters": tagged(result.parameters),
    }
    return _store_assemblies(result) | _REPLAY.of(result, tagged) | records


def _restore_replay(at: Stored) -> ReplayResult:
    design, restored = untagged(at["design"]), _restore_assemblies(at)
    design["bin_widths"] = [*map(Seconds, design["bin_widths"])]
    design["method"] = restore_method(ISING, at["method"], at["settings"])
    fits = restored.pop("fits")
    result = ReplayResult(
        states={role: fits[role].states if fits else at[role] for role in ROLES if role in at},
        design=ReplayDesign(**design),
        parameters=AssemblyParameters.from_values(untagged(at["parameters"])),
        **restored,
        **_REPLAY.arguments(at, untagged),
    )
    if fits:  # they need not be made again
        vars(result)["fits"] = fits
    return result


def _store_archived_replay(result: ArchivedReplayResult) -> Stored:
    return _store_assemblies(result) | _ARCHIVED_REPLAY.of(result, tagged)


def _restore_archived_replay(at: Stored) -> ArchivedReplayResult:
    return ArchivedReplayResult(
        **_restore_assemblies(at), **_ARCHIVED_REPLAY.arguments(at, untagged)
    )


def _finding(kind: type[Finding], names: str) -> Layout:
    """The layout of an analysis's result, which has the `names` besides those of any finding."""
    layout = _record(kind, f"{_FINDING} {names}")

    def restore(at: Stored) -> Finding:
        defaults = analysis_called(kind.words.name).parameters
        finding: Finding = layout.restore(at)
        return replace(finding, parameters=defaults.from_values(untagged(at["parameters"])))

    return layout._replace(restore=restore)


_COHORT = _Names(
    "recordings p_value effect interval table by_animal differences measure by pooling"
)


def _store_cohort(cohort: Cohort) -> Stored:
    return _COHORT.of(cohort, tagged) | {"parameters": [*map(tagged, cohort.parameters)]}


def _restore_cohort(at: Stored, kind: type[Cohort] = Cohort) -> Cohort:
    values, defaults = _COHORT.arguments(at, untagged), analysis_called(at["measure"]).parameters
    values["pooling"] = PoolingParameters.from_values(values["pooling"])
    return kind(**values, parameters=tuple(map(defaults.from_values, untagged(at["parameters"]))))


_NETWORK = _finding(
    NetworkReactivation,
    "by_width differences time_course trend without_electrode couplings bin_widths excluded "
    "depends_on first_area by_behaviour behaviour_rule event_rates events around_events "
    "participation method method_settings are_bursts_balanced per_second",
)
# A group shares its parent's dimensions, and the network has more units than the assemblies.
_NETWORK_DIMS = {dim: f"network_{dim}" for dim in ("unit", *PAIR_DIMS)}


def _store_network(network: NetworkReactivation) -> Stored:
    renamed = network.couplings.rename({} if network.reason else _NETWORK_DIMS)
    return _NETWORK.store(network) | {"couplings": renamed}


def _restore_network(at: Stored) -> NetworkReactivation:
    dims = {} if at["reason"] else {stored: dim for dim, stored in _NETWORK_DIMS.items()}
    network: NetworkReactivation = _NETWORK.restore(
        at | {"couplings": at["couplings"].rename(dims)}
    )
    return network


_SEQUENCES = _finding(
    Sequences,
    "rests events routes task_map order seed whole_map sampling_error route_effects event_cells "
    "event_times",
)


def _store_sequences(found: Sequences) -> Stored:
    # No Ising method has a part in this analysis.
    design = found.design and {k: v for k, v in vars(found.design).items() if k != "method"}
    return _SEQUENCES.store(found) | {"design": tagged(design)}


def _restore_sequences(at: Stored) -> Sequences:
    if design := untagged(at["design"]):
        design = ReplayDesign(**design | {"bin_widths": [*map(Seconds, design["bin_widths"])]})
    found: Sequences = _SEQUENCES.restore(at)
    return replace(found, design=design)


LAYOUTS = {
    "Recording": Layout(Recording, _store_recording, _restore_recording),
    "Tracking": Layout(Tracking, _store_tracking, _restore_tracking),
    "States": Layout(States, _store_states, _restore_states),
    "Moments": Layout(
        Moments, _store_moments, lambda at: Moments(at["cofiring"], at["n_bins"], at["unit"])
    ),
    "IsingModel": Layout(IsingModel, _store_ising_model, _restore_ising_model),
    "Fit": Layout(Fit, _store_fit, _restore_fit),
    "Comparison": Layout(Comparison, _store_comparison, _restore_comparison),
    "ReplayResult": Layout(ReplayResult, _store_replay, _restore_replay),
    "Activation": _record(Activation, "units strength events event_times rates window epochs"),
    "Binning": _record(Binning, "epoch intervals", **_SPIKE_COUNTS),
    "Samples": _record(Samples, "matrix unit_ids bin_width bin_times binning source cap"),
    "GaussianModel": _record(GaussianModel, "mean precision unit_ids"),
    "KPairwiseModel": Layout(KPairwiseModel, _store_k_pairwise_model, _restore_k_pairwise_model),
    "KineticModel": _record(KineticModel, "h J lags unit_ids bin_width data_activity"),
    "Sequences": Layout(Sequences, _store_sequences, _restore_sequences),
    "TaskMap": _record(
        TaskMap,
        "tasks unit_ids rates moves place position length_unit used_position tracked seconds "
        "information information_interval decoding_error chance_error is_directional reason",
    ),
    "PottsModel": _record(PottsModel, "h J unit_ids data_activity usual_states"),
    "ClassicalMeasures": _record(
        ClassicalMeasures,
        "explained_variance reverse_explained_variance ica potentiation potentiation_matrix "
        "potentiated_group coactivation explained_variance_interval "
        "reverse_explained_variance_interval potentiation_interval potentiation_null",
    ),
    "ExplainedVariance": _record(ExplainedVariance, "value interval reverse reverse_interval"),
    "NetworkReactivation": Layout(NetworkReactivation, _store_network, _restore_network),
    "Cohort": Layout(Cohort, _store_cohort, _restore_cohort),
    "Controls": _record(Controls, "table analysis runs"),
    "GoodnessOfFit": _record(
        GoodnessOfFit,
        "statistics n_bins r_hat activity_from_silence activity_from_data on_fitted limits",
    ),
    "Information": _record(
        Information,
        "log_partition entropy independent_entropy log_likelihood held_out_log_likelihood "
        "multi_information_share estimates is_bound units bin_width",
    ),
    "Landscape": Layout(Landscape, _store_landscape, _restore_landscape),
    "DriveScan": _record(
        DriveScan, "groups switching_drives recurrence response model n_masked seed"
    ),
    "Simulation": _record(Simulation, "recording assemblies ripples forward reverse left right"),
    "TreeBound": _record(
        TreeBound, "model log_partition firing cofiring edge_weights valid_weights converged"
    ),
}
_ARCHIVED = {
    "ArchivedReplayResult": Layout(
        ArchivedReplayResult, _store_archived_replay, _restore_archived_replay
    ),
    "ArchivedSequences": _finding(ArchivedSequences, "rests events order undirected seed"),
    "ArchivedSequenceCohort": Layout(
        ArchivedSequenceCohort, _store_cohort, partial(_restore_cohort, kind=ArchivedSequenceCohort)
    ),
    "ArchivedCohort": _record(ArchivedCohort, "recordings p_value"),
    "ArchivedActivation": _record(
        ArchivedActivation, "units strength events event_times rates window"
    ),
}


def all_layouts() -> dict[str, Layout]:
    """Return the layout of every kind that a file can hold, by the kind's name.

    The result of an analysis that has no entry in `LAYOUTS` is stored field by field.
    """
    layouts = _ARCHIVED | LAYOUTS  # an archived kind may be a subclass of a current one
    shared = {each.name for each in fields(Finding)}
    for analysis in ANALYSES.values():
        own = " ".join(each.name for each in fields(analysis.result) if each.name not in shared)
        layouts.setdefault(analysis.result.__name__, _finding(analysis.result, own))
    return layouts
