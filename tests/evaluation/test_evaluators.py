"""Every evaluator, in every layout, against Python on kernels drawn from a grammar."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

import kernelreg
from kernelreg import SVR, DotProduct, Manhattan, OneClassSVM, Radial
from kernelreg.evaluation.precision import Ladder
from kernelreg.evaluation.prediction import WeightedSums
from kernelreg.evaluation.vector_math import inner_loop
from tests.formula import grammar


def awkward_rows(rng, n, width, density):
    """With ties, zeros, repeats, and a few rare rows."""
    X = rng.normal(size=(n, width)).round(1) * (rng.random((n, width)) < density)
    X[3], X[5], X[7], X[11] = 0, X[6], X[8] + 0.3, 0.1
    return X


@pytest.mark.parametrize("seed", range(90))
def test_every_form_gives_pythons_values(seed):
    rng = np.random.default_rng(seed)
    width, density = [(3, 0.9), (12, 0.9), (30, 0.2), (100, 0.9), (150, 0.05)][seed % 5]
    X, text = awkward_rows(rng, 24, width, density), grammar.source(rng)
    func = grammar.function(text, width)
    expected = np.array([[func(a, b) for b in X] for a in X])
    rows, scale = csr_array(X) if seed % 2 else X, np.abs(expected).max() + 1e-300
    plan, terms = kernelreg.kernel(func).for_pairs(10**9, rows).terms(rows)
    assert plan.formula and not plan.formula.blocks, plan.runs_as
    np.testing.assert_allclose(plan.block(rows, rows), expected, atol=1e-10 * scale, rtol=0, err_msg=text)
    np.testing.assert_allclose(
        plan.block(rows[7:8], rows), expected[7:8], atol=1e-10 * scale, rtol=0, err_msg=text
    )
    for rung in Ladder(plan, terms, np.full(len(X), scale)).rungs():
        fast = rung.evaluator
        found = fast.values(fast.rows, fast.rows)
        vouched = np.isfinite(found)  # the rest is left to the exact one
        assert np.abs(found - expected)[vouched].max(initial=0) < 3e-4 * scale, (fast.precision, text)


DEFINITIONS = {
    Radial: lambda A, B: cdist(A, B, "sqeuclidean"),
    Manhattan: lambda A, B: cdist(A, B, "cityblock"),
    DotProduct: lambda A, B: A @ B.T,
}


def in_place(r):
    r = r * 0.5
    r += 1
    return np.reciprocal(r)


def bessel(r):
    from scipy.special import kv

    s = np.maximum(np.sqrt(r), 1e-30)
    return s * kv(1, s)


PROFILES = [
    *(lambda r: r, lambda r: np.exp(-0.3 * r), lambda r: np.exp(-300 * r), lambda r: (1 + r / 7) ** -1.3),
    *(lambda r: (1 + r) ** -2.5, lambda r: (0.1 * r - 1) ** 5, lambda r: r**0, lambda r: 2 ** (-r)),
    lambda r: (1 + np.sqrt(r)) * np.exp(-np.sqrt(r)),
    lambda r: np.maximum(0, 1 - r / 9) ** 2 + np.minimum(r, 2) - abs(r - 3),
    lambda r: np.log1p(r) - np.log(2 + r) + 1e6 * np.log1p(1e-6 * r),
    lambda r: np.where(r < 9, 1 - r / 9, 0),
    *(lambda r: np.cos(r / 9), lambda r: 1 / np.cosh(r), np.tanh, np.arctan, in_place, bessel),
]
TOLERANCE = {"float32": 3e-6, "float64": 1e-13, "exact": 1e-13}


def evaluator(base, profile, A, precision):
    kernel = type("Probe", (base,), {"profile": staticmethod(profile)})()
    plan, terms = kernel.for_pairs(10**9, A).terms(A)
    assert plan.formula, plan.runs_as
    fast = plan.evaluator(terms, precision)
    return fast, lambda B: fast.encode(plan.terms(B)[1])


def rows(n, width, density=1.0, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, width)) * (rng.random((n, width)) < density)


@pytest.mark.parametrize("precision", TOLERANCE)
@pytest.mark.parametrize("profile", PROFILES)
def test_a_compiled_profile_gives_what_numpy_gives(profile, precision):
    A, B = rows(30, 4), rows(150, 4, seed=1)
    fast, encoded = evaluator(Radial, profile, A, precision)
    expected = profile(cdist(A, B, "sqeuclidean"))
    tolerance = TOLERANCE[precision] * max(1, np.abs(expected).max())
    np.testing.assert_allclose(fast.values(fast.rows, encoded(B)), expected, atol=tolerance, rtol=0)


def test_numpys_loops_are_where_they_are_read_from():
    assert inner_loop(np.arccos, "d") and inner_loop(np.arccos, "d") != inner_loop(np.arccos, "f")
    assert inner_loop(np.isnan, "d") is None


@pytest.mark.parametrize("base", DEFINITIONS)
@pytest.mark.parametrize(
    ("width", "density"), [(1, 1), (7, 1), (60, 0.2), (400, 1), (9000, 0.002), (70_000, 1e-4)]
)
@pytest.mark.parametrize(
    ("stored", "asked"), [(np.asarray, csr_array), (csr_array, np.asarray), (csr_array, csr_array)]
)
def test_weighted_sums_in_every_layout(base, width, density, stored, asked):
    A, B = rows(70, width, density), rows(70 if width > 9000 else 200, width, density, seed=1)
    weights = rows(70, 3, 0.5, seed=2)
    fast, encoded = evaluator(base, lambda r: np.exp(-r / (width * density) / 4), stored(A), "float32")
    sums = fast.sums(fast.rows, fast.encode_weights(csr_array(weights)), encoded(asked(B)))
    expected = np.exp(-DEFINITIONS[base](A, B) / (width * density) / 4).T @ weights
    np.testing.assert_allclose(sums, expected, atol=3e-5)


class Matern52(Radial):
    def profile(self, r2):
        s = np.sqrt(5 * r2)
        return (1 + s + s * s / 3) * np.exp(-s)


@pytest.mark.parametrize(
    ("model", "unit"),
    [
        (SVR(kernel="poly", degree=2, coef0=1), 1),
        (SVR(kernel="rbf + 0.1*linear"), 1),
        (OneClassSVM(kernel=Matern52(), nu=0.1), 1),
        (OneClassSVM(kernel=kernelreg.kernel(lambda x, y: np.exp(-np.sum((x - y) ** 2)) ** 0.05)), 0.3),
        (OneClassSVM(kernel="rational_quadratic(alpha=0.01)", nu=0.1), 1e-6),
    ],
)
@pytest.mark.parametrize("n", [500, 1500])
def test_each_row_is_right_however_far_and_in_whatever_batch(model, unit, n):
    X = rows(n, 3) * unit
    model.fit(X, X[:, 0] + 0.3 * rows(n, 1, seed=2)[:, 0])
    asked = rows(200, 3, seed=1) * unit * np.geomspace(0.1, 1e15, 200)[:, None]
    decide = getattr(model, "decision_function", model.predict)
    terms = (
        model.kernel_.block(*map(model.kernel_.prepare, (asked, model.support_vectors_))) * model.dual_coef_
    )
    allowed = model.tol + 1e-13 * np.abs(terms).sum(axis=1)
    expected = terms.sum(axis=1) + model.intercept_
    assert (np.abs(decide(asked) - expected) < allowed).all()
    assert (
        np.abs([decide(asked[[row]])[0] for row in range(0, 200, 9)] - expected[::9]) < allowed[::9]
    ).all()


@pytest.mark.parametrize("seed", range(30))
def test_a_few_rows_get_the_sums_that_they_get_in_a_batch(seed):
    rng = np.random.default_rng(seed)
    width, density = [(3, 0.9), (12, 0.9), (30, 0.2)][seed % 3]
    X, func = awkward_rows(rng, 90, width, density), grammar.function(grammar.source(rng), width)
    weights = csr_array(rng.normal(size=(70, 1 + 40 * (seed % 2))))
    plan = kernelreg.kernel(func).for_pairs(10**9, X)
    sums = WeightedSums.within(1e-3, plan, X[:70], weights, "float32")
    values = np.array([[func(a, b) for a in X[:70]] for b in X[70:]])
    size = (np.abs(values) @ abs(weights)).max()
    alone = np.vstack([sums(X[[row]]) for row in range(70, 90)])
    np.testing.assert_allclose(alone, values @ weights, rtol=0, atol=1e-3 + 1e-12 * size)
    np.testing.assert_allclose(alone, sums(np.tile(X[70:], (2000, 1)))[:20], rtol=0, atol=1e-7 * size)
