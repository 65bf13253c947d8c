"""Every form of a scalar kernel gives Python's values."""

import math
import sys
from math import sqrt

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array

import kernelreg
from tests.builtin.samples import by_definition, samples

X = samples("real", 30)
WIDTH = 1.0
WEIGHTS = np.arange(1.0, 6)


def quick(k, X=X):
    rows = k.prepare(k.domain.check(X))
    form = k.for_pairs(10**9, rows)
    return form.runs_as, form.block(rows, rows)


def squared_distance(x, y):
    gap = x - y
    return float(gap @ gap)


def looped(x, y):
    total = 0.0
    for i in range(len(x)):
        total += abs(x[i] - y[i]) ** 1.5
    return math.exp(-total)


def branching(x, y, *, height=2.0):
    r2 = squared_distance(x, y) / WIDTH * WEIGHTS[0]
    return height * (1 - r2 / 9) if r2 < 9 else 0.0


@pytest.mark.parametrize(
    ("func", "form"),
    [
        (lambda x, y, *, gamma=0.3: math.exp(-gamma * squared_distance(x, y)), "‖x − y‖²"),
        (lambda x, y: max(0, 1 - np.linalg.norm(x - y) / 3), "‖x − y‖²"),
        (lambda x, y: np.exp(-np.abs(y - x).sum() / len(x)), "‖x − y‖₁"),
        (lambda x, y: (1 + np.dot(np.asarray(x, dtype=float), y)) ** 3, "x·y"),
        (lambda x, y: (x - y) @ (y - x), "array operations"),
        (lambda x, y: x @ y / sqrt((1 + x @ x) * (1 + y @ y)), "array operations"),
        (lambda x, y: np.minimum(x**2, y**2).sum() + np.prod(np.cos(x - y)), "array operations"),
        (lambda x, y: np.sum(WEIGHTS * x * y) + (x[1:] * y[:-1]).max(), "array operations"),
        (lambda x, y: np.sum((x > 0) & (y > 0)) + np.where(x > y, y, x).mean(), "array operations"),
        (lambda x, y: sum(min(a, b) for a, b in zip(x, y, strict=True)), "array operations"),
        (looped, "array operations"),
        (branching, "compiled with numba, and checked"),
        (
            lambda x, y: len(set(x.tolist()) & set(y.tolist())),
            "numba cannot compile it (Unknown attribute 'tolist'",
        ),
        (lambda x, y: float(int(9 * x[0] * y[0]) ** 40), "gives other values"),
    ],
)
@pytest.mark.parametrize("table", [np.array, csr_array])
def test_each_form(func, form, table):
    account, values = quick(kernelreg.kernel(func), table(X))
    assert form in account
    assert_allclose(values, by_definition(func, X), atol=1e-12)


def test_changed_parameters_globals_and_closures_are_never_stale(monkeypatch):
    def closed(x, y, *, height=2.0):
        return shift + branching(x, y, height=height)

    def check(**params):
        account, values = quick(kernelreg.kernel(closed).with_params(**params))
        assert "compiled with numba, and checked" in account
        assert_allclose(values, by_definition(lambda x, y: closed(x, y, **params), X), atol=1e-12)

    shift = 0.0
    check()
    check(height=5.0)
    shift = 1.0
    check()
    monkeypatch.setattr(sys.modules[__name__], "WIDTH", 3.0)
    monkeypatch.setattr(sys.modules[__name__], "WEIGHTS", WEIGHTS.copy())
    check()
    WEIGHTS[0] = 2
    check()


def test_a_subclass_and_prepared_series_are_compiled():
    class Capped(kernelreg.Kernel):
        cap: float = 1.0

        def __call__(self, x, y):
            return self.cap if x[0] > y[0] else x[1]

    account, values = quick(Capped(cap=7))
    assert "compiled with numba" in account
    assert_allclose(values, by_definition(Capped(cap=7), X))
    series = samples("series")
    account, values = quick(
        kernelreg.kernel(lambda a, b: a[-1] * len(b), domain="series", prepare=np.cumsum), series
    )
    assert "compiled with numba" in account
    assert_allclose(values, by_definition(lambda a, b: a.sum() * len(b), series))


def test_python_raises_where_it_would_have():
    form = kernelreg.kernel(lambda x, y: math.sqrt(np.minimum(x, y).sum())).for_pairs(10**9, np.abs(X))
    assert form.vectorised
    with pytest.raises(ValueError, match=r"math domain|nonnegative"):
        form.block(X, X)
    form = kernelreg.kernel(lambda x, y: y[int(x[0])]).for_pairs(10**9, np.zeros((3, 2)))
    assert form.vectorised
    with pytest.raises(IndexError):
        form.block(X + 99, X)


def test_small_jobs_and_other_domains_stay_in_python():
    assert "too few pairs" in kernelreg.kernel(branching).for_pairs(10_000, X).runs_as
    assert (
        "only kernels on vectors" in quick(kernelreg.kernel(lambda a, b: a == b, domain="string"), ["a"])[0]
    )


def test_a_fit_gives_the_model_of_the_built_in_kernel():
    X = samples("real", 900)
    y = X[:, 0] * X[:, 1] > 0
    plain = kernelreg.kernel(lambda x, y: math.exp(-0.3 * squared_distance(x, y)))
    ours, built_in = (
        kernelreg.SVC(kernel=k).fit(X, y).decision_function(X) for k in (plain, "rbf(gamma=0.3)")
    )
    assert_allclose(ours, built_in, atol=1e-2)


@pytest.mark.parametrize(
    "func",
    [
        lambda x, y: 1.0 * ((float(x[0]) > 0) + (float(y[0]) > 0)),  # on arrays, True + True is True
        lambda x, y: 1.0 * ((x[0] > 0) + (y[0] > 0)) if x[1] >= 0 else 0.0,  # in numba, it is 2
        lambda x, y: float(int(3 * x[0] * y[0]) ** 41),  # numba's integers overflow
    ],
)
def test_a_difference_on_a_rare_row_is_noticed(func):
    rows = np.zeros((100, 2))
    rows[1, 0], rows[2, 1] = 1, 9
    account, values = quick(kernelreg.kernel(func), rows)
    assert "checked against Python" in account
    assert_allclose(values, by_definition(func, rows))
