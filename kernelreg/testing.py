"""For a plugin's own test suite."""

from importlib import import_module
from types import ModuleType

from kernelreg.api import validate
from kernelreg.kernels.kernel import Kernel
from kernelreg.registry.plugins import as_kernel, kernels_of


def check(*plugins: ModuleType | str | Kernel | type[Kernel], seed: int = 0) -> None:
    """Fail, with the witnesses, unless every kernel passes. Takes plugin modules, their names, or kernels."""
    __tracebackhide__ = True
    if not plugins:
        raise TypeError("check() needs a plugin module or a kernel.")
    kernels: list[Kernel] = []
    for plugin in plugins:
        module = import_module(plugin) if isinstance(plugin, str) else plugin
        kernels += kernels_of(module) if isinstance(module, ModuleType) else [as_kernel(module)]
    reports = [validate(kernel, seed=seed) for kernel in kernels]
    if refusals := [str(report) for report in reports if not report.ok]:
        raise AssertionError("\n\n".join(refusals))
