"""The files of a new plugin."""

import re
from keyword import iskeyword
from pathlib import Path

from kernelreg.errors import InputError
from kernelreg.formula.recording import LIBRARIES
from kernelreg.registry.plugins import reserved_names

PYPROJECT = """\
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "{name}"
version = "0.1.0"
dependencies = ["kernelreg", "numpy"]
optional-dependencies.test = ["pytest"]

[project.entry-points.kernelreg]
{name} = "{name}"

[tool.hatch.build.targets.wheel]
only-include = ["{name}.py"]

[tool.pytest.ini_options]
pythonpath = ["."]
"""

MODULE = '''\
"""Kernels for kernelreg."""

import numpy as np

import kernelreg


@kernelreg.kernel(domain="real")
def {name}(x, y, *, gamma: float = kernelreg.positive(0.5)):
    """1 / (1 + gamma |x - y|^2): replace this formula, and the line below, with your own."""
    return 1 / (1 + gamma * np.sum((x - y) ** 2))


@kernelreg.hookimpl
def kernelreg_kernels():
    return [{name}]
'''

TEST = """\
import kernelreg.testing


def test_every_kernel_is_valid():
    kernelreg.testing.check("{name}")
"""

# Names that the files themselves rely on.
IN_USE = {"np", "kernelreg_kernels", "pluggy", "pytest", "click", "rich", "joblib", "cvxopt", "pip"}


def create(folder: Path) -> str:
    """Write a plugin into a new folder, and return the name of its kernel."""
    if not re.fullmatch(r"[A-Za-z]([\w-]*[A-Za-z0-9])?", folder.name, re.ASCII):
        raise InputError(
            f"{folder.name!r} cannot name a plugin: use letters, digits, - and _, a letter first."
        )
    name = folder.name.replace("-", "_").lower()
    if iskeyword(name) or name in {*reserved_names(), *LIBRARIES, *IN_USE}:
        raise InputError(
            f"The name {name!r} belongs to a built-in kernel, Python or a library. Pick another."
        )
    try:
        folder.mkdir(parents=True)
    except FileExistsError:
        raise InputError(f"{folder} already exists, and is left as it is.") from None
    (folder / "tests").mkdir()
    for path, text in {
        "pyproject.toml": PYPROJECT,
        f"{name}.py": MODULE,
        f"tests/test_{name}.py": TEST,
    }.items():
        (folder / path).write_text(text.format(name=name), encoding="utf-8")
    return name
