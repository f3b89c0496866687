"""How each kind of object is laid out as a tree of labelled arrays.

This is the file format: docs/result-files.md describes it, and any change needs a new version.
"""

import json
from collections.abc import Callable
from dataclasses import fields
from functools import partial
from math import comb
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray
from scipy import sparse

from spikeising._arrays import read_only
from spikeising.comparison.couplings import Comparison
from spikeising.diagnostics.entropy import Information
from spikeising.diagnostics.goodness import GoodnessOfFit
from spikeising.errors import InputError, listing
from spikeising.inference.gaussian.fitting import GaussianFit
from spikeising.inference.potts.fitting import PottsFit
from spikeising.inference.registry import method_name, method_settings, plain_data, restore_method
from spikeising.inference.result import Fit
from spikeising.io.results.records import decode_record, encode_record
from spikeising.models.gaussian import GaussianModel
from spikeising.models.ising import IsingModel
from spikeising.models.potts import PottsModel
from spikeising.models.runaway import DataActivity
from spikeising.models.tree_bound import TreeBound
from spikeising.replay.cohort import Cohort
from spikeising.replay.controls import Controls
from spikeising.replay.data_checks import Caution
from spikeising.replay.measures.activity import Activation
from spikeising.replay.measures.classical import ClassicalMeasures
from spikeising.replay.result import ROLES, Assembly, ReplayResult
from spikeising.simulation.population import Simulation
from spikeising.spikes.binned.base import Binning
from spikeising.spikes.binned.moments import Moments
from spikeising.spikes.binned.samples import Samples
from spikeising.spikes.binned.states import States
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording
from spikeising.spikes.sorting.masking import RULES, PairMask
from spikeising.spikes.sorting.quality import QualityFilter
from spikeising.spikes.units import PAIR_DIMS, UnitIds, as_unit_ids, unit_coords

_SPIKE_COUNTS = ("binned_spikes", "dropped_spikes", "outside_spikes")
_PAIR_TESTS = ("error", "p_value", "q_value")
_REPLAY_FACTS = ("obstacle", "min_spikes", "mask_electrodes", "seed")
_EVIDENCE = [field.name for field in fields(Assembly) if field.name != "units"]


def encode(item: Any) -> xr.DataTree:
    """The tree for any object that can be saved."""
    for kind, codec in _CODECS.items():
        if isinstance(item, codec.type):
            tree = codec.encode(item)
            tree.attrs["kind"] = kind
            return tree
    raise InputError(
        f"Cannot save a {type(item).__name__}. si.save takes a result, such as a "
        f"{listing(_CODECS)}, and then a path."
    )


def decode(tree: xr.DataTree) -> Any:
    """The inverse of `encode`."""
    return _CODECS[tree.attrs["kind"]].decode(tree)


def _node(
    variables: dict[str, Any],
    unit_ids: UnitIds,
    children: dict[str, Any] | None = None,
    **facts: Any,
) -> xr.DataTree:
    """A group. Its plain facts go in one JSON attribute, since netCDF's own lose their types."""
    dataset = xr.Dataset(variables, unit_coords(unit_ids), {"facts": json.dumps(plain_data(facts))})
    return xr.DataTree(dataset, {name: encode(child) for name, child in (children or {}).items()})


def _facts(tree: xr.DataTree) -> Any:
    return json.loads(tree.attrs["facts"])


def _array(tree: xr.DataTree, name: str) -> NDArray[Any]:
    return tree.dataset[name].values


def _unit_ids(tree: xr.DataTree) -> UnitIds:
    return as_unit_ids(_array(tree, "unit"))


def _encode_recording(recording: Recording) -> xr.DataTree:
    variables = {
        "spike_time": ("spike", np.concatenate(recording.trains)),
        "n_spikes": ("unit", [len(train) for train in recording.trains]),
    }
    properties = [_encode_property(name, column) for name, column in recording.units.items()]
    return _node(
        variables,
        recording.unit_ids,
        properties=properties,
        epochs={name: list(each) for name, each in recording.epochs.items()},
        observed=recording.observed and [list(each) for each in recording.observed],
        source=recording.source,
        notes=recording.notes,
        quality_filter=recording.quality_filter,
        known_to_run=list(recording.known_to_run),
    )


def _encode_property(name: Any, column: "pd.Series[Any]") -> tuple[Any, str, list[Any]]:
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


def _decode_recording(tree: xr.DataTree) -> Recording:
    facts, unit_ids = _facts(tree), _unit_ids(tree)
    trains = np.split(_array(tree, "spike_time"), np.cumsum(_array(tree, "n_spikes"))[:-1])
    index = pd.Index(unit_ids, name="unit")
    columns = {name: pd.Series(values, index, dtype) for name, dtype, values in facts["properties"]}
    observed = facts["observed"] and tuple(map(Intervals, facts["observed"]))
    recording = Recording(
        unit_ids,
        tuple(map(read_only, trains)),
        pd.DataFrame(columns, index),
        {},
        observed,
        facts["source"],
        tuple(facts.get("notes", ())),
        _decode_quality_filter(facts),
        Intervals(facts.get("known_to_run", ())),
    )
    return recording.with_epochs(facts["epochs"])


def _decode_quality_filter(facts: Any) -> QualityFilter | None:
    stored = facts.get("quality_filter")  # absent before format 3, as the notes are
    return QualityFilter(*stored) if stored else None


def _encode_states(states: States) -> xr.DataTree:
    variables: dict[str, Any] = {
        "n_active": ("bin", states.n_active),
        "active_unit": ("activation", states.matrix.indices),
    }
    if states.bin_times is not None:
        variables["bin_time"] = ("bin", states.bin_times)
    origin = None
    if binning := states.binning:
        variables |= {name: ("unit", getattr(binning, name)) for name in _SPIKE_COUNTS}
        origin = {
            "epoch": binning.epoch,
            "intervals": list(binning.intervals),
        }
    return _node(
        variables, states.unit_ids, bin_width=states.bin_width, binning=origin, source=states.source
    )


def _decode_states(tree: xr.DataTree) -> States:
    facts, unit_ids = _facts(tree), _unit_ids(tree)
    indices, indptr = _array(tree, "active_unit"), np.cumsum(np.r_[0, _array(tree, "n_active")])
    matrix = sparse.csr_array(
        (np.ones(len(indices), np.int32), indices, indptr), shape=(len(indptr) - 1, len(unit_ids))
    )
    matrix.check_format(full_check=True)  # the kernels trust these indices
    binning = None
    if origin := facts["binning"]:
        counts = (_array(tree, name) for name in _SPIKE_COUNTS)
        binning = Binning(origin["epoch"], Intervals(origin["intervals"]), *counts)
    times = _array(tree, "bin_time") if "bin_time" in tree else None
    return States(matrix, unit_ids, facts["bin_width"], times, binning, facts["source"])


def _encode_moments(moments: Moments) -> xr.DataTree:
    return _node(
        {"cofiring": (PAIR_DIMS, moments.cofiring)}, moments.unit_ids, n_bins=moments.n_bins
    )


def _decode_moments(tree: xr.DataTree) -> Moments:
    return Moments(_array(tree, "cofiring"), _facts(tree)["n_bins"], _unit_ids(tree))


def _parameters(model: IsingModel) -> dict[str, Any]:
    return {"h": ("unit", model.h), "J": (PAIR_DIMS, model.J)}


def _encode_model(model: IsingModel) -> xr.DataTree:
    return _node(_parameters(model), model.unit_ids, data_activity=model.data_activity)


def _decode_model(tree: xr.DataTree) -> IsingModel:
    activity = _facts(tree).get("data_activity")
    h, J = _array(tree, "h"), _array(tree, "J")
    return IsingModel(h, J, _unit_ids(tree), data_activity=activity and DataActivity(*activity))


def _encode_fit(fit: Fit) -> xr.DataTree:
    return _node(
        {**_parameters(fit.model), "floored": (PAIR_DIMS, fit.floored)},
        fit.model.unit_ids,
        {"data": fit.data},
        method=method_name(fit.method),
        settings=method_settings(fit.method),
        requested=method_settings(fit.requested),
        excluded=list(fit.excluded.items()),
        shortfall=fit.shortfall,
        details=fit.details,
        seed=fit.seed,
    )


def _decode_fit(tree: xr.DataTree) -> Fit:
    facts = _facts(tree)
    return Fit(
        model=_decode_model(tree),
        method=restore_method(facts["method"], facts["settings"]),
        requested=restore_method(facts["method"], facts["requested"]),
        data=decode(tree.children["data"]),
        excluded=dict(facts["excluded"]),
        shortfall=facts["shortfall"],
        floored=read_only(_array(tree, "floored"), bool),
        details=facts["details"],
        seed=facts["seed"],
    )


def _encode_comparison(comparison: Comparison) -> xr.DataTree:
    variables = {name: (("contrast", "pair"), getattr(comparison, name)) for name in _PAIR_TESTS}
    fits = {f"fit_{k}": fit for k, fit in enumerate(comparison.fits.values())}
    return _node(variables, comparison.unit_ids, fits, names=list(comparison.fits))


def _decode_comparison(tree: xr.DataTree) -> Comparison:
    fits = {name: decode(tree.children[f"fit_{k}"]) for k, name in enumerate(_facts(tree)["names"])}
    return Comparison(fits, *(read_only(_array(tree, name)) for name in _PAIR_TESTS))


def _encode_replay(result: ReplayResult) -> xr.DataTree:
    candidates, unit_ids = result.candidates, result.unit_ids
    variables: dict[str, Any] = {
        name: ("candidate", [getattr(each, name) for each in candidates]) for name in _EVIDENCE
    }
    member = np.array([[unit in each.units for unit in unit_ids] for each in candidates], bool)
    variables["member"] = (("candidate", "unit"), member.reshape(-1, len(unit_ids)))
    variables["mask_rule"] = (PAIR_DIMS, result.mask.rule)
    facts = {name: getattr(result, name) for name in ("cautions", "version", *_REPLAY_FACTS)}
    facts["quality_filter"] = result.quality_filter
    facts |= {"mask_distance": result.mask.distance, "n_unlocated": result.mask.n_unlocated}
    return _node(variables, unit_ids, dict(result.fits), **facts)


def _decode_replay(tree: xr.DataTree) -> ReplayResult:
    facts, unit_ids = _facts(tree), _unit_ids(tree)
    evidence = {name: _array(tree, name).tolist() for name in _EVIDENCE}
    candidates = tuple(
        Assembly(
            units=tuple(unit_ids[i] for i in np.flatnonzero(member)),
            **{name: values[k] for name, values in evidence.items()},
        )
        for k, member in enumerate(_array(tree, "member"))
    )
    fits = {role: decode(tree.children[role]) for role in ROLES}
    cautions = tuple(Caution(check, text, tuple(units)) for check, text, units in facts["cautions"])
    plain = {name: facts[name] for name in _REPLAY_FACTS}
    plain["version"] = facts.get("version", "0.1.0")  # the only release to write format 1
    plain["quality_filter"] = _decode_quality_filter(facts)
    return ReplayResult(candidates, fits, _decode_mask(tree, cautions), cautions, **plain)


def _decode_mask(tree: xr.DataTree, cautions: tuple[Caution, ...]) -> PairMask:
    facts, unit_ids = _facts(tree), _unit_ids(tree)
    if "mask_rule" in tree:
        rule = read_only(_array(tree, "mask_rule"), np.int8)
        return PairMask(unit_ids, rule, facts["mask_distance"], facts["n_unlocated"])
    # Formats 1 and 2 gave one number to the units of an electrode, and to duplicates.
    sites = _array(tree, "site")
    named = {unit for each in cautions if each.check == "duplicates" for unit in each.units}
    is_twin = np.array([unit in named or not facts["mask_electrodes"] for unit in unit_ids])
    rule = np.where(np.outer(is_twin, is_twin), RULES.index("duplicate"), RULES.index("electrode"))
    rule *= (sites[:, None] == sites) & ~np.eye(len(sites), dtype=bool)
    n_unlocated = 0 if facts["mask_electrodes"] else comb(len(sites), 2)
    return PairMask(unit_ids, read_only(rule, np.int8), 0.0, n_unlocated)


class _Codec(NamedTuple):
    type: type
    encode: Callable[[Any], xr.DataTree]
    decode: Callable[[xr.DataTree], Any]


_CODECS = {
    "Recording": _Codec(Recording, _encode_recording, _decode_recording),
    "States": _Codec(States, _encode_states, _decode_states),
    "Moments": _Codec(Moments, _encode_moments, _decode_moments),
    "IsingModel": _Codec(IsingModel, _encode_model, _decode_model),
    "Fit": _Codec(Fit, _encode_fit, _decode_fit),
    "Comparison": _Codec(Comparison, _encode_comparison, _decode_comparison),
    "ReplayResult": _Codec(ReplayResult, _encode_replay, _decode_replay),
} | {
    record.__name__: _Codec(
        record, partial(encode_record, encode=encode), partial(decode_record, record, decode=decode)
    )
    for record in (
        Activation,
        Binning,
        GaussianFit,
        GaussianModel,
        PottsFit,
        PottsModel,
        Samples,
        ClassicalMeasures,
        Cohort,
        Controls,
        GoodnessOfFit,
        Information,
        Simulation,
        TreeBound,
    )
}
