"""Learnt weights, feature weights and TuneCV."""

import tracemalloc
from collections import Counter

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import datasets, svm
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale

import kernelreg
from kernelreg import SVC, SVR, InputError, InvalidKernelError, TuneCV, feature_weights, get_kernel, on
from tests.builtin.samples import samples, texts

rng = np.random.default_rng(0)
X = rng.normal(size=(2400, 21))
RADIUS = (X[:, :3] ** 2).sum(axis=1) + 0.3 * rng.normal(size=len(X))
PARTS = [on(get_kernel("rbf"), range(first, first + 3)) for first in range(0, 21, 3)]


@pytest.mark.parametrize(
    ("name", "y"),
    [
        ("SVC", RADIUS > 2.4),
        ("SVC", np.digitize(RADIUS, [1, 3])),
        ("NuSVC", RADIUS > 2.4),
        ("SVR", RADIUS),
        ("NuSVR", RADIUS),
    ],
)
def test_one_informative_part_among_six_of_noise(name, y):
    def fitted(kernel, **options):
        return getattr(kernelreg, name)(kernel=kernel, **options).fit(X[:600], y[:600])

    model = fitted(sum(PARTS), learn_weights=True)
    assert np.flatnonzero(model.part_weights_).tolist() == [0]
    assert model.score(X[600:], y[600:]) > fitted(PARTS[0]).score(X[600:], y[600:]) - 0.01
    assert_allclose(fitted(repr(model.kernel_)).predict(X[:50]), model.predict(X[:50]), atol=1e-6)


def test_the_sizes_of_the_parts_do_not_matter():
    y, linear = RADIUS + X[:, 5] > 2.4, on(get_kernel("linear"), [5])
    plain = SVC(kernel=PARTS[0] + linear, learn_weights=True).fit(X[:500], y[:500])
    stretched = X * np.where(np.arange(21) == 5, 1e5, 1)
    uneven = SVC(kernel=1e-9 * PARTS[0] + linear, learn_weights=True).fit(stretched[:500], y[:500])
    assert_allclose(uneven.part_weights_, plain.part_weights_ * [1, 1e-10], rtol=0.02)
    assert plain.part_weights_.all()


def test_a_part_that_tells_only_beside_another_stays():
    noise = 3 * X[:, 1]
    table, y = np.column_stack([X[:, 0] + noise, noise, X[:, 2]]), X[:, 0] > 0
    kernel = "on(linear, [0]) + on(linear, [1]) + on(linear, [2])"
    assert np.flatnonzero(SVC(kernel=kernel, learn_weights=True).fit(table, y).part_weights_).tolist() == [
        0,
        1,
    ]


@pytest.mark.parametrize("load", [datasets.load_breast_cancer, datasets.load_digits])
def test_on_real_sets_it_is_as_good_as_equal_weights(load):
    table, y = load(return_X_y=True)
    equal, learnt = (
        cross_val_score(
            SVC(kernel="rbf + linear + laplacian", learn_weights=flag), scale(table), y, cv=3
        ).mean()
        for flag in (False, True)
    )
    assert learnt > equal - 0.005


def test_a_table_needs_only_the_columns_that_stay(tmp_path):
    frame = pd.DataFrame(
        {"size": X[:300, 0], "note": ["".join(rng.choice(list("abc"), 9)) for _ in range(300)]}
    )
    model = SVC(kernel="on(rbf, 'size') + on(spectrum, 'note')", learn_weights=True).fit(
        frame, X[:300, 0] > 0
    )
    kernelreg.save(model, tmp_path / "model")
    loaded = kernelreg.load(tmp_path / "model")
    assert "spectrum" not in repr(loaded.kernel_)
    assert loaded.part_weights_.tolist() == model.part_weights_.tolist()
    assert loaded.score(frame[["size"]], X[:300, 0] > 0) > 0.97


def test_learning_builds_no_matrix_for_each_part():
    model = SVC(kernel=sum(PARTS), learn_weights=True, cache_size=4).fit(X[:1200], RADIUS[:1200] > 2.4)
    tracemalloc.start()
    model.fit(X, RADIUS > 2.4)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * len(X) ** 2


def test_learning_on_what_does_not_suit_it():
    with pytest.raises(InputError, match="needs a sum"):
        SVC(learn_weights=True).fit(X[:50], RADIUS[:50] > 2)
    with pytest.raises(InvalidKernelError):
        SVC(kernel="rbf + sigmoid(gamma=1)", learn_weights=True).fit(X[:50], RADIUS[:50] > 2)
    assert SVC(kernel="rbf + linear", learn_weights=True).fit(X[:2], [0, 1]).part_weights_.all()
    assert SVR(kernel="rbf + linear", learn_weights=True).fit(X[:20], np.ones(20)).predict(X[:1]) == 1


def test_the_weights_of_words_give_the_decision():
    words = texts("ab ", 40, longest=30)
    model = SVC(kernel="spectrum(k=1, words=True)").fit(words, np.arange(len(words)) % 2)
    weights = feature_weights(model)
    expected = [sum(weights.get(word, 0) for word in text.split()) + model.intercept_[0] for text in words]
    assert_allclose(model.decision_function(words), expected, atol=1e-3)


def test_the_weights_of_columns_and_monomials():
    frame, y = pd.DataFrame(X[:200, :2], columns=["a", "b"]), np.digitize(X[:200, 0], [-0.5, 0.5])
    model = SVC(kernel="linear").fit(frame, y)
    assert_allclose(list(feature_weights(model).values()), model.coef_.T)
    assert list(feature_weights(make_pipeline(StandardScaler(), model).fit(frame, y))) == ["a", "b"]
    weights = feature_weights(
        SVR(kernel="polynomial(degree=2, gamma=1, coef0=1)", epsilon=1e-3).fit(frame, frame.a * frame.b)
    )
    assert weights == pytest.approx({"a^2": 0, "a b": 0.5**0.5, "a": 0, "b^2": 0, "b": 0, "1": 0}, abs=0.01)
    with pytest.raises(InputError, match="no exact feature map"):
        feature_weights(SVC().fit(frame, y))


WORDS = texts("ACGT", 20, longest=12)
GRAPHS = [*samples("graph", 12), nx.complete_graph(9)]


@pytest.mark.parametrize(
    ("spec", "data"),
    [
        *((s, WORDS) for s in ("spectrum", "mismatch(k=3)", "gapped(length=4)", "weighted_degree")),
        *((s, GRAPHS) for s in ("weisfeiler_lehman", "normalized(shortest_path)")),
        ("subsequence(k=2)", WORDS),
        (
            "on(categorical, [0, 1]) * on(spectrum(k=1), 2) + 2*on(linear, [0])",
            [[len(w), w[:1], w] for w in WORDS],
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_named_features_are_an_exact_map(spec, data):
    kernel = get_kernel(spec).fit(data)
    table, names = kernel.named_features(kernel.domain.check(data), ["a", "b", "c"])
    gram = table @ table.T
    assert_allclose(gram.toarray() if hasattr(gram, "toarray") else gram, kernel.gram(data), atol=1e-12)
    assert max(Counter(names).values()) == 1


def test_tunecv_nests_and_takes_groups():
    table, y, grid = X[:240, :3], RADIUS[:240] > 2.4, {"C": [0.01, 10]}
    ours, theirs = TuneCV(SVC(), grid, cv=3), GridSearchCV(svm.SVC(), grid, cv=3)
    assert_allclose(
        cross_val_score(ours, table, y, cv=3), cross_val_score(theirs, table, y, cv=3), atol=0.013
    )
    ours = TuneCV(SVC(), grid, GroupKFold(3), "roc_auc").fit(table, y, groups=np.arange(240) // 10)
    assert ours.best_score_ > 0.95
    assert ours.score(table, y) > 0.95
    assert ours.classes_.tolist() == [False, True]
    assert not hasattr(ours, "predict_proba")


@pytest.mark.parametrize(("name", "y"), [("SVC", RADIUS[:200] > 2.4), ("SVR", RADIUS[:200])])
def test_tuning_with_sample_weights(name, y):
    weights, grid = rng.integers(0, 6, 200), {"C": [0.1, 3], "gamma": [0.5]}
    theirs = GridSearchCV(getattr(svm, name)(), grid, cv=3).fit(X[:200, :3], y, sample_weight=weights)
    ours = TuneCV(getattr(kernelreg, name)(), grid, cv=3).fit(X[:200, :3], y, sample_weight=weights)
    assert_allclose(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"], atol=2e-3)
    assert_allclose(ours.predict(X[:50, :3]), theirs.predict(X[:50, :3]), atol=0.01)
