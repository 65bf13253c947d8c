import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.base import clone

import kernelreg
from kernelreg import SVC, SVR, NuSVC, NuSVR, OneClassSVM, PrecisionError
from kernelreg.data.samples import dense
from kernelreg.solver.primal import feature_route
from tests.solver.reference import svc_gap


def tall(n=4000, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 5)) + 1
    return X, X[:, 0] - X[:, 1] + rng.normal(size=n)


@pytest.mark.parametrize("model", [SVC(), NuSVC(nu=0.7), SVR(), NuSVR(), OneClassSVM(nu=0.8)], ids=repr)
@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_screening_changes_nothing(model, form, monkeypatch):
    X, signal = tall()
    X, y = form(X), signal > 0 if hasattr(model, "class_weight") else signal
    model, found, screened = clone(model).set_params(kernel="linear"), [], feature_route.screened
    monkeypatch.setattr(feature_route, "screened", lambda *given: found.append(screened(*given)) or found[-1])
    quick = clone(model).fit(X, y)
    assert quick.solver_ == "features" and found[0] is not None
    monkeypatch.setattr(feature_route, "screened", lambda *given: None)
    # Rounding can hand the whole problem to SMO, which has no `primal_`.
    np.testing.assert_allclose(dense(quick.coef_), dense(model.fit(X, y).coef_), rtol=1e-4, atol=1e-4)


def test_unscaled_columns_give_the_rescaled_model():
    X, signal = tall()
    scales = np.array([1e4, 1, 1e2, 1e5, 10])
    # At this C the ridge no longer matters, so the columns' scales do not either.
    raw, plain = (SVC(kernel="linear", C=1e5).fit(rows, signal > 0) for rows in (X * scales + 1e6, X))
    np.testing.assert_allclose(raw.decision_function(X * scales + 1e6), plain.decision_function(X), atol=1e-3)


@pytest.mark.parametrize("C", [1, 100, 1e4])
def test_the_dual_is_optimal_on_dependent_one_hot_columns(C):
    rng = np.random.default_rng(0)
    levels = np.minimum(rng.geometric(0.4, size=(700, 8)), 9) - 1
    X = np.eye(9)[levels].reshape(700, -1)
    X, y = (
        (X - X.mean(axis=0)) / (X.std(axis=0) + 1e-9),
        levels[:, :3].sum(axis=1) + rng.normal(size=700) * 2 > 5,
    )
    assert svc_gap(SVC(kernel="linear", C=C, solver="features").fit(X, y), X @ X.T, y) < 2e-3


@pytest.mark.parametrize("solver", ["features", "working_set"])
@pytest.mark.parametrize("scale", [1, 1e5])
def test_rounding_is_never_taken_for_a_margin(solver, scale):
    X, signal = tall(600)
    with pytest.raises(PrecisionError, match="raise nu"):
        NuSVC(kernel="linear", nu=0.1, solver=solver).fit(X * [scale, 1, 1, 1, 1], signal > 0)


def test_a_plugins_map_spares_its_kernel_function():
    calls = []
    squares = kernelreg.kernel(
        lambda x, y: calls.append(0) or float(x @ y + x**2 @ y**2), feature_map=lambda x: np.append(x, x**2)
    )
    X, signal = tall()
    model = SVC(kernel=squares).fit(X, signal > 0)
    assert model.solver_ == "features" and model.score(X, signal > 0) > 0.75
    assert len(calls) < 10 * len(X)
