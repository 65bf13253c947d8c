"""Loading plugins one by one, so that a broken one harms nothing else."""

import os
import re
import sys
import threading
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

import pluggy

from kernelreg.errors import InputError
from kernelreg.kernels import hooks
from kernelreg.kernels.kernel import Kernel
from kernelreg.parallel.forking import free_after_forks
from kernelreg.registry.specs import OPERATIONS

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

SWITCH = "KERNELREG_NO_PLUGINS"


@dataclass(frozen=True, eq=False)
class Plugin:
    """One source of kernels. `error` says why some or all of them are missing."""

    name: str
    distribution: str
    version: str | None = None
    kernels: tuple[Kernel, ...] = ()
    error: str | None = None

    def qualified(self, kernel: Kernel) -> str:
        """The name that picks this plugin's kernel from among others of the same name."""
        return f"{identifier(self.distribution)}.{kernel.name}"


def identifier(distribution: str) -> str:
    return re.sub(r"\W+|^(?=\d)", "_", distribution).lower()


def names_of(kernel: Kernel) -> tuple[str, ...]:
    return kernel.name, *kernel.aliases


def as_kernel(item: Any) -> Kernel:
    if isinstance(item, type) and issubclass(item, Kernel):
        return item()
    if not isinstance(item, Kernel):
        label = getattr(item, "__name__", type(item).__name__)
        raise InputError(f"{label} is not a Kernel. Wrap a function in kernelreg.kernel(f).")
    return item


def kernels_of(module: object) -> tuple[Kernel, ...]:
    """Call a module's hook. It gets a manager of its own, which it cannot spoil for the others."""
    manager = pluggy.PluginManager(hooks.PROJECT)
    manager.add_hookspecs(hooks)
    manager.register(module, "plugin")
    manager.check_pending()
    kernels = tuple(as_kernel(item) for result in manager.hook.kernelreg_kernels() for item in result)
    if not kernels:
        raise InputError("It gives no kernels: it needs @kernelreg.hookimpl on kernelreg_kernels().")
    return kernels


@cache
def builtin() -> Plugin:
    return Plugin("builtin", hooks.PROJECT, kernels=kernels_of(import_module("kernelreg.builtin")))


@cache
def builtin_names() -> dict[str, Kernel]:
    return {name: kernel for kernel in builtin().kernels for name in names_of(kernel)}


def reserved_names() -> list[str]:
    return [*builtin_names(), *OPERATIONS, "precomputed"]


def contained(run: Callable[[], Any]) -> Any:
    """Run a stranger's code. What it prints stays off stdout, and any failure becomes an InputError."""
    try:
        with redirect_stdout(sys.stderr):
            return run()
    except (InputError, KeyboardInterrupt):
        raise
    except BaseException as error:
        raise InputError(" ".join(f"{type(error).__name__}: {error}".split())) from error


_loaded: dict[tuple[str, str, str], Plugin] = {}
_lock = free_after_forks(threading.RLock())


def _load(entry: "EntryPoint", plugin: Plugin) -> Plugin:
    key = plugin.distribution, entry.name, entry.value
    with _lock:
        if key not in _loaded:
            _loaded[key] = plugin  # so that a plugin may itself use the registry while it loads
            try:
                _loaded[key] = _with_free_names(plugin, contained(lambda: kernels_of(entry.load())))
            except InputError as error:
                _loaded[key] = replace(plugin, error=str(error))
            except KeyboardInterrupt:
                del _loaded[key]
                raise
        return _loaded[key]


def _with_free_names(plugin: Plugin, kernels: tuple[Kernel, ...]) -> Plugin:
    kept, errors, taken = [], [], dict.fromkeys(reserved_names(), "a built-in")
    for kernel in kernels:
        if name := next((name for name in names_of(kernel) if name in taken), None):
            errors.append(f"The name {name!r} belongs to {taken[name]}.")
        else:
            kept.append(kernel)
            taken |= dict.fromkeys(names_of(kernel), "another of its kernels")
    return replace(plugin, kernels=tuple(kept), error=" ".join(errors) or None)


@lru_cache(maxsize=1)
def _advertised(search_path: tuple[str, ...]) -> list[tuple["EntryPoint", Plugin]]:
    # pluggy's own loader stops at the first failure, and drops a second entry point of the same name.
    from importlib.metadata import entry_points

    found = [
        (entry, Plugin(entry.name, entry.dist.name, entry.dist.version))
        for entry in entry_points(group=hooks.PROJECT)
        if entry.dist
    ]
    return sorted(found, key=lambda pair: (pair[1].distribution, pair[1].name))


def installed(rescan: bool = False) -> list[Plugin]:
    """Every plugin that an installed distribution advertises, broken ones included."""
    if os.environ.get(SWITCH, "0") not in ("", "0"):
        return []
    if rescan:
        _advertised.cache_clear()
    return [_load(entry, plugin) for entry, plugin in _advertised(tuple(sys.path))]
