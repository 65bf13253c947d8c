import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.datasets import load_iris, make_classification
from sklearn.decomposition import KernelPCA
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

import kernelreg
from kernelreg import SVC, SVR, Gram, InputError, InvalidKernelError, NuSVC, NuSVR, OneClassSVM
from tests.solver.reference import rbf

X, y = np.arange(6.0)[:, None], np.array([0, 0, 0, 1, 1, 1])
ALL = [SVC, NuSVC, SVR, NuSVR, OneClassSVM]


def dot(A, B):
    return A @ B.T


@kernelreg.kernel
def bell(x, y, *, gamma: float = kernelreg.positive(1.0)):
    return np.exp(-gamma * ((x - y) ** 2).sum())


def test_a_bare_pair_function_points_to_the_decorator():
    with pytest.raises(ValueError, match=r"kernelreg\.kernel\(f\)"):
        SVC(kernel=lambda a, b: float((a * b).sum())).fit(X, y)


def test_a_callable_model_keeps_and_uses_only_its_support_vectors():
    shapes, rows = [], X.copy()
    model = SVC(kernel=lambda A, B: shapes.append((len(A), len(B))) or A @ B.T, C=10).fit(rows, y)
    rows[:] = 0
    shapes.clear()
    assert model.predict(X[:5]).tolist() == y[:5].tolist()
    assert model.support_vectors_.tolist() == [[2], [3]]
    assert [sorted(shape) for shape in shapes] == [[2, 2], [2, 5]]  # the first shows that it is unchanged


@pytest.mark.parametrize("params", [{"gamma": 100}, {"degree": 2}, {"coef0": 1}, {"gamma": "auto"}])
def test_a_parameter_that_the_kernel_lacks(params):
    with pytest.raises(InputError, match=f"no parameter {next(iter(params))}"):
        SVC(kernel=dot, **params).fit(X, y)
    assert SVC(kernel="linear", **params).fit(X, y).score(X, y) == 1


def test_who_sets_gamma():
    assert SVC(kernel=bell, gamma=0.5).fit(X, y).kernel_.params == {"gamma": 0.5}
    assert SVC(kernel=bell).fit(X, y).kernel_.params == {"gamma": 1}
    assert SVC(kernel="rbf(gamma=2)").fit(X, y).kernel_.gamma == 2
    assert SVC(kernel="rbf(gamma=2)", gamma=2).fit(X, y).kernel_.gamma == 2
    assert clone(SVC().set_params(kernel__gamma=3)).fit(X, y).kernel_.gamma == 3
    assert SVC(kernel="rbf + linear", gamma=4).fit(X, y).kernel_.params["rbf__gamma"] == 4
    with pytest.raises(InputError, match="set twice"):
        SVC(kernel="rbf(gamma=2)", gamma=1).fit(X, y)


@pytest.mark.parametrize("kernel", ["rbf", "linear", dot, bell, "precomputed"])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_missing_value_never_gets_a_label(kernel, bad):
    rows = dot(X, X) if kernel == "precomputed" else X
    with pytest.raises(ValueError, match=r"Row 0 has (NaN|infinity)"):
        SVC(kernel=kernel).fit(rows, y).predict(np.full_like(rows[:1], bad))


@pytest.mark.parametrize("estimator", ALL)
@pytest.mark.parametrize(("n", "tolerance"), [(120, 1e-7), (800, 1e-2)])
def test_every_form_of_one_kernel_gives_one_model(estimator, n, tolerance):
    rows, labels = make_classification(n, 5, random_state=0)
    rows[rows < -0.5] = 0

    def values(kernel, data):
        model = estimator(kernel=kernel).fit(data, labels)
        decide = getattr(model, "decision_function", model.predict)
        np.testing.assert_allclose(decide(data[:1]), decide(data)[:1], atol=1e-9)
        return decide(data)

    named = values("rbf(gamma=0.3)", rows)
    for other in [
        values("rbf(gamma=0.3)", csr_array(rows)),
        values(lambda A, B: rbf(A, B, 0.3), rows),
        values("precomputed", rbf(rows, rows, 0.3)),
        values(bell.with_params(gamma=0.3), rows),
    ]:
        np.testing.assert_allclose(other, named, atol=tolerance)


@pytest.mark.parametrize("estimator", ALL)
@pytest.mark.parametrize(
    ("K", "verdict"), [([[1, 2], [2, 1]], "not_psd"), ([[1, 0.9], [0.1, 1]], "asymmetric")]
)
def test_a_precomputed_matrix_passes_the_gate(estimator, K, verdict):
    with pytest.raises(InvalidKernelError) as refusal:
        estimator(kernel="precomputed").fit(K, [0, 1])
    assert refusal.value.report.verdict == verdict


def test_a_failed_refit_leaves_the_old_model_whole():
    model = SVC().fit(X, y)
    with pytest.raises(InvalidKernelError):
        model.set_params(kernel="sigmoid").fit(np.hstack([X, X]), y + 5)
    assert model.predict(X).tolist() == y.tolist()


def test_strings_fit_without_their_gram_matrix():
    rng = np.random.default_rng(0)
    texts = ["".join(rng.choice(list("ACGT"), 20)) for _ in range(3000)]
    labels = [text.count("A") > 5 for text in texts]
    largest = [0]

    def letters(A, B):
        largest[0] = max(largest[0], len(A) * len(B))
        return dot(*(np.array([[text.count(c) for c in "ACGT"] for text in side]) for side in (A, B)))

    assert SVC(kernel=letters, cache_size=5).fit(texts, labels).score(texts, labels) == 1
    assert 8 * largest[0] < 5 * 2**20


def test_grid_search_and_cross_validation():
    rows, labels = load_iris(return_X_y=True)
    frame = pd.DataFrame(rows, columns=list("abcd"))
    search = GridSearchCV(SVC(), {"kernel__gamma": [1e-5, 0.2]}).fit(frame, labels)
    assert search.best_params_ == {"kernel__gamma": 0.2}
    assert search.best_estimator_.feature_names_in_.tolist() == list("abcd")
    with pytest.raises(ValueError, match="feature names"):
        search.predict(frame[list("dcba")])
    precomputed = cross_val_score(SVC(kernel="precomputed"), rbf(rows, rows, 0.2), labels)
    assert precomputed.mean() == pytest.approx(search.best_score_)


def test_gram_takes_a_kernel_to_other_estimators():
    rows, target = load_iris(return_X_y=True)
    ours = make_pipeline(Gram(bell.with_params(gamma=0.2)), KernelRidge(kernel="precomputed")).fit(
        rows, target
    )
    theirs = KernelRidge(kernel="rbf", gamma=0.2).fit(rows, target)
    np.testing.assert_allclose(ours.predict(rows[:9] + 0.1), theirs.predict(rows[:9] + 0.1))
    projected = make_pipeline(Gram("rbf(gamma=0.2)"), KernelPCA(2, kernel="precomputed")).fit_transform(rows)
    np.testing.assert_allclose(
        projected, KernelPCA(2, kernel="rbf", gamma=0.2).fit_transform(rows), atol=1e-8
    )
    with pytest.raises(InvalidKernelError):
        Gram("sigmoid").fit(rows)


@pytest.mark.parametrize("n", [300, 3000])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_one_bad_value_that_only_the_solver_meets(n, bad):
    rows, labels = make_classification(n, 5, random_state=0)
    i, j = rows[[101, 202], 0]

    def spoilt(A, B):
        hit = np.outer(A[:, 0] == i, B[:, 0] == j) | np.outer(A[:, 0] == j, B[:, 0] == i)
        return np.where(hit, bad, rbf(A, B, 100))  # so narrow that every row is a support vector

    with pytest.raises(InvalidKernelError) as refusal:
        SVC(kernel=spoilt).fit(rows, labels)
    assert (refusal.value.report.verdict, sorted(refusal.value.report.rows)) == ("non_finite", [101, 202])
