import dataclasses
import json
from collections.abc import Mapping
from pathlib import Path

import h5py
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy import sparse

import spikeising as si
from spikeising.inference.settings import method_settings
from spikeising.io.results.layouts import LAYOUTS
from spikeising.spikes.trains import ordered_checksum
from tests import references as ref
from tests.io.saved_values import at, digest

FIXTURES = Path(__file__).parent / "saved"
OF_11 = ["method", "has_baseline", "is_per_second"]
ADDED_COLUMNS = {
    "version-8-cohort.nc": ["recording", "n_tasks", "n_rests", "cautions", "parameters", *OF_11],
    "version-9-cohort.nc": ["parameters", *OF_11],
    "version-10-cohort.nc": OF_11,
}


def assert_same(a, b):
    if a is b:
        return
    assert type(a) is type(b) or isinstance(a, float) == isinstance(b, float) is True
    if dataclasses.is_dataclass(a):
        for field in dataclasses.fields(a):
            assert_same(getattr(a, field.name), getattr(b, field.name))
    elif isinstance(a, Mapping):
        assert_same(list(a.items()), list(b.items()))
    elif isinstance(a, list | tuple):
        for mine, theirs in zip(a, b, strict=True):
            assert_same(mine, theirs)
    elif isinstance(a, pd.DataFrame):
        pd.testing.assert_frame_equal(a, b, check_column_type=False)
    elif isinstance(a, xr.Dataset | xr.DataArray):
        xr.testing.assert_identical(a, b)
    elif isinstance(a, nx.Graph):
        assert nx.utils.graphs_equal(a, b)
    elif sparse.issparse(a):
        np.testing.assert_array_equal(a.toarray(), b.toarray())
    else:
        np.testing.assert_equal(a, b)


def awkward_recording():
    units = {"electrode": pd.array([1, None, 2], "Int64"), "note": ["é", None, "=1"]}
    trains = {"a/b": [0.5, 1.5], "007": [], "célula": [0.25]}
    return si.Recording.from_spike_times(trains, time_unit="s", epochs={"x/y": (0, 2)}, units=units)


def fit_of(sample, epoch):
    return si.fit(si.binarize(sample, epoch=epoch), rng=2**100)


EVERY_KIND = {
    "recording": lambda sample: awkward_recording(),
    "binned states": lambda sample: si.binarize(awkward_recording(), 0.3, "x/y"),
    "speed alone": lambda sample: awkward_recording().with_speed([1, np.nan, 3], [0, 0.9, 2]),
    "states of events": lambda sample: si.binarize(sample, epoch="post", events="bursts"),
    "per burst": lambda sample: si.detect_replay(sample, events="bursts", rng=0),
    "bare states": lambda sample: si.States.from_array([[0], [0]]),
    "moments": lambda sample: ref.triangle().moments(),
    "model": lambda sample: ref.triangle(),
    "fit": lambda sample: fit_of(sample, "pre"),
    "fit on a graph": lambda sample: si.fit(ref.triangle().moments(), si.TRW(nx.path_graph(3))),
    "comparison": lambda sample: si.compare(fit_of(sample, "pre"), fit_of(sample, "post")),
    "replay": lambda sample: si.detect_replay(sample, rng=0),
    "against chance": lambda sample: si.detect_replay(sample, None, method="trw", rng=0),
    "no fits": lambda sample: si.detect_replay(sample, None, min_spikes=10**6, rng=0),
    "no candidates": lambda sample: si.detect_replay(sample, "task", "pre", "post", rng=0),
}


@pytest.mark.parametrize("make", EVERY_KIND.values(), ids=EVERY_KIND)
def test_everything_comes_back_whole(make, sample, tmp_path):
    item = make(sample)
    si.save(item, tmp_path / "item.nc")
    assert_same(si.load(tmp_path / "item.nc"), item)


# Any text that a file can hold: netCDF ends a name at a null character.
NAMES = st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1, max_size=6)
IDS = st.one_of(
    st.lists(kind, min_size=8, max_size=8, unique=True)
    for kind in (NAMES, st.integers(-(2**62), 2**62))
)


def every_result(ids, epoch_names, note, seed):
    """One of each kind, from a small recording with these names."""
    periods = dict.fromkeys(("pre", "task", "post"), si.SimulatedEpoch(125))
    planted = [si.PlantedAssembly({"task": 1.5, "post": 1.5}, units=3, participation=1.0)]
    simulation = si.simulate(len(ids), epochs=periods, assemblies=planted, rng=seed)
    recording = si.Recording.from_spike_times(
        dict(zip(ids, simulation.recording.trains, strict=True)),
        time_unit="s",
        epochs=dict(zip(epoch_names, simulation.recording.epochs.values(), strict=True)),
        units={note: [note, None] * 4},
    ).with_position(np.abs(np.arange(0, 3000, 2) % 400 - 100).clip(0, 150), np.arange(1500) / 4)
    result = si.detect_replay(
        recording, *epoch_names, min_spikes=1, method="pseudolikelihood", rng=seed
    )
    fit = result.fits["task"]
    counts = [si.bin_counts(recording, 0.5, name, q=3) for name in epoch_names[:2]]
    families = [[fitter(each) for each in counts] for fitter in (si.fit_potts, si.fit_gaussian)]
    return [
        simulation,
        recording,
        recording.tracking,
        fit.states,
        fit.states.moments(),
        fit.model,
        fit,
        result,
        si.compare(result.fits["pre"], result.fits["post"]),
        si.information(fit, rng=seed),
        si.goodness_of_fit(fit, rng=seed),
        si.trw_bound(fit.model),
        si.drive_scan(fit, recording=recording, rng=seed),
        si.activation(recording, ids[:3]),
        si.classical_measures(recording, result, rng=seed),
        si.replay_controls(
            recording,
            si.detect_replay(recording, *epoch_names, rng=seed),
            n_repeats=1,
            bin_widths=[0.05],
            planted_rates=[1],
        ),
        result.network,
        si.explained_variance(recording, *epoch_names, min_spikes=1),
        si.cohort_test({note: result}),
        si.detect_sequences(recording, *epoch_names, rng=seed),
        si.learn_map(recording, epoch_names[1]),
        *(kinetic := si.fit(fit.states, si.Kinetic([1, 2] if seed % 2 else 1)), kinetic.model),
        si.KPairwiseModel(
            fit.model.h, fit.model.J, np.arange(fit.model.n_units + 1), fit.model.unit_ids
        ),
        si.energy_landscape(
            fit,
            {
                name: each.states
                for name, each in zip(epoch_names, result.fits.values(), strict=True)
            },
        ),
        counts[0],
        counts[0].binning,
        *(each for fits in families for each in (fits[0], fits[0].model, si.compare(*fits))),
    ]


@pytest.mark.filterwarnings("ignore::spikeising.SpikeisingWarning")
@settings(max_examples=5, phases=[Phase.generate])  # shrinking would take minutes
@given(
    IDS, st.lists(NAMES, min_size=3, max_size=3, unique_by=str.casefold), NAMES, st.integers(0, 99)
)
def test_every_result_comes_back_whole_whatever_its_names(
    tmp_path_factory, ids, epochs, note, seed
):
    folder = tmp_path_factory.mktemp("saved")
    results = every_result(ids, epochs, note, seed)
    assert {type(each).__name__ for each in results} == set(LAYOUTS)
    for item in results:
        si.save(item, path := folder / f"{type(item).__name__}.nc")
        assert_same(si.load(path), item)


@given(
    st.dictionaries(NAMES, st.lists(st.floats(-1e9, 1e9), unique=True), min_size=1, max_size=4),
    NAMES,
)
@settings(max_examples=30)
@pytest.mark.filterwarnings("ignore::spikeising.SpikeisingWarning")
def test_any_recording_comes_back_whole(tmp_path_factory, trains, epoch):
    recording = si.Recording.from_spike_times(trains, time_unit="s", epochs={epoch: (0, 1 / 3)})
    si.save(recording, path := tmp_path_factory.mktemp("saved") / "item.nc")
    assert_same(si.load(path), recording)


def test_a_property_that_would_not_come_back_is_refused(tmp_path):
    units = {"sorted on": pd.to_datetime(["2020-01-01"])}
    with pytest.raises(si.InputError, match="'sorted on' cannot be saved"):
        si.save(
            si.Recording.from_spike_times([[0.5]], time_unit="s", units=units), tmp_path / "r.nc"
        )


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*.nc")), ids=lambda path: path.stem)
def test_every_saved_file_has_the_values_that_its_release_read(path):
    expected, item = json.loads((FIXTURES / "values.json").read_text())[path.name], si.load(path)
    if isinstance(item, si.Cohort):  # later versions added columns
        added = ADDED_COLUMNS.get(path.name, [])
        item = dataclasses.replace(item, recordings=item.recordings.drop(columns=added))
    if expected.pop("sites", None):  # now a mask, which the tests below check
        del expected["mask_electrodes"]
    for name in [name for name in expected if name.endswith("requested")]:  # once a mapping
        fit = at(item, name.rpartition(".")[0]) if "." in name else item
        assert expected.pop(name) == digest(fit.settings | method_settings(fit.requested))
    assert {name: digest(at(item, name)) for name in expected} == expected


def test_a_result_keeps_the_limit_on_its_task_with_which_it_was_made():
    earlier, later = (si.load(FIXTURES / f"version-{k}-replayresult.nc") for k in (13, 14))
    assert earlier.is_repeatable
    assert (earlier.parameters.max_task_seconds, later.parameters.max_task_seconds) == (
        np.inf,
        3600,
    )


def test_files_of_format_version_1_open_whole():
    recording, comparison, result = (
        si.load(FIXTURES / f"version-1-{name}.nc") for name in ("recording", "comparison", "replay")
    )
    expected = awkward_recording()
    assert_same(recording, dataclasses.replace(expected, source=ordered_checksum(expected.source)))
    assert [assembly.units for assembly in result.assemblies] == [(2, 5, 11, 14, 17)]
    assert result.epochs["post"] == si.Intervals([(600, 750)])
    assert [caution.check for caution in result.cautions] == ["few blocks"] * 3
    assert list(comparison.fits) == ["pre", "post"]
    assert comparison.table.loc[0, ["unit_i", "unit_j"]].tolist() == [2, 5]
    for fit in (*result.fits.values(), *comparison.fits.values()):
        np.testing.assert_allclose(si.fit(fit.data, fit.method).model.J, fit.model.J, atol=1e-3)


def test_files_of_format_version_2_open_whole():
    saved = {}
    for path in FIXTURES.glob("version-2-*.nc"):
        with h5py.File(path) as file:
            saved[file.attrs["kind"]] = si.load(path)
    assert len(saved) == 21
    potts, gaussian = saved["PottsFit"], saved["GaussianFit"]
    np.testing.assert_allclose(si.fit_potts(potts.data).model.J, potts.model.J, atol=1e-3)
    np.testing.assert_allclose(si.fit_gaussian(gaussian.data).model.J, gaussian.model.J)
    assert (potts.data.cap, potts.data.epoch, potts.settings["q"]) == (2, "task", 3)
    recording = saved["Simulation"].recording
    assert saved["Simulation"].assemblies == ((0, 1, 2),)
    again = si.activation(recording, [0, 1, 2], window=0.2)
    assert_same(saved["Activation"].strength, again.strength)
    assert saved["Activation"].rates.chance_rate.tolist() == again.rates.shifted_rate.tolist()
    bound = saved["TreeBound"]
    assert bound.log_partition == pytest.approx(si.trw_bound(bound.model).log_partition)
    assert saved["Information"].entropy.value < saved["Information"].independent_entropy
    assert saved["GoodnessOfFit"].statistics.unit.values.tolist() == list(range(8))
    assert saved["ClassicalMeasures"].ica.epoch.values.tolist() == ["pre", "task", "post"]
    assert saved["Controls"].table.control[0] == "rests swapped"
    assert saved["Cohort"].animals.index.tolist() == ["rat é"]
    assert all(map(str, saved.values()))
    assert list(saved["Recording"].shared_time) == [(0, 1)]
    result = saved["ReplayResult"]
    assert result.mask.table.values.tolist() == [[0, 1, "electrode"], [2, 3, "electrode"]]
    assert result.assemblies[0].units == (2, 5, 11, 14, 17)
    assert result.checksum == 3765892270  # which that release's controls hold


def test_files_of_format_version_3_open_whole():
    result = si.load(FIXTURES / "version-3-replayresult.nc")
    assert result.mask.table.values.tolist() == [[0, 1, "electrode"], [2, 3, "distance"]]
    assert (result.mask.distance, result.quality_filter.kept) == (100, {"unlabelled": 20})
    assert result.assemblies[0].units == (2, 5, 11, 14, 17)
    recording = si.load(FIXTURES / "version-3-recording.nc")
    assert recording.quality_filter == ("all but noise", {"good": 2}, {"noise": 1})
    assert recording.notes == ("1 spike times are repeats, in unit 'a'.",)
    assert list(recording.known_to_run) == [(0, 2)]


def test_files_of_format_version_6_open_whole():
    result = si.load(FIXTURES / "version-6-replayresult.nc")
    assert (result.sleep_state, result.event_kind, len(result.events)) == ("NREM", "event", 234)
    assert len(result.network.events) == 234
    assert "still periods (39 s" in str(result)
    simulation = si.load(FIXTURES / "version-6-simulation.nc")
    assert simulation.recording.running().duration == pytest.approx(5, abs=0.1)


def test_files_of_format_version_7_open_whole():
    fit, comparison, information, check, landscape = (
        si.load(FIXTURES / f"version-7-{name}.nc")
        for name in ("k-pairwise-fit", "comparison", "information", "goodnessoffit", "landscape")
    )
    assert (fit.family.name, fit.model.V.shape) == ("K-pairwise", (6,))
    assert (comparison.unit_terms_removed, comparison.similarity.n_pairs[0]) == (True, 10)
    assert information.table.low["entropy"] < information.table.high["entropy"]
    assert (check.n_bins, check.on_fitted.n_bins) == (400, 1600)
    assert landscape.table.bins.sum() == 2000


def test_files_open_in_plain_xarray(sample_result, tmp_path):
    si.save(sample_result, tmp_path / "result.nc")
    with xr.open_datatree(tmp_path / "result.nc") as tree:
        compared = sample_result.network.couplings.coupling
        np.testing.assert_array_equal(tree["network/couplings"].coupling, compared)


def test_unreadable_files_name_the_cause(tmp_path):
    path = tmp_path / "model.nc"
    si.save(ref.triangle(), path)
    with h5py.File(path, "r+") as file:
        file.attrs["spikeising_format"] = 99
    with pytest.raises(si.InputError, match=r"version 99.*Upgrade"):
        si.load(path)
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(si.InputError, match="cut short"):
        si.load(path)
    xr.Dataset({"a": 1}).to_netcdf(path, engine="h5netcdf")
    with pytest.raises(si.InputError, match="not written by"):
        si.load(path)


@pytest.mark.parametrize(
    ("version", "unit"),
    [(5, "times chance"), (10, "times chance"), (11, "log odds"), (13, "correlation scale")],
)
def test_an_earlier_result_keeps_the_scale_of_its_effects(version, unit, tmp_path):
    si.save(si.load(FIXTURES / f"version-{version}-replayresult.nc"), tmp_path / "again.nc")
    assert si.load(tmp_path / "again.nc").effect_unit == unit
