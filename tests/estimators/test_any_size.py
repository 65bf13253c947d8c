"""No result changes its nature with the number of rows, or with the batch that a row arrives in."""

import numpy as np
import pytest
from sklearn.base import clone

import kernelreg
from kernelreg import SVC, SVR, NuSVC, NuSVR, OneClassSVM, PrecisionError
from kernelreg.solver import interior


def values(model, X):
    return getattr(model, "decision_function", model.predict)(X)


def rows(kind, n, seed):
    rng = np.random.default_rng(seed)
    if kind == "ties":
        return rng.integers(0, 2, (n, 3)).astype(float)
    return rng.random((n, 4)) * (100 if kind == "apart" else 1)


@pytest.mark.parametrize("n", [500, 501, 2500])
@pytest.mark.parametrize("kind", ["uniform", "ties", "apart"])
@pytest.mark.parametrize("nu", [1e-6, 1e-3, 0.1, 0.9])
@pytest.mark.parametrize("kernel", ["rbf(gamma=2)", "laplacian", "linear"])
def test_at_most_a_share_nu_is_outside(n, kind, nu, kernel):
    X = rows(kind, n, n)
    model = OneClassSVM(nu=nu, kernel=kernel).fit(X)
    assert (model.predict(X) == -1).mean() <= nu
    if (kernel, kind) != ("linear", "ties"):  # there the origin is a row, and the optimum is w = 0
        assert model.predict(np.full((1, X.shape[1]), -500.0)) == -1


@pytest.mark.parametrize("seed", range(24))
def test_one_more_row_changes_little(seed):
    """The extra row has next to no weight, so both fits solve one problem, by different routes."""
    rng = np.random.default_rng(seed)
    X, small = rng.normal(size=(501, 3)), 10.0 ** -rng.integers(0, 8)
    signal = X[:, 0] + X[:, 1] ** 2 + 0.3 * rng.normal(size=len(X))
    model, y = [
        (SVC(C=small), signal > 1.5),
        (SVR(epsilon=0.1 * small, C=small), small * signal),
        (SVR(epsilon=0.1 * small, gamma=1), small * signal),
        (NuSVR(C=small), small * signal),
        (NuSVC(nu=0.3), signal > 1),
        (OneClassSVM(nu=0.5 * small), signal),
    ][seed % 6]
    few = values(clone(model).fit(X[:500], y[:500]), X)
    many = values(model.fit(X, y, np.append(np.ones(500), 1e-12)), X)
    assert np.abs(many - few).max() < 0.05 * np.ptp(few)


@pytest.mark.parametrize("n", [500, 501])
def test_a_slight_margin_is_found_on_both_sides_of_500_rows(n):
    X = np.random.default_rng(0).normal(size=(n, 5))
    y = X[:, 0] + 0.5 * np.random.default_rng(1).normal(size=n) > 0
    assert NuSVC(nu=0.05, gamma=0.05).fit(X, y).score(X, y) > 0.95


@pytest.mark.parametrize("tol", [1e-10, 1e-13, 1e-16])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("n", [300, 900])
def test_a_tol_out_of_reach_is_not_taken_for_no_margin(tol, kernel, n):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 5))
    y = np.digitize(X[:, 0] + 0.5 * rng.normal(size=n), [-0.4, 0.4])
    model = NuSVC(kernel=kernel, nu=0.05 if kernel == "rbf" else 0.7)
    usual = clone(model).fit(X, y).score(X, y)
    try:
        assert model.set_params(tol=tol).fit(X, y).score(X, y) > usual - 0.01
    except PrecisionError as error:
        assert f"tol={tol:g}" in str(error)


def test_no_relative_gap_is_not_convergence():
    result = {"gap": 5.0, "relative gap": None, "primal infeasibility": 0.0, "dual infeasibility": 0.0}
    assert not interior.converged(result)
    assert interior.converged(result | {"relative gap": 1e-9})


@pytest.mark.parametrize("kernel", ["chi2", "laplacian", "periodic", "rbf + chi2", "clip(sigmoid)"])
@pytest.mark.parametrize("n", [100, 400])
def test_a_weight_is_a_repeat(kernel, n):
    rng = np.random.default_rng(n)
    X, weights = rng.random((n, 3)), rng.integers(0, 4, n)
    y, order = np.sin(5 * X[:, 0]), rng.permutation(weights.sum())
    weighted = SVR(kernel=kernel, tol=1e-7).fit(X, y, weights)
    repeated = SVR(kernel=kernel, tol=1e-7).fit(X.repeat(weights, 0)[order], y.repeat(weights)[order])
    np.testing.assert_allclose(weighted.predict(X), repeated.predict(X), atol=1e-4)


@pytest.mark.parametrize("heavy", [9, 9.5])
def test_landmarks_follow_the_weights(heavy):
    X, weights = np.arange(400.0)[:, None], np.repeat([1, heavy], 200)
    fitted = (kernelreg.get_kernel(f"nystroem(rbf, rank=20, seed={s})").fit(X, weights) for s in range(40))
    share = np.mean([k.arrays["landmarks.dense"] >= 200 for k in fitted])
    assert share == pytest.approx(0.9, abs=0.03)


def test_at_most_a_share_nu_is_outside_where_a_kernels_blocks_are_kept_in_float32():
    X = rows("uniform", 700, 0)
    for nu in np.linspace(0.101, 0.901, 9):
        assert (OneClassSVM(nu=nu, kernel=lambda A, B: A @ B.T).fit(X).predict(X) == -1).mean() <= nu
