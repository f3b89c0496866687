"""The names under which the results of the replay analyses are stored; see `layouts`."""

from dataclasses import replace
from functools import partial

import numpy as np
from xarray import Variable

from spikeising._arrays import read_only
from spikeising.inference.ising.family import ISING
from spikeising.inference.registry import method_name, restore_method
from spikeising.inference.result import Fit
from spikeising.inference.settings import method_settings
from spikeising.io.results.archived import (
    ArchivedActivation,
    ArchivedCohort,
    ArchivedReplayResult,
    ArchivedSequenceCohort,
    ArchivedSequences,
)
from spikeising.io.results.layout import Layout, Stored, StoredNames, record_layout
from spikeising.io.results.tagged_json import tagged, untagged
from spikeising.replay.analyses import analysis_called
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
from spikeising.spikes.sorting.masking import PairMask
from spikeising.spikes.sorting.quality import QualityFilter
from spikeising.spikes.times import Seconds
from spikeising.spikes.units import PAIR_DIMS

_REPLAY = StoredNames(
    "network assembly_reason cautions members time_course by_epoch excluded bin_widths version "
    "checksum has_usable_units effect_unit"
)
_ARCHIVED_REPLAY = StoredNames(
    "min_spikes mask_electrodes seed version network cautions checksum", obstacle="reason"
)
_FINDING = (
    "effect interval p_value table reason cautions notes guards two_sided_guards "
    "degrees_of_freedom epochs sleep_state event_kind parameters source version name region"
)
_ASSEMBLY = StoredNames(
    "verdict p_value weight effect effect_low effect_high cofiring_pre cofiring_post "
    "p_change p_specificity p_cofiring p_group_wide p_swapped "
    "specificity_score specificity_skew name "
    "behaviour cofiring_running cofiring_still rate_running rate_still"
)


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


def finding_layout(kind: type[Finding], names: str) -> Layout:
    """The layout of an analysis's result, which has the `names` besides those of any finding."""
    layout = record_layout(kind, f"{_FINDING} {names}")

    def restore(at: Stored) -> Finding:
        defaults = analysis_called(kind.words.name).parameters
        finding: Finding = layout.restore(at)
        return replace(finding, parameters=defaults.from_values(untagged(at["parameters"])))

    return layout._replace(restore=restore)


_COHORT = StoredNames(
    "recordings p_value effect interval table by_animal differences measure by pooling"
)


def _store_cohort(cohort: Cohort) -> Stored:
    return _COHORT.of(cohort, tagged) | {"parameters": [*map(tagged, cohort.parameters)]}


def _restore_cohort(at: Stored, kind: type[Cohort] = Cohort) -> Cohort:
    values, defaults = _COHORT.arguments(at, untagged), analysis_called(at["measure"]).parameters
    values["pooling"] = PoolingParameters.from_values(values["pooling"])
    return kind(**values, parameters=tuple(map(defaults.from_values, untagged(at["parameters"]))))


_NETWORK = finding_layout(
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


_SEQUENCES = finding_layout(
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


REPLAY_LAYOUTS = {
    "ReplayResult": Layout(ReplayResult, _store_replay, _restore_replay),
    "Activation": record_layout(
        Activation, "units strength events event_times rates window epochs"
    ),
    "Sequences": Layout(Sequences, _store_sequences, _restore_sequences),
    "ClassicalMeasures": record_layout(
        ClassicalMeasures,
        "explained_variance reverse_explained_variance ica potentiation potentiation_matrix "
        "potentiated_group coactivation explained_variance_interval "
        "reverse_explained_variance_interval potentiation_interval potentiation_null",
    ),
    "ExplainedVariance": record_layout(
        ExplainedVariance, "value interval reverse reverse_interval"
    ),
    "NetworkReactivation": Layout(NetworkReactivation, _store_network, _restore_network),
    "Cohort": Layout(Cohort, _store_cohort, _restore_cohort),
    "Controls": record_layout(Controls, "table analysis runs"),
}
ARCHIVED_LAYOUTS = {
    "ArchivedReplayResult": Layout(
        ArchivedReplayResult, _store_archived_replay, _restore_archived_replay
    ),
    "ArchivedSequences": finding_layout(ArchivedSequences, "rests events order undirected seed"),
    "ArchivedSequenceCohort": Layout(
        ArchivedSequenceCohort, _store_cohort, partial(_restore_cohort, kind=ArchivedSequenceCohort)
    ),
    "ArchivedCohort": record_layout(ArchivedCohort, "recordings p_value"),
    "ArchivedActivation": record_layout(
        ArchivedActivation, "units strength events event_times rates window"
    ),
}
