import numpy as np
import pytest
from sklearn.datasets import load_iris, make_classification, make_friedman1
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import kernelreg
from kernelreg import SVC, SVR, InputError, InvalidKernelError, NuSVC, NuSVR, tune
from tests.solver.reference import rbf

X, y = make_classification(300, 6, n_informative=4, n_classes=3, random_state=0)


@kernelreg.kernel
def spike(x, y, *, width: float = kernelreg.positive(4.0)):
    return np.exp(-np.abs(x - y).sum() / width)


def assert_same_search(model, X, y, grid, atol=1e-6, groups=None, **options):
    ours = tune(model, X, y, grid, groups=groups, **options)
    theirs = GridSearchCV(model, grid, **options).fit(X, y, groups=groups)
    assert ours.cv_results_["params"] == theirs.cv_results_["params"]
    for column in ("split0_test_score", "mean_test_score", "std_test_score"):
        np.testing.assert_allclose(ours.cv_results_[column], theirs.cv_results_[column], atol=atol)
    assert ours.best_params_ == theirs.best_params_
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))


@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (SVC(), {"C": [10, 0.1, 1], "gamma": ["scale", 0.01]}),
        (
            SVC(),
            [
                {"kernel": ["linear", "laplacian"], "C": [1, 5]},
                {"kernel": ["poly"], "kernel__degree": [2, 3]},
            ],
        ),
        (NuSVC(), {"nu": [0.3, 0.6], "class_weight": [None, {0: 1.5}]}),
        (SVC(kernel=spike), {"C": [1, 10], "kernel__width": [1, 8]}),
        (SVC(kernel="clip(sigmoid)"), {"C": [1, 10]}),
        (SVC(kernel="nystroem(rbf, rank=12)"), {"C": [1, 10]}),
        (
            make_pipeline(StandardScaler(), SVC()),
            {"svc__C": [1, 10], "standardscaler__with_std": [True, False]},
        ),
    ],
)
def test_scores_equal_grid_search(model, grid):
    assert_same_search(model, X, y, grid, cv=3)


@pytest.mark.parametrize("model", [SVR(), NuSVR()], ids=repr)
@pytest.mark.parametrize(("n", "atol"), [(200, 1e-6), (1500, 1e-3)])
def test_nothing_leaks_from_a_fold_of_another_scale(model, n, atol):
    rows, target = make_friedman1(n, 5, noise=0.3, random_state=0)
    groups = np.arange(n) % 3
    rows[groups == 0] *= 3
    options = {"cv": GroupKFold(3), "groups": groups, "scoring": "neg_mean_absolute_error"}
    assert_same_search(model, rows, target, {"C": [1, 30]}, atol, **options)


def test_a_precomputed_matrix_is_cut_both_ways():
    assert_same_search(SVC(kernel="precomputed"), rbf(X, X, 0.1), y, {"C": [1, 10]})


def test_a_slow_kernel_is_computed_once_for_all_folds():
    calls = []
    counting = kernelreg.kernel(lambda a, b: calls.append(0) or float(len(a & b)), domain="set")
    sets = [frozenset(np.flatnonzero(row > 0).tolist()) for row in X]
    SVC(kernel=counting).fit(sets, y)
    one_fit = len(calls)
    tune(SVC(kernel=counting), sets, y, {"C": [0.1, 1, 10]})
    assert len(calls) - one_fit < 2.5 * one_fit


def test_a_refused_setting_is_reported_and_never_wins():
    result = tune(SVC(), X, y, {"kernel": ["sigmoid", "chi2", "rbf"], "C": [1]})
    assert result.cv_results_["verdict"] == ["not_psd", "failed", "valid"]
    assert "nonnegative" in result.cv_results_["error"][1]
    assert result.cv_results_["rank_test_score"].tolist() == [2, 2, 1]
    with pytest.raises(InvalidKernelError):
        tune(SVC(kernel="sigmoid"), X, y, {"C": [1]})


@pytest.mark.parametrize(
    "grid", [{"C": [-1, 1]}, {"kernel": ["rbff", "rbf"], "C": [1]}, {"kernel__gama": [1]}]
)
def test_a_mistake_in_the_grid_is_an_error(grid):
    with pytest.raises(InputError):
        tune(SVC(), X, y, grid)


@pytest.mark.filterwarnings("ignore:The best")
def test_default_grids_follow_the_data_and_the_declarations():
    rows, labels = load_iris(return_X_y=True)
    result = tune(SVC(), rows * 1e4, labels, {"kernel": ["rbf", "rbf(gamma=1)", spike]})
    assert result.best_score_ > 0.96
    tried = {(str(p["kernel"]), *sorted(set(p) - {"kernel"})) for p in result.cv_results_["params"]}
    assert tried == {
        ("rbf", "C", "kernel__gamma"),
        ("rbf(gamma=1)", "C"),
        ("spike(width=4)", "C", "kernel__width"),
    }
    rows, target = make_friedman1(200, 5, random_state=0)
    assert tune(SVR(), rows, target * 1e-4).best_score_ > 0.95


def test_an_edge_is_pointed_out():
    assert tune(SVC(), X, y, {"C": [1e-3, 1e-2, 1], "gamma": [1e-5, 0.1, 100]}).edges_ == ["C"]
    line = np.linspace(0, 1, 400)[:, None]
    with pytest.warns(UserWarning, match="edge in .*gamma"):
        tune(
            SVC(),
            np.random.default_rng(0).permutation(line),
            np.random.default_rng(0).permutation(line)[:, 0] * 30 % 2 > 1,
        )


def test_weights_are_learnt_for_each_cost():
    rows, labels = make_classification(200, 6, n_informative=3, flip_y=0.2, random_state=1)
    model, grid = (
        SVC(kernel="on(rbf, [0, 1]) + on(rbf, [2, 3]) + linear", learn_weights=True),
        {"C": [0.01, 1, 50]},
    )
    ours, theirs = (
        tune(model, rows, labels, grid, 3, "roc_auc"),
        GridSearchCV(model, grid, cv=3, scoring="roc_auc"),
    )
    expected = theirs.fit(rows, labels).cv_results_["mean_test_score"]
    np.testing.assert_allclose(ours.cv_results_["mean_test_score"], expected, atol=1e-6)


def test_a_pipeline_with_a_memory(tmp_path):
    data, grid = load_iris(return_X_y=True), {"svc__C": [0.1, 1]}
    plain, cached = (
        tune(make_pipeline(StandardScaler(), SVC(), memory=m), *data, grid) for m in (None, str(tmp_path))
    )
    assert plain.cv_results_["mean_test_score"].tolist() == cached.cv_results_["mean_test_score"].tolist()
