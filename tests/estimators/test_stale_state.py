"""A fitted model is the one that was solved for, whatever changes around it or came before it."""

import pickle

import numpy as np
import pytest

import kernelreg
from kernelreg import SVC, InputError

X = np.random.default_rng(0).normal(size=(80, 3))
y = (X[:, 0] * X[:, 1] > 0).astype(int)
SETTING = {"gamma": 0.5}


def traced(x, y):
    return np.exp(-SETTING["gamma"] * np.sum((x - y) ** 2))


def batched(A, B):
    return (SETTING["gamma"] * A @ B.T + 1) ** 2


def stretched(x):
    return x * SETTING["gamma"]


KERNELS = {
    "traced": kernelreg.kernel(traced),
    "in a sum": kernelreg.kernel(traced) + kernelreg.get_kernel("linear"),
    "batched": batched,
    "prepared": kernelreg.kernel(kernelreg.get_kernel("rbf"), prepare=stretched),
    "mapped": kernelreg.from_feature_map(stretched),
}


@pytest.mark.parametrize("name", KERNELS)
def test_a_variable_that_changed_since_the_fit_is_refused(name, monkeypatch, tmp_path):
    model = SVC(kernel=KERNELS[name]).fit(X, y)
    expected = SVC(kernel=KERNELS[name]).fit(X, y).decision_function(X)
    with monkeypatch.context() as patch:
        patch.setitem(SETTING, "gamma", 5.0)
        for use in (
            lambda: model.predict(X),
            lambda: pickle.loads(pickle.dumps(model)).predict(X[:1]),
            lambda: kernelreg.save(model, tmp_path / "m"),
            lambda: kernelreg.export(model, tmp_path / "m"),
        ):
            with pytest.raises(InputError, match="other values than when this model was fitted"):
                use()
    assert not (tmp_path / "m").exists()
    assert model.decision_function(X).tolist() == expected.tolist()


@pytest.mark.parametrize("name", KERNELS)
def test_a_model_in_use_keeps_its_answers_or_refuses(name, monkeypatch):
    model = SVC(kernel=KERNELS[name]).fit(X, y)
    expected = model.decision_function(X)
    monkeypatch.setitem(SETTING, "gamma", 5.0)
    if name in ("traced", "in a sum"):
        assert model.decision_function(X).tolist() == expected.tolist()
    else:
        with pytest.raises(InputError, match="other values"):
            model.predict(X)


def test_a_second_fit_keeps_nothing_of_the_first(tmp_path):
    kernelreg.export(SVC().fit(X, np.arange(80) % 3), tmp_path / "m", format="libsvm")
    model = kernelreg.load(tmp_path / "m").fit(X, y)
    assert vars(model).keys() == vars(SVC().fit(X, y)).keys()
    with pytest.raises(ValueError, match="4 features"):
        model.predict(np.ones((1, 4)))


def test_a_gram_transformer_forgets_its_earlier_columns():
    gram = kernelreg.Gram("rbf").fit(X).set_params(kernel="spectrum").fit(["abcd", "bcde"])
    assert not hasattr(gram, "n_features_in_")
