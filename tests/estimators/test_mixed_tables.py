"""A kernel for each column of a table, against the same Gram matrix built by hand."""

import pickle

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn import svm
from sklearn.gaussian_process.kernels import RBF, Matern
from sklearn.model_selection import GridSearchCV

import kernelreg
from kernelreg import SVC, Domain, Gram, InputError, InvalidKernelError, RowError, get_kernel, kernel, on

rng = np.random.default_rng(0)
N = 90
COLUMNS = {
    "id": [f"row {i}" if i % 7 else None for i in range(N)],
    "age": rng.normal(size=N),
    "name": ["".join(rng.choice(list("abc "), 9)) for _ in range(N)],
    "fare": rng.normal(size=N),
    "sex": rng.choice(["f", "m"], N).tolist(),
    "port": rng.choice(["S", "C", None], N).tolist(),
    "tags": [rng.choice(list("pqrst"), 2).tolist() for _ in range(N)],
    "trace": [rng.normal(size=rng.integers(3, 7)).tolist() for _ in range(N)],
}
FRAME = pd.DataFrame(COLUMNS)
y = (FRAME.age + (FRAME.sex == "f") > 0.5).to_numpy()
SPEC = (
    "on(rbf(gamma=0.5), ['age', 'fare'])"
    " + on(normalized(spectrum), 'name') * on(categorical, ['sex', 'port'])"
    " + on(jaccard, 'tags') + on(global_alignment(sigma=1), ['trace'])"
)
AGREE = sum(np.equal.outer(*[np.array(COLUMNS[name], object)] * 2) / 2 for name in ("sex", "port"))
GRAM = (
    get_kernel("rbf(gamma=0.5)").gram(FRAME[["age", "fare"]].to_numpy())
    + get_kernel("normalized(spectrum)").gram(COLUMNS["name"]) * AGREE.astype(float)
    + get_kernel("jaccard").gram(COLUMNS["tags"])
    + get_kernel("global_alignment(sigma=1)").gram(COLUMNS["trace"])
)


@pytest.mark.parametrize("frame", [FRAME, pl.DataFrame(COLUMNS)], ids=["pandas", "polars"])
@pytest.mark.parametrize("name", ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"])
def test_every_estimator(frame, name, tmp_path):
    model = getattr(kernelreg, name)(kernel=SPEC, tol=1e-6).fit(frame[:60], y[:60])
    theirs = getattr(svm, name)(kernel="precomputed", tol=1e-6).fit(GRAM[:60, :60], y[:60])
    method = "predict" if "SVR" in name else "decision_function"
    kernelreg.save(model, tmp_path / "model")
    assert b"row 1" not in (tmp_path / "model").read_bytes()
    for each in (model, kernelreg.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_allclose(getattr(each, method)(frame[60:]), getattr(theirs, method)(GRAM[60:, :60]), atol=1e-3)


def test_gram_validate_and_tune():
    assert_allclose(get_kernel(SPEC).gram(FRAME), GRAM)
    assert_allclose(Gram(SPEC).fit_transform(FRAME), GRAM)
    assert kernelreg.validate(SPEC, FRAME).proved
    assert kernelreg.validate(SPEC).proved
    grid = {"C": [0.01, 10]}
    expected = GridSearchCV(svm.SVC(kernel="precomputed"), grid, cv=3).fit(GRAM, y).cv_results_
    found = kernelreg.tune(SVC(kernel=SPEC), FRAME, y, grid, cv=3).cv_results_
    assert_allclose(found["mean_test_score"], expected["mean_test_score"], atol=0.012)


@pytest.mark.parametrize("wrap", ["normalized({})", "nystroem({}, rank=90)", "clip({})", "centered({})"])
def test_operations_on_a_mixed_kernel(wrap, tmp_path):
    model = SVC(kernel=wrap.format(SPEC), C=10).fit(FRAME, y)
    kernelreg.save(model, tmp_path / "model")
    assert kernelreg.load(tmp_path / "model").score(FRAME, y) == model.score(FRAME, y) > 0.95


@pytest.mark.parametrize(
    "spec",
    ["on(nystroem(rbf), ['age']) + on(spectrum, 'name')", "nystroem(on(rbf, 'age')) + on(spectrum, 'name')"],
)
def test_a_learnt_part(spec, tmp_path):
    kernelreg.save(model := SVC(kernel=spec).fit(FRAME, y), tmp_path / "model")
    assert_allclose(
        kernelreg.load(tmp_path / "model").decision_function(FRAME), model.decision_function(FRAME)
    )


@pytest.mark.parametrize("spec", [SPEC, "on(rbf, ['fare']) + on(linear, 'age')"])
def test_unused_columns_are_ignored_and_used_ones_are_found_by_name(spec):
    model = SVC(kernel=spec).fit(FRAME.assign(junk=[object()] * N, when=pd.Timestamp("2020-01-01")), y)
    expected = SVC(kernel=spec).fit(FRAME, y).decision_function(FRAME)
    assert_allclose(model.decision_function(FRAME[FRAME.columns[:0:-1]]), expected)
    with pytest.raises(InputError, match="no column 'fare'"):
        model.predict(FRAME.drop(columns="fare"))


def test_positions_and_nesting():
    rows = FRAME[["age", "name", "sex"]].to_numpy().tolist()
    expected = get_kernel("on(rbf, 'age') + on(spectrum, 'name')").gram(FRAME)
    assert_allclose(get_kernel("on(rbf, [0]) + on(spectrum, 1)").gram(rows), expected)
    assert_allclose(get_kernel("on(on(rbf, 'age') + on(spectrum, 1), ['age', 'name'])").gram(FRAME), expected)
    assert SVC(kernel="on(rbf, [0]) + on(categorical, [2])").fit(rows, y).score(rows, y) > 0.9


def test_graphs_and_a_domain_of_ones_own():
    def length(text):
        return [len(text)]

    short = Domain("code", accepts=lambda text: len(text) < 5)
    own = on(kernel(get_kernel("linear"), prepare=length, domain=short), "code")
    frame = pd.DataFrame({"code": ["a", "bb", "ccc", "dddd"], "graph": list(map(nx.path_graph, range(1, 5)))})
    k = own + on(get_kernel("shortest_path"), "graph")
    expected = np.outer(*[range(1, 5)] * 2) + get_kernel("shortest_path").gram(list(frame.graph))
    assert_allclose(k.gram(frame), expected)
    with pytest.raises(RowError, match=r"Row 1 .* in column 'code'"):
        SVC(kernel=k).fit(frame, [0, 0, 1, 1]).predict(frame.assign(code=["a", "too long", "a", "a"]))


@pytest.mark.parametrize(
    ("spec", "change", "message"),
    [
        (SPEC, {"age": "old"}, "Row 5 has 'old' in column 'age'"),
        (SPEC, {"fare": np.nan}, "Row 5 has NaN in column 'fare'"),
        (SPEC, {"name": None}, "Row 5 .* not text in column 'name'"),
        (SPEC, {"trace": [[1, 2]] * 3}, "Row 5 has 2 channels.* in column 'trace'"),
        ("on(rbf, ['fare', 'age'])", {"age": "old"}, "Row 5 has 'old' in column 'age'"),
        ("on(rbf, ['fare', 'age'])", {"age": np.inf}, "Row 5 has infinity in column 'age'"),
        ("rbf", {}, "Row 0 .* in column 'id'|Row 1 has 'row 1' in column 'id'"),
        ("on(spectrum, 'nmae')", {}, "no column 'nmae'. Did you mean 'name'"),
        ("rbf + on(spectrum, 'name')", {}, r"its own columns with on\(...\)"),
    ],
)
def test_an_error_names_the_column_and_the_row(spec, change, message):
    frame = FRAME.astype(object)
    for name, value in change.items():
        frame.at[5, name] = value
    with pytest.raises(InputError, match=message):
        SVC(kernel=spec).fit(frame, y)


def test_an_invalid_part_is_refused():
    with pytest.raises(InvalidKernelError):
        SVC(kernel="on(sigmoid, ['age', 'fare']) + on(spectrum, 'name')").fit(FRAME, y)
    distance = kernel(lambda x, y: -abs(x[0] - y[0]))
    mended = kernelreg.centered(on(distance, "age") + on(get_kernel("categorical"), "sex"))
    assert SVC(kernel=mended).fit(FRAME, y).score(FRAME, y) > 0.9
    assert kernelreg.validate(mended, FRAME).ok


def test_categorical():
    rows = [["a", 1], ["a", 2.0], ["b", 2], [None, np.nan], [np.nan, "1"]]
    expected = [[2, 1, 0, 0, 0], [1, 2, 1, 0, 0], [0, 1, 2, 0, 0], [0, 0, 0, 2, 1], [0, 0, 0, 1, 2]]
    for X in (rows, pd.DataFrame(rows), np.array(rows, object)):
        assert_allclose(get_kernel("categorical").gram(X), np.divide(expected, 2))
    with pytest.raises(InputError, match="Row 0 has 1 columns, not 2"):
        SVC(kernel="categorical").fit(rows, [0, 0, 1, 1, 1]).predict([["a"]])


X = rng.normal(size=(80, 3))


@pytest.mark.parametrize(("name", "root"), [("rbf", 0.5), ("laplacian", 1), ("matern", 0.5)])
def test_one_gamma_for_each_column(name, root, tmp_path):
    gamma, labels = np.array([2, 0, 0.1]), X[:, 0] ** 2 > 0.5
    expected = get_kernel(name, gamma=1).gram(X * gamma**root)
    assert_allclose(get_kernel(f"{name}(gamma=[2, 0, 0.1])").gram(X), expected)
    assert_allclose(
        kernelreg.fourier(get_kernel(name, gamma=gamma), rank=9000).fit(X).gram(X), expected, atol=0.1
    )
    kernelreg.save(SVC(kernel=name, gamma=gamma).fit(X, labels), tmp_path / "model")
    theirs = svm.SVC(kernel="precomputed").fit(expected, labels).decision_function(expected)
    assert_allclose(kernelreg.load(tmp_path / "model").decision_function(X), theirs, atol=5e-3)
    assert kernelreg.validate(get_kernel(name, gamma=gamma)).proved
    with pytest.raises(InputError, match="2 columns, but the data has 3"):
        SVC(kernel=get_kernel(name, gamma=[1, 2])).fit(X, labels)
    with pytest.raises(InputError, match="for each column"):
        get_kernel(name, gamma=[1, -2])


def test_a_gaussian_process_kernel_keeps_its_parameters(tmp_path):
    labels, grid = X[:, 0] * X[:, 1] > 0, {"kernel__k1__length_scale": [0.5, 20]}
    theirs = GridSearchCV(svm.SVC(kernel=Matern() * RBF(9)), grid, cv=3).fit(X, labels)
    for own in (Matern() * RBF(9), kernel(Matern() * RBF(9), block=True)):
        found = kernelreg.tune(SVC(kernel=own), X, labels, grid, cv=3)
        assert_allclose(
            found.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"], atol=0.02
        )
        kernelreg.save(found.best_estimator_, tmp_path / "model")
        model = kernelreg.load(tmp_path / "model", kernels=[own])
        assert_allclose(model.decision_function(X), theirs.decision_function(X), atol=5e-3)
