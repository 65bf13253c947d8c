"""A combination of kernels on one distance or dot product is itself a profile kernel, and runs as fast."""

from collections.abc import Callable
from copy import copy
from typing import Any

from kernelreg.data.samples import Prepared, Samples
from kernelreg.kernels.kernel import Kernel
from kernelreg.kernels.profile import DotProduct, Manhattan, ProfileKernel, Radial


class Fused(ProfileKernel):
    """Stands in for a combined kernel on the rows that it prepared."""

    _whole: Any
    _combine: Callable[..., Any] | None

    def __init__(self, whole: Kernel, combine: Callable[..., Any] | None) -> None:
        vars(self).update(_whole=whole, _combine=combine, name=whole.name, domain=whole.domain)

    def profile(self, values: Any) -> Any:
        *others, last = self._whole.parts
        # A profile may work in place.
        profiles = [*(part.profile(copy(values)) for part in others), last.profile(values)]
        return self._combine(*profiles) if self._combine else profiles[0]

    def prepare(self, X: Samples) -> Prepared:
        return self._whole.prepare(X)

    def __repr__(self) -> str:
        return repr(self._whole)

    @property
    def identity(self) -> tuple[Any, ...]:
        return type(self), self._whole.identity


class FusedRadial(Fused, Radial): ...


class FusedManhattan(Fused, Manhattan): ...


class FusedDotProduct(Fused, DotProduct): ...


FUSED = {Radial: FusedRadial, Manhattan: FusedManhattan, DotProduct: FusedDotProduct}


def measure_of(kernel: Kernel) -> type[ProfileKernel] | None:
    """Radial, Manhattan or DotProduct, if the kernel's blocks are just its profile of that measure."""
    cls: Any = type(kernel)
    if cls.block is not ProfileKernel.block:
        return None
    return next((base for base in FUSED if cls.measure is base.measure), None)


def fused(whole: Kernel, combine: Callable[..., Any] | None = None) -> Kernel:
    """`whole`, whose values are `combine` of its parts' (by default, its one part's), in its fastest form."""
    measure, *others = {measure_of(part) for part in whole.parts}
    return whole if others or not measure else FUSED[measure](whole, combine)
