import numpy as np
import pytest

from spikeising._lapack import factorise, invert_factor, invert_factorised, mirrored


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-5), (np.float64, 1e-13)])
def test_factors_and_inverses_agree_with_numpy(dtype, tolerance):
    matrix = np.cov(np.random.default_rng(0).normal(size=(7, 50)))
    factor = np.tril(matrix).astype(dtype)
    assert factorise(factor)
    np.testing.assert_allclose(factor, np.linalg.cholesky(matrix), atol=tolerance)
    invert_factor(inverse_factor := factor.copy())
    np.testing.assert_allclose(inverse_factor @ factor, np.eye(7), atol=tolerance)
    invert_factorised(factor)
    np.testing.assert_allclose(mirrored(factor), np.linalg.inv(matrix), atol=tolerance)


def test_a_matrix_that_is_not_positive_definite_is_reported():
    assert not factorise(np.array([[1.0, 2], [2, 1]]))


def test_a_matrix_of_several_strips_is_mirrored_whatever_lay_above_its_diagonal():
    lower = np.tril(np.random.default_rng(0).random((150, 150)))
    found = mirrored(np.where(np.tri(150, dtype=bool), lower, np.nan))
    np.testing.assert_array_equal(found, lower + np.tril(lower, -1).T)
