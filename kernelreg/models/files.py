"""Saving and loading models. A file holds only data and kernel names: it cannot import or run code."""

import codecs
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler

from kernelreg.data.atomic import PathLike
from kernelreg.data.frames import Records
from kernelreg.data.packing import pack, unpack
from kernelreg.data.passed import Passed
from kernelreg.data.samples import Array, is_sparse
from kernelreg.errors import InputError, KernelregError
from kernelreg.estimators.base import BaseSVM
from kernelreg.estimators.classifiers import SVC, NuSVC
from kernelreg.estimators.kernel_choice import as_kernel
from kernelreg.estimators.one_class import OneClassSVM
from kernelreg.estimators.regressors import SVR, NuSVR
from kernelreg.kernels.fingerprint import fingerprint, same_values
from kernelreg.kernels.kernel import Kernel
from kernelreg.models import libsvm
from kernelreg.models.container import read_container, write_container
from kernelreg.models.migrations import migrated
from kernelreg.models.preprocessing import packed_step, unpacked_step
from kernelreg.parallel.threads import limited
from kernelreg.registry import distribution_of, lookup
from kernelreg.registry.specs import parse
from kernelreg.tables.columns.layout import Layout
from kernelreg.tables.columns.scaling import Scaler

# All that a file can ask to be built, but through skops.
_ESTIMATORS = (SVC, NuSVC, SVR, NuSVR, OneClassSVM)
_CLASSES = (*_ESTIMATORS, Layout, Scaler, StandardScaler, MinMaxScaler, MaxAbsScaler)
STEPS: dict[str, Any] = {cls.__name__: cls for cls in _CLASSES}


def fitted_steps(model: Any) -> list[tuple[str | None, Any]]:
    """With their names, of which a lone estimator has none."""
    model = getattr(model, "best_estimator_", model)
    steps: list[tuple[str | None, Any]] = model.steps if type(model) is Pipeline else [(None, model)]
    if type(svm := steps[-1][1]) not in _ESTIMATORS:
        raise InputError(
            f"This {type(svm).__name__} cannot be saved. A model is one kernelreg estimator, alone or at the "
            "end of a Pipeline."
        )
    if not svm.__sklearn_is_fitted__():
        raise InputError(f"This {type(svm).__name__} is not fitted yet: there is nothing to save.")
    with limited():
        svm._expansion.require_unchanged()
    return steps


def save(model: Any, path: PathLike) -> None:
    """Write a fitted estimator, or a Pipeline that ends in one. `path` is replaced at once."""
    svm = (steps := fitted_steps(model))[-1][1]
    writer, kernel = _Writer(), svm.kernel_
    description: dict[str, Any] = {"steps": [writer.step(name, step) for name, step in steps]}
    if kernel is not None:
        values = _check_values(kernel, svm)
        _require_spec(kernel, svm, values)
        description["distributions"] = {leaf.name: distribution_of(leaf.name) for leaf in kernel.leaves}
        description["check"] = writer.value(values)
    write_container(path, description, writer.arrays)


def load(path: PathLike, kernels: Iterable[Any] = ()) -> Any:
    """The model in a file of ours or of LIBSVM's. `kernels` supplies any that are not installed."""
    given = _by_name([kernels] if callable(kernels) or isinstance(kernels, str) else kernels)
    try:
        with open(path, "rb") as stream:
            if stream.read(16).removeprefix(codecs.BOM_UTF8).startswith(libsvm.OPENING):
                return libsvm.read_libsvm(path)
        version, description, arrays = read_container(path)
        origins = description.get("distributions", {})
        reader = _Reader(
            version, dict(enumerate(arrays)), lambda name: given.get(name) or _installed(name, origins, path)
        )
        steps = [(step["name"], reader.step(step)) for step in description["steps"]]
        svm = steps[-1][1]
        if svm.kernel_ is not None and not same_values(
            _check_values(svm.kernel_, svm), reader.value(description["check"])
        ):
            sources = "".join(f" {name} came from {origin}." for name, origin in origins.items() if origin)
            raise InputError(
                f"The kernel {svm.kernel_!r} has changed since {path} was trained: it gives other values."
                f"{sources} Go back to that version, or train again."
            )
    except KernelregError:
        raise
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        ArithmeticError,
        RecursionError,
        MemoryError,
    ) as error:
        raise InputError(f"{path} is damaged: {type(error).__name__}: {str(error)[:200]}") from None
    return svm if steps[-1][0] is None else Pipeline(steps)


def _by_name(kernels: Iterable[Any]) -> dict[str, Kernel]:
    return {leaf.name: leaf for kernel in kernels for leaf in as_kernel(kernel).leaves}


def _installed(name: str, origins: Mapping[str, str | None], path: PathLike) -> Kernel:
    origin = origins.get(name)
    try:
        return lookup(name)
    except InputError as error:
        remedy = f"Install {origin}, or give" if origin else "It was not from an installed plugin: give"
        raise InputError(
            f"{path} needs the kernel {name!r}. {remedy} the kernel with load(path, kernels=[...]) or "
            f"--kernel FILE.py:NAME. ({error})"
        ) from None


def _check_values(kernel: Kernel, svm: Any) -> Array:
    with limited():
        return fingerprint(kernel, svm._expansion.vectors)


def _require_spec(kernel: Kernel, svm: Any, values: Array) -> None:
    """Refuse now a model that could never be loaded."""
    try:
        again = parse(repr(kernel), _by_name([kernel]).__getitem__).with_arrays(kernel.arrays)
    except InputError as error:
        raise InputError(f"The kernel cannot be saved, as no spec describes it. {error}") from None
    if not same_values(_check_values(again, svm), values):
        raise InputError(f"{kernel!r} cannot be saved: two different kernels in it share a name.")


@dataclass
class _Writer:
    """Values as JSON. What JSON lacks becomes an object with one key, which names its type."""

    arrays: list[Array] = field(default_factory=list)

    def step(self, name: str | None, step: Any) -> dict[str, Any]:
        if type(step) not in _CLASSES:
            return {"name": name, "class": type(step).__name__, "skops": self.value(packed_step(step))}
        params = step.get_params(deep=False)
        state = {key: value for key, value in vars(step).items() if key.endswith("_")}
        if isinstance(step, BaseSVM):
            state = step.fitted_state()
            params["kernel"] = step.kernel if isinstance(step.kernel, str) else as_kernel(step.kernel)
            if isinstance(params.get("random_state"), np.random.RandomState):
                params["random_state"] = None
        return {
            "name": name,
            "class": type(step).__name__,
            "params": self.fields(params),
            "state": self.fields(state),
            "output": getattr(step, "_sklearn_output_config", {}).get("transform"),
        }

    def fields(self, named: Mapping[str, Any]) -> dict[str, Any]:
        return {name: self.value(value) for name, value in named.items()}

    def value(self, value: Any) -> Any:
        value = value.item() if isinstance(value, np.generic) else value
        if isinstance(value, Kernel):
            return {"kernel": [repr(value), self.fields(value.arrays)]}
        if is_sparse(value) or (isinstance(value, np.ndarray | Passed | Records) and value.dtype == object):
            return {"samples": self.fields(pack(value))}
        if isinstance(value, np.ndarray):
            self.arrays.append(value)
            return {"array": len(self.arrays) - 1}
        if isinstance(value, Mapping):
            return {"dict": [[self.value(key), self.value(item)] for key, item in value.items()]}
        if isinstance(value, list | tuple):
            items = list(map(self.value, value))
            return items if isinstance(value, list) else {"tuple": items}
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": repr(value)}
        if isinstance(value, str | int | float | None):
            return value
        raise InputError(f"The model holds a {type(value).__name__}, which cannot be saved.")


@dataclass
class _Reader:
    version: int
    arrays: dict[int, Array]  # each is handed out once, so that no file unpacks to more than it holds
    lookup: Callable[[str], Kernel]

    def step(self, stored: dict[str, Any]) -> Any:
        if "skops" in stored:
            return unpacked_step(self.value(stored["skops"]), str(stored["class"])[:60])
        step, state = STEPS[stored["class"]](**self.fields(stored["params"])), self.fields(stored["state"])
        if any(name.startswith("_") or not name.endswith("_") for name in state):
            raise ValueError("state that is not a fitted attribute")
        if isinstance(step, BaseSVM):
            return step.restore(migrated(state, self.version))
        vars(step).update(state)
        return step.set_output(transform=stored["output"]) if stored.get("output") else step

    def fields(self, named: dict[str, Any]) -> dict[str, Any]:
        return {name: self.value(value) for name, value in named.items()}

    def value(self, value: Any) -> Any:
        match value:
            case {"kernel": [str(spec), arrays]}:
                return parse(spec, self.lookup).with_arrays(self.fields(arrays))
            case {"samples": arrays}:
                return unpack(self.fields(arrays))
            case {"array": position}:
                return self.arrays.pop(position)
            case {"dict": pairs}:
                return dict(self.value(pairs))
            case {"tuple": items}:
                return tuple(self.value(items))
            case {"float": text}:
                return float(text)
            case dict():
                raise ValueError("a value of an unknown type")
        return list(map(self.value, value)) if isinstance(value, list) else value
