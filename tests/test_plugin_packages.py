"""The example plugin and a new one, installed by pip and used from other processes."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from kernelreg.scaffold import create

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    work = tmp_path_factory.mktemp("plugins")
    create(work / "fresh-kernel")
    options = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target", "site"]
    installed = python(work, "pip", "install", *options, ROOT / "plugins_example", work / "fresh-kernel")
    assert installed.returncode == 0, installed.stderr
    return work


def python(work, *arguments):
    environment = {**os.environ, "PYTHONPATH": str(work / "site"), "KERNELREG_NO_PLUGINS": "0"}
    command = [sys.executable, "-m", *map(str, arguments)]
    return subprocess.run(command, cwd=work, env=environment, capture_output=True, text=True, check=False)


def test_both_are_listed(work):
    listed = json.loads(python(work, "kernelreg", "list", "--json").stdout)
    sources = {kernel["name"]: kernel["distribution"] for kernel in listed["kernels"]}
    assert (sources["sech"], sources["fresh_kernel"]) == ("kernelreg-example", "fresh_kernel")
    assert not listed["broken"]


def test_the_example_kernels_get_their_verdicts(work):
    result = python(work, "kernelreg", "validate", "sech", "parabola", "dome", "--json")
    assert [report["verdict"] for report in json.loads(result.stdout)] == ["valid", "valid", "not_psd"]
    assert result.returncode == 1


def test_a_new_plugin_passes_its_own_test(work):
    result = python(work, "pytest", "fresh-kernel")
    assert result.returncode == 0, result.stdout


def test_the_scalar_example_learns_the_penguins(work):
    train = ["kernelreg", "train", ROOT / "examples" / "penguins.csv", "--target", "species", "--kernel"]
    assert python(work, *train, "dome").returncode == 1
    assert python(work, *train, "sech", "--model", "penguins.model").returncode == 0
    predicted = python(work, "kernelreg", "predict", "penguins.model", train[2]).stdout.split()
    species = [line.split(",")[0] for line in train[2].read_text().splitlines()[1:]]
    assert sum(a == b for a, b in zip(predicted, species, strict=True)) > 0.98 * len(species)
