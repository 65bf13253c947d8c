"""Each route against the textbook QP's own solution, intercept included, on seeded random problems."""

import numpy as np
import pytest
from sklearn.base import clone

from kernelreg import SVC, SVR, NuSVC, NuSVR, OneClassSVM
from kernelreg.solver.dual import descent, ladder
from tests.solver.reference import rbf, textbook

MODELS = [SVC(C=3), NuSVC(nu=0.6), SVR(C=3, epsilon=0.2), NuSVR(C=2, nu=0.4), OneClassSVM(nu=0.3)]


def problem(model, seed, n):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, rng.integers(2, 6))) + 1
    signal = X[:, 0] - X[:, 1] + 0.3 * X[:, 0] * X[:, 1] + 0.4 * rng.normal(size=n)
    y = signal > np.median(signal) if hasattr(model, "class_weight") else signal
    return X, y, rng.uniform(0.5, 2, n)


def values(model, X):
    return getattr(model, "decision_function", model.predict)(X)


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "poly(degree=2, coef0=1)"])
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("path", ["small", "large", "qp"])
def test_dual_routes(model, kernel, seed, path, monkeypatch):
    X, y, weights = problem(model, seed, 130)
    if path == "large":  # float32, working sets and shrinking, at a size that the QP can check
        monkeypatch.setattr(ladder, "SMALL", 0)
        monkeypatch.setattr(descent, "working_set_sizes", lambda *_: (24, 32))
    route = "qp" if path == "qp" else "working_set"
    model = clone(model).set_params(kernel=kernel, tol=1e-4, solver=route).fit(X, y, weights)
    assert model.duality_gap_ < model.tol and model.solver_ == route
    assert_solves(model, X, y, weights, atol=1e-5 if path == "small" else 1e-3)


def assert_solves(model, X, y, weights, atol):
    K = model.kernel_.gram(X)
    beta, intercept = textbook(model, K, y, weights)
    np.testing.assert_allclose(values(model, X), K @ beta + intercept, atol=atol)
    np.testing.assert_allclose(model.intercept_, intercept, atol=3 * atol)


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("kernel", ["linear", "poly(degree=2, coef0=1)"])
@pytest.mark.parametrize("seed", range(2))
def test_both_routes_give_one_model_with_exact_zeros(model, kernel, seed):
    X, y, weights = problem(model, seed, 200)
    model = clone(model).set_params(kernel=kernel)
    primal, dual = (clone(model).set_params(solver=s).fit(X, y, weights) for s in ("features", "working_set"))
    assert (primal.solver_, dual.solver_) == ("features", "working_set")
    np.testing.assert_allclose(values(primal, X), values(dual, X), atol=1e-3)
    assert_solves(primal, X, y, weights, atol=1e-3)
    assert len(set(primal.support_) ^ set(dual.support_)) <= 1
    from_dual = primal.kernel_.gram(X, primal.support_vectors_) @ primal.dual_coef_[0] + primal.intercept_
    np.testing.assert_allclose(from_dual, values(primal, X), atol=1e-4)


@pytest.mark.parametrize(("rows", "C"), [(12, 1), (12, 1e6), (60, 1), (60, 1e4), (60, np.inf)])
def test_batches_of_class_pairs(rows, C):
    rng = np.random.default_rng(0)
    y = np.arange(10 * rows) % 10
    X = rng.normal(size=(10, 3))[y] + 0.5 * rng.normal(size=(len(y), 3))
    model = SVC(C=C, gamma=1, decision_function_shape="ovo").fit(X, y)
    for pair, other in enumerate(range(1, 10)):
        both = (y == 0) | (y == other)
        K = rbf(X[both], X[both], 1)
        beta, intercept = textbook(model, K, y[both], np.ones(len(K)))
        expected = -(K @ beta + intercept)
        np.testing.assert_allclose(model.decision_function(X[both])[:, pair], expected, atol=5e-3, rtol=1e-2)
