import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import spikeising as si


def test_every_figure_has_its_numbers(sample, sample_result):
    result, fit = sample_result, si.fit(sample_result.states["task"])
    cells = si.PlaceCells({"post": 0.3})
    epochs = {"pre": si.SimulatedEpoch(400), "task": si.SimulatedEpoch(400, asleep=False)}
    rat = si.simulate(
        40, epochs=epochs | {"post": epochs["pre"]}, place_cells=cells, rng=0
    ).recording
    per_burst, cohort = si.network_reactivation(rat, events="bursts"), si.cohort_test({1: result})
    days = [
        {"animal": 1, "result": r, "day": k}
        for k, r in enumerate([result, si.network_reactivation(rat)])
    ]
    few = fit.states.select(range(6))
    landscape = si.energy_landscape(si.fit(few, "exact"))
    names = "changes cofiring effects epoch_couplings networks null patterns replay_summary "
    names += "rest_against_task similarity time_course"
    subjects = dict.fromkeys(names.split(), (result,))
    subjects |= dict.fromkeys(("around", "participation"), (per_burst,))
    subjects |= dict.fromkeys(("basins", "landscape", "transitions"), (landscape,))
    subjects |= dict.fromkeys(("couplings", "network"), (fit,))
    subjects |= dict.fromkeys(("forest", "paired"), (cohort,))
    subjects |= {
        "activation": (si.activation(sample, [2, 5, 11]),),
        "by_method": (si.replay_by_method(sample, result, ["bethe"]),),
        "coupling_scatter": (si.compare(*result.fits.values()),),
        "goodness": (si.goodness_of_fit(fit, rng=0),),
        "methods": (si.compare_methods(few, ["independent", "bethe"]),),
        "places": (rat, list(range(6))),
        "potential": (si.fit(few, "k_pairwise", rng=0),),
        "raster": (sample,),
        "differences": (si.cohort_test(days, by="day"),),
        "members": (result,),
        "drive": (si.drive_scan(fit, rng=0),),
        "coactivation": (si.coactivation(sample, result),),
        "potentiation": (si.classical_measures(sample, result, rng=0),),
        "sequences": (rat, paths := si.detect_sequences(rat, rng=0)),
        "replay_event": (rat, paths, 0),
        **dict.fromkeys(("place_fields", "replay_places", "replay_share"), (paths,)),
    }
    assert set(si.plot.__all__) - set(subjects) == {"network_layout", "numbers", "save"}
    for name, arguments in subjects.items():
        drawn = getattr(si.plot, name)(*arguments)
        table = si.plot.numbers(drawn)
        assert len(table.select_dtypes("number").columns) > 1, name
        assert table.panel.nunique() >= np.size(drawn), name
        pyplot.close("all")


def test_the_numbers_are_those_that_are_drawn_under_their_units(sample_result):
    J = {
        k: sample_result.network.couplings.coupling.sel(epoch=k).astype(float)
        for k in ("pre", "post")
    }
    matrix = si.plot.numbers(si.plot.epoch_couplings(sample_result)).query("panel == 3")
    assert matrix.set_index("unit").loc[5, "with 3"] == J["post"].sel(unit_i=5, unit_j=3)
    pair = si.plot.numbers(si.plot.changes(sample_result)).set_index(["unit_i", "unit_j"]).loc[3, 5]
    assert pair.post_less_pre == (J["post"] - J["pre"]).sel(unit_i=3, unit_j=5)
    ax = si.plot.rest_against_task(sample_result)
    table = si.plot.numbers(ax)
    np.testing.assert_array_equal(table[["in task", "in post"]], ax.collections[1].get_offsets())
    couplings = sample_result.network.couplings.coupling.sel(epoch="task")
    assert table["in task"][30] == couplings.sel(unit_i=table.unit_i[30], unit_j=table.unit_j[30])


def test_a_saved_table_keeps_times_exact_and_names_as_text(tmp_path):
    times = {"=a": [1_700_000_000.125], "b": [1_700_000_001.5]}
    si.plot.save(
        si.plot.raster(
            si.Recording.from_spike_times(times, time_unit="s"), during=(1.7e9, 1.7e9 + 2)
        ),
        tmp_path / "a.csv",
    )
    assert pd.read_csv(tmp_path / "a.csv").values.tolist() == [
        [1, "'=a", 1_700_000_000.125],
        [1, "b", 1_700_000_001.5],
    ]
    si.plot.save(
        si.plot.couplings(si.IsingModel([0, 0], [[0, 1], [1, 0]], [*times])), tmp_path / "b.csv"
    )
    assert (tmp_path / "b.csv").read_text().splitlines()[0] == "panel,unit,with =a,with b"


def test_long_ids_survive_beside_other_panels(sample, tmp_path):
    trains = {951_000_000 + k: train for k, train in enumerate(sample.trains)}
    recording = si.Recording.from_spike_times(trains, time_unit="s", epochs=sample.epochs)
    si.plot.save(si.plot.replay_summary(si.detect_replay(recording, rng=0)), tmp_path / "a.csv")
    table = pd.read_csv(tmp_path / "a.csv", low_memory=False)
    assert set(table.unit.dropna()) == {*table.unit_i.dropna(), max(trains)} == set(trains)
    assert "task" in set(table.title)
    cohort = si.cohort_test({1_234_561: si.network_reactivation(recording)})
    si.plot.save(si.plot.forest(cohort), tmp_path / "a.csv")
    assert pd.read_csv(tmp_path / "a.csv").animal[0] == 1_234_561


def test_a_table_is_replaced_only_until_it_is_edited(sample_result, tmp_path):
    ax, path = si.plot.similarity(sample_result), tmp_path / "a.csv"
    for _ in range(2):
        si.plot.save(ax, path)
    path.write_text(path.read_text() + "my note\n")
    with pytest.raises(si.InputError, match="Will not replace"):
        si.plot.save(ax, path)
    ax.clear()
    with pytest.raises(si.InputError, match="has drawn on"):
        si.plot.numbers(ax)
