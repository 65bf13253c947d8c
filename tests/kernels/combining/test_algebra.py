import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.model_selection import GridSearchCV

import kernelreg
from kernelreg import InputError, Radial, from_feature_map, get_kernel, normalized, on
from kernelreg.data.samples import dense
from tests.builtin.samples import by_definition, samples

X = samples("real")
linear, rbf = get_kernel("linear"), get_kernel("rbf(gamma=0.5)")


def random_kernel(rng, depth):
    """A kernel, and its Gram matrix on X worked out by numpy."""
    if not depth:
        columns = rng.choice(5, 2, replace=False)
        return [
            (linear, X @ X.T),
            (kernelreg.kernel(np.dot, name="linear"), X @ X.T),
            (rbf, np.exp(-0.5 * ((X[:, None] - X) ** 2).sum(axis=2))),
            (on(linear, columns), X[:, columns] @ X[:, columns].T),
        ][rng.integers(4)]
    (a, A), (b, B) = random_kernel(rng, depth - 1), random_kernel(rng, rng.integers(depth))
    roots = np.sqrt(np.where(np.diag(A) > 0, np.diag(A), np.inf))
    unit = A / np.outer(roots, roots)
    options = [(a + b, A + B), (a * b, A * B), (0.3 * a, 0.3 * A), (a + 2, A + 2), (a**2, A**2)]
    return [*options, (normalized(a), unit), (kernelreg.exp(normalized(a)), np.exp(unit))][rng.integers(7)]


@pytest.mark.parametrize("seed", range(80))
def test_random_expressions(seed):
    k, expected = random_kernel(np.random.default_rng(seed), 3)
    rows = k.prepare(X)
    quick = pickle.loads(pickle.dumps(k)).for_pairs(10**9, rows)
    forms = [k.gram(X), k.gram(csr_array(X)), k.block(rows, rows), quick.block(rows, rows)]
    if k.has_features:
        features = dense(k.features(X))
        forms += [features @ features.T, dense(k.features(csr_array(X))) @ features.T]
        assert features.shape[1] == k.feature_count(X)
    for gram in forms:
        assert_allclose(gram, expected, rtol=1e-9, atol=1e-11)
    assert_allclose(k.diag(X), np.diag(expected), atol=1e-11)
    assert k(X[1], X[2]) == pytest.approx(expected[1, 2])
    parsed = get_kernel(repr(k))
    assert (repr(parsed), parsed.params) == (repr(k), k.params)
    assert k.with_params(**k.params) == k
    assert k.declarations.keys() == k.params.keys()


def test_parameters_nest_by_label():
    k = get_kernel("rbf + 0.3*linear + 2*rbf(gamma=4)")
    assert k.params == {"rbf_1__gamma": "scale", "linear__weight": 0.3, "rbf_2__weight": 2, "rbf_2__gamma": 4}
    assert "rbf_1__gamma" not in k.given
    changed = k.with_params(rbf_1__gamma=1, linear__weight=5)
    assert repr(changed) == "rbf(gamma=1) + 5*linear + 2*rbf(gamma=4)"
    with pytest.raises(InputError, match="ambiguous"):
        k.with_params(gamma=1)
    with pytest.raises(InputError, match="rbf_1__gamma"):
        k.with_params(rbf_1__gama=1)


@pytest.mark.parametrize("spec", ["poly", "normalized(poly)", "(poly + linear)*cosine", "nystroem(2*poly)"])
def test_labels_are_optional_where_there_is_no_doubt(spec):
    names = ["degree"] + ["poly__degree", "polynomial__degree"] * (spec != "poly")
    assert all("degree=7" in repr(get_kernel(spec, **{name: 7})) for name in names)


def test_grid_search_reaches_weights():
    X = samples("real", 100)[:, :2]
    y = np.hypot(*X.T) > 0.7
    grid = {"kernel__rbf__weight": [1e-6, 10]}
    search = GridSearchCV(kernelreg.SVC(kernel="1*rbf + linear"), grid, cv=2).fit(X, y)
    assert search.best_params_ == {"kernel__rbf__weight": 10}


@pytest.mark.parametrize(
    ("spec", "kind"),
    [
        ("2*rbf + matern**2", "‖x − y‖²"),
        ("normalized(linear)", "x·y"),
        ("on(rbf, [1]) + linear", "its formula"),
    ],
)
def test_a_combination_is_one_formula(spec, kind):
    k = get_kernel(spec)
    assert k.for_pairs(1, k.prepare(X)).runs_as.endswith(kind)


def test_numbers_on_either_side():
    assert np.float64(2) * rbf == rbf * 2
    assert sum([rbf, linear]) == rbf + linear


@pytest.mark.parametrize(
    "build",
    [
        lambda: -1 * rbf,
        lambda: 0 * rbf,
        lambda: rbf + -1,
        lambda: rbf**0.5,
        lambda: rbf**-1,
        lambda: rbf + get_kernel("spectrum"),
        lambda: normalized("rbf"),
        lambda: on(get_kernel("spectrum"), [0, 1]),
        lambda: on(rbf, []),
        lambda: on(rbf, [10**9]),
        lambda: on(rbf, [True, False]),
        lambda: on(rbf, range(10**12)),
        lambda: on(rbf, [5]).gram(X),
        lambda: on(rbf, ["mass"]).gram(X),
        lambda: from_feature_map(rbf),
    ],
)
def test_what_would_not_be_a_kernel_is_refused(build):
    with pytest.raises(InputError):
        build()


def test_each_group_of_columns_keeps_its_domain_and_scale():
    table = pd.DataFrame({"a": [0, 1, 1], "mass": [-100.0, 0, 300], "b": [1, 1, 0]})
    k = get_kernel("on(tanimoto, ['a', 'b']) * on(rbf, 'mass')")
    fitted = k.fit(table)
    assert fitted.domain.kinds(3) == ["binary", "real", "binary"]
    assert fitted.params == {"rbf__gamma": pytest.approx(1 / table["mass"].var(ddof=0))}
    assert fitted.gram(table.to_numpy())[0, 1] == pytest.approx(
        0.5 * np.exp(-1e4 * fitted.params["rbf__gamma"])
    )
    assert_array_equal(k.gram(table), k.gram(table[["b", "a", "mass"]]))
    with pytest.raises(InputError, match="Row 0 has 2 in column 2"):
        fitted.gram([[0, 0, 2]])
    with pytest.raises(InputError, match="Did you mean 'mass'"):
        on(rbf, "Mas").fit(table)


def test_a_repeated_name_means_all_its_columns():
    assert on(rbf, "island").with_column_names(["island", "mass", "island"]) == on(rbf, [0, 2])


def test_the_maps_of_string_kernels_carry_through():
    train, new = samples("string"), [*samples("string", seed=1), "ACNGT"]
    k = get_kernel("normalized(spectrum(k=2)) + spectrum(k=1)**2 * subsequence(k=1)").fit(train)
    assert_allclose(dense(k.features(new)) @ dense(k.features(train)).T, k.gram(new, train))


def test_from_feature_map():
    def lift(x, *, power=2):
        return [len(x), len(x) ** power]

    k, words = from_feature_map(lift, domain="string").with_params(power=3), ["", "a", "abc"]
    assert_allclose(
        k.gram(words), by_definition(lambda a, b: np.dot(lift(a, power=3), lift(b, power=3)), words)
    )
    assert (repr(k), k("ab", "ab"), k.features(["ab"]).tolist()) == ("lift(power=3)", 68, [[2, 8]])
    assert_allclose(get_kernel("from_feature_map(poly)").gram(X), (X @ X.T) ** 3, atol=1e-12)


def test_a_profile_that_works_in_place_spoils_no_other_part():
    class InPlace(Radial):
        def profile(self, r2):
            r2 *= -0.1
            return np.exp(r2, out=r2)

    rows = samples("real", 900)
    y = rows[:, 0] * rows[:, 1] > 0
    ours, built_in = (k + get_kernel("rbf(gamma=2)") for k in (InPlace(), get_kernel("rbf(gamma=0.1)")))
    assert_allclose(ours.gram(X), built_in.gram(X))
    values = [kernelreg.SVC(kernel=k).fit(rows, y).decision_function(rows) for k in (ours, built_in)]
    assert_allclose(*values, atol=1e-2)
