"""Whole pipelines in a model file."""

import os

import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import kernelreg
from kernelreg import SVC, InputError
from tests.cli.helpers import PENGUINS, cli, written

X = pd.read_csv(PENGUINS)
y = X.pop("species")


def again(model, folder):
    kernelreg.save(model, folder / "m")
    return kernelreg.load(folder / "m")


@pytest.mark.parametrize("output", ["default", "pandas"])
def test_a_pipeline_with_the_usual_steps(tmp_path, output):
    numbers = make_pipeline(SimpleImputer(add_indicator=True), FunctionTransformer(np.log1p))
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include=np.number)),
        (OneHotEncoder(sparse_output=False), ["island", "sex"]),
        remainder="passthrough",
    )
    model = make_pipeline(columns, "passthrough", PCA(5), StandardScaler(), SVC())
    loaded = again(model.set_output(transform=output).fit(X, y), tmp_path)
    assert (loaded.decision_function(X) == model.decision_function(X)).all()
    assert type(loaded[:-1].transform(X)) is type(model[:-1].transform(X))
    assert cli("predict", tmp_path / "m", PENGUINS).out.split() == model.predict(X).tolist()


def test_a_pipeline_of_text(tmp_path):
    again(make_pipeline(TfidfVectorizer(), SVC()).fit(["win cash", "see you"], ["spam", "ham"]), tmp_path)
    assert cli("predict", tmp_path / "m", written(tmp_path, "text\nsee me\n")).out == "ham\n"


def test_code_is_neither_saved_nor_run(tmp_path, monkeypatch):
    model = make_pipeline(FunctionTransformer(os.getcwd).fit([[0]]), SVC().fit([[0], [1]], [0, 1]))
    with pytest.raises(InputError, match=r"FunctionTransformer cannot be saved.*getcwd"):
        kernelreg.save(model, tmp_path / "m")
    assert not list(tmp_path.iterdir())
    monkeypatch.setattr(
        "kernelreg.models.files.packed_step", lambda step: np.frombuffer(skops.io.dumps(step), np.uint8)
    )
    with pytest.raises(InputError, match=r"not loaded.*getcwd"):
        again(model, tmp_path)
