"""Model files to and from the real LIBSVM."""

import numpy as np
import pytest
import scipy.sparse
from libsvm import svmutil
from numpy.testing import assert_allclose
from sklearn.datasets import dump_svmlight_file
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import kernelreg
from kernelreg import SVC, InputError, InvalidKernelError
from kernelreg.models import libsvm
from tests.cli.helpers import cli, error

rng = np.random.default_rng(0)
X, NEW = rng.normal(size=(2, 150, 4)) * (rng.random((2, 150, 4)) < 0.7)
SIGNAL = X[:, 0] + X[:, 1] ** 2
TWO, NOISE = np.where(SIGNAL > 0.5, 7, -2), rng.choice([5, -1, 9, 2], 150)  # among which votes tie


def theirs(path, rows, options=""):
    labels, _, values = svmutil.svm_predict([], rows, svmutil.svm_load_model(str(path)), f"-q {options}")
    return np.array(labels), np.array(values)


def trained(path, y, options, rows=X):
    svmutil.svm_save_model(str(path), svmutil.svm_train(np.asarray(y, float), rows, f"-q {options}"))
    return path


@pytest.mark.parametrize(
    "options",
    [{}, {"kernel": "poly", "coef0": 1}, {"kernel": "linear"}, {"kernel": "linear", "solver": "features"}],
)
@pytest.mark.parametrize(
    ("name", "y"),
    [("SVC", TWO), ("SVC", NOISE), ("NuSVC", TWO), ("SVR", SIGNAL), ("NuSVR", SIGNAL), ("OneClassSVM", None)],
)
def test_libsvm_predicts_as_we_do(tmp_path, name, y, options):
    model = getattr(kernelreg, name)(**options, **{"nu": 0.7} if name == "NuSVC" else {}).fit(X + 1, y)
    kernelreg.export(model, tmp_path / "m", format="libsvm")
    assert_allclose(theirs(tmp_path / "m", NEW + 1)[0], model.predict(NEW + 1), atol=1e-6)
    assert_allclose(kernelreg.load(tmp_path / "m").predict(NEW + 1), model.predict(NEW + 1), atol=1e-3)


@pytest.mark.parametrize("y", [TWO, np.digitize(SIGNAL, [0, 1])])
def test_probabilities_go_both_ways(tmp_path, y):
    kernelreg.export(model := SVC(probability=True).fit(X, y), tmp_path / "m", format="libsvm")
    assert_allclose(theirs(tmp_path / "m", NEW, "-b 1")[1], model.predict_proba(NEW), atol=0.01)
    path = trained(tmp_path / "t", -y, "-b 1")
    order = np.argsort(svmutil.svm_load_model(str(path)).get_labels())
    assert_allclose(
        kernelreg.load(path).predict_proba(NEW), theirs(path, NEW, "-b 1")[1][:, order], atol=0.01
    )


@pytest.mark.parametrize("kernel", ["-t 0", "-t 1 -r 1 -d 2", "-t 2 -g 0.7"])
@pytest.mark.parametrize(
    ("kind", "y"), [(0, TWO), (0, -TWO), (0, NOISE), (1, TWO), (2, TWO), (3, SIGNAL), (4, SIGNAL)]
)
def test_we_predict_as_libsvm_does(tmp_path, kind, y, kernel):
    path = trained(tmp_path / "m", y, f"-s {kind} -n 0.7 {kernel}")
    model = kernelreg.load(path)
    kernelreg.save(model, tmp_path / "own")
    assert model.report_.proved
    for rows in (NEW, NEW[:, :3], np.c_[NEW, NEW[:, 0]]):  # a file's last columns may be absent, or new
        expected = theirs(path, rows)[0]
        assert_allclose(model.predict(rows), expected, atol=1e-3)
        assert_allclose(
            kernelreg.load(tmp_path / "own").predict(scipy.sparse.csr_array(rows)), expected, atol=1e-3
        )
    dump_svmlight_file(rows, expected, str(tmp_path / "d"), zero_based=False)
    assert_allclose(list(map(float, cli("predict", path, tmp_path / "d").out.split())), expected, atol=1e-3)


def test_precomputed_both_ways(tmp_path):
    def numbered(K):
        return [dict(enumerate([at + 1, *row])) for at, row in enumerate(K.tolist())]

    kernelreg.export(model := SVC(kernel="precomputed").fit(X @ X.T, TWO), tmp_path / "m", format="libsvm")
    assert theirs(tmp_path / "m", numbered(NEW @ X.T))[0].tolist() == model.predict(NEW @ X.T).tolist()
    problem = svmutil.svm_problem(TWO.tolist(), numbered(X @ X.T), isKernel=True)
    svmutil.svm_save_model(str(tmp_path / "t"), svmutil.svm_train(problem, "-q -t 4"))
    assert (
        kernelreg.load(tmp_path / "t").predict(NEW @ X.T).tolist()
        == theirs(tmp_path / "t", numbered(NEW @ X.T))[0].tolist()
    )


def test_the_gate_refuses_its_sigmoid(tmp_path):
    with pytest.raises(InvalidKernelError):
        kernelreg.load(trained(tmp_path / "m", TWO, "-t 3"))


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (SVC(kernel="laplacian"), TWO, "no kernel laplacian"),
        (SVC(gamma=[1, 2, 3, 4]), TWO, "one gamma"),
        (make_pipeline(StandardScaler(), SVC()), TWO, "StandardScaler"),
        (SVC(), np.where(TWO > 0, "a", "b"), "whole numbers"),
        (SVC(break_ties=True), NOISE, "break_ties"),
    ],
)
def test_what_it_cannot_hold_is_named(tmp_path, model, y, message):
    with pytest.raises(InputError, match=message):
        kernelreg.export(model.fit(X, y), tmp_path / "m", format="libsvm")
    assert not list(tmp_path.iterdir())


def test_the_command(tmp_path):
    dump_svmlight_file(X, NOISE, data := str(tmp_path / "d"), zero_based=False)
    cli("train", data, "--model", tmp_path / "m")
    assert "--scale none" in error("export", tmp_path / "m", "--to", "libsvm", "-o", tmp_path / "out")
    cli("train", data, "--model", tmp_path / "m", "--scale", "none")
    assert cli("export", tmp_path / "m", "--to", "libsvm", "-o", tmp_path / "out").status == 0
    assert theirs(tmp_path / "out", X)[0].tolist() == list(
        map(float, cli("predict", tmp_path / "m", data).out.split())
    )


def test_a_damaged_file_is_refused(tmp_path, monkeypatch):
    text = trained(tmp_path / "m", NOISE, "").read_text()
    changes = [
        ("nr_class 4", "nr_class 99999999"),
        ("total_sv ", "total_sv 9"),
        ("rho ", "rho nan "),
        ("rho ", "rho 1 "),
    ]
    changes += [
        ("c_svc", "other"),
        ("gamma ", "gamma -"),
        ("nr_sv ", "nr_sv 1"),
        (" 2:", " 2:x"),
        (" 4:", " 99999999999:"),
    ]
    for damaged in [
        *(text[:end] for end in (20, len(text) // 2, -5)),
        *(text.replace(*change, 1) for change in changes),
    ]:
        (tmp_path / "bad").write_text(damaged)
        with pytest.raises(InputError):
            kernelreg.load(tmp_path / "bad")
    monkeypatch.setattr(libsvm, "MOST_BYTES", 100)
    with pytest.raises(InputError, match="limit"):
        kernelreg.load(tmp_path / "m")
