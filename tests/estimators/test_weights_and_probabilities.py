import numpy as np
import pytest
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_breast_cancer, load_digits, make_classification
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import scale

from kernelreg import SVC, SVR, InputError, NuSVC, NuSVR, OneClassSVM
from kernelreg.estimators.probability import couple

X = np.arange(6.0)[:, None]


def values(model, rows):
    return getattr(model, "decision_function", model.predict)(rows)


def test_support_counts_the_dropped_rows():
    rows, labels = np.array([[5.0], [0], [2], [3], [1], [4]]), [1, 0, 0, 1, 0, 1]
    model = SVC(kernel=lambda A, B: A @ B.T, C=10).fit(rows, labels, [0, 0, 1, 1, 1, 1])
    assert model.support_.tolist() == [2, 3]
    assert model.predict(rows).tolist() == labels


@pytest.mark.parametrize("options", [{}, {"probability": True}, {"solver": "features"}])
def test_a_class_without_weight_is_never_predicted(options):
    model = SVC(kernel="linear", C=10, **options).fit(X, [0, 0, 1, 1, 2, 2], [0, 0, 1, 1, 1, 1])
    assert model.predict(X).tolist() == [1, 1, 1, 1, 2, 2]


@pytest.mark.parametrize(
    "model", [SVC(), SVC(class_weight="balanced"), NuSVC(), SVR(), NuSVR(), OneClassSVM()], ids=repr
)
def test_a_weight_repeats_its_row(model):
    rows, labels = make_classification(60, 5, random_state=0)
    weights = np.random.default_rng(0).integers(0, 4, 60)
    repeated = values(model.fit(rows.repeat(weights, axis=0), labels.repeat(weights)), rows)
    np.testing.assert_allclose(values(model.fit(rows, labels, weights), rows), repeated, atol=1e-7)


@pytest.mark.parametrize("estimator", [SVC, NuSVC, SVR, NuSVR, OneClassSVM])
@pytest.mark.parametrize("bad", [-1, np.nan, np.inf])
def test_a_bad_weight_names_its_row(estimator, bad):
    with pytest.raises(InputError, match=r"[Rr]ow 4"):
        estimator().fit(X, [0, 0, 0, 1, 1, 1], [1, 1, 1, 1, bad, 1])


def test_nu_with_class_weights():
    rows, labels = make_classification(80, 5, random_state=0)
    by_class = NuSVC(nu=0.2, class_weight={0: 3, 1: 1}).fit(rows, labels)
    by_row = NuSVC(nu=0.2).fit(rows, labels, np.where(labels == 0, 3, 1))
    np.testing.assert_allclose(values(by_class, rows), values(by_row, rows))
    with pytest.raises(InputError, match=r"at most 0\.3333\."):
        NuSVC().fit(X, [0, 1, 1, 1, 1, 1])


@pytest.mark.parametrize("estimator", [SVC, NuSVC])
def test_probabilities_from_too_few_rows_for_folds(estimator):
    labels = ["c", "c", "a", "a", "b", "b"]
    model = estimator(probability=True).fit(X, labels)
    assert (
        model.predict(X).tolist() == model.classes_[model.predict_proba(X).argmax(axis=1)].tolist() == labels
    )


@pytest.mark.parametrize("seed", range(4))
def test_probabilities_never_rank_against_the_model(seed):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(40, 3))
    model = SVC(probability=True).fit(rows, rng.permutation(40) % 2)
    assert (np.diff(model.predict_proba(rows)[values(model, rows).argsort(), 1]) >= 0).all()


def test_calibration_follows_the_weights():
    rows, labels = np.random.default_rng(0).normal(size=(600, 2)), np.arange(600) % 2
    model = SVC(probability=True).fit(rows, labels, 1 + 3 * labels)
    assert model.predict_proba(rows)[:, 1].mean() == pytest.approx(0.8, abs=0.02)


@pytest.mark.parametrize("load", [load_breast_cancer, load_digits])
def test_log_loss_beside_scikit_learn(load):
    rows, labels = load(return_X_y=True)
    train, test, known, truth = train_test_split(scale(rows), labels, random_state=0)
    ours = SVC(probability=True).fit(train, known)
    theirs = CalibratedClassifierCV(svm.SVC(), ensemble=False).fit(train, known)
    assert (
        log_loss(truth, ours.predict_proba(test)) < 1.1 * log_loss(truth, theirs.predict_proba(test)) + 0.01
    )
    assert (ours.predict(test) == ours.predict_proba(test).argmax(axis=1)).all()


def test_coupling_recovers_consistent_probabilities():
    p = np.random.default_rng(0).dirichlet(np.ones(5), 20)
    first, second = np.triu_indices(5, 1)
    np.testing.assert_allclose(couple(np.log(p[:, first] / p[:, second])), p, atol=1e-10)
