"""What holds for every built-in kernel."""

import ast
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.model_selection import cross_val_score

import kernelreg
from kernelreg import builtin, get_kernel, toolkit
from kernelreg.data.samples import dense
from tests.builtin.samples import by_definition, samples

KERNELS = [cls() for cls in builtin.kernelreg_kernels()]
VALID = [k for k in KERNELS if k.name != "sigmoid"]
ON_VECTORS = [k for k in KERNELS if hasattr(k.domain, "dim")]
ON_OBJECTS = [k for k in KERNELS if k not in ON_VECTORS]
DEAR = ("global_alignment", "weisfeiler_lehman")


def each(kernels):
    return pytest.mark.parametrize("k", kernels, ids=lambda k: k.name)


@each(KERNELS)
def test_pairs_blocks_and_diagonal_agree(k):
    X, Y = samples(k.domain), samples(k.domain, 5, seed=1)
    for kernel in (k, k.fit(X)):
        assert_allclose(kernel.gram(X, Y), by_definition(kernel, X, Y), atol=1e-12)
        assert_allclose(kernel.diag(X), np.diag(kernel.gram(X)), atol=1e-12)


@each(ON_VECTORS)
def test_sparse_rows_give_the_same_fit_and_values(k):
    X = samples(k.domain)
    assert k.fit(csr_array(X)).params == pytest.approx(k.fit(X).params)
    for A, B in [(csr_array(X), csr_array(X)), (X, csr_array(X)), (csr_array(X), X)]:
        assert_allclose(k.gram(A, B), k.gram(X), atol=1e-12)


@each([k for k in KERNELS if k.has_features])
def test_the_map_is_exact_between_new_and_training_samples(k):
    X, new = samples(k.domain), samples(k.domain, seed=1)
    assert_allclose(dense(k.features(X) @ k.features(X).T), k.gram(X), atol=1e-12)
    fitted = k.fit(X)
    assert_allclose(dense(fitted.features(new) @ fitted.features(X).T), fitted.gram(new, X), atol=1e-12)
    assert fitted.feature_count(k.domain.check(X)) == fitted.features(new).shape[1]


@each(KERNELS)
def test_a_fitted_kernel_is_its_spec_and_arrays(k):
    X = samples(k.domain)
    fitted = k.fit(X)
    restored = get_kernel(repr(fitted)).with_arrays(fitted.arrays)
    assert restored == fitted == fitted.fit(X)
    assert pickle.loads(pickle.dumps(2 * fitted)).with_params(weight=3) == 3 * fitted
    assert_array_equal(restored.gram(X), fitted.gram(X))


@each(KERNELS)
def test_a_weight_repeats_a_row(k):
    X = k.domain.check(samples(k.domain))
    weights = np.arange(len(X)) % 3
    assert k.fit(X, weights).params == pytest.approx(k.fit(np.repeat(X, weights, axis=0)).params)


@pytest.mark.parametrize(
    "name",
    ["rbf", "laplacian", "matern", "rational_quadratic", "periodic", "anova", "chi2", "global_alignment"],
)
def test_an_unset_scale_follows_the_units_of_the_data(name):
    k = get_kernel(name)
    X = k.domain.check(samples(k.domain))
    assert_allclose(k.fit(X * 1e3).gram(X * 1e3), k.fit(X).gram(X), atol=1e-9)


@each(VALID)
def test_passes_the_gate_and_learns(k):
    X = k.domain.check(samples(k.domain, 60 if k.name in DEAR else 600))
    scores = k.fit(X).gram(X) @ np.random.default_rng(0).normal(size=len(X))
    y = scores > np.median(scores)
    model = kernelreg.SVC(kernel=k.name, C=10).fit(X, y)
    assert model.report_.ok
    assert model.score(X, y) >= 0.85


@each(ON_OBJECTS)
def test_lists_of_objects_cross_validate_like_their_gram_matrix(k):
    X, y = samples(k.domain, 18), np.arange(18) % 2
    k = k.fit(X)
    ours = cross_val_score(kernelreg.SVC(kernel=k), X, y, cv=2, scoring="roc_auc")
    theirs = cross_val_score(kernelreg.SVC(kernel="precomputed"), k.gram(X), y, cv=2, scoring="roc_auc")
    assert_allclose(ours, theirs, atol=0.06)


@pytest.mark.parametrize(
    ("name", "X"),
    [
        ("chi2", [[1, 2], [1, -2]]),
        ("tanimoto", [[1, 0], [1, 2]]),
        ("spectrum", ["AC", None]),
        ("jaccard", [{1}, 2]),
        ("global_alignment", [[1], []]),
        ("weisfeiler_lehman", [samples("graph")[1], "C"]),
    ],
)
def test_data_outside_the_domain_names_the_row(name, X):
    with pytest.raises(ValueError, match="Row 1"):
        get_kernel(name).gram(X)


def test_built_ins_import_only_public_names():
    public = {"kernelreg": kernelreg.__all__, "kernelreg.toolkit": toolkit.__all__}
    for path in Path(builtin.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            module = getattr(node, "module", "")
            if module.startswith("kernelreg") and not module.startswith("kernelreg.builtin"):
                assert {alias.name for alias in node.names} <= set(public[module])


def test_importing_them_loads_no_heavy_library():
    code = (
        "import sys, kernelreg.builtin; print(*{'numba', 'scipy', 'networkx', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
