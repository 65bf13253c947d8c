"""Fits that float32 alone gets wrong, checked from scratch in float64."""

import tracemalloc

import numpy as np
import pytest

import kernelreg
from kernelreg import SVC, SVR
from kernelreg.solver.routing import Settings, Solver
from tests.solver.reference import coefficients, rbf, svc_gap, svr_gap


def outlier(X):
    X[3, 1] = 1e7


def offset_clusters(X):
    X[::2] += 3000


def far_clusters(X):
    X[::2] += 1e6


def raw_columns(X):
    X *= [1, 30, 1e3, 1e-2]


def close_pairs_far_out(X):
    X[1::50] = X[::50] + 0.01
    X[: len(X) // 3] += 3000


def data(distort, n=900):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 4))
    signal = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + 0.3 * rng.normal(size=n)
    distort(X)
    return X, signal


@pytest.mark.parametrize(
    "distort", [len, outlier, offset_clusters, far_clusters, raw_columns, close_pairs_far_out]
)
@pytest.mark.parametrize(
    ("C", "gamma"), [(1e-4, 1), (1, 0.3), (1e5, 1e-6), (1e5, 0.01), (1e3, 1e3), (10, 1e5)]
)
@pytest.mark.parametrize("regression", [False, True])
def test_gap_and_decision_values(distort, C, gamma, regression):
    X, signal = data(distort)
    y = signal if regression else signal > 0
    model = (SVR if regression else SVC)(C=C, gamma=gamma).fit(X, y)
    K = rbf(X, X, gamma)
    assert (svr_gap if regression else svc_gap)(model, K, y) < 2 * model.tol
    found = model.predict(X) if regression else model.decision_function(X)
    np.testing.assert_allclose(found, K @ coefficients(model, len(X)) + model.intercept_, atol=model.tol)


@pytest.mark.parametrize("cache_size", [0.05, 1, 200])
@pytest.mark.parametrize("form", ["compiled", "blocks", "wide"])
def test_any_cache_size_reaches_the_optimum(cache_size, form):
    X, signal = data(len, 2500)
    kernel = (lambda A, B: rbf(A, B, 0.3)) if form == "blocks" else "rbf(gamma=0.3)"
    seen = X @ np.linalg.qr(np.random.default_rng(1).normal(size=(400, 4)))[0].T if form == "wide" else X
    model = SVC(kernel=kernel, cache_size=cache_size).fit(seen, signal > 0)
    assert svc_gap(model, rbf(X, X, 0.3), signal > 0) < 2e-3


@pytest.mark.parametrize("kernel", ["rbf", lambda A, B: rbf(A, B, 0.3)])
def test_memory_stays_near_the_cache_size(kernel, monkeypatch):
    monkeypatch.setattr("kernelreg.validation.data.TESTED_ROWS", 500)  # the gate's matrix is of a fixed size
    X, signal = data(len, 6000)  # the Gram matrix would take 288 MB
    model = SVC(kernel=kernel, cache_size=8).fit(X[:700], signal[:700] > 0)
    tracemalloc.start()
    model.fit(X, signal > 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 16 * 2**20


@pytest.mark.parametrize("far", [1e20, 1e160])
def test_a_row_beyond_float32_gets_the_intercept(far):
    X, signal = data(len)
    model = SVR().fit(X, signal)
    assert model.precision_ == "float32"
    assert model.predict([[far, 0, 0, 0]]) == pytest.approx(model.intercept_)


def test_many_close_rows_far_out_at_a_large_cost():
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 12, (3000, 3)) * 0.07 + rng.normal(size=(3000, 3)) * 0.01, rng.integers(0, 2, 3000)
    X[::2] += 300
    assert svc_gap(SVC(C=100, gamma=100).fit(X, y), rbf(X, X, 100), y) < 2e-3


@pytest.mark.parametrize("seed", range(12))
def test_prediction_checks_its_own_layout(seed):
    """With mostly constant columns, a fit and its support vectors can be laid out differently."""
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(700, 70)) * (rng.random((700, 70)) < 0.05), rng.integers(0, 2, 700)
    X[rng.random(700) < 0.5] += [100, 1e6][seed % 2]
    model = SVC(gamma=1).fit(X, y)
    expected = rbf(X, X, 1) @ coefficients(model, len(X)) + model.intercept_
    np.testing.assert_allclose(model.decision_function(X), expected, atol=1e-3)


def test_the_solver_takes_only_what_the_gate_admitted():
    with pytest.raises(TypeError, match="gate"):
        Solver(kernelreg.get_kernel("rbf"), Settings())
