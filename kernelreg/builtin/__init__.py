"""The kernels that ship with the package. They arrive through the public hook, like any plugin's."""

from kernelreg import Kernel, hookimpl
from kernelreg.builtin import dot_product, radial


@hookimpl
def kernelreg_kernels() -> list[type[Kernel]]:
    return [dot_product.Linear, dot_product.Polynomial, dot_product.Sigmoid, radial.RBF, radial.Laplacian]
