"""Discovery of kernels, and the specs that name them."""

from typing import Any

from kernelreg.builtin import kernelreg_kernels
from kernelreg.core.kernel import Kernel


def get_kernel(spec: str | Kernel, /, **params: Any) -> Kernel:
    if isinstance(spec, str):
        spec = {name: k for k in kernelreg_kernels() for name in (k.name, *k.aliases)}[spec]()
    return spec.with_params(**params)
