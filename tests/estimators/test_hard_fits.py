"""Every fit ends, and is right or says why not."""

import multiprocessing
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning

from kernelreg import SVC, SVR, InputError, NotSeparableError, NuSVC, PrecisionError

X, y = np.arange(6.0)[:, None], np.array([0, 0, 0, 1, 1, 1])


def dot(A, B):
    return A @ B.T


@pytest.mark.parametrize("B", [1e4, 1e5, 1e7])
def test_a_huge_constant_column(B):
    rows, labels = [[i, B] for i in range(4)], [0, 0, 1, 1]
    assert SVC(kernel="poly", degree=2, gamma=1).fit(rows, labels).predict(rows).tolist() == labels


def test_without_a_map_the_error_names_the_column():
    with pytest.raises(PrecisionError, match=r"column 1 reaches 1e\+09"):
        SVC(kernel=lambda A, B: dot(A, B) ** 2).fit(np.array([[i, 1e9] for i in range(4)]), [0, 0, 1, 1])


@pytest.mark.parametrize("kernel", ["linear", dot])
@pytest.mark.parametrize("n", [3, 300, 3000])
def test_inseparable_rows_have_no_hard_margin(kernel, n):
    with pytest.raises(NotSeparableError):
        SVC(kernel=kernel, C=np.inf).fit(np.arange(n)[:, None], np.arange(n) % 2)


def test_equal_rows_with_different_labels_have_no_hard_margin():
    with pytest.raises(NotSeparableError):
        SVC(C=np.inf).fit([[0], [1], [1], [2]], [0, 0, 1, 1])


@pytest.mark.parametrize("C", [1e3, 1e9])
def test_a_large_cost_takes_few_more_steps(C):
    model = SVC(kernel="linear", C=C).fit([[0], [1], [2]], [0, 1, 0])
    assert model.n_iter_[0] < 20_000
    np.testing.assert_allclose(model.decision_function([[0], [2]]), -1, atol=1e-3)


@pytest.mark.parametrize("solver", ["auto", "features", "qp"])
@pytest.mark.parametrize(("scale", "C"), [(1e3, np.inf), (1e9, 1), (1e-3, np.inf)])
def test_the_margin_at_any_scale(solver, scale, C):
    model = SVC(kernel="linear", C=C, solver=solver).fit(X * scale, y)
    assert model.support_.tolist() == [2, 3]
    np.testing.assert_allclose(model.dual_coef_, np.array([[-2, 2]]) / scale**2, rtol=1e-5)


def test_rbf_far_from_the_origin():
    model = SVC(gamma=1, C=100).fit([[10000], [10001]], [0, 1])
    assert model.dual_coef_[0, 1] == pytest.approx(1 / (1 - np.exp(-1)))


def test_high_degrees():
    rows = np.array([[98.0], [99], [101], [102]])
    model = SVC(kernel="poly", degree=20, gamma=1).fit(rows, [0, 0, 1, 1])
    np.testing.assert_allclose(model.decision_function(rows[1:3]), [-1, 1], rtol=1e-6)
    with pytest.raises(ValueError, match=r"Row 1 makes polynomial"):
        model.predict([[100], [1e30]])
    with pytest.raises(ValueError, match=r"(?s)polynomial.*[Rr]ow"):
        SVC(kernel="poly", degree=200, gamma=1).fit(rows, [0, 0, 1, 1])


def test_a_nu_that_leaves_no_margin():
    rows, labels = np.tile(X, (2, 1)), np.append(y, 1 - y)
    with pytest.raises(PrecisionError, match="raise nu"):
        NuSVC(kernel="linear").fit(rows, labels)
    with pytest.warns(ConvergenceWarning, match="classes 0 and 1 have no margin"):
        model = NuSVC(kernel="linear").fit(np.vstack([rows, X + 20]), np.append(labels, [2] * 6))
    assert model.predict([[22]]) == [2]


@pytest.mark.parametrize(("n", "kernel"), [(100, "rbf"), (5000, "rbf"), (5000, "linear")])
def test_max_iter_stops_with_a_warning(n, kernel):
    with pytest.warns(ConvergenceWarning, match="max_iter=3"):
        model = SVC(kernel=kernel, max_iter=3).fit(*make_classification(n, random_state=0))
    assert model.n_iter_.tolist() == [3]
    assert model.duality_gap_ > model.tol


@pytest.mark.parametrize(
    "params",
    [
        {"C": 0},
        {"C": np.nan},
        {"tol": -1},
        {"gamma": "wide"},
        {"epsilon": -1},
        {"solver": "x"},
        {"cache_size": 0},
    ],
)
def test_a_bad_parameter_is_named(params):
    with pytest.raises(InputError, match=f"{next(iter(params))} must be"):
        SVR(**params).fit(X, y)


def test_verbose_shows_the_route_and_the_gap(capsys):
    SVC(verbose=True).fit(X, y)
    printed = capsys.readouterr()
    assert "working_set route" in printed.err and "gap" in printed.err and not printed.out


def fitted_values(n_jobs=None, classes=2, kernel="rbf", width=8):
    rows, labels = make_classification(4000, width, n_informative=5, n_classes=classes, random_state=0)
    return SVC(kernel=kernel, n_jobs=n_jobs).fit(rows, labels).decision_function(rows)


@pytest.mark.parametrize("case", [{}, {"classes": 4}, {"kernel": "linear"}, {"width": 400, "classes": 3}])
def test_the_thread_count_changes_no_bit(case):
    np.testing.assert_array_equal(fitted_values(1, **case), fitted_values(None, **case))


def test_fits_in_threads_and_joblib_workers():
    expected = fitted_values()
    with ThreadPoolExecutor(3) as pool:
        found = list(pool.map(fitted_values, [None] * 3))
    for values in found + joblib.Parallel(2)(joblib.delayed(fitted_values)() for _ in range(2)):
        np.testing.assert_array_equal(values, expected)


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_fit_after_a_fork():
    expected = fitted_values()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(fitted_values).get(120), expected)


LONG_FIT = """
import numpy as np, kernelreg
from kernelreg.parallel.progress import watching
X = np.random.default_rng(0).normal(size=(400_000, 20))
kernelreg.SVC().fit(X[:5000], np.arange(5000) % 2)
with watching(lambda *news: print("solving", flush=True)):
    kernelreg.SVC(C=1000).fit(X, np.arange(len(X)) % 2)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")
def test_ctrl_c_ends_a_fit_that_would_take_hours():
    with subprocess.Popen(
        [sys.executable, "-c", LONG_FIT], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as fit:
        try:
            fit.stdout.readline()
            fit.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in fit.communicate(timeout=60)[1]
        finally:
            fit.kill()


@pytest.mark.parametrize("n", [200, 900])
@pytest.mark.parametrize("solver", ["working_set", "features"])
@pytest.mark.parametrize(("scale", "weight"), [(1e-6, 1), (1e6, 1), (1e12, 1), (1, 1e10)])
def test_nu_classification_has_no_units(n, solver, scale, weight):
    rows, labels = make_classification(n, 5, n_redundant=0, random_state=0)
    model = NuSVC(kernel="linear", nu=0.6, solver=solver)
    expected = model.fit(rows, labels).decision_function(rows)
    found = model.fit(rows * scale, labels, np.full(n, weight)).decision_function(rows * scale)
    np.testing.assert_allclose(found, expected, atol=1e-2)


@pytest.mark.parametrize(("scale", "gamma"), [(1e-20, "scale"), (1, 1e300)])
def test_a_gamma_beyond_float32(scale, gamma):
    rows, labels = make_classification(600, 5, random_state=0)
    assert SVC(gamma=gamma).fit(rows * scale, labels).score(rows * scale, labels) > 0.85
