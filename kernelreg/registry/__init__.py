"""Kernels by name: the built-ins, installed plugins, and those registered in this process."""

from collections import Counter
from typing import Any, NamedTuple, TypeVar

from kernelreg.errors import InputError, suggestion
from kernelreg.kernels.kernel import Kernel
from kernelreg.kernels.precomputed import Precomputed
from kernelreg.registry.plugins import (
    Plugin,
    as_kernel,
    builtin,
    builtin_names,
    installed,
    names_of,
    reserved_names,
)
from kernelreg.registry.specs import parse

Registered = TypeVar("Registered", bound=Kernel | type[Kernel])

# Stands for the distribution of a kernel that came through `register`.
LOCAL = "local"
_registered: dict[str, Kernel] = {}


class Entry(NamedTuple):
    kernel: Kernel
    plugin: Plugin

    def answers_to(self, name: str) -> bool:
        return name in names_of(self.kernel) or name == self.plugin.qualified(self.kernel)


def get_kernel(spec: str | Kernel | type[Kernel], /, **params: Any) -> Kernel:
    """The kernel that a name or an expression such as "rbf(gamma=0.5) + 0.3*linear" stands for."""
    if not isinstance(spec, str):
        kernel = as_kernel(spec)
    elif spec in builtin_names() or spec in _registered:
        kernel = lookup(spec)
    else:
        kernel = parse(spec, lookup)
    return kernel.with_params(**params)


def list_kernels() -> list[str]:
    """The sorted names of all kernels. Those that share a name are qualified, as `distribution.name`."""
    return list(catalogue())


def register(kernel: Registered) -> Registered:
    """Make a kernel known by its name in this process. A module may replace one that it defined before."""
    new = as_kernel(kernel)
    for name in names_of(new):
        if name in reserved_names():
            raise InputError(f"The name {name!r} belongs to a built-in. Give the kernel another.")
    old = _registered.get(new.name, new)
    if _home(old) != _home(new):
        raise InputError(
            f"The name {new.name!r} is registered by {_home(old)}, so {_home(new)} cannot take it. "
            "Give the kernel another."
        )
    _registered[new.name] = new
    return kernel


def _home(kernel: Kernel) -> str | None:
    return getattr(getattr(kernel, "func", kernel), "__module__", None)


def lookup(name: str) -> Kernel:
    """The one kernel of this name, alias or qualified name."""
    if name in builtin_names():
        return builtin_names()[name]
    if name == Precomputed.name:
        return Precomputed()
    found = _matches(name) or _matches(name, rescan=True)
    if len(found) > 1:
        owners = " and ".join(entry.plugin.distribution for entry in found)
        choices = " or ".join(entry.plugin.qualified(entry.kernel) for entry in found)
        raise InputError(f"The name {name!r} is claimed by {owners}. Pick one with {choices}.")
    if not found:
        hint = suggestion(name, [*catalogue(), *builtin_names()]) or " `kernelreg list` shows them all."
        broken = "".join(f" The plugin {p.distribution} is broken: {p.error}" for p in installed() if p.error)
        raise InputError(f"Unknown kernel {name!r}.{hint}{broken}")
    kernel, plugin = found[0]
    # A kernel's repr is its spec, so one whose own name is ambiguous goes by the qualified one.
    return kernel if len(_matches(kernel.name)) == 1 else kernel.renamed(plugin.qualified(kernel))


def is_named(kernel: Kernel) -> bool:
    """Whether its name picks this very kernel, with whatever parameters."""
    try:
        found = lookup(kernel.name)
    except InputError:
        return False
    return type(found) is type(kernel) and getattr(found, "func", None) is getattr(kernel, "func", None)


def distribution_of(name: str) -> str | None:
    """The distribution that supplies the kernel of this name, if exactly one does."""
    if name in builtin_names() or name == Precomputed.name:
        return builtin().distribution
    found = _matches(name)
    return found[0].plugin.distribution if len(found) == 1 and found[0].plugin.name != LOCAL else None


def catalogue() -> dict[str, Entry]:
    """Every kernel under the shortest name that picks it, in sorted order."""
    entries = _entries(rescan=True)
    claims = Counter(name for entry in entries for name in names_of(entry.kernel))
    named = {(k.name if claims[k.name] == 1 else p.qualified(k)): Entry(k, p) for k, p in entries}
    return dict(sorted(named.items()))


def _matches(name: str, rescan: bool = False) -> list[Entry]:
    return [entry for entry in _entries(rescan) if entry.answers_to(name)]


def _entries(rescan: bool) -> list[Entry]:
    found: list[Entry] = []
    for plugin in (builtin(), *installed(rescan), Plugin(LOCAL, LOCAL, kernels=(*_registered.values(),))):
        for kernel in plugin.kernels:
            # The same kernel offered twice is no clash.
            if not any(kernel.name == other.name and kernel == other for other, _ in found):
                found.append(Entry(kernel, plugin))
    return found
