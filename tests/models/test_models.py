import hashlib
import io
import pickle
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import kernelreg
from kernelreg import SVC, SVR, InputError, NuSVC, NuSVR, OneClassSVM, load, save
from kernelreg.models.container import read_container, write_container
from tests.cli.helpers import PENGUINS

RNG = np.random.default_rng(0)
X = RNG.random((36, 3))
Y = np.arange(36) % 3
TEXTS = ["".join(RNG.choice(list("ACGé"), 8)) for _ in Y]
LARGE = RNG.normal(size=(900, 3))


def scaled_dot(factor):
    return kernelreg.kernel(lambda A, B: factor * A @ B.T, name="scaled_dot", block=True)


def outputs(model, data):
    methods = ("predict", "decision_function", "predict_proba")
    return [getattr(model, name)(data).tolist() for name in methods if hasattr(model, name)]


CASES = {
    "SVC": (
        SVC(probability=True, class_weight={np.int64(1): 2.0}, random_state=np.random.RandomState(0)),
        X,
        Y,
    ),
    "NuSVC": (NuSVC(), X, np.array(["a", "b", "c"], object)[Y]),
    "SVR": (SVR(kernel="poly", degree=2), X, Y),
    "NuSVR": (NuSVR(), csr_array(X * (X > 0.5)), Y),
    "OneClassSVM": (OneClassSVM(), X, None),
    "hard margin": (SVC(C=np.inf, gamma=50), X, Y),
    "no support vectors": (SVR(epsilon=9), X, Y),
    "large": (SVC(), LARGE, LARGE.prod(axis=1) > 0),
    "large and linear": (SVC(kernel="linear"), LARGE, LARGE.prod(axis=1) > 0),
    "precomputed": (SVC(kernel="precomputed"), X @ X.T, Y),
    "named columns": (
        SVC(kernel="on(chi2, ['a']) + 0.5*on(rbf, ['b', 'c'])"),
        pd.DataFrame(X, columns=list("abc")),
        Y,
    ),
    "repair": (SVC(kernel="clip(sigmoid)"), X, Y),
    "nystroem": (SVC(kernel="nystroem(rbf, rank=9)"), X, Y),
    "fourier": (SVC(kernel="fourier(rbf)"), X, Y),
    "strings": (SVC(kernel="normalized(spectrum(k=2))"), TEXTS, Y),
    "sets": (SVC(kernel="jaccard"), [set(text[:3]) for text in TEXTS], Y),
    "series": (SVR(kernel="global_alignment"), [row[: 1 + n % 3] for n, row in enumerate(X)], Y),
    "graphs": (SVC(kernel="weisfeiler_lehman"), [nx.gnp_random_graph(5, 0.5, n) for n in range(36)], Y),
    "pipeline": (make_pipeline(StandardScaler(), MinMaxScaler(), SVC()), X, Y),
}


@pytest.mark.parametrize("case", CASES)
def test_a_loaded_model_predicts_bit_for_bit_the_same(tmp_path, case):
    model, data, y = CASES[case]
    save(model.fit(data, y), tmp_path / "m")
    loaded = load(tmp_path / "m")
    assert outputs(loaded, data) == outputs(model, data)
    assert case == "SVC" or outputs(clone(loaded).fit(data, y), data) == outputs(model, data)


def test_a_file_of_format_1_still_opens():
    model, frame = (
        load(Path(__file__).with_name("penguins.v1.model")),
        pd.read_csv(PENGUINS).iloc[[0, 200, 300]],
    )
    assert model.predict(frame).tolist() == frame.species.tolist()
    samples, svm = model[:-1].transform(frame), model[-1]
    assert svm.predict_proba(samples).max(axis=1) == pytest.approx([0.99625, 0.99431, 0.9917], abs=1e-4)


@pytest.fixture
def saved(tmp_path):
    save(SVC().fit(X[:6], Y[:6]), tmp_path / "m")
    return tmp_path / "m"


def test_any_cut_flip_or_addition_is_refused(saved):
    good = saved.read_bytes()
    places = [*range(110), *range(110, len(good), 37)]
    flips = [good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :] for at in places]
    for bad in (*(good[:at] for at in places), *flips, good + b"\0", pickle.dumps(SVC())):
        saved.write_bytes(bad)
        with pytest.raises(InputError, match=r"damaged|not a kernelreg model|has format 3"):
            load(saved)


@pytest.mark.parametrize(
    "change",
    [
        lambda step: step.update({"class": "Popen"}),
        lambda step: step["state"].update(predict=1),
        lambda step: step["state"].update(intercept_=step["state"]["support_"]),
        lambda step: step["state"].update(shape_fit_={"call": "print"}),
        lambda step: step["state"].pop("dual_coef_"),
        lambda step: step["state"].update(kernel_={"kernel": ["__import__('os').getpid()", {}]}),
        lambda step: step["state"].update(kernel_={"kernel": ["mine.py:k", {}]}),
    ],
)
def test_a_wrong_description_under_a_right_checksum_is_refused(saved, change):
    _, description, arrays = read_container(saved)
    change(description["steps"][0])
    write_container(saved, description, arrays)
    with pytest.raises(InputError):
        load(saved)


def test_pickled_arrays_and_deep_nesting_are_refused(saved):
    pickled = io.BytesIO()
    np.save(pickled, np.array([{}]))
    for body, message in (
        (b"{}\n" + pickled.getvalue(), "allow_pickle"),
        (b"[" * 100_000 + b"\n", "Recursion"),
    ):
        seal = f"kernelreg model 1\n{len(body)} bytes, sha256 {hashlib.sha256(body).hexdigest()}\n"
        saved.write_bytes(seal.encode() + body)
        with pytest.raises(InputError, match=message):
            load(saved)


def test_a_file_above_the_limit_is_refused(saved, monkeypatch):
    monkeypatch.setattr("kernelreg.models.container.MOST_BYTES", 100)
    with pytest.raises(InputError, match="too large"):
        load(saved)


def test_a_missing_or_changed_kernel_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("kernelreg.models.files.distribution_of", lambda name: "my-kernels")
    model = SVC(kernel=scaled_dot(2) + kernelreg.get_kernel("rbf")).fit(X, Y)
    save(model, tmp_path / "m")
    assert outputs(load(tmp_path / "m", [scaled_dot(2)]), X) == outputs(model, X)
    with pytest.raises(InputError, match=r"'scaled_dot'\. Install my-kernels"):
        load(tmp_path / "m")
    with pytest.raises(InputError, match="has changed"):
        load(tmp_path / "m", [scaled_dot(2.001)])


def test_a_bare_callable_is_supplied_again(tmp_path):
    def dot(A, B):
        return A @ B.T

    model = SVC(kernel=dot).fit(X, Y)
    save(model, tmp_path / "m")
    assert outputs(load(tmp_path / "m", kernels=[dot]), X) == outputs(model, X)


def test_what_could_not_be_loaded_is_not_saved(saved):
    before = saved.read_bytes()
    faults = {
        "not fitted": SVC(),
        "PCA cannot be saved": make_pipeline(SVC(), PCA()),
        "share a name": SVC(kernel=scaled_dot(1) + scaled_dot(2)).fit(X, Y),
    }
    for message, model in faults.items():
        with pytest.raises(InputError, match=message):
            save(model, saved)
    assert saved.read_bytes() == before


def test_a_failed_write_leaves_the_old_file_and_nothing_else(saved, monkeypatch):
    def full_disk(descriptor):
        raise OSError("No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        save(SVR().fit(X, Y), saved)
    assert saved.read_bytes() == before and list(saved.parent.iterdir()) == [saved]
