"""Kernels on vectors, against scikit-learn or their definitions."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from sklearn.gaussian_process.kernels import ExpSineSquared, Matern, RationalQuadratic
from sklearn.metrics import pairwise

from kernelreg import InputError, get_kernel
from tests.builtin.samples import by_definition, samples

X, H = samples("real"), samples("nonnegative")


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("linear", pairwise.linear_kernel(X)),
        ("poly(degree=4, gamma=0.3, coef0=2)", pairwise.polynomial_kernel(X, degree=4, gamma=0.3, coef0=2)),
        ("sigmoid(gamma=0.3, coef0=1)", pairwise.sigmoid_kernel(X, gamma=0.3, coef0=1)),
        ("rbf(gamma=0.3)", pairwise.rbf_kernel(X, gamma=0.3)),
        ("laplacian(gamma=0.3)", pairwise.laplacian_kernel(X, gamma=0.3)),
        ("cosine", pairwise.cosine_similarity(X)),
        *((f"matern(gamma=0.125, nu={nu})", Matern(2, nu=nu)(X)) for nu in (0.3, 0.5, 1, 1.5, 2.5, 7)),
        *((f"rational_quadratic(gamma=0.125, alpha={a})", RationalQuadratic(2, a)(X)) for a in (0.4, 1, 3)),
        ("periodic(gamma=0.5, period=1.3)", math.prod(ExpSineSquared(2, 1.3)(x[:, None]) for x in X.T)),
        ("anova(gamma=0.3, degree=3)", sum(pairwise.rbf_kernel(x[:, None], gamma=0.3) for x in X.T) ** 3),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_values_match_scikit_learn(spec, expected):
    assert_allclose(get_kernel(spec).gram(X), expected, atol=1e-10)


@pytest.mark.parametrize(
    ("spec", "definition"),
    [
        ("chi2(gamma=0.3)", lambda x, y: pairwise.chi2_kernel([x], [y], gamma=0.3)[0, 0]),
        ("intersection", lambda x, y: np.minimum(x, y).sum()),
        ("hellinger", lambda x, y: np.sqrt(x * y).sum()),
        ("minmax", lambda x, y: np.minimum(x, y).sum() / np.maximum(x, y).sum() if (x + y).any() else 1),
    ],
)
def test_histogram_kernels(spec, definition):
    assert_allclose(get_kernel(spec).gram(H), by_definition(definition, H), atol=1e-13)


@pytest.mark.parametrize("order", [0, 1, 2])
def test_arccos_is_the_mean_over_random_units(order):
    inputs = X[1:] @ np.random.default_rng(0).normal(size=(5, 200_000))
    units, gram = (inputs > 0) * inputs**order, get_kernel("arccos", order=order).gram(X[1:])
    assert_allclose(gram, 2 * units @ units.T / 200_000, atol=0.03 * gram.max())


def test_arccos_keeps_its_digits_at_small_angles():
    assert 1 - get_kernel("arccos(order=0)")([1, 0], [1, 1e-9]) == pytest.approx(1e-9 / np.pi, rel=1e-6)


@pytest.mark.parametrize("size", [1e-200, 1e200])
def test_cosine_at_extreme_lengths(size):
    assert get_kernel("cosine")([size, 0], [size, size]) == pytest.approx(0.5**0.5)


@pytest.mark.parametrize("coef0", [0, 0.5])
@pytest.mark.parametrize("degree", [0, 1, 2, 3, 7])
def test_the_polynomial_map_has_each_monomial_once(degree, coef0):
    k = get_kernel("poly", degree=degree, gamma=0.3, coef0=coef0)
    features = k.features(X)
    assert_allclose(features @ features.T, (0.3 * X @ X.T + coef0) ** degree, atol=1e-9)
    assert features.shape[1] == k.feature_count(X) == math.comb(4 + bool(coef0) + degree, degree)


def test_a_huge_polynomial_map_is_counted_but_not_built():
    k, wide = get_kernel("poly(degree=5)"), np.ones((2, 784))
    assert k.feature_count(wide) == math.comb(788, 5)
    with pytest.raises(InputError, match="too large"):
        k.features(wide)
    assert not k.with_params(coef0=-1).has_features


def test_rbf_far_from_the_origin():
    assert get_kernel("rbf(gamma=1)")([10000], [10001]) == pytest.approx(math.exp(-1), rel=1e-14)


@pytest.mark.parametrize("width", [1, 63, 64, 65, 700, 20_000])
def test_tanimoto_is_jaccard_on_the_set_bits(width):
    bits = np.random.default_rng(width).random((9, width)) < 0.3
    sets = [set(np.flatnonzero(row)) for row in bits]
    expected = by_definition(lambda a, b: len(a & b) / len(a | b) if a | b else 1, sets)
    assert_allclose(get_kernel("tanimoto").gram(bits), expected)
    assert_allclose(get_kernel("tanimoto").gram(csr_array(bits), bits), expected)
    assert_allclose(get_kernel("jaccard").gram(sets), expected)


@pytest.mark.parametrize("dtype", [np.uint8, bool])
def test_tanimoto_on_empty_and_full_fingerprints(dtype):
    rows = np.array([[0] * 256, [1] * 256, [1, 0] * 128], dtype)
    assert get_kernel("tanimoto").gram(rows).tolist() == [[1, 0, 0], [0, 1, 0.5], [0, 0.5, 1]]


def test_jaccard_tells_items_apart_as_python_does():
    items = [
        1,
        1.0,
        True,
        np.int64(1),
        "1",
        b"1",
        (1,),
        (1.0,),
        frozenset([1]),
        -1,
        -2,
        0,
        2**61 - 1,
        None,
        0.5,
    ]
    gram = get_kernel("jaccard").gram([{item} for item in items])
    assert gram.tolist() == [[len({a, b}) == 1 for b in items] for a in items]


def test_tanimoto_matches_rdkit():
    rdkit = pytest.importorskip("rdkit.DataStructs")
    bits = samples("binary")[1:].astype(int)
    prints = [rdkit.CreateFromBitString("".join(map(str, row))) for row in bits if row.any()]
    assert_allclose(
        get_kernel("tanimoto").gram(bits[bits.any(axis=1)]), by_definition(rdkit.TanimotoSimilarity, prints)
    )


@pytest.mark.parametrize("spec", ["intersection", "chi2", "minmax", "tanimoto"])
def test_sparse_rows_cost_by_their_values_and_not_their_width(spec):
    narrow = csr_array(samples("binary"))
    wide = csr_array((narrow.data, narrow.indices * np.int64(2**40), narrow.indptr), (narrow.shape[0], 2**50))
    assert_allclose(get_kernel(spec).gram(wide), get_kernel(spec).gram(narrow.toarray()), atol=1e-12)
