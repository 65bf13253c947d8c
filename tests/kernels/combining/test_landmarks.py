"""Repairs and approximate maps."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn import svm
from sklearn.preprocessing import KernelCenterer

import kernelreg
from kernelreg import InputError, InvalidKernelError, centered, clip, fourier, get_kernel, nystroem
from tests.builtin.samples import samples

X, NEW = samples("real", 40), samples("real", 9, seed=1)
y = X[:, 0] * X[:, 1] + X[:, 2]
negative_distance = kernelreg.kernel(lambda A, B: -cdist(A, B), block=True)


def test_centered_matches_scikit_learn():
    centerer = KernelCenterer().fit(-cdist(X, X))
    assert_allclose(
        centered(negative_distance).fit(X).gram(NEW, X), centerer.transform(-cdist(NEW, X)), atol=1e-12
    )
    assert_allclose(get_kernel("centered(linear)").fit(X).features(NEW), NEW - X.mean(axis=0), atol=1e-12)


@pytest.mark.parametrize("inner", [negative_distance, kernelreg.kernel(lambda x, y: -np.linalg.norm(x - y))])
def test_centered_gives_the_solution_of_the_conditionally_valid_kernel(inner):
    with pytest.raises(InvalidKernelError, match="centered"):
        kernelreg.SVR(kernel=inner).fit(X, y)
    ours = kernelreg.SVR(kernel=centered(inner), tol=1e-8).fit(X, y).predict(NEW)
    theirs = svm.SVR(kernel="precomputed", tol=1e-8).fit(-cdist(X, X), y).predict(-cdist(NEW, X))
    assert_allclose(ours, theirs, atol=1e-4)


def test_clip_drops_the_negative_eigenvalues_and_projects_new_rows_alike():
    values, vectors = np.linalg.eigh(np.tanh(X @ X.T))
    positive = vectors[:, values > 1e-8]
    assert values[0] < -1
    k = clip(get_kernel("sigmoid(gamma=1)")).fit(X)
    assert_allclose(k.gram(X), vectors * np.maximum(values, 0) @ vectors.T, atol=1e-8)
    assert_allclose(k.gram(NEW, X), np.tanh(NEW @ X.T) @ positive @ positive.T, atol=1e-7)


def test_only_a_repair_takes_an_invalid_kernel_through_the_gate():
    assert kernelreg.SVC(kernel="clip(sigmoid)").fit(X, y > 0).report_.ok
    for spec in ("nystroem(sigmoid)", "centered(sigmoid)"):
        with pytest.raises(InvalidKernelError):
            kernelreg.SVC(kernel=spec).fit(X, y > 0)


@pytest.mark.parametrize(
    "name", ["rbf", "tanimoto", "jaccard", "spectrum", "global_alignment", "weisfeiler_lehman"]
)
@pytest.mark.parametrize("wrap", [nystroem, clip, centered])
def test_landmarks_of_every_domain_are_stored_bit_for_bit(name, wrap):
    inner = get_kernel(name)
    train, new = samples(inner.domain), samples(inner.domain, seed=1)
    k = (2 * wrap(inner) + inner).fit(train)
    restored = get_kernel(repr(k)).with_arrays(k.arrays)
    assert_array_equal(restored.gram(new), k.gram(new))
    assert all(array.dtype != object for array in k.arrays.values())
    if wrap is not centered:
        assert_allclose(k.gram(new, train), 3 * inner.fit(train).gram(new, train), atol=1e-5)


def test_nystroem_improves_with_its_rank():
    X = samples("real", 600)
    exact = get_kernel("rbf").fit(X).gram(X)
    errors = [
        np.abs(get_kernel("nystroem(rbf)", rank=r).fit(X).gram(X) - exact).mean() for r in (10, 50, 250)
    ]
    assert errors[0] > 3 * errors[1] > 9 * errors[2]


def test_landmarks_are_copies_of_rows_that_have_weight():
    train = X.copy()
    k = nystroem(get_kernel("rbf(gamma=1)")).fit(train, np.arange(40) < 3)
    train[:] = 0
    assert_array_equal(k.gram(NEW), nystroem(get_kernel("rbf(gamma=1)")).fit(X[:3]).gram(NEW))


def test_landmarks_may_be_objects_that_no_file_can_hold():
    domain = kernelreg.Domain("range", [range(3), range(5)])
    k = nystroem(kernelreg.kernel(lambda a, b: min(len(a), len(b)), domain=domain)).fit(domain.examples)
    assert k(range(3), range(9)) == pytest.approx(3)
    assert k == k.fit(domain.examples)
    with pytest.raises(InputError, match="cannot be stored"):
        k.arrays  # noqa: B018


@pytest.mark.parametrize("wrap", [nystroem, clip, centered, fourier])
def test_a_learnt_kernel_needs_a_fit_for_its_parameters_and_width(wrap):
    fitted = wrap(get_kernel("rbf")).fit(X)
    for unfitted in (wrap(get_kernel("rbf")), fitted.with_params(gamma=2)):
        with pytest.raises(InputError, match=r"fit\(X\) first"):
            unfitted.gram(X)
    with pytest.raises(InputError, match="takes 5 columns"):
        fitted.gram(X[:, :2])


@pytest.mark.parametrize(
    "spec",
    [
        "rbf",
        "laplacian",
        "matern(nu=0.8)",
        "rational_quadratic(alpha=2)",
        "periodic",
        "0.2*rbf**2 + laplacian*matern",
    ],
)
def test_fourier_features_converge_to_the_kernel(spec):
    k = get_kernel(spec).fit(X)
    features = fourier(k, rank=40_000).fit(X).features(NEW)
    assert features.shape == (9, 40_000)
    assert_allclose(features @ features.T, k.gram(NEW), atol=0.025)


def test_fourier_refuses_other_kernels():
    with pytest.raises(InputError, match="nystroem"):
        get_kernel("fourier(rbf + linear)").fit(X)
