"""Ways to tell that a kernel has changed: by its values, and by what its code reads."""

import io
import pickle
import sys
from collections.abc import Hashable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from kernelreg.core.data.domains import Undeclared
from kernelreg.core.data.samples import Array, Samples, count
from kernelreg.core.kernel import Kernel
from kernelreg.validation.probes import space_for

# Code that is taken not to change while the process runs.
LIBRARIES = sys.stdlib_module_names | {
    "kernelreg",
    "networkx",
    "numba",
    "numpy",
    "pandas",
    "scipy",
    "sklearn",
}


def fingerprint(kernel: Kernel, like: Samples) -> Array:
    """A few kernel values at fixed probes, of the same width or alphabet as the samples `like`."""
    probes = like[:4] if isinstance(kernel.domain, Undeclared) else space_for(kernel.domain, like).fixed()
    return values_at(kernel, probes)


def values_at(kernel: Kernel, X: Samples) -> Array:
    try:
        with np.errstate(all="ignore"):
            rows = kernel.prepare(X)
            return np.asarray(kernel.block(rows, rows), dtype=np.float64).ravel()
    except Exception:  # the validator says why
        return np.full(count(X) ** 2, np.nan)


def surroundings(kernel: Kernel) -> dict[Hashable, int]:
    """A hash of each parameter, attribute, closure variable and global that the kernel's code names."""
    hashes: dict[Hashable, int] = {}
    pending: list[Any] = []
    # The objects are held so that their ids stay their own.
    seen: dict[int, Any] = {}
    for position, node in enumerate(kernel.nodes):
        own = {name: v for name, v in node.__getstate__().items() if name not in ("parts", "declarations")}
        hashes |= {(position, name): _digest(value, pending) for name, value in own.items()}
        hashes[position] = id(type(node))
        pending.append(type(node))
    while pending:
        code = pending.pop()
        if id(code) not in seen:
            seen[id(code)] = code
            hashes |= {(id(code), name): _digest(value, pending) for name, value in _reads(code)}
    return hashes


def _is_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in LIBRARIES


def _reads(code: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(code, type):
        for cls in code.__mro__:
            if not _is_library(cls.__module__):
                for name, value in vars(cls).items():
                    if name != "declarations" and (callable(value) or not name.startswith("__")):
                        yield (
                            f"{cls.__name__}.{name}",
                            getattr(value, "fget", getattr(value, "__func__", value)),
                        )
        return
    for name, cell in zip(code.__code__.co_freevars, code.__closure__ or (), strict=True):
        yield name, _cell_contents(cell)
    if _is_library(code.__globals__.get("__name__")):
        return
    yield "", (hash(code.__code__), code.__defaults__, code.__kwdefaults__, vars(code))
    names = _names(code.__code__)
    reachable = [code.__globals__.get(name) for name in names] + list(
        map(_cell_contents, code.__closure__ or ())
    )
    modules = [item for item in reachable if isinstance(item, ModuleType) and not _is_library(item.__name__)]
    for scope in (code.__globals__, *map(vars, modules)):
        yield from ((f"{scope.get('__name__')}.{name}", scope[name]) for name in names if name in scope)


def _cell_contents(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # not assigned yet
        return None


def _names(code: CodeType) -> list[str]:
    inner = (name for const in code.co_consts if isinstance(const, CodeType) for name in _names(const))
    return [*code.co_names, *inner]


class _Reader(pickle.Pickler):
    """Pickle's walk over any value, setting aside the functions and classes that it meets."""

    pending: list[Any]

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, FunctionType) or (isinstance(value, type) and not _is_library(value.__module__)):
            self.pending.append(value)
        elif not isinstance(value, ModuleType):
            return NotImplemented
        return int, (id(value),)


def _digest(value: Any, pending: list[Any]) -> int:
    buffer = io.BytesIO()
    reader = _Reader(buffer)
    reader.pending = pending
    try:
        reader.dump(value)
    except Exception:  # a lock or an open file, say: the fingerprint alone must show its effect
        return id(value)
    return hash(buffer.getvalue())
