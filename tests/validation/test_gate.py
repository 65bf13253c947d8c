"""The gate: nothing valid is refused, nothing stale is served, and faults in the data are named."""

import sys
import types

import numpy as np
import pytest
import scipy.sparse
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise

import kernelreg
from kernelreg import SVC, InvalidKernelError, Radial, get_kernel, kernel, positive
from kernelreg.data.domains import RowNumbers, Undeclared
from kernelreg.kernels.fingerprint import values_at
from kernelreg.validation import data, gate
from kernelreg.validation.gate import Admitted
from kernelreg.validation.probes import space_for
from tests.validation.cases import gauss, r

rng = np.random.default_rng(0)
NORMAL = rng.normal(size=(60, 4))
NASTY = {
    "outlier": np.vstack([NORMAL, [[1e7, 0, 0, 0]]]),
    "offset": NORMAL + 1e6,
    "clusters": NORMAL + 5e3 * (np.arange(60) % 2)[:, None],
    "huge": NORMAL * 1e9,
    "tiny": NORMAL * 1e-9,
    "raw_columns": NORMAL * [1e-3, 1, 1e3, 1e5],
    "duplicates": (NORMAL[:3] + 100).repeat(20, axis=0),
    "twins": NORMAL[:2].repeat(5, axis=0) + 1e-9 * NORMAL[:10],
    "zeros": np.zeros((5, 4)),
    "one_row": NORMAL[:1],
    "two_rows": NORMAL[:2] + 1e7,
    "one_column": NORMAL[:, :1] + 1e4,
    "sparse": scipy.sparse.csr_array(scipy.sparse.random(60, 3000, 0.003, random_state=0)),
}


def admit(k, X):
    X = k.domain.check(X)
    return Admitted(k.fit(X), X)


def refusal(k, X):
    with pytest.raises(InvalidKernelError) as caught:
        admit(k, X)
    return caught.value.report


def bare(f):
    return kernel(f, block=True, domain=Undeclared())


def precomputed(K):
    def block(A, B):
        return np.asarray(K)[np.ix_(A[:, 0].astype(int), B[:, 0].astype(int))]

    return kernel(block, block=True, domain=RowNumbers()), np.arange(len(K))[:, None]


VALID = [
    *map(
        get_kernel,
        ["rbf", "rbf(gamma=1e-6)", "rbf(gamma=1e5)", "laplacian", "linear", "1e9*linear", "cosine"],
    ),
    *map(
        get_kernel, ["poly(coef0=1)", "matern", "periodic", "arccos", "anova", "rbf + linear", "on(rbf, [0])"]
    ),
    *map(get_kernel, ["clip(sigmoid)", "nystroem(rbf)", "fourier(rbf)", "centered(rbf)", "centered(linear)"]),
    get_kernel("normalized(poly(coef0=1))"),
    bare(pairwise.rbf_kernel),
    bare(pairwise.linear_kernel),
    bare(pairwise.cosine_similarity),
    bare(lambda A, B: np.exp(-pairwise.euclidean_distances(A, B))),
    bare(lambda A, B: pairwise.linear_kernel(A.astype(np.float32), B.astype(np.float32))),
]


@pytest.mark.parametrize("name", NASTY)
def test_valid_kernels_pass_on_nasty_data(name):
    for k in VALID:
        assert admit(k, NASTY[name]).report.ok


def test_degree_twenty_passes_and_true_overflow_names_the_row():
    X = 100 + NORMAL.repeat(5, axis=0)
    assert admit(get_kernel("poly(degree=20, gamma=1)"), X).report.ok
    X[137] = 1e9
    report = refusal(get_kernel("poly(degree=20, gamma=1)"), X)
    assert (report.verdict, report.rows) == ("non_finite", [137])
    assert "polynomial(degree=20" in str(report)
    assert "row 137 it overflows" in str(report)


def test_a_kernel_that_raises_on_one_row_names_it():
    picky = kernel(lambda x, y: gauss(x, y) * {True: 1}[bool(x[0] != 12.345)])
    X = NORMAL.repeat(5, axis=0)
    X[201, 0] = 12.345
    assert refusal(picky, X).rows == [201]


@pytest.mark.parametrize("width", [1, 10, 784])
@pytest.mark.parametrize(
    "spec", ["sigmoid", "sigmoid(gamma=1e-12)", "poly(coef0=-1)", "nystroem(sigmoid)", "2*sigmoid"]
)
def test_invalid_kernels_are_refused_at_any_width(spec, width):
    assert refusal(get_kernel(spec), rng.normal(size=(5, width))).verdict == "not_psd"


def test_an_invalid_block_kernel_is_refused_on_wide_sparse_data():
    absolute = kernel(lambda A, B: abs(A @ B.T), block=True)
    assert refusal(absolute, NASTY["sparse"]).verdict == "not_psd"


def test_a_profile_whose_map_needs_the_width_of_the_data_passes():
    class Rotated(kernelreg.DotProduct):
        def profile(self, dot):
            return dot

        def feature_map(self, x):
            return np.eye(40)[::-1] @ x

    assert admit(Rotated(), rng.normal(size=(5, 40))).report.map_checked


def test_a_valid_whole_passes_though_a_part_is_not():
    less = kernel(lambda A, B: -0.5 * A @ B.T, block=True)
    assert admit(get_kernel("linear") + less, NORMAL).report.ok


def test_a_callable_is_judged_on_the_data_alone():
    least = bare(lambda A, B: np.minimum(A, B.T))
    assert admit(least, np.array([[1], [2], [3]])).report.ok
    assert refusal(least, [[1], [-2], [3]]).rows is not None


@pytest.mark.parametrize("pair_function", [lambda a, b: float((a * b).sum()), np.dot, gauss])
def test_a_bare_pair_function_is_shown_the_wrapper(pair_function):
    assert "kernelreg.kernel(f)" in str(refusal(bare(pair_function), NORMAL))


@pytest.mark.parametrize(
    ("K", "verdict"), [([[1, 2], [2, 1]], "not_psd"), ([[1, 0.9], [0.1, 1]], "asymmetric")]
)
def test_a_faulty_precomputed_matrix_is_refused(K, verdict):
    with pytest.raises(InvalidKernelError) as caught:
        SVC(kernel="precomputed").fit(np.array(K), [0, 1])
    assert (caught.value.report.verdict, sorted(caught.value.report.rows)) == (verdict, [0, 1])


@pytest.mark.parametrize("n", [300, 1100])
@pytest.mark.parametrize(
    ("upper", "lower", "verdict"),
    [(0.5, 0.4, "asymmetric"), (np.nan, 0, "non_finite"), (1.5, 1.5, "not_psd")],
)
def test_one_bad_entry_of_a_large_precomputed_matrix_is_found(n, upper, lower, verdict):
    K = np.eye(n)
    K[5, 271], K[271, 5] = upper, lower
    report = refusal(*precomputed(K))
    assert (report.verdict, sorted(report.rows)) == (verdict, [5, 271])


@pytest.mark.parametrize("n", [2, 200, 1000])
def test_rounded_precomputed_matrices_pass(n):
    X = (rng.normal(size=(n, 3)) + 3).astype(np.float32)
    norms = (X**2).sum(axis=1)
    for K in (X @ X.T, np.exp(-(norms[:, None] - 2 * X @ X.T + norms)), pairwise.rbf_kernel(X).round(6)):
        assert admit(*precomputed(K)).report.ok


def test_recheck_refuses_only_a_true_fault():
    X = np.arange(3000.0)[:, None]
    liar = kernel(lambda x, y: 2.0 if {x[0], y[0]} == {41, 43} else gauss(x, y))
    admitted = admit(liar, X)
    admitted.recheck(np.array([1, 2, 41, 41]))
    with pytest.raises(InvalidKernelError, match="row 41"):
        admitted.recheck(np.array([1, 41, 43]))


def test_the_map_is_checked_on_the_data():
    odd = kernel(np.dot, feature_map=lambda x: x * (1 + (x[0] == 7.125)))
    assert refusal(odd, [[7.125], [1]]).verdict == "feature_map_mismatch"


def test_a_scalar_kernel_has_a_budget_and_a_refit_costs_far_less():
    calls = [0]

    def counted(x, y):
        calls[0] += 1
        return gauss(x, y)

    admit(kernel(counted), NORMAL)
    first, calls[0] = calls[0], 0
    admit(kernel(counted), NORMAL + 1)
    assert first < 10_000
    assert data.SCALAR_ROWS**2 <= calls[0] < 500


@pytest.mark.parametrize("spec", ["rbf", "laplacian", "poly(coef0=1)", "rbf + laplacian", "on(rbf, [1, 2])"])
def test_a_scale_fitted_to_each_fold_does_not_defeat_the_memo(spec, monkeypatch):
    admit(get_kernel(spec), NORMAL)
    monkeypatch.setattr(gate, "_search", None)
    assert admit(get_kernel(spec), 30 * NORMAL[:40]).report.ok


def test_a_fitted_parameter_that_does_more_than_rescale_is_judged_at_its_value():
    class Stable(Radial):
        power: float = positive(1.0, from_data=lambda X, weights: X.max())

        def profile(self, r2):
            return np.exp(-(r2**self.power))

    assert admit(Stable(), [[0.9]]).report.ok
    assert refusal(Stable(), [[1.5]]).verdict == "not_psd"


def fingerprint(k, like):
    return values_at(k, space_for(k.domain, like).fixed())


# Each changes the kernel only between near twins, where the fingerprint does not look.
SETTINGS_READ_BY = {
    "global": ("GAP = 0\ndef k(x, y): return f(x, y, GAP)", "GAP = 1"),
    "dictionary": ("D = {'gap': 0}\ndef k(x, y): return f(x, y, D['gap'])", "D['gap'] = 1"),
    "array": ("A = np.zeros(9)\ndef k(x, y): return f(x, y, A[7])", "A[7] = 1"),
    "helper": ("def gap(): return 0\ndef k(x, y): return f(x, y, gap())", "def gap(): return 1"),
    "helper's global": ("G = 0\ndef gap(): return G\ndef k(x, y): return f(x, y, gap())", "G = 1"),
    "closure": ("k = (lambda gap: lambda x, y: f(x, y, gap))(0)", "k.__closure__[0].cell_contents = 1"),
    "class": ("class C: gap = 0\ndef k(x, y): return f(x, y, C.gap)", "C.gap = 1"),
    "module": ("config.gap = 0\ndef k(x, y): return f(x, y, config.gap)", "config.gap = 1"),
    "instance": ("class C:\n def __call__(s, x, y): return f(x, y, s.gap)\nk = C(); k.gap = 0", "k.gap = 1"),
    "beside a lock": (
        "import threading\nclass C: pass\nc = C(); c.lock, c.gap = threading.Lock(), 0\n"
        "def k(x, y): return f(x, y, c.gap)",
        "c.gap = 1",
    ),
    "beside a counter": (
        "D = {'calls': 0, 'gap': 0}\ndef k(x, y):\n D['calls'] += 1\n return f(x, y, D['gap'])",
        "D['gap'] = 1",
    ),
    "instance that counts": (
        "class C:\n calls = gap = 0\n def k(s, x, y):\n  s.calls += 1\n  return f(x, y, s.gap)\n"
        "c = C(); k = c.k",
        "c.gap = 1",
    ),
    "cached helper": (
        "import functools\nG = 0\ngap = functools.cache(lambda: G)\ndef k(x, y): return f(x, y, gap())",
        "G = 1; gap.cache_clear()",
    ),
    "submodule": (
        "config.sub = type(config)('config.sub'); config.sub.gap = 0\n"
        "def k(x, y): return f(x, y, config.sub.gap)",
        "config.sub.gap = 1",
    ),
    "import": ("config.gap = 0\ndef k(x, y):\n import config\n return f(x, y, config.gap)", "config.gap = 1"),
}


@pytest.mark.parametrize("kind", SETTINGS_READ_BY)
def test_the_memo_serves_no_stale_pass(kind, monkeypatch):
    def f(x, y, gap):
        return gauss(x, y) + gap * (0 < r(x, y) < 1e-6)

    definition, change = SETTINGS_READ_BY[kind]
    scope = {"__name__": "notebook", "f": f, "np": np, "config": types.ModuleType("config")}
    monkeypatch.setitem(sys.modules, "config", scope["config"])
    exec(definition, scope)
    k = kernel(scope["k"])
    before = fingerprint(k, NORMAL)
    admit(k, NORMAL)
    exec(change, scope)
    assert np.array_equal(before, fingerprint(k, NORMAL))
    assert refusal(k, NORMAL).verdict == "not_psd"


def test_the_memo_sees_inside_a_parameter():
    @kernel
    def dented(x, y, *, config=None):
        return gauss(x, y) + config.gap * (0 < r(x, y) < 1e-6)

    config = types.SimpleNamespace(gap=0)
    k = dented.with_params(config=config)
    admit(k, NORMAL)
    config.gap = 1
    assert refusal(k, NORMAL).verdict == "not_psd"


def test_a_callable_that_alters_its_arguments_never_gets_the_data():
    X = NORMAL.copy()
    assert refusal(bare(lambda A, B: np.abs(A, out=A) @ B.T), X).verdict == "alters_arguments"
    assert np.array_equal(X, NORMAL)


def test_the_data_is_sampled_on_a_refit_too():
    odd = kernel(lambda A, B: np.exp(-cdist(A, B)) + (A[:, :1] * 7 == 49.875), block=True)
    admit(odd, NORMAL)
    assert refusal(odd, np.vstack([NORMAL, np.full(4, 7.125)])).verdict == "asymmetric"


def test_a_fingerprint_follows_the_kernel_and_not_the_data():
    rbf = get_kernel("rbf(gamma=0.5)")
    assert np.array_equal(fingerprint(rbf, NORMAL), fingerprint(rbf, 9 * NORMAL[:3]))
    assert not np.allclose(fingerprint(rbf, NORMAL), fingerprint(rbf.with_params(gamma=0.501), NORMAL))


def test_no_samples_is_an_input_error():
    with pytest.raises(kernelreg.InputError, match="no samples"):
        Admitted(get_kernel("linear"), np.empty((0, 2)))


def test_common_slips_in_a_subclass_are_explained():
    class Branching(Radial):
        def profile(self, r2):
            return 1.0 if r2 == 0 else 0.0

    class Listing(kernelreg.Kernel):
        def prepare(self, X):
            return list(X)

        def __call__(self, x, y):
            return x @ y

    assert "np.where" in str(refusal(Branching(), NORMAL))
    assert "prepare must give an array" in str(refusal(Listing(), NORMAL))
