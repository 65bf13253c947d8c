"""Exported graphs, run by ONNX Runtime, give our own answers."""

import math

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler

import kernelreg
from kernelreg import SVC, SVR, InputError, get_kernel, kernel
from kernelreg.models.onnx import graph
from tests.cli.helpers import PENGUINS, cli, error, written

rng = np.random.default_rng(0)
X, NEW = rng.random((2, 120, 5)) * (rng.random((2, 120, 5)) < 0.8)
SIGNAL = np.sin(4 * X[:, 0]) + X[:, 1]
CLASSES = np.digitize(SIGNAL, np.quantile(SIGNAL, [0.25, 0.5, 0.75]))
W = rng.normal(size=(5, 5))


def run(path, rows):
    return onnxruntime.InferenceSession(path).run(None, {"X": rows})


def assert_same(model, folder, rows=NEW):
    kernelreg.export(model, folder / "m.onnx")
    methods = [name for name in ("decision_function", "predict_proba") if hasattr(model, name)]
    predicted, *others = run(folder / "m.onnx", rows)
    expected = model.predict(rows)
    if methods:
        assert predicted.tolist() == expected.tolist()
    else:
        assert_allclose(predicted, expected, atol=1e-6)
    for name, found in zip(methods, others, strict=True):
        assert_allclose(found, getattr(model, name)(rows), atol=1e-6)
    assert len(run(folder / "m.onnx", rows[:1])[0]) == 1


@pytest.mark.parametrize(
    ("name", "y", "options"),
    [
        *((name, SIGNAL, {}) for name in ("SVR", "NuSVR", "OneClassSVM")),
        ("SVR", SIGNAL, {"epsilon": 9}),
        ("SVC", CLASSES > 1, {}),
        ("SVC", CLASSES % 2 * 1.0, {"probability": True}),
        ("NuSVC", np.array(list("dacé"))[CLASSES], {}),
        ("SVC", rng.integers(5, size=120), {"decision_function_shape": "ovo"}),
        ("SVC", rng.integers(5, size=120), {"break_ties": True}),
        ("SVC", CLASSES, {"probability": True, "class_weight": {0: 5}}),
        ("SVC", CLASSES, {"kernel": "linear", "solver": "features"}),
    ],
)
def test_each_estimator(tmp_path, name, y, options):
    assert_same(getattr(kernelreg, name)(**options).fit(X, y), tmp_path)


def looped(x, y):
    total = 0
    for a, b in zip(x, y, strict=True):
        total += min(a, b) if a + b > 0 else 0
    return total


class Rooted(kernelreg.Radial):
    def prepare(self, X):
        return np.sqrt(X**2 + 1)

    def profile(self, r2):
        return 1 / np.cosh(np.sqrt(r2))


KERNELS = [
    *("linear", "poly", "laplacian", "matern", "rational_quadratic(alpha=2)", "cosine", "periodic", "anova"),
    *(
        "arccos",
        "arccos(order=0)",
        "chi2",
        "intersection",
        "hellinger",
        "minmax",
        "rbf(gamma=[1, 2, 0, 3, 1])",
    ),
    "on(rbf, [0, 1]) * on(laplacian, [2]) + 0.3*normalized(poly(coef0=1)) + exp(cosine)**2 + 1",
    *(
        "normalized(linear)",
        "nystroem(rbf, rank=20)",
        "fourier(rbf)",
        "clip(sigmoid)",
        "nystroem(chi2) + centered(rbf)",
    ),
    lambda x, y: np.prod(1 / (1 + (x - y) ** 2)),
    lambda x, y: math.exp(-math.dist(x, y)) + np.exp(-abs(x - y).max()) * 0 + (x[0] > 0.5) * (y[0] > 0.5),
    lambda x, y: 1.0 if (r := np.linalg.norm(x - y)) == 0 else 0.5 * np.exp(-r),
    lambda x, y: np.exp(-(x - y) @ (W @ W.T) @ (x - y)) + np.sort(x) @ np.sort(y) + x.std() * y.std(),
    lambda x, y: np.exp(-np.sum(np.arange(5) * (x - y) ** 2)) + np.mean((x == 0) == (y == 0)),
    lambda x, y: np.append(x, 1) @ np.append(y, 1) + np.sum(np.outer(x, x) * np.outer(y, y)),
    looped,
    kernel(
        lambda a, b: np.exp(-np.sum((a[0] - b[0]) ** 2)) * a[1] * b[1],
        prepare=lambda x: (np.cumsum(x), x.sum()),
    ),
    kernel(get_kernel("rbf"), prepare=lambda x: np.log1p(abs(x)) if x[0] > 0.5 else W @ x),
    kernelreg.from_feature_map(lambda x: [x[0], x[0] * x[1], np.tanh(x[2])]),
    Rooted(),
]


@pytest.mark.parametrize("k", KERNELS, ids=lambda k: k if isinstance(k, str) else "")
def test_each_kernel(tmp_path, k):
    k = k if isinstance(k, str | kernelreg.Kernel) else kernel(k, domain="nonnegative", dim=5)
    assert_same(SVR(kernel=k).fit(X, SIGNAL), tmp_path, np.vstack([NEW, X[:9], np.zeros(5)]))


def test_fingerprints_sparse_rows_and_a_precomputed_matrix(tmp_path):
    assert_same(SVC(kernel="tanimoto").fit(X > 0.5, CLASSES), tmp_path, (NEW > 0.5) * 1.0)
    assert_same(SVC().fit(scipy.sparse.csr_array(X), CLASSES), tmp_path)
    assert_same(SVC().fit(X + 1e6, CLASSES), tmp_path, NEW + 1e6)
    for name in ("precomputed", "clip(precomputed)"):
        assert_same(SVC(kernel=name).fit(X @ X.T, CLASSES), tmp_path, NEW @ X.T)


@pytest.mark.parametrize(
    "name", sorted({*graph.OPERATORS, *graph.COMPARISONS, *graph.COMPOSED} - {"where", "expit", "matmul"})
)
def test_each_operation_is_numpys(tmp_path, name):
    ufunc, built = getattr(np, name), graph.Graph()
    values = np.array(np.meshgrid(*[[-2.5, -1, -1e-12, 0, 0.3, 1, 7]] * 2)).reshape(2, -1).T
    values = (values > 0) * 1.0 if name.startswith("logical") else values
    x = built.tensor("X")
    body = built.finished([built.described(x)], [built.described(ufunc(*map(x.take, range(ufunc.nin))))])
    opsets = [onnx.helper.make_opsetid("", graph.OPSET)]
    (found,) = run(
        onnx.helper.make_model(body, opset_imports=opsets, ir_version=8).SerializeToString(), values
    )
    with np.errstate(all="ignore"):
        expected = ufunc(*values.T[: ufunc.nin])
    defined = np.isfinite(expected)
    assert_allclose(found[defined], expected[defined], rtol=1e-9, atol=1e-15)


@pytest.mark.parametrize(
    "scalers",
    [
        [StandardScaler()],
        [StandardScaler(with_mean=False), MinMaxScaler((-1, 2), clip=True)],
        [MaxAbsScaler(), "passthrough"],
    ],
)
def test_scalers(tmp_path, scalers):
    assert_same(make_pipeline(*scalers, SVC()).fit(X, CLASSES), tmp_path, 2 * NEW)


def test_no_tensor_has_rows_support_vectors_and_columns(tmp_path):
    kernelreg.export(model := SVR(kernel="laplacian + chi2 + rbf").fit(X, SIGNAL), tmp_path / "m.onnx")
    inferred = onnx.shape_inference.infer_shapes(onnx.load(tmp_path / "m.onnx")).graph.value_info
    shapes = [{d.dim_param or d.dim_value for d in each.type.tensor_type.shape.dim} for each in inferred]
    assert {"rows", len(model.support_)} in shapes
    assert not any({"rows", len(model.support_), 5} <= shape for shape in shapes)


def test_the_command_on_a_trained_model(tmp_path):
    frame = (
        pd.DataFrame(np.where(X < 0.05, np.nan, 9 * X))
        .add_prefix("x")
        .assign(label=np.array(list("abcd"))[CLASSES])
    )
    source = written(
        tmp_path,
        "import kernelreg\n@kernelreg.kernel(domain='nonnegative')\n"
        "def k(x, y): return min(x[0], y[0]) + x @ y",
        "k.py",
    )
    cli(
        "train",
        written(tmp_path, frame.to_csv(index=False)),
        "--kernel",
        f"{source}:k",
        "--model",
        tmp_path / "m",
    )
    assert (
        cli("export", tmp_path / "m", "--to", "onnx", "-o", tmp_path / "o", "--kernel", f"{source}:k").status
        == 0
    )
    expected = cli("predict", tmp_path / "m", tmp_path / "data.csv", "--kernel", f"{source}:k").out.split()
    assert run(tmp_path / "o", frame.iloc[:, :5].to_numpy())[0].tolist() == expected
    cli("train", PENGUINS, "--target", "species", "--model", tmp_path / "m")
    assert "'island'" in error("export", tmp_path / "m", "-o", tmp_path / "p")


@pytest.mark.parametrize(
    ("model", "rows", "message"),
    [
        (SVC(kernel="spectrum"), ["abcd", "bcde"] * 60, "spectrum.*string samples"),
        (SVC(kernel=kernel(lambda x, y: abs(np.fft.fft(x)) @ abs(np.fft.fft(y)))), X, "no operator for fft"),
        (SVC(kernel="rbf + matern(nu=1)"), X, "no operator for kv"),
        (SVC(kernel=lambda A, B: A @ B.T), X, "no formula"),
        (make_pipeline(PCA(2), SVC()), X, "not PCA"),
    ],
)
def test_what_onnx_cannot_hold_is_named(tmp_path, model, rows, message):
    with pytest.raises(InputError, match=message):
        kernelreg.export(model.fit(rows, CLASSES), tmp_path / "m.onnx")
    assert not list(tmp_path.iterdir())


def test_a_ufunc_as_the_work_on_a_sample(tmp_path):
    assert_same(SVR(kernel=kernel(get_kernel("rbf"), prepare=np.tanh)).fit(X, SIGNAL), tmp_path)


@pytest.mark.parametrize(
    ("k", "cause"),
    [
        ("from_feature_map(poly(degree=2))", "ONNX cannot hold from_feature_map"),
        (kernel(lambda x, y: x.std(ddof=1) * y.std(ddof=1)), "std with these arguments"),
    ],
)
def test_work_on_a_sample_that_is_not_held_is_named(tmp_path, k, cause):
    with pytest.raises(InputError, match=cause):
        kernelreg.export(SVR(kernel=k).fit(X, SIGNAL), tmp_path / "m.onnx")
