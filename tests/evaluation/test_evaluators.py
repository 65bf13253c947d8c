import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from kernelreg import DotProduct, Manhattan, Radial
from kernelreg.evaluation.evaluators import Blas, Compiled, evaluator

DEFINITIONS = {
    Radial: lambda A, B: cdist(A, B, "sqeuclidean"),
    Manhattan: lambda A, B: cdist(A, B, "cityblock"),
    DotProduct: lambda A, B: A @ B.T,
}


def in_place(r):
    r = r * 0.5
    r += 1
    return np.reciprocal(r)


PROFILES = [
    lambda r: r,
    lambda r: np.exp(-0.3 * r),
    lambda r: np.exp(-300 * r),
    lambda r: (1 + r / 7) ** -1.3,
    lambda r: (1 + r) ** -2.5,
    lambda r: (0.1 * r - 1) ** 5,
    lambda r: r**0,
    lambda r: 2 ** (-r),
    lambda r: (1 + np.sqrt(r)) * np.exp(-np.sqrt(r)),
    lambda r: np.maximum(0, 1 - r / 9) ** 2 + np.minimum(r, 2) - abs(r - 3),
    lambda r: np.log1p(r) - np.log(2 + r),
    in_place,
]
TOLERANCE = {"float32": 3e-6, "float64": 1e-13}


def kernel_of(base, profile):
    return type("Probe", (base,), {"profile": staticmethod(profile)})()


def rows(n, width, density=1.0, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, width)) * (rng.random((n, width)) < density)


@pytest.mark.parametrize("precision", TOLERANCE)
@pytest.mark.parametrize("profile", PROFILES)
def test_a_traced_profile_gives_what_numpy_gives(profile, precision):
    A, B = rows(30, 4), rows(150, 4, seed=1)
    fast = evaluator(kernel_of(Radial, profile), A, precision)
    assert isinstance(fast, Compiled)
    expected = profile(cdist(A, B, "sqeuclidean"))
    tolerance = TOLERANCE[precision] * max(1, np.abs(expected).max())
    np.testing.assert_allclose(fast.values(fast.rows, fast.encode(B)), expected, atol=tolerance, rtol=0)


@pytest.mark.parametrize("profile", [np.cos, lambda r: np.where(r < 9, 1 - r / 9, 0)])
def test_any_other_profile_runs_in_numpy(profile):
    A = rows(30, 4)
    fast = evaluator(kernel_of(Radial, profile), A, "float32")
    assert isinstance(fast, Blas)
    np.testing.assert_allclose(
        fast.values(fast.rows, fast.rows), profile(cdist(A, A, "sqeuclidean")), atol=1e-5
    )


@pytest.mark.parametrize("base", DEFINITIONS)
@pytest.mark.parametrize(("width", "density"), [(1, 1), (7, 1), (60, 0.2), (400, 1), (9000, 0.002)])
@pytest.mark.parametrize(
    ("stored", "asked"), [(np.asarray, csr_array), (csr_array, np.asarray), (csr_array, csr_array)]
)
def test_weighted_sums_in_every_layout(base, width, density, stored, asked):
    A, B = rows(70, width, density), rows(200, width, density, seed=1)
    weights = rows(70, 3, 0.5, seed=2)
    fast = evaluator(kernel_of(base, lambda r: np.exp(-r / (width * density) / 4)), stored(A), "float32")
    sums = fast.sums(fast.rows, fast.encode_weights(csr_array(weights)), fast.encode(asked(B)))
    expected = np.exp(-DEFINITIONS[base](A, B) / (width * density) / 4).T @ weights
    np.testing.assert_allclose(sums, expected, atol=3e-5)
