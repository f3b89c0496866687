import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import spikeising as si
from tests.io.writers import save_mat

X = (np.random.default_rng(0).random((12, 3)) < 0.4).astype(np.uint8)

WRITERS = {
    "a.npy": np.save,
    "a.npz": lambda path, x: np.savez(path, x=x, edges=np.arange(13)),
    "sparse.npz": lambda path, x: sparse.save_npz(path, sparse.csc_array(x)),
    "5.mat": lambda path, x: save_mat(path, {"data": {"x": x}}, "5"),
    "7.mat": lambda path, x: save_mat(path, {"x": x.astype(bool)}, "7.3"),
    "sparse.mat": lambda path, x: save_mat(path, {"x": sparse.csc_array(x * 1.0)}, "5"),
    "spaces.txt": np.savetxt,
    "titled.csv": lambda path, x: np.savetxt(path, x, "%d", ";", header="Rat 5\n", comments=""),
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize(("axes", "x"), [("bins,units", X), ("units × bins", X.T)])
def test_a_matrix_is_read_by_its_stated_axes(tmp_path, name, axes, x):
    WRITERS[name](tmp_path / name, x)
    states = si.read_states(tmp_path / name, axes=axes)
    np.testing.assert_array_equal(states.to_array(), X)
    assert states.unit_ids == (0, 1, 2)


@pytest.mark.parametrize("names", [("a", "b", "c"), ("0", "1", "2")])
@pytest.mark.parametrize("index", [False, True])
def test_labels_in_a_text_matrix_are_not_data(tmp_path, names, index):
    frame = pd.DataFrame(X, columns=names)
    frame.to_csv(tmp_path / "a.csv", index=index)
    frame.T.to_csv(tmp_path / "b.csv")
    for name, axes in [("a.csv", "bins,units"), ("b.csv", "units,bins")]:
        states = si.read_states(tmp_path / name, axes=axes)
        np.testing.assert_array_equal(states.to_array(), X)
        assert states.unit_ids == names


def test_repeats_are_laid_end_to_end():
    stack = np.stack([X[:6].T, X[6:].T], axis=-1)
    states = si.read_states(2 * stack.astype(int) - 1, axes=["unit", "bin", "repeat"], spin=True)
    np.testing.assert_array_equal(states.to_array(), X)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"variable": "x"}, "Say what the matrix's axes hold"),
        ({"axes": "bins,units"}, "'counts', 'x'. Choose one with variable="),
        ({"axes": "bins,units", "variable": "counts"}, "must be binary"),
        ({"axes": "repeats,bins,units", "variable": "x"}, r"shape is \(12, 3\)"),
    ],
)
def test_doubtful_matrices_name_the_cause(tmp_path, options, cause):
    with pytest.raises(si.InputError, match=cause):
        si.read_states(save_mat(tmp_path / "a.mat", {"x": X, "counts": 2 * X}, "5"), **options)


def test_a_text_matrix_that_is_cut_short_is_refused(tmp_path):
    (tmp_path / "a.csv").write_text("0,1,1\n1,0,0\n1,0")
    with pytest.raises(si.InputError, match="cut short"):
        si.read_states(tmp_path / "a.csv", axes="bins,units")


@pytest.mark.parametrize("header", ["", "a,b,c\n", "Rat 5\n\na,b,c\n"])
@pytest.mark.parametrize(
    "row",
    [
        ",1,0",
        "NA,1,0",
        "x,1,0",
        "1,x,0",
        "1,,0",
        "0,2,1",
        "1,2,0",
        "0,1,7",
        "5,2,1",
        "0;1;0",
        "1,0",
        "1,0,",
    ],
)
def test_an_odd_first_row_is_refused(tmp_path, header, row):
    (tmp_path / "a.csv").write_text(f"{header}{row}\n0,1,0\n1,1,0\n0,0,1\n1,0,0\n")
    with pytest.raises(si.InputError):
        si.read_states(tmp_path / "a.csv", axes="bins,units")


@pytest.mark.parametrize(
    "text", ["a,b,c\n0,1,\n1,0,\n", "a,b,c\n0,,1\n1,,0\n", "a,1,0\nb,0,1,1\nc,1,1,0\n"]
)
def test_a_unit_without_all_its_values_is_not_dropped(tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(si.InputError, match="lacks a value"):
        si.read_states(tmp_path / "a.csv", axes="bins,units")


@pytest.mark.parametrize("name", sorted(WRITERS.keys() - {"7.mat"}))
def test_counts_are_active_above_zero(tmp_path, name):
    WRITERS[name](tmp_path / name, 3 * X)
    with pytest.raises(si.InputError, match="give counts=True"):
        si.read_states(tmp_path / name, axes="bins,units")
    states = si.read_states(tmp_path / name, axes="bins,units", counts=True)
    np.testing.assert_array_equal(states.to_array(), X)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0,1\n0.5,2\n", "whole numbers from 0"),
        ("0,1\n-1,1\n", "whole numbers from 0"),
        ("3,7,12\n0,1,2\n0,0,1\n", "first row .* names or counts"),
        ("bin,a\n" + "".join(f"{k},1\n" for k in range(6)), "first column .* names or counts"),
    ],
)
def test_what_may_not_be_counts_is_refused(tmp_path, text, cause):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(si.InputError, match=cause):
        si.read_states(tmp_path / "a.csv", axes="bins,units", counts=True)


def test_a_gap_among_the_names_makes_no_names_of_a_unit(tmp_path):
    (tmp_path / "a.csv").write_text(",b,c\n0,1,0\n1,1,0\n0,0,1\n")
    with pytest.raises(si.InputError, match="neither names nor values"):
        si.read_states(tmp_path / "a.csv", axes="bins,units")


def test_values_are_spins_or_counts():
    with pytest.raises(si.InputError, match="not both"):
        si.read_states([[1, -1], [-1, 1]], axes="bins,units", spin=True, counts=True)


def test_names_are_told_from_values_and_must_fit_the_columns(tmp_path):
    (tmp_path / "a.csv").write_text("0,0;1,0\n1,0;0,0\n")
    assert si.read_states(tmp_path / "a.csv", axes="bins,units").n_bins == 2
    (tmp_path / "a.csv").write_text("a,b\n0,1,0\n1,1,0\n")
    with pytest.raises(si.InputError, match="2 names for 3 columns"):
        si.read_states(tmp_path / "a.csv", axes="bins,units")


def test_a_column_of_times_is_no_unit(tmp_path):
    pd.DataFrame(X, columns=["a", "b", "c"]).rename_axis("t").reset_index().to_csv(
        tmp_path / "a.csv"
    )
    with pytest.raises(si.InputError, match="column 't' only rises"):
        si.read_states(tmp_path / "a.csv", axes="bins,units", counts=True)
