"""A model for other programs."""

from typing import Any

from kernelreg.data.atomic import PathLike, replacing
from kernelreg.errors import InputError
from kernelreg.models.files import fitted_steps
from kernelreg.models.libsvm import as_libsvm
from kernelreg.models.onnx.model import as_onnx
from kernelreg.parallel.threads import limited

FORMATS = {"onnx": as_onnx, "libsvm": as_libsvm}


def export(model: Any, path: PathLike, format: str = "onnx") -> None:
    """Write a fitted estimator and its scalers for ONNX Runtime or LIBSVM, or else nothing at all."""
    if format not in FORMATS:
        raise InputError(f"format is one of {', '.join(FORMATS)}, not {format!r}.")
    *steps, svm = (step for _, step in fitted_steps(model) if step not in (None, "passthrough"))
    with limited():
        content = FORMATS[format](steps, svm)
    with replacing(path) as stream:
        stream.write(content)
