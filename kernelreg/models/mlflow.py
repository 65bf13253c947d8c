"""MLflow's `loader_module` for a model file, so that no pickle is involved."""

from typing import Any

from kernelreg.models.files import load


def _load_pyfunc(path: str) -> Any:
    return load(path)
