import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from kernelreg.data import geometry

MEASURES = [
    (geometry.dots, lambda A, B: A @ B.T),
    (geometry.squared_distances, lambda A, B: cdist(A, B, "sqeuclidean")),
    (geometry.manhattan_distances, lambda A, B: cdist(A, B, "cityblock")),
]


@pytest.mark.parametrize(("measure", "definition"), MEASURES)
@pytest.mark.parametrize("left", [np.asarray, csr_array])
@pytest.mark.parametrize("right", [np.asarray, csr_array])
@pytest.mark.parametrize("density", [0, 0.01, 0.6])
def test_every_mix_of_dense_and_sparse(measure, definition, left, right, density):
    rng = np.random.default_rng(0)
    A, B = (rng.normal(size=(n, 90)) * (rng.random((n, 90)) < density) for n in (40, 25))
    np.testing.assert_allclose(measure(left(A), right(B)), definition(A, B), atol=1e-12)


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_close_rows_far_out_keep_their_digits(form):
    X = np.random.default_rng(1).normal(size=(60, 3))
    X[::2] += 1e8
    np.testing.assert_allclose(
        geometry.squared_distances(form(X), form(X)), cdist(X, X, "sqeuclidean"), rtol=1e-10
    )
