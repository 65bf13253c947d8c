"""Changing the import is enough."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from scipy.sparse import csr_matrix
from sklearn import svm
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import check_estimator

import kernelreg

NAMES = ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [*NAMES, "Gram"])
def test_check_estimator(name):
    # The data of the weight checks allows at most ν = 0.35, in scikit-learn too.
    estimator = kernelreg.NuSVC(nu=0.3) if name == "NuSVC" else getattr(kernelreg, name)()
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    failed = {result["check_name"]: result["exception"] for result in results if result["status"] == "failed"}
    if name == "NuSVC":
        assert "nu is infeasible" in str(failed.pop("check_class_weight_classifiers"))
    assert not failed


DIFFERENT_ON_PURPOSE = {
    "LIBLINEAR": "linearsv or linear_sv or liblinear or lsvc or crammer",
    "private attributes": "tweak_params or gamma_scale or internal_representation",
    "deprecations": "futurewarning or deprecated",
    "invalid kernels": "sigmoid",
    "negative weights": "partial-mask-label-1",
    "callables that need the whole training set": "svr_errors or custom_kernel_not_array_input",
    "sparse input at prediction": "bad_input",
}
SWAPPED_RUN = f"""
import sys, kernelreg, pytest, sklearn.svm
for name in {NAMES}:
    setattr(sklearn.svm, name, getattr(kernelreg, name))
modules = ["sklearn.svm.tests.test_svm", "sklearn.svm.tests.test_sparse"]
sys.exit(pytest.main(["-q", "-p", "no:cacheprovider", "--pyargs", *modules, "-k", sys.argv[1]]))
"""


def test_scikit_learns_own_tests(tmp_path):
    selection = f"not ({' or '.join(DIFFERENT_ON_PURPOSE.values())})"
    run = subprocess.run(
        [sys.executable, "-c", SWAPPED_RUN, selection], cwd=tmp_path, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout[-5000:]


@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
@pytest.mark.parametrize(
    ("name", "load"),
    [
        ("SVC", load_breast_cancer),
        ("SVC", load_digits),
        ("NuSVC", load_breast_cancer),
        ("NuSVC", load_digits),
        ("SVR", load_diabetes),
        ("NuSVR", load_diabetes),
        ("OneClassSVM", load_breast_cancer),
    ],
)
def test_the_same_models_on_real_data(name, load, kernel):
    X, y = load(return_X_y=True)
    X, y = scale(X) + 0.5, scale(y) if "SVR" in name else y
    options = {"kernel": kernel} | ({"decision_function_shape": "ovo"} if "SVC" in name else {})
    ours = pickle.loads(pickle.dumps(getattr(kernelreg, name)(tol=1e-5, **options).fit(X, y)))
    theirs = getattr(svm, name)(tol=1e-6, **options).fit(X, y)
    method = "predict" if "SVR" in name else "decision_function"
    expected = getattr(theirs, method)(X)
    np.testing.assert_allclose(getattr(ours, method)(csr_matrix(X)), expected, atol=1e-3 * expected.std())
    assert len(set(ours.support_) ^ set(theirs.support_)) <= 3
    if kernel == "linear":
        np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-3 * np.abs(theirs.coef_).max())


@pytest.mark.parametrize("name", NAMES)
def test_the_same_parameters_and_defaults(name):
    theirs, ours = (getattr(module, name)().get_params() for module in (svm, kernelreg))
    theirs |= {"probability": False} if "SVC" in name else {}
    theirs |= {} if name == "OneClassSVM" else {"learn_weights": False}
    assert ours == theirs | {"solver": "auto", "n_jobs": None}


def test_votes_and_scores_for_many_classes():
    X, y = load_digits(return_X_y=True)
    labels = np.array(list("jihgfedcba"))[y]
    ours, theirs = (module.SVC(tol=1e-6).fit(X[:400], labels[:400]) for module in (kernelreg, svm))
    assert (ours.predict(X) == theirs.predict(X)).all()
    np.testing.assert_allclose(ours.dual_coef_, theirs.dual_coef_, atol=1e-3)
    assert np.mean(np.abs(ours.decision_function(X) - theirs.decision_function(X)) > 1e-4) < 1e-3
