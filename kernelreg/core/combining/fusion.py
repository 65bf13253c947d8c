"""A combination of kernels on one distance or dot product is itself a profile kernel, and runs as fast."""

from collections.abc import Callable
from typing import Any

from kernelreg.core.data.samples import Prepared, Samples
from kernelreg.core.kernel import Kernel
from kernelreg.core.profile import DotProduct, Manhattan, ProfileKernel, Radial


class Fused(ProfileKernel):
    """Stands in for a combined kernel on the rows that it prepared."""

    _whole: Any
    _combine: Callable[..., Any] | None

    def __init__(self, whole: Kernel, combine: Callable[..., Any] | None) -> None:
        vars(self).update(_whole=whole, _combine=combine, name=whole.name, domain=whole.domain)

    def profile(self, values: Any) -> Any:
        profiles = [part.profile(values) for part in self._whole.parts]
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


def fused(whole: Kernel, combine: Callable[..., Any] | None = None) -> Kernel:
    """`whole`, whose values are `combine` of its parts' (by default, its one part's), in its fastest form."""
    for kind in (FusedRadial, FusedManhattan, FusedDotProduct):
        if all(type(p).block is kind.block and type(p).measure is kind.measure for p in whole.parts):  # type: ignore[attr-defined]
            return kind(whole, combine)
    return whole
