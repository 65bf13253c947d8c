"""Kernels named as FILE.py:NAME. This runs the file, so it is only for names that the user typed."""

import re
import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from kernelreg.errors import InputError, suggestion
from kernelreg.kernels.function import kernel
from kernelreg.kernels.kernel import Kernel
from kernelreg.registry import get_kernel, lookup
from kernelreg.registry.plugins import as_kernel, contained, identifier
from kernelreg.registry.specs import parse

# A path starts where a kernel's name could: at the start, or after a bracket, comma or operator.
REFERENCE = re.compile(r"(?<![^\s(,+*])([^\s(),+*][^(),+*]*?\.py):(\w+)")


def resolve(spec: str | Kernel) -> Kernel:
    """`get_kernel`, for a spec in which FILE.py:NAME may stand for any kernel."""
    return resolve_with_sources(spec)[0]


def resolve_with_sources(spec: str | Kernel) -> tuple[Kernel, list[Kernel]]:
    """The kernel, and those in it that came from files."""
    if not isinstance(spec, str) or ".py:" not in spec:
        return get_kernel(spec), []
    path, _, name = spec.rpartition(":")
    if name.isidentifier() and Path(path).is_file():  # alone, a path may hold any character
        alone = from_file(Path(path), name)
        return alone, [alone]
    loaded: dict[str, Kernel] = {}

    def stand_in(match: re.Match[str]) -> str:
        label = f"file{len(loaded)}_{match[2]}"
        loaded[label] = from_file(Path(match[1]), match[2])
        return label

    whole = parse(REFERENCE.sub(stand_in, spec), lambda name: loaded.get(name) or lookup(name))
    return whole, list(loaded.values())


def from_file(path: Path, name: str) -> Kernel:
    """The kernel, kernel class or plain k(x, y) of this name in a Python file."""
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    try:
        found = vars(contained(lambda: _run(path.resolve())))
    except InputError as error:
        raise InputError(f"{path} failed to load: {error}") from error
    kernels = {item.name: item for item in found.values() if _is_kernel(item)}
    item = found.get(name, kernels.get(name))
    if item is None:
        raise InputError(f"{path} defines no {name!r}.{suggestion(name, [*kernels, *found])}")
    if callable(item) and not _is_kernel(item):
        item = kernel(item, name=name)
    loaded = as_kernel(item)
    return loaded.renamed(name) if loaded.name == "custom" else loaded  # the name of any lambda


def _is_kernel(item: object) -> bool:
    return issubclass(item if isinstance(item, type) else type(item), Kernel)


def _run(path: Path) -> ModuleType:
    spec = spec_from_file_location(f"_kernelreg_{identifier(str(path))}", path)
    assert spec
    module = sys.modules[spec.name] = module_from_spec(spec)
    sys.path.insert(0, str(path.parent))  # as for a script, its neighbours can be imported
    try:
        # Python's cached bytecode would miss an edit of the same length made within a second.
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    finally:
        sys.path.remove(str(path.parent))
    return module
