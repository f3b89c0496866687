"""The names under which each kind of object is stored.

This is the file format: docs/reference/result-files.md has it, and a change needs a new version.
"""

from dataclasses import fields
from functools import partial
from typing import Any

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
from spikeising.inference.registry import family_called, restore_method
from spikeising.inference.result import Fit
from spikeising.inference.settings import method_settings, plain_data
from spikeising.io.results.layout import Layout, Stored, StoredNames, record_layout
from spikeising.io.results.replay_layouts import ARCHIVED_LAYOUTS, REPLAY_LAYOUTS, finding_layout
from spikeising.maps.task_map import TaskMap
from spikeising.models.base import Model
from spikeising.models.gaussian import GaussianModel
from spikeising.models.ising import IsingModel
from spikeising.models.k_pairwise import KPairwiseModel
from spikeising.models.kinetic import KineticModel
from spikeising.models.potts import PottsModel
from spikeising.models.runaway import DataActivity
from spikeising.models.tree_bound import TreeBound
from spikeising.replay.analyses import ANALYSES
from spikeising.replay.finding import Finding
from spikeising.simulation.population import Simulation
from spikeising.spikes.behaviour.tracking import Tracking
from spikeising.spikes.binned.base import Binning
from spikeising.spikes.binned.moments import Moments
from spikeising.spikes.binned.samples import Samples
from spikeising.spikes.binned.states import States
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording
from spikeising.spikes.sorting.quality import QualityFilter
from spikeising.spikes.units import PAIR_DIMS

_SPIKE_COUNTS = StoredNames("binned_spikes dropped_spikes outside_spikes")
_FIT = StoredNames("details seed data", shortfall="convergence_message")
_PAIR_TESTS = StoredNames("error p_value q_value")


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
    "Binning": record_layout(Binning, "epoch intervals", **_SPIKE_COUNTS),
    "Samples": record_layout(Samples, "matrix unit_ids bin_width bin_times binning source cap"),
    "GaussianModel": record_layout(GaussianModel, "mean precision unit_ids"),
    "KPairwiseModel": Layout(KPairwiseModel, _store_k_pairwise_model, _restore_k_pairwise_model),
    "KineticModel": record_layout(KineticModel, "h J lags unit_ids bin_width data_activity"),
    "TaskMap": record_layout(
        TaskMap,
        "tasks unit_ids rates moves place position length_unit used_position tracked seconds "
        "information information_interval decoding_error chance_error is_directional reason",
    ),
    "PottsModel": record_layout(PottsModel, "h J unit_ids data_activity usual_states"),
    "GoodnessOfFit": record_layout(
        GoodnessOfFit,
        "statistics n_bins r_hat activity_from_silence activity_from_data on_fitted limits",
    ),
    "Information": record_layout(
        Information,
        "log_partition entropy independent_entropy log_likelihood held_out_log_likelihood "
        "multi_information_share estimates is_bound units bin_width",
    ),
    "Landscape": Layout(Landscape, _store_landscape, _restore_landscape),
    "DriveScan": record_layout(
        DriveScan, "groups switching_drives recurrence response model n_masked n_drifting seed"
    ),
    "Simulation": record_layout(
        Simulation, "recording assemblies ripples forward reverse left right"
    ),
    "TreeBound": record_layout(
        TreeBound, "model log_partition firing cofiring edge_weights valid_weights converged"
    ),
    **REPLAY_LAYOUTS,
}


def all_layouts() -> dict[str, Layout]:
    """Return the layout of every kind that a file can hold, by the kind's name.

    The result of an analysis that has no entry in `LAYOUTS` is stored field by field.
    """
    layouts = ARCHIVED_LAYOUTS | LAYOUTS  # an archived kind may be a subclass of a current one
    shared = {each.name for each in fields(Finding)}
    for analysis in ANALYSES.values():
        own = " ".join(each.name for each in fields(analysis.result) if each.name not in shared)
        layouts.setdefault(analysis.result.__name__, finding_layout(analysis.result, own))
    return layouts
