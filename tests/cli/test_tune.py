import numpy as np
import pandas as pd
import pytest
from sklearn import svm
from sklearn.datasets import make_moons
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import kernelreg
from tests.cli.helpers import PENGUINS, cli, error, summary

X, Y = make_moons(120, noise=0.25, random_state=0)
X[0, 0] = 40  # scaling by all rows would show in the fold that holds this one out


@pytest.fixture
def moons(tmp_path):
    pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "class": Y}).to_csv(tmp_path / "moons.csv", index=False)
    return tmp_path / "moons.csv"


def test_scores_are_those_of_a_search_that_scales_inside_each_fold(moons, tmp_path):
    grid = ("--grid", "C=1,100", "--grid", "gamma=0.5,5")
    found = summary("tune", moons, *grid, "--scale", "minmax", "--model", tmp_path / "m")
    peer = GridSearchCV(
        make_pipeline(MinMaxScaler((-1, 1)), svm.SVC()),
        {"svc__C": [1, 100], "svc__gamma": [0.5, 5]},
        cv=StratifiedKFold(5, shuffle=True, random_state=0),
    ).fit(X, Y)
    expected = sorted(peer.cv_results_["mean_test_score"], reverse=True)
    assert [trial["score"] for trial in found["trials"]] == pytest.approx(expected)
    assert np.array_equal(kernelreg.load(tmp_path / "m").predict(X), peer.predict(X))


def test_it_ranks_kernels_reports_the_refused_and_draws(moons, tmp_path):
    kernels = ("--kernel", "sigmoid", "--kernel", "linear", "--kernel", "rbf")
    outcome = cli("tune", moons, *kernels, "--cv", 3, "--plot", tmp_path / "heat.svg")
    lines = outcome.out.splitlines()
    assert lines[2].split()[::3][:2] == ["1", "rbf"]
    assert lines[lines.index("Refused") + 1].split() == ["sigmoid", "not_psd"]
    assert "C \\ gamma" in outcome.out and "<svg" in (tmp_path / "heat.svg").read_text()


def test_each_kernel_gets_its_own_scaling_and_c_means_what_it_does_in_train():
    options = (PENGUINS, "--target", "body_mass_g")
    found = summary("tune", *options, "--kernel", "linear", "--kernel", "chi2", "--cv", 2)
    assert {trial["verdict"] for trial in found["trials"]} == {"valid"}
    again = summary("train", *options, "--kernel", found["kernel"], "-C", found["best_params"]["C"])
    assert again["scores"]["training"] == found["scores"]["training"]


def test_an_option_is_held_fixed(moons):
    found = summary("tune", moons, "-C", 3, "--cv", 2)
    assert found["parameters"] == {"C": 3} and found["best_params"].keys() == {"kernel", "gamma"}


def test_a_kernel_with_nothing_to_vary_is_scored_as_it_is(moons, tmp_path):
    options = ("tune", moons, "--kernel", "linear", "-C", 1, "--plot", tmp_path / "p.png")
    assert summary(*options)["best_params"] == {"kernel": "linear"} and "tol" not in cli(*options).out


def test_a_repeated_grid_adds_its_values(moons):
    trials = summary("tune", moons, "--grid", "C=1", "--grid", "C=10,100", "--cv", 2)["trials"]
    assert sorted(trial["params"]["C"] for trial in trials) == [1, 10, 100]


def test_only_refused_kernels_exit_with_1(moons):
    assert cli("tune", moons, "--kernel", "sigmoid", "--grid", "C=1").status == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--grid", "gama=1"], "no parameter 'gama'"),
        (["--grid", "C=big"], "C must be"),
        (["--grid", "C"], "NAME=A,B"),
        (["--grid", "C=1", "-C", 2], "twice"),
        (["--grid", "gamma=2", "--kernel", "rbf(gamma=1)"], "twice"),
        (["--degree", 2], "--degree does not apply to rbf"),
        (["--scoring", "acuracy"], "Did you mean 'accuracy'"),
        (["--scoring", "neg_log_loss"], "--probability"),
        (["--task", "one-class"], "needs a target"),
    ],
)
def test_bad_options_get_one_line(moons, options, message):
    assert message in error("tune", moons, *options)
