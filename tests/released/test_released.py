"""Models that earlier releases saved still open, and answer as they did."""

import json
from pathlib import Path

import numpy as np
import pytest

from kernelreg import load, save
from tests.released import cases

STORED = {
    (path.parent, name): answers
    for path in sorted(Path(__file__).parent.glob("format_*/answers.json"))
    for name, answers in json.loads(path.read_bytes()).items()
}


def assert_same(found, expected, atol):
    assert found.keys() == expected.keys()
    for key, values in expected.items():
        if np.asarray(values).dtype.kind == "f":
            np.testing.assert_allclose(found[key], values, rtol=0, atol=atol)
        else:
            assert found[key] == values


@pytest.mark.parametrize(("folder", "name"), STORED, ids=lambda value: getattr(value, "name", value))
@pytest.mark.parametrize("saved_again", [False, True])
def test_a_released_model_answers_as_it_did(folder, name, saved_again, tmp_path):
    path = folder / f"{name}.model"
    if saved_again:
        save(load(path, cases.KERNELS), tmp_path / path.name)
        path = tmp_path / path.name
    if name in cases.TRAINED:
        found = cases.printed_answers(name, path, tmp_path)
    else:
        found = cases.answers(load(path, cases.KERNELS), cases.MODELS[name][1])
    assert_same(found, STORED[folder, name], atol=1e-4 if "float32" in name else 1e-8)


def test_every_stored_file_has_its_answers():
    files = {(path.parent, path.stem) for path in Path(__file__).parent.glob("format_*/*.model")}
    assert files == set(STORED) and len(files) > 70
