import numpy as np
import pytest

from vkbench.estimation import gram
from vkbench.estimation.moments import Moments
from vkbench.estimation.panels import LARGEST_BY_PANELS


def factor_of(*matrices):
    """Of the last matrix, in working memory that the others have used."""
    size = len(matrices[0])
    moments = Moments(np.empty((0, 7), np.uint32), np.empty((0, 0), np.uint32))
    layout = gram.Layout(*[np.empty(0)] * 7, moments, spare_row=size + 1, one_row=size, n_variables=0)
    scratch = gram.scratch_for(layout, 1)
    for matrix in matrices:
        scratch.total[:] = np.triu(matrix)
        gram.factorise(-1, np.zeros(size), 0.0, scratch)
    return np.triu(scratch.factor[:size, :size])


@pytest.mark.parametrize("size", [*range(1, 27), 67, LARGEST_BY_PANELS, LARGEST_BY_PANELS + 1])
def test_the_factor_is_numpys_at_every_overlap_of_panels_and_lanes(size):
    columns = np.random.default_rng(size).standard_normal((size, 2 * size))
    matrix = columns @ columns.T
    np.testing.assert_allclose(factor_of(matrix), np.linalg.cholesky(matrix).T, atol=1e-9)


def test_the_jitter_grows_until_an_indefinite_matrix_has_a_factor():
    matrix = np.ones((20, 20)) - 1e-9 * np.eye(20)
    factor = factor_of(matrix)
    np.testing.assert_allclose(factor.T @ factor, matrix, atol=1e-7)


@pytest.mark.parametrize("wild", [np.inf, np.nan, 1e300])
def test_a_wild_matrix_does_not_spoil_the_next_factor(wild):
    matrix = np.eye(20) + 1
    factor = factor_of(np.full((20, 20), wild), matrix)
    np.testing.assert_allclose(factor, np.linalg.cholesky(matrix).T, atol=1e-9)
