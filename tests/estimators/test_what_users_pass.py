"""Samples in the containers that users have, and errors that say where a bad one is."""

import pickle

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import csr_array, csr_matrix
from sklearn import svm
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KernelCenterer

import kernelreg
from kernelreg import SVC, InputError, InvalidKernelError, NuSVC, get_kernel

X = np.random.default_rng(0).normal(size=(60, 4))
y = X[:, 0] > 0
COLUMNS = {"size": X[:, 0], "colour": np.where(X[:, 1] > 0, "red", "blue")}
MIXED = pd.DataFrame(COLUMNS, index=range(100, 160))


def same(a, b):
    return 1.0 * (np.asarray(a)[:, None] == np.asarray(b))


def by_name(A, B):
    return np.outer(A["size"], B["size"]) + same(A["colour"], B["colour"])


PASSED = {
    "frame": (MIXED, by_name),
    "categories": (
        MIXED.astype({"colour": "category"}),
        lambda A, B: same(A.colour.cat.codes, B.colour.cat.codes),
    ),
    "polars": (pl.DataFrame(COLUMNS), by_name),
    "series": (MIXED.colour, lambda A, B: same(A.str.len(), B.str.len())),
    "objects": (MIXED.to_numpy(), lambda A, B: same(A[:, 1], B[:, 1])),
    "row numbers": (np.arange(60)[:, None], lambda A, B: (X @ X.T)[np.ix_(A[:, 0], B[:, 0])]),
    "bits": (X > 0, lambda A, B: (A[:, None] & B).sum(axis=2)),
    "float32": (X.astype(np.float32), lambda A, B: A.view(np.float32) @ B.view(np.float32).T),
    "images": (X.reshape(60, 2, 2), lambda A, B: np.einsum("aij,bij->ab", A, B)),
    "csr_matrix": (csr_matrix(X), lambda A, B: (A * B.T).toarray()),
    "lists": ((X > 0).tolist(), lambda A, B: np.array([[float(a == b) for b in B] for a in A])),
    "gaps": (np.where(X > 1, np.nan, X), lambda A, B: np.nan_to_num(A) @ np.nan_to_num(B).T),
}


@pytest.mark.parametrize("name", PASSED)
def test_a_bare_callable_gets_the_type_passed(name, tmp_path):
    data, function = PASSED[name]
    expected = svm.SVC(kernel=function, tol=1e-8).fit(data, y).decision_function(data)
    model = SVC(kernel=function).fit(data, y)
    np.testing.assert_allclose(model.decision_function(data), expected, atol=1e-3)
    assert type(model.support_vectors_) is type(data)
    kernelreg.save(model, tmp_path / "m")
    assert (
        kernelreg.load(tmp_path / "m", [function]).decision_function(data) == model.decision_function(data)
    ).all()
    assert kernelreg.tune(SVC(kernel=function), data, y, {"C": [1, 2]}, cv=2).best_score_ > 0.3
    np.testing.assert_allclose(kernelreg.Gram(function).fit_transform(data), function(data, data), atol=1e-5)


RECORDS = kernelreg.kernel(lambda a, b: a[0] * b[0] + (a[1] == b[1]), domain=kernelreg.Domain("records"))


@pytest.mark.parametrize("kernel", [RECORDS, by_name, "global_alignment"])
def test_reordered_columns_are_refused_on_any_domain(kernel):
    frame = pd.DataFrame(X, columns=list("abcd")) if kernel == "global_alignment" else MIXED
    model = SVC(kernel=kernel).fit(frame, y)
    assert model.score(frame, y) > 0.8
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame.iloc[:, ::-1])


@pytest.mark.parametrize("name", ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"])
def test_scikit_learns_own_defaults_are_accepted(name):
    params = getattr(svm, name)().get_params()
    assert not hasattr(getattr(kernelreg, name)(**params).fit(X, y), "predict_proba")
    getattr(kernelreg, name)(**params | {"kernel": "precomputed", "gamma": "auto"}).fit(X @ X.T + 1, y)


@pytest.mark.parametrize("container", [csr_array, csr_matrix])
def test_sparse_attributes_are_scikit_learns(container):
    ours, theirs = (kind(kernel="linear").fit(container(X), y) for kind in (SVC, svm.SVC))
    for name in ("support_vectors_", "dual_coef_", "coef_"):
        assert type(getattr(ours, name)) is type(getattr(theirs, name))
    assert SelectFromModel(SVC(kernel="linear")).fit(container(X), y).get_support().tolist() == [1, 0, 0, 0]


def test_tuning_a_pipeline_on_a_gram_matrix():
    pipeline, grid = make_pipeline(KernelCenterer(), SVC(kernel="precomputed")), {"svc__C": [0.01, 1]}
    found, expected = kernelreg.tune(pipeline, X @ X.T, y, grid), GridSearchCV(pipeline, grid).fit(X @ X.T, y)
    np.testing.assert_allclose(found.cv_results_["mean_test_score"], expected.cv_results_["mean_test_score"])


@pytest.mark.parametrize("estimator", [SVC, NuSVC])
@pytest.mark.parametrize("classes", [2, 3])
def test_probabilities_describe_the_data_and_weights_move_the_decision(estimator, classes):
    rng = np.random.default_rng(0)
    labels = rng.choice(classes, 2000, p=[1 - 0.04 * (classes - 1), *[0.04] * (classes - 1)])
    rows = rng.normal(size=(2000, 3)) + 1.5 * np.eye(3)[labels]
    model = estimator(probability=True, class_weight="balanced").fit(rows, labels)
    chances = model.predict_proba(rows)
    np.testing.assert_allclose(chances.mean(axis=0), np.bincount(labels) / 2000, atol=0.015)
    assert (model.predict(rows) == (chances * model.class_weight_).argmax(axis=1)).all()
    assert (model.predict(rows)[labels == 1] == 1).mean() > 0.6


DNA = ["".join(np.random.default_rng(row).choice(list("ACGT"), 30)) for row in range(60)]


@pytest.mark.parametrize("kernel", ["mismatch", "normalized(spectrum)", "subsequence", "nystroem(spectrum)"])
def test_letters_that_training_lacked(kernel):
    model = SVC(kernel=kernel).fit(DNA, y)
    assert len(model.predict(["ACGTNNNNNACGT", "ACGTRACGTACGT", ""])) == 3
    for text, letters in [(DNA[0].lower(), "acgt"), ("ACGU" * 9, "U"), ("MKVLH", "HKLMV")]:
        with pytest.raises(InputError, match=f"Row 1 has the letters '{letters}'"):
            model.predict([DNA[1], text])


def test_prose_may_hold_new_letters_but_not_another_case():
    model = SVC(kernel="spectrum").fit(["win a prize", "see you at six"] * 30, y)
    assert len(model.predict(["Call 555-0100", "猫"])) == 2
    with pytest.raises(InputError, match="letters"):
        model.predict(["WIN A PRIZE"])
    assert len(SVC(kernel="spectrum(words=True)").fit(DNA, y).predict(["acgt"])) == 1


def path(name=None, kind=nx.Graph):
    graph = nx.path_graph(3, kind)
    if name:
        nx.set_node_attributes(graph, dict(enumerate("CCO")), name)
    return graph


def test_graphs_without_the_attribute():
    with pytest.raises(InputError, match="lacks the node attribute 'atoms': it has 'atom'"):
        SVC(kernel="weisfeiler_lehman(label='atoms')").fit([path("atom")] * 2, [0, 1])
    for trained, asked in [("label", None), ("label", "atom"), (None, "label")]:
        model = SVC(kernel="normalized(weisfeiler_lehman)").fit([path(trained)] * 2, [0, 1])
        with pytest.raises(InputError, match=r"Row 1 .* attribute 'label'"):
            model.predict([path(trained), path(asked)])


@pytest.mark.parametrize(("kind", "shared"), [(nx.MultiGraph, 6), (nx.MultiDiGraph, 7)])
def test_parallel_edges_count(kind, shared):
    single, double = path("label", kind), path("label", kind)
    double.add_edge(0, 1)
    # Depth 0 shares 2 × 2 + 1. Depth 1 shares the O and, where edges have a direction, the C before it.
    assert get_kernel("weisfeiler_lehman(iterations=1)")(single, double) == shared


@pytest.mark.parametrize("name", ["features", "gram", "block", "params", "profile", "description"])
@pytest.mark.parametrize("default", [3, kernelreg.integer(3)])
def test_a_parameter_named_as_a_method_is_an_error(name, default):
    with pytest.raises(InputError, match=f"cannot have a parameter '{name}'"):
        type("Own", (kernelreg.Radial,), {name: default, "__annotations__": {name: int}})


def test_an_error_has_its_row_and_column_as_fields():
    bad = np.abs(X)
    bad[41, 2] = -1
    with pytest.raises(InputError) as caught:
        SVC(kernel="chi2").fit(bad, y)
    again = pickle.loads(pickle.dumps(caught.value))
    assert (again.row, again.column, str(again)) == (41, 2, str(caught.value))


@pytest.mark.parametrize("way", ["zero weights", "folds"])
def test_rows_keep_their_numbers_where_some_are_left_out(way):
    def fit(kernel, data):
        if way == "folds":
            return kernelreg.tune(
                SVC(kernel=kernel), data, y, {"C": [1]}, cv=[np.split(np.arange(60), [20])[::-1]]
            )
        return SVC(kernel=kernel).fit(data, y, np.arange(60) >= 20)

    far = X.copy()
    far[41, 2] = 1e200
    with pytest.raises(InputError, match="Row 41 ") as caught:
        fit("rbf", far)
    assert (caught.value.row, caught.value.column) == (41, 2)
    far[41, 2] = 1e100
    with pytest.raises(InvalidKernelError, match="row 41 ") as caught:
        fit("poly(degree=4, gamma=1)", far)
    assert caught.value.row == 41 and caught.value.report.rows == [41]


DAYS = pd.DataFrame({"u": np.arange(8.0), "day": pd.date_range("2020-01-01", periods=8)})


@pytest.mark.parametrize(
    "table",
    [
        DAYS[["day"]],
        DAYS.assign(day=DAYS.day.dt.tz_localize("UTC")),
        DAYS.assign(day=DAYS.day - DAYS.day[0]),
        pl.DataFrame({"u": DAYS.u.to_numpy(), "day": DAYS.day.to_numpy()}),
    ],
)
@pytest.mark.parametrize("spec", ["rbf", "on(rbf, ['day'])"])
def test_times_are_not_read_as_ticks(table, spec):
    with pytest.raises(kernelreg.RowError, match="date or a time") as caught:
        SVC(kernel=spec).fit(table, np.arange(8) % 2)
    assert caught.value.column == "day"


def test_an_unused_column_may_hold_times():
    assert SVC(kernel="on(rbf, ['u'])").fit(DAYS, DAYS.u > 3).score(DAYS, DAYS.u > 3) == 1


def test_codes_in_the_place_of_names_are_refused():
    names = pd.DataFrame({"u": np.arange(8.0), "size": ["s", "l"] * 4, "site": [1, 1, 2, None] * 2})
    model = SVC(kernel="on(rbf, ['u']) + on(categorical, ['size', 'site'])").fit(names, np.arange(8) % 2)
    assert len(model.predict(names.assign(size="new", site=7))) == 8
    for column, cells in (("size", [0, 1] * 4), ("site", "1")):
        with pytest.raises(kernelreg.RowError, match="training had") as caught:
            model.predict(names.assign(**{column: cells}))
        assert caught.value.column == column


@pytest.mark.parametrize("index", [-1, 10**6])
def test_a_sparse_matrix_with_an_index_out_of_range(index):
    table = csr_array(np.eye(600))
    table.indices[5] = index
    with pytest.raises(InputError, match="damaged"):
        SVC().fit(table, np.arange(600) % 2)


@pytest.mark.parametrize("spec", ["weisfeiler_lehman", "shortest_path"])
def test_no_graphs_get_no_predictions(spec):
    model = SVC(kernel=spec).fit([nx.path_graph(n) for n in range(2, 8)], [0, 0, 0, 1, 1, 1])
    assert model.predict([]).shape == (0,)


def test_far_rows_of_whole_numbers_keep_their_digits():
    counts = np.random.default_rng(0).integers(0, 9, (700, 4)).astype(float)
    k = kernelreg.kernel(lambda a, b: 1e-2 * (a @ b) + np.exp(-0.1 * np.sum((a - b) ** 2)), prepare=np.int64)
    model = SVC(kernel=k).fit(counts, counts[:, 0] > counts[:, 1])
    far = counts[:20] + np.array([10**6 + 1, 10**6, 0, 0])
    expected = k.gram(far, model.support_vectors_) @ model.dual_coef_[0] + model.intercept_
    np.testing.assert_allclose(model.decision_function(far), expected, rtol=0, atol=1e-5)
