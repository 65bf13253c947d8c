"""However a plain function runs, it gives Python's values."""

import math
import sys
from contextlib import suppress
from functools import partial
from math import sqrt

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats
from scipy.sparse import csr_array
from scipy.spatial import distance

import kernelreg
from kernelreg.evaluation import codegen
from tests.builtin.samples import by_definition, samples

rng = np.random.default_rng(0)
# One decimal, so that there are ties and zeros.
X = rng.normal(size=(40, 9)).round(1) * (rng.random((40, 9)) < 0.8)
WIDTH = 1.0
WEIGHTS = np.arange(1.0, 10)
METRIC = np.cov(rng.normal(size=(9, 30)))
LOOKUP = {0.1: 2.0}


def quick(k, X=X):
    rows = k.prepare(k.domain.check(X))
    plan = k.for_pairs(10**9, rows)
    return plan.runs_as, plan.block(rows, rows)


def squared_distance(x, y):
    gap = x - y
    return float(gap @ gap)


def looped(x, y):
    total = 0.0
    for i in range(len(x)):
        total += WEIGHTS[i] * abs(x[i] - y[i]) ** 1.5
    return math.exp(-total / 9)


def branching(x, y, *, height=2.0):
    r2 = squared_distance(x, y) / WIDTH * WEIGHTS[0]
    return height * (1 - r2 / 9) if r2 < 9 else 0.0


def branches_in_a_loop(x, y):
    total, same, widest = 0.0, 0, 0.0
    for a, b in zip(x, y, strict=True):
        if a == 0 and b == 0:
            continue
        gap = abs(a - b)
        if gap > widest:
            widest = gap
        if a == b or not gap > 0.3:
            same += 1
        elif a + b > 0:
            total += gap**2 / (a + b)
        else:
            total -= 0.1
    return same + total + widest


def masked(x, y):
    used = x + y > 0
    terms = x - y
    terms **= 2
    terms[terms > 4] = 4
    return np.sum(terms[used] / (x + y)[used]) + (np.mean(x[used]) if used.any() else 0)


def weight(value):
    try:
        return LOOKUP[value]
    except Exception:  # this would swallow a stand-in's error too
        return 1.0


def filled(x):
    factor = np.zeros((3, 3))
    factor[np.tril_indices(3)] = x[:6]
    return np.linalg.eigvalsh(factor @ factor.T)


def imports(x, y):
    import math as own

    if not isinstance(x, np.ndarray):
        raise TypeError
    return own.exp(-own.dist(x, y))


class Scaled:
    def __init__(self, scale):
        self.scale = scale

    def gap(self, x, y):
        return math.sqrt(squared_distance(x, y)) / self.scale

    def __call__(self, x, y):
        return math.exp(-self.gap(x, y))


FORMULAS = {
    "‖x − y‖²": [
        lambda x, y, *, gamma=0.3: math.exp(-gamma * squared_distance(x, y)),
        lambda x, y: 1 / (1 + 0.3 * sum((x - y) ** 2)),
        lambda x, y: max(0, 1 - np.linalg.norm(y - x) / 3),
        lambda x, y: np.sinc(distance.euclidean(x, y)),
        lambda x, y: math.erfc(sum((a - b) * (a - b) for a, b in zip(x, y, strict=True))),
        lambda x, y: ((r := math.dist(x, y)) and r * special.kv(1, r)) or 1.0,
        *(branching, imports, Scaled(2), partial(branching, height=3.0)),
    ],
    "‖x − y‖₁": [
        lambda x, y: np.exp(-np.abs(y - x).sum() / len(x)),
        lambda x, y: 1.0 * (abs(x - y).sum() <= 6),
    ],
    "x·y": [
        lambda x, y: (1 + np.dot(np.asarray(x, dtype=float), y)) ** 3,
        lambda x, y: int(9 * (x @ y) + 0.005) ** 40 * 1.0,  # no step where BLAS's order would decide
    ],
    "compiled": [
        lambda x, y: x @ y / sqrt((1 + x @ x) * (1 + y @ y)),
        lambda x, y: np.minimum(x**2, y**2).sum() + np.prod(np.cos(x - y)),
        lambda x, y: np.sum(WEIGHTS * x * y) + (x[1:] * y[:-1]).max(),
        lambda x, y: np.sum((x > 0) & (y > 0)) + np.where(x > y, y, x).mean(),
        lambda x, y: sum(min(a, b) for a, b in zip(x, y, strict=True)),
        lambda x, y: sum(a * b for a, b in zip(x, y, strict=True) if a > b),
        lambda x, y: np.prod([1 / (1 + (x[i] - y[i]) ** 2) for i in range(x.size)]),
        lambda x, y: np.exp(-(x - y) @ METRIC @ (x - y)) + x @ METRIC @ y,
        lambda x, y: np.sum(np.linalg.solve(METRIC, (x - y) / WEIGHTS) ** 2) + np.abs(np.cumsum(x - y)).sum(),
        lambda x, y: np.mean(abs(x - y) <= 0.3),
        lambda x, y: (
            np.mean((x[:, None] > x) != (y[:, None] > y)) + np.exp(-(np.subtract.outer(x, y) ** 2)).mean()
        ),
        lambda x, y: np.sum((x > x.mean()) != (y > y.mean())),
        lambda x, y: (
            np.argsort(np.argsort(x)) @ np.argsort(np.argsort(y)) + stats.rankdata(x) @ stats.rankdata(y)
        ),
        lambda x, y: weight(x[0]) * weight(y[0]) * np.exp(-np.sum((filled(x) - filled(y)) ** 2)),
        lambda x, y: len(x[x > 0]) * len(y[y > 0]) + len(set(x)) * len(set(y)),
        lambda x, y: 1.0 * ((float(x[0]) > 0) + (float(y[0]) > 0)),  # 2 in Python
        lambda x, y: 1.0 * ((x[0] > 0) + (y[0] > 0)) if x[1] >= 0 else 0.0,  # and 1 in numpy
        lambda x, y: float(np.array_equal(x, y)) + np.var(x - y),
        *(looped, branches_in_a_loop, masked),
    ],
}


@pytest.mark.parametrize(("form", "func"), [(form, f) for form, funcs in FORMULAS.items() for f in funcs])
@pytest.mark.parametrize("table", [np.array, csr_array])
def test_a_function_is_traced(form, func, table):
    account, values = quick(kernelreg.kernel(func), table(X))
    assert form in account and "Python," not in account and "numba" not in account
    assert_allclose(values, by_definition(func, X), atol=1e-12, rtol=1e-10)


def sorts_the_gaps(x, y):
    return np.sort(np.abs(x - y))[-2]


def guards_a_division(x, y):
    with suppress(ZeroDivisionError):
        return math.exp(-1 / float(x @ y) ** 2)
    return 5.0


def adds_truths(x, y):
    return np.sort(x - y)[0] + ((x[0] > 3) + (y[0] > 3))


@pytest.mark.parametrize(
    ("func", "words"),
    [
        (
            sorts_the_gaps,
            ["compiled with numba", "both samples to sort", "return np.sort(np.abs(x - y))[-2]"],
        ),
        (guards_a_division, ["Python, a pair", "catches errors"]),
        (adds_truths, ["Python, a pair", "truth values"]),
        (lambda x, y: np.argsort(x - y)[0], ["Python, a pair", "uses argsort"]),
        (lambda x, y: float(int(9 * np.sort(x * y)[0]) ** 40), ["Python, a pair"]),
        (lambda x, y: len(set(x.tolist()) & set(y.tolist())), ["Python, a pair"]),
        (lambda x, y: np.sum(x.astype(np.uint8) - y.astype(np.uint8)), ["uint8, which can overflow"]),
    ],
)
def test_without_a_formula_it_says_why(func, words):
    account, values = quick(kernelreg.kernel(func), np.abs(X))
    assert all(word in account for word in words), account
    assert_allclose(values, by_definition(func, np.abs(X)), atol=1e-12)


def test_numba_is_checked_on_every_row():
    def rolling(a, b):
        return (code(a) > code(b)) + np.sort(a[:1] - b[:1])[0]

    def code(series):
        total = 0
        for value in series:
            total = total * 1000 + (1 if value > 0 else 2)  # overflows on long series
        return total

    series = [rng.normal(size=rng.integers(1, 5)) for _ in range(60)]
    series[31] = np.ones(8)
    account, values = quick(kernelreg.kernel(rolling, domain="series"), series)
    assert "compiled with numba" in account
    assert_allclose(values, by_definition(rolling, series))


def test_changed_parameters_globals_and_closures_are_never_stale(monkeypatch):
    def closed(x, y, *, height=2.0):
        return shift + branching(x, y, height=height)

    def by_numba(x, y, *, height=2.0):
        return closed(x, y, height=height) + np.sort(x - y)[0]

    def check(**params):
        for func in (closed, by_numba):
            account, values = quick(kernelreg.kernel(func).with_params(**params))
            assert ("numba" in account) == (func is by_numba)
            assert_allclose(values, by_definition(partial(func, **params), X), atol=1e-12)

    shift = 0.0
    check(height=5.0)
    shift = 1.0
    monkeypatch.setattr(sys.modules[__name__], "WIDTH", 3.0)
    monkeypatch.setattr(sys.modules[__name__], "WEIGHTS", WEIGHTS.copy())
    check()
    WEIGHTS[0] = 2
    check()


@pytest.mark.parametrize(
    "kernel", ["rbf(gamma={}) + 0.5*laplacian(gamma=1)", "rational_quadratic(alpha={})", None]
)
def test_a_new_parameter_value_compiles_nothing(kernel):
    rows = samples("real", 600)
    plain = kernelreg.kernel(lambda x, y, *, c=1.0: np.prod(1 / (1 + c * (x - y) ** 2)))
    for at, value in enumerate([0.7, 0.5, 3.0, 0.0123]):
        k = kernel.format(value) if kernel else plain.with_params(c=value)
        before = codegen.compiled.cache_info().misses
        kernelreg.SVC(kernel=k).fit(rows, rows[:, 0] > 0).predict(rows)
        assert not at or codegen.compiled.cache_info().misses == before


def test_a_subclass_is_traced():
    class Capped(kernelreg.Kernel):
        cap: float = 1.0

        def rise(self, x):
            return math.tanh(x[1])

        def __call__(self, x, y):
            return self.cap if x[0] > y[0] else self.rise(x)

    account, values = quick(Capped(cap=7))
    assert "from its formula" in account
    assert_allclose(values, by_definition(Capped(cap=7), X))


def counts(text):
    return np.array([text.count(letter) for letter in "abc"])


@pytest.mark.parametrize(
    ("prepare", "func"),
    [
        (counts, lambda a, b: np.minimum(a, b).sum()),
        (lambda text: counts(text) > 1, lambda a, b: (a & b).sum() / (1 + (a | b).sum())),
        (lambda text: (counts(text), len(text)), lambda a, b: a[0] @ b[0] * min(a[1], b[1])),
    ],
)
def test_what_prepare_gives_is_traced(prepare, func):
    texts = ["".join(rng.choice(list("abc"), rng.integers(9))) for _ in range(30)]
    account, values = quick(kernelreg.kernel(func, domain="string", prepare=prepare), texts)
    assert account.startswith("compiled") and "numba" not in account
    assert_allclose(values, by_definition(func, list(map(prepare, texts))))


def test_series_of_another_length_than_those_traced():
    k = kernelreg.kernel(lambda a, b: a[-1] * b[-1] + a.mean() * b.mean() / len(a) / len(b), domain="series")
    model = kernelreg.SVR(kernel=k).fit(list(X), X[:, 0])
    asked = [np.ones(3), np.arange(12.0)]
    expected = [[k(a, b) for b in model.support_vectors_] for a in asked] @ model.dual_coef_[
        0
    ] + model.intercept_
    assert_allclose(model.predict(asked), expected)


def test_python_raises_where_it_would_have():
    def picky(x, y):
        if x[0] > 50:
            raise LookupError("too far")
        return math.sqrt(np.minimum(x, y).sum())

    plan = kernelreg.kernel(picky).for_pairs(10**9, np.abs(X))
    assert plan.formula
    with pytest.raises(ValueError, match=r"math domain|nonnegative"):
        plan.block(X, X)
    with pytest.raises(LookupError, match="too far"):
        plan.block(np.abs(X) + 99, np.abs(X))


def test_small_jobs_do_not_wait_for_numba():
    assert "too few pairs" in kernelreg.kernel(sorts_the_gaps).for_pairs(10_000, X).runs_as


@pytest.mark.parametrize("kernel", ["anova", "chi2", "minmax", "laplacian", "arccos"])
def test_very_wide_sparse_rows_cost_by_their_values(kernel):
    narrow = csr_array(rng.random((600, 40)) * (rng.random((600, 40)) < 0.2))
    wide = csr_array((narrow.data, narrow.indices * 400_000, narrow.indptr), shape=(600, 2**24))
    k = kernelreg.get_kernel("anova(degree=1, gamma=1)" if kernel == "anova" else kernel).fit(narrow)
    assert_allclose(
        quick(k, wide)[1] - (2**24 - 40) * (kernel == "anova"), k.gram(narrow.toarray()), atol=1e-7
    )
    assert kernelreg.SVC(kernel=k).fit(wide, np.arange(600) % 2).n_support_.sum()


@pytest.mark.parametrize("kernel", ["fourier(rbf)", kernelreg.kernel(sorts_the_gaps)])
def test_what_cannot_is_refused(kernel):
    with pytest.raises(kernelreg.KernelregError, match="columns"):
        kernelreg.SVC(kernel=kernel).fit(csr_array(([1.0, 1], [0, 9], [0, 1, 2]), shape=(2, 2**24)), [0, 1])


def test_a_kernel_after_a_function_keeps_its_speed_and_parameters(tmp_path):
    texts, calls = ["".join(rng.choice(list("abc"), 9)) for _ in range(700)], []
    table, y = np.array(list(map(counts, texts))), [text.count("a") > 3 for text in texts]
    k = kernelreg.kernel(
        kernelreg.get_kernel("chi2"),
        prepare=lambda s: calls.append(s) or counts(s),
        domain="string",
        name="letters",
    )
    model = kernelreg.SVC(kernel=k).set_params(kernel__gamma=0.3).fit(texts, y)
    assert (
        len(calls) < 1.2 * len(texts)
        and model.precision_ == "float32"
        and repr(model.kernel_) == "letters(gamma=0.3)"
    )
    expected = kernelreg.SVC(kernel="chi2(gamma=0.3)").fit(table, y).decision_function(table)
    kernelreg.save(model, tmp_path / "m")
    assert_allclose(kernelreg.load(tmp_path / "m", [k]).decision_function(texts), expected, atol=1e-5)
    picky = kernelreg.kernel(kernelreg.get_kernel("rbf"), prepare=lambda s: [1 / len(s)], domain="string")
    with pytest.raises(kernelreg.InputError, match=r"Row 2 cannot be prepared.*ZeroDivisionError"):
        kernelreg.SVC(kernel=picky).fit(["a", "bb", ""], [0, 1, 1])
