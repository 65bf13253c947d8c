"""Steps of the solver whose failure the comparison with the QP would not show."""

from functools import partial
from itertools import combinations

import numpy as np
import pytest
from sklearn import svm

from kernelreg import SVC, NuSVC
from kernelreg.solver import formulations
from kernelreg.solver.dual.newton import newton
from kernelreg.solver.formulations import c_classification
from kernelreg.solver.primal import screening
from kernelreg.solver.problem import Pairs, warmed
from kernelreg.solver.variables import Variables
from tests.solver.reference import coefficients, optimality_gap, rbf, svc_gap, textbook


def blobs(classes, rows):
    rng, y = np.random.default_rng(0), np.arange(classes * rows) % classes
    return rng.normal(size=(classes, 3))[y] + rng.normal(size=(len(y), 3)), y


def test_with_no_free_variable_the_intercept_is_the_middle_of_what_is_allowed():
    X, y = blobs(8, 10)
    ours, theirs = (kind(C=0.05, gamma=1, tol=1e-9).fit(X, y) for kind in (SVC, svm.SVC))
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-6)


@pytest.mark.parametrize(("classes", "rows"), [(2, 400), (8, 80)])
def test_a_float32_solution_stands_only_if_float64_confirms_it(classes, rows):
    X, y = blobs(classes, rows)
    X[np.arange(len(y)) // classes % 2 == 0] += 400
    model = SVC(C=30, gamma=1, tol=2e-4).fit(X, y)
    pair = y < 2
    beta = np.zeros(len(y))
    beta[model.support_] = model.dual_coef_[0]
    sign = np.where(y[pair] == (classes == 2), 1.0, -1.0)
    bounds = np.minimum(0, 30 * sign), np.maximum(0, 30 * sign)
    assert optimality_gap(rbf(X[pair], X[pair], 1), beta[pair], sign, *bounds) < 2 * model.tol


def test_a_nu_gap_is_in_units_of_the_decision_value():
    X, y = blobs(2, 400)
    model = NuSVC(nu=0.7, gamma=1, tol=0.05).fit(X, y)
    beta, K = coefficients(model, len(y)), rbf(X, X, 1)
    limit = np.abs(beta).max()
    gaps = [
        optimality_gap(np.zeros((400, 400)), beta[y == c], -(K @ beta)[y == c], low, high)
        for c, low, high in [(0, -limit, 0), (1, 0, limit)]
    ]
    assert model.duality_gap_ == pytest.approx(max(gaps), abs=1e-4)


def test_screening_takes_back_rows_that_it_misplaced(monkeypatch):
    X, y = blobs(2, 1500)
    expected, smoothed = SVC(kernel="linear", solver="features").fit(X, y), screening._smoothed_optimum

    def misled(*arguments):
        shortfall, width, steps = smoothed(*arguments)
        shortfall[np.argsort(shortfall)[:20]] = 9
        return shortfall, width, steps

    monkeypatch.setattr(screening, "_smoothed_optimum", misled)
    model = SVC(kernel="linear", solver="features").fit(X, y)
    np.testing.assert_allclose(model.primal_, expected.primal_, atol=1e-4)
    assert svc_gap(model, X @ X.T, y) < 2e-3


@pytest.mark.parametrize("seed", range(5))
def test_a_warm_start_is_feasible(seed):
    rng = np.random.default_rng(seed)
    sign = rng.choice([-1.0, 1.0], 50)
    problem = warmed(
        lambda: formulations.c_classification(np.arange(50), sign, np.ones(50), 1), sign * 2 * rng.random(50)
    )
    assert (
        abs(problem.start.sum()) < 1e-12
        and (problem.start * sign).max() <= 1 <= 1 + (problem.start * sign).min()
    )


def test_a_newton_step_from_the_right_signs_reaches_the_optimum():
    X, _ = blobs(2, 15)
    K, y, ones = rbf(X, X, 1), X[:, 0], np.ones(len(X))
    best, _ = textbook(svm.SVR(C=100, epsilon=0.2), K, y, ones)
    free = np.flatnonzero(np.abs(best) > 1e-6)
    variables = Variables.of(formulations.epsilon_regression(np.arange(len(X)), y, ones, 100, 0.2), ones)
    variables.beta[free] = best[free] / 2
    variables.gradient[:] -= K @ variables.beta
    assert newton(variables, free, K[np.ix_(free, free)])
    np.testing.assert_allclose(variables.beta, best, atol=1e-5)


@pytest.mark.parametrize("classes", [3, 4, 9])
def test_pairs_are_numbered_as_combinations_are(classes):
    labels = np.arange(40) % classes
    pairs = Pairs(labels, np.ones(40), partial(c_classification, C=1))
    found = [
        (labels[p.rows[p.linear > 0]].mean(), labels[p.rows[p.linear < 0]].mean())
        for p in (f() for f in pairs)
    ]
    assert found == list(combinations(range(classes), 2))
