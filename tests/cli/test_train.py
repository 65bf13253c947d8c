import numpy as np
import pandas as pd
import pytest
from sklearn import svm
from sklearn.datasets import dump_svmlight_file, make_classification
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import kernelreg
from tests.cli.helpers import PENGUINS, STEPS, cli, error, summary, written


@pytest.fixture
def blobs(tmp_path):
    X, y = make_classification(300, 5, random_state=0, flip_y=0.1)
    X *= [1, 10, 100, 1, 0.1]
    for name, rows in (("train", slice(200)), ("test", slice(200, None))):
        dump_svmlight_file(X[rows], y[rows], str(tmp_path / name), zero_based=False)
    return X, y


def test_it_says_what_it_did():
    out = cli("train", PENGUINS, "--target", "Species", "--cv", 5).out
    for fact in (
        "classification of 'species'",
        "2 missing",
        "standardised",
        "valid",
        "of 344 rows",
        "Training",
        "Held-out",
        "confusion",
    ):
        assert fact in out


@pytest.mark.parametrize(
    ("scale", "scaler"), [("standard", StandardScaler()), ("minmax", MinMaxScaler((-1, 1))), ("none", None)]
)
def test_scores_are_those_of_a_scikit_learn_pipeline(tmp_path, blobs, scale, scaler):
    (X, y), peer = blobs, make_pipeline(scaler, svm.SVC(C=2, gamma=0.25))
    options = ("--scale", scale, "-C", 2, "--gamma", 0.25, "--cv", 4, "--test", tmp_path / "test")
    scores = summary("train", tmp_path / "train", *options)["scores"]
    folded = cross_val_predict(peer, X[:200], y[:200], cv=StratifiedKFold(4, shuffle=True, random_state=0))
    assert scores["cross_validation"]["confusion"] == pd.crosstab(y[:200], folded).to_numpy().tolist()
    assert scores["test"]["accuracy"] == peer.fit(X[:200], y[:200]).score(X[200:], y[200:])


@pytest.mark.parametrize(
    ("options", "estimator"),
    [
        (["--target", "sex"], "SVC"),
        (["--target", "sex", "--nu", 0.3], "NuSVC"),
        (["--target", "body_mass_g"], "SVR"),
        (["--target", "year", "--task", "regression", "--nu", 0.3], "NuSVR"),
        (["--task", "one-class", "--nu", 0.1], "OneClassSVM"),
    ],
)
def test_all_five_formulations_train_draw_and_predict(tmp_path, options, estimator):
    found = summary(
        "train", PENGUINS, *options, "--cv", 2, "--model", tmp_path / "m", "--plot", tmp_path / "p.png"
    )
    assert found["estimator"] == estimator
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")
    assert len(cli("predict", tmp_path / "m", PENGUINS).out.splitlines()) == 344


def test_a_regression_target_is_as_good_as_standardised(tmp_path):
    x = np.linspace(0, 6, 100)
    y = np.sin(x)
    y = 5e6 + 2e5 * (y - y.mean()) / y.std()
    pd.DataFrame({"t": x, "price": y}).to_csv(tmp_path / "d", index=False)
    scores = summary("train", tmp_path / "d", "--model", tmp_path / "m")["scores"]["training"]
    peer = make_pipeline(StandardScaler(), svm.SVR()).fit(x[:, None], (y - 5e6) / 2e5)
    predicted = kernelreg.load(tmp_path / "m").predict(x[:, None])
    assert predicted == pytest.approx(5e6 + 2e5 * peer.predict(x[:, None]), abs=1000)
    assert scores["mae"] == pytest.approx(np.abs(predicted - y).mean())
    assert scores["r2"] == pytest.approx(1 - ((predicted - y) ** 2).mean() / y.var())


def test_a_regression_prints_the_estimator_that_python_would_build():
    assert "SVR(C=8000, epsilon=80)" in cli("train", PENGUINS, "--target", "body_mass_g", "-C", 10).out


def test_a_held_out_outlier_does_not_set_the_unit_of_its_fold(tmp_path):
    x = np.linspace(0, 6, 40)
    y = np.append(np.sin(x[:-1]), 1000)
    pd.DataFrame({"x": x, "target": y}).to_csv(tmp_path / "d", index=False)
    errors = []
    for inside, held_out in KFold(2, shuffle=True, random_state=0).split(x):
        unit = float(f"{y[inside].std():.2g}")
        peer = make_pipeline(StandardScaler(), svm.SVR(C=unit, epsilon=unit / 10))
        errors += list(peer.fit(x[inside, None], y[inside]).predict(x[held_out, None]) - y[held_out])
    found = summary("train", tmp_path / "d", "--cv", 2)["scores"]["cross_validation"]
    assert found["mae"] == pytest.approx(np.abs(errors).mean(), abs=0.1)


def test_class_weights_go_by_the_files_labels(tmp_path):
    data = written(tmp_path, "+1 1:1\n+1 1:2\n-1 1:3\n")
    for option, weights in (("+1=4", [1, 4]), ("balanced", [1.5, 0.75])):
        cli("train", data, "--class-weight", option, "--model", tmp_path / "m")
        assert kernelreg.load(tmp_path / "m")[-1].class_weight_.tolist() == weights


def test_overfitting_is_remarked_on():
    options = ("train", PENGUINS, "--target", "species")
    assert "overfitting" in cli(*options, "--gamma", 100).err
    assert cli(*options).err == ""


def test_a_refused_kernel_exits_with_1_and_saves_nothing(tmp_path):
    outcome = cli("train", written(tmp_path, STEPS), "--kernel", "sigmoid", "--model", tmp_path / "m")
    assert (outcome.status, outcome.out) == (1, "") and "not positive semi-definite" in outcome.err
    assert not (tmp_path / "m").exists()


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (STEPS, ["--kernel", "rfb"], "Did you mean 'rbf'"),
        (STEPS, ["-C", -1], "C must be"),
        (STEPS, ["--kernel", "rbf(gamma=-1)"], "gamma"),
        (STEPS, ["--nu", 0.3, "-C", 2], "-C does not apply"),
        (STEPS, ["--degree", 2], "--degree does not apply to rbf"),
        ("x,y\n0,a\n1,a\n2,b\n", ["--cv", 2], "second row of the class 'b'"),
        (STEPS + "6,2\n", ["--cv", 2, "--class-weight", "2=5"], "second row of the class '2'"),
        (STEPS, ["--target", "z"], "no column 'z'"),
        (STEPS, ["--cv", 9], "9 folds"),
        (STEPS, ["--class-weight", "7=2"], "no class '7'"),
        (STEPS, ["--kernel", "tanimoto"], "line 4 has 2 in column 'x'"),
        (STEPS, ["--kernel", "chi2", "--scale", "standard"], "out of the kernel's domain"),
        (STEPS, ["--kernel", "weisfeiler_lehman"], "cannot hold graph"),
        (STEPS, ["--plot", "picture.bmp"], ".png"),
        (STEPS, ["--test", "absent.csv"], "absent.csv"),
        (STEPS + "inf,1\n", [], "line 8, column 'x'"),
        ("1 1:nan\n0 1:2\n", [], "line 1"),
        ("a,y\n1,k\n2,k\n", [], "only one class"),
        ("", [], "no rows"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_the_old_model(tmp_path, content, options, message):
    model = written(tmp_path, "old", "m")
    assert message in error("train", written(tmp_path, content), *options, "--model", model)
    assert model.read_text() == "old" and len(list(tmp_path.iterdir())) == 2


def test_the_data_is_never_overwritten(tmp_path):
    data = written(tmp_path, STEPS)
    assert "Will not write" in error("train", data, "--model", data)
    assert "Will not write" in error("train", data, "--model", written(tmp_path, "", "kernel.py"))
    data = written(tmp_path, STEPS, "data.svg")
    assert "Will not write" in error("validate", "rbf", "--data", data, "--plot", data)


def test_a_missing_matplotlib_is_reported_before_the_data_is_read(monkeypatch):
    monkeypatch.setattr("kernelreg.plots.canvas.find_spec", lambda name: None)
    assert "pip install matplotlib" in error("train", "absent.csv", "--plot", "p.png")
